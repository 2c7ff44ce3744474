//! Which symbols the shipped headers can reach, so that a library can be linked to export just those.
//!
//! The rule is about words: a symbol is kept when each name in it is a word of some shipped header. No compiler is
//! asked, so every `#if` branch counts, and the answer is the same on every host. Where it errs, it keeps too much.
//!
//! ```text
//! headers ── passages ── words, pasting, declarations ──┐
//!                                                       ├── Reach ── selection ── list ── versions
//! symbols ──────────────────────────────────────────────┘               │ └───── archive
//! objects ──────────────────────────────────────────────────────────────┘
//! ```

mod archive;
mod declarations;
pub(crate) mod list;
mod passages;
mod pasting;
mod selection;
mod versions;
mod words;

use std::fmt;

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::archive::{ArchiveRules, ArchiveSelection};
pub(crate) use self::selection::{LinkInput, Selection};
pub(crate) use self::versions::OwnVersions;
pub(crate) use self::words::HeaderText;
use self::words::Words;
use crate::base::error::Result;
use crate::input::glob::symbol_pattern;
use crate::library::Library;
use crate::library::mangling::{Name, is_allocator, is_local_static, is_table, is_type_info, spellings};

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
    /// It is an allocator, or a static or type info of the system's headers, and a process must have only one.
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
    /// The headers do not define it, so some object that has it is linked, even one that uses it too.
    AnyCopy,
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
    /// `system_headers` is `headers.system`.
    pub(crate) fn new(
        headers: &[HeaderText],
        defines: &[String],
        patterns: &[&String],
        system_headers: &[String],
    ) -> Self {
        let compiled = |text: &&String| Some((text.to_string(), symbol_pattern(text)?));
        Self {
            words: Words::of(headers, defines, !system_headers.is_empty()),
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
        !matches!(self.read(symbol, &Name::of(symbol)), HeaderEvidence::Missing(_)) || self.asked_for(symbol).is_some()
    }

    pub(crate) fn why(&self, symbol: &str) -> ExportReason {
        match self.read(symbol, &Name::of(symbol)) {
            HeaderEvidence::Named(names) => ExportReason::Header(self.words.likeliest_header(&names).to_owned()),
            HeaderEvidence::Runtime => self.asked_for(symbol).unwrap_or(ExportReason::Runtime),
            HeaderEvidence::Missing(name) => {
                self.asked_for(symbol).unwrap_or(ExportReason::Unreached(name.map(str::to_owned)))
            }
        }
    }

    /// Whether a weak symbol is one that consumers may link to, and not a copy of what each compiles for itself.
    #[cfg(feature = "cli")]
    pub(crate) fn leaves_to_library(&self, symbol: &str) -> bool {
        let name = Name::of(symbol);
        // The tables of a plain class are compiled along with its key function.
        let is_of_key_function = is_table(symbol) && !name.is_of_template;
        let is_needed = is_of_key_function || self.is_instantiated(&name) || self.is_bodiless(&name);
        name.is_plain || (is_needed && matches!(self.read(symbol, &name), HeaderEvidence::Named(_)))
    }

    fn claim(&self, symbol: &str) -> Claim {
        if self.imported.contains(symbol) || !self.patterns_matching(symbol).is_empty() {
            return Claim::Always;
        }
        let name = Name::of(symbol);
        match self.read(symbol, &name) {
            HeaderEvidence::Named(_) if self.is_instantiated(&name) => Claim::Always,
            HeaderEvidence::Named(_) if self.is_bodiless(&name) => Claim::AnyCopy,
            HeaderEvidence::Named(_) => Claim::UnlessCopy,
            HeaderEvidence::Runtime => Claim::IfLinked,
            HeaderEvidence::Missing(_) if self.shared.contains_key(symbol) => Claim::IfLinked,
            HeaderEvidence::Missing(_) => Claim::None,
        }
    }

    /// The patterns that match none of `symbols`.
    pub(crate) fn idle_patterns(&self, symbols: &[&str]) -> Vec<String> {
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
    fn read<'a>(&self, symbol: &str, name: &'a Name) -> HeaderEvidence<'a> {
        if name.is_plain && name.path == ["main"] {
            return HeaderEvidence::Missing(None);
        }
        let required = self.required_names(name);
        if let Some(missing) = required.iter().find(|word| !self.words.has(word)) {
            return match name.path.last().and_then(|own| self.words.macro_argument_in(own)) {
                Some(argument) => HeaderEvidence::Named(vec![argument]),
                None if is_allocator(symbol) || self.may_be_systems_state(symbol, name) => HeaderEvidence::Runtime,
                None => HeaderEvidence::Missing(Some(missing)),
            };
        }
        let has_own_argument = name.arguments.iter().any(|argument| !self.may_be_systems(argument));
        let has_names_of_its_own = has_own_argument || (!name.is_standard && !name.path.is_empty());
        if has_names_of_its_own && !required.is_empty() {
            return HeaderEvidence::Named(required);
        }
        if is_allocator(symbol) { HeaderEvidence::Runtime } else { self.read_without_own_name(name, required) }
    }

    /// Parameter types are not among these, since a typedef in a system header may stand for any name.
    fn required_names<'a>(&self, name: &'a Name) -> Vec<&'a str> {
        let mut required = Vec::new();
        if !name.path.iter().any(|part| self.words.instantiated_with_unknown_types.contains(part)) {
            let own_types = name.arguments.iter().filter(|argument| !self.may_be_systems(argument));
            required.extend(own_types.flatten().map(String::as_str));
        }
        // The standard library's own names are in no shipped header, though its templates run in consumers.
        let is_standard_detail = name.is_standard && (name.is_data || self.is_instantiated(name));
        if !is_standard_detail {
            let is_unseen_member =
                |pair: &[String]| self.words.extensible_classes.contains(&pair[0]) && !self.words.has(&pair[1]);
            let seen = name.path.windows(2).position(is_unseen_member).map_or(name.path.len(), |class| class + 1);
            required.extend(name.path[..seen].iter().map(String::as_str));
        }
        required
    }

    /// Whether consumers may know a qualified name from a header that does not ship. The C library's types have no
    /// namespace, and another library's have one of their own.
    fn may_be_systems(&self, path: &[String]) -> bool {
        let is_in_reach = path.len() == 1 || self.words.has_system_headers;
        is_in_reach && path.first().is_some_and(|outermost| !self.words.has(outermost))
    }

    /// Whether it may be type info or a static of a header that does not ship, which a consumer then has too.
    fn may_be_systems_state(&self, symbol: &str, name: &Name) -> bool {
        let is_static = is_local_static(symbol) || (name.is_data && name.is_of_template && !is_table(symbol));
        let has_known_arguments =
            name.arguments.iter().all(|path| self.may_be_systems(path) || path.iter().all(|word| self.words.has(word)));
        (is_type_info(symbol) || is_static) && self.may_be_systems(&name.path) && has_known_arguments
    }

    /// For an operator outside any namespace, and for what has no name but the standard library's.
    fn read_without_own_name<'a>(&self, name: &'a Name, mut required: Vec<&'a str>) -> HeaderEvidence<'a> {
        if let Some(parameter) = name.parameters.iter().find(|word| self.words.has(word)) {
            required.push(parameter);
            return HeaderEvidence::Named(required);
        }
        if let Some(template) = name.path.iter().find(|part| self.words.instantiated.contains(*part)) {
            return HeaderEvidence::Named(vec![template]);
        }
        let specialises_std = name.is_standard && !name.is_data && self.words.opens_std;
        if specialises_std && !required.is_empty() && name.parameters.is_empty() {
            return HeaderEvidence::Named(required);
        }
        if name.is_data {
            return HeaderEvidence::Runtime;
        }
        // Outside std, only a global operator gets here. With no names in its parameters, they are built-in or standard types.
        let is_operator_on_standard_types = !name.is_standard && name.parameters.is_empty();
        if is_operator_on_standard_types && self.words.has("operator") {
            return HeaderEvidence::Named(vec!["operator"]);
        }
        HeaderEvidence::Missing(name.parameters.first().map(String::as_str))
    }

    /// Whether it is an instance of a template whose definition no header may have.
    fn is_bodiless(&self, name: &Name) -> bool {
        let own_name = if name.is_operator { Some("operator") } else { name.path.last().map(String::as_str) };
        name.is_of_template && !name.is_standard && own_name.is_some_and(|own| self.words.bodiless.contains(own))
    }

    /// Whether it belongs to a template that a header declares `extern`.
    fn is_instantiated(&self, name: &Name) -> bool {
        name.path.iter().any(|part| self.words.instantiated.contains(part))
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
