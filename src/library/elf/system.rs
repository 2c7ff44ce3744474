//! Which system an ELF library is for. Only Linux with glibc or musl is supported, and others look much like those.

use goblin::elf::header::{EI_OSABI, ELFOSABI_GNU, ELFOSABI_NONE};
use goblin::elf64::program_header::PT_NOTE;

use super::file::{ElfFile, segment_extent};
use super::is_musl;
use crate::format::Libc;
use crate::library::bytes::{Fault, Parsed, decode, until_nul};

const ANDROID: &str = "Android";
const ANOTHER: &str = "a system other than Linux with glibc or musl";
/// The owners of the notes by which toolchains mark their system.
const NOTE_OWNERS: [&str; 7] = [ANDROID, "OHOS", "FreeBSD", "NetBSD", "OpenBSD", "DragonFly", "QNX"];
/// Notes that name a system are short, and come early.
const MAX_NOTES: u64 = 4096;

/// `None` for a library that needs no C library.
pub(super) fn libc(elf: &ElfFile<'_>, needed: &[String]) -> Parsed<Option<Libc>> {
    let versions = elf.required_versions()?;
    if let Some(system) = foreign_system(elf, needed, versions.iter().any(|version| version == "LIBC"))? {
        return Err(Fault::OtherSystem(system));
    }
    if needed.iter().any(|name| is_musl(name)) {
        return Ok(Some(Libc::Musl));
    }
    let needs_glibc = needed.iter().any(|name| name == "libc.so.6" || name == "libm.so.6" || is_gnu_loader(name));
    Ok((needs_glibc || versions.iter().any(|version| version.starts_with("GLIBC"))).then_some(Libc::Gnu))
}

pub(super) fn is_gnu_loader(needed: &str) -> bool {
    needed.starts_with("ld-linux") || needed.starts_with("ld64.so")
}

/// Android's C library is called `libc.so` as musl's is, but only its symbols have a version.
fn foreign_system(elf: &ElfFile<'_>, needed: &[String], has_bionic_version: bool) -> Parsed<Option<&'static str>> {
    let owners = note_owners(elf)?;
    if let Some(system) = NOTE_OWNERS.into_iter().find(|system| owners.iter().any(|owner| owner == system)) {
        return Ok(Some(system));
    }
    let is_androids = |name: &String| ["libc++_shared.so", "libandroid.so"].contains(&name.as_str());
    if has_bionic_version || needed.iter().any(is_androids) {
        return Ok(Some(ANDROID));
    }
    // Such as FreeBSD's libc.so.7 and uClibc's libc.so.0, then Fuchsia's and Haiku's own libraries.
    let is_anothers = |name: &String| {
        (name.starts_with("libc.so.") && name != "libc.so.6") || ["libzircon.so", "libroot.so"].contains(&name.as_str())
    };
    let has_other_abi = ![ELFOSABI_NONE, ELFOSABI_GNU].contains(&elf.header.e_ident[EI_OSABI]);
    Ok((has_other_abi || needed.iter().any(is_anothers)).then_some(ANOTHER))
}

/// A note is the sizes of its owner's name and of its data, its type, and then those two.
fn note_owners(elf: &ElfFile<'_>) -> Parsed<Vec<String>> {
    const HEADER_SIZE: usize = 12;
    let mut owners = Vec::new();
    for segment in elf.segments.iter().filter(|segment| segment.p_type == PT_NOTE) {
        let alignment = if segment.p_align == 8 { 8 } else { 4 };
        let notes = elf.content.slice(segment_extent(segment)).read(0..MAX_NOTES)?;
        let size_at = |offset: usize| decode::<u32>(&notes, offset, "note").ok().map(|size| size as usize);
        let mut start = 0;
        while let (Some(name_size), Some(data_size)) = (size_at(start), size_at(start + 4))
            && let Some(name) = notes.get(start + HEADER_SIZE..start + HEADER_SIZE + name_size)
        {
            owners.push(until_nul(name).into_owned());
            let data_start = (start + HEADER_SIZE + name_size).next_multiple_of(alignment);
            start = (data_start + data_size).next_multiple_of(alignment);
        }
    }
    Ok(owners)
}
