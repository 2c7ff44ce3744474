//! Resolves every include again in the SDK's layout. Each must get the contents that it got in the input.

use rustc_hash::FxHashSet;

use super::redirect::{gets_quotes, is_redirected, redirect_target};
use super::{NeededPath, Placement, PlacementInput, Problem};
use crate::base::logical::{self, parent};
use crate::headers::graph::{Answer, NodeId, Request, RequestId};
use crate::headers::system_names::is_of_runtime_library;

#[derive(Default)]
pub(super) struct RecheckResult {
    /// What must be set aside in the next attempt.
    pub misplaced: Vec<NodeId>,
    /// What setting headers aside cannot mend.
    pub problems: Vec<Problem>,
}

/// A request of the input, as it is made in the SDK.
#[derive(Clone, Copy)]
struct IncludeVisit {
    request: RequestId,
    /// The header whose copy makes it there. That may be another with the same contents as the real includer.
    stand_in: Option<NodeId>,
}

/// A path that an include finds in the SDK.
struct Gets {
    path: String,
    /// It would not find that path from the top of include/.
    only_beside: bool,
}

pub(super) fn recheck(input: &PlacementInput<'_>, placement: &Placement, aside: &FxHashSet<NodeId>) -> RecheckResult {
    let graph = input.graph;
    let mut checker = Checker { input, placement, aside, verdict: RecheckResult::default() };
    // A header at the top with a name such as `time.h` would shadow the system's for every consumer.
    for path in placement.slots.keys().filter(|path| is_of_runtime_library(path)) {
        checker.set_aside(checker.neighbours_needing(path));
    }

    let mut seen: FxHashSet<(NodeId, NodeId)> = FxHashSet::default();
    let mut visits: Vec<IncludeVisit> =
        graph.roots().map(|(request, _)| IncludeVisit { request, stand_in: None }).collect();
    while let Some(visit) = visits.pop() {
        let request = &graph.requests[visit.request];
        let gets = checker.resolve(request, visit.stand_in);
        let got = gets.as_ref().map(|gets| placement.slots[&gets.path].node);
        match (request.target(), got) {
            (Some(wanted), Some(got)) if input.same_contents(wanted, got) => {
                if seen.insert((wanted, got)) {
                    let requests = graph.nodes[wanted].requests.iter();
                    visits.extend(requests.map(|&request| IncludeVisit { request, stand_in: Some(got) }));
                }
            }
            (None, None) => {}
            // No shipped header relied on its absence.
            (None, Some(_)) if request.answer == Answer::Withdrawn || visit.stand_in.is_none() => {}
            _ => checker.mend_or_report(visit, gets),
        }
    }
    checker.verdict
}

struct Checker<'a> {
    input: &'a PlacementInput<'a>,
    placement: &'a Placement,
    aside: &'a FxHashSet<NodeId>,
    verdict: RecheckResult,
}

impl<'a> Checker<'a> {
    fn resolve(&self, request: &Request, stand_in: Option<NodeId>) -> Option<Gets> {
        let existing = |path: Option<String>| path.filter(|path| self.placement.slots.contains_key(path));
        if let Some(includer) = stand_in.filter(|_| is_redirected(request)) {
            let path = existing(self.redirected_to(includer, request))?;
            return Some(Gets { path, only_beside: false });
        }
        let from_top = existing(logical::normalize(&request.spelling)).filter(|_| !request.embed);
        let beside = match stand_in {
            Some(includer) if request.quoted || gets_quotes(request) => {
                existing(logical::join(parent(&self.placement.homes[includer]), &request.spelling))
            }
            _ => None,
        };
        match beside {
            Some(path) => Some(Gets { only_beside: from_top.as_ref() != Some(&path), path }),
            None => Some(Gets { path: from_top?, only_beside: false }),
        }
    }

    /// Where the copy of `includer` sends a redirected include, unless that goes on to the system.
    fn redirected_to(&self, includer: NodeId, request: &Request) -> Option<String> {
        let mut own_requests = self.input.graph.requests_of(includer);
        let own = own_requests
            .find(|own| is_redirected(own) && own.line == request.line && own.spelling == request.spelling)?;
        Some(self.input.aside_path(redirect_target(own)?))
    }

    fn mend_or_report(&mut self, visit: IncludeVisit, gets: Option<Gets>) {
        let may_mend = match (&gets, visit.stand_in) {
            (Some(gets), Some(includer)) if gets.only_beside => self.set_aside(&[includer]),
            (Some(gets), _) => self.set_aside(self.neighbours_needing(&gets.path)),
            (None, _) => false,
        };
        if !may_mend {
            self.verdict.problems.push(Problem::Changed { request: visit.request, gets: gets.map(|gets| gets.path) });
        }
    }

    /// The headers that would have to move for `path` to be free. None can free a path that is spelled out.
    fn neighbours_needing(&self, path: &str) -> &'a [NodeId] {
        match &self.placement.slots[path].need {
            NeededPath::Beside(includers) => includers,
            NeededPath::Spelled => &[],
        }
    }

    /// Says whether any of them was not aside yet.
    fn set_aside(&mut self, nodes: &[NodeId]) -> bool {
        let before = self.verdict.misplaced.len();
        let originals = nodes.iter().map(|node| self.input.originals[*node]);
        self.verdict.misplaced.extend(originals.filter(|node| !self.aside.contains(node)));
        self.verdict.misplaced.len() > before
    }
}
