//! Writes an ELF library that a linker cannot tell from the real one, but whose SONAME may be the real one's path,
//! and which exports the marker of its [anchor](super::elf_anchor).
//!
//! The stub keeps every section's header, at its old index and address, and the contents of only the tables that a
//! linker reads. So each symbol keeps its type, version, size and alignment, and whether it is read-only or
//! thread-local. Every target that sdkpack knows is 64-bit and little-endian.

use std::fs::File;
use std::io;
use std::path::Path;

use super::Naming;
use crate::store::fields::{Fields, malformed, read_range};

const MAGIC_64_BIT_LITTLE_ENDIAN: &[u8] = b"\x7fELF\x02\x01";
pub(super) const HEADER_SIZE: usize = 64;
const SEGMENT_SIZE: usize = 56;
pub(super) const SECTION_SIZE: usize = 64;
pub(super) const SYMBOL_SIZE: usize = 24;

/// Where the file's header has `e_phoff`, `e_shoff` and `e_phnum`.
const SEGMENTS_OFFSET_AT: usize = 32;
pub(super) const SECTIONS_OFFSET_AT: usize = 40;
pub(super) const SEGMENT_COUNT_AT: usize = 56;

const PT_LOAD: u32 = 1;
const PT_TLS: u32 = 7;
const PT_GNU_RELRO: u32 = 0x6474_e552;

const SHT_NULL: u32 = 0;
const SHT_DYNAMIC: u32 = 6;
const SHT_NOBITS: u32 = 8;
const SHT_DYNSYM: u32 = 11;
const SHT_GNU_VERDEF: u32 = 0x6fff_fffd;
const SHT_GNU_VERSYM: u32 = 0x6fff_ffff;
/// `SHF_WRITE`, `SHF_ALLOC`, `SHF_EXECINSTR` and `SHF_TLS`. The other flags speak of contents.
const PLACEMENT_FLAGS: u64 = 0x407;

const DT_NULL: u64 = 0;
const DT_SONAME: u64 = 14;
const STB_GLOBAL: u8 = 1;
const STB_WEAK: u8 = 2;
const SHN_ABS: u16 = 0xfff1;
const VER_NDX_GLOBAL: u16 = 1;

struct ElfHeader {
    bytes: Vec<u8>,
    segments_offset: u64,
    sections_offset: u64,
    segment_count: usize,
    section_count: usize,
    section_names_index: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct SectionHeader {
    pub name: u32,
    pub kind: u32,
    pub flags: u64,
    pub address: u64,
    pub offset: u64,
    pub size: u64,
    pub link: u32,
    pub info: u32,
    pub alignment: u64,
    pub entry_size: u64,
}

/// The tables that a linker reads, as the stub has them.
struct Tables {
    symbols: Vec<u8>,
    /// One for each symbol, if the library has such a section.
    symbol_versions: Vec<u8>,
    strings: Vec<u8>,
    strings_index: usize,
    /// Its offset in the strings.
    soname: Option<u64>,
}

pub(super) fn write(path: &Path, naming: Naming, marker: &str) -> io::Result<Vec<u8>> {
    let library = &File::open(path)?;
    let header = ElfHeader::read(library)?;
    let sections = header.sections(library)?;
    let segments = empty_segments(library, &header)?;
    let mut tables = Tables::read(library, &sections)?;
    tables.export(marker);
    match naming {
        Naming::FullPath => tables.set_soname(path),
        // A linker names a library that has no SONAME by its file, which must not be the stub's.
        Naming::Plain if tables.soname.is_none() => tables.set_soname(path.file_name().unwrap_or_default().as_ref()),
        Naming::Plain => {}
    }
    let dynamic = [DT_SONAME, tables.soname.unwrap_or_default(), DT_NULL, 0].map(u64::to_le_bytes).concat();

    let mut stub = [&header.bytes[..], &segments].concat();
    let mut section_table = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let written = match section.kind {
            SHT_NULL => *section,
            SHT_DYNSYM => section.append(&tables.symbols, &mut stub),
            SHT_GNU_VERSYM => section.append(&tables.symbol_versions, &mut stub),
            SHT_DYNAMIC => section.append(&dynamic, &mut stub),
            SHT_GNU_VERDEF => section.append(&section.contents(library)?, &mut stub),
            _ if index == tables.strings_index => section.append(&tables.strings, &mut stub),
            _ if index == header.section_names_index => section.append(&section.contents(library)?, &mut stub),
            _ => section.without_contents(),
        };
        section_table.extend(written.to_bytes());
    }
    let sections_offset = append_aligned(&section_table, &mut stub);

    overwrite(&mut stub, SEGMENTS_OFFSET_AT, &(HEADER_SIZE as u64).to_le_bytes());
    overwrite(&mut stub, SECTIONS_OFFSET_AT, &sections_offset.to_le_bytes());
    overwrite(&mut stub, SEGMENT_COUNT_AT, &((segments.len() / SEGMENT_SIZE) as u16).to_le_bytes());
    Ok(stub)
}

impl ElfHeader {
    fn read(library: &File) -> io::Result<Self> {
        let bytes = read_range(library, 0, HEADER_SIZE as u64)?;
        if !bytes.starts_with(MAGIC_64_BIT_LITTLE_ENDIAN) {
            return Err(malformed("it is not a 64-bit little-endian ELF file"));
        }
        let mut offsets = Fields(&bytes[SEGMENTS_OFFSET_AT..]);
        let mut counts = Fields(&bytes[SEGMENT_COUNT_AT..]);
        let segment_count = counts.u16()?.into();
        let _section_size = counts.u16()?;
        Ok(Self {
            segments_offset: offsets.u64()?,
            sections_offset: offsets.u64()?,
            segment_count,
            section_count: counts.u16()?.into(),
            section_names_index: counts.u16()?.into(),
            bytes,
        })
    }

    fn sections(&self, library: &File) -> io::Result<Vec<SectionHeader>> {
        let table = read_range(library, self.sections_offset, (self.section_count * SECTION_SIZE) as u64)?;
        table.chunks_exact(SECTION_SIZE).map(SectionHeader::parse).collect()
    }
}

/// The segments by which lld tells whether a variable is read-only, with nothing of them in the file.
fn empty_segments(library: &File, header: &ElfHeader) -> io::Result<Vec<u8>> {
    const OFFSET_AT: usize = 8;
    const FILE_SIZE_AT: usize = 32;
    const ALIGNMENT_AT: usize = 48;
    let mut table = read_range(library, header.segments_offset, (header.segment_count * SEGMENT_SIZE) as u64)?;
    let mut kept = Vec::new();
    for segment in table.chunks_exact_mut(SEGMENT_SIZE) {
        if matches!(Fields(segment).u32()?, PT_LOAD | PT_TLS | PT_GNU_RELRO) {
            for field in [OFFSET_AT, FILE_SIZE_AT, ALIGNMENT_AT] {
                overwrite(segment, field, &0u64.to_le_bytes());
            }
            kept.extend_from_slice(segment);
        }
    }
    Ok(kept)
}

impl Tables {
    fn read(library: &File, sections: &[SectionHeader]) -> io::Result<Self> {
        let of_kind = |kind: u32| sections.iter().find(|section| section.kind == kind);
        let no_table = || malformed("it has no section of dynamic symbols");
        let symbol_section = of_kind(SHT_DYNSYM).ok_or_else(no_table)?;
        let strings_index = symbol_section.link as usize;

        let mut symbols = symbol_section.contents(library)?;
        let mut symbol_versions = match of_kind(SHT_GNU_VERSYM) {
            Some(section) => section.contents(library)?,
            None => Vec::new(),
        };
        weaken_imports(&mut symbols, &mut symbol_versions);

        let strings = sections.get(strings_index).ok_or_else(no_table)?.contents(library)?;
        let dynamic = of_kind(SHT_DYNAMIC).ok_or_else(no_table)?.contents(library)?;
        let soname = dynamic.chunks_exact(16).find_map(|entry| entry.strip_prefix(&DT_SONAME.to_le_bytes()));
        let soname = soname.map(|value| Fields(value).u64()).transpose()?;
        Ok(Self { symbols, symbol_versions, strings, strings_index, soname })
    }

    fn set_soname(&mut self, name: &Path) {
        self.soname = Some(self.strings.len() as u64);
        self.strings.extend(name.as_os_str().as_encoded_bytes().iter().chain(&[0]));
    }

    fn export(&mut self, name: &str) {
        self.symbols.extend(global_symbol(self.strings.len() as u32, SHN_ABS));
        self.symbol_versions.extend(VER_NDX_GLOBAL.to_le_bytes());
        self.strings.extend(name.bytes().chain([0]));
    }
}

/// One without a type, a value or a size.
pub(super) fn global_symbol(name: u32, section: u16) -> Vec<u8> {
    [&name.to_le_bytes()[..], &[STB_GLOBAL << 4, 0], &section.to_le_bytes(), &[0; 16]].concat()
}

/// The stub needs no library, so a linker must not insist on its imports. They stay, as weak ones without a version,
/// since they make the linker export what the program defines for the library.
fn weaken_imports(symbols: &mut [u8], versions: &mut [u8]) {
    const INFO_AT: usize = 4;
    const SECTION_AT: usize = 6;
    let mut versions = versions.chunks_exact_mut(size_of::<u16>()).skip(1);
    for symbol in symbols.chunks_exact_mut(SYMBOL_SIZE).skip(1) {
        let version = versions.next();
        let is_import = symbol[SECTION_AT..SECTION_AT + 2] == [0, 0];
        if !is_import {
            continue;
        }
        // The binding is the upper half of the byte, and the type is the lower.
        if symbol[INFO_AT] >> 4 == STB_GLOBAL {
            symbol[INFO_AT] = (STB_WEAK << 4) | (symbol[INFO_AT] & 0xf);
        }
        if let Some(version) = version {
            version.copy_from_slice(&VER_NDX_GLOBAL.to_le_bytes());
        }
    }
}

impl SectionHeader {
    fn parse(bytes: &[u8]) -> io::Result<Self> {
        let mut fields = Fields(bytes);
        Ok(Self {
            name: fields.u32()?,
            kind: fields.u32()?,
            flags: fields.u64()?,
            address: fields.u64()?,
            offset: fields.u64()?,
            size: fields.u64()?,
            link: fields.u32()?,
            info: fields.u32()?,
            alignment: fields.u64()?,
            entry_size: fields.u64()?,
        })
    }

    pub(super) fn to_bytes(self) -> Vec<u8> {
        let mut table = Vec::new();
        table.extend([self.name, self.kind].map(u32::to_le_bytes).as_flattened());
        table.extend([self.flags, self.address, self.offset, self.size].map(u64::to_le_bytes).as_flattened());
        table.extend([self.link, self.info].map(u32::to_le_bytes).as_flattened());
        table.extend([self.alignment, self.entry_size].map(u64::to_le_bytes).as_flattened());
        table
    }

    fn contents(&self, library: &File) -> io::Result<Vec<u8>> {
        read_range(library, self.offset, self.size)
    }

    /// Adds `contents` to the stub, and gives the header that points to them.
    pub(super) fn append(&self, contents: &[u8], stub: &mut Vec<u8>) -> Self {
        Self { offset: append_aligned(contents, stub), size: contents.len() as u64, ..*self }
    }

    fn without_contents(&self) -> Self {
        Self { kind: SHT_NOBITS, flags: self.flags & PLACEMENT_FLAGS, offset: 0, link: 0, info: 0, ..*self }
    }
}

/// Gives the offset at which `bytes` start.
pub(super) fn append_aligned(bytes: &[u8], stub: &mut Vec<u8>) -> u64 {
    let offset = stub.len().next_multiple_of(size_of::<u64>());
    stub.resize(offset, 0);
    stub.extend_from_slice(bytes);
    offset as u64
}

pub(super) fn overwrite(bytes: &mut [u8], at: usize, field: &[u8]) {
    bytes[at..at + field.len()].copy_from_slice(field);
}
