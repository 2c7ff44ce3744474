//! Names that macros paste together with `##`, and that are therefore no word of any header.
//!
//! Macros are not expanded, since that needs one choice of `#if` branches. Instead, each word that can get to a `##`
//! is a piece, and a name counts if it is a few such pieces in a row.

use rustc_hash::{FxHashMap, FxHashSet};

use super::passages::{Macro, Passages, Term};

/// With more, short pieces would spell nearly any name.
const MAX_PIECES: usize = 7;

pub(super) struct Pieces(FxHashSet<String>);

impl Pieces {
    /// The `outside` macros are those of the system's headers, any of which may paste.
    pub(super) fn of<'a>(sources: &[Passages<'a>], outside: &FxHashSet<&'a str>) -> Self {
        let macros: Vec<&Macro<'_>> = sources.iter().flat_map(|source| &source.macros).collect();
        let pasting = pasting_macros(&macros, outside);
        let mut pieces: FxHashSet<&str> = FxHashSet::default();
        for source in sources {
            pieces.extend(arguments(&source.code, |name| pasting.contains(name)));
        }
        for definition in macros.iter().filter(|definition| pasting.contains(definition.name)) {
            pieces.extend(pieces_in(definition, &pasting));
        }
        add_expansions(&mut pieces, &macros);
        Self(pieces.into_iter().map(str::to_owned).collect())
    }

    /// The fewest pieces that spell `name`.
    pub(super) fn spelling<'a>(&self, name: &'a str) -> Option<Vec<&'a str>> {
        // For each length, the best spelling of the name's start.
        let mut best: Vec<Option<Vec<&str>>> = vec![None; name.len() + 1];
        best[0] = Some(Vec::new());
        for start in 0..name.len() {
            let Some(before) = best[start].clone().filter(|before| before.len() < MAX_PIECES) else { continue };
            for (end, known) in best.iter_mut().enumerate().skip(start + 1) {
                let Some(piece) = name.get(start..end).filter(|piece| self.0.contains(*piece)) else { continue };
                if known.as_ref().is_none_or(|known| known.len() > before.len() + 1) {
                    *known = Some([&before[..], &[piece]].concat());
                }
            }
        }
        best.pop().flatten()
    }
}

/// The macros that paste, or that use one that does.
fn pasting_macros<'a>(macros: &[&Macro<'a>], outside: &FxHashSet<&'a str>) -> FxHashSet<&'a str> {
    let mut users: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    let mut pending: Vec<&str> = outside.iter().copied().collect();
    for definition in macros {
        for word in definition.body.iter().filter_map(Term::word) {
            users.entry(word).or_default().push(definition.name);
        }
        if definition.body.contains(&Term::Paste) || calls_a_parameter(definition) {
            pending.push(definition.name);
        }
    }
    let mut pasting = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if pasting.insert(name) {
            pending.extend(users.get(name).into_iter().flatten());
        }
    }
    pasting
}

/// As in `#define COLOURS(X) X(red) X(green)`, where `X` may turn out to paste.
fn calls_a_parameter(definition: &Macro<'_>) -> bool {
    definition.body.windows(2).any(|pair| match pair {
        [Term::Word(name), Term::Mark('(')] => definition.parameters.contains(name),
        _ => false,
    })
}

/// The words that a macro itself pastes, or passes to one that may.
fn pieces_in<'a>(definition: &Macro<'a>, pasting: &FxHashSet<&str>) -> Vec<&'a str> {
    let may_paste = |name: &str| pasting.contains(name) || definition.parameters.contains(&name);
    let mut pieces = arguments(&definition.body, may_paste);
    for pair in definition.body.windows(2) {
        if let [Term::Word(word), Term::Paste] | [Term::Paste, Term::Word(word)] = pair {
            pieces.push(word);
        }
    }
    pieces.retain(|word| !definition.parameters.contains(word));
    pieces
}

/// The words between the parentheses of each call of a macro that `may_paste`.
fn arguments<'a>(tokens: &[Term<'a>], may_paste: impl Fn(&str) -> bool) -> Vec<&'a str> {
    let mut words = Vec::new();
    // How many parentheses are open, counted from the outermost such call.
    let mut depth = 0;
    for pair in tokens.windows(2) {
        match pair {
            [_, Term::Mark('(')] if depth > 0 => depth += 1,
            [Term::Word(name), Term::Mark('(')] if may_paste(name) => depth = 1,
            [_, Term::Mark(')')] if depth > 0 => depth -= 1,
            [_, Term::Word(word)] if depth > 0 => words.push(*word),
            _ => {}
        }
    }
    words
}

/// A piece that is a macro, such as a version suffix, may be expanded before it is pasted.
fn add_expansions<'a>(pieces: &mut FxHashSet<&'a str>, macros: &[&Macro<'a>]) {
    let mut by_name: FxHashMap<&str, Vec<&Macro<'a>>> = FxHashMap::default();
    for definition in macros {
        by_name.entry(definition.name).or_default().push(definition);
    }
    let mut pending: Vec<&str> = pieces.iter().copied().collect();
    while let Some(piece) = pending.pop() {
        for definition in by_name.get(piece).into_iter().flatten() {
            for word in definition.body.iter().filter_map(Term::word) {
                if !definition.parameters.contains(&word) && pieces.insert(word) {
                    pending.push(word);
                }
            }
        }
    }
}
