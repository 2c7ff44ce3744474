//! What changed between two archives, and which of it can break a consumer. This is the work of `diff`.
//!
//! It takes two [`Inspection`]s. `api` compares the types and signatures in their headers, `exports` their symbols,
//! and `facts` their targets, floors and flags. `verdict` sums that up, and `version` turns it into advice.

mod api;
mod exports;
mod facts;
mod licenses;
mod verdict;
mod version;

use std::collections::BTreeSet;

use serde::Serialize;

use self::api::ApiDiff;
use self::exports::ExportChanges;
use self::facts::Fact;
pub(crate) use self::verdict::{Compatibility, Verdicts};
pub(crate) use self::version::{VersionAdvice, VersionPart};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::logical::file_name;
use crate::base::progress::Progress;
use crate::format::{BinaryFormat, Target};
use crate::prove::inspect::Inspection;

#[derive(Serialize)]
pub(crate) struct Diff {
    pub old: Side,
    pub new: Side,
    #[serde(flatten)]
    pub differences: Differences,
    pub verdicts: Verdicts,
    /// What consumers rely on and is changed, removed or raised.
    pub breaks: Vec<String>,
    /// The names of the breaks that `--allow` accepted.
    pub allowed: Vec<String>,
    pub version: VersionAdvice,
    #[serde(skip)]
    pub findings: Vec<Finding>,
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
    pub exports: ExportChanges,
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

pub(crate) fn diff(old: &Inspection, new: &Inspection, allow: &[String], progress: &dyn Progress) -> Result<Diff> {
    let changed_headers = changed_headers(old, new);
    let differences = Differences {
        api: api::compare(old, new, &changed_headers, progress),
        headers: Changes::between(&header_names(old), &header_names(new)),
        changed_headers,
        exports: exports::compare(old, new)?,
        libraries: bundled_libraries(old, new),
        needed: Changes::between(&system_needs(old), &system_needs(new)),
        facts: facts::compare(old, new),
        lost_licenses: licenses::lost(old, new),
    };
    let verdict::Judged { verdicts, breaks, allowed, mut findings } = verdict::judge(&differences, allow);
    findings.extend(differences.api.finding());
    let should_rise = if breaks.is_empty() { differences.rise_without_breaks() } else { Some(VersionPart::Major) };
    let version = VersionAdvice::new(should_rise, &old.metadata.package.version, &new.metadata.package.version);
    Ok(Diff { old: Side::of(old), new: Side::of(new), differences, verdicts, breaks, allowed, version, findings })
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
    let differs = |name: &&String| new.header_files.get(*name).is_some_and(|after| *after != old.header_files[*name]);
    old.header_files.keys().filter(differs).cloned().collect()
}

/// One whose old name is still a file in lib/ goes on loading.
fn bundled_libraries(old: &Inspection, new: &Inspection) -> Changes {
    let mut changes = Changes::between(&load_names(old), &load_names(new));
    let main_name = old.metadata.libraries.first().and_then(|main| main.soname.as_ref());
    changes.removed.retain(|name| Some(name) == main_name || !new.metadata.files.contains_key(&format!("lib/{name}")));
    changes
}

fn load_names(inspection: &Inspection) -> BTreeSet<String> {
    let libraries = inspection.metadata.libraries.iter();
    let names = libraries.map(|library| library.soname.as_ref().unwrap_or(&library.file));
    names.map(|name| loader_name(inspection, file_name(name))).collect()
}

fn system_needs(inspection: &Inspection) -> BTreeSet<String> {
    let libraries = &inspection.metadata.libraries;
    let mut bundled = load_names(inspection);
    bundled.extend(libraries.iter().map(|library| loader_name(inspection, &library.file)));
    let needed = libraries.iter().flat_map(|library| &library.needed).map(|name| loader_name(inspection, name));
    needed.filter(|name| !bundled.contains(file_name(name))).collect()
}

/// A library's name in the form in which the loader compares names.
fn loader_name(inspection: &Inspection, name: &str) -> String {
    let format = inspection.metadata.package.target.known().map(Target::binary_format);
    if format == Some(BinaryFormat::Pe) { name.to_ascii_lowercase() } else { name.to_owned() }
}
