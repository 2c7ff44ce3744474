//! What changed between two archives, and which of it can break a consumer.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::error::Result;
use crate::base::logical::file_name;
use crate::base::text::count;
use crate::format::{CxxLibrary, Role, StringAbi, version_numbers};
use crate::library::{demangle, is_base_system};
use crate::prove::inspect::Inspection;

#[derive(Default, Serialize)]
pub(crate) struct Diff {
    pub old: Side,
    pub new: Side,
    pub headers: Changes,
    /// Headers that both have, with different contents.
    pub changed_headers: Vec<String>,
    /// Demangled.
    pub exports: Changes,
    /// The bundled libraries, by the names that linked programs load them by.
    pub libraries: Changes,
    /// The libraries that the system must supply.
    pub needed: Changes,
    /// Target, floors, ABI and flags.
    pub facts: Vec<Fact>,
    /// What consumers rely on and is removed or raised.
    pub breaks: Vec<String>,
}

#[derive(Default, Serialize)]
pub(crate) struct Side {
    pub archive: String,
    pub size: u64,
    pub unpacked_size: u64,
    pub headers: usize,
    pub exports: u64,
}

#[derive(Default, Serialize)]
pub(crate) struct Changes {
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Fact {
    pub name: String,
    pub old: Option<String>,
    pub new: Option<String>,
    pub breaks: bool,
}

fn changes(old: &BTreeSet<&str>, new: &BTreeSet<&str>) -> Changes {
    let only = |a: &BTreeSet<&str>, b| a.difference(b).map(|name| (*name).to_owned()).collect();
    Changes { added: only(new, old), removed: only(old, new) }
}

#[derive(Default)]
struct Export {
    /// A consumer cannot link to what only a plug-in has.
    is_linkable: bool,
    versions: Vec<Box<str>>,
}

type Exports = FxHashMap<Box<str>, Export>;

fn exports(inspection: &Inspection) -> Result<Exports> {
    let mut exports = Exports::default();
    for (library, role) in &inspection.libraries {
        library.each_symbol(|symbol| {
            if symbol.defined {
                let export = exports.entry(symbol.name.into()).or_default();
                export.is_linkable |= *role != Role::Plugin;
                export.versions.extend(symbol.version.map(Box::from));
            }
        })?;
    }
    Ok(exports)
}

/// What `from` offers and `to` does not. Mangled names are compared, and only the differences are demangled.
fn lost_exports(from: &Exports, to: &Exports) -> Vec<String> {
    let lost = |name: &str, export: &Export| match to.get(name) {
        Some(other) if other.is_linkable || !export.is_linkable => {
            let versions = export.versions.iter().filter(|version| !other.versions.contains(version));
            versions.map(|version| format!("{}@{version}", demangle(name))).collect()
        }
        _ => vec![demangle(name)],
    };
    let mut names: Vec<String> = from.par_iter().flat_map_iter(|(name, export)| lost(name, export)).collect();
    names.par_sort();
    names
}

fn changed_exports(old: &Inspection, new: &Inspection) -> Result<Changes> {
    let (old, new) = rayon::join(|| exports(old), || exports(new));
    let (old, new) = (old?, new?);
    Ok(Changes { added: lost_exports(&new, &old), removed: lost_exports(&old, &new) })
}

fn load_names(inspection: &Inspection) -> BTreeSet<&str> {
    inspection
        .metadata
        .libraries
        .iter()
        .map(|library| file_name(library.soname.as_deref().unwrap_or(&library.file)))
        .collect()
}

fn system_needs(inspection: &Inspection) -> BTreeSet<&str> {
    let (libraries, bundled) = (&inspection.metadata.libraries, load_names(inspection));
    let is_bundled = |name: &str| bundled.contains(name) || libraries.iter().any(|library| library.file == name);
    libraries
        .iter()
        .flat_map(|library| &library.needed)
        .map(String::as_str)
        .filter(|needed| !is_bundled(file_name(needed)))
        .collect()
}

fn facts(old: &Inspection, new: &Inspection) -> Vec<Fact> {
    let both_ours = old.made_by_sdkpack && new.made_by_sdkpack;
    let (old, new) = (&old.metadata, &new.metadata);
    let mut facts = Vec::new();
    let mut compare = |name: &str, old: Option<String>, new: Option<String>, breaks: bool| {
        facts.extend((old != new).then(|| Fact { name: name.to_owned(), old, new, breaks }));
    };
    compare(
        "target",
        Some(old.package.target.to_string()),
        Some(new.package.target.to_string()),
        !new.package.target.serves(&old.package.target),
    );
    for name in old.floors.keys().chain(new.floors.keys()).collect::<BTreeSet<_>>() {
        let [before, after] = [old, new].map(|side| side.floors.get(name).map(|floor| floor.version.clone()));
        let raised = after.as_deref().and_then(version_numbers) > before.as_deref().and_then(version_numbers);
        compare(&name.to_string(), before, after, raised);
    }
    for (name, before, after) in [
        ("C++ library", old.abi.cxx_library.map(CxxLibrary::name), new.abi.cxx_library.map(CxxLibrary::name)),
        ("string ABI", old.abi.string_abi.map(StringAbi::name), new.abi.string_abi.map(StringAbi::name)),
    ] {
        compare(name, before.map(str::to_owned), after.map(str::to_owned), before.is_some() && after.is_some());
    }
    if both_ours {
        let words = |words: &[String]| {
            (!words.is_empty()).then(|| {
                words.iter().map(String::as_str).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
            })
        };
        let (before, after) = (&old.flags, &new.flags);
        compare("name", Some(old.package.name.clone()), Some(new.package.name.clone()), true);
        compare("version", Some(old.package.version.clone()), Some(new.package.version.clone()), false);
        compare(
            "standard",
            Some(before.std.clone()),
            Some(after.std.clone()),
            standard_year(&after.std) > standard_year(&before.std) || (before.is_c() && !after.is_c()),
        );
        // A consumer with its flags written out would go on using the old ones.
        compare("defines", words(&before.defines), words(&after.defines), true);
        compare("flags", words(&before.cflags), words(&after.cflags), true);
        compare("link name", Some(before.link_name.clone()), Some(after.link_name.clone()), true);
        compare(
            "system headers",
            words(&old.system.headers),
            words(&new.system.headers),
            new.system.headers.iter().any(|header| !old.system.headers.contains(header)),
        );
    }
    facts
}

fn standard_year(std: &str) -> Option<u32> {
    let year: u32 = crate::format::standard_year(std)?.parse().ok()?;
    Some(if year >= 89 { 1900 + year } else { 2000 + year })
}

pub(crate) fn diff(old: &Inspection, new: &Inspection) -> Result<Diff> {
    let side = |side: &Inspection| Side {
        archive: side.archive.clone(),
        size: side.size,
        unpacked_size: side.unpacked_size,
        headers: side.headers.files,
        exports: side.metadata.libraries.iter().map(|library| library.exports).sum(),
    };
    let [old_headers, new_headers] = [old, new].map(|side| side.header_files.keys().map(String::as_str).collect());
    let changed = old
        .header_files
        .iter()
        .filter(|(name, record)| new.header_files.get(*name).is_some_and(|other| other != *record));
    let mut diff = Diff {
        old: side(old),
        new: side(new),
        headers: changes(&old_headers, &new_headers),
        changed_headers: changed.map(|(name, _)| name.clone()).collect(),
        exports: changed_exports(old, new)?,
        libraries: changes(&load_names(old), &load_names(new)),
        needed: changes(&system_needs(old), &system_needs(new)),
        facts: facts(old, new),
        breaks: Vec::new(),
    };
    for (removed, noun) in [(&diff.headers.removed, "header"), (&diff.exports.removed, "export")] {
        diff.breaks.extend((!removed.is_empty()).then(|| format!("{} removed", count(removed.len(), noun))));
    }
    diff.breaks.extend(diff.libraries.removed.iter().map(|library| format!("{library} removed")));
    diff.breaks.extend(
        diff.needed
            .added
            .iter()
            .filter(|needed| !is_base_system(needed))
            .map(|needed| format!("{needed} is now needed")),
    );
    diff.breaks.extend(diff.facts.iter().filter(|fact| fact.breaks).map(|fact| format!("{} changed", fact.name)));
    Ok(diff)
}
