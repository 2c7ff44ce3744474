//! The glibc floor of imports that have no version.
//!
//! A linker records a version only for a symbol that it found. Without libc on its command line, or without `-pthread`
//! before glibc 2.34, it leaves the name bare, and the library loads only where some loaded library has that name.
//! A table tells since when glibc has it, so that the answer is the same on every host.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::{Audit, Audited};
use crate::base::error::Result;
use crate::format::{Floor, Libc, Os, System, Target, version_numbers};
use crate::library::HostSymbols;

/// What every process has loaded, or has if it can use the symbol at all.
const ALWAYS_LOADED: [&str; 2] = ["libc.so.6", "libm.so.6"];
/// The table starts after this release.
const OLDEST_KNOWN: &str = "2.17";

/// A part of glibc that has a symbol.
struct GlibcHome {
    library: &'static str,
    since: &'static str,
}

static HOMES: LazyLock<FxHashMap<&str, Vec<GlibcHome>>> = LazyLock::new(|| {
    let mut homes: FxHashMap<&str, Vec<GlibcHome>> = FxHashMap::default();
    for line in include_str!("glibc_symbols.txt").lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split(' ').collect();
        for name in &words[2..] {
            homes.entry(name).or_default().push(GlibcHome { library: words[0], since: words[1] });
        }
    }
    homes
});

/// An import without a version, which an old glibc lacks.
struct BareImport {
    name: String,
    since: &'static str,
    /// The part of glibc that had it earlier, and that the library was not linked with.
    former_home: Option<&'static str>,
}

pub(super) fn floors(audit: &Audit<'_>, target: Option<Target>, system: &System) -> Result<Vec<Floor>> {
    // A library that needs no C library may be packed for musl.
    if target.is_some_and(|target| target.os != Os::Linux(Libc::Gnu)) {
        return Ok(Vec::new());
    }
    let of_host = HostSymbols::new(&system.host_symbols);
    let mut bare: Vec<BareImport> = audit.libraries.iter().flat_map(|audited| of_library(audit, audited)).collect();
    bare.retain(|import| !of_host.contains(&import.name));
    for audited in &audit.libraries {
        if bare.is_empty() {
            break;
        }
        audited.library.each_symbol(|symbol| {
            if symbol.defined && HOMES.contains_key(symbol.name) {
                bare.retain(|import| import.name != symbol.name);
            }
        })?;
    }
    let floor = |import: &BareImport| match import.former_home {
        Some(home) => Floor::because(import.since, &format!("{} (with no link to {home})", import.name)),
        None => Floor::because(import.since, &import.name),
    };
    Ok(bare.iter().map(floor).collect())
}

fn of_library(audit: &Audit<'_>, audited: &Audited<'_>) -> Vec<BareImport> {
    let facts = &audited.library.facts;
    if facts.os != Os::Linux(Libc::Gnu) {
        return Vec::new();
    }
    let loaded: Vec<&str> =
        audit.linked().chain([audited]).flat_map(|other| &other.library.facts.needed).map(String::as_str).collect();
    let is_outside = |name: &&str| !audited.library.format.is_base_system(name) && audit.supplier_of(name).is_none();
    // The libc that it was linked with lacked the name, so the library that supplied it then was such a one.
    let may_come_from_outside = !facts.suits_any_libc && loaded.iter().any(is_outside);

    let mut bare = Vec::new();
    for import in audited.survey.imports.iter().filter(|import| import.version.is_none() && !import.weak) {
        let Some(homes) = HOMES.get(import.name.as_str()) else { continue };
        let (at_hand, absent): (Vec<&GlibcHome>, Vec<&GlibcHome>) =
            homes.iter().partition(|home| ALWAYS_LOADED.contains(&home.library) || loaded.contains(&home.library));
        let former_home = absent.first().map(|home| home.library);
        if let Some(since) = at_hand.iter().map(|home| home.since).min_by_key(|since| version_numbers(since))
            && since != OLDEST_KNOWN
            && (former_home.is_some() || !may_come_from_outside)
        {
            bare.push(BareImport { name: import.name.clone(), since, former_home });
        }
    }
    bare
}
