//! One attempt at giving every header its paths in include/.

use super::redirect::redirect_target;
use super::system::{Detour, detour};
use super::{Placer, Problem, Slot};
use crate::base::logical::{self, parent};
use crate::headers::graph::{Answer, NodeId, Request, RequestId};
use crate::headers::search::DirKind;

/// Whether only a file beside the includer can serve the request in the SDK.
fn is_relative(request: &Request) -> bool {
    let Answer::Found { beside, .. } = request.answer else { return false };
    let is_quoted_in_header = request.quoted && !request.next && request.includer().is_some();
    let climbs = is_quoted_in_header && logical::normalize(&request.spelling).is_none();
    beside || climbs || request.embed || detour(request) == Some(Detour::Beside)
}

impl Placer<'_> {
    pub(super) fn lay_out(&mut self) {
        self.place_spelled_paths();
        while let Some(node) = self.newly_housed.pop_front() {
            self.place_neighbours(node);
        }
        self.placement.homes = self.originals.iter().map(|original| self.placement.homes[*original].clone()).collect();
    }

    /// Places what is looked up from the top of include/.
    fn place_spelled_paths(&mut self) {
        for (id, request) in self.graph.requests.iter().enumerate() {
            if let Some(target) = redirect_target(request) {
                self.claim(self.aside_path(target), id, None);
            } else if request.target().is_some()
                && !is_relative(request)
                && let Some(path) = logical::normalize(&request.spelling)
            {
                self.claim(path, id, None);
                self.note_passed_folders("", &request.spelling);
            }
        }
    }

    /// Places what `includer` finds beside itself.
    fn place_neighbours(&mut self, includer: NodeId) {
        let graph = self.graph;
        let folder = parent(&self.placement.homes[includer]).to_owned();
        for &id in &graph.nodes[includer].requests {
            let request = &graph.requests[id];
            if !is_relative(request) {
                continue;
            }
            self.note_passed_folders(&folder, &request.spelling);
            match logical::join(&folder, &request.spelling) {
                Some(path) => self.claim(path, id, Some(includer)),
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
    fn claim(&mut self, path: String, request: RequestId, beside: Option<NodeId>) {
        let Some(target) = self.graph.requests[request].target() else { return };
        let node = self.originals[target];
        if self.placement.homes[node].is_empty() {
            let home = self.fixed_home(node).unwrap_or_else(|| path.clone());
            if home != path {
                self.occupy(home.clone(), Slot { node, request, needed_beside: Vec::new() });
            }
            self.placement.homes[node] = home;
            self.newly_housed.push_back(node);
        }
        self.occupy(path, Slot { node, request, needed_beside: Vec::from_iter(beside) });
    }

    /// The home of a header that is set aside or remapped.
    fn fixed_home(&self, node: NodeId) -> Option<String> {
        let Self { tree, graph, search, .. } = self;
        if graph.nodes[node].is_embedded {
            return None;
        }
        if self.aside.contains(&node) {
            return Some(self.aside_path(node));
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
        if !self.graph.have_same_contents(old.node, new.node) {
            self.placement.problems.push((new.request, Problem::Conflict(path)));
            return;
        }
        // A header may have to forward to its home, whatever else needs the path.
        if self.graph.nodes[old.node].is_embedded {
            old.node = new.node;
        }
        if old.needed_beside.is_empty() || new.needed_beside.is_empty() {
            old.needed_beside.clear();
        } else {
            old.needed_beside.extend(new.needed_beside);
        }
    }
}
