//! Follows a switch through the declarations: from the branches and macros that `conditions` found it to change, to
//! the typedefs, constants and types in them, and from those to whatever uses them.
//!
//! ```text
//! #ifdef WIDE                   the branch tests WIDE
//! #define BITS 64               so BITS has two readings,
//! #else ...
//! using Word = Int<BITS>;       and so has Word,
//! struct Row { Word id; };      and so has the layout of Row
//! ```

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Survey;
use super::conditions::{Causes, Conditions, Spot};
use super::lexer::is_word;
use super::macros::repeat;
use super::outline::Declaration;
use super::statement::Kind;

/// A declaration, and the index of its header.
#[derive(Clone, Copy)]
pub(super) struct Located<'s, 'h> {
    pub header: usize,
    pub declaration: &'s Declaration<'h>,
}

impl Located<'_, '_> {
    fn spot(self) -> Spot {
        Spot { header: self.header, branch: self.declaration.branch }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Name<'s, 'h> {
    name: &'h str,
    scope: &'s [&'h str],
}

impl<'s, 'h> Name<'s, 'h> {
    fn of(declaration: &'s Declaration<'h>) -> Self {
        Self { name: declaration.name, scope: &declaration.scope }
    }
}

pub(super) struct Influence<'s, 'h> {
    survey: &'s Survey<'h>,
    conditions: Conditions<'s, 'h>,
    /// What changes a typedef, a constant or a type: by its name, and then by its scope.
    names: FxHashMap<&'h str, BTreeMap<&'s [&'h str], Causes<'h>>>,
    /// The declarations under a switch that share a name.
    namesakes: FxHashMap<Name<'s, 'h>, Vec<Located<'s, 'h>>>,
}

impl<'s, 'h> Influence<'s, 'h> {
    /// Traces the standard and the `watched` macros.
    pub(super) fn trace(survey: &'s Survey<'h>, watched: &[&'h str]) -> Self {
        let conditions = Conditions::trace(survey, watched);
        let mut influence = Self { survey, conditions, names: FxHashMap::default(), namesakes: FxHashMap::default() };
        influence.gather_namesakes();
        repeat(|| influence.spread_to_names());
        influence
    }

    pub(super) fn declarations(&self) -> impl Iterator<Item = Located<'s, 'h>> + use<'s, 'h> {
        let outlines = self.survey.outlines.iter().enumerate();
        outlines.flat_map(|(header, outline)| {
            outline.declarations.iter().map(move |declaration| Located { header, declaration })
        })
    }

    /// What changes a declaration itself: a condition within it, another reading of it, or a word that it uses.
    pub(super) fn on(&self, located: Located<'s, 'h>) -> Causes<'h> {
        if let Declaration { kind: Kind::Field, name: "", words, .. } = located.declaration
            && !self.conditions.macros.may_declare_field(words[0])
        {
            return Causes::default();
        }
        let mut causes = self.on_readings(located);
        if !self.has_twin(located) {
            for cut in &located.declaration.cuts {
                causes.add(self.conditions.on_test(Spot { header: located.header, branch: *cut }));
            }
        }
        if located.declaration.kind == Kind::Packing {
            causes.add(&self.on_presence(located));
        }
        causes.add(&self.on_words(located.declaration));
        causes
    }

    /// What decides whether a declaration is there at all.
    pub(super) fn on_presence(&self, located: Located<'s, 'h>) -> Causes<'h> {
        self.conditions.on_reaching(located.spot())
    }

    /// The switches that choose between this declaration and a different one of the same name.
    fn on_readings(&self, located: Located<'s, 'h>) -> Causes<'h> {
        let mut causes = Causes::default();
        for other in self.alternatives(located) {
            // The members of two classes are not compared, so two classes always differ.
            if located.declaration.kind == Kind::Type || !self.read_alike(located.declaration, other.declaration) {
                let for_other = self.conditions.on_choosing(other.spot(), located.spot());
                causes.add(&self.conditions.on_choosing(located.spot(), other.spot()).shared_with(&for_other));
            }
        }
        causes
    }

    /// Whether another branch has the same member, with only `noexcept` or an initial value changed. A field that is
    /// repeated word for word is no twin, since then it is the order that differs.
    fn has_twin(&self, located: Located<'s, 'h>) -> bool {
        let this = located.declaration;
        let is_twin = |other: &Declaration<'h>| {
            self.read_alike(this, other) && (this.kind == Kind::Virtual || this.words != other.words)
        };
        matches!(this.kind, Kind::Virtual | Kind::Field)
            && self.alternatives(located).any(|other| is_twin(other.declaration))
    }

    /// Whether it is a class that stands in for a typedef, as one does for `std::string_view` before C++17.
    pub(super) fn is_stand_in(&self, located: Located<'s, 'h>) -> bool {
        located.declaration.kind == Kind::Type
            && self.alternatives(located).any(|other| other.declaration.kind == Kind::Alias)
    }

    /// The declarations that stand in this one's place in another branch.
    fn alternatives(&self, this: Located<'s, 'h>) -> impl Iterator<Item = Located<'s, 'h>> {
        let namesakes = self.namesakes.get(&Name::of(this.declaration)).into_iter().flatten().copied();
        namesakes.filter(move |other| self.excludes(this, *other))
    }

    fn excludes(&self, one: Located<'s, 'h>, other: Located<'s, 'h>) -> bool {
        let (first, second) = (one.declaration, other.declaration);
        let may_overload = first.is_template || matches!(first.kind, Kind::Prototype | Kind::Inline | Kind::Virtual);
        if one.header != other.header {
            return !may_overload;
        }
        if !may_overload {
            return first.branch != second.branch;
        }
        let branches = &self.survey.outlines[one.header].branches;
        let opening_if = |outer, inner| branches.between(outer, inner).last().map(|id| branches.all()[id].first);
        let if_of_first = opening_if(second.branch, first.branch);
        if_of_first.is_some() && if_of_first == opening_if(first.branch, second.branch)
    }

    fn read_alike(&self, one: &Declaration<'h>, other: &Declaration<'h>) -> bool {
        let reading = |declaration| self.conditions.macros.without_idle(&without_default_values(declaration));
        one.kind == other.kind && reading(one) == reading(other)
    }

    fn on_words(&self, declaration: &Declaration<'h>) -> Causes<'h> {
        let mut causes = Causes::default();
        let is_changed = |word: &&str| {
            is_word(word) && (self.names.contains_key(word) || self.conditions.on_expansion(word).is_some())
        };
        if !declaration.words.iter().any(is_changed) {
            return causes;
        }
        let words = without_default_values(declaration);
        for (index, word) in words.iter().enumerate() {
            if let Some(of_macro) = self.conditions.on_expansion(word) {
                causes.add(of_macro);
            }
            let Some(scopes) = self.names.get(word).filter(|_| *word != declaration.name) else { continue };
            for (scope, of_name) in scopes {
                let is_meant = match words[..index] {
                    [.., qualifier, "::"] => scope.last() == Some(&qualifier),
                    _ => declaration.scope.starts_with(scope),
                };
                if is_meant {
                    causes.add(of_name);
                }
            }
        }
        causes
    }

    fn gather_namesakes(&mut self) {
        for located in self.declarations() {
            let Declaration { kind, name, .. } = located.declaration;
            let can_have_readings = !name.is_empty() && !matches!(kind, Kind::Namespace | Kind::Include);
            if can_have_readings && !self.on_presence(located).is_empty() {
                self.namesakes.entry(Name::of(located.declaration)).or_default().push(located);
            }
        }
    }

    fn spread_to_names(&mut self) -> bool {
        let mut grew = false;
        for located in self.declarations() {
            let declaration = located.declaration;
            let changed = match declaration.kind {
                Kind::Alias | Kind::Constant | Kind::Type => Some((&declaration.name, &declaration.scope[..])),
                // A member changes its class.
                Kind::Field | Kind::Virtual => declaration.scope.split_last(),
                _ => None,
            };
            let Some((name, scope)) = changed else { continue };
            let causes = self.on(located);
            if !causes.is_empty() {
                grew |= self.names.entry(name).or_default().entry(scope).or_default().add(&causes);
            }
        }
        grew
    }
}

/// The value that a field starts with, or that an argument defaults to, is no part of a layout or a symbol.
fn without_default_values<'h>(declaration: &Declaration<'h>) -> Vec<&'h str> {
    if !matches!(declaration.kind, Kind::Field | Kind::Prototype | Kind::Virtual) {
        return declaration.words.to_vec();
    }
    let parts = declaration.words.split(|word| *word == ",");
    parts.flat_map(|part| part.iter().copied().take_while(|word| !["=", "{"].contains(word))).collect()
}
