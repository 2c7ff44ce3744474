//! Picks an index's archive for a target, and refuses one that this host cannot run.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::format::{Compression, FloorKind, Index, IndexEntry, TargetName, version_numbers};

/// What the caller asks of an index.
pub(super) struct ArchiveChoice {
    pub target: TargetName,
    pub variant: Option<String>,
    pub debug: bool,
    /// The size of a local copy, which tells in which format it is.
    pub local_size: Option<u64>,
}

/// The SDK's archive, and then its debug archive if that is wanted.
pub(super) fn select<'a>(index: &'a Index, choice: &ArchiveChoice) -> Result<Vec<&'a IndexEntry>> {
    let sdk = best_sdk(index, choice)?;
    if choice.target == TargetName::host() {
        refuse_if_host_is_too_old(index, sdk)?;
    }
    if !choice.debug {
        return Ok(vec![sdk]);
    }
    match index.archives.iter().find(|entry| entry.debug && entry.flavor() == sdk.flavor()) {
        Some(debug_archive) => Ok(vec![sdk, debug_archive]),
        None => {
            let message = format!("{} {} has no debug archive for {}", index.name, index.version, sdk.flavor());
            Err(Finding::error(Code::NoArchive, message).fix("fetch it without debug info").rejected())
        }
    }
}

fn sdks(index: &Index) -> impl Iterator<Item = &IndexEntry> {
    index.archives.iter().filter(|entry| !entry.debug)
}

fn best_sdk<'a>(index: &'a Index, choice: &ArchiveChoice) -> Result<&'a IndexEntry> {
    let variants: BTreeSet<Option<&str>> = sdks(index).map(|entry| entry.variant.as_deref()).collect();
    let variant = match choice.variant.as_deref() {
        None if variants.len() == 1 => variants.first().copied().flatten(),
        named => named,
    };
    let fitting = sdks(index).filter(|entry| entry.serves(&choice.target) && entry.variant.as_deref() == variant);
    let best = fitting.max_by_key(|entry| {
        let is_local_copy = Some(entry.size) == choice.local_size;
        let is_exact_target = entry.target == choice.target;
        (is_local_copy, is_exact_target, Compression::of_name(&entry.file))
    });
    best.ok_or_else(|| {
        let which_variant = match variant {
            Some(variant) => format!(" and the variant {variant}"),
            None if variants.len() > 1 => " without a variant".to_owned(),
            None => String::new(),
        };
        let message = format!("{} {} has no archive for {}{which_variant}", index.name, index.version, choice.target);
        let fix = if sdks(index).any(|entry| entry.serves(&choice.target)) {
            "choose one of those with --variant or SDKPACK_VARIANT, or build the SDK yourself and set SDKPACK_SDK_DIR"
        } else {
            "build the SDK for that target yourself, and set SDKPACK_SDK_DIR"
        };
        with_what_exists(Finding::error(Code::NoArchive, message).fix(fix), index)
    })
}

fn refuse_if_host_is_too_old(index: &Index, sdk: &IndexEntry) -> Result<()> {
    let Some(HostVersion { of: system, version }) = host_version() else { return Ok(()) };
    match sdk.floors.get(&system) {
        Some(floor) if version_numbers(floor) > version_numbers(&version) => {
            let message =
                format!("{} {} needs {system} {floor}, and this host has {version}", index.name, index.version);
            let fix = "use a newer system, or build the SDK yourself and set SDKPACK_SDK_DIR";
            Err(with_what_exists(Finding::error(Code::HostTooOld, message).fix(fix), index))
        }
        _ => Ok(()),
    }
}

fn with_what_exists(finding: Finding, index: &Index) -> Error {
    let mut lines = BTreeSet::new();
    for sdk in sdks(index) {
        let mut line = format!("there is: {}", sdk.flavor());
        for system in [FloorKind::Glibc, FloorKind::Macos] {
            if let Some(floor) = sdk.floors.get(&system) {
                line += &format!(", needs {system} {floor}");
            }
        }
        lines.insert(line);
    }
    Finding { notes: lines.into_iter().collect(), ..finding }.rejected()
}

struct HostVersion {
    of: FloorKind,
    version: String,
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn host_version() -> Option<HostVersion> {
    unsafe extern "C" {
        fn gnu_get_libc_version() -> *const std::ffi::c_char;
    }
    // SAFETY: glibc returns a static string that ends in NUL.
    let version = unsafe { std::ffi::CStr::from_ptr(gnu_get_libc_version()) }.to_str().ok()?;
    version_numbers(version).map(|_| HostVersion { of: FloorKind::Glibc, version: version.to_owned() })
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn host_version() -> Option<HostVersion> {
    let list = std::fs::read_to_string("/System/Library/CoreServices/SystemVersion.plist").ok()?;
    let (_, after_key) = list.split_once("<key>ProductVersion</key>")?;
    let (_, value) = after_key.split_once("<string>")?;
    let (version, _) = value.split_once('<')?;
    version_numbers(version).map(|_| HostVersion { of: FloorKind::Macos, version: version.to_owned() })
}
