//! The globs of `headers.public` and `headers.keep`, which match anew in each include dir that is inferred.

use std::collections::BTreeSet;

use super::graph::Asker;
use super::infer::{self, Candidates, Offers};
use super::search::{DirKind, SearchDir};
use crate::base::logical;
use crate::input::glob::Pattern;
use crate::input::tree::{FileId, Tree, repo_folder};

pub(super) struct RootGlob {
    pub asker: Asker,
    pub pattern: Pattern,
    pub matched: BTreeSet<String>,
    /// The dirs that could be inferred for it, once worked out.
    candidates: Option<Candidates>,
    /// Its first match outside the overlays, which tells the repository that it is meant for.
    first_match: Option<FileId>,
    dirs_seen: usize,
}

struct Match {
    file: FileId,
    /// As `#include` spells it.
    name: String,
}

impl RootGlob {
    pub(super) fn new(asker: Asker, pattern: Pattern) -> Self {
        Self { asker, pattern, matched: BTreeSet::new(), candidates: None, first_match: None, dirs_seen: 0 }
    }

    /// The names that it matches in the dirs that are new since the last call.
    pub(super) fn new_matches(&mut self, tree: &Tree, dirs: &[SearchDir]) -> BTreeSet<String> {
        let mut new_names = BTreeSet::new();
        for dir in &dirs[self.dirs_seen..] {
            let matches = self.matches_in(tree, dir);
            if self.first_match.is_none() {
                self.first_match = matches.iter().map(|found| found.file).filter(|file| !tree.is_overlay(*file)).min();
            }
            for found in matches {
                if self.matched.insert(found.name.clone()) {
                    new_names.insert(found.name);
                }
            }
        }
        self.dirs_seen = dirs.len();
        new_names
    }

    fn matches_in(&self, tree: &Tree, dir: &SearchDir) -> Vec<Match> {
        let fixed = self.pattern.fixed_folder();
        let is_guess = dir.kind == DirKind::Inferred;
        // `*.h` has no folder to tie it down, and would take all of every dir that is inferred later.
        if is_guess && fixed.is_empty() && !self.matched.is_empty() {
            return Vec::new();
        }
        let spelled_start = logical::concat(&dir.folder, logical::below(fixed, &dir.prefix).unwrap_or_default());
        // A repository's folder has another name in the tree.
        let in_repository =
            if spelled_start.starts_with("external/") { tree.layout.logical(&spelled_start) } else { None };
        let start = in_repository.as_deref().unwrap_or(&spelled_start);

        let mut matches = Vec::new();
        for &file in tree.files_below(start) {
            let rest = logical::below(tree.path(file), start).unwrap_or_default();
            let Some(name) = dir.spelling_of(&logical::concat(&spelled_start, rest)) else { continue };
            if self.pattern.matches(&name) && (!is_guess || self.is_in_own_repository(tree, file)) {
                matches.push(Match { file, name });
            }
        }
        matches
    }

    /// A guessed dir of another repository may have a folder of the same name, such as `util/`.
    fn is_in_own_repository(&self, tree: &Tree, file: FileId) -> bool {
        self.first_match.is_none_or(|first| repo_folder(tree.path(first)) == repo_folder(tree.path(file)))
    }

    /// One source dir is inferred for a glob. Generated dirs add to it, since each target has its own.
    pub(super) fn add_offers(&mut self, tree: &Tree, offers: &mut Offers) {
        let may_span_generated_dirs = tree.has_outputs() && !self.pattern.fixed_folder().is_empty();
        if !self.matched.is_empty() && !may_span_generated_dirs {
            return;
        }
        let candidates = self.candidates.take().unwrap_or_else(|| infer::dirs_for_glob(tree, &self.pattern));
        let source_dirs = if self.matched.is_empty() { with_sources(tree, &candidates) } else { Candidates::new() };
        if source_dirs.is_empty() {
            self.offer_generated_dirs(tree, &candidates, offers);
        } else {
            offers.insert(self.pattern.text.clone(), source_dirs);
        }
        self.candidates = Some(candidates);
    }

    /// Offers each generated file that is not matched yet under its own name.
    fn offer_generated_dirs(&self, tree: &Tree, candidates: &Candidates, offers: &mut Offers) {
        for (folder, files) in candidates {
            for &file in files {
                let name = logical::below(tree.path(file), folder).unwrap_or_default();
                if tree.files()[file].generated && !self.matched.contains(name) && self.is_in_own_repository(tree, file)
                {
                    offers.entry(name.to_owned()).or_default().insert(folder.clone(), vec![file]);
                }
            }
        }
    }
}

/// The candidates that have a file which is not generated.
fn with_sources(tree: &Tree, candidates: &Candidates) -> Candidates {
    let mut source_dirs = candidates.clone();
    source_dirs.retain(|_, files| files.iter().any(|file| !tree.files()[*file].generated));
    source_dirs
}
