//! The oldest system that an ELF library runs on, mostly from the symbol versions that it needs.

use super::file::{DT_RELR, ElfFile};
use super::{notes, symbols};
use crate::format::{Floor, FloorKind, Libc, Os};
use crate::library::bytes::Parsed;
use crate::library::mangling::demangle;
use crate::library::{Library, SymbolSet};

pub(super) fn find(elf: &ElfFile<'_>, library: &Library) -> Parsed<Vec<(FloorKind, Floor)>> {
    let required = elf.required_versions()?;
    let mut users: Vec<Vec<String>> = vec![Vec::new(); required.len()];
    symbols::each(elf, SymbolSet::Imports, &mut |symbol| {
        if let Some(index) = required.iter().position(|version| Some(version.as_str()) == symbol.version) {
            users[index].push(demangle(symbol.name));
        }
    })?;

    let mut floors = Vec::new();
    for (name, symbols) in required.iter().zip(users) {
        let (kind, version) = match name.split_once('_') {
            Some(("GLIBC", version)) => (FloorKind::Glibc, version),
            Some(("GLIBCXX", version)) => (FloorKind::Glibcxx, version),
            Some(("CXXABI", version)) => (FloorKind::Cxxabi, version),
            // Every libgcc_s has the first version, and all C++ code needs it.
            Some(("GCC", version)) if version != "3.0" => (FloorKind::Libgcc, version),
            _ => continue,
        };
        floors.push((kind, Floor { version: version.to_owned(), symbols }));
    }

    // lld leaves this need out unless it is told to add it, and an older glibc then crashes.
    let has_packed_relocations = elf.tag(DT_RELR).is_some() && library.facts.os != Os::Linux(Libc::Musl);
    if has_packed_relocations || required.iter().any(|version| version == "GLIBC_ABI_DT_RELR") {
        floors.push((FloorKind::Glibc, Floor::because("2.36", "DT_RELR (packed relocations)")));
    }
    if let Some(level @ 2..) = notes::needed_level(elf)? {
        let cause = format!("the note in {}", library.name);
        floors.push((FloorKind::Cpu, Floor::because(&format!("x86-64-v{level}"), &cause)));
    }
    Ok(floors)
}
