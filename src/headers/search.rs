//! The include path: where an include is looked up, and in which order.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::base::logical;
use crate::input::bazel::TargetInfo;
use crate::input::tree::{FileId, Tree};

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
}

#[derive(Clone, Debug, Default)]
pub(crate) struct SearchPath {
    dirs: Vec<SearchDir>,
    ranks: FxHashMap<String, Vec<usize>>,
}

impl SearchPath {
    pub(crate) fn push(&mut self, dir: SearchDir) {
        let ranks = self.ranks.entry(dir.folder.clone()).or_default();
        if !ranks.iter().any(|rank| self.dirs[*rank] == dir) {
            ranks.push(self.dirs.len());
            self.dirs.push(dir);
        }
    }

    pub(crate) fn dirs(&self) -> &[SearchDir] {
        &self.dirs
    }

    pub(crate) fn has(&self, folder: &str) -> bool {
        self.ranks.get(folder).is_some_and(|ranks| ranks.iter().any(|rank| self.dirs[*rank].prefix.is_empty()))
    }

    /// The ranks of the dirs that hold `path`, innermost first.
    pub(crate) fn holding<'a>(&'a self, path: &'a str) -> impl Iterator<Item = usize> + 'a {
        logical::ancestors(path).chain([""]).filter_map(|folder| self.ranks.get(folder)).flatten().copied()
    }

    /// Each file that `spelling` names, with the rank of its dir, in search order.
    pub(crate) fn find<'a>(&'a self, tree: &'a Tree, spelling: &'a str) -> impl Iterator<Item = (usize, FileId)> + 'a {
        let namesakes = tree.named(logical::file_name(spelling));
        // Thousands of dirs, or thousands of files of one name, must not cost their product.
        let ranks: Vec<usize> = if namesakes.is_empty() {
            Vec::new()
        } else if self.dirs.len() <= namesakes.len().max(64) || spelling.contains("..") {
            (0..self.dirs.len()).collect()
        } else {
            let mut ranks: Vec<usize> =
                namesakes.iter().flat_map(|file| self.holding(&tree.files()[*file].path)).collect();
            ranks.sort_unstable();
            ranks.dedup();
            ranks
        };
        ranks.into_iter().filter_map(move |rank| {
            let dir = &self.dirs[rank];
            let file = if dir.prefix.is_empty() {
                tree.find_from(&dir.folder, spelling)
            } else {
                tree.find_from(&dir.folder, logical::below(&logical::normalize(spelling)?, &dir.prefix)?)
            };
            Some((rank, file?))
        })
    }
}
