//! An SDK's floors: for each part of the system, the highest version that one of its libraries asks for.

use std::collections::BTreeMap;

use super::{Audit, cpu};
use crate::base::finding::{Code, Finding};
use crate::format::{Floor, FloorKind, Metadata, Provenance};
use crate::library::mangling::is_cxx;

/// How many of the symbols that raise a floor are recorded.
const RECORDED_SYMBOLS: usize = 8;

/// Every sdkpack has recorded these. An archive that lacks another may just be older than that kind of floor.
const ALWAYS_RECORDED: [FloorKind; 4] = [FloorKind::Cxxabi, FloorKind::Glibc, FloorKind::Glibcxx, FloorKind::Macos];

/// For each kind, every version that is asked for, from the highest down.
pub(super) fn all(audit: &Audit<'_>, provenance: &Provenance) -> BTreeMap<FloorKind, Vec<Floor>> {
    let unversioned = audit.unversioned_floors.iter().map(|floor| (FloorKind::Glibc, floor.clone()));
    rank(always_measured(audit, provenance).chain(unversioned))
}

/// What each sdkpack that knew a kind of floor has counted toward it.
fn always_measured(audit: &Audit<'_>, provenance: &Provenance) -> impl Iterator<Item = (FloorKind, Floor)> {
    let of_libraries = audit.libraries.iter().flat_map(|audited| audited.survey.floors.iter().cloned());
    of_libraries.chain(cpu::floors(provenance).into_iter().map(|floor| (FloorKind::Cpu, floor)))
}

fn rank(floors: impl Iterator<Item = (FloorKind, Floor)>) -> BTreeMap<FloorKind, Vec<Floor>> {
    let mut ranked: BTreeMap<FloorKind, BTreeMap<Vec<u32>, Floor>> = BTreeMap::new();
    for (kind, Floor { version, symbols }) in floors {
        let Some(rank) = kind.rank(&version) else { continue };
        let floor = ranked.entry(kind).or_default().entry(rank).or_insert(Floor { version, symbols: Vec::new() });
        floor.symbols.extend(symbols);
    }
    let descending = |floors: BTreeMap<Vec<u32>, Floor>| floors.into_values().rev().map(readable_first).collect();
    ranked.into_iter().map(|(kind, floors)| (kind, descending(floors))).collect()
}

/// Short names come first, and those that could not be demangled last.
fn readable_first(mut floor: Floor) -> Floor {
    floor.symbols.sort_by_cached_key(|symbol| (is_cxx(symbol), symbol.len(), symbol.clone()));
    floor.symbols.dedup();
    floor
}

pub(super) fn highest(audit: &Audit<'_>, provenance: &Provenance) -> BTreeMap<FloorKind, Floor> {
    let mut highest = BTreeMap::new();
    for (kind, mut floors) in all(audit, provenance) {
        let mut floor = floors.remove(0);
        floor.symbols.truncate(RECORDED_SYMBOLS);
        highest.insert(kind, floor);
    }
    highest
}

pub(super) fn understated(audit: &Audit<'_>, recorded: &Metadata) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (kind, floors) in rank(always_measured(audit, &recorded.provenance)) {
        let version = &floors[0].version;
        let is_understated = match recorded.floors.get(&kind) {
            Some(said) => kind.rank(&said.version) < kind.rank(version),
            None => ALWAYS_RECORDED.contains(&kind),
        };
        if is_understated {
            let archive = &recorded.archive_name;
            let message = format!("{archive} needs {kind} {version}, which its sdkpack.json does not say");
            findings.push(Finding::error(Code::BadArchive, message).fix("pack it again"));
        }
    }
    findings
}
