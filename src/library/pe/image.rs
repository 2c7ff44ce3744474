//! A DLL's headers and sections. Its tables point to each other by address in memory, which this turns into bytes.

use std::ops::Range;

use goblin::pe::data_directories::DataDirectory;
use goblin::pe::header::{COFF_MACHINE_ARM64, COFF_MACHINE_X86_64, CoffHeader};
use goblin::pe::optional_header::{MAGIC_64, StandardFields64, WindowsFields64};
use goblin::pe::section_table::IMAGE_SCN_MEM_EXECUTE;

use crate::content::Content;
use crate::format::Arch;
use crate::library::bytes::{Fault, Parsed, Strings, decode, part, read, record, records, until_nul};

pub(super) const COFF_HEADER_SIZE: u64 = 20;
pub(super) const STANDARD_FIELDS_SIZE: u64 = 24;
const WINDOWS_FIELDS_SIZE: u64 = 88;
pub(super) const SECTION_HEADER_SIZE: u64 = 40;
pub(super) const SYMBOL_SIZE: u64 = 18;

/// The tables that the header points to, by their place in its list.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Exports = 0,
    Imports = 1,
    Signature = 4,
    Debug = 6,
    DelayImports = 13,
}

pub(super) struct Image<'a> {
    pub content: &'a Content,
    pub arch: Arch,
    pub coff_offset: u64,
    pub coff: CoffHeader,
    pub standard: StandardFields64,
    pub windows: WindowsFields64,
    tables: Vec<DataDirectory>,
    pub sections: Vec<Section>,
}

pub(super) struct Section {
    pub name: String,
    pub in_memory: Range<u64>,
    pub in_file: Range<u64>,
    flags: u32,
}

impl Section {
    /// Reads a header of a DLL or of an object file. A long name stays as it is written there: `/` and an offset.
    pub(super) fn parse(header: &[u8]) -> Parsed<Self> {
        let field = |offset| decode::<u32>(header, offset, "section header");
        let flags = field(36)?;
        let address = u64::from(field(12)?);
        let file_size = u64::from(field(16)?);
        let file_offset = u64::from(field(20)?);
        let memory_size = match field(8)? {
            0 => file_size,
            size => size.into(),
        };
        Ok(Self {
            name: until_nul(&header[..8]).into_owned(),
            in_memory: address..address + memory_size,
            in_file: file_offset..file_offset + file_size,
            flags,
        })
    }

    pub(super) fn is_dwarf(&self) -> bool {
        self.name.starts_with(".debug_") || self.name.starts_with(".zdebug_")
    }

    pub(super) fn is_code(&self) -> bool {
        self.flags & IMAGE_SCN_MEM_EXECUTE != 0
    }
}

impl<'a> Image<'a> {
    pub(super) fn parse(content: &'a Content) -> Parsed<Self> {
        let coff_offset = find_coff_header(content)?;
        let coff: CoffHeader = record(content, coff_offset, "PE header")?;
        let arch = arch_of(&coff)?;

        let standard_offset = coff_offset + COFF_HEADER_SIZE;
        let standard: StandardFields64 = record(content, standard_offset, "optional header")?;
        if standard.magic != MAGIC_64 {
            return Err(Fault::Damaged("optional header"));
        }
        let windows_offset = standard_offset + STANDARD_FIELDS_SIZE;
        let windows: WindowsFields64 = record(content, windows_offset, "optional header")?;
        let table_count = windows.number_of_rva_and_sizes.min(16).into();
        let tables = records(content, windows_offset + WINDOWS_FIELDS_SIZE, table_count, "optional header")?;
        let sections = read_sections(content, &coff, coff_offset)?;
        Ok(Self { content, arch, coff_offset, coff, standard, windows, tables, sections })
    }

    /// The addresses that a table takes up, if the DLL has it.
    pub(super) fn table(&self, table: Table) -> Option<Range<u64>> {
        let entry = self.tables.get(table as usize)?;
        let start = u64::from(entry.virtual_address);
        (start != 0).then_some(start..start + u64::from(entry.size))
    }

    pub(super) fn section_at(&self, address: u64) -> Option<&Section> {
        self.sections.iter().find(|section| section.in_memory.contains(&address))
    }

    /// Where in the file the byte at `address` is.
    pub(super) fn offset_of(&self, address: u64, what: &'static str) -> Parsed<u64> {
        let section = self.section_at(address).ok_or(Fault::Damaged(what))?;
        let offset = section.in_file.start + (address - section.in_memory.start);
        if section.in_file.contains(&offset) { Ok(offset) } else { Err(Fault::Damaged(what)) }
    }

    /// Reads the string at `address`. `strings` is a window onto the whole file.
    pub(super) fn string(&self, strings: &mut Strings<'_>, address: u64, what: &'static str) -> Parsed<String> {
        Ok(strings.get(self.offset_of(address, what)?)?.into_owned())
    }

    pub(super) fn has_dwarf(&self) -> bool {
        self.sections.iter().any(Section::is_dwarf)
    }
}

/// A PE file starts as a DOS program, whose header points to the signature that the real headers follow.
fn find_coff_header(content: &Content) -> Parsed<u64> {
    const SIGNATURE_POINTER: u64 = 0x3c;
    const SIGNATURE: &[u8] = b"PE\0\0";
    if let Ok(start) = record::<u32>(content, SIGNATURE_POINTER, "DOS header").map(u64::from) {
        let end = start + SIGNATURE.len() as u64;
        if content.read(start..end)? == SIGNATURE {
            return Ok(end);
        }
    }
    Err(Fault::NotALibrary("a DOS program or only the start of a Windows DLL"))
}

fn arch_of(coff: &CoffHeader) -> Parsed<Arch> {
    match coff.machine {
        COFF_MACHINE_X86_64 => Ok(Arch::X86_64),
        COFF_MACHINE_ARM64 => Ok(Arch::Aarch64),
        _ => Err(Fault::NotALibrary("a DLL for neither x86_64 nor aarch64")),
    }
}

pub(super) fn section_headers_offset(coff: &CoffHeader, coff_offset: u64) -> u64 {
    coff_offset + COFF_HEADER_SIZE + u64::from(coff.size_of_optional_header)
}

/// The table of long names, which follows the symbols and starts with its own length.
pub(super) fn long_names(content: &Content, coff: &CoffHeader) -> Content {
    let start = u64::from(coff.pointer_to_symbol_table) + u64::from(coff.number_of_symbol_table) * SYMBOL_SIZE;
    content.slice(start..content.len())
}

fn read_sections(content: &Content, coff: &CoffHeader, coff_offset: u64) -> Parsed<Vec<Section>> {
    let length = u64::from(coff.number_of_sections) * SECTION_HEADER_SIZE;
    let headers = read(content, section_headers_offset(coff, coff_offset), length, "section table")?;
    let long_names = long_names(content, coff);
    let mut long_names = Strings::new(&long_names);
    let mut sections = Vec::new();
    for header in headers.chunks_exact(SECTION_HEADER_SIZE as usize) {
        let mut section = Section::parse(header)?;
        let Range { start, end } = section.in_file;
        part(content, start, end - start, "section, which reaches past the end of the file")?;
        let long_name_offset = section.name.strip_prefix('/').and_then(|digits| digits.parse().ok());
        if let Some(offset) = long_name_offset.filter(|_| coff.pointer_to_symbol_table != 0) {
            section.name = long_names.get(offset)?.into_owned();
        }
        sections.push(section);
    }
    Ok(sections)
}
