//! The two import tables: what is bound when the DLL is loaded, and what is bound on the first call.

use goblin::pe::import::{IMPORT_BY_ORDINAL_64, ImportDirectoryEntry, SIZEOF_IMPORT_DIRECTORY_ENTRY};

use super::exports::{DllExport, ExportKind};
use super::image::{Image, Table};
use crate::library::bytes::{Fault, Parsed, Strings, record};

const WHAT: &str = "import table";
/// Each table ends at an empty entry. These bound the work on one that has lost its end.
const MAX_DLLS: u64 = 4096;
const MAX_SYMBOLS_PER_DLL: u64 = 1 << 16;

/// One DLL's entry in either table.
pub(super) struct ImportedDll {
    pub dll: String,
    pub is_delayed: bool,
    /// The address of its list of symbols.
    lookup_table: u64,
}

/// How a symbol without a name is spelled, here as in a forwarded export.
pub(super) fn ordinal_name(ordinal: u32) -> String {
    format!("#{ordinal}")
}

pub(super) fn read(image: &Image<'_>) -> Parsed<Vec<ImportedDll>> {
    let mut strings = Strings::new(image.content);
    let mut dlls = Vec::new();
    for (table, is_delayed) in [(Table::Imports, false), (Table::DelayImports, true)] {
        let Some(table) = image.table(table) else { continue };
        let start = image.offset_of(table.start, WHAT)?;
        for index in 0.. {
            match if is_delayed { delayed_entry(image, start, index)? } else { entry(image, start, index)? } {
                (0, _) => break,
                _ if index >= MAX_DLLS => return Err(Fault::Damaged(WHAT)),
                (name, lookup_table) => {
                    let dll = image.string(&mut strings, name.into(), WHAT)?;
                    dlls.push(ImportedDll { dll, is_delayed, lookup_table: lookup_table.into() });
                }
            }
        }
    }
    Ok(dlls)
}

/// The addresses of a DLL's name and of its list of symbols.
fn entry(image: &Image<'_>, table_offset: u64, index: u64) -> Parsed<(u32, u32)> {
    let offset = table_offset + index * SIZEOF_IMPORT_DIRECTORY_ENTRY as u64;
    let entry: ImportDirectoryEntry = record(image.content, offset, WHAT)?;
    // Some linkers write only the table that the loader overwrites. On disk the two are the same.
    let has_both = entry.import_lookup_table_rva != 0;
    Ok((entry.name_rva, if has_both { entry.import_lookup_table_rva } else { entry.import_address_table_rva }))
}

fn delayed_entry(image: &Image<'_>, table_offset: u64, index: u64) -> Parsed<(u32, u32)> {
    const SIZE: u64 = 32;
    const NAME: u64 = 4;
    const NAME_TABLE: u64 = 16;
    let field = |offset| record::<u32>(image.content, table_offset + index * SIZE + offset, WHAT);
    Ok((field(NAME)?, field(NAME_TABLE)?))
}

impl ImportedDll {
    pub(super) fn symbols(&self, image: &Image<'_>) -> Parsed<Vec<String>> {
        const HINT_SIZE: u64 = 2;
        let start = image.offset_of(self.lookup_table, WHAT)?;
        let mut strings = Strings::new(image.content);
        let mut symbols = Vec::new();
        for index in 0..=MAX_SYMBOLS_PER_DLL {
            let entry: u64 = record(image.content, start + index * 8, WHAT)?;
            if entry == 0 {
                return Ok(symbols);
            } else if entry & IMPORT_BY_ORDINAL_64 != 0 {
                symbols.push(ordinal_name((entry as u16).into()));
            } else {
                symbols.push(image.string(&mut strings, entry + HINT_SIZE, WHAT)?);
            }
        }
        Err(Fault::Damaged(WHAT))
    }
}

/// Every DLL that may be loaded on this one's behalf, once each.
pub(super) fn needed_dlls(imports: &[ImportedDll], exports: &[DllExport]) -> Vec<String> {
    let forwarded_to = exports.iter().filter_map(|export| match &export.kind {
        ExportKind::Forwarded { dll, .. } => Some(dll),
        ExportKind::Code | ExportKind::Data => None,
    });
    let mut needed: Vec<String> = Vec::new();
    for dll in imports.iter().map(|import| &import.dll).chain(forwarded_to) {
        if !needed.iter().any(|known| known.eq_ignore_ascii_case(dll)) {
            needed.push(dll.clone());
        }
    }
    needed
}
