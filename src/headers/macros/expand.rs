//! The preprocessor's macro expansion, done for every definition at once.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::body::Body;
use super::list::{Alternative, Call, Spelling, Spellings, is_word, tokenize};
use super::{Expansion, MAX_ALTERNATIVES, MacroDefinition, Macros};
use crate::headers::scan::Operand;

// Macros that double their text with each level must end in an answer too.
const MAX_WORK: usize = 300_000;
const MAX_ALTERNATIVE_LENGTH: usize = 4096;
const MAX_DEPTH: usize = 128;

/// The different texts that some tokens can expand to, in the order of their definitions.
type Alternatives = IndexSet<Alternative, FxBuildHasher>;

/// A use of a macro: its name, and what stands in its parentheses if it is called.
#[derive(Clone, PartialEq, Eq, Hash)]
struct MacroUse {
    name: Spelling,
    arguments: Option<Spellings>,
}

pub(super) struct Expander<'a> {
    macros: &'a Macros,
    /// The definitions that hide all others of their names.
    in_force: &'a [MacroDefinition],
    /// The macros that are being expanded. None expands inside itself.
    active: Vec<Spelling>,
    /// Libraries such as Boost.Preprocessor reach the same use along very many ways.
    known: FxHashMap<MacroUse, Rc<Alternatives>>,
    depth: usize,
    work: usize,
    used_conditional: bool,
    is_cut_short: bool,
    consulted: FxHashSet<Spelling>,
}

impl<'a> Expander<'a> {
    pub(super) fn run(macros: &'a Macros, in_force: &'a [MacroDefinition], text: &str) -> Expansion {
        let mut expander = Self {
            macros,
            in_force,
            active: Vec::new(),
            known: FxHashMap::default(),
            depth: 0,
            work: 0,
            used_conditional: false,
            is_cut_short: false,
            consulted: FxHashSet::default(),
        };
        let alternatives = expander.expand(&tokenize(text));
        let mut operands: Vec<Operand> =
            alternatives.iter().filter_map(|tokens| Operand::parse(&tokens.concat())).collect();
        operands.retain(|operand| operand.spelling().is_some());
        Expansion {
            is_certain: alternatives.len() == 1 && !expander.used_conditional && !expander.is_cut_short,
            has_unreadable: operands.len() < alternatives.len(),
            is_cut_short: expander.is_cut_short,
            consulted: expander.consulted,
            operands,
        }
    }

    fn expand(&mut self, tokens: &[Spelling]) -> Alternatives {
        let Some(at) = (0..tokens.len()).find(|at| self.starts_with_use(&tokens[*at..])) else {
            return Alternatives::from_iter([tokens.into()]);
        };
        let mut alternatives = Alternatives::default();
        if self.depth == MAX_DEPTH || self.work > MAX_WORK {
            self.is_cut_short = true;
            return alternatives;
        }
        self.depth += 1;
        let (before, name, after) = (&tokens[..at], &tokens[at], &tokens[at + 1..]);
        let results = self.results_of(MacroUse { name: name.clone(), arguments: None });
        self.add_in_context(before, &results, after, &mut alternatives);
        if let Some(call) = Call::at_start_of(after) {
            let results = self.results_of(MacroUse { name: name.clone(), arguments: Some(call.inside.to_vec()) });
            self.add_in_context(before, &results, call.after, &mut alternatives);
        }
        self.depth -= 1;
        alternatives
    }

    fn starts_with_use(&mut self, tokens: &[Spelling]) -> bool {
        let is_called = tokens.get(1).is_some_and(|next| &**next == "(") && Call::at_start_of(&tokens[1..]).is_some();
        self.definitions(&tokens[0]).iter().any(|definition| is_called || !definition.takes_arguments())
    }

    fn definitions(&mut self, name: &Spelling) -> &'a [MacroDefinition] {
        if !is_word(name) || self.active.contains(name) {
            return &[];
        }
        if let Some(in_force) = self.in_force.iter().find(|definition| definition.define.name() == &**name) {
            return std::slice::from_ref(in_force);
        }
        self.consulted.insert(name.clone());
        self.macros.definitions(name)
    }

    /// Adds to `alternatives` each of a macro's `results`, between `before` and each expansion of `after`.
    fn add_in_context(
        &mut self,
        before: &[Spelling],
        results: &Alternatives,
        after: &[Spelling],
        alternatives: &mut Alternatives,
    ) {
        if results.is_empty() {
            return;
        }
        let endings = self.expand(after);
        let is_list_next = Call::at_start_of(after).is_some();
        for result in results {
            // The result may end in a macro that takes the following list, as in `CAT(PICK_, 1)(a, b)`.
            let ends_in_a_call = is_list_next && result.last().is_some_and(|last| self.can_take_arguments(last));
            if ends_in_a_call {
                let (start, callee) = result.split_at(result.len() - 1);
                for ending in self.expand(&[callee, after].concat()) {
                    self.add(alternatives, &[before, start, &ending]);
                }
            } else {
                for ending in &endings {
                    self.add(alternatives, &[before, result, ending]);
                }
            }
        }
    }

    fn can_take_arguments(&mut self, name: &Spelling) -> bool {
        self.definitions(name).iter().any(MacroDefinition::takes_arguments)
    }

    /// Adds the alternative that `parts` make together, unless that passes a limit.
    fn add(&mut self, alternatives: &mut Alternatives, parts: &[&[Spelling]]) {
        if self.work > MAX_WORK || alternatives.len() == MAX_ALTERNATIVES {
            self.is_cut_short = true;
            return;
        }
        let alternative: Alternative = parts.concat().into();
        if self.spend(&alternative) {
            alternatives.insert(alternative);
        }
    }

    /// Counts the work of making `tokens`, and says whether they are within the limits.
    fn spend(&mut self, tokens: &[Spelling]) -> bool {
        self.work += 1 + tokens.len();
        let length: usize = tokens.iter().map(|token| token.len()).sum();
        let is_within_limits = self.work <= MAX_WORK && length <= MAX_ALTERNATIVE_LENGTH;
        self.is_cut_short |= !is_within_limits;
        is_within_limits
    }

    /// What a use expands to, by each definition of its form.
    fn results_of(&mut self, used: MacroUse) -> Rc<Alternatives> {
        if let Some(known) = self.known.get(&used) {
            return known.clone();
        }
        let mut results = Alternatives::default();
        let definitions = self.definitions(&used.name);
        for definition in definitions.iter().filter(|it| it.takes_arguments() == used.arguments.is_some()) {
            self.used_conditional |= definition.define.conditional;
            let replacements = self.substitute(definition.body(), used.arguments.as_deref().unwrap_or_default());
            self.active.push(used.name.clone());
            for replacement in replacements {
                for result in self.expand(&replacement) {
                    self.add(&mut results, &[&result]);
                }
            }
            self.active.pop();
        }
        let results = Rc::new(results);
        self.known.insert(used, results.clone());
        results
    }

    /// A macro's replacement with the arguments put in. An argument may have several alternatives, and each gives one.
    fn substitute(&mut self, body: &Body, list: &[Spelling]) -> Vec<Spellings> {
        let Some(arguments) = body.arguments_in(list) else { return Vec::new() };
        // Each parameter takes one alternative throughout, so its uses do not multiply them.
        let mut combinations: Vec<Vec<Alternative>> = vec![Vec::new()];
        for (index, argument) in arguments.iter().enumerate() {
            // One that is only quoted or pasted goes in as it was written.
            let alternatives = self.expand(if body.expands_argument(index) { argument } else { &[] });
            combinations = self.each_with_each(&combinations, &alternatives);
        }
        let mut replacements = Vec::new();
        for expanded in combinations {
            let replacement = body.replaced(&arguments, &expanded);
            if !self.spend(&replacement) {
                break;
            }
            replacements.push(replacement);
        }
        replacements
    }

    fn each_with_each(
        &mut self,
        combinations: &[Vec<Alternative>],
        alternatives: &Alternatives,
    ) -> Vec<Vec<Alternative>> {
        self.is_cut_short |= combinations.len() * alternatives.len() > MAX_ALTERNATIVES;
        let pairs =
            combinations.iter().flat_map(|start| alternatives.iter().map(move |alternative| (start, alternative)));
        let longer = pairs.map(|(start, alternative)| [start, std::slice::from_ref(alternative)].concat());
        longer.take(MAX_ALTERNATIVES).collect()
    }
}
