//! The globs of `headers.public` and `headers.keep`, which match anew in each include dir that is inferred.

use std::cell::OnceCell;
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
    candidates: OnceCell<Candidates>,
    /// Its first match outside the overlays, which tells the repository that it is meant for.
    first_match: Option<FileId>,
    dirs_seen: usize,
}

impl RootGlob {
    pub(super) fn new(asker: Asker, pattern: Pattern) -> Self {
        Self { asker, pattern, matched: BTreeSet::new(), candidates: OnceCell::new(), first_match: None, dirs_seen: 0 }
    }

    /// The names that it matches in the dirs that are new since the last call.
    pub(super) fn new_matches(&mut self, tree: &Tree, dirs: &[SearchDir]) -> BTreeSet<String> {
        let mut new_names = BTreeSet::new();
        for dir in &dirs[self.dirs_seen..] {
            let matches = self.matches_in(tree, dir);
            let outside_overlays = matches.iter().map(|(file, _)| *file).filter(|file| !tree.is_overlay(*file));
            self.first_match = self.first_match.or(outside_overlays.min());
            new_names
                .extend(matches.into_iter().map(|(_, name)| name).filter(|name| self.matched.insert(name.clone())));
        }
        self.dirs_seen = dirs.len();
        new_names
    }

    /// Each file with its name in `#include`.
    fn matches_in(&self, tree: &Tree, dir: &SearchDir) -> Vec<(FileId, String)> {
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
                matches.push((file, name));
            }
        }
        matches
    }

    /// A guessed dir of another repository may have a folder of the same name, such as `util/`.
    fn is_in_own_repository(&self, tree: &Tree, file: FileId) -> bool {
        self.first_match.is_none_or(|first| repo_folder(tree.path(first)) == repo_folder(tree.path(file)))
    }

    /// One source dir is inferred for a glob. Generated dirs add to it, since each target has its own.
    pub(super) fn add_offers(&self, tree: &Tree, offers: &mut Offers) {
        let may_span_generated_dirs = tree.has_outputs() && !self.pattern.fixed_folder().is_empty();
        if !self.matched.is_empty() && !may_span_generated_dirs {
            return;
        }
        let candidates = self.candidates.get_or_init(|| infer::dirs_for_glob(tree, &self.pattern));
        let has_source = |files: &Vec<FileId>| files.iter().any(|file| !tree.files()[*file].generated);
        if self.matched.is_empty() && candidates.values().any(has_source) {
            let source_dirs = candidates.clone().into_iter().filter(|(_, files)| has_source(files));
            offers.insert(self.pattern.text.clone(), source_dirs.collect());
            return;
        }
        // Each generated file that is not matched yet is offered under its own name.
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
