//! Writes an object again with other names, and with a section that points to the objects it pulls in.
//!
//! Apple's linker ignores an undefined symbol that no relocation uses, so the pointers are needed.
//!
//! ```text
//! header, commands + one section | sections + pointers | relocations and hints | their relocations, symbols, names
//! ```

use goblin::mach::header::Header64;
use goblin::mach::load_command::*;
use goblin::mach::relocation::RelocationInfo;
use goblin::mach::symbols::*;

use super::{MachOObject, is_defined, is_global};
use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, add_string, decode, encode, records};
use crate::library::macho::file::{HEADER_SIZE, Segment};
use crate::library::objects::ObjectEdits;

const POINTER_SIZE: u64 = 8;
const MAX_SECTIONS: usize = 255;
/// An eight-byte pointer to a symbol, on both processors. The symbol's index goes into the low bits.
const POINTER_RELOCATION: u32 = 3 << 25 | 1 << 27;
/// The commands of an object that hold the offset of some bytes, after their kind and size.
const POINTS_TO_DATA: [u32; 2] = [LC_DATA_IN_CODE, LC_LINKER_OPTIMIZATION_HINT];

/// Where the old bytes go.
struct Shift {
    /// How much the commands grow.
    commands: u64,
    /// Where the pointers are put in, and how much room they take.
    sections_end: u64,
    pointers: u64,
}

impl Shift {
    /// An offset of 0 stands for none.
    fn of(&self, offset: u32) -> u32 {
        match u64::from(offset) {
            0 => 0,
            old if old < self.sections_end => (old + self.commands) as u32,
            old => (old + self.commands + self.pointers) as u32,
        }
    }
}

pub(super) fn edit(object: &MachOObject, edits: &ObjectEdits<'_>) -> Parsed<Content> {
    let file = &object.file;
    let ([segment], Some(ranges)) = (&file.segments[..], file.command(LC_DYSYMTAB)) else {
        return Err(Fault::Damaged("load commands for an object"));
    };
    if segment.sections.len() >= MAX_SECTIONS || file.content.len() >= 1 << 31 {
        return Err(Fault::CannotEdit("an object is too large".to_owned(), "split its source into several"));
    }
    let mut ranges: DysymtabCommand = decode(&ranges.bytes, 0, "symbol table")?;
    let commands_end = HEADER_SIZE + u64::from(file.header.sizeofcmds);
    let sections_end = (segment.header.fileoff + segment.header.filesize).max(commands_end);
    let pointers_size = POINTER_SIZE * edits.pulls.len().max(1) as u64;
    let address =
        segment.header.vmaddr.saturating_add(segment.header.vmsize).min(1 << 62).next_multiple_of(POINTER_SIZE);
    let shift = Shift { commands: SIZEOF_SECTION_64 as u64, sections_end, pointers: pointers_size + POINTER_SIZE };

    // The table has the local symbols, the defined ones and then the undefined ones. So the mark moves the last.
    let (mut symbols, mut names) = renamed(object, edits);
    let mut body = file.content.clone();
    if let Some(mark) = edits.mark {
        let first_moved = ranges.iundefsym.min(object.table.nsyms);
        let n_sect = segment.sections.len() as u8 + 1;
        let n_strx = add_string(&mut names, mark);
        let defined = Nlist64 { n_strx, n_type: N_SECT | N_EXT | N_PEXT, n_sect, n_desc: 0, n_value: address };
        symbols.insert(first_moved as usize, defined);
        renumber(&mut body, segment, &ranges, first_moved)?;
        (ranges.nextdefsym, ranges.iundefsym) = (ranges.nextdefsym.wrapping_add(1), first_moved + 1);
    }
    let mut relocations = Vec::new();
    for (index, mark) in edits.pulls.iter().enumerate() {
        let r_address = index as i32 * POINTER_SIZE as i32;
        relocations.push(RelocationInfo { r_address, r_info: POINTER_RELOCATION | symbols.len() as u32 });
        symbols.push(Nlist64 { n_strx: add_string(&mut names, mark), n_type: N_EXT, n_sect: 0, n_desc: 0, n_value: 0 });
    }
    ranges.nundefsym = ranges.nundefsym.wrapping_add(edits.pulls.len() as u32);
    ranges.indirectsymoff = shift.of(ranges.indirectsymoff);
    names.resize(names.len().next_multiple_of(POINTER_SIZE as usize), 0);

    // Assemblers put the symbols and their names last, and then the old ones need not stay.
    let ends_in_names = u64::from(object.table.stroff) + u64::from(object.table.strsize) == body.len()
        && u64::from(object.table.symoff) + u64::from(object.table.nsyms) * SIZEOF_NLIST_64 as u64
            == u64::from(object.table.stroff);
    let body_end = if ends_in_names { object.table.symoff.into() } else { body.len() };
    let mut content = Content::zeros(commands_end + shift.commands);
    content.append(body.slice(commands_end..sections_end), 1);
    let pointers_offset = content.append(Content::zeros(shift.pointers), 1).next_multiple_of(POINTER_SIZE);
    content.append(body.slice(sections_end..body_end), 1);
    let pointers = Section64 {
        sectname: *b"__sdkpack_pulls\0",
        segname: *b"__DATA\0\0\0\0\0\0\0\0\0\0",
        addr: address,
        size: pointers_size,
        offset: pointers_offset as u32,
        align: POINTER_SIZE.ilog2(),
        reloff: content.append(encode(&relocations), POINTER_SIZE) as u32,
        nreloc: relocations.len() as u32,
        flags: 0,
        reserved1: 0,
        reserved2: 0,
        reserved3: 0,
    };
    let table = SymtabCommand {
        symoff: content.append(encode(&symbols), POINTER_SIZE) as u32,
        nsyms: symbols.len() as u32,
        strsize: names.len() as u32,
        stroff: content.append(names, 1) as u32,
        ..object.table
    };

    let mut commands = Vec::new();
    for command in &file.commands {
        commands.extend(match command.kind {
            LC_SEGMENT_64 => with_section(segment, pointers, &shift),
            LC_SYMTAB => encode(&[table]),
            LC_DYSYMTAB => encode(&[ranges]),
            kind if POINTS_TO_DATA.contains(&kind) => {
                let data: LinkeditDataCommand = decode(&command.bytes, 0, "load command")?;
                encode(&[LinkeditDataCommand { dataoff: shift.of(data.dataoff), ..data }])
            }
            _ => command.bytes.clone(),
        });
    }
    let header = Header64 { sizeofcmds: commands.len() as u32, ..file.header };
    content.patch(0, [encode(&[header]), commands].concat());
    Ok(content)
}

/// The symbols, and a table of their names.
fn renamed(object: &MachOObject, edits: &ObjectEdits<'_>) -> (Vec<Nlist64>, Vec<u8>) {
    let mut names = vec![0];
    let mut symbols = object.symbols.clone();
    for symbol in symbols.iter_mut().filter(|symbol| symbol.n_strx != 0) {
        let old = object.name_at(symbol.n_strx.into());
        let new = if is_global(symbol) { (edits.symbol)(&old) } else { None };
        symbol.n_strx = add_string(&mut names, new.as_ref().map_or(&*old, |new| &new.name));
        if new.is_some_and(|new| new.is_private) && is_defined(symbol) {
            symbol.n_type |= N_PEXT;
        }
        // An alias has the offset of its target's name as its value.
        if symbol.n_type & (N_STAB | N_TYPE) == N_INDR {
            let target = object.name_at(symbol.n_value);
            let new = (edits.symbol)(&target);
            symbol.n_value = add_string(&mut names, new.as_ref().map_or(&*target, |new| &new.name)).into();
        }
    }
    (symbols, names)
}

/// Adds one to each use of a symbol's index from `first_moved` on.
fn renumber(body: &mut Content, segment: &Segment, ranges: &DysymtabCommand, first_moved: u32) -> Parsed<()> {
    /// An entry with one of these bits stands for no symbol.
    const LOCAL_OR_ABSOLUTE: u32 = 3 << 30;
    for section in segment.sections.iter().filter(|section| section.nreloc > 0) {
        let offset = section.reloff.into();
        let mut relocations: Vec<RelocationInfo> = records(body, offset, section.nreloc.into(), "relocation table")?;
        for moved in relocations.iter_mut().filter(|it| it.is_extern() && it.r_symbolnum() >= first_moved as usize) {
            moved.r_info = moved.r_info.wrapping_add(1);
        }
        body.patch(offset, encode(&relocations));
    }
    let offset = ranges.indirectsymoff.into();
    let mut indexes: Vec<u32> = records(body, offset, ranges.nindirectsyms.into(), "indirect symbols")?;
    indexes.iter_mut().filter(|index| (first_moved..!LOCAL_OR_ABSOLUTE).contains(index)).for_each(|index| *index += 1);
    body.patch(offset, encode(&indexes));
    Ok(())
}

/// The segment's command, with one more section.
fn with_section(segment: &Segment, added: Section64, shift: &Shift) -> Vec<u8> {
    let mut sections = segment.sections.clone();
    for section in &mut sections {
        // An empty section may start where the pointers are put in.
        section.offset = if section.offset == 0 { 0 } else { section.offset.wrapping_add(shift.commands as u32) };
        section.reloff = shift.of(section.reloff);
    }
    sections.push(added);
    let fileoff = segment.header.fileoff.min(shift.sections_end) + shift.commands;
    let filesize = u64::from(added.offset) + added.size - fileoff;
    let header = SegmentCommand64 {
        cmdsize: (SIZEOF_SEGMENT_COMMAND_64 + SIZEOF_SECTION_64 * sections.len()) as u32,
        nsects: sections.len() as u32,
        vmsize: (added.addr + added.size).saturating_sub(segment.header.vmaddr).max(filesize),
        fileoff,
        filesize,
        ..segment.header
    };
    [encode(&[header]), encode(&sections)].concat()
}
