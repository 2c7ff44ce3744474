//! Which symbols the shipped headers can reach, so that a library can be linked to export just those.
//!
//! The rule is about words: a symbol is kept when each name in it is a word of some shipped header. No compiler is
//! asked, so every `#if` branch counts, and the answer is the same on every host. Where it errs, it keeps too much.
//!
//! ```text
//! headers ── passages ── words, pasting ──┐
//!                                         ├── Reach ── selection ── list
//! symbols ────────────────────────────────┘               │
//! objects ────────────────────────────────────────────────┘
//! ```

pub(crate) mod list;
mod passages;
mod pasting;
mod selection;
mod words;

use std::fmt;

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::selection::{LinkInput, Selection};
pub(crate) use self::words::HeaderText;
use self::words::Words;
use crate::base::error::Result;
use crate::input::glob::symbol_pattern;
use crate::library::Library;
use crate::library::mangling::{Name, spellings};

/// All that can make a fitted library export a symbol.
pub(crate) struct Reach {
    words: Words,
    patterns: Vec<(String, Regex)>,
    /// Each symbol that another library of the SDK has or needs, with that library's file name.
    shared: FxHashMap<String, String>,
    /// Those of them that some library needs.
    imported: FxHashSet<String>,
}

/// Why a symbol is exported, or why not.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ExportReason {
    /// The header at this path in include/ names it.
    Header(String),
    /// This entry of `library.keep-exports` or `require.exports` matches it.
    Pattern(String),
    /// This other library of the SDK has it too, or needs it.
    Sibling(String),
    /// It is the allocator's or the standard library's, and a process must have only one.
    Runtime,
    /// With a name in it that no shipped header has, if there is one.
    Unreached(Option<String>),
}

/// How far a link goes for a symbol. All but the first are exported.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    None,
    /// No object is linked for its sake.
    IfLinked,
    /// Its object is linked, unless that has only a copy of what a consumer would compile too.
    UnlessCopy,
    Always,
}

/// What the headers alone say of a symbol.
enum HeaderEvidence<'a> {
    /// They have all of these names, of which the last is the symbol's own.
    Named(Vec<&'a str>),
    Runtime,
    Missing(Option<&'a str>),
}

impl Reach {
    /// `defines` are the consumers' `NAME=VALUE` macros, and `patterns` are globs over symbols to keep anyway.
    pub(crate) fn new(headers: &[HeaderText], defines: &[String], patterns: &[&String]) -> Self {
        let compiled = |text: &&String| Some((text.to_string(), symbol_pattern(text)?));
        Self {
            words: Words::of(headers, defines),
            patterns: patterns.iter().filter_map(compiled).collect(),
            shared: FxHashMap::default(),
            imported: FxHashSet::default(),
        }
    }

    /// Keeps what another library of the SDK needs. What it defines is kept too, so that the two go on sharing one copy.
    pub(crate) fn add_sibling(&mut self, file: &str, library: &Library) -> Result<()> {
        library.each_symbol(|symbol| {
            self.shared.entry(symbol.name.to_owned()).or_insert_with(|| file.to_owned());
            if !symbol.defined {
                self.imported.insert(symbol.name.to_owned());
            }
        })
    }

    pub(crate) fn keeps(&self, symbol: &str) -> bool {
        !matches!(self.read(&Name::of(symbol)), HeaderEvidence::Missing(_)) || self.asked_for(symbol).is_some()
    }

    pub(crate) fn why(&self, symbol: &str) -> ExportReason {
        match self.read(&Name::of(symbol)) {
            HeaderEvidence::Named(names) => ExportReason::Header(self.words.likeliest_header(&names).to_owned()),
            HeaderEvidence::Runtime => self.asked_for(symbol).unwrap_or(ExportReason::Runtime),
            HeaderEvidence::Missing(name) => {
                self.asked_for(symbol).unwrap_or(ExportReason::Unreached(name.map(str::to_owned)))
            }
        }
    }

    fn claim(&self, symbol: &str) -> Claim {
        if self.imported.contains(symbol) || !self.patterns_matching(symbol).is_empty() {
            return Claim::Always;
        }
        let name = Name::of(symbol);
        match self.read(&name) {
            HeaderEvidence::Named(_) if self.is_instantiated(&name) => Claim::Always,
            HeaderEvidence::Named(_) => Claim::UnlessCopy,
            HeaderEvidence::Runtime => Claim::IfLinked,
            HeaderEvidence::Missing(_) if self.shared.contains_key(symbol) => Claim::IfLinked,
            HeaderEvidence::Missing(_) => Claim::None,
        }
    }

    /// The patterns that match none of `symbols`.
    fn idle_patterns(&self, symbols: &[&str]) -> Vec<String> {
        let matched: FxHashSet<&str> = symbols.par_iter().flat_map_iter(|name| self.patterns_matching(name)).collect();
        self.patterns.iter().map(|(text, _)| text).filter(|text| !matched.contains(text.as_str())).cloned().collect()
    }

    /// The reasons that do not come from a header.
    fn asked_for(&self, symbol: &str) -> Option<ExportReason> {
        if let Some(file) = self.shared.get(symbol) {
            return Some(ExportReason::Sibling(file.clone()));
        }
        self.patterns_matching(symbol).first().map(|text| ExportReason::Pattern(text.to_string()))
    }

    fn patterns_matching(&self, symbol: &str) -> Vec<&str> {
        if self.patterns.is_empty() {
            return Vec::new();
        }
        let spellings = spellings(symbol);
        let matching = self.patterns.iter().filter(|(_, pattern)| spellings.iter().any(|name| pattern.is_match(name)));
        matching.map(|(text, _)| text.as_str()).collect()
    }

    /// A symbol needs all of its required names. If none of those is the library's own, its parameters decide.
    fn read<'a>(&self, name: &'a Name) -> HeaderEvidence<'a> {
        if name.is_plain && name.path == ["main"] {
            return HeaderEvidence::Missing(None);
        }
        let required = self.required_names(name);
        if let Some(missing) = required.iter().find(|word| !self.words.has(word)) {
            return if name.is_allocator { HeaderEvidence::Runtime } else { HeaderEvidence::Missing(Some(missing)) };
        }
        let has_names_of_its_own = !name.arguments.is_empty() || (!name.is_standard && !name.path.is_empty());
        if has_names_of_its_own && !required.is_empty() {
            return HeaderEvidence::Named(required);
        }
        self.read_without_own_name(name, required)
    }

    /// Parameter types are not among these, since a typedef in a system header may stand for any name.
    fn required_names<'a>(&self, name: &'a Name) -> Vec<&'a str> {
        let mut required = Vec::new();
        if !name.path.iter().any(|part| self.words.is_instantiated_with_unknown_types(part)) {
            required.extend(name.arguments.iter().map(String::as_str));
        }
        // The standard library's own names are in no shipped header, though its templates run in consumers.
        let is_standard_detail = name.is_standard && (name.is_data || self.is_instantiated(name));
        if !is_standard_detail {
            required.extend(name.path.iter().map(String::as_str));
        }
        required
    }

    /// For an operator outside any namespace, and for what has no name but the standard library's.
    fn read_without_own_name<'a>(&self, name: &'a Name, mut required: Vec<&'a str>) -> HeaderEvidence<'a> {
        if let Some(parameter) = name.parameters.iter().find(|word| self.words.has(word)) {
            required.push(parameter);
            return HeaderEvidence::Named(required);
        }
        if let Some(template) = name.path.iter().find(|part| self.words.is_instantiated(part)) {
            return HeaderEvidence::Named(vec![template]);
        }
        let specialises_std = name.is_standard && !name.is_data && self.words.opens_std;
        if specialises_std && !required.is_empty() && name.parameters.is_empty() {
            return HeaderEvidence::Named(required);
        }
        let must_be_unique_in_process = name.is_data || name.is_allocator;
        if must_be_unique_in_process {
            return HeaderEvidence::Runtime;
        }
        // Outside std, only a global operator gets here. With no names in its parameters, they are built-in or standard types.
        let is_operator_on_standard_types = !name.is_standard && name.parameters.is_empty();
        if is_operator_on_standard_types && self.words.has("operator") {
            return HeaderEvidence::Named(vec!["operator"]);
        }
        HeaderEvidence::Missing(name.parameters.first().map(String::as_str))
    }

    /// Whether it belongs to a template that a header declares `extern`.
    fn is_instantiated(&self, name: &Name) -> bool {
        name.path.iter().any(|part| self.words.is_instantiated(part))
    }
}

impl fmt::Display for ExportReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Header(header) => write!(f, "kept by {header}"),
            Self::Pattern(pattern) => write!(f, "kept by the manifest's \"{pattern}\""),
            Self::Sibling(file) => write!(f, "kept for {file}"),
            Self::Runtime => write!(f, "kept, since a process must have only one"),
            Self::Unreached(Some(name)) => write!(f, "not kept, since no shipped header has the name {name}"),
            Self::Unreached(None) => write!(f, "not kept, since no shipped header reaches it"),
        }
    }
}

#[cfg(test)]
mod tests;
