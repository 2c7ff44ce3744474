//! One attempt at giving every header its paths in include/.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::redirect::redirect_target;
use super::system::{Detour, detour};
use super::{NeededPath, Placement, PlacementInput, Problem, Slot};
use crate::base::logical::{self, parent};
use crate::headers::graph::{Answer, NodeId, Request, RequestId};
use crate::headers::search::DirKind;

pub(super) struct Attempt {
    pub placement: Placement,
    /// What must be set aside in the next attempt.
    pub misplaced: Vec<NodeId>,
}

pub(super) fn attempt(input: &PlacementInput<'_>, aside: &FxHashSet<NodeId>) -> Attempt {
    let nodes = &input.graph.nodes;
    let embedded = (0..nodes.len()).filter(|node| nodes[*node].is_embedded).collect();
    let placement = Placement { homes: vec![String::new(); nodes.len()], embedded, ..Placement::default() };
    let mut placer = Placer { input, aside, placement, misplaced: Vec::new(), newly_housed: VecDeque::new() };
    placer.place_spelled_paths();
    while let Some(node) = placer.newly_housed.pop_front() {
        placer.place_neighbours(node);
    }
    let Placer { mut placement, misplaced, .. } = placer;
    for (node, &original) in input.originals.iter().enumerate() {
        if node != original {
            placement.homes[node] = placement.homes[original].clone();
        }
    }
    Attempt { placement, misplaced }
}

struct Placer<'a> {
    input: &'a PlacementInput<'a>,
    aside: &'a FxHashSet<NodeId>,
    placement: Placement,
    misplaced: Vec<NodeId>,
    /// Headers with a home, whose neighbours have none yet.
    newly_housed: VecDeque<NodeId>,
}

/// Whether only a file beside the includer can serve the request in the SDK.
fn is_relative(request: &Request) -> bool {
    let Answer::Found { beside, .. } = request.answer else { return false };
    let is_quoted_in_header = request.quoted && !request.next && request.includer().is_some();
    let climbs = is_quoted_in_header && logical::normalize(&request.spelling).is_none();
    beside || climbs || request.embed || detour(request) == Some(Detour::Beside)
}

impl Placer<'_> {
    /// Places what is looked up from the top of include/.
    fn place_spelled_paths(&mut self) {
        for (id, request) in self.input.graph.requests.iter().enumerate() {
            if let Some(target) = redirect_target(request) {
                self.claim(self.input.aside_path(target), id, NeededPath::Spelled);
            } else if request.target().is_some()
                && !is_relative(request)
                && let Some(path) = logical::normalize(&request.spelling)
            {
                self.claim(path, id, NeededPath::Spelled);
                self.note_passed_folders("", &request.spelling);
            }
        }
    }

    /// Places what `includer` finds beside itself.
    fn place_neighbours(&mut self, includer: NodeId) {
        let graph = self.input.graph;
        let folder = parent(&self.placement.homes[includer]).to_owned();
        for &id in &graph.nodes[includer].requests {
            let request = &graph.requests[id];
            if !is_relative(request) {
                continue;
            }
            self.note_passed_folders(&folder, &request.spelling);
            match logical::join(&folder, &request.spelling) {
                Some(path) => self.claim(path, id, NeededPath::Beside(vec![includer])),
                // It climbs out of include/.
                None if !self.aside.contains(&includer) => self.misplaced.push(includer),
                None => {}
            }
        }
    }

    fn note_passed_folders(&mut self, folder: &str, spelling: &str) {
        let passed = spelling.match_indices("/..").filter_map(|(end, _)| logical::join(folder, &spelling[..end]));
        self.placement.passed_folders.extend(passed.filter(|folder| !folder.is_empty()));
    }

    /// Makes the target of `request` available at `path`. Its first path is its home, unless that is fixed.
    fn claim(&mut self, path: String, request: RequestId, need: NeededPath) {
        let Some(target) = self.input.graph.requests[request].target() else { return };
        let node = self.input.originals[target];
        if self.placement.homes[node].is_empty() {
            let home = self.fixed_home(node).unwrap_or_else(|| path.clone());
            if home != path {
                self.occupy(home.clone(), Slot { node, request, need: NeededPath::Spelled });
            }
            self.placement.homes[node] = home;
            self.newly_housed.push_back(node);
        }
        self.occupy(path, Slot { node, request, need });
    }

    /// The home of a header that is set aside or remapped.
    fn fixed_home(&self, node: NodeId) -> Option<String> {
        let PlacementInput { tree, graph, search, .. } = self.input;
        if graph.nodes[node].is_embedded {
            return None;
        }
        if self.aside.contains(&node) {
            return Some(self.input.aside_path(node));
        }
        let path = tree.path(graph.nodes[node].file);
        let mut dirs = search.holding(path).map(|rank| &search.dirs()[rank]);
        dirs.find(|dir| dir.kind == DirKind::Remap)?.spelling_of(path)
    }

    fn occupy(&mut self, path: String, new: Slot) {
        let Some(old) = self.placement.slots.get_mut(&path) else {
            self.placement.slots.insert(path, new);
            return;
        };
        if !self.input.same_contents(old.node, new.node) {
            self.placement.problems.push(Problem::Conflict { path, request: new.request });
            return;
        }
        // A header may have to forward to its home, whatever else needs the path.
        if self.input.graph.nodes[old.node].is_embedded {
            old.node = new.node;
        }
        match (&mut old.need, new.need) {
            (NeededPath::Beside(includers), NeededPath::Beside(more)) => includers.extend(more),
            _ => old.need = NeededPath::Spelled,
        }
    }
}
