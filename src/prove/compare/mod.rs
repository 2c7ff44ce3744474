//! What changed between two archives, and which of it can break a consumer. This is the work of `diff`.
//!
//! It takes two [`Inspection`]s. `api` compares the types and signatures in their headers, `exports` their symbols,
//! and `facts` their targets, floors and flags. `version` turns the outcome into advice.

mod api;
mod exports;
mod facts;
mod licenses;
mod version;

use std::collections::BTreeSet;

use serde::Serialize;

use self::api::ApiDiff;
use self::facts::Fact;
pub(crate) use self::version::{VersionAdvice, VersionPart};
use crate::base::error::Result;
use crate::base::logical::file_name;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::library::is_base_system;
use crate::prove::inspect::Inspection;

#[derive(Serialize)]
pub(crate) struct Diff {
    pub old: Side,
    pub new: Side,
    #[serde(flatten)]
    pub differences: Differences,
    /// What consumers rely on and is removed or raised.
    pub breaks: Vec<String>,
    pub version: VersionAdvice,
}

/// One archive, in numbers.
#[derive(Serialize)]
pub(crate) struct Side {
    pub archive: String,
    pub size: u64,
    pub unpacked_size: u64,
    pub headers: usize,
    pub exports: u64,
}

#[derive(Serialize)]
pub(crate) struct Differences {
    /// Types and signatures.
    pub api: ApiDiff,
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
    /// Paths in the old archive.
    pub lost_licenses: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Changes {
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

pub(crate) fn diff(old: &Inspection, new: &Inspection, progress: &dyn Progress) -> Result<Diff> {
    let changed_headers = changed_headers(old, new);
    let differences = Differences {
        api: api::compare(old, new, &changed_headers, progress),
        headers: Changes::between(&header_names(old), &header_names(new)),
        changed_headers,
        exports: exports::compare(old, new)?,
        libraries: Changes::between(&load_names(old), &load_names(new)),
        needed: Changes::between(&system_needs(old), &system_needs(new)),
        facts: facts::compare(old, new),
        lost_licenses: licenses::lost(old, new),
    };
    let breaks = differences.breaks();
    let should_rise = if breaks.is_empty() { differences.rise_without_breaks() } else { Some(VersionPart::Major) };
    let version = VersionAdvice::new(should_rise, &old.metadata.package.version, &new.metadata.package.version);
    Ok(Diff { old: Side::of(old), new: Side::of(new), differences, breaks, version })
}

impl Side {
    fn of(inspection: &Inspection) -> Self {
        Self {
            archive: inspection.archive.clone(),
            size: inspection.size,
            unpacked_size: inspection.unpacked_size,
            headers: inspection.headers.files,
            exports: inspection.metadata.libraries.iter().map(|library| library.exports).sum(),
        }
    }
}

impl Differences {
    fn breaks(&self) -> Vec<String> {
        let mut breaks = Vec::new();
        let breaking = self.api.changes.iter().filter(|change| change.breaks);
        let broken: BTreeSet<&str> = breaking.map(|change| change.name.as_str()).collect();
        if !broken.is_empty() {
            breaks.push(format!("{} changed or removed", count(broken.len(), "declaration")));
        }
        if !self.headers.removed.is_empty() {
            breaks.push(format!("{} removed", count(self.headers.removed.len(), "header")));
        }
        if !self.exports.removed.is_empty() {
            breaks.push(format!("{} removed", count(self.exports.removed.len(), "export")));
        }
        for library in &self.libraries.removed {
            breaks.push(format!("{library} removed"));
        }
        for library in self.needed.added.iter().filter(|library| !is_base_system(library)) {
            breaks.push(format!("{library} is now needed"));
        }
        for fact in self.facts.iter().filter(|fact| fact.breaks) {
            breaks.push(format!("{} changed", fact.name));
        }
        breaks
    }

    fn rise_without_breaks(&self) -> Option<VersionPart> {
        if !self.api.is_whole() {
            return None;
        }
        let additions = [&self.api.added, &self.headers.added, &self.exports.added];
        let offers_more = additions.iter().any(|added| !added.is_empty()) || !self.api.changes.is_empty();
        Some(if offers_more { VersionPart::Minor } else { VersionPart::Patch })
    }
}

impl Changes {
    fn between(old: &BTreeSet<String>, new: &BTreeSet<String>) -> Self {
        Self { added: new.difference(old).cloned().collect(), removed: old.difference(new).cloned().collect() }
    }
}

fn header_names(inspection: &Inspection) -> BTreeSet<String> {
    inspection.header_files.keys().cloned().collect()
}

fn changed_headers(old: &Inspection, new: &Inspection) -> Vec<String> {
    let mut changed = Vec::new();
    for (name, before) in &old.header_files {
        if new.header_files.get(name).is_some_and(|after| after != before) {
            changed.push(name.clone());
        }
    }
    changed
}

fn load_names(inspection: &Inspection) -> BTreeSet<String> {
    let libraries = inspection.metadata.libraries.iter();
    let names = libraries.map(|library| library.soname.as_ref().unwrap_or(&library.file));
    names.map(|name| inspection.loader_name(file_name(name))).collect()
}

fn system_needs(inspection: &Inspection) -> BTreeSet<String> {
    let libraries = &inspection.metadata.libraries;
    let mut bundled = load_names(inspection);
    bundled.extend(libraries.iter().map(|library| inspection.loader_name(&library.file)));
    let needed = libraries.iter().flat_map(|library| &library.needed).map(|name| inspection.loader_name(name));
    needed.filter(|name| !bundled.contains(file_name(name))).collect()
}
