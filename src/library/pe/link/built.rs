//! Tells whether a file of the build is the import library of a DLL. It may as well be a static library of the same
//! name, or be left from an earlier build.

use std::collections::BTreeSet;

use goblin::archive::Archive;
use goblin::pe::header::CoffHeader;

use super::{Dll, linkable_name};
use crate::library::bytes::{decode, until_nul};
use crate::library::pe::image::{SECTION_HEADER_SIZE, Section, section_headers_offset};

/// An unknown machine, 65,535 sections and version 0: what no object file starts with.
const SHORT_IMPORT_START: [u8; 6] = [0, 0, 0xff, 0xff, 0, 0];
/// In the flags of a short import.
const BY_NAME: u16 = 1 << 2;

/// Why `bytes` cannot serve as the import library of `dll`. `None` if they can.
pub(in crate::library::pe) fn mismatch(bytes: &[u8], dll: &Dll<'_>) -> Option<String> {
    let Ok(archive) = Archive::parse(bytes) else { return Some("it is no archive".to_owned()) };
    let mut imports = Imports::default();
    for member in (0..archive.len()).filter_map(|index| archive.get_at(index)) {
        let from_start = bytes.get(member.offset as usize..).unwrap_or_default();
        imports.add(from_start.get(..member.size()).unwrap_or_default());
    }
    if !imports.dlls.contains(&dll.file.to_ascii_lowercase()) {
        return Some("it imports nothing from a DLL of that name".to_owned());
    }
    if !imports.machines.contains(&dll.machine) {
        return Some("it is for another architecture".to_owned());
    }

    let exported: BTreeSet<&str> = dll.exports.iter().filter_map(|export| export.name.as_deref()).collect();
    if let Some(gone) = imports.names.iter().find(|name| !exported.contains(name.as_str())) {
        return Some(format!("it imports {gone}, which the DLL lacks"));
    }
    // A library that we make has every named export. It is the better one, unless there are others that it cannot have.
    if dll.exports.iter().any(|export| export.name.is_none()) {
        return None;
    }
    let is_offered =
        |name: &str| imports.names.contains(name) || archive.member_of_symbol(&format!("__imp_{name}")).is_some();
    let missing = dll.exports.iter().filter_map(linkable_name).find(|name| !is_offered(name))?;
    Some(format!("it lacks {missing}"))
}

/// What the members of an archive import.
#[derive(Default)]
struct Imports {
    /// In lower case.
    dlls: BTreeSet<String>,
    machines: BTreeSet<u16>,
    /// Those that are imported by name, and not by ordinal.
    names: BTreeSet<String>,
}

impl Imports {
    /// A member that cannot be read adds nothing.
    fn add(&mut self, member: &[u8]) {
        if member.starts_with(&SHORT_IMPORT_START) {
            self.add_short_import(member);
        } else {
            self.add_object(member);
        }
    }

    /// The form of MSVC and LLVM: a header, the symbol's name and the DLL's.
    fn add_short_import(&mut self, member: &[u8]) -> Option<()> {
        let machine: u16 = decode(member, 6, "").ok()?;
        let flags: u16 = decode(member, 18, "").ok()?;
        let mut strings = member.get(20..)?.split(|byte| *byte == 0).map(until_nul);
        let name = strings.next()?;
        self.dlls.insert(strings.next()?.to_ascii_lowercase());
        self.machines.insert(machine);
        if flags & !0b11 == BY_NAME {
            self.names.insert(name.into_owned());
        }
        Some(())
    }

    /// The form of GNU's tools: an object file that holds its own pieces of the import table.
    fn add_object(&mut self, member: &[u8]) -> Option<()> {
        const HINT_SIZE: usize = 2;
        let coff: CoffHeader = decode(member, 0, "").ok()?;
        let headers =
            member.get(section_headers_offset(&coff, 0) as usize..)?.chunks_exact(SECTION_HEADER_SIZE as usize);
        let sections: Vec<Section> = headers.take(coff.number_of_sections.into()).flat_map(Section::parse).collect();
        let contents = |name: &str| {
            let section = sections.iter().find(|section| section.name == name)?;
            member.get(section.in_file.start as usize..section.in_file.end as usize)
        };
        let text = |bytes: &[u8]| Some(until_nul(bytes).into_owned()).filter(|text| !text.is_empty());

        if let Some(dll) = contents(".idata$7").and_then(text) {
            self.dlls.insert(dll.to_ascii_lowercase());
            self.machines.insert(coff.machine);
        }
        // Without an address slot, the name in this section is a DLL's and not a symbol's.
        contents(".idata$5")?;
        self.names.insert(text(contents(".idata$6")?.get(HINT_SIZE..)?)?);
        Some(())
    }
}
