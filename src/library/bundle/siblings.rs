//! The other shared libraries of the tree, and which of them have symbols that a bundle lacks.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::Bundle;
use super::plugins::tree_path;
use crate::base::error::Result;
use crate::base::logical::file_name;
use crate::format::is_shared_library_name;
use crate::input::tree::Tree;
use crate::library::Library;

/// A library of the tree that consumers could link.
pub(crate) struct TreeLibrary {
    /// By its SONAME, if the tree has a file or a link of that name.
    pub path: PathBuf,
    pub library: Library,
}

/// A library outside a bundle, with those of the wanted symbols that it exports.
pub(crate) struct Sibling {
    /// As `library.link-also` would name it.
    pub path: String,
    pub symbols: BTreeSet<String>,
}

impl TreeLibrary {
    /// Each once, whatever links and copies it has. The base system's and an interpreter's modules do not count.
    pub(crate) fn all_in(tree: &Tree) -> Vec<Self> {
        let mut seen = BTreeSet::new();
        let mut libraries = Vec::new();
        for file in tree.files().iter().filter(|file| is_shared_library_name(&file.path)) {
            let name = file_name(&file.path);
            let is_linkable = name.starts_with("lib") || name.to_lowercase().ends_with(".dll");
            let real = file.real.canonicalize().unwrap_or_default();
            if !is_linkable || file.path.contains("_solib_") {
                continue;
            }
            let Ok(library) = Library::open(&file.real, name) else { continue };
            let soname = library.facts.soname.as_deref().map(file_name);
            let identity = soname.map_or(real, |soname| file.real.with_file_name(soname));
            if !library.format.is_base_system(soname.unwrap_or(name)) && seen.insert(identity.clone()) {
                let path = if soname.is_some() && identity.is_file() { identity } else { file.real.clone() };
                libraries.push(Self { path, library });
            }
        }
        libraries
    }

    /// As a manifest names it.
    pub(crate) fn spelled(&self, tree: &Tree) -> String {
        tree_path(tree, &self.path)
    }
}

impl Bundle {
    /// The tree's libraries that are for this bundle's target, and are not in it.
    pub(crate) fn others_in(&self, tree: &Tree) -> Result<Vec<TreeLibrary>> {
        let mut others = Vec::new();
        for other in TreeLibrary::all_in(tree) {
            let soname = other.library.facts.soname.as_deref().map(file_name);
            // Another build of a member would need that member's name.
            if !soname.is_some_and(|soname| self.has_file(soname))
                && self.would_be_new(&other.path, &other.library.name)?
            {
                others.push(other);
            }
        }
        Ok(others)
    }

    /// As few libraries as export all of `symbols` that any does, the one with the most first.
    pub(crate) fn siblings_with(&self, symbols: &BTreeSet<&str>, tree: &Tree) -> Result<Vec<Sibling>> {
        let mut candidates = Vec::new();
        for other in self.others_in(tree)?.iter().rev() {
            let mut exported = BTreeSet::new();
            let read = other.library.each_symbol(|symbol| {
                if symbol.is_linkable() && symbols.contains(symbol.name) {
                    exported.insert(symbol.name.to_owned());
                }
            });
            // A damaged library that does not ship is no fault of the SDK.
            if read.is_ok() && !exported.is_empty() {
                candidates.push(Sibling { path: other.spelled(tree), symbols: exported });
            }
        }
        let mut chosen = Vec::new();
        loop {
            candidates.sort_by_key(|candidate| candidate.symbols.len());
            let Some(best) = candidates.pop().filter(|best| !best.symbols.is_empty()) else { return Ok(chosen) };
            for candidate in &mut candidates {
                candidate.symbols.retain(|symbol| !best.symbols.contains(symbol));
            }
            chosen.push(best);
        }
    }
}
