//! What changed between two archives, and which of it can break a consumer. This is the work of `diff`.
//!
//! It takes two [`Inspection`]s. `exports` compares their symbols, and `facts` their targets, floors and flags.

mod exports;
mod facts;

use std::collections::BTreeSet;

use serde::Serialize;

use self::facts::Fact;
use crate::base::error::Result;
use crate::base::logical::file_name;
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
}

#[derive(Serialize)]
pub(crate) struct Changes {
    pub added: Vec<String>,
    pub removed: Vec<String>,
}

pub(crate) fn diff(old: &Inspection, new: &Inspection) -> Result<Diff> {
    let differences = Differences {
        headers: Changes::between(&header_names(old), &header_names(new)),
        changed_headers: changed_headers(old, new),
        exports: exports::compare(old, new)?,
        libraries: Changes::between(&load_names(old), &load_names(new)),
        needed: Changes::between(&system_needs(old), &system_needs(new)),
        facts: facts::compare(old, new),
    };
    Ok(Diff { old: Side::of(old), new: Side::of(new), breaks: differences.breaks(), differences })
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
    libraries.map(|library| file_name(library.soname.as_ref().unwrap_or(&library.file)).to_owned()).collect()
}

fn system_needs(inspection: &Inspection) -> BTreeSet<String> {
    let libraries = &inspection.metadata.libraries;
    let mut bundled = load_names(inspection);
    bundled.extend(libraries.iter().map(|library| library.file.clone()));
    let needed = libraries.iter().flat_map(|library| &library.needed);
    needed.filter(|name| !bundled.contains(file_name(name))).cloned().collect()
}
