//! Puts each header at the path that includes it, then resolves every include again in that layout.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Answer, Graph, NodeId, Request, RequestId};
use super::search::{DirKind, SearchPath};
use super::system_names::is_standard;
use crate::base::logical::{self, concat, parent};
use crate::input::tree::Tree;

/// A header that would find something else from the path that includes it stays at its
/// logical path below this folder, and a forwarding header leads there.
const ASIDE: &str = "_tree";

/// One path in include/.
pub(crate) struct Slot {
    pub node: NodeId,
    /// The request that first needed this path.
    pub request: RequestId,
    /// The headers that need it beside them. `None` if some include spells it out.
    needed_beside: Option<Vec<NodeId>>,
}

pub(crate) enum Problem {
    /// The request needs other contents at a path that is taken.
    Conflict { path: String, request: RequestId },
    /// In the SDK, the request would get this path, or nothing.
    Changed { request: RequestId, gets: Option<String> },
}

#[derive(Default)]
pub(crate) struct Placement {
    pub slots: BTreeMap<String, Slot>,
    /// For each node, the path of its one real copy. Every other slot forwards there.
    pub homes: Vec<String>,
    /// Folders that an include such as `a/../b.h` passes through.
    pub passed_folders: BTreeSet<String>,
    pub problems: Vec<Problem>,
}

pub(super) fn place(tree: &Tree, graph: &Graph, search: &SearchPath) -> Placement {
    let originals = originals(tree, graph);
    let mut aside = FxHashSet::default();
    loop {
        let homes = vec![String::new(); graph.nodes.len()];
        let placement = Placement { homes, ..Placement::default() };
        let mut attempt = Attempt {
            tree,
            graph,
            search,
            originals: &originals,
            aside: &aside,
            placement,
            misplaced: Vec::new(),
            queue: VecDeque::new(),
        };
        attempt.lay_out();
        attempt.resolve_again();
        let Attempt { placement, misplaced, .. } = attempt;
        if misplaced.is_empty() {
            return placement;
        }
        aside.extend(misplaced);
    }
}

/// For each node, the first that is the same header: the same file under another path, or a copy
/// with `#pragma once`, which would define everything twice if both were shipped.
fn originals(tree: &Tree, graph: &Graph) -> Vec<NodeId> {
    let mut copies: FxHashMap<blake3::Hash, usize> = FxHashMap::default();
    graph.nodes.iter().for_each(|node| *copies.entry(node.digest).or_default() += 1);
    let mut first: FxHashMap<(Vec<Option<blake3::Hash>>, Option<PathBuf>), NodeId> = FxHashMap::default();
    let original = |id: NodeId| {
        let node = &graph.nodes[id];
        if copies[&node.digest] == 1 {
            return id;
        }
        let gets = node
            .requests
            .iter()
            .map(|request| graph.requests[*request].target().map(|target| graph.nodes[target].digest));
        let file = if node.pragma_once { None } else { tree.files()[node.file].real.canonicalize().ok() };
        *first.entry((gets.chain([Some(node.digest)]).collect(), file)).or_insert(id)
    };
    (0..graph.nodes.len()).map(original).collect()
}

struct Attempt<'a> {
    tree: &'a Tree,
    graph: &'a Graph,
    search: &'a SearchPath,
    originals: &'a [NodeId],
    aside: &'a FxHashSet<NodeId>,
    placement: Placement,
    /// What must be set aside in the next attempt.
    misplaced: Vec<NodeId>,
    /// Headers with a home, whose neighbours have none yet.
    queue: VecDeque<NodeId>,
}

/// Whether only a file beside the includer can serve the request in the SDK.
fn is_relative(request: &Request) -> bool {
    matches!(request.answer, Answer::Found { beside: true, .. })
        || (request.quoted && request.includer().is_some() && logical::normalize(&request.spelling).is_none())
}

impl Attempt<'_> {
    fn lay_out(&mut self) {
        let graph = self.graph;
        for (id, request) in
            graph.requests.iter().enumerate().filter(|(_, request)| request.target().is_some() && !is_relative(request))
        {
            // An `#include_next` wants the includer's own path, which `resolve_again` reports.
            if let Some(path) = logical::normalize(&request.spelling).filter(|_| !request.next) {
                self.claim(path, id, None);
                self.note_passage("", &request.spelling);
            }
        }
        while let Some(node) = self.queue.pop_front() {
            let folder = parent(&self.placement.homes[node]).to_owned();
            for id in graph.nodes[node].requests.iter().copied() {
                let request = &graph.requests[id];
                if request.target().is_some() && is_relative(request) {
                    self.note_passage(&folder, &request.spelling);
                    match logical::join(&folder, &request.spelling) {
                        Some(path) => self.claim(path, id, Some(node)),
                        None => _ = self.set_aside(&[node]),
                    }
                }
            }
        }
        for (node, original) in self.originals.iter().enumerate().filter(|(node, original)| node != *original) {
            self.placement.homes[node] = self.placement.homes[*original].clone();
        }
    }

    fn note_passage(&mut self, folder: &str, spelling: &str) {
        let passed = spelling.match_indices("/..").filter_map(|(end, _)| logical::join(folder, &spelling[..end]));
        self.placement.passed_folders.extend(passed.filter(|folder| !folder.is_empty()));
    }

    /// Makes the target of `request` available at `path`.
    fn claim(&mut self, path: String, request: RequestId, beside: Option<NodeId>) {
        let Some(node) = self.graph.requests[request].target().map(|target| self.originals[target]) else { return };
        if self.placement.homes[node].is_empty() {
            let home = self.fixed_home(node).unwrap_or_else(|| path.clone());
            if home != path {
                self.take(home.clone(), node, request, None);
            }
            self.placement.homes[node] = home;
            self.queue.push_back(node);
        }
        self.take(path, node, request, beside);
    }

    fn fixed_home(&self, node: NodeId) -> Option<String> {
        let path = &self.tree.files()[self.graph.nodes[node].file].path;
        if self.aside.contains(&node) {
            return Some(concat(ASIDE, path));
        }
        let mut dirs = self.search.holding(path).map(|rank| &self.search.dirs()[rank]);
        dirs.find(|dir| dir.kind == DirKind::Remap)?.spelling_of(path)
    }

    fn take(&mut self, path: String, node: NodeId, request: RequestId, beside: Option<NodeId>) {
        let Some(slot) = self.placement.slots.get_mut(&path) else {
            self.placement
                .slots
                .insert(path, Slot { node, request, needed_beside: beside.map(|includer| vec![includer]) });
            return;
        };
        if self.graph.nodes[slot.node].digest != self.graph.nodes[node].digest {
            return self.placement.problems.push(Problem::Conflict { path, request });
        }
        match (&mut slot.needed_beside, beside) {
            (Some(includers), Some(includer)) => includers.push(includer),
            (needed_beside, _) => *needed_beside = None,
        }
    }

    /// Says whether that is a new remedy.
    fn set_aside(&mut self, nodes: &[NodeId]) -> bool {
        let before = self.misplaced.len();
        self.misplaced.extend(nodes.iter().map(|node| self.originals[*node]).filter(|node| !self.aside.contains(node)));
        self.misplaced.len() > before
    }

    /// Sets aside the headers whose neighbour at `path` is in the way, if nothing spells that path out.
    fn vacate(&mut self, path: &str) -> bool {
        let includers = self.placement.slots[path].needed_beside.clone().unwrap_or_default();
        self.set_aside(&includers)
    }

    fn resolve_again(&mut self) {
        if !self.placement.problems.is_empty() {
            return;
        }
        let shadows: Vec<String> = self.placement.slots.keys().filter(|path| is_standard(path)).cloned().collect();
        shadows.iter().for_each(|path| _ = self.vacate(path));

        // Each pair is a header of the input, and the one whose copy stands for it in the SDK.
        let mut seen: FxHashSet<(NodeId, NodeId)> = FxHashSet::default();
        let mut stack: Vec<(RequestId, Option<NodeId>)> = self.graph.roots().map(|(id, _)| (id, None)).collect();
        while let Some((id, stand_in)) = stack.pop() {
            let request = &self.graph.requests[id];
            let slots = &self.placement.slots;
            let folder = stand_in.filter(|_| request.quoted).map(|node| parent(&self.placement.homes[node]));
            let beside = folder
                .and_then(|folder| logical::join(folder, &request.spelling))
                .filter(|path| slots.contains_key(path));
            let from_top = logical::normalize(&request.spelling).filter(|path| slots.contains_key(path));
            let only_beside = beside.is_some() && beside != from_top;
            let gets = beside.or(from_top).filter(|_| !request.next);
            let digest = |node: NodeId| self.graph.nodes[node].digest;
            match (request.target(), gets.as_ref().map(|path| slots[path].node)) {
                (Some(wanted), Some(got)) if digest(wanted) == digest(got) => {
                    if seen.insert((wanted, got)) {
                        stack.extend(self.graph.nodes[wanted].requests.iter().map(|id| (*id, Some(got))));
                    }
                }
                (None, None) => {}
                (None, Some(_)) if request.answer == Answer::Withdrawn || stand_in.is_none() => {}
                _ => {
                    let remedied = match (&gets, stand_in) {
                        (Some(_), Some(includer)) if only_beside => self.set_aside(&[includer]),
                        (Some(path), _) => self.vacate(path),
                        (None, _) => false,
                    };
                    if !remedied {
                        self.placement.problems.push(Problem::Changed { request: id, gets });
                    }
                }
            }
        }
    }
}

impl Placement {
    /// The text of the forwarding header at `path`, unless that is a real copy.
    pub(crate) fn forwarder(&self, path: &str) -> Option<String> {
        let home = &self.homes[self.slots[path].node];
        let target = (home != path).then(|| logical::relative(parent(path), home))?;
        Some(format!("/* Written by sdkpack: this header has two names and one copy. */\n#include \"{target}\"\n"))
    }
}
