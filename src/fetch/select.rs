//! Picks an index's archive for a target and a variant, or for the first of several variants that this host can load.

use std::collections::BTreeSet;

use super::host::{self, HostPart, UnmetNeed};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::format::{Compression, FloorKind, Index, IndexEntry, TargetName};

const BUILD_IT: &str = "build the SDK yourself and set SDKPACK_SDK_DIR";

/// What the caller asks of an index.
pub(super) struct ArchiveChoice {
    pub target: TargetName,
    /// One variant, or several with commas.
    pub variants: Option<String>,
    pub debug: bool,
    /// The size of a local copy, which tells which archive it is.
    pub local_size: Option<u64>,
}

impl ArchiveChoice {
    fn is_for_this_host(&self) -> bool {
        self.target == TargetName::host()
    }

    fn is_local_copy(&self, entry: &IndexEntry) -> bool {
        Some(entry.size) == self.local_size
    }
}

/// The SDK's archive, and then its debug archive if that is wanted.
pub(super) fn select<'a>(
    index: &'a Index,
    choice: &ArchiveChoice,
    warnings: &mut Vec<Finding>,
) -> Result<Vec<&'a IndexEntry>> {
    let named = choice.variants.as_deref().unwrap_or_default().split([',', ' ']);
    let variants: Vec<&str> = named.filter(|variant| !variant.is_empty()).collect();
    let sdk = match variants[..] {
        [] | [_] => only_sdk(index, variants.first().copied(), choice, warnings)?,
        _ => first_loadable(index, &variants, choice)?,
    };
    if !choice.debug {
        return Ok(vec![sdk]);
    }
    let Some(debug) = index.archives.iter().find(|entry| entry.debug && entry.flavor() == sdk.flavor()) else {
        let message = format!("{} {} has no debug archive for {}", index.name, index.version, sdk.flavor());
        return Err(Finding::error(Code::NoArchive, message).fix("fetch it without debug info").rejected());
    };
    Ok(vec![sdk, debug])
}

fn sdks(index: &Index) -> impl Iterator<Item = &IndexEntry> {
    index.archives.iter().filter(|entry| !entry.debug)
}

fn best_sdk<'a>(index: &'a Index, variant: Option<&str>, choice: &ArchiveChoice) -> Option<&'a IndexEntry> {
    let fitting = sdks(index).filter(|entry| entry.serves(&choice.target) && entry.variant.as_deref() == variant);
    fitting.max_by_key(|entry| {
        let is_exact_target = entry.target == choice.target;
        (choice.is_local_copy(entry), is_exact_target, Compression::of_name(&entry.file))
    })
}

/// A program is often built where it will not run, such as on a machine without a GPU. So little is refused here.
fn only_sdk<'a>(
    index: &'a Index,
    named: Option<&str>,
    choice: &ArchiveChoice,
    warnings: &mut Vec<Finding>,
) -> Result<&'a IndexEntry> {
    let offered: BTreeSet<Option<&str>> = sdks(index).map(|entry| entry.variant.as_deref()).collect();
    let variant = if offered.len() == 1 { named.or(offered.first().copied().flatten()) } else { named };
    let sdk = best_sdk(index, variant, choice).ok_or_else(|| no_archive(index, variant, &choice.target))?;

    let shortfalls = if choice.is_for_this_host() { host::shortfalls(sdk) } else { Vec::new() };
    for UnmetNeed { of, need } in shortfalls {
        let message = format!("{} {} {need}", index.name, index.version);
        let way_out = match of {
            HostPart::System => {
                let fix = format!("use a newer system, or {BUILD_IT}");
                return Err(with_what_exists(Finding::error(Code::HostTooOld, message).fix(fix), index));
            }
            HostPart::CxxRuntime => "install that of a newer GCC, and put its folder on LD_LIBRARY_PATH",
            HostPart::Processor => "run the program on such a processor",
            HostPart::Library => {
                log::debug!("{message}");
                continue;
            }
        };
        warnings.push(Finding::warning(Code::HostTooOld, message).fix(format!("{way_out}; or {BUILD_IT}")));
    }
    Ok(sdk)
}

fn first_loadable<'a>(index: &'a Index, variants: &[&str], choice: &ArchiveChoice) -> Result<&'a IndexEntry> {
    let mut offers: Vec<_> = variants.iter().map(|variant| (variant, best_sdk(index, Some(variant), choice))).collect();
    // A user who supplies the archive has chosen its variant.
    let is_supplied = |sdk: &Option<&IndexEntry>| sdk.is_some_and(|sdk| choice.is_local_copy(sdk));
    if offers.iter().any(|(_, sdk)| is_supplied(sdk)) {
        offers.retain(|(_, sdk)| is_supplied(sdk));
    }

    let mut reasons = Vec::new();
    for (variant, sdk) in offers {
        let obstacles = obstacles(sdk, choice);
        if let Some(sdk) = sdk.filter(|_| obstacles.is_empty()) {
            if sdk.system_libraries.is_none() {
                log::debug!("the index does not say which libraries {variant} needs");
            }
            return Ok(sdk);
        }
        for obstacle in obstacles {
            let reason = format!("the variant {variant} is not taken: it {obstacle}");
            log::debug!("{reason}");
            reasons.push(reason);
        }
    }
    let message = format!("{} {} has none of those variants for this host", index.name, index.version);
    let fix = format!("install what one of them needs, or name one variant alone, or {BUILD_IT}");
    Err(with_what_exists(Finding::error(Code::NoArchive, message).some_notes(reasons).fix(fix), index))
}

fn obstacles(sdk: Option<&IndexEntry>, choice: &ArchiveChoice) -> Vec<String> {
    match sdk {
        None => vec![format!("has no archive for {}", choice.target)],
        Some(sdk) if choice.is_for_this_host() => host::shortfalls(sdk).into_iter().map(|found| found.need).collect(),
        Some(sdk) => {
            let libraries = sdk.system_libraries.iter().flatten();
            libraries.map(|name| format!("needs {name}, which the target may lack")).collect()
        }
    }
}

fn no_archive(index: &Index, variant: Option<&str>, target: &TargetName) -> Error {
    let which_variant = match variant {
        Some(variant) => format!(" and the variant {variant}"),
        None if sdks(index).any(|entry| entry.variant.is_some()) => " without a variant".to_owned(),
        None => String::new(),
    };
    let message = format!("{} {} has no archive for {target}{which_variant}", index.name, index.version);
    let fix = if sdks(index).any(|entry| entry.serves(target)) {
        format!("choose one of those with --variant or SDKPACK_VARIANT, or {BUILD_IT}")
    } else {
        "build the SDK for that target yourself, and set SDKPACK_SDK_DIR".to_owned()
    };
    with_what_exists(Finding::error(Code::NoArchive, message).fix(fix), index)
}

fn with_what_exists(mut finding: Finding, index: &Index) -> Error {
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
    finding.notes.extend(lines);
    finding.rejected()
}
