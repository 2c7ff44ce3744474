//! The symbols that one archive offers and the other does not.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Changes;
use crate::base::error::Result;
use crate::format::Role;
use crate::library::mangling::demangle;
use crate::prove::inspect::Inspection;

#[derive(Default)]
struct ComparedExport {
    /// A consumer cannot link to what only a plug-in has.
    is_linkable: bool,
    versions: Vec<Box<str>>,
}

/// By mangled name. Only the differences are demangled, since that is slow.
type ComparedExports = FxHashMap<Box<str>, ComparedExport>;

pub(super) fn compare(old: &Inspection, new: &Inspection) -> Result<Changes> {
    let (old, new) = rayon::join(|| exports(old), || exports(new));
    let old = old?;
    let new = new?;
    Ok(Changes { added: only_in(&new, &old), removed: only_in(&old, &new) })
}

fn exports(inspection: &Inspection) -> Result<ComparedExports> {
    let mut exports = ComparedExports::default();
    for (library, role) in &inspection.libraries {
        library.each_symbol(|symbol| {
            if symbol.defined {
                let export = exports.entry(symbol.name.into()).or_default();
                export.is_linkable |= *role != Role::Plugin && !symbol.is_superseded;
                export.versions.extend(symbol.version.map(Box::from));
            }
        })?;
    }
    Ok(exports)
}

fn only_in(these: &ComparedExports, others: &ComparedExports) -> Vec<String> {
    let mut names: Vec<String> =
        these.par_iter().flat_map_iter(|(name, export)| unmatched(name, export, others.get(name))).collect();
    names.par_sort();
    names
}

/// What `export` offers and its `counterpart` does not: the whole symbol, some of its versions, or nothing.
fn unmatched(name: &str, export: &ComparedExport, counterpart: Option<&ComparedExport>) -> Vec<String> {
    match counterpart {
        None => vec![demangle(name)],
        Some(other) if export.is_linkable && !other.is_linkable => vec![demangle(name)],
        Some(other) => {
            let versions = export.versions.iter().filter(|version| !other.versions.contains(version));
            versions.map(|version| format!("{}@{version}", demangle(name))).collect()
        }
    }
}
