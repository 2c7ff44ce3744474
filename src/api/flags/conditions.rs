//! Follows a switch through the preprocessor: to the `#if` branches that test it, to the macros that those define, and
//! on to the branches that test such a macro.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::Survey;
use super::lexer::is_word;
use super::macros::{Definition, Macros, repeat};
use super::outline::Outline;
use super::source::BranchId;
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

impl Causes<'_> {
    /// Gives whether any was new.
    pub(super) fn add(&mut self, more: &Self) -> bool {
        let before = self.0.len();
        for (switch, origin) in &more.0 {
            self.0.entry(*switch).or_insert(*origin);
        }
        self.0.len() > before
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn shared_with(mut self, other: &Self) -> Self {
        self.0.retain(|switch, _| other.0.contains_key(switch));
        self
    }

    fn without_standards(mut self) -> Self {
        self.0.retain(|switch, _| matches!(switch, Switch::Macro(_)));
        self
    }
}

/// One branch of one header.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    pub header: usize,
    pub branch: BranchId,
}

pub(super) struct Conditions<'s, 'h> {
    survey: &'s Survey<'h>,
    pub macros: Macros<'s, 'h>,
    /// What decides whether and how a macro is defined.
    tested_macros: FxHashMap<&'h str, Causes<'h>>,
    /// What changes the code that a macro expands to.
    expanded_macros: FxHashMap<&'h str, Causes<'h>>,
    /// For each header and each of its branches, what that branch's own `#if` depends on.
    branches: Vec<Vec<Causes<'h>>>,
    /// For each header, what every `#include` of it depends on.
    inclusions: Vec<Causes<'h>>,
}

/// What a macro's definitions depend on.
#[derive(Default)]
struct OfMacro<'h> {
    when_tested: Causes<'h>,
    when_expanded: Causes<'h>,
}

impl<'s, 'h> Conditions<'s, 'h> {
    /// Traces the standard and the `watched` macros.
    pub(super) fn trace(survey: &'s Survey<'h>, watched: &[&'h str]) -> Self {
        let own_cause = |name: &&'h str| (*name, Causes(BTreeMap::from([(Switch::Macro(name), None)])));
        let no_causes = |outline: &Outline<'h>| vec![Causes::default(); outline.branches.all().len()];
        let mut conditions = Self {
            survey,
            macros: Macros::of(&survey.outlines),
            tested_macros: watched.iter().map(own_cause).collect(),
            expanded_macros: watched.iter().map(own_cause).collect(),
            branches: survey.outlines.iter().map(no_causes).collect(),
            inclusions: vec![Causes::default(); survey.headers.len()],
        };
        let mut grown_macros = watched.to_vec();
        repeat(|| {
            let mut grown_headers = conditions.spread_to_branches();
            grown_headers.extend(conditions.spread_to_inclusions());
            let affected = conditions.macros_affected(&grown_headers, &grown_macros);
            grown_macros = conditions.spread_to_macros(&affected);
            !grown_headers.is_empty() || !grown_macros.is_empty()
        });
        conditions
    }

    /// What the branch's own `#if` depends on.
    pub(super) fn on_test(&self, spot: Spot) -> &Causes<'h> {
        &self.branches[spot.header][spot.branch]
    }

    pub(super) fn on_expansion(&self, name: &str) -> Option<&Causes<'h>> {
        self.expanded_macros.get(name)
    }

    /// What decides whether the code at `spot` is read at all.
    pub(super) fn on_reaching(&self, spot: Spot) -> Causes<'h> {
        let mut causes = self.on_branches(spot.header, self.outline(spot).branches.enclosing(spot.branch));
        causes.add(&self.inclusions[spot.header]);
        causes
    }

    /// The same, without the conditions that `other` is under too.
    pub(super) fn on_choosing(&self, spot: Spot, other: Spot) -> Causes<'h> {
        if spot.header != other.header {
            return self.on_reaching(spot);
        }
        self.on_branches(spot.header, self.outline(spot).branches.between(other.branch, spot.branch))
    }

    fn outline(&self, spot: Spot) -> &'s Outline<'h> {
        &self.survey.outlines[spot.header]
    }

    fn on_branches(&self, header: usize, branches: impl Iterator<Item = BranchId>) -> Causes<'h> {
        let mut causes = Causes::default();
        for branch in branches {
            causes.add(&self.branches[header][branch]);
        }
        causes
    }

    /// Gives the headers in which a branch gained a cause.
    fn spread_to_branches(&mut self) -> BTreeSet<usize> {
        let mut grown = BTreeSet::new();
        for (header, outline) in self.survey.outlines.iter().enumerate() {
            for (id, branch) in outline.branches.all().iter().enumerate() {
                let mut causes = self.on_words_of_test(&branch.test, Origin { header, line: branch.line });
                if let Some(previous) = branch.previous {
                    causes.add(&self.branches[header][previous]);
                }
                if self.branches[header][id].add(&causes) {
                    grown.insert(header);
                }
            }
        }
        grown
    }

    fn on_words_of_test(&self, test: &[&'h str], here: Origin) -> Causes<'h> {
        let may_matter = |word: &&str| {
            self.tested_macros.contains_key(word) || self.macros.is_version(word) || word.starts_with("__cpp_")
        };
        if !test.iter().any(may_matter) {
            return Causes::default();
        }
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

    /// Gives the headers whose inclusion gained a cause.
    fn spread_to_inclusions(&mut self) -> Vec<usize> {
        let mut grown = Vec::new();
        for (index, header) in self.survey.headers.iter().enumerate() {
            let on_each = header.included_from.iter().map(|include| self.on_include(include.header, include.line));
            let on_all = on_each.reduce(|all, next| all.shared_with(&next)).unwrap_or_default();
            if self.inclusions[index].add(&on_all) {
                grown.push(index);
            }
        }
        grown
    }

    fn on_include(&self, header: usize, line: usize) -> Causes<'h> {
        let declarations = &self.survey.outlines[header].declarations;
        match declarations.binary_search_by_key(&line, |declaration| declaration.line) {
            Ok(index) => self.on_reaching(Spot { header, branch: declarations[index].branch }),
            Err(_) => Causes::default(),
        }
    }

    /// The macros that are defined in one of `headers`, or that use one of `macros`.
    fn macros_affected(&self, headers: &BTreeSet<usize>, macros: &[&'h str]) -> BTreeSet<&'h str> {
        let defined = headers.iter().flat_map(|header| &self.survey.outlines[*header].macros);
        let users = macros.iter().flat_map(|name| self.macros.users_of(name));
        defined.map(|definition| definition.name).chain(users.copied()).collect()
    }

    /// Gives those of `names` that gained a cause.
    fn spread_to_macros(&mut self, names: &BTreeSet<&'h str>) -> Vec<&'h str> {
        let mut grown = Vec::new();
        for name in names {
            let OfMacro { when_tested, when_expanded } = self.on_definitions(name, &self.macros.definitions[name]);
            let mut grew = false;
            if !when_tested.is_empty() {
                grew |= self.tested_macros.entry(name).or_default().add(&when_tested);
            }
            if !when_expanded.is_empty() {
                grew |= self.expanded_macros.entry(name).or_default().add(&when_expanded);
            }
            if grew {
                grown.push(*name);
            }
        }
        grown
    }

    /// A test of the macro depends on its body and on whether it is defined. An expansion depends on its body and on
    /// which definition is chosen.
    fn on_definitions(&self, name: &str, definitions: &[Definition<'s, 'h>]) -> OfMacro<'h> {
        let spot =
            |definition: &Definition<'_, '_>| Spot { header: definition.header, branch: definition.source.branch };
        let first = spot(&definitions[0]);
        let mut when_tested = Causes::default();
        let mut when_expanded = Causes::default();
        let mut whether_defined = Causes::default();
        let mut which_definition = Causes::default();
        for definition in definitions {
            when_tested.add(&causes_of_words(&self.tested_macros, &definition.source.body));
            when_expanded.add(&causes_of_words(&self.expanded_macros, &definition.body));
            whether_defined.add(&self.on_reaching(spot(definition)));
            which_definition.add(&self.on_choosing(spot(definition), first));
            which_definition.add(&self.on_choosing(first, spot(definition)));
        }
        if definitions.iter().any(is_graded) {
            whether_defined = whether_defined.without_standards();
        }
        // Most macros that follow the standard only spell a keyword in the way of its time.
        if !definitions.iter().any(has_type_or_size) {
            which_definition = which_definition.without_standards();
        }
        when_tested.add(&whether_defined);
        if !which_definition.is_empty() && self.macros.has_several_readings(name) {
            when_expanded.add(&which_definition);
        }
        OfMacro { when_tested, when_expanded }
    }
}

fn causes_of_words<'h>(macros: &FxHashMap<&'h str, Causes<'h>>, words: &[&'h str]) -> Causes<'h> {
    let mut causes = Causes::default();
    for of_macro in words.iter().filter_map(|word| macros.get(word)) {
        causes.add(of_macro);
    }
    causes
}

fn has_type_or_size(definition: &Definition<'_, '_>) -> bool {
    const TYPE_WORDS: [&str; 9] = ["::", "bool", "char", "double", "float", "int", "long", "short", "unsigned"];
    let body = &definition.body[..];
    let is_size = matches!(body, [only] if !is_word(only));
    let is_call = body.contains(&"(") && !body.contains(&";");
    let names_type = body.iter().any(|word| TYPE_WORDS.contains(word) || word.ends_with("_t"));
    is_size || (names_type && !is_call)
}

/// Whether it is a number that tells standards apart, such as 11 or 14. Which of them a test asks for is not followed.
fn is_graded(definition: &Definition<'_, '_>) -> bool {
    matches!(definition.body[..], [number] if number.parse::<u32>().is_ok_and(|value| value > 1))
}
