//! Which system an ELF library is for. Only Linux with glibc or musl is supported, and others look much like those.

use goblin::elf::header::{EI_OSABI, ELFOSABI_GNU, ELFOSABI_NONE};

use super::file::ElfFile;
use super::{is_musl, notes};
use crate::format::Libc;
use crate::library::bytes::{Fault, Parsed};

const ANDROID: &str = "Android";
pub(super) const ANOTHER: &str = "a system other than Linux with glibc or musl";
/// The owners of the notes by which toolchains mark their system.
const NOTE_OWNERS: [&str; 7] = [ANDROID, "OHOS", "FreeBSD", "NetBSD", "OpenBSD", "DragonFly", "QNX"];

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
    if let Some(system) = notes::find(elf, |owner, _| NOTE_OWNERS.into_iter().find(|system| *system == owner))? {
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
