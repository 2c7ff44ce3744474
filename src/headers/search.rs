//! The include path: where an include is looked up, and in which order.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::logical;
use crate::input::bazel::TargetInfo;
use crate::input::tree::{FileId, Tree};

/// Up to this many dirs, it is fastest to try each.
const FEW_DIRS: usize = 64;

/// A dir's place in the search order.
pub(crate) type Rank = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum DirKind {
    Overlay,
    Remap,
    Given,
    /// Bazel's `-iquote`.
    QuoteOnly,
    Inferred,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SearchDir {
    pub folder: String,
    /// What `#include` calls the folder. Empty except for a remap.
    pub prefix: String,
    pub kind: DirKind,
}

impl SearchDir {
    /// The include dirs that Bazel gives a target's dependents, in search order.
    pub(crate) fn all_of(target: &TargetInfo) -> impl Iterator<Item = Self> {
        let quote_only = target.quote_includes.iter().map(|dir| (dir, DirKind::QuoteOnly));
        let others = target.includes.iter().map(|dir| (dir, DirKind::Given));
        quote_only.chain(others).filter_map(|(dir, kind)| Some(Self::new(target.layout.logical(dir)?, kind)))
    }

    pub(crate) fn new(folder: impl Into<String>, kind: DirKind) -> Self {
        Self { folder: folder.into(), prefix: String::new(), kind }
    }

    /// How `#include` names the file at `path` through this dir.
    pub(crate) fn spelling_of(&self, path: &str) -> Option<String> {
        Some(logical::concat(&self.prefix, logical::below(path, &self.folder)?))
    }

    fn find(&self, tree: &Tree, spelling: &str) -> Option<FileId> {
        if self.prefix.is_empty() {
            return tree.find_from(&self.folder, spelling);
        }
        let normal = logical::normalize(spelling)?;
        tree.find_from(&self.folder, logical::below(&normal, &self.prefix)?)
    }
}

/// A file that a spelling names, and the dir through which it does.
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    pub rank: Rank,
    pub file: FileId,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SearchPath {
    dirs: Vec<SearchDir>,
    by_folder: FxHashMap<String, Vec<Rank>>,
    /// The remaps that have a prefix.
    by_prefix: FxHashMap<String, Vec<Rank>>,
}

impl SearchPath {
    /// Adds a dir at the end, unless it is there already.
    pub(crate) fn push(&mut self, dir: SearchDir) {
        if self.ranks_of(&dir.folder).any(|rank| self.dirs[rank] == dir) {
            return;
        }
        let rank = self.dirs.len();
        self.by_folder.entry(dir.folder.clone()).or_default().push(rank);
        if !dir.prefix.is_empty() {
            self.by_prefix.entry(dir.prefix.clone()).or_default().push(rank);
        }
        self.dirs.push(dir);
    }

    pub(crate) fn dirs(&self) -> &[SearchDir] {
        &self.dirs
    }

    fn ranks_of(&self, folder: &str) -> impl Iterator<Item = Rank> {
        self.by_folder.get(folder).into_iter().flatten().copied()
    }

    /// Whether `folder` is searched as a plain `-I` would search it.
    pub(crate) fn has(&self, folder: &str) -> bool {
        self.ranks_of(folder).any(|rank| self.dirs[rank].prefix.is_empty())
    }

    /// The ranks of the dirs that hold `path`, innermost first.
    pub(crate) fn holding<'a>(&'a self, path: &'a str) -> impl Iterator<Item = Rank> + 'a {
        logical::ancestors(path).chain([""]).flat_map(|folder| self.ranks_of(folder))
    }

    /// Each file that `spelling` names, in search order.
    pub(crate) fn find<'a>(&'a self, tree: &'a Tree, spelling: &'a str) -> impl Iterator<Item = Hit> + 'a {
        let ranks = self.worth_trying(tree, spelling).into_iter();
        ranks.filter_map(move |rank| Some(Hit { rank, file: self.dirs[rank].find(tree, spelling)? }))
    }

    /// The dirs that may have `spelling`, in order. Thousands of includes and thousands of dirs must not cost their product.
    fn worth_trying(&self, tree: &Tree, spelling: &str) -> Vec<Rank> {
        if tree.named(logical::file_name(spelling)).is_empty() {
            return Vec::new();
        }
        let every_dir = || (0..self.dirs.len()).collect();
        let Some(normal) = logical::normalize(spelling) else { return every_dir() };
        if self.dirs.len() <= FEW_DIRS || tree.ending_with(&normal).len() * 2 >= self.dirs.len() {
            return every_dir();
        }
        let mut ranks: Vec<Rank> = Vec::new();
        for sighting in tree.sightings(&normal) {
            ranks.extend(self.ranks_of(sighting.folder));
        }
        for prefix in logical::ancestors(&normal) {
            ranks.extend(self.by_prefix.get(prefix).into_iter().flatten());
        }
        // From these two, a spelling may name a repository by its real folder, which no logical path does.
        ranks.extend(self.ranks_of("").chain(self.ranks_of("external")));
        ranks.sort_unstable();
        ranks.dedup();
        ranks
    }
}
