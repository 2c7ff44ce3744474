//! What the slices of a Mach-O library say of it together.

use goblin::mach::constants::cputype::{CPU_TYPE_ARM64, CPU_TYPE_X86_64};
use goblin::mach::load_command::{
    LC_BUILD_VERSION, LC_VERSION_MIN_IPHONEOS, LC_VERSION_MIN_MACOSX, LC_VERSION_MIN_TVOS, LC_VERSION_MIN_WATCHOS,
    PLATFORM_MACOS,
};
use goblin::mach::symbols::{N_EXT, N_OSO, N_STAB};

use super::file::MachOSlice;
use super::symbols;
use crate::format::{Arch, Os};
use crate::library::bytes::{Fault, Parsed, decode};
use crate::library::{DebugInfo, Facts};

const NOT_MACOS: &str = "a system other than macOS";

pub(super) fn read(slices: &[MachOSlice]) -> Parsed<Facts> {
    let archs = slices.iter().map(arch).collect::<Parsed<_>>()?;
    // This refuses a library for iOS and the like.
    oldest_macos(slices)?;

    let mut needed: Vec<String> = Vec::new();
    for name in slices.iter().flat_map(|slice| &slice.needed) {
        if !needed.contains(name) {
            needed.push(name.clone());
        }
    }
    let mut has_local_symbols = false;
    let mut names_object_files = false;
    for slice in slices {
        symbols::each_record(slice, |symbol| {
            has_local_symbols |= symbol.n_type & (N_EXT | N_STAB) == 0;
            names_object_files |= symbol.n_type == N_OSO;
        })?;
    }
    let debug_info = if slices.iter().any(|slice| slice.segment("__DWARF").is_some()) {
        DebugInfo::Embedded
    } else if names_object_files {
        DebugInfo::External
    } else {
        DebugInfo::None
    };
    // Slices that disagree on these are made to agree when the library is repaired.
    let last = &slices[slices.len() - 1];
    Ok(Facts {
        archs,
        os: Os::Macos,
        suits_any_libc: true,
        soname: last.install_name.clone(),
        needed,
        runpath: last.runpath.clone(),
        symbol_table: has_local_symbols,
        debug_info,
        compilers: Vec::new(),
    })
}

pub(super) fn arch(slice: &MachOSlice) -> Parsed<Arch> {
    match slice.header.cputype {
        CPU_TYPE_ARM64 => Ok(Arch::Aarch64),
        CPU_TYPE_X86_64 => Ok(Arch::X86_64),
        _ => Err(Fault::NotALibrary("a Mach-O file for an unknown processor")),
    }
}

/// The oldest macOS that all slices run on, such as `11.0`.
pub(super) fn oldest_macos(slices: &[MachOSlice]) -> Parsed<Option<String>> {
    let mut oldest = None;
    for slice in slices {
        oldest = oldest.max(deployment_target(slice)?);
    }
    let Some(packed) = oldest else { return Ok(None) };
    let major = packed >> 16;
    let [_, _, minor, patch] = packed.to_be_bytes();
    Ok(Some(if patch == 0 { format!("{major}.{minor}") } else { format!("{major}.{minor}.{patch}") }))
}

fn deployment_target(slice: &MachOSlice) -> Parsed<Option<u32>> {
    if let Some(command) = slice.command(LC_BUILD_VERSION) {
        let platform: u32 = decode(&command.bytes, 8, "build version")?;
        if platform != PLATFORM_MACOS {
            return Err(Fault::OtherSystem(NOT_MACOS));
        }
        return decode(&command.bytes, 12, "build version").map(Some);
    }
    // Older linkers have one command for each system.
    let of_others = [LC_VERSION_MIN_IPHONEOS, LC_VERSION_MIN_TVOS, LC_VERSION_MIN_WATCHOS];
    if of_others.into_iter().any(|kind| slice.command(kind).is_some()) {
        return Err(Fault::OtherSystem(NOT_MACOS));
    }
    slice.command(LC_VERSION_MIN_MACOSX).map(|command| decode(&command.bytes, 8, "build version")).transpose()
}
