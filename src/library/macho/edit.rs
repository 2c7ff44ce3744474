//! Rewrites a Mach-O file's load commands inside its header padding, and signs it again.
//!
//! ```text
//! header | load commands | padding | __TEXT and other segments | __LINKEDIT: symbols, ..., signature
//! ```

use goblin::mach::load_command::*;

use super::file::{FAT_MAGIC, FAT_MAGIC_64, HEADER_SIZE, LOADS_DYLIB, LoadCommand, MachOSlice, slices};
use super::sign;
use crate::base::logical::file_name;
use crate::content::Content;
use crate::library::Library;
use crate::library::bytes::{Fault, Parsed, encode};
use crate::library::repair::LibraryNames;

const PAGE_SIZE: u64 = 1 << 14;
const SIGNATURE_ALIGNMENT: u64 = 16;

pub(super) fn edit(library: &Library, names: &LibraryNames) -> Parsed<Content> {
    let slices = slices(&library.content)?;
    let identifier = file_name(if names.soname.is_empty() { &library.name } else { &names.soname });
    if let [thin @ MachOSlice { alignment_bits: None, .. }] = &slices[..] {
        return edit_slice(thin, names, identifier);
    }
    let edited = slices.iter().map(|slice| edit_slice(slice, names, identifier)).collect::<Parsed<_>>()?;
    Ok(universal(&slices, edited))
}

/// A universal file of the `edited` contents of the `slices`. Its table is big-endian.
fn universal(slices: &[MachOSlice], edited: Vec<Content>) -> Content {
    const MAX_PADDING: u64 = 1 << 16;
    let is_wide = edited.iter().map(|content| content.len() + MAX_PADDING).sum::<u64>() > u32::MAX.into();
    let magic = if is_wide { FAT_MAGIC_64 } else { FAT_MAGIC };
    let mut table = [magic, slices.len() as u32].map(u32::to_be_bytes).concat();
    let mut output = Content::zeros(8 + 32 * slices.len() as u64);
    for (slice, content) in slices.iter().zip(edited) {
        let alignment_bits = slice.alignment_bits.unwrap_or(PAGE_SIZE.ilog2());
        let size = content.len();
        let offset = output.append(content, 1 << alignment_bits);
        table.extend([slice.header.cputype, slice.header.cpusubtype].map(u32::to_be_bytes).concat());
        if is_wide {
            table.extend([offset, size].map(u64::to_be_bytes).concat());
            table.extend([alignment_bits, 0].map(u32::to_be_bytes).concat());
        } else {
            table.extend([offset as u32, size as u32, alignment_bits].map(u32::to_be_bytes).concat());
        }
    }
    output.patch(0, table);
    output
}

fn edit_slice(slice: &MachOSlice, names: &LibraryNames, identifier: &str) -> Parsed<Content> {
    let text = slice.segment("__TEXT").ok_or(Fault::Damaged("set of segments"))?;
    let mut link_edit = *slice.segment("__LINKEDIT").ok_or(Fault::Damaged("set of segments"))?;
    let code_end = end_of_code(slice, &link_edit)?;

    let signature_offset = code_end.next_multiple_of(SIGNATURE_ALIGNMENT);
    let signature_size = sign::size(identifier, signature_offset);
    let file_end = signature_offset + signature_size;
    if file_end > u32::MAX.into() {
        return Err(Fault::CannotEdit("a signed Mach-O slice cannot reach 4 GiB".to_owned(), "split the library"));
    }
    link_edit.filesize = file_end - link_edit.fileoff;
    link_edit.vmsize = link_edit.filesize.next_multiple_of(PAGE_SIZE);

    let mut commands = renamed_commands(slice, names, link_edit)?;
    commands.push(LoadCommand::new(LC_CODE_SIGNATURE, &encode(&[signature_offset as u32, signature_size as u32])));

    let mut output = slice.content.slice(0..code_end);
    write_commands(slice, &commands, &mut output)?;
    output.append(Content::default(), SIGNATURE_ALIGNMENT);
    let signature = sign::ad_hoc(&output, identifier, text, slice.is_program())?;
    output.append(signature, 1);
    Ok(output)
}

/// Where the old signature starts. That is the last thing in `__LINKEDIT`, which is the last thing in the file.
fn end_of_code(slice: &MachOSlice, link_edit: &SegmentCommand64) -> Parsed<u64> {
    let end = match slice.signature()? {
        Some(signature) => signature.dataoff.into(),
        None => link_edit.fileoff + link_edit.filesize,
    };
    let is_last = slice.segments.iter().all(|segment| segment.header.fileoff <= link_edit.fileoff);
    if !is_last || !(link_edit.fileoff..=slice.content.len()).contains(&end) {
        return Err(Fault::Damaged("__LINKEDIT segment"));
    }
    Ok(end)
}

/// The slice's commands with the new names and the new `__LINKEDIT`, and without the signature's.
fn renamed_commands(slice: &MachOSlice, names: &LibraryNames, link_edit: SegmentCommand64) -> Parsed<Vec<LoadCommand>> {
    let mut commands = Vec::new();
    for command in &slice.commands {
        commands.push(match command.kind {
            LC_RPATH | LC_CODE_SIGNATURE => continue,
            LC_ID_DYLIB => command.with_path(&names.soname)?,
            LC_SEGMENT_64 if command.bytes[8..].starts_with(&link_edit.segname) => {
                let sections = &command.bytes[SIZEOF_SEGMENT_COMMAND_64..];
                LoadCommand { kind: LC_SEGMENT_64, bytes: [&encode(&[link_edit]), sections].concat() }
            }
            kind if LOADS_DYLIB.contains(&kind) => match names.renames.get(&command.path()?) {
                Some(new) => command.with_path(new)?,
                None => command.clone(),
            },
            _ => command.clone(),
        });
    }
    for folder in &names.runpath {
        let path_start = SIZEOF_RPATH_COMMAND as u32;
        commands.push(LoadCommand::new(LC_RPATH, &[&path_start.to_le_bytes(), folder.as_bytes(), &[0]].concat()));
    }
    Ok(commands)
}

fn write_commands(slice: &MachOSlice, commands: &[LoadCommand], output: &mut Content) -> Parsed<()> {
    let bytes: Vec<u8> = commands.iter().flat_map(|command| &command.bytes).copied().collect();
    let old_end = HEADER_SIZE + u64::from(slice.header.sizeofcmds);
    let new_end = HEADER_SIZE + bytes.len() as u64;
    let room_end = end_of_padding(slice);
    if old_end > room_end {
        return Err(Fault::Damaged("load commands"));
    }
    if new_end > room_end {
        let why = format!("its new load commands need {} more bytes of header padding", new_end - room_end);
        return Err(Fault::CannotEdit(why, "link it with -Wl,-headerpad_max_install_names"));
    }
    let mut header = slice.header;
    header.ncmds = commands.len() as u32;
    header.sizeofcmds = bytes.len() as u32;
    output.erase(0..old_end);
    output.patch(0, [encode(&[header]), bytes].concat());
    Ok(())
}

/// Where the first data is. An offset of 0 belongs to the segment that holds the header, or to what has no bytes.
fn end_of_padding(slice: &MachOSlice) -> u64 {
    let sections = slice.sections().map(|section| u64::from(section.offset));
    let segments = slice.segments.iter().map(|segment| segment.header.fileoff);
    sections.chain(segments).filter(|offset| *offset > 0).min().unwrap_or(0)
}

impl LoadCommand {
    /// A command of `fields`, which follow its kind and its size, padded to eight bytes.
    fn new(kind: u32, fields: &[u8]) -> Self {
        let size = (8 + fields.len()).next_multiple_of(8);
        let mut bytes = [&kind.to_le_bytes(), &(size as u32).to_le_bytes(), fields].concat();
        bytes.resize(size, 0);
        Self { kind, bytes }
    }

    fn with_path(&self, path: &str) -> Parsed<Self> {
        let other_fields = &self.bytes[8..self.path_start()?];
        Ok(Self::new(self.kind, &[other_fields, path.as_bytes(), &[0]].concat()))
    }
}
