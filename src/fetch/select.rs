//! Picks an index's archive for a target, and refuses one that this host cannot run.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::format::{Compression, FloorKind, Index, IndexEntry, TargetName, version_numbers};

/// The SDK's archive, and then its debug archive if that is wanted. A local copy of `local_size` decides the format.
pub(super) fn select<'a>(
    index: &'a Index,
    target: &TargetName,
    variant: Option<&str>,
    debug: bool,
    local_size: Option<u64>,
) -> Result<Vec<&'a IndexEntry>> {
    let sdks = || index.archives.iter().filter(|entry| !entry.debug);
    let variants: BTreeSet<Option<&str>> = sdks().map(|entry| entry.variant.as_deref()).collect();
    let variant = variant.or(variants.first().copied().flatten().filter(|_| variants.len() == 1));
    let listed = |finding: Finding| {
        let describe = |entry: &IndexEntry| {
            let floors = [FloorKind::Glibc, FloorKind::Macos]
                .iter()
                .filter_map(|name| Some(format!(", needs {name} {}", entry.floors.get(name)?)));
            format!("there is: {}{}", entry.flavor(), floors.collect::<String>())
        };
        Finding { notes: sdks().map(describe).collect::<BTreeSet<_>>().into_iter().collect(), ..finding }.rejected()
    };
    let name = format!("{} {}", index.name, index.version);
    let fitting = sdks().filter(|entry| entry.target.serves(target) && entry.variant.as_deref() == variant);
    let Some(chosen) = fitting.max_by_key(|entry| {
        (Some(entry.size) == local_size, entry.target == *target, Compression::of_name(&entry.file))
    }) else {
        let variant = variant.map_or_else(
            || if variants.len() > 1 { " without a variant" } else { "" }.to_owned(),
            |variant| format!(" and the variant {variant}"),
        );
        let finding = Finding::error(Code::NoArchive, format!("{name} has no archive for {target}{variant}"));
        return Err(listed(finding.fix(
            "choose one of those with --variant or SDKPACK_VARIANT, or build the SDK yourself and set SDKPACK_SDK_DIR",
        )));
    };
    if let Some((system, have)) = host_version().filter(|_| *target == TargetName::host())
        && let Some(floor) = chosen.floors.get(&system).filter(|floor| version_numbers(floor) > version_numbers(&have))
    {
        let finding =
            Finding::error(Code::HostTooOld, format!("{name} needs {system} {floor}, and this host has {have}"));
        return Err(listed(finding.fix("use a newer system, or build the SDK yourself and set SDKPACK_SDK_DIR")));
    }
    let debug_archive = index.archives.iter().find(|entry| debug && entry.debug && entry.flavor() == chosen.flavor());
    if debug && debug_archive.is_none() {
        return Err(Finding::error(Code::NoArchive, format!("{name} has no debug archive for {}", chosen.flavor()))
            .fix("fetch it without debug info")
            .rejected());
    }
    Ok(std::iter::once(chosen).chain(debug_archive).collect())
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn host_version() -> Option<(FloorKind, String)> {
    unsafe extern "C" {
        fn gnu_get_libc_version() -> *const std::ffi::c_char;
    }
    // SAFETY: glibc returns a static string that ends in NUL.
    let version = unsafe { std::ffi::CStr::from_ptr(gnu_get_libc_version()) }.to_str().ok()?;
    version_numbers(version).map(|_| (FloorKind::Glibc, version.to_owned()))
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn host_version() -> Option<(FloorKind, String)> {
    let list = std::fs::read_to_string("/System/Library/CoreServices/SystemVersion.plist").ok()?;
    let (version, _) = list.split_once("<key>ProductVersion</key>")?.1.split_once("<string>")?.1.split_once('<')?;
    version_numbers(version).map(|_| (FloorKind::Macos, version.to_owned()))
}
