//! The oldest system that an ELF library runs on, mostly from the symbol versions that it needs.

use super::file::{DT_RELR, ElfFile};
use super::notes;
use crate::format::{Floor, FloorKind, Libc, Os};
use crate::library::Library;
use crate::library::bytes::Parsed;
use crate::library::mangling::demangle;

pub(super) fn find(elf: &ElfFile<'_>, library: &Library) -> Parsed<Vec<(FloorKind, Floor)>> {
    let required = elf.required_versions()?;
    let imports = library.imports()?;
    let mut floors = Vec::new();
    for name in &required {
        let (kind, version) = match name.split_once('_') {
            Some(("GLIBC", version)) => (FloorKind::Glibc, version),
            Some(("GLIBCXX", version)) => (FloorKind::Glibcxx, version),
            Some(("CXXABI", version)) => (FloorKind::Cxxabi, version),
            // Every libgcc_s has the first version, and all C++ code needs it.
            Some(("GCC", version)) if version != "3.0" => (FloorKind::Libgcc, version),
            _ => continue,
        };
        let users = imports.iter().filter(|import| import.version.as_ref() == Some(name));
        floors
            .push((kind, Floor { version: version.to_owned(), symbols: users.map(|it| demangle(&it.name)).collect() }));
    }

    // lld leaves this need out unless it is told to add it, and an older glibc then crashes.
    let has_packed_relocations = elf.tag(DT_RELR).is_some() && library.facts.os != Os::Linux(Libc::Musl);
    if has_packed_relocations || required.iter().any(|version| version == "GLIBC_ABI_DT_RELR") {
        floors.push((FloorKind::Glibc, Floor::because("2.36", "DT_RELR (packed relocations)")));
    }
    floors.extend(of_level(notes::find(elf, notes::needed_level(elf.header.e_machine))?, &library.name));
    Ok(floors)
}

/// For the level of x86-64 that a note in `file` asks for. Every processor has the first.
pub(super) fn of_level(level: Option<u32>, file: &str) -> Option<(FloorKind, Floor)> {
    let level = level.filter(|level| *level >= 2)?;
    Some((FloorKind::Cpu, Floor::because(&format!("x86-64-v{level}"), &format!("the note in {file}"))))
}
