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

use rustc_hash::{FxHashMap, FxHashSet};

use super::Survey;
use super::outline::{Declaration, Outline};
use super::source::{BranchId, Macro};
use super::statement::{Kind, significant};
use super::switch::{Switch, standards_tested};

/// A chain of definitions is followed for so many passes over the headers.
const MAX_PASSES: usize = 12;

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

pub(super) struct Influence<'s, 'h> {
    survey: &'s Survey<'h>,
    /// The macros that expand to nothing but attributes and the like, whichever definition holds.
    idle_macros: FxHashSet<&'h str>,
    /// What decides whether and how a macro is defined.
    tested_macros: FxHashMap<&'h str, Causes<'h>>,
    /// What changes the code that a macro expands to.
    expanded_macros: FxHashMap<&'h str, Causes<'h>>,
    /// For each header and each of its branches, what that branch's own tests depend on.
    branches: Vec<Vec<Causes<'h>>>,
    /// What changes a typedef, a constant or a type: by its name, and then by its scope.
    names: FxHashMap<&'h str, BTreeMap<&'s [&'h str], Causes<'h>>>,
    /// The declarations under a switch that share a name.
    namesakes: FxHashMap<&'h str, Vec<Located<'s, 'h>>>,
}

impl<'s, 'h> Influence<'s, 'h> {
    pub(super) fn trace(survey: &'s Survey<'h>, macros: &[&'h str]) -> Self {
        let own_cause = |name: &&'h str| (*name, Causes(BTreeMap::from([(Switch::Macro(name), None)])));
        let no_causes = |outline: &Outline<'h>| vec![Causes::default(); outline.branches.all().len()];
        let definitions = definitions(survey);
        let mut influence = Self {
            survey,
            idle_macros: idle_macros(&definitions),
            tested_macros: macros.iter().map(own_cause).collect(),
            expanded_macros: macros.iter().map(own_cause).collect(),
            branches: survey.outlines.iter().map(no_causes).collect(),
            names: FxHashMap::default(),
            namesakes: FxHashMap::default(),
        };
        let version_macros = version_macros(&definitions);
        repeat(|| {
            let branches_grew = influence.spread_to_branches(&version_macros);
            influence.spread_to_macros(&definitions) || branches_grew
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

    /// Whether another branch has the same virtual, as when only `noexcept` differs.
    fn has_twin(&self, located: Located<'s, 'h>) -> bool {
        located.declaration.kind == Kind::Virtual
            && self.alternatives(located).any(|other| self.read_alike(located.declaration, other.declaration))
    }

    /// The declarations that stand in this one's place in another branch.
    fn alternatives(&self, this: Located<'s, 'h>) -> impl Iterator<Item = Located<'s, 'h>> {
        let namesakes = self.namesakes.get(this.declaration.name).into_iter().flatten().copied();
        namesakes.filter(move |other| other.declaration.scope == this.declaration.scope && self.excludes(this, *other))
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
        one.kind == other.kind && self.without_idle_macros(&one.words) == self.without_idle_macros(&other.words)
    }

    fn without_idle_macros(&self, words: &[&'h str]) -> Vec<&'h str> {
        words.iter().copied().filter(|word| !self.idle_macros.contains(word)).collect()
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

    fn spread_to_branches(&mut self, version_macros: &FxHashSet<&str>) -> bool {
        let mut grew = false;
        for (header, outline) in self.survey.outlines.iter().enumerate() {
            for (branch, causes) in outline.branches.all().iter().zip(&mut self.branches[header]) {
                let here = Some(Origin { header, line: branch.line });
                let years = standards_tested(&branch.tests, |word| version_macros.contains(word));
                let mut tested = Causes(years.into_iter().map(|year| (Switch::Standard(year), here)).collect());
                for of_macro in branch.tests.iter().filter_map(|word| self.tested_macros.get(word)) {
                    tested.0.extend(of_macro.0.iter().map(|(switch, origin)| (*switch, origin.or(here))));
                }
                grew |= causes.add(&tested);
            }
        }
        grew
    }

    fn spread_to_macros(&mut self, definitions: &Definitions<'_, 'h>) -> bool {
        let mut grew = false;
        for (name, readings) in definitions {
            let first_body = self.without_idle_macros(&readings[0].body);
            let has_several = readings.iter().any(|reading| self.without_idle_macros(&reading.body) != first_body);
            for Definition { header, source, body } in readings {
                let chosen_by = self.on_branch(*header, source.branch);
                let mut tested = causes_of_words(&self.tested_macros, &source.body);
                tested.add(&chosen_by);
                grew |= record(&mut self.tested_macros, name, &tested);

                let mut expanded = causes_of_words(&self.expanded_macros, body);
                if has_several {
                    expanded.add(&chosen_by);
                }
                grew |= record(&mut self.expanded_macros, name, &expanded);
            }
        }
        grew
    }

    fn gather_namesakes(&mut self) {
        for located in self.declarations() {
            let Declaration { kind, name, .. } = located.declaration;
            let can_have_readings = !name.is_empty() && !matches!(kind, Kind::Field | Kind::Namespace | Kind::Include);
            if can_have_readings && !self.on_presence(located).0.is_empty() {
                self.namesakes.entry(name).or_default().push(located);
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

/// Runs `pass` until it finds nothing new.
fn repeat(mut pass: impl FnMut() -> bool) {
    for _ in 0..MAX_PASSES {
        if !pass() {
            break;
        }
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

/// One `#define`.
struct Definition<'s, 'h> {
    header: usize,
    source: &'s Macro<'h>,
    /// The words that can bear on a layout or a symbol.
    body: Vec<&'h str>,
}

/// By the macro's name.
type Definitions<'s, 'h> = BTreeMap<&'h str, Vec<Definition<'s, 'h>>>;

fn definitions<'s, 'h>(survey: &'s Survey<'h>) -> Definitions<'s, 'h> {
    let mut definitions = Definitions::new();
    for (header, outline) in survey.outlines.iter().enumerate() {
        for source in &outline.macros {
            let body = significant(&source.body).into_iter().map(|index| source.body[index]).collect();
            definitions.entry(source.name).or_default().push(Definition { header, source, body });
        }
    }
    definitions
}

fn idle_macros<'h>(definitions: &Definitions<'_, 'h>) -> FxHashSet<&'h str> {
    let mut idle = FxHashSet::default();
    repeat(|| {
        let before = idle.len();
        for (name, readings) in definitions {
            if readings.iter().flat_map(|reading| &reading.body).all(|word| idle.contains(word)) {
                idle.insert(*name);
            }
        }
        idle.len() > before
    });
    idle
}

/// `__cplusplus`, and the macros that are defined as just that.
fn version_macros<'h>(definitions: &Definitions<'_, 'h>) -> FxHashSet<&'h str> {
    let is_version =
        |reading: &Definition<'_, 'h>| matches!(reading.body[..], ["__cplusplus"] | ["(", "__cplusplus", ")"]);
    let aliases = definitions.iter().filter(|(_, readings)| readings.iter().any(is_version));
    aliases.map(|(name, _)| *name).chain(["__cplusplus"]).collect()
}
