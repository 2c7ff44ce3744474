//! Finds the export that was meant as a missing symbol, and says why the two are spelled differently.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::needs::Needs;
use crate::library::mangling;
use crate::library::mangling::demangle;

/// Types that a header can use only from some standard on, and so replaces with its own before that.
const NEWER_TYPES: [&str; 10] = [
    "basic_string_view<",
    "std::optional<",
    "std::variant<",
    "std::any",
    "std::byte",
    "std::span<",
    "std::filesystem::",
    "std::expected<",
    "std::source_location",
    "char8_t",
];

/// Why a library has a function under another name. The surest come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mismatch {
    /// The library's name is C's, and the header's is C++'s.
    HeaderLacksExternC,
    /// The reverse.
    LibraryLacksExternC,
    CxxLibrary,
    Standard,
    StringAbi,
    InlineNamespace,
    Signature,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct NearMiss {
    pub mismatch: Mismatch,
    pub export: String,
}

/// Is shown each export, and keeps the best match for each missing symbol.
pub(super) struct NearMisses<'a> {
    needs: &'a Needs,
    /// The missing symbols, by the last part of their paths.
    by_name: FxHashMap<&'a str, Vec<Wanted<'a>>>,
    pub best: BTreeMap<&'a str, NearMiss>,
}

struct Wanted<'a> {
    symbol: &'a str,
    path: Vec<&'a str>,
}

impl<'a> NearMisses<'a> {
    pub(super) fn new(needs: &'a Needs, missing: &[&'a str]) -> Self {
        let mut by_name: FxHashMap<&str, Vec<Wanted<'_>>> = FxHashMap::default();
        for symbol in missing {
            let Some(path) = mangling::path(symbol) else { continue };
            let Some(name) = path.last() else { continue };
            by_name.entry(name).or_default().push(Wanted { symbol, path });
        }
        Self { needs, by_name, best: BTreeMap::new() }
    }

    pub(super) fn see(&mut self, export: &str) {
        let Some(path) = mangling::path(export) else { return };
        let Some(namesakes) = path.last().and_then(|name| self.by_name.get(*name)) else { return };
        for wanted in namesakes {
            let mismatch = if wanted.path == path {
                mismatch_of_namesakes(wanted.symbol, export)
            } else if self.differ_in_inline_namespace(&wanted.path, &path) {
                Mismatch::InlineNamespace
            } else {
                continue;
            };
            let is_another_overload = self.needs.declared.contains(export);
            let found = NearMiss { mismatch, export: export.to_owned() };
            if !is_another_overload && self.best.get(wanted.symbol).is_none_or(|best| found < *best) {
                self.best.insert(wanted.symbol, found);
            }
        }
    }

    /// Whether `found` has another scope, or none, where `wanted` has a namespace such as `lts_20230125`.
    fn differ_in_inline_namespace(&self, wanted: &[&str], found: &[&str]) -> bool {
        let scopes = &wanted[..wanted.len() - 1];
        let Some(index) = scopes.iter().position(|scope| self.needs.inline_namespaces.contains(*scope)) else {
            return false;
        };
        let after = found.strip_prefix(&wanted[..index]);
        after.and_then(|after| after.strip_suffix(&wanted[index + 1..])).is_some_and(|between| between.len() <= 1)
    }
}

/// For two symbols with the same scopes and name.
fn mismatch_of_namesakes(wanted: &str, export: &str) -> Mismatch {
    if !mangling::is_cxx(export) {
        return Mismatch::HeaderLacksExternC;
    }
    if !mangling::is_cxx(wanted) {
        return Mismatch::LibraryLacksExternC;
    }
    let names = [demangle(wanted), demangle(export)];
    let in_one = |text: &str| names[0].contains(text) != names[1].contains(text);
    let in_both = |text: &str| names.iter().all(|name| name.contains(text));
    // libstdc++ tags a function that returns a string, and libc++ does not.
    let differ_in_tag = wanted != export && wanted.replace("B5cxx11", "") == export.replace("B5cxx11", "");

    if in_both("std::") && (in_one("std::__1::") || in_one("std::__ndk1::")) {
        Mismatch::CxxLibrary
    } else if NEWER_TYPES.iter().any(|name| in_one(name)) {
        Mismatch::Standard
    } else if differ_in_tag || (in_one("std::__cxx11::") && names.iter().all(|name| has_type_with_two_abis(name))) {
        Mismatch::StringAbi
    } else {
        Mismatch::Signature
    }
}

fn has_type_with_two_abis(name: &str) -> bool {
    ["std::string", "::basic_string", "::basic_ostringstream", "::list<", "::path"]
        .iter()
        .any(|text| name.contains(text))
}
