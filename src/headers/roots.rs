//! Where the closure starts: public names, globs, and what a consumer's sources include.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::Query;
use super::closure::read_header;
use super::graph::{Asker, Request};
use super::infer::Candidates;
use super::scan::scan;
use super::search::{DirKind, SearchDir};
use crate::error::Result;
use crate::glob::{Pattern, is_glob};
use crate::logical;
use crate::tree::Tree;

/// A glob of `headers.public` or `headers.keep`.
pub(crate) struct RootGlob {
    pub asker: Asker,
    pub pattern: Pattern,
    pub matched: BTreeSet<String>,
    /// The dirs that could be inferred for it, once worked out.
    pub offers: Option<Candidates>,
    dirs_seen: usize,
}

impl RootGlob {
    /// The names that it matches in the dirs that are new since the last call.
    pub(super) fn new_matches(&mut self, tree: &Tree, dirs: &[SearchDir]) -> Vec<String> {
        let new_dirs = &dirs[std::mem::replace(&mut self.dirs_seen, dirs.len())..];
        let fixed = self.pattern.fixed_folder();
        let mut names = BTreeSet::new();
        for dir in new_dirs {
            // `*.h` has no folder to tie it down, and would take all of every dir that is inferred later.
            if dir.kind == DirKind::Inferred && fixed.is_empty() && !(self.matched.is_empty() && names.is_empty()) {
                continue;
            }
            let start = logical::below(fixed, &dir.prefix)
                .map_or_else(|| dir.folder.clone(), |rest| logical::concat(&dir.folder, rest));
            let spellings = tree
                .files()
                .iter()
                .filter(|file| file.path.starts_with(&start))
                .filter_map(|file| dir.spelling_of(&file.path));
            names.extend(spellings.filter(|name| self.pattern.matches(name) && !self.matched.contains(name)));
        }
        self.matched.extend(names.iter().cloned());
        names.into_iter().collect()
    }
}

pub(super) fn roots(tree: &Tree, query: &Query<'_>) -> Result<(Vec<Request>, Vec<RootGlob>)> {
    let (mut requests, mut globs) = (Vec::new(), Vec::new());
    let public = query.public.iter().map(|entry| (entry, Asker::Public(entry.clone())));
    for (entry, asker) in public.chain(query.keep.iter().map(|entry| (entry, Asker::Keep(entry.clone())))) {
        let name = logical::normalize(entry).unwrap_or_default();
        if is_glob(&name)
            && tree.named(logical::file_name(&name)).iter().all(|file| !tree.files()[*file].path.ends_with(&name))
        {
            globs.push(RootGlob {
                asker,
                pattern: Pattern::new(&name),
                matched: BTreeSet::new(),
                offers: None,
                dirs_seen: 0,
            });
        } else {
            requests.push(Request::new(asker, &name));
        }
    }
    requests.extend(consumer_includes(tree, query)?);
    Ok((requests, globs))
}

/// The includes of the consumer's sources, and of its own headers beside them.
fn consumer_includes(tree: &Tree, query: &Query<'_>) -> Result<Vec<Request>> {
    let mut queue: VecDeque<(String, PathBuf, bool)> =
        query.used_by.iter().map(|(name, real)| (name.clone(), real.clone(), false)).collect();
    let (mut seen, mut requests) = (FxHashSet::default(), Vec::new());
    while let Some((name, real, under_condition)) = queue.pop_front() {
        if !seen.insert(real.canonicalize().ok()) {
            continue;
        }
        for include in scan(&read_header(&real)?).includes {
            let Some(mut request) = Request::of(Asker::UsedBy(name.clone()), &include) else { continue };
            // A binding's header often hides its C++ from bindgen, and the check must still compile those includes.
            request.conditional =
                under_condition || if query.is_c { include.conditional } else { !include.always_in_cplusplus };
            let beside = real
                .with_file_name(&request.spelling)
                .canonicalize()
                .ok()
                .filter(|beside| request.quoted && beside.is_file());
            let in_tree = |beside: &PathBuf| {
                query
                    .search
                    .find(tree, &request.spelling)
                    .any(|(_, file)| tree.files()[file].real.canonicalize().is_ok_and(|real| real == *beside))
            };
            match beside.filter(|beside| !in_tree(beside)) {
                Some(own) => queue.push_back((
                    logical::concat(logical::parent(&name), &request.spelling),
                    own,
                    request.conditional,
                )),
                None => requests.push(request),
            }
        }
    }
    Ok(requests)
}
