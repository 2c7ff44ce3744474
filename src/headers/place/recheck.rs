//! Resolves every include again in the SDK's layout. Each must get the contents that it got in the input.

use rustc_hash::FxHashSet;

use super::redirect::{gets_quotes, is_redirected, redirect_target};
use super::{Placer, Problem};
use crate::base::logical::{self, parent};
use crate::headers::graph::{Answer, NodeId, Request, RequestId};
use crate::headers::system_names::is_of_runtime_library;

impl Placer<'_> {
    pub(super) fn recheck(&mut self) {
        let graph = self.graph;
        // A header at the top with a name such as `time.h` would shadow the system's for every consumer.
        let shadowing = self.placement.slots.iter().filter(|(path, _)| is_of_runtime_library(path));
        self.set_aside(shadowing.flat_map(|(_, slot)| slot.needed_beside.clone()).collect());

        // Each request of the input, with the header whose copy makes it in the SDK.
        // That may be a stand-in, which has the same contents as the real includer.
        let mut visits: Vec<(RequestId, Option<NodeId>)> = graph.roots().map(|(id, _)| (id, None)).collect();
        let mut seen: FxHashSet<(NodeId, NodeId)> = FxHashSet::default();
        while let Some((id, stand_in)) = visits.pop() {
            let request = &graph.requests[id];
            let gets = self.resolve(request, stand_in);
            match (request.target(), gets.as_ref().map(|path| self.placement.slots[path].node)) {
                (Some(wanted), Some(got)) if graph.have_same_contents(wanted, got) => {
                    if seen.insert((wanted, got)) {
                        visits.extend(graph.nodes[wanted].requests.iter().map(|id| (*id, Some(got))));
                    }
                }
                (None, None) => {}
                // No shipped header relied on its absence.
                (None, Some(_)) if request.answer == Answer::Withdrawn || stand_in.is_none() => {}
                _ if gets.as_ref().is_some_and(|path| self.set_aside(self.to_blame(request, stand_in, path))) => {}
                _ => self.placement.problems.push((id, Problem::Changed(gets))),
            }
        }
    }

    /// The path that a request finds in the SDK.
    fn resolve(&self, request: &Request, stand_in: Option<NodeId>) -> Option<String> {
        let exists = |path: &String| self.placement.slots.contains_key(path);
        if let Some(includer) = stand_in.filter(|_| is_redirected(request)) {
            return self.redirected_to(includer, request).filter(exists);
        }
        let includer = stand_in.filter(|_| request.quoted || gets_quotes(request));
        let beside = includer.map(|includer| parent(&self.placement.homes[includer]));
        let top = (!request.embed).then_some("");
        beside.into_iter().chain(top).filter_map(|folder| logical::join(folder, &request.spelling)).find(exists)
    }

    /// Where the copy of `includer` sends a redirected include, unless that goes on to the system.
    fn redirected_to(&self, includer: NodeId, request: &Request) -> Option<String> {
        let mut own_requests = self.graph.requests_of(includer);
        let own = own_requests
            .find(|own| is_redirected(own) && own.line == request.line && own.spelling == request.spelling)?;
        Some(self.aside_path(redirect_target(own)?))
    }

    /// The headers that would have to move for a request not to find `path`. None can free a path that is spelled out.
    fn to_blame(&self, request: &Request, stand_in: Option<NodeId>, path: &str) -> Vec<NodeId> {
        let finds_it_from_top = self.resolve(request, None).as_deref() == Some(path);
        match stand_in {
            Some(includer) if !is_redirected(request) && !finds_it_from_top => vec![includer],
            _ => self.placement.slots[path].needed_beside.clone(),
        }
    }

    /// Says whether any of them was not aside yet.
    fn set_aside(&mut self, nodes: Vec<NodeId>) -> bool {
        let before = self.misplaced.len();
        let originals = nodes.into_iter().map(|node| self.originals[node]);
        self.misplaced.extend(originals.filter(|node| !self.aside.contains(node)));
        self.misplaced.len() > before
    }
}
