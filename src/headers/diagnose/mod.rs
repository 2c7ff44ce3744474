//! Turns what the closure could not find or place into findings, each with its chain of includes and its fix.
//!
//! Each file here adds methods to [`Diagnosis`] for one family of findings, and [`diagnose`] lists them all.

mod advice;
mod conflicts;
mod contents;
mod doubts;
mod missing;

use super::Query;
use super::closure::Closure;
use super::graph::{Answer, Arrivals, Asker, Graph, NodeId, Request, RequestId};
use super::place::Placement;
use super::search::SearchPath;
use crate::base::finding::{Finding, Place};
use crate::input::tree::Tree;

/// A longer chain is shown by this many steps at each end.
const CHAIN_END: usize = 10;

struct Diagnosis<'a> {
    closure: &'a Closure<'a>,
    tree: &'a Tree,
    graph: &'a Graph,
    search: &'a SearchPath,
    query: &'a Query<'a>,
    placement: &'a Placement,
    /// The shortest chains.
    any_chain: &'a Arrivals,
    /// The shortest chains that are under no condition. Every consumer gets the headers that they reach.
    certain_chain: Arrivals,
}

pub(super) fn diagnose(closure: &Closure<'_>, placement: &Placement, any_chain: &Arrivals) -> Vec<Finding> {
    let Closure { tree, query, graph, search, .. } = closure;
    let certain_chain = graph.arrivals(|request| !request.conditional);
    let diagnosis = Diagnosis { closure, tree, graph, search, query, placement, any_chain, certain_chain };
    [
        diagnosis.missing(),
        diagnosis.absolute_includes(),
        diagnosis.empty_globs(),
        diagnosis.empty_roots(),
        diagnosis.ties(),
        diagnosis.remap_conflicts(),
        diagnosis.placement_problems(),
        diagnosis.clashing_paths(),
        diagnosis.open_computed_includes(),
        diagnosis.unreadable(),
        diagnosis.version_mismatch(),
        diagnosis.doubts(),
    ]
    .concat()
}

impl Diagnosis<'_> {
    fn path_of(&self, node: NodeId) -> &str {
        self.closure.path_of(node)
    }

    fn unresolved(&self) -> impl Iterator<Item = (RequestId, &Request)> {
        self.graph.requests.iter().enumerate().filter(|(_, request)| request.answer == Answer::Unresolved)
    }

    fn is_certain(&self, node: NodeId) -> bool {
        self.certain_chain[node].is_some()
    }

    fn place(&self, asker: &Asker, line: usize) -> Option<Place> {
        let manifest = &self.query.manifest.source;
        let in_file = |file: &str| Some(Place { file: file.to_owned(), line, text: None });
        match asker {
            Asker::Public(entry) => manifest.place_of("headers.public", entry),
            Asker::Keep(entry) => manifest.place_of("headers.keep", entry),
            Asker::UsedBy(source) => in_file(source),
            Asker::Header(node) => in_file(self.path_of(*node)),
        }
    }

    /// Adds the place of a request, and the chain that leads to it.
    fn about(&self, mut finding: Finding, arrivals: &Arrivals, id: RequestId) -> Finding {
        let request = &self.graph.requests[id];
        if request.includer().is_some() {
            let chain = self.graph.chain(self.tree, arrivals, Some(id));
            let mut steps: Vec<String> = chain.iter().map(|step| format!("  {step}")).collect();
            if steps.len() > 2 * CHAIN_END {
                let middle = CHAIN_END..steps.len() - CHAIN_END;
                let summary = format!("  ({} more)", middle.len());
                steps.splice(middle, [summary]);
            }
            finding.notes.push("reached through:".to_owned());
            finding.notes.extend(steps);
        }
        finding.at(self.place(&request.asker, request.line))
    }
}
