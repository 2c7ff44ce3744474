//! The words of the shipped headers, and which header has each.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::{Declarations, MacroCall};
use super::passages::{Passages, Term};
use super::pasting::Pieces;
use crate::library::mangling::is_keyword;
use crate::tokens::JoinedText;

pub(crate) struct HeaderText {
    /// Its path in include/.
    pub path: String,
    pub bytes: Vec<u8>,
}

/// How often one header has a word.
struct Mentions {
    header: usize,
    count: usize,
}

/// A template that a header instantiates explicitly, as with `extern template`.
struct Instantiation<'a> {
    template: &'a str,
    /// The names in its arguments, but for the standard library's.
    types: Vec<&'a str>,
}

pub(super) struct Words {
    paths: Vec<String>,
    mentions: FxHashMap<String, Vec<Mentions>>,
    pieces: Pieces,
    /// The templates that a header instantiates explicitly.
    pub instantiated: FxHashSet<String>,
    /// Such a type may be a typedef of a system header, and so have any name in a symbol.
    pub instantiated_with_unknown_types: FxHashSet<String>,
    /// The names in templates that some header declares and none defines.
    pub bodiless: FxHashSet<String>,
    /// What macros of the system's headers may declare: any member of these classes,
    pub extensible_classes: FxHashSet<String>,
    /// and any name that starts or ends with one of these arguments.
    macro_arguments: FxHashSet<String>,
    /// Whether consumers supply headers beyond the platform's, whose macros, types and statics are not known here.
    pub has_system_headers: bool,
    /// Whether a header adds to `namespace std`.
    pub opens_std: bool,
}

impl Words {
    pub(super) fn of(headers: &[HeaderText], defines: &[String], has_system_headers: bool) -> Self {
        let mut paths: Vec<String> = headers.iter().map(|header| header.path.clone()).collect();
        let mut texts: Vec<JoinedText<'_>> = headers.par_iter().map(|header| JoinedText::of(&header.bytes)).collect();
        paths.push("the SDK's defines".to_owned());
        let defines: String =
            defines.iter().map(|define| format!("#define {}\n", define.replacen('=', " ", 1))).collect();
        texts.push(JoinedText::of(defines.as_bytes()));
        let sources: Vec<Passages<'_>> = texts.par_iter().map(Passages::read).collect();

        let passages = || sources.par_iter().flat_map_iter(Passages::all);
        let known_types: FxHashSet<&str> = passages().flat_map_iter(declared_types).collect();
        let instantiations: Vec<Instantiation<'_>> = passages().flat_map_iter(instantiations).collect();
        let with_unknown_types =
            instantiations.iter().filter(|found| found.types.iter().any(|name| !known_types.contains(name)));
        let declarations: Vec<Declarations<'_>> = passages().map(Declarations::read).collect();
        let outside = if has_system_headers { OutsideMacros::of(&sources, &declarations) } else { Default::default() };
        Self {
            paths,
            bodiless: bodiless(&declarations),
            extensible_classes: outside.classes,
            macro_arguments: outside.arguments,
            has_system_headers,
            mentions: mentions(&sources),
            pieces: Pieces::of(&sources, &outside.names),
            instantiated: instantiations.iter().map(|found| found.template.to_owned()).collect(),
            instantiated_with_unknown_types: with_unknown_types.map(|found| found.template.to_owned()).collect(),
            opens_std: known_types.contains("std"),
        }
    }

    /// Whether a header has this word, or its macros can paste it.
    pub(super) fn has(&self, name: &str) -> bool {
        self.mentions.contains_key(name) || self.pieces.spelling(name).is_some()
    }

    /// The argument from which a macro of the system may have made `name`, as `verbose` for `FLAGS_verbose`.
    pub(super) fn macro_argument_in<'n>(&self, name: &'n str) -> Option<&'n str> {
        let halves = (1..name.len()).filter_map(|at| name.split_at_checked(at));
        // One or two letters are at an end of too many names by chance.
        let ends = halves.flat_map(|(start, end)| {
            let is_cut_at_underscore = start.ends_with('_') || end.starts_with('_');
            [start, end].into_iter().filter(move |half| half.len() > 2 || is_cut_at_underscore)
        });
        ends.chain([name]).find(|half| self.macro_arguments.contains(*half))
    }

    /// Of the headers that have the last of `names`, the one that has most of the others, and says most of its class.
    pub(super) fn likeliest_header(&self, names: &[&str]) -> &str {
        let words: Vec<&str> = names.iter().flat_map(|name| self.as_written(name)).collect();
        let count = |word: &str, header: usize| {
            let found = self.mentions_of(word).iter().find(|mentions| mentions.header == header);
            found.map_or(0, |mentions| mentions.count)
        };
        let class = words.iter().rev().nth(1).copied().unwrap_or_default();
        let score = |header: &usize| {
            let words_present = words.iter().filter(|word| count(word, *header) > 0).count();
            (words_present, count(class, *header))
        };
        let candidates = self.mentions_of(words.last().copied().unwrap_or_default()).iter().rev();
        candidates.map(|mentions| mentions.header).max_by_key(score).map_or("", |header| &self.paths[header])
    }

    /// The name itself, or the pieces that it is pasted from.
    fn as_written<'a>(&self, name: &'a str) -> Vec<&'a str> {
        if self.mentions.contains_key(name) { vec![name] } else { self.pieces.spelling(name).unwrap_or_default() }
    }

    fn mentions_of(&self, word: &str) -> &[Mentions] {
        self.mentions.get(word).map_or(&[], Vec::as_slice)
    }
}

/// What the shipped headers show of the macros that the system's headers define.
#[derive(Default)]
struct OutsideMacros<'a> {
    names: FxHashSet<&'a str>,
    arguments: FxHashSet<String>,
    classes: FxHashSet<String>,
}

impl<'a> OutsideMacros<'a> {
    fn of(sources: &[Passages<'a>], declarations: &[Declarations<'a>]) -> Self {
        let shipped: FxHashSet<&str> = sources.iter().flat_map(|it| &it.macros).map(|defined| defined.name).collect();
        let is_outside = |call: &&MacroCall<'_>| {
            !shipped.contains(call.name) && !call.name.starts_with('_') && call.name != "static_assert"
        };
        let declaring = || declarations.iter().flat_map(|found| &found.declaring_calls).filter(is_outside);
        let naming = declarations.iter().flat_map(|found| &found.naming_calls).filter(is_outside);
        let arguments = declaring().flat_map(|call| &call.arguments).filter(|word| is_type_name(word));
        Self {
            names: declaring().chain(naming).map(|call| call.name).collect(),
            arguments: arguments.map(|word| (*word).to_owned()).collect(),
            classes: declarations.iter().flat_map(|found| &found.classes).map(|name| (*name).to_owned()).collect(),
        }
    }
}

fn bodiless(declarations: &[Declarations<'_>]) -> FxHashSet<String> {
    let mut balance: FxHashMap<&str, i64> = FxHashMap::default();
    for found in declarations {
        let declared = found.bodiless.iter().map(|name| (name, 1));
        for (name, step) in declared.chain(found.defined_later.iter().map(|name| (name, -1))) {
            *balance.entry(name).or_default() += step;
        }
    }
    balance.into_iter().filter(|(_, undefined)| *undefined > 0).map(|(name, _)| name.to_owned()).collect()
}

fn mentions(sources: &[Passages<'_>]) -> FxHashMap<String, Vec<Mentions>> {
    let counts_by_header: Vec<FxHashMap<&str, usize>> = sources.par_iter().map(word_counts).collect();
    let mut mentions: FxHashMap<&str, Vec<Mentions>> = FxHashMap::default();
    for (header, counts) in counts_by_header.into_iter().enumerate() {
        for (word, count) in counts {
            mentions.entry(word).or_default().push(Mentions { header, count });
        }
    }
    mentions.into_iter().map(|(word, mentions)| (word.to_owned(), mentions)).collect()
}

fn word_counts<'a>(source: &Passages<'a>) -> FxHashMap<&'a str, usize> {
    // A macro's name counts, since a function may stand behind it under the same name.
    let macro_names = source.macros.iter().map(|definition| definition.name);
    let mut counts = FxHashMap::default();
    for word in source.all().flatten().filter_map(Term::word).chain(macro_names) {
        *counts.entry(word).or_default() += 1;
    }
    counts
}

/// The names of classes, enums and namespaces. An export macro may stand before such a name, so two words count.
fn declared_types<'a>(tokens: &[Term<'a>]) -> Vec<&'a str> {
    let mut names = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let declares = matches!(token, Term::Word("class" | "struct" | "union" | "enum" | "namespace"));
        let only_uses = matches!(tokens[..at].last(), Some(Term::Word("template" | "using")));
        if declares && !only_uses {
            names.extend(tokens[at + 1..].iter().take(2).map_while(Term::word));
        }
    }
    names
}

/// `extern` itself is often hidden in a macro, so this finds each `template` that starts no declaration of one.
fn instantiations<'a>(tokens: &[Term<'a>]) -> Vec<Instantiation<'a>> {
    let mut found = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let after = &tokens[at + 1..];
        let qualifies_a_member = matches!(tokens[..at].last(), Some(Term::Mark(':' | '.' | '>')));
        if *token == Term::Word("template") && !qualifies_a_member && after.first() != Some(&Term::Mark('<')) {
            let statement = after.split(|token| *token == Term::Mark(';')).next().unwrap_or_default();
            found.extend(instantiation(statement));
        }
    }
    found
}

/// Reads `class Box<Item>` or `Box<int> wrap<Item>(Item)`. The template is the last name before a `<` or `(`.
fn instantiation<'a>(statement: &[Term<'a>]) -> Option<Instantiation<'a>> {
    let mut template = None;
    let mut types = Vec::new();
    let mut depth = 0_usize;
    for (at, token) in statement.iter().enumerate() {
        let is_standard = statement[..at].ends_with(&[Term::Word("std"), Term::Mark(':'), Term::Mark(':')]);
        let opens = matches!(statement.get(at + 1), Some(Term::Mark('<' | '(')));
        match *token {
            Term::Mark('<' | '(') => depth += 1,
            Term::Mark('>' | ')') => depth = depth.saturating_sub(1),
            Term::Word(word) if depth == 0 && opens => template = Some(word),
            Term::Word(word) if depth > 0 && !is_standard && is_type_name(word) => types.push(word),
            _ => {}
        }
    }
    Some(Instantiation { template: template?, types })
}

fn is_type_name(word: &str) -> bool {
    let width = word.trim_start_matches('u').strip_prefix("int").and_then(|rest| rest.strip_suffix("_t"));
    let is_builtin_alias = word == "size_t" || matches!(width, Some("8" | "16" | "32" | "64" | "ptr" | "max"));
    word != "std" && !is_keyword(word) && !is_builtin_alias && !word.starts_with(|c: char| c.is_ascii_digit())
}
