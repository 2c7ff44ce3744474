//! 64-bit little-endian ELF. Only the tables that are asked for are read.

mod edit;
mod facts;
mod grow;
mod strip;

use std::ops::Range;

use goblin::elf::header::{ET_DYN, ET_EXEC, ET_REL};
use goblin::elf64::dynamic::*;
use goblin::elf64::header::Header;
use goblin::elf64::program_header::*;
use goblin::elf64::section_header::*;
use goblin::elf64::sym::Sym;

pub(super) use self::edit::edit;
pub(super) use self::strip::{debug_file, strip};
use super::bytes::{Fault, Parsed, Strings, part, record, records};
use crate::content::Content;

const DT_RELR: u64 = 36;
const HEADER_SIZE: u64 = 64;
const PROGRAM_HEADER_SIZE: u64 = 56;
const SECTION_HEADER_SIZE: u64 = 64;
const DYN_SIZE: u64 = 16;
/// Counts past these come from damage, and would cost their square to edit.
const MAX_TAGS: u64 = 1 << 14;
const MAX_SECTIONS: u16 = 1 << 12;

pub(super) struct Elf<'a> {
    content: &'a Content,
    header: Header,
    segments: Vec<ProgramHeader>,
    sections: Vec<SectionHeader>,
    /// Without the closing `DT_NULL`.
    tags: Vec<Dyn>,
    dynamic: ProgramHeader,
    /// Where `.dynstr` is in the file.
    strings_at: u64,
    strings: Content,
}

/// An entry of `.gnu.version_r`: one library, and the versions wanted of it.
struct VersionNeed {
    /// The file offset of the field that names the library.
    file_field: u64,
    file: u32,
    versions: Vec<NeededVersion>,
}

struct NeededVersion {
    index: u16,
    name: u32,
    weak: bool,
}

fn encode_header(header: Header) -> Vec<u8> {
    use scroll::ctx::IntoCtx;
    let mut bytes = vec![0; HEADER_SIZE as usize];
    goblin::elf::Header::from(header)
        .into_ctx(&mut bytes, goblin::container::Ctx::new(goblin::container::Container::Big, scroll::LE));
    bytes
}

fn has_bytes(section: &SectionHeader) -> bool {
    section.sh_type != SHT_NOBITS && section.sh_type != SHT_NULL && section.sh_size > 0
}

fn is_loaded(section: &SectionHeader) -> bool {
    section.sh_flags & u64::from(SHF_ALLOC) != 0
}

/// `Elf::parse` has checked that this lies in the file, if the section has bytes.
fn extent(section: &SectionHeader) -> Range<u64> {
    section.sh_offset..section.sh_offset.saturating_add(section.sh_size)
}

fn segment_extent(segment: &ProgramHeader) -> Range<u64> {
    segment.p_offset..segment.p_offset + segment.p_filesz
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl<'a> Elf<'a> {
    pub(super) fn parse(content: &'a Content) -> Parsed<Self> {
        let header = Self::header(content)?;
        let segments: Vec<ProgramHeader> =
            records(content, header.e_phoff, header.e_phnum.into(), "program header table")?;
        for segment in &segments {
            part(content, segment.p_offset, segment.p_filesz, "segment, which reaches past the end of the file")?;
            let fits = segment.p_vaddr < 1 << 56 && segment.p_memsz < 1 << 56 && segment.p_align <= 1 << 30;
            if !fits
                || (segment.p_type == PT_LOAD
                    && (segment.p_filesz > segment.p_memsz || !segment.p_align.max(1).is_power_of_two()))
            {
                return Err(Fault::Damaged("segment"));
            }
        }
        let sections: Vec<SectionHeader> = match header.e_shoff {
            0 => Vec::new(),
            offset => records(content, offset, header.e_shnum.into(), "section header table")?,
        };
        for section in sections.iter().filter(|section| has_bytes(section)) {
            part(content, section.sh_offset, section.sh_size, "section, which reaches past the end of the file")?;
        }
        let dynamic =
            *segments.iter().find(|segment| segment.p_type == PT_DYNAMIC).ok_or(Fault::Damaged("dynamic section"))?;
        let mut tags: Vec<Dyn> =
            records(content, dynamic.p_offset, (dynamic.p_filesz / DYN_SIZE).min(MAX_TAGS), "dynamic section")?;
        tags.truncate(tags.iter().position(|tag| tag.d_tag == DT_NULL).ok_or(Fault::Damaged("dynamic section"))?);

        let mut elf =
            Self { content, header, segments, sections, tags, dynamic, strings_at: 0, strings: Content::default() };
        let has_interpreter = elf.segments.iter().any(|segment| segment.p_type == PT_INTERP);
        if elf.tag(DT_FLAGS_1).unwrap_or(0) & DF_1_PIE != 0 || (has_interpreter && elf.tag(DT_DEBUG).is_some()) {
            return Err(Fault::NotALibrary("an executable"));
        }
        elf.strings_at = elf.table(DT_STRTAB)?.ok_or(Fault::Damaged("string table"))?;
        elf.strings = part(content, elf.strings_at, elf.tag(DT_STRSZ).unwrap_or(0), "string table")?;
        Ok(elf)
    }

    fn header(content: &Content) -> Parsed<Header> {
        match super::bytes::read(content, 4, 2, "ELF header")?[..] {
            [2, 1] => {}
            [1, _] => return Err(Fault::NotALibrary("a 32-bit ELF file")),
            [2, 2] => return Err(Fault::NotALibrary("a big-endian ELF file")),
            _ => return Err(Fault::Damaged("ELF header")),
        }
        let header = Header::parse(&super::bytes::read(content, 0, HEADER_SIZE, "ELF header")?)
            .map_err(|_| Fault::Damaged("ELF header"))?;
        let sections_fit = header.e_shoff == 0
            || (u64::from(header.e_shentsize) == SECTION_HEADER_SIZE && header.e_shnum <= MAX_SECTIONS);
        match header.e_type {
            ET_DYN
                if u64::from(header.e_phentsize) == PROGRAM_HEADER_SIZE
                    && header.e_phnum <= MAX_SECTIONS
                    && sections_fit =>
            {
                Ok(header)
            }
            ET_EXEC => Err(Fault::NotALibrary("an executable")),
            ET_REL => Err(Fault::NotALibrary("an object file")),
            _ => Err(Fault::Damaged("ELF header")),
        }
    }

    fn tag(&self, kind: u64) -> Option<u64> {
        self.tags.iter().find(|tag| tag.d_tag == kind).map(|tag| tag.d_val)
    }

    fn loads(&self) -> impl Iterator<Item = &ProgramHeader> {
        self.segments.iter().filter(|segment| segment.p_type == PT_LOAD)
    }

    /// The end of all that the loader reads.
    fn loaded_end(&self) -> u64 {
        let headers = self.header.e_phoff + self.segments.len() as u64 * PROGRAM_HEADER_SIZE;
        self.segments.iter().map(|segment| segment_extent(segment).end).fold(headers.max(HEADER_SIZE), u64::max)
    }

    fn offset_of(&self, address: u64) -> Option<u64> {
        let segment =
            self.loads().find(|segment| (segment.p_vaddr..segment.p_vaddr + segment.p_filesz).contains(&address))?;
        Some(segment.p_offset + (address - segment.p_vaddr))
    }

    /// The file offset of the table that a tag points to.
    fn table(&self, kind: u64) -> Parsed<Option<u64>> {
        self.tag(kind)
            .map(|address| self.offset_of(address).ok_or(Fault::Damaged("address in the dynamic section")))
            .transpose()
    }

    fn section_names(&self) -> Parsed<Vec<String>> {
        let table = self
            .sections
            .get(usize::from(self.header.e_shstrndx))
            .map(|names| self.content.slice(extent(names)))
            .unwrap_or_default();
        let mut strings = Strings::new(&table);
        self.sections
            .iter()
            .map(|section| Ok(strings.get(section.sh_name.into())?.chars().take(4096).collect()))
            .collect()
    }

    fn symbols(&self) -> Parsed<Vec<Sym>> {
        match self.table(DT_SYMTAB)? {
            Some(offset) => records(self.content, offset, self.symbol_count()?, "dynamic symbol table"),
            None => Ok(Vec::new()),
        }
    }

    /// Without section headers, only a hash table tells how many symbols there are.
    fn symbol_count(&self) -> Parsed<u64> {
        if let Some(section) = self.sections.iter().find(|section| section.sh_type == SHT_DYNSYM) {
            return Ok(section.sh_size / 24);
        }
        let word = |offset: u64| record::<u32>(self.content, offset, "hash table").map(u64::from);
        if let Some(table) = self.table(DT_HASH)? {
            return word(table + 4);
        }
        let Some(table) = self.table(DT_GNU_HASH)? else { return Ok(0) };
        let (bucket_count, first_hashed, buckets_at) =
            (word(table)?, word(table + 4)?, table + 16 + 8 * word(table + 8)?);
        let last_chain = records::<u32>(self.content, buckets_at, bucket_count, "hash table")?
            .into_iter()
            .max()
            .map_or(0, u64::from);
        let Some(mut index) = last_chain.checked_sub(first_hashed).filter(|_| last_chain > 0) else {
            return Ok(first_hashed);
        };
        while word(buckets_at + 4 * (bucket_count + index))? & 1 == 0 {
            index += 1;
        }
        Ok(first_hashed + index + 1)
    }

    /// The offsets of a linked list's entries, where each holds the distance to the next at `next_field`.
    fn linked_list(&self, first: Option<u64>, count: u64, next_field: u64) -> Parsed<Vec<u64>> {
        let mut offsets: Vec<u64> = first.into_iter().filter(|_| count > 0).collect();
        while let Some(last) = offsets.last().copied().filter(|_| (offsets.len() as u64) < count) {
            match record::<u32>(self.content, last + next_field, "version table")? {
                0 => break,
                _ if offsets.len() > 1 << 10 => return Err(Fault::Damaged("version table")),
                distance => offsets.push(last + u64::from(distance)),
            }
        }
        Ok(offsets)
    }

    fn version_needs(&self) -> Parsed<Vec<VersionNeed>> {
        let word = |offset: u64| record::<u32>(self.content, offset, "version table");
        let half = |offset: u64| record::<u16>(self.content, offset, "version table");
        let version =
            |at: u64| Ok(NeededVersion { weak: half(at + 4)? & 2 != 0, index: half(at + 6)?, name: word(at + 8)? });
        let need = |at: u64| {
            let entries = self.linked_list(Some(at + u64::from(word(at + 8)?)), half(at + 2)?.into(), 12)?;
            Ok(VersionNeed {
                file_field: at + 4,
                file: word(at + 4)?,
                versions: entries.into_iter().map(version).collect::<Parsed<_>>()?,
            })
        };
        self.linked_list(self.table(DT_VERNEED)?, self.tag(DT_VERNEEDNUM).unwrap_or(0), 12)?
            .into_iter()
            .map(need)
            .collect()
    }

    /// Each entry of `.gnu.version_d`: its index, and the string offsets of its name and then of its parents.
    fn defined_versions(&self) -> Parsed<Vec<(u16, Vec<u32>)>> {
        let word = |offset: u64| record::<u32>(self.content, offset, "version table");
        let half = |offset: u64| record::<u16>(self.content, offset, "version table");
        let version = |at: u64| {
            let names = self.linked_list(Some(at + u64::from(word(at + 12)?)), half(at + 6)?.into(), 4)?;
            Ok((half(at + 4)?, names.into_iter().map(word).collect::<Parsed<_>>()?))
        };
        self.linked_list(self.table(DT_VERDEF)?, self.tag(DT_VERDEFNUM).unwrap_or(0), 16)?
            .into_iter()
            .map(version)
            .collect()
    }
}
