//! The headers of an ELF library, checked so that the rest of this folder can trust them.
//!
//! The loader sees *segments*, and finds its tables through the *tags* of the dynamic segment. Tools see *sections*,
//! which a library may lack. The two describe the same bytes.

use std::ops::Range;

use goblin::container::{Container, Ctx};
use goblin::elf::header::{ELFCLASS32, ELFCLASS64, ELFDATA2LSB, ELFDATA2MSB, ET_DYN, ET_EXEC, ET_REL};
use goblin::elf64::dynamic::*;
use goblin::elf64::header::Header;
use goblin::elf64::program_header::*;
use goblin::elf64::reloc::{Rela, SIZEOF_RELA};
use goblin::elf64::section_header::*;
use scroll::ctx::IntoCtx;

use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, Strings, each_record, part, read, records};

pub(super) const DT_RELR: u64 = 36;
pub(super) const HEADER_SIZE: u64 = 64;
pub(super) const PROGRAM_HEADER_SIZE: u64 = 56;
pub(super) const TAG_SIZE: u64 = 16;
const SECTION_HEADER_SIZE: u64 = 64;
/// Counts past these come from damage, and would cost their square to edit.
const MAX_TAGS: u64 = 1 << 14;
const MAX_HEADERS: u16 = 1 << 12;
const MAX_SECTION_NAME: usize = 4096;

pub(super) struct ElfFile<'a> {
    pub content: &'a Content,
    pub header: Header,
    pub segments: Vec<ProgramHeader>,
    pub sections: Vec<SectionHeader>,
    /// In the order of the sections.
    pub section_names: Vec<String>,
    /// The segment that holds the tags.
    pub dynamic: ProgramHeader,
    /// Without the closing `DT_NULL`.
    pub tags: Vec<Dyn>,
    /// `.dynstr`, which holds the names in the tags and in the dynamic symbols.
    pub strings: Content,
    pub strings_offset: u64,
}

impl<'a> ElfFile<'a> {
    pub(super) fn parse(content: &'a Content) -> Parsed<Self> {
        let header = read_header(content)?;
        let segments = read_segments(content, &header)?;
        let sections = read_sections(content, &header)?;
        let dynamic = segments.iter().find(|segment| segment.p_type == PT_DYNAMIC);
        let dynamic = *dynamic.ok_or(Fault::Damaged("dynamic section"))?;
        let tags = read_tags(content, &dynamic)?;
        let strings_address = value_of(&tags, DT_STRTAB).ok_or(Fault::Damaged("string table"))?;
        let strings_offset = file_offset(&segments, strings_address).ok_or(Fault::Damaged(BAD_ADDRESS))?;
        let strings = part(content, strings_offset, value_of(&tags, DT_STRSZ).unwrap_or(0), "string table")?;
        let section_names = read_section_names(content, &header, &sections)?;
        Ok(Self { content, header, segments, sections, section_names, dynamic, tags, strings, strings_offset })
    }

    pub(super) fn tag(&self, kind: u64) -> Option<u64> {
        value_of(&self.tags, kind)
    }

    /// The string of each tag of one kind.
    pub(super) fn tag_strings(&self, kind: u64) -> Parsed<Vec<String>> {
        let mut strings = Strings::new(&self.strings);
        let tags = self.tags.iter().filter(|tag| tag.d_tag == kind);
        tags.map(|tag| Ok(strings.get(tag.d_val)?.into_owned())).collect()
    }

    /// The file offset of the table that a tag points to.
    pub(super) fn table(&self, kind: u64) -> Parsed<Option<u64>> {
        let Some(address) = self.tag(kind) else { return Ok(None) };
        self.offset_of(address).map(Some).ok_or(Fault::Damaged(BAD_ADDRESS))
    }

    pub(super) fn offset_of(&self, address: u64) -> Option<u64> {
        file_offset(&self.segments, address)
    }

    /// The offset and the length of each table of relocations that can name a symbol. Packed relative ones name none.
    pub(super) fn relocation_tables(&self) -> Parsed<Vec<(u64, u64)>> {
        let mut tables = Vec::new();
        for (start, size) in [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)] {
            let count = self.tag(size).unwrap_or(0) / SIZEOF_RELA as u64;
            if count > 0 {
                tables.extend(self.table(start)?.map(|offset| (offset, count)));
            }
        }
        Ok(tables)
    }

    pub(super) fn each_relocation(&self, mut visit: impl FnMut(Rela)) -> Parsed<()> {
        for (offset, count) in self.relocation_tables()? {
            each_record(self.content, offset, count, "relocation table", &mut visit)?;
        }
        Ok(())
    }

    pub(super) fn loads(&self) -> impl Iterator<Item = &ProgramHeader> {
        self.segments.iter().filter(|segment| segment.p_type == PT_LOAD)
    }

    pub(super) fn program_headers_end(&self) -> u64 {
        self.header.e_phoff + self.segments.len() as u64 * PROGRAM_HEADER_SIZE
    }

    /// The end of all that the loader reads.
    pub(super) fn loaded_end(&self) -> u64 {
        let segment_ends = self.segments.iter().map(|segment| segment_extent(segment).end);
        segment_ends.fold(self.program_headers_end().max(HEADER_SIZE), u64::max)
    }

    pub(super) fn section_of_type(&self, kind: u32) -> Option<&SectionHeader> {
        self.sections.iter().find(|section| section.sh_type == kind)
    }

    /// The bytes of the section at `index`, which are none if there is no such section.
    pub(super) fn section_content(&self, index: usize) -> Content {
        self.sections.get(index).map(|section| self.content.slice(extent(section))).unwrap_or_default()
    }

    /// The first section of this name that has bytes.
    pub(super) fn section_called(&self, name: &str) -> Option<&SectionHeader> {
        let mut sections = self.sections.iter().zip(&self.section_names);
        sections.find(|(section, own)| *own == name && has_bytes(section)).map(|(section, _)| section)
    }
}

const BAD_ADDRESS: &str = "address in the dynamic section";

/// Of a library, a program or an object.
pub(super) fn read_any_header(content: &Content) -> Parsed<Header> {
    match read(content, 4, 2, "ELF header")?[..] {
        [ELFCLASS64, ELFDATA2LSB] => {}
        [ELFCLASS32, _] => return Err(Fault::NotALibrary("a 32-bit ELF file")),
        [ELFCLASS64, ELFDATA2MSB] => return Err(Fault::NotALibrary("a big-endian ELF file")),
        _ => return Err(Fault::Damaged("ELF header")),
    }
    let bytes = read(content, 0, HEADER_SIZE, "ELF header")?;
    Header::parse(&bytes).map_err(|_| Fault::Damaged("ELF header"))
}

fn read_header(content: &Content) -> Parsed<Header> {
    let header = read_any_header(content)?;
    let segments_fit = u64::from(header.e_phentsize) == PROGRAM_HEADER_SIZE && header.e_phnum <= MAX_HEADERS;
    let sections_fit = u64::from(header.e_shentsize) == SECTION_HEADER_SIZE && header.e_shnum <= MAX_HEADERS;
    match header.e_type {
        ET_DYN | ET_EXEC if segments_fit && (sections_fit || header.e_shoff == 0) => Ok(header),
        ET_REL => Err(Fault::NotALibrary("an object file")),
        _ => Err(Fault::Damaged("ELF header")),
    }
}

fn read_segments(content: &Content, header: &Header) -> Parsed<Vec<ProgramHeader>> {
    let segments: Vec<ProgramHeader> = records(content, header.e_phoff, header.e_phnum.into(), "program header table")?;
    for segment in &segments {
        part(content, segment.p_offset, segment.p_filesz, "segment, which reaches past the end of the file")?;
        // Within these bounds, no sum of addresses and sizes overflows.
        let is_in_bounds = segment.p_vaddr < 1 << 56 && segment.p_memsz < 1 << 56 && segment.p_align <= 1 << 30;
        let can_be_loaded = segment.p_filesz <= segment.p_memsz && segment.p_align.max(1).is_power_of_two();
        if !is_in_bounds || (segment.p_type == PT_LOAD && !can_be_loaded) {
            return Err(Fault::Damaged("segment"));
        }
    }
    Ok(segments)
}

fn read_sections(content: &Content, header: &Header) -> Parsed<Vec<SectionHeader>> {
    if header.e_shoff == 0 {
        return Ok(Vec::new());
    }
    let sections: Vec<SectionHeader> = records(content, header.e_shoff, header.e_shnum.into(), "section header table")?;
    for section in sections.iter().filter(|section| has_bytes(section)) {
        part(content, section.sh_offset, section.sh_size, "section, which reaches past the end of the file")?;
    }
    Ok(sections)
}

fn read_section_names(content: &Content, header: &Header, sections: &[SectionHeader]) -> Parsed<Vec<String>> {
    let table = sections.get(usize::from(header.e_shstrndx)).map(|it| content.slice(extent(it))).unwrap_or_default();
    let mut names = Strings::new(&table);
    sections.iter().map(|it| Ok(names.get(it.sh_name.into())?.chars().take(MAX_SECTION_NAME).collect())).collect()
}

fn read_tags(content: &Content, dynamic: &ProgramHeader) -> Parsed<Vec<Dyn>> {
    let count = (dynamic.p_filesz / TAG_SIZE).min(MAX_TAGS);
    let mut tags: Vec<Dyn> = records(content, dynamic.p_offset, count, "dynamic section")?;
    let end = tags.iter().position(|tag| tag.d_tag == DT_NULL).ok_or(Fault::Damaged("dynamic section"))?;
    tags.truncate(end);
    Ok(tags)
}

/// A position-independent program has the file type of a library. Some libraries, such as libc, name an interpreter too.
pub(super) fn is_executable(content: &Content) -> Parsed<bool> {
    if read_header(content)?.e_type == ET_EXEC {
        return Ok(true);
    }
    let elf = ElfFile::parse(content)?;
    let says_so = elf.tag(DT_FLAGS_1).unwrap_or(0) & DF_1_PIE != 0;
    let has_interpreter = elf.segments.iter().any(|segment| segment.p_type == PT_INTERP);
    Ok(says_so || (has_interpreter && elf.tag(DT_DEBUG).is_some()))
}

fn value_of(tags: &[Dyn], kind: u64) -> Option<u64> {
    tags.iter().find(|tag| tag.d_tag == kind).map(|tag| tag.d_val)
}

fn file_offset(segments: &[ProgramHeader], address: u64) -> Option<u64> {
    let mut loads = segments.iter().filter(|segment| segment.p_type == PT_LOAD);
    let segment = loads.find(|segment| (segment.p_vaddr..segment.p_vaddr + segment.p_filesz).contains(&address))?;
    Some(segment.p_offset + (address - segment.p_vaddr))
}

pub(super) fn encode_header(header: Header) -> Vec<u8> {
    let mut bytes = vec![0; HEADER_SIZE as usize];
    goblin::elf::Header::from(header).into_ctx(&mut bytes, Ctx::new(Container::Big, scroll::LE));
    bytes
}

pub(super) fn has_bytes(section: &SectionHeader) -> bool {
    section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL && section.sh_size > 0
}

pub(super) fn is_loaded(section: &SectionHeader) -> bool {
    section.sh_flags & u64::from(SHF_ALLOC) != 0
}

/// Where a section is in the file. Parsing has checked that it lies there, if the section has bytes.
pub(super) fn extent(section: &SectionHeader) -> Range<u64> {
    section.sh_offset..section.sh_offset.saturating_add(section.sh_size)
}

pub(super) fn segment_extent(segment: &ProgramHeader) -> Range<u64> {
    segment.p_offset..segment.p_offset + segment.p_filesz
}

pub(super) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}
