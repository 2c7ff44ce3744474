//! Keeps track of the computed includes, such as `#include IMPL`, while the closure grows.
//!
//! Each header that is read may define a macro anew, and so give an earlier include another alternative. An operand is
//! expanded once for all the places that have it, and again only when a word that it looked up gains a definition.

use std::collections::BTreeSet;
use std::rc::Rc;

use indexmap::map::{Entry, IndexMap};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::graph::{Answer, Asker, Graph, NodeId, Request, RequestId};
use super::macros::{Expansion, Macros};
use super::scan::{Define, Include, Operand, first_word};
use super::system_names::is_system;

type FormulaId = usize;
type SiteId = usize;

/// All that an expansion depends on, besides the macros.
#[derive(PartialEq, Eq, Hash)]
struct FormulaKey {
    text: String,
    just_defined: Vec<String>,
}

/// What the operand of a computed include expands to so far, and where it stands.
#[derive(Default)]
struct Formula {
    expansion: Expansion,
    sites: Vec<SiteId>,
}

/// The includes of one header that have the same formula. Boost repeats one 256 times.
pub(super) struct Site {
    pub node: NodeId,
    /// The first that is under no condition, or else the first.
    pub include: Include,
    pub lines: Vec<usize>,
    formula: FormulaId,
    /// The request that each alternative has made.
    alternatives: FxHashMap<String, RequestId>,
    /// Whether the compiler has told what it names on this host.
    pub is_observed: bool,
}

/// Why the text alone may not give every header that a site can name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gap {
    /// No alternative is a header name.
    NoHeaderName,
    /// There are more alternatives than are followed.
    CutShort,
    /// An alternative names no file, and holds a word such as `__CHAR_BIT__` that only the compiler can expand.
    CompilersMacro,
    /// An alternative is no header name, or names no file. It may be for a platform that this tree lacks.
    OddAlternative,
}

#[derive(Default)]
pub(super) struct ComputedIncludes {
    pub macros: Macros,
    formulas: IndexMap<FormulaKey, Formula, FxBuildHasher>,
    sites: Vec<Site>,
    sites_of: FxHashMap<NodeId, Vec<SiteId>>,
    /// For each word, the formulas that looked it up.
    dependents: FxHashMap<Rc<str>, FxHashSet<FormulaId>>,
    /// The formulas to expand again, and the sites that may have new alternatives.
    stale_formulas: BTreeSet<FormulaId>,
    stale_sites: BTreeSet<SiteId>,
}

impl ComputedIncludes {
    pub(super) fn new(compile_flags: &[String]) -> Self {
        Self { macros: Macros::of_flags(compile_flags), ..Self::default() }
    }

    pub(super) fn define(&mut self, node: NodeId, define: Define) {
        let dependents = self.dependents.get(define.name());
        if self.macros.add(define, Some(node)) {
            self.stale_formulas.extend(dependents.into_iter().flatten());
        }
    }

    pub(super) fn add(&mut self, node: NodeId, include: Include) {
        let Operand::Computed(text) = &include.operand else { return };
        // A header that includes itself needs no other.
        if text == "__FILE__" {
            return;
        }
        let entry = self.formulas.entry(FormulaKey { text: text.clone(), just_defined: include.just_defined.clone() });
        let formula = entry.index();
        if matches!(entry, Entry::Vacant(_)) {
            self.stale_formulas.insert(formula);
        }
        let kind = |include: &Include| (include.probe, include.next, include.embed);
        // A header's includes arrive together, so its site would be the formula's last.
        match entry.or_default().sites.last().map(|id| &mut self.sites[*id]) {
            Some(site) if site.node == node && kind(&site.include) == kind(&include) => {
                site.lines.push(include.line);
                if site.include.conditional && !include.conditional {
                    site.include = include;
                }
            }
            _ => self.add_site(node, include, formula),
        }
    }

    fn add_site(&mut self, node: NodeId, include: Include, formula: FormulaId) {
        let id = self.sites.len();
        let lines = vec![include.line];
        self.sites.push(Site { node, include, lines, formula, alternatives: FxHashMap::default(), is_observed: false });
        self.sites_of.entry(node).or_default().push(id);
        self.formulas[formula].sites.push(id);
        self.stale_sites.insert(id);
    }

    /// Adds a request to the graph for each alternative that has none yet.
    pub(super) fn request_new_alternatives(&mut self, graph: &mut Graph) {
        for id in std::mem::take(&mut self.stale_formulas) {
            let Some((FormulaKey { text, just_defined }, formula)) = self.formulas.get_index_mut(id) else { continue };
            // More definitions only give more alternatives, so an expansion that passed the limit is not tried again.
            formula.expansion = if formula.expansion.is_cut_short {
                self.macros.mentioned_by(text)
            } else {
                self.macros.expand(text, just_defined)
            };
            for word in formula.expansion.consulted.drain() {
                self.dependents.entry(word).or_default().insert(id);
            }
            self.stale_sites.extend(&formula.sites);
        }
        for id in std::mem::take(&mut self.stale_sites) {
            let site = &mut self.sites[id];
            let expansion = &self.formulas[site.formula].expansion;
            let conditional = site.include.conditional || !expansion.is_certain;
            // An alternative that seemed the only one may have gained a rival.
            for request in site.alternatives.values() {
                graph.requests[*request].conditional |= conditional && !site.is_observed;
            }
            for operand in &expansion.operands {
                site.request(graph, operand, conditional);
            }
        }
    }

    /// The sites for which the text alone may not give every header.
    pub(super) fn gaps<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = (&'a Site, Gap)> {
        self.sites.iter().filter_map(|site| Some((site, self.gap_of(site, graph)?)))
    }

    fn gap_of(&self, site: &Site, graph: &Graph) -> Option<Gap> {
        let expansion = &self.formulas[site.formula].expansion;
        // `#ifdef PLUGIN` and `#include PLUGIN` leave the name to the consumer.
        let is_consumers_hook =
            site.include.conditional && self.macros.definitions(first_word(site.text()).0).is_empty();
        if site.include.probe || is_consumers_hook {
            return None;
        }
        let requests = site.alternatives.values().map(|id| &graph.requests[*id]);
        let unresolved: Vec<&Request> =
            requests.filter(|request| request.answer == Answer::Unresolved && !is_system(&request.spelling)).collect();
        if expansion.is_cut_short {
            Some(Gap::CutShort)
        } else if site.alternatives.is_empty() {
            Some(Gap::NoHeaderName)
        } else if unresolved.iter().any(|request| request.spelling.contains("__")) {
            Some(Gap::CompilersMacro)
        } else if expansion.has_unreadable || !unresolved.is_empty() {
            Some(Gap::OddAlternative)
        } else {
            None
        }
    }

    /// Takes the compiler's word that `node` includes `operand` at `line`.
    pub(super) fn learn(&mut self, graph: &mut Graph, node: NodeId, line: usize, operand: &Operand) {
        let Some(spelling) = operand.spelling() else { return };
        let Some(id) = self.site_nearest(node, line) else { return };
        let site = &mut self.sites[id];
        let is_asked_already = graph.requests_of(node).any(|request| request.spelling == spelling && !request.probe);
        if is_asked_already && !site.lines.contains(&line) {
            return;
        }
        site.is_observed = true;
        if site.alternatives.contains_key(spelling) {
            return;
        }
        // The text missed the true name, so its guesses that name no file are wrong.
        for guess in site.alternatives.values() {
            let guess = &mut graph.requests[*guess];
            if guess.answer == Answer::Unresolved {
                guess.answer = Answer::Withdrawn;
            }
        }
        site.request(graph, operand, site.include.conditional);
    }

    /// Compilers may give another line for a directive that spans several.
    fn site_nearest(&self, node: NodeId, line: usize) -> Option<SiteId> {
        let distance = |id: &SiteId| self.sites[*id].lines.iter().map(|own| own.abs_diff(line)).min();
        let is_include = |id: &SiteId| !self.sites[*id].include.probe && !self.sites[*id].include.embed;
        let includes = self.sites_of.get(&node)?.iter().copied().filter(is_include);
        includes.min_by_key(distance)
    }
}

impl Site {
    /// The operand as it is written.
    pub(super) fn text(&self) -> &str {
        let (Operand::Computed(text) | Operand::Quoted(text) | Operand::Angled(text)) = &self.include.operand;
        text
    }

    /// Asks for one alternative, unless the site has asked for it before.
    fn request(&mut self, graph: &mut Graph, operand: &Operand, conditional: bool) {
        if operand.spelling().is_some_and(|spelling| self.alternatives.contains_key(spelling)) {
            return;
        }
        let alternative = Include { operand: operand.clone(), conditional, ..self.include.clone() };
        if let Some(request) = Request::of(Asker::Header(self.node), &alternative) {
            self.alternatives.insert(request.spelling.clone(), graph.add(request));
        }
    }
}
