//! A DLL's exports, imports and internal names, as the symbols that every format has.

use std::collections::BTreeSet;

use goblin::pe::symbol::IMAGE_SYM_CLASS_EXTERNAL;

use super::exports::{self, DllExport, ExportKind};
use super::image::{Image, SYMBOL_SIZE, long_names};
use super::imports;
use crate::library::bytes::{Parsed, Strings, decode, read, until_nul};
use crate::library::{Symbol, SymbolKind, SymbolSet};

type SymbolVisitor<'a> = &'a mut dyn FnMut(Symbol<'_>);

pub(super) fn each(image: &Image<'_>, set: SymbolSet, visit: SymbolVisitor<'_>) -> Parsed<()> {
    let exports = exports::read(image)?;
    if set == SymbolSet::Hidden {
        return each_hidden(image, &exports, visit);
    }
    for export in exports.iter().filter(|_| set == SymbolSet::Dynamic) {
        let kind = match export.kind {
            ExportKind::Code => SymbolKind::Function,
            ExportKind::Data => SymbolKind::Data,
            ExportKind::Forwarded { .. } => SymbolKind::Unknown,
        };
        visit(defined(&export.symbol(), kind));
    }
    each_import(image, &exports, visit)
}

fn defined(name: &str, kind: SymbolKind) -> Symbol<'_> {
    Symbol { kind, ..Symbol::plain(name, true, false) }
}

fn imported<'a>(name: &'a str, dll: &'a str) -> Symbol<'a> {
    Symbol { from: Some(dll), ..Symbol::plain(name, false, false) }
}

/// A forwarded export is an import too, since the other DLL must have it.
fn each_import(image: &Image<'_>, exports: &[DllExport], visit: SymbolVisitor<'_>) -> Parsed<()> {
    for import in imports::read(image)? {
        for name in import.symbols(image)? {
            visit(imported(&name, &import.dll));
        }
    }
    for export in exports {
        if let ExportKind::Forwarded { dll, name } = &export.kind {
            visit(imported(name, dll));
        }
    }
    Ok(())
}

/// The global names in the symbol table that are not exported. MinGW leaves that table in, and MSVC never writes one.
fn each_hidden(image: &Image<'_>, exports: &[DllExport], visit: SymbolVisitor<'_>) -> Parsed<()> {
    const WHAT: &str = "symbol table";
    let exported: BTreeSet<&str> = exports.iter().filter_map(|export| export.name.as_deref()).collect();
    let length = u64::from(image.coff.number_of_symbol_table) * SYMBOL_SIZE;
    let table = read(image.content, image.coff.pointer_to_symbol_table.into(), length, WHAT)?;
    let long_names = long_names(image.content, &image.coff);
    let mut long_names = Strings::new(&long_names);

    let mut records = table.chunks_exact(SYMBOL_SIZE as usize);
    while let Some(record) = records.next() {
        let section_number: u16 = decode(record, 12, WHAT)?;
        let class = record[16];
        let auxiliary_records = record[17];
        for _ in 0..auxiliary_records {
            records.next();
        }
        let section = section_number.checked_sub(1).and_then(|index| image.sections.get(usize::from(index)));
        let Some(section) = section.filter(|_| class == IMAGE_SYM_CLASS_EXTERNAL) else { continue };
        let name = match record[..4] {
            [0, 0, 0, 0] => long_names.get(decode::<u32>(record, 4, WHAT)?.into())?,
            _ => until_nul(&record[..8]),
        };
        if !exported.contains(&*name) {
            visit(defined(&name, if section.is_code() { SymbolKind::Function } else { SymbolKind::Data }));
        }
    }
    Ok(())
}
