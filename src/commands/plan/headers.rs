//! The headers that are kept and dropped, by origin and size.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::base::logical::{self, file_name};
use crate::headers::{Amount, Answer, DirKind, IncludeStep, SearchPath, is_system, looks_like_header};
use crate::input::tree::{FileId, Tree, repo_folder};
use crate::plan::Plan;

#[derive(Serialize)]
pub(crate) struct KeptHeader {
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

#[derive(Default, Serialize)]
pub(crate) struct HeaderOrigin {
    pub name: String,
    pub kept: Amount,
    pub dropped: Amount,
}

/// An include dir, and how many headers move from it to include/.
#[derive(Serialize)]
pub(crate) struct Remap {
    pub from: String,
    /// Below include/.
    pub to: String,
    pub kind: DirKind,
    pub files: usize,
}

pub(super) fn kept(plan: &Plan<'_>) -> Vec<KeptHeader> {
    let (graph, placement) = (&plan.headers.graph, &plan.headers.placement);
    let mut kept = Vec::new();
    for (path, slot) in &placement.slots {
        let forwards_to = placement.forwards_to(path);
        // A forwarding header stands for the file that was asked for, which may be a twin of the real copy.
        let asked_for = forwards_to.and(graph.requests[slot.request].target());
        let id = asked_for.unwrap_or(slot.node);
        let node = &graph.nodes[id];
        kept.push(KeptHeader {
            path: path.clone(),
            source: plan.tree.path(node.file).to_owned(),
            origin: origin_of(plan, node.file),
            bytes: placement.written_text(path).map_or(node.size, |text| text.len() as u64),
            forwards_to: forwards_to.map(str::to_owned),
            reason: plan.headers.arrivals[id].map(|request| graph.step(&plan.tree, &graph.requests[request])),
        });
    }
    kept
}

pub(super) fn dropped(plan: &Plan<'_>) -> Vec<Dropped> {
    let tree = &plan.tree;
    let shipped: FxHashSet<FileId> = plan.headers.graph.nodes.iter().map(|node| node.file).collect();
    let twins = shipped_under_another_path(tree, &shipped);
    let is_dropped =
        |file: &FileId| looks_like_header(tree.path(*file)) && !shipped.contains(file) && !twins.contains(file);
    let describe = |file: FileId| Dropped {
        source: tree.path(file).to_owned(),
        origin: origin_of(plan, file),
        bytes: tree.files()[file].real.metadata().map_or(0, |metadata| metadata.len()),
    };
    (0..tree.files().len()).into_par_iter().filter(is_dropped).map(describe).collect()
}

/// The files that are one on disk with a shipped file, because one of the two is a link in `_virtual_includes`.
fn shipped_under_another_path(tree: &Tree, shipped: &FxHashSet<FileId>) -> FxHashSet<FileId> {
    let links = (0..tree.files().len()).filter(|file| tree.path(*file).contains("_virtual_includes/"));
    let link_names: FxHashSet<&str> = links.map(|file| file_name(tree.path(file))).collect();
    let (kept, others): (Vec<FileId>, Vec<FileId>) =
        link_names.iter().flat_map(|name| tree.named(name)).partition(|file| shipped.contains(file));
    let kept_on_disk: FxHashSet<PathBuf> = kept.into_iter().filter_map(|file| tree.canonical(file)).collect();
    others.into_iter().filter(|file| tree.canonical(*file).is_some_and(|real| kept_on_disk.contains(&real))).collect()
}

/// The repository, or else the top folder as `#include` sees it.
fn origin_of(plan: &Plan<'_>, id: FileId) -> String {
    if plan.tree.is_overlay(id) {
        return "overlay".to_owned();
    }
    let file = &plan.tree.files()[id];
    let name = match repo_folder(&file.path) {
        Some(repository) => format!("@{}", file_name(repository)),
        None => logical::shown(&top_folder(&plan.headers.search, &file.path)).to_owned(),
    };
    if file.generated { format!("{name} (generated)") } else { name }
}

/// The first folder of `path` below its outermost include dir, or that dir if the file lies directly in it.
fn top_folder(search: &SearchPath, path: &str) -> String {
    let dirs = search.holding(path).map(|rank| search.dirs()[rank].folder.as_str());
    let outermost = dirs.filter(|folder| !folder.is_empty()).last().unwrap_or_default();
    let spelling = logical::below(path, outermost).unwrap_or(path);
    let first_folder = spelling.split_once('/').map_or("", |(first, _)| first);
    logical::concat(outermost, first_folder)
}

/// The largest first.
pub(super) fn by_origin(kept: &[KeptHeader], dropped: &[Dropped]) -> Vec<HeaderOrigin> {
    let mut by_name: BTreeMap<&str, HeaderOrigin> = BTreeMap::new();
    for header in kept {
        by_name.entry(&header.origin).or_default().kept.add(header.bytes);
    }
    for header in dropped {
        by_name.entry(&header.origin).or_default().dropped.add(header.bytes);
    }
    let mut origins: Vec<HeaderOrigin> =
        by_name.into_iter().map(|(name, amounts)| HeaderOrigin { name: name.to_owned(), ..amounts }).collect();
    origins.sort_by_key(|origin| Reverse((origin.kept.bytes, origin.dropped.bytes)));
    origins
}

pub(super) fn remaps(plan: &Plan<'_>) -> Vec<Remap> {
    let search = &plan.headers.search;
    let mut files_by_rank: BTreeMap<usize, usize> = BTreeMap::new();
    for (node, home) in plan.headers.graph.nodes.iter().zip(&plan.headers.placement.homes) {
        let path = plan.tree.path(node.file);
        let gives_home = |rank: &usize| search.dirs()[*rank].spelling_of(path).as_ref() == Some(home);
        if let Some(rank) = search.holding(path).find(gives_home) {
            *files_by_rank.entry(rank).or_default() += 1;
        }
    }
    let remap = |(rank, files): (usize, usize)| {
        let dir = &search.dirs()[rank];
        Remap { from: logical::shown(&dir.folder).to_owned(), to: dir.prefix.clone(), kind: dir.kind, files }
    };
    files_by_rank.into_iter().map(remap).collect()
}

/// The first include of each name that is neither in the tree nor the system's.
pub(super) fn unresolved(plan: &Plan<'_>) -> Vec<IncludeStep> {
    let graph = &plan.headers.graph;
    let mut by_spelling: BTreeMap<&str, IncludeStep> = BTreeMap::new();
    for request in &graph.requests {
        if request.answer == Answer::Unresolved && !is_system(&request.spelling) {
            by_spelling.entry(&request.spelling).or_insert_with(|| graph.step(&plan.tree, request));
        }
    }
    by_spelling.into_values().collect()
}
