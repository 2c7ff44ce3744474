//! Writes a small COFF object file: a header, the section headers, each section's bytes and relocations, the symbols.

use goblin::pe::header::CoffHeader;
use goblin::pe::section_table::{IMAGE_SCN_CNT_INITIALIZED_DATA, IMAGE_SCN_MEM_READ, IMAGE_SCN_MEM_WRITE};

use crate::library::bytes::encode;
use crate::library::pe::image::{COFF_HEADER_SIZE, SECTION_HEADER_SIZE};

const SHORT_NAME: usize = 8;

pub(super) struct DataSection {
    /// Of at most eight bytes.
    pub name: &'static str,
    pub bytes: Vec<u8>,
    /// One of the `IMAGE_SCN_ALIGN_` flags.
    pub alignment: u32,
    pub relocations: Vec<Relocation>,
}

impl DataSection {
    pub(super) fn zeros(name: &'static str, length: usize, alignment: u32) -> Self {
        Self { name, bytes: vec![0; length], alignment, relocations: Vec::new() }
    }
}

pub(super) struct Relocation {
    pub offset: u32,
    /// An index into the symbols.
    pub symbol: u32,
    pub kind: u16,
}

/// A symbol at the start of a section.
pub(super) struct ObjectSymbol<'a> {
    pub name: &'a str,
    /// Counted from 1.
    pub section: u16,
    pub class: u8,
}

pub(super) fn write(machine: u16, sections: &[DataSection], symbols: &[ObjectSymbol<'_>]) -> Vec<u8> {
    let body_start = (COFF_HEADER_SIZE + sections.len() as u64 * SECTION_HEADER_SIZE) as u32;
    let mut headers = Vec::new();
    let mut body = Vec::new();
    for section in sections {
        headers.extend(section_header(section, body_start + body.len() as u32));
        body.extend(&section.bytes);
        for Relocation { offset, symbol, kind } in &section.relocations {
            body.extend(encode(&[*offset, *symbol]));
            body.extend(encode(&[*kind]));
        }
    }
    let coff = CoffHeader {
        machine,
        number_of_sections: sections.len() as u16,
        pointer_to_symbol_table: body_start + body.len() as u32,
        number_of_symbol_table: symbols.len() as u32,
        ..CoffHeader::default()
    };
    [encode(&[coff]), headers, body, symbol_table(symbols)].concat()
}

fn section_header(section: &DataSection, offset: u32) -> Vec<u8> {
    let size = section.bytes.len() as u32;
    let relocations_offset = if section.relocations.is_empty() { 0 } else { offset + size };
    let flags = section.alignment | IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_MEM_READ | IMAGE_SCN_MEM_WRITE;
    // The zeros are for its place in memory and for line numbers, which it has none of.
    let fields = [0, 0, size, offset, relocations_offset, 0, section.relocations.len() as u32, flags];
    [short_name(section.name), encode(&fields)].concat()
}

/// The symbols, followed by the table of their long names.
fn symbol_table(symbols: &[ObjectSymbol<'_>]) -> Vec<u8> {
    const LENGTH_FIELD: u32 = 4;
    const VALUE: u32 = 0;
    const NO_TYPE: u16 = 0;
    const AUXILIARY_RECORDS: u8 = 0;
    let mut table = Vec::new();
    let mut long_names = Vec::new();
    for symbol in symbols {
        if symbol.name.len() <= SHORT_NAME {
            table.extend(short_name(symbol.name));
        } else {
            table.extend(encode(&[0, LENGTH_FIELD + long_names.len() as u32]));
            long_names.extend(symbol.name.bytes().chain([0]));
        }
        table.extend(encode(&[VALUE]));
        table.extend(encode(&[symbol.section, NO_TYPE]));
        table.extend([symbol.class, AUXILIARY_RECORDS]);
    }
    [table, encode(&[LENGTH_FIELD + long_names.len() as u32]), long_names].concat()
}

fn short_name(name: &str) -> Vec<u8> {
    let mut bytes = name.as_bytes().to_vec();
    bytes.resize(SHORT_NAME, 0);
    bytes
}
