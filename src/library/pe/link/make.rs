//! Makes an import library from a DLL's exports, in the short form of MSVC, which GNU ld and lld read too.

use std::io::{self, Cursor};

use ar_archive_writer::{COFFShortExport, MachineTypes, write_import_library};
use goblin::pe::header::COFF_MACHINE_ARM64;

use super::{Dll, linkable_name};
use crate::format::dll_stem;
use crate::library::pe::exports::{DllExport, ExportKind};

pub(in crate::library::pe) fn import_library(dll: &Dll<'_>) -> io::Result<Vec<u8>> {
    const IS_MINGW: bool = false;
    const FOR_WHOLE_ARCHIVE: bool = false;
    let exports: Vec<COFFShortExport> = dll.exports.iter().enumerate().filter_map(short_export).collect();
    let machine = if dll.machine == COFF_MACHINE_ARM64 { MachineTypes::ARM64 } else { MachineTypes::AMD64 };
    // The members get this name too, and GNU ld puts them in the right order only if it ends in a lower-case `.dll`.
    let name = dll_stem(dll.file).map_or_else(|| dll.file.to_owned(), |stem| format!("{stem}.dll"));
    let mut archive = Cursor::new(Vec::new());
    write_import_library(&mut archive, &name, &exports, machine, IS_MINGW, FOR_WHOLE_ARCHIVE, &[])?;
    Ok(archive.into_inner())
}

fn short_export((place, export): (usize, &DllExport)) -> Option<COFFShortExport> {
    Some(COFFShortExport {
        name: linkable_name(export)?.to_owned(),
        ext_name: None,
        symbol_name: None,
        import_name: None,
        export_as: None,
        // For an import by name this is a hint: the place among the DLL's names where the loader looks first.
        ordinal: place as u16,
        noname: false,
        data: matches!(export.kind, ExportKind::Data),
        private: false,
        constant: false,
    })
}
