//! What `plan` shows: the headers that are kept and dropped, by origin and size.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use crate::base::finding::Finding;
use crate::base::logical;
use crate::format::{Flags, Package, Role};
use crate::headers::{self, Amount, Answer, Asker, DirKind, IncludeStep, NodeId, looks_like_header};
use crate::input::tree::{FileId, repo_folder};
use crate::plan::Plan;

/// Each public header's whole cost takes a search of its own, so only so many get one.
const COSTED: usize = 500;

#[derive(Serialize)]
pub(crate) struct Summary {
    #[serde(flatten)]
    pub package: Package,
    pub kept: Amount,
    pub dropped: Amount,
    pub origins: Vec<Origin>,
    pub remaps: Vec<Remap>,
    pub public: Vec<PublicCost>,
    pub headers: Vec<Kept>,
    pub dropped_headers: Vec<Dropped>,
    /// Includes that are not in the tree, and that the check decides on. System names are left out.
    pub unresolved: Vec<IncludeStep>,
    pub libraries: Vec<PlannedLibrary>,
    pub flags: Flags,
    pub findings: Vec<Finding>,
}

#[derive(Default, Serialize)]
pub(crate) struct Origin {
    pub name: String,
    pub kept: Amount,
    pub dropped: Amount,
}

#[derive(Serialize)]
pub(crate) struct Remap {
    pub from: String,
    /// Below include/.
    pub to: String,
    pub kind: DirKind,
    pub files: usize,
}

#[derive(Serialize)]
pub(crate) struct PublicCost {
    pub name: String,
    /// All that it reaches.
    pub total: Amount,
    /// What no other public header reaches, which is what dropping it would save.
    pub alone: Amount,
}

#[derive(Serialize)]
pub(crate) struct Kept {
    /// Below include/.
    pub path: String,
    pub source: String,
    pub origin: String,
    pub bytes: u64,
    pub forwards_to: Option<String>,
    /// The last link of a shortest chain. Its `from` is another header's `source`.
    pub reason: Option<IncludeStep>,
}

#[derive(Serialize)]
pub(crate) struct Dropped {
    pub source: String,
    pub origin: String,
    pub bytes: u64,
}

#[derive(Serialize)]
pub(crate) struct PlannedLibrary {
    pub file: String,
    pub role: Role,
    pub bytes: u64,
}

impl Plan<'_> {
    /// The repository, else the top folder as `#include` sees it.
    fn origin(&self, id: FileId) -> String {
        let (file, search) = (&self.tree.files()[id], &self.headers.search);
        if self.tree.is_overlay(id) {
            return "overlay".to_owned();
        }
        let name =
            repo_folder(&file.path).map(|folder| format!("@{}", logical::file_name(folder))).unwrap_or_else(|| {
                let outermost = search
                    .holding(&file.path)
                    .map(|rank| &search.dirs()[rank].folder)
                    .filter(|folder| !folder.is_empty())
                    .last();
                let start = outermost.map_or(0, |folder| folder.len() + 1);
                let end = file.path[start..].find('/').map_or(start.saturating_sub(1), |slash| start + slash);
                logical::shown(&file.path[..end]).to_owned()
            });
        if file.generated { format!("{name} (generated)") } else { name }
    }

    pub(crate) fn summary(&self) -> Summary {
        let (headers, dropped_headers) = (self.kept(), self.dropped());
        let mut origins: BTreeMap<&str, Origin> = BTreeMap::new();
        let (mut kept, mut dropped) = (Amount::default(), Amount::default());
        for header in &headers {
            kept.add(header.bytes);
            origins.entry(&header.origin).or_default().kept.add(header.bytes);
        }
        for header in &dropped_headers {
            dropped.add(header.bytes);
            origins.entry(&header.origin).or_default().dropped.add(header.bytes);
        }
        let mut origins: Vec<Origin> =
            origins.into_iter().map(|(name, origin)| Origin { name: name.to_owned(), ..origin }).collect();
        origins.sort_by_key(|origin| std::cmp::Reverse((origin.kept.bytes, origin.dropped.bytes)));

        let graph = &self.headers.graph;
        let open = graph
            .requests
            .iter()
            .filter(|request| request.answer == Answer::Unresolved && !headers::is_system(&request.spelling));
        let unresolved: BTreeMap<&str, IncludeStep> =
            open.rev().map(|request| (request.spelling.as_str(), headers::step(&self.tree, graph, request))).collect();
        let library = |member: &crate::library::Bundled| PlannedLibrary {
            file: member.file.clone(),
            role: member.role,
            bytes: member.library.content.len(),
        };
        Summary {
            package: self.package.clone(),
            kept,
            dropped,
            origins,
            remaps: self.remaps(),
            public: self.public_costs(),
            headers,
            dropped_headers,
            unresolved: unresolved.into_values().collect(),
            libraries: self.bundle.members.iter().map(library).collect(),
            flags: self.flags.clone(),
            findings: self.findings.clone(),
        }
    }

    fn kept(&self) -> Vec<Kept> {
        let (graph, placement) = (&self.headers.graph, &self.headers.placement);
        let arrivals = graph.arrivals(|_| true);
        let kept = placement.slots.iter().map(|(path, slot)| {
            let forwarder = placement.forwarder(path);
            let node = if forwarder.is_some() {
                graph.requests[slot.request].target().unwrap_or(slot.node)
            } else {
                slot.node
            };
            let file = graph.nodes[node].file;
            Kept {
                path: path.clone(),
                source: self.tree.files()[file].path.clone(),
                origin: self.origin(file),
                bytes: forwarder.as_ref().map_or(graph.nodes[node].size, |text| text.len() as u64),
                forwards_to: forwarder.map(|_| placement.homes[node].clone()),
                reason: arrivals.0[node].map(|request| headers::step(&self.tree, graph, &graph.requests[request])),
            }
        });
        kept.collect()
    }

    fn dropped(&self) -> Vec<Dropped> {
        let files = self.tree.files();
        let mut is_kept = vec![false; files.len()];
        for node in &self.headers.graph.nodes {
            is_kept[node.file] = true;
            // What a virtual include links to has shipped too.
            if files[node.file].path.contains("_virtual_includes/") {
                let real = |id: FileId| files[id].real.canonicalize().ok();
                let namesakes = self.tree.named(logical::file_name(&files[node.file].path));
                namesakes
                    .iter()
                    .filter(|other| real(**other) == real(node.file))
                    .for_each(|other| is_kept[*other] = true);
            }
        }
        let dropped =
            (0..files.len()).into_par_iter().filter(|id| !is_kept[*id] && looks_like_header(&files[*id].path));
        dropped
            .map(|id| Dropped {
                source: files[id].path.clone(),
                origin: self.origin(id),
                bytes: files[id].real.metadata().map_or(0, |m| m.len()),
            })
            .collect()
    }

    fn remaps(&self) -> Vec<Remap> {
        let (search, mut files) = (&self.headers.search, BTreeMap::<usize, usize>::new());
        for (node, home) in self.headers.graph.nodes.iter().zip(&self.headers.placement.homes) {
            let path = &self.tree.files()[node.file].path;
            if let Some(rank) =
                search.holding(path).find(|rank| search.dirs()[*rank].spelling_of(path).as_ref() == Some(home))
            {
                *files.entry(rank).or_default() += 1;
            }
        }
        let remap = |(rank, files): (usize, usize)| {
            let dir = &search.dirs()[rank];
            Remap { from: logical::shown(&dir.folder).to_owned(), to: dir.prefix.clone(), kind: dir.kind, files }
        };
        files.into_iter().map(remap).collect()
    }

    /// The most costly first.
    fn public_costs(&self) -> Vec<PublicCost> {
        const SHARED: usize = usize::MAX;
        let graph = &self.headers.graph;
        let targets =
            |node: NodeId| graph.nodes[node].requests.iter().filter_map(|request| graph.requests[*request].target());
        let public = graph.roots().filter(|(_, request)| !matches!(request.asker, Asker::Keep(_)));
        let names: BTreeMap<NodeId, &str> =
            public.filter_map(|(_, request)| Some((request.target()?, request.spelling.as_str()))).collect();

        // Each node changes owner at most twice, so this is linear.
        let mut owners: Vec<Option<NodeId>> = vec![None; graph.nodes.len()];
        let mut stack: Vec<(NodeId, NodeId)> = names.keys().map(|root| (*root, *root)).collect();
        while let Some((node, root)) = stack.pop() {
            let owner = if owners[node].is_none_or(|owner| owner == root) { root } else { SHARED };
            if owners[node].replace(owner) != Some(owner) {
                stack.extend(targets(node).map(|target| (target, owner)));
            }
        }
        let mut alone: BTreeMap<NodeId, Amount> = names.keys().map(|root| (*root, Amount::default())).collect();
        for (node, owner) in graph.nodes.iter().zip(&owners) {
            alone.entry(owner.unwrap_or(SHARED)).and_modify(|amount| amount.add(node.size));
        }
        let mut ranked: Vec<(NodeId, Amount)> = alone.into_iter().collect();
        ranked.sort_by_key(|(_, alone)| std::cmp::Reverse(alone.bytes));
        ranked.truncate(COSTED);
        let cost = |(root, alone): (NodeId, Amount)| {
            let (mut seen, mut stack, mut total) = (vec![false; graph.nodes.len()], vec![root], Amount::default());
            while let Some(node) = stack.pop() {
                if !std::mem::replace(&mut seen[node], true) {
                    total.add(graph.nodes[node].size);
                    stack.extend(targets(node));
                }
            }
            PublicCost { name: names[&root].to_owned(), total, alone }
        };
        ranked.into_par_iter().map(cost).collect()
    }
}
