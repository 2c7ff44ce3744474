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

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Graph, Node, NodeId, Request, RequestId};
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
    /// The headers that need it beside them. Empty if an include spells it out, so that it cannot be vacated.
    needed_beside: Vec<NodeId>,
}

/// What keeps a request from being served.
pub(crate) enum Problem {
    /// It needs other contents at this path, which is taken.
    Conflict(String),
    /// In the SDK, it would get this path, or nothing.
    Changed(Option<String>),
    /// It must be redirected, and its line cannot be rewritten.
    CannotRedirect,
    /// An `#embed` would get a forwarding header, or a rewritten one.
    EmbedsOurText,
}

#[derive(Default)]
pub(crate) struct Placement {
    pub slots: BTreeMap<String, Slot>,
    /// For each node, the path of its one real copy. Every other slot forwards there.
    pub homes: Vec<String>,
    /// Folders that an include such as `a/../b.h` passes through.
    pub passed_folders: BTreeSet<String>,
    pub problems: Vec<(RequestId, Problem)>,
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

/// `lay_out`, `recheck` and `redirect` each add their step to this.
struct Placer<'a> {
    tree: &'a Tree,
    graph: &'a Graph,
    search: &'a SearchPath,
    /// For each node, the first that is the same header.
    originals: &'a [NodeId],
    aside: &'a FxHashSet<NodeId>,
    placement: Placement,
    /// Headers with a home, whose neighbours have none yet.
    newly_housed: VecDeque<NodeId>,
    /// What must be set aside in the next attempt.
    misplaced: Vec<NodeId>,
}

impl Placer<'_> {
    /// Where a header stands if it is set aside, or if an include is redirected to it.
    fn aside_path(&self, node: NodeId) -> String {
        logical::concat(ASIDE, self.tree.path(self.graph.nodes[node].file))
    }
}

pub(super) fn place(tree: &Tree, graph: &Graph, search: &SearchPath) -> Placement {
    let originals = &originals(tree, graph);
    let mut aside: FxHashSet<NodeId> = system::giving_way(graph).map(|node| originals[node]).collect();
    loop {
        let embedded = (0..graph.nodes.len()).filter(|node| graph.nodes[*node].is_embedded).collect();
        let placement = Placement { homes: vec![String::new(); graph.nodes.len()], embedded, ..Placement::default() };
        let (newly_housed, misplaced) = Default::default();
        let mut placer = Placer { tree, graph, search, originals, aside: &aside, placement, newly_housed, misplaced };
        placer.lay_out();
        if placer.placement.problems.is_empty() {
            placer.recheck();
        }
        if placer.misplaced.is_empty() {
            placer.redirect();
            placer.placement.problems.extend(spoiled_embeds(graph, &placer.placement));
            return placer.placement;
        }
        aside.extend(placer.misplaced);
    }
}

fn spoiled_embeds(graph: &Graph, placement: &Placement) -> Vec<(RequestId, Problem)> {
    let our_text = |request: &Request| {
        let path = logical::join(parent(&placement.homes[request.includer()?]), &request.spelling)?;
        placement.slots.get(&path).and_then(|_| placement.written_text(&path))
    };
    let embeds = graph.requests.iter().enumerate().filter(|(_, request)| request.embed && !request.probe);
    embeds.filter(|(_, it)| our_text(it).is_some()).map(|(id, _)| (id, Problem::EmbedsOurText)).collect()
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
    let original = |(id, node): (NodeId, &Node)| {
        if copies[&node.digest] == 1 { id } else { *first.entry(Identity::of(tree, graph, id)).or_insert(id) }
    };
    graph.nodes.iter().enumerate().map(original).collect()
}
