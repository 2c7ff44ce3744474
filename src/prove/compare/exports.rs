//! The symbols that one archive offers and the other does not, and those that are no longer the same kind of thing.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::error::{IoContext, Result};
use crate::fit::{HeaderText, Reach};
use crate::format::{BinaryFormat, Role};
use crate::library::SymbolKind;
use crate::library::mangling::{demangle, is_local_static, is_table};
use crate::prove::inspect::Inspection;

#[derive(Serialize)]
pub(crate) struct ExportChanges {
    /// Demangled, as the rest are.
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<ChangedExport>,
}

#[derive(Serialize)]
pub(crate) struct ChangedExport {
    pub name: String,
    pub change: String,
}

struct ComparedExport {
    /// A consumer cannot link to what only a plug-in has.
    is_linkable: bool,
    is_weak: bool,
    kind: SymbolKind,
    /// In bytes, where the format records it.
    size: Option<u64>,
    versions: Vec<Box<str>>,
}

/// By mangled name. Only the differences are demangled, since that is slow.
type ComparedExports = FxHashMap<Box<str>, ComparedExport>;

pub(super) fn compare(old: &Inspection, new: &Inspection) -> Result<ExportChanges> {
    let (before, after) = rayon::join(|| exports(old), || exports(new));
    let (before, after) = (before?, after?);
    let (old_reach, new_reach) = (reach(old)?, reach(new)?);
    let changed_export = |name: &str, export: &ComparedExport| {
        let change = change_of(name, export, after.get(name)?, &old_reach)?;
        Some(ChangedExport { name: demangle(name), change })
    };
    let mut changed: Vec<ChangedExport> =
        before.par_iter().filter_map(|(name, export)| changed_export(name, export)).collect();
    changed.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(ExportChanges {
        added: only_in(&after, &before, &new_reach),
        removed: only_in(&before, &after, &old_reach),
        changed,
    })
}

fn exports(inspection: &Inspection) -> Result<ComparedExports> {
    let mut exports = ComparedExports::default();
    for (library, role) in &inspection.libraries {
        let has_sizes = library.facts.os.binary_format() == BinaryFormat::Elf;
        library.each_symbol(|symbol| {
            // The linker makes a symbol of each version's name.
            if !symbol.defined || symbol.version == Some(symbol.name) {
                return;
            }
            let is_linkable = *role != Role::Plugin && symbol.is_linkable();
            let (is_weak, kind, size) = (symbol.weak, symbol.kind, has_sizes.then_some(symbol.size));
            let seen = |versions| ComparedExport { is_linkable, is_weak, kind, size, versions };
            let export = exports.entry(symbol.name.into()).or_insert_with(|| seen(Vec::new()));
            if is_linkable && !export.is_linkable {
                *export = seen(std::mem::take(&mut export.versions));
            }
            export.versions.extend(symbol.version.map(Box::from));
        })?;
    }
    Ok(exports)
}

fn reach(inspection: &Inspection) -> Result<Reach> {
    let read = |name: &String| {
        let path = inspection.include_folder.join(name);
        Ok(HeaderText { path: name.clone(), bytes: std::fs::read(&path).context("read", &path)? })
    };
    let files = inspection.header_files.keys().filter(|name| inspection.include_folder.join(name).is_file());
    let headers: Vec<HeaderText> = files.map(read).collect::<Result<_>>()?;
    Ok(Reach::new(&headers, &inspection.metadata.flags.defines, &[], &inspection.metadata.system.headers))
}

fn only_in(these: &ComparedExports, others: &ComparedExports, reach: &Reach) -> Vec<String> {
    let mut names: Vec<String> =
        these.par_iter().flat_map_iter(|(name, export)| unmatched(name, export, others.get(name), reach)).collect();
    names.par_sort();
    names
}

/// What `export` offers and its `counterpart` does not: the whole symbol, some of its versions, or nothing.
fn unmatched(name: &str, export: &ComparedExport, counterpart: Option<&ComparedExport>, reach: &Reach) -> Vec<String> {
    let lost_versions: Vec<&str> = match counterpart {
        Some(other) if other.is_linkable || !export.is_linkable => {
            export.versions.iter().filter(|version| !other.versions.contains(version)).map(|it| &**it).collect()
        }
        _ if is_private_copy(name, export, reach) => return Vec::new(),
        _ => return vec![demangle(name)],
    };
    lost_versions.iter().map(|version| format!("{}@{version}", demangle(name))).collect()
}

/// Inline code and templates leave copies in the library. A consumer that uses them compiles its own.
fn is_private_copy(name: &str, export: &ComparedExport, reach: &Reach) -> bool {
    is_local_static(name) || (export.is_weak && !reach.leaves_to_library(name))
}

fn change_of(name: &str, old: &ComparedExport, new: &ComparedExport, reach: &Reach) -> Option<String> {
    let kind = |export: &ComparedExport| match export.kind {
        SymbolKind::Function => Some("a function"),
        SymbolKind::Data => Some("a variable"),
        SymbolKind::ThreadLocal => Some("a thread-local variable"),
        SymbolKind::Unknown => None,
    };
    let (was, is) = kind(old).zip(kind(new))?;
    if was != is {
        return Some(format!("is now {is}, was {was}"));
    }
    // A program has its own room for a library's variable, of the size that it was linked with. A class tells of its tables.
    let (before, after) =
        old.size.zip(new.size).filter(|(before, after)| before != after && old.kind == SymbolKind::Data)?;
    let is_offered = !is_table(name) && reach.keeps(name) && !is_private_copy(name, old, reach);
    is_offered.then(|| format!("size is now {after} bytes, was {before}"))
}
