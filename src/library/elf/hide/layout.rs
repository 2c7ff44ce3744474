//! Finds a place for each new table, and points the tags and the section headers at it.
//!
//! A table stays where it was if it fits. One that is new or has grown goes into the room that the others have left,
//! or else into a new segment. What is left over is zeroed, and compresses away.

use goblin::elf64::dynamic::*;
use goblin::elf64::section_header::*;

use super::refuse;
use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, encode};
use crate::library::elf::edit::{tags_fit, write_tags_in_place};
use crate::library::elf::file::{ElfFile, encode_header, extent};
use crate::library::elf::grow::{Room, make_room, retire_emptied};

const ALIGNMENT: u64 = 8;

/// How the loader and the tools know a table.
pub(super) struct TableKind {
    section: &'static str,
    section_type: u32,
    entry_size: u64,
    /// The tag that holds its address.
    tag: u64,
    /// The tag that holds the address of the table that its section links to.
    linked_tag: Option<u64>,
    /// The tag that holds its number of entries.
    count_tag: Option<u64>,
}

const fn kind(section: &'static str, section_type: u32, entry_size: u64, tag: u64, linked_tag: u64) -> TableKind {
    TableKind { section, section_type, entry_size, tag, linked_tag: Some(linked_tag), count_tag: None }
}

pub(super) const STRINGS: TableKind = TableKind { linked_tag: None, ..kind(".dynstr", SHT_STRTAB, 0, DT_STRTAB, 0) };
pub(super) const SYMBOLS: TableKind = kind(".dynsym", SHT_DYNSYM, 24, DT_SYMTAB, DT_STRTAB);
pub(super) const GNU_HASH: TableKind = kind(".gnu.hash", SHT_GNU_HASH, 0, DT_GNU_HASH, DT_SYMTAB);
pub(super) const SYSV_HASH: TableKind = kind(".hash", SHT_HASH, 4, DT_HASH, DT_SYMTAB);
pub(super) const SYMBOL_VERSIONS: TableKind = kind(".gnu.version", SHT_GNU_VERSYM, 2, DT_VERSYM, DT_SYMTAB);
pub(super) const DEFINED_VERSIONS: TableKind =
    TableKind { count_tag: Some(DT_VERDEFNUM), ..kind(".gnu.version_d", SHT_GNU_VERDEF, 0, DT_VERDEF, DT_STRTAB) };
pub(super) const NEEDED_VERSIONS: TableKind =
    TableKind { count_tag: Some(DT_VERNEEDNUM), ..kind(".gnu.version_r", SHT_GNU_VERNEED, 0, DT_VERNEED, DT_STRTAB) };

pub(super) struct NewTable {
    kind: &'static TableKind,
    content: Content,
    /// `sh_info`: how many local symbols, versions or libraries it holds.
    count: u32,
}

impl NewTable {
    pub(super) fn new(kind: &'static TableKind, content: impl Into<Content>) -> Self {
        Self { kind, content: content.into(), count: 0 }
    }

    pub(super) fn with_count(self, count: usize) -> Self {
        Self { count: count as u32, ..self }
    }
}

/// `tags` are the library's own, with the new offsets of their strings.
pub(super) fn write(library: &Content, mut tags: Vec<Dyn>, tables: Vec<NewTable>) -> Parsed<Content> {
    let elf = ElfFile::parse(library)?;
    for NewTable { kind, content, count } in &tables {
        // A new tag gets its address later.
        set_tag(&mut tags, kind.tag, elf.tag(kind.tag).unwrap_or(0));
        if let Some(count_tag) = kind.count_tag {
            set_tag(&mut tags, count_tag, (*count).into());
        }
        if kind.tag == DT_STRTAB {
            set_tag(&mut tags, DT_STRSZ, content.len());
        }
    }
    tags.push(Dyn { d_tag: DT_NULL, d_val: 0 });

    let places = find_places(&elf, &tables, None)?;
    if places.iter().all(Option::is_some) && tags_fit(&elf, &tags) {
        return fill(&elf, tags, &tables, places);
    }
    let mut spare_size = 0;
    for table in &tables {
        if own_place(&elf, table)?.is_none() {
            spare_size += table.content.len() + ALIGNMENT;
        }
    }
    let (grown, spare) = make_room(&elf, tags.len(), spare_size).map_err(|fault| match fault {
        Fault::CannotEdit(why, _) => refuse(&why),
        other => other,
    })?;
    let grown = ElfFile::parse(&grown)?;
    // Growing may have moved the relocations, or another table that is not written here.
    for (tag, (before, now)) in tags.iter_mut().zip(elf.tags.iter().zip(&grown.tags)) {
        if before.d_val != now.d_val {
            tag.d_val = now.d_val;
        }
    }
    let places = find_places(&grown, &tables, Some(spare))?;
    fill(&grown, tags, &tables, places)
}

fn set_tag(tags: &mut Vec<Dyn>, kind: u64, value: u64) {
    match tags.iter_mut().find(|tag| tag.d_tag == kind) {
        Some(tag) => tag.d_val = value,
        None => tags.push(Dyn { d_tag: kind, d_val: value }),
    }
}

/// The index of the section that the loader's `tag` points to, if there is such a tag.
fn section_at(elf: &ElfFile<'_>, tag: u64) -> Parsed<Option<usize>> {
    let Some(offset) = elf.table(tag)? else { return Ok(None) };
    let is_there = |section: &SectionHeader| {
        let has_bytes = section.sh_size > 0 && ![SHT_NULL, SHT_NOBITS].contains(&section.sh_type);
        has_bytes && section.sh_offset == offset && Some(section.sh_addr) == elf.tag(tag)
    };
    elf.sections.iter().position(is_there).map(Some).ok_or_else(|| refuse("its sections and its tags disagree"))
}

fn old_room(elf: &ElfFile<'_>, table: &NewTable) -> Parsed<Option<Room>> {
    let section = section_at(elf, table.kind.tag)?.map(|index| &elf.sections[index]);
    Ok(section.map(|section| Room { offset: section.sh_offset, address: section.sh_addr, size: section.sh_size }))
}

fn own_place(elf: &ElfFile<'_>, table: &NewTable) -> Parsed<Option<Room>> {
    let size = table.content.len();
    Ok(old_room(elf, table)?.filter(|room| size <= room.size).map(|room| Room { size, ..room }))
}

/// A place for each table that has one. With `spare`, all that must move goes there.
fn find_places(elf: &ElfFile<'_>, tables: &[NewTable], spare: Option<Room>) -> Parsed<Vec<Option<Room>>> {
    let mut places = Vec::new();
    let mut free = Vec::new();
    for table in tables {
        let place = own_place(elf, table)?;
        free.extend(old_room(elf, table)?.map(|room| room.after(place.map_or(0, |place| place.size))));
        places.push(place);
    }
    if let Some(spare) = spare {
        free = vec![spare];
    }
    for (table, place) in tables.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
        *place = free.iter_mut().find_map(|room| room.take(table.content.len()));
    }
    Ok(places)
}

impl Room {
    fn after(self, skipped: u64) -> Self {
        Self { offset: self.offset + skipped, address: self.address + skipped, size: self.size - skipped }
    }

    /// Cuts an aligned part off its start.
    fn take(&mut self, size: u64) -> Option<Self> {
        let padding = self.address.next_multiple_of(ALIGNMENT) - self.address;
        if padding + size > self.size {
            return None;
        }
        let taken = Self { size, ..self.after(padding) };
        *self = self.after(padding + size);
        Some(taken)
    }
}

fn fill(elf: &ElfFile<'_>, mut tags: Vec<Dyn>, tables: &[NewTable], places: Vec<Option<Room>>) -> Parsed<Content> {
    let mut output = elf.content.clone();
    for table in tables {
        if let Some(old) = old_room(elf, table)? {
            output.erase(old.offset..old.offset + old.size);
        }
    }
    let mut sections = elf.sections.clone();
    let mut section_names = elf.section_content(elf.header.e_shstrndx.into());
    for (table, place) in tables.iter().zip(places) {
        let place = place.ok_or(Fault::Damaged("section header table"))?;
        output.patch(place.offset, table.content.clone());
        set_tag(&mut tags, table.kind.tag, place.address);
        // Symbols refer to sections by index, so a new one goes last.
        let index = match section_at(elf, table.kind.tag)? {
            Some(index) => index,
            None => {
                sections.push(new_section(elf, table.kind, &mut section_names)?);
                sections.len() - 1
            }
        };
        let Room { offset: sh_offset, address: sh_addr, size: sh_size } = place;
        sections[index] = SectionHeader { sh_offset, sh_addr, sh_size, sh_info: table.count, ..sections[index] };
    }
    write_tags_in_place(elf, &mut output, &tags);
    let mut segments = elf.segments.clone();
    retire_emptied(elf, &sections, &mut segments);
    output.patch(elf.header.e_phoff, encode(&segments));
    write_sections(elf, &mut output, sections, section_names)?;
    Ok(output)
}

fn new_section(elf: &ElfFile<'_>, kind: &TableKind, section_names: &mut Content) -> Parsed<SectionHeader> {
    let linked = kind.linked_tag.map(|tag| section_at(elf, tag)).transpose()?.flatten();
    Ok(SectionHeader {
        sh_name: section_names.append(format!("{}\0", kind.section).into_bytes(), 1) as u32,
        sh_type: kind.section_type,
        sh_flags: SHF_ALLOC.into(),
        sh_link: linked.unwrap_or(0) as u32,
        sh_addralign: ALIGNMENT,
        sh_entsize: kind.entry_size,
        ..SectionHeader::default()
    })
}

/// With more sections than before, their names and their headers move to the end of the file.
fn write_sections(
    elf: &ElfFile<'_>,
    output: &mut Content,
    mut sections: Vec<SectionHeader>,
    section_names: Content,
) -> Parsed<()> {
    let mut header = elf.header;
    if sections.len() == elf.sections.len() {
        output.patch(header.e_shoff, encode(&sections));
        return Ok(());
    }
    let names = sections.get_mut(usize::from(header.e_shstrndx)).filter(|names| names.sh_type == SHT_STRTAB);
    let names = names.filter(|names| names.sh_size > 0).ok_or(Fault::Damaged("ELF header"))?;
    output.erase(extent(names));
    names.sh_size = section_names.len();
    names.sh_offset = output.append(section_names, 1);
    output.erase(header.e_shoff..header.e_shoff + (elf.sections.len() * SIZEOF_SHDR) as u64);
    header.e_shnum = sections.len() as u16;
    header.e_shoff = output.append(encode(&sections), ALIGNMENT);
    output.patch(0, encode_header(header));
    Ok(())
}
