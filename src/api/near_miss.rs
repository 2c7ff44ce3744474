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
    /// The missing symbols, by their scopes and name.
    by_path: FxHashMap<Vec<&'a str>, Vec<&'a str>>,
    /// Those of them that are in a namespace such as `lts_20230125`, by their names.
    in_inline_namespace: FxHashMap<&'a str, Vec<Wanted<'a>>>,
    pub best: BTreeMap<&'a str, NearMiss>,
}

struct Wanted<'a> {
    symbol: &'a str,
    path: Vec<&'a str>,
    /// The place of the inline namespace in `path`.
    index: usize,
}

impl<'a> NearMisses<'a> {
    pub(super) fn new(needs: &'a Needs, missing: &[&'a str]) -> Self {
        let mut by_path: FxHashMap<_, Vec<&str>> = FxHashMap::default();
        let mut in_inline_namespace: FxHashMap<_, Vec<Wanted<'_>>> = FxHashMap::default();
        for &symbol in missing {
            let Some(path) = mangling::path(symbol) else { continue };
            let Some((&name, scopes)) = path.split_last() else { continue };
            if let Some(index) = scopes.iter().position(|scope| needs.inline_namespaces.contains(*scope)) {
                in_inline_namespace.entry(name).or_default().push(Wanted { symbol, path: path.clone(), index });
            }
            by_path.entry(path).or_default().push(symbol);
        }
        Self { needs, by_path, in_inline_namespace, best: BTreeMap::new() }
    }

    pub(super) fn see(&mut self, export: &str) {
        let Some(path) = mangling::path(export) else { return };
        let mut keep_if_better = |symbol, mismatch| {
            let found = NearMiss { mismatch, export: export.to_owned() };
            let is_another_overload = self.needs.declared.contains(export);
            if !is_another_overload && self.best.get(symbol).is_none_or(|best| found < *best) {
                self.best.insert(symbol, found);
            }
        };
        let by_path: &FxHashMap<Vec<&str>, Vec<&'a str>> = &self.by_path;
        for &symbol in by_path.get(&path).into_iter().flatten() {
            keep_if_better(symbol, mismatch_of_namesakes(symbol, export));
        }
        let namesakes = path.last().and_then(|name| self.in_inline_namespace.get(*name)).into_iter().flatten();
        for wanted in namesakes.filter(|wanted| wanted.differs_in_inline_namespace(&path)) {
            keep_if_better(wanted.symbol, Mismatch::InlineNamespace);
        }
    }
}

impl Wanted<'_> {
    /// Whether `found` is the same but for another scope, or none, in its place.
    fn differs_in_inline_namespace(&self, found: &[&str]) -> bool {
        let after = found.strip_prefix(&self.path[..self.index]);
        let between = after.and_then(|after| after.strip_suffix(&self.path[self.index + 1..]));
        found != self.path && between.is_some_and(|between| between.len() <= 1)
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
