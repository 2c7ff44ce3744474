//! Follows a switch through the headers: from the `#if` that tests it to the macros, typedefs, constants and types
//! that it changes, and from those to whatever uses them.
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
use super::lexer::is_word;
use super::macros::{Definition, Macros, repeat};
use super::outline::{Declaration, Outline};
use super::source::BranchId;
use super::statement::Kind;
use super::switch::{Switch, standards_tested};

/// The `#if` at which an influence starts.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub header: usize,
    pub line: usize,
}

/// The switches that bear on something. One that is used as a value, and not tested, has no origin.
#[derive(Clone, Default)]
pub(super) struct Causes<'h>(pub BTreeMap<Switch<'h>, Option<Origin>>);

impl<'h> Causes<'h> {
    /// Gives whether any was new.
    pub(super) fn add(&mut self, more: &Self) -> bool {
        let before = self.0.len();
        for (switch, origin) in &more.0 {
            self.0.entry(*switch).or_insert(*origin);
        }
        self.0.len() > before
    }

    fn without_standards_if(mut self, condition: bool) -> Self {
        self.0.retain(|switch, _| !(condition && matches!(switch, Switch::Standard(_))));
        self
    }

    fn shared_with(mut self, other: &Self) -> Self {
        self.0.retain(|switch, _| other.0.contains_key(switch));
        self
    }
}

/// A declaration, and the index of its header.
#[derive(Clone, Copy)]
pub(super) struct Located<'s, 'h> {
    pub header: usize,
    pub declaration: &'s Declaration<'h>,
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
    macros: &'s Macros<'s, 'h>,
    /// What decides whether and how a macro is defined.
    tested_macros: FxHashMap<&'h str, Causes<'h>>,
    /// What changes the code that a macro expands to.
    expanded_macros: FxHashMap<&'h str, Causes<'h>>,
    /// For each header and each of its branches, what that branch's own tests depend on.
    branches: Vec<Vec<Causes<'h>>>,
    /// What changes a typedef, a constant or a type: by its name, and then by its scope.
    names: FxHashMap<&'h str, BTreeMap<&'s [&'h str], Causes<'h>>>,
    /// The declarations under a switch that share a name.
    namesakes: FxHashMap<Name<'s, 'h>, Vec<Located<'s, 'h>>>,
}

impl<'s, 'h> Influence<'s, 'h> {
    /// Traces the standard and the `watched` macros.
    pub(super) fn trace(survey: &'s Survey<'h>, macros: &'s Macros<'s, 'h>, watched: &[&'h str]) -> Self {
        let own_cause = |name: &&'h str| (*name, Causes(BTreeMap::from([(Switch::Macro(name), None)])));
        let no_causes = |outline: &Outline<'h>| vec![Causes::default(); outline.branches.all().len()];
        let mut influence = Self {
            survey,
            macros,
            tested_macros: watched.iter().map(own_cause).collect(),
            expanded_macros: watched.iter().map(own_cause).collect(),
            branches: survey.outlines.iter().map(no_causes).collect(),
            names: FxHashMap::default(),
            namesakes: FxHashMap::default(),
        };
        repeat(|| {
            let branches_grew = influence.spread_to_branches();
            influence.spread_to_macros() || branches_grew
        });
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
        let mut causes = self.on_readings(located);
        if !self.has_twin(located) {
            for cut in &located.declaration.cuts {
                causes.add(&self.branches[located.header][*cut]);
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
        self.on_branch(located.header, located.declaration.branch)
    }

    fn on_branch(&self, header: usize, branch: BranchId) -> Causes<'h> {
        let mut causes = self.on_branch_within(header, branch);
        let inclusions = self.survey.headers[header].included_from.iter();
        let on_each = inclusions.map(|inclusion| self.on_include(inclusion.header, inclusion.line));
        causes.add(&on_each.reduce(|all, next| all.shared_with(&next)).unwrap_or_default());
        causes
    }

    fn on_branch_within(&self, header: usize, branch: BranchId) -> Causes<'h> {
        let mut causes = Causes::default();
        for enclosing in self.survey.outlines[header].branches.enclosing(branch) {
            causes.add(&self.branches[header][enclosing]);
        }
        causes
    }

    fn on_include(&self, header: usize, line: usize) -> Causes<'h> {
        let declarations = &self.survey.outlines[header].declarations;
        match declarations.binary_search_by_key(&line, |declaration| declaration.line) {
            Ok(index) => self.on_branch_within(header, declarations[index].branch),
            Err(_) => Causes::default(),
        }
    }

    /// The switches that choose between this declaration and a different one of the same name.
    fn on_readings(&self, located: Located<'s, 'h>) -> Causes<'h> {
        let mut causes = Causes::default();
        for other in self.alternatives(located) {
            // The members of two classes are not compared, so two classes always differ.
            if located.declaration.kind == Kind::Type || !self.read_alike(located.declaration, other.declaration) {
                causes.add(&self.on_presence(located).shared_with(&self.on_presence(other)));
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
        let reading = |declaration| self.macros.without_idle(&without_default_values(declaration));
        one.kind == other.kind && reading(one) == reading(other)
    }

    fn on_words(&self, declaration: &Declaration<'h>) -> Causes<'h> {
        let mut causes = Causes::default();
        let words = without_default_values(declaration);
        for (index, word) in words.iter().enumerate() {
            if let Some(of_macro) = self.expanded_macros.get(word) {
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

    fn spread_to_branches(&mut self) -> bool {
        let mut grew = false;
        for (header, outline) in self.survey.outlines.iter().enumerate() {
            for (id, branch) in outline.branches.all().iter().enumerate() {
                let mut causes = self.on_test(&branch.test, Origin { header, line: branch.line });
                if let Some(previous) = branch.previous {
                    causes.add(&self.branches[header][previous]);
                }
                grew |= self.branches[header][id].add(&causes);
            }
        }
        grew
    }

    fn on_test(&self, test: &[&'h str], here: Origin) -> Causes<'h> {
        let words = self.macros.deciding_words(test);
        let mut causes = causes_of_words(&self.tested_macros, &words);
        for year in standards_tested(&words, |word| self.macros.is_version(word)) {
            causes.0.insert(Switch::Standard(year), None);
        }
        for origin in causes.0.values_mut() {
            origin.get_or_insert(here);
        }
        causes
    }

    fn spread_to_macros(&mut self) -> bool {
        let macros = self.macros;
        let mut grew = false;
        for (name, readings) in &macros.definitions {
            for Definition { header, source, body } in readings {
                let chosen_by = self.on_branch(*header, source.branch);
                let mut tested = causes_of_words(&self.tested_macros, &source.body);
                let mut expanded = causes_of_words(&self.expanded_macros, body);
                if !chosen_by.0.is_empty() {
                    tested.add(&chosen_by.clone().without_standards_if(is_graded(readings)));
                    // Most macros that follow the standard only spell a keyword in the way of its time.
                    let is_cosmetic = !readings.iter().any(|reading| has_type_or_size(&reading.body));
                    if macros.has_several_readings(name) {
                        expanded.add(&chosen_by.without_standards_if(is_cosmetic));
                    }
                }
                grew |= record(&mut self.tested_macros, name, &tested);
                grew |= record(&mut self.expanded_macros, name, &expanded);
            }
        }
        grew
    }

    fn gather_namesakes(&mut self) {
        for located in self.declarations() {
            let Declaration { kind, name, .. } = located.declaration;
            let can_have_readings = !name.is_empty() && !matches!(kind, Kind::Namespace | Kind::Include);
            if can_have_readings && !self.on_presence(located).0.is_empty() {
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
            if !causes.0.is_empty() {
                grew |= self.names.entry(name).or_default().entry(scope).or_default().add(&causes);
            }
        }
        grew
    }
}

fn record<'h>(macros: &mut FxHashMap<&'h str, Causes<'h>>, name: &'h str, causes: &Causes<'h>) -> bool {
    !causes.0.is_empty() && macros.entry(name).or_default().add(causes)
}

fn causes_of_words<'h>(macros: &FxHashMap<&'h str, Causes<'h>>, words: &[&'h str]) -> Causes<'h> {
    let mut causes = Causes::default();
    for of_macro in words.iter().filter_map(|word| macros.get(word)) {
        causes.add(of_macro);
    }
    causes
}

/// The value that a field starts with, or that an argument defaults to, is no part of a layout or a symbol.
fn without_default_values<'h>(declaration: &Declaration<'h>) -> Vec<&'h str> {
    if !matches!(declaration.kind, Kind::Field | Kind::Prototype | Kind::Virtual) {
        return declaration.words.clone();
    }
    let parts = declaration.words.split(|word| *word == ",");
    parts.flat_map(|part| part.iter().copied().take_while(|word| !["=", "{"].contains(word))).collect()
}

/// Whether a macro's body names a type or a size.
fn has_type_or_size(body: &[&str]) -> bool {
    const TYPE_WORDS: [&str; 9] = ["::", "bool", "char", "double", "float", "int", "long", "short", "unsigned"];
    let is_declaration = body.contains(&"(") && !body.contains(&";");
    let is_size = matches!(body, [only] if !is_word(only));
    is_size || (!is_declaration && body.iter().any(|word| TYPE_WORDS.contains(word) || word.ends_with("_t")))
}

/// Whether a macro is a number that tells standards apart, such as 11 or 14. Which one a test asks for is not followed.
fn is_graded(readings: &[Definition<'_, '_>]) -> bool {
    readings.iter().any(|reading| matches!(reading.body[..], [number] if number.parse::<u32>().is_ok_and(|n| n > 1)))
}
