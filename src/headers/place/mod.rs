//! Puts each header at the path that includes it, so that one `-I` serves a consumer.
//!
//! Merging many include dirs into one can change what an include finds. So `lay_out` makes an attempt, and `recheck`
//! resolves every include again in it. A header that would find something else is *set aside*: it stays at its
//! logical path below `_tree/`, where its neighbours are the old ones. That repeats until nothing more can be mended.
//! `redirect` handles `#include_next`, which needs a second include dir that the SDK does not have, and `system`
//! the headers that have a system header's name.

mod lay_out;
mod recheck;
mod redirect;
mod system;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, NodeId, Request, RequestId};
use super::search::SearchPath;
use crate::base::error::{IoContext, Result};
use crate::base::logical::{self, parent};
use crate::input::tree::Tree;

const ASIDE: &str = "_tree";

/// One path in include/.
pub(crate) struct Slot {
    pub node: NodeId,
    /// The request that first needed this path.
    pub request: RequestId,
    need: NeededPath,
}

/// Why a path is taken.
#[derive(Clone)]
enum NeededPath {
    /// An include spells it out, so it cannot be vacated.
    Spelled,
    /// These headers need it beside them.
    Beside(Vec<NodeId>),
}

pub(crate) enum Problem {
    /// The request needs other contents at a path that is taken.
    Conflict { path: String, request: RequestId },
    /// In the SDK, the request would get this path, or nothing.
    Changed { request: RequestId, gets: Option<String> },
    /// An include must be redirected, and its line cannot be rewritten.
    CannotRedirect { request: RequestId },
    /// An `#embed` would get a forwarding header, or a rewritten one.
    EmbedsOurText { request: RequestId },
}

#[derive(Default)]
pub(crate) struct Placement {
    pub slots: BTreeMap<String, Slot>,
    /// For each node, the path of its one real copy. Every other slot forwards there.
    pub homes: Vec<String>,
    /// Folders that an include such as `a/../b.h` passes through.
    pub passed_folders: BTreeSet<String>,
    pub problems: Vec<Problem>,
    /// The new text of each header in which an include is redirected.
    redirected: FxHashMap<NodeId, String>,
    /// These cannot forward, so each of their slots is a copy.
    embedded: FxHashSet<NodeId>,
}

impl Placement {
    /// Where the header at `path` forwards to, unless it is a real copy.
    pub(crate) fn forwards_to(&self, path: &str) -> Option<&str> {
        let node = self.slots[path].node;
        (self.homes[node] != path && !self.embedded.contains(&node)).then_some(&self.homes[node])
    }

    /// What sdkpack writes at `path`, unless the header ships byte for byte.
    pub(crate) fn written_text(&self, path: &str) -> Option<String> {
        let Some(home) = self.forwards_to(path) else { return self.redirected.get(&self.slots[path].node).cloned() };
        let target = logical::relative(parent(path), home);
        let (reason, of_system) = match system::include_of_systems_own(path) {
            Some(include) => ("the system may have a header of this name too", include),
            None => ("this header has two names and one copy", String::new()),
        };
        Some(format!("/* Written by sdkpack: {reason}. */\n{of_system}#include \"{target}\"\n"))
    }

    /// Creates the folder `include`, and all that the SDK has below it.
    pub(super) fn create_folders(&self, include: &Path) -> Result<()> {
        let folders: BTreeSet<&str> = self.slots.keys().map(|path| parent(path)).collect();
        for folder in folders.into_iter().chain(self.passed_folders.iter().map(String::as_str)) {
            std::fs::create_dir_all(include.join(folder)).context("create", include.join(folder))?;
        }
        Ok(())
    }

    /// Lays the headers out in the folder `include` as symlinks, for a compiler to read.
    pub(crate) fn link_into(&self, include: &Path, tree: &Tree, graph: &Graph) -> Result<()> {
        self.create_folders(include)?;
        for (path, slot) in &self.slots {
            let link = include.join(path);
            let made = match self.written_text(path) {
                Some(text) => std::fs::write(&link, text),
                None => symlink(&tree.files()[graph.nodes[slot.node].file].real, &link),
            };
            made.context("create", &link)?;
        }
        Ok(())
    }
}

/// What every attempt works from.
struct PlacementInput<'a> {
    tree: &'a Tree,
    graph: &'a Graph,
    search: &'a SearchPath,
    /// For each node, the first that is the same header.
    originals: Vec<NodeId>,
}

impl PlacementInput<'_> {
    /// Where a header stands if it is set aside, or if an include is redirected to it.
    fn aside_path(&self, node: NodeId) -> String {
        logical::concat(ASIDE, self.tree.path(self.graph.nodes[node].file))
    }

    fn same_contents(&self, one: NodeId, other: NodeId) -> bool {
        self.graph.nodes[one].digest == self.graph.nodes[other].digest
    }
}

pub(super) fn place(tree: &Tree, graph: &Graph, search: &SearchPath) -> Placement {
    let input = PlacementInput { tree, graph, search, originals: originals(tree, graph) };
    let mut aside: FxHashSet<NodeId> = system::giving_way(graph).map(|node| input.originals[node]).collect();
    loop {
        let lay_out::Attempt { mut placement, mut misplaced } = lay_out::attempt(&input, &aside);
        if placement.problems.is_empty() {
            let verdict = recheck::recheck(&input, &placement, &aside);
            misplaced.extend(verdict.misplaced);
            placement.problems = verdict.problems;
        }
        if misplaced.is_empty() {
            redirect::redirect(&input, &mut placement);
            placement.problems.extend(spoiled_embeds(graph, &placement));
            return placement;
        }
        aside.extend(misplaced);
    }
}

fn spoiled_embeds(graph: &Graph, placement: &Placement) -> Vec<Problem> {
    let our_text = |request: &Request| {
        let path = logical::join(parent(&placement.homes[request.includer()?]), &request.spelling)?;
        placement.slots.get(&path).and_then(|_| placement.written_text(&path))
    };
    let embeds = graph.requests.iter().enumerate().filter(|(_, request)| request.embed && !request.probe);
    embeds.filter(|(_, it)| our_text(it).is_some()).map(|(request, _)| Problem::EmbedsOurText { request }).collect()
}

/// Two nodes with one identity are the same header, and only one copy of it may ship.
#[derive(PartialEq, Eq, Hash)]
struct Identity {
    digest: blake3::Hash,
    is_embedded: bool,
    /// What each of its includes finds.
    included: Vec<Option<blake3::Hash>>,
    /// Left out under `#pragma once`, where two copies would define everything twice.
    file: Option<PathBuf>,
}

impl Identity {
    fn of(tree: &Tree, graph: &Graph, id: NodeId) -> Self {
        let node = &graph.nodes[id];
        let included = graph.requests_of(id).map(|request| Some(graph.nodes[request.target()?].digest)).collect();
        let file = if node.pragma_once { None } else { tree.canonical(node.file) };
        Self { digest: node.digest, is_embedded: node.is_embedded, included, file }
    }
}

/// For each node, the first that is the same header.
fn originals(tree: &Tree, graph: &Graph) -> Vec<NodeId> {
    let mut copies: FxHashMap<blake3::Hash, usize> = FxHashMap::default();
    for node in &graph.nodes {
        *copies.entry(node.digest).or_default() += 1;
    }
    let mut first: FxHashMap<Identity, NodeId> = FxHashMap::default();
    let mut originals = Vec::with_capacity(graph.nodes.len());
    for (id, node) in graph.nodes.iter().enumerate() {
        let is_unique = copies[&node.digest] == 1;
        originals.push(if is_unique { id } else { *first.entry(Identity::of(tree, graph, id)).or_insert(id) });
    }
    originals
}
