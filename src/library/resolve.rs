//! Who supplies a symbol: a library of the SDK, one of this host, or none.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{HostLibraries, Library, Symbol, SymbolSet, is_base_system};
use crate::base::error::Result;

/// A symbol that a library leaves undefined. The fields are as in [`Symbol`].
pub(crate) struct Import {
    pub name: String,
    pub weak: bool,
    pub from: Option<String>,
    pub version: Option<String>,
}

impl From<Symbol<'_>> for Import {
    fn from(Symbol { name, weak, from, version, .. }: Symbol<'_>) -> Self {
        Self { name: name.to_owned(), weak, from: from.map(str::to_owned), version: version.map(str::to_owned) }
    }
}

impl Library {
    pub(crate) fn imports(&self) -> Result<Vec<Import>> {
        let mut imports = Vec::new();
        self.each_symbol_in(SymbolSet::Imports, |symbol| imports.push(symbol.into()))?;
        Ok(imports)
    }
}

/// The symbols that are still looked for, each with the version that it must have.
pub(crate) type Unresolved<'a> = FxHashMap<&'a str, Option<&'a str>>;

/// The libraries that a linker or a loader looks in.
pub(crate) struct Suppliers<'a> {
    bundled: Vec<&'a Library>,
    on_host: Vec<Library>,
    /// The parts of the base system that this host lacks, as it does for another target.
    pub absent_runtimes: BTreeSet<String>,
    /// The other needed libraries that this host lacks.
    pub absent_declared: BTreeSet<String>,
}

/// Who looks a symbol up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Resolver {
    /// It does not look in what the system's libraries need in turn.
    Linker,
    Loader,
}

impl<'a> Suppliers<'a> {
    /// The libraries with the `needed` names, and what those need. `sdk` comes before the host.
    pub(crate) fn find(mut needed: Vec<String>, sdk: &[&'a Library], host: &HostLibraries, resolver: Resolver) -> Self {
        let mut bundled = Vec::new();
        let mut on_host = Vec::new();
        let mut absent = Vec::new();
        let mut seen = BTreeSet::new();
        while let Some(name) = needed.pop() {
            let supplier = library_called(&name, sdk.iter().copied());
            if !seen.insert(supplier.map_or(&name, |library| &library.name).clone()) {
                continue;
            }
            if let Some(library) = supplier {
                needed.extend(library.facts.needed.iter().cloned());
                bundled.push(library);
            } else if let Some(library) = host.find(&name) {
                if resolver == Resolver::Loader {
                    // Its own run path may lead to what we cannot find, so only the SDK's needs count as absent.
                    needed.extend(library.facts.needed.iter().filter(|name| host.find(name).is_some()).cloned());
                }
                on_host.push(library);
            } else {
                absent.push(name);
            }
        }
        let (absent_runtimes, absent_declared) = absent.into_iter().partition(|name| is_base_system(name));
        Self { bundled, on_host, absent_runtimes, absent_declared }
    }

    /// Takes out of `unresolved` what some library supplies. Those of the SDK that are `skipped` are not read.
    pub(crate) fn resolve(
        &self,
        resolver: Resolver,
        unresolved: &mut Unresolved<'_>,
        skipped: impl Fn(&Library) -> bool,
    ) -> Result<()> {
        for library in self.bundled.iter().copied().filter(|library| !skipped(library)).chain(&self.on_host) {
            if unresolved.is_empty() {
                break;
            }
            library.each_symbol(|symbol| {
                if unresolved.get(symbol.name).is_some_and(|version| resolver.supplies(&symbol, *version)) {
                    unresolved.remove(symbol.name);
                }
            })?;
        }
        Ok(())
    }
}

impl Resolver {
    fn supplies(self, symbol: &Symbol<'_>, version: Option<&str>) -> bool {
        match self {
            Self::Linker => symbol.is_linkable(),
            // Only two different versions keep a name from matching.
            Self::Loader => symbol.defined && symbol.version.zip(version).is_none_or(|(has, wanted)| has == wanted),
        }
    }
}

/// The one of `libraries` that the loader would take for a needed name.
pub(crate) fn library_called<'a>(
    needed: &str,
    mut libraries: impl Iterator<Item = &'a Library>,
) -> Option<&'a Library> {
    let file = needed.strip_prefix("@rpath/").or(needed.strip_prefix("@loader_path/")).unwrap_or(needed);
    libraries.find(|Library { name, format, facts, .. }| {
        format.is_same_name(name, file) || facts.soname.as_deref() == Some(needed)
    })
}

/// Those of `symbols` that one of `libraries` defines and keeps local.
pub(crate) fn hidden_among<'a>(
    libraries: impl Iterator<Item = &'a Library>,
    symbols: &[&str],
) -> Result<BTreeSet<String>> {
    let wanted: FxHashSet<&str> = symbols.iter().copied().collect();
    let mut hidden = BTreeSet::new();
    for library in libraries {
        library.each_symbol_in(SymbolSet::Hidden, |symbol| {
            if wanted.contains(symbol.name) {
                hidden.insert(symbol.name.to_owned());
            }
        })?;
    }
    Ok(hidden)
}
