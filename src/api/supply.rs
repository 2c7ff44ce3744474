//! Looks in the libraries for the symbols that the headers need.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::near_miss::{Mismatch, NearMiss, NearMisses};
use super::needs::Needs;
use super::private_copies;
use crate::base::error::Result;
use crate::format::{CxxLibrary, Metadata, Role};
use crate::library::mangling;
use crate::library::objects;
use crate::library::resolve::{Resolver, Suppliers, Unresolved, hidden_among};
use crate::library::{HostLibraries, HostSymbols, Library};

/// Every consumer on Linux links these, whatever the SDK's libraries need.
const RUNTIMES: [&str; 4] = ["libc.so.6", "libc.so", "libm.so.6", "libstdc++.so.6"];

/// Why a consumer cannot link to a symbol.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Cause {
    /// A library has it, but keeps it local.
    Hidden,
    Absent,
    /// A library has no symbol table to tell by.
    HiddenOrAbsent,
    OtherName(NearMiss),
    /// Only this plug-in exports it, and consumers do not link plug-ins.
    InPlugin(String),
    /// It is type info, and the library has the class's vtable without it.
    NoRtti,
    /// The build defines it and could export it, and fitting did not.
    LeftOutByFitting,
    /// Fitting drops what it hides, and what it was fitted from is not at hand.
    DroppedOrAbsent,
}

/// What the SDK's own libraries have of the needs. It depends on no other file, so it can be cached.
#[derive(Serialize, Deserialize)]
pub(crate) struct Supply {
    /// How many they export, with the plug-ins.
    pub exported: usize,
    pub missing: BTreeMap<String, Cause>,
    /// Those of [`Needs::shared`] that a library hides.
    pub private_copies: BTreeSet<String>,
}

impl Supply {
    pub(crate) fn of(needs: &Needs, libraries: &[(Library, Role)], metadata: &Metadata) -> Result<Self> {
        let wanted: FxHashSet<&str> = needs.all.keys().map(String::as_str).collect();
        let mut exported = BTreeSet::new();
        // The audit sees to it that someone supplies these.
        let mut imported = BTreeSet::new();
        let mut in_plugins = BTreeMap::new();
        for (library, role) in libraries {
            library.each_symbol(|symbol| {
                if !wanted.contains(symbol.name) {
                    return;
                }
                let name = symbol.name.to_owned();
                if *role == Role::Plugin {
                    if symbol.is_linkable() {
                        in_plugins.insert(name, Cause::InPlugin(library.name.clone()));
                    }
                } else if symbol.is_linkable() {
                    exported.insert(name);
                } else if !symbol.defined && !symbol.weak {
                    imported.insert(name);
                }
            })?;
        }
        in_plugins.retain(|symbol, _| !exported.contains(symbol));

        let is_met =
            |symbol: &str| exported.contains(symbol) || imported.contains(symbol) || in_plugins.contains_key(symbol);
        let unmet: Vec<&str> = wanted.into_iter().filter(|symbol| !is_met(symbol)).collect();
        let mut missing = causes(&unmet, needs, libraries, metadata)?;
        let exported = exported.len() + in_plugins.len();
        missing.append(&mut in_plugins);
        Ok(Self { exported, missing, private_copies: private_copies::among(needs, libraries, metadata)? })
    }

    /// A fitted library no longer shows what its build defines. The files that it was fitted from do.
    pub(crate) fn look_behind_fitting(&mut self, unfitted: &[PathBuf]) -> Result<()> {
        let is_in_doubt = |cause: &Cause| !matches!(cause, Cause::InPlugin(_));
        if !self.missing.values().any(is_in_doubt) {
            return Ok(());
        }
        let drawn_blank = if unfitted.is_empty() { Cause::DroppedOrAbsent } else { Cause::Absent };
        for cause in self.missing.values_mut().filter(|cause| matches!(cause, Cause::Absent | Cause::HiddenOrAbsent)) {
            *cause = drawn_blank.clone();
        }
        let mut see = |name: &str, is_visible: bool| {
            if let Some(cause) =
                self.missing.get_mut(name).filter(|cause| is_in_doubt(cause) && **cause != Cause::LeftOutByFitting)
            {
                *cause = if is_visible { Cause::LeftOutByFitting } else { Cause::Hidden };
            }
        };
        for path in unfitted {
            let Ok(library) = Library::open(path, &path.to_string_lossy()) else {
                for object in objects::read(path)? {
                    object.defined.iter().for_each(|symbol| see(object.plain_name(&symbol.name), symbol.is_visible));
                }
                continue;
            };
            library.each_symbol(|symbol| {
                if symbol.is_linkable() {
                    see(symbol.name, true);
                }
            })?;
        }
        Ok(())
    }

    /// Takes out of `missing` what the system or the loading program supplies. Gives the libraries that the SDK leaves
    /// to the system and this host lacks, which might supply more. Where it lacks the C library, `of_runtime` tells
    /// which of some names are that one's.
    pub(crate) fn leave_to_others(
        &mut self,
        libraries: &[(Library, Role)],
        metadata: &Metadata,
        host: &HostLibraries,
        of_runtime: impl FnOnce(&[&str]) -> BTreeSet<String>,
    ) -> Result<Vec<String>> {
        let of_host = HostSymbols::new(&metadata.system.host_symbols);
        self.missing.retain(|symbol, _| !of_host.contains(symbol));
        if self.missing.is_empty() {
            return Ok(Vec::new());
        }
        let sdk: Vec<&Library> = libraries.iter().map(|(library, _)| library).collect();
        let needed = sdk.iter().map(|library| library.name.clone()).chain(RUNTIMES.map(str::to_owned));
        let suppliers = Suppliers::find(needed.collect(), &sdk, host, Resolver::Linker);
        let mut unresolved: Unresolved<'_> = self.missing.keys().map(|symbol| (symbol.as_str(), None)).collect();
        suppliers.resolve(Resolver::Linker, &mut unresolved, |_| true)?;
        let unresolved: BTreeSet<String> = unresolved.into_keys().map(str::to_owned).collect();
        self.missing.retain(|symbol, _| unresolved.contains(symbol));
        let c_names: Vec<&str> = unresolved.iter().map(String::as_str).filter(|name| !mangling::is_cxx(name)).collect();
        let has_c_library = host.find(sdk[0].format.c_library(metadata.package.target)).is_some();
        if !has_c_library && !c_names.is_empty() {
            let supplied = of_runtime(&c_names);
            self.missing.retain(|symbol, _| !supplied.contains(symbol));
        }
        Ok(Vec::from_iter(suppliers.absent_declared))
    }
}

/// Why each of `unmet` is missing.
fn causes(
    unmet: &[&str],
    needs: &Needs,
    libraries: &[(Library, Role)],
    metadata: &Metadata,
) -> Result<BTreeMap<String, Cause>> {
    let mut causes = BTreeMap::new();
    if unmet.is_empty() {
        return Ok(causes);
    }
    let hidden = hidden_among(libraries.iter().map(|(library, _)| library), unmet)?;
    let mut near_misses = NearMisses::new(needs, unmet);
    let mut classes_with_tables = FxHashSet::default();
    for (library, _) in libraries {
        library.each_symbol(|symbol| {
            // A weak one is a copy of some inline overload.
            if symbol.is_linkable() && !symbol.weak {
                near_misses.see(symbol.name);
            }
            if let Some(class) = symbol.name.strip_prefix(mangling::VIRTUAL_TABLE).filter(|_| symbol.defined) {
                classes_with_tables.insert(class.to_owned());
            }
        })?;
    }
    let has_symbol_table = libraries.first().is_some_and(|(main, _)| main.facts.symbol_table);
    let not_found = if has_symbol_table { Cause::Absent } else { Cause::HiddenOrAbsent };

    for &symbol in unmet {
        let lacks_only_rtti =
            symbol.strip_prefix(mangling::TYPE_INFO).is_some_and(|class| classes_with_tables.contains(class));
        if hidden.contains(symbol) {
            causes.insert(symbol.to_owned(), Cause::Hidden);
        } else if let Some(near_miss) = near_misses.best.remove(symbol) {
            causes.insert(symbol.to_owned(), Cause::OtherName(refined(near_miss, metadata)));
        } else if lacks_only_rtti {
            causes.insert(symbol.to_owned(), Cause::NoRtti);
        } else {
            causes.insert(symbol.to_owned(), not_found.clone());
        }
    }
    Ok(causes)
}

/// The name of a function that only returns a string is the same with libc++ as with the old string ABI.
fn refined(near_miss: NearMiss, metadata: &Metadata) -> NearMiss {
    if near_miss.mismatch == Mismatch::StringAbi && metadata.abi.cxx_library == Some(CxxLibrary::Libcxx) {
        return NearMiss { mismatch: Mismatch::CxxLibrary, ..near_miss };
    }
    near_miss
}
