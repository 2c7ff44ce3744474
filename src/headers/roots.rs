//! Where the closure starts: public names, globs, and what a consumer's sources include.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::Query;
use super::closure::read_header;
use super::graph::{Asker, Request};
use super::infer::{self, Candidates, Offers};
use super::macros::Macros;
use super::scan::{Include, Operand, scan};
use super::search::{DirKind, SearchDir};
use crate::base::error::Result;
use crate::base::logical;
use crate::input::glob::{Pattern, is_glob};
use crate::input::tree::{FileId, Tree, TreeFile, repo_folder};

/// A glob of `headers.public` or `headers.keep`.
pub(crate) struct RootGlob {
    pub asker: Asker,
    pub pattern: Pattern,
    pub matched: BTreeSet<String>,
    /// The dirs that could be inferred for it, once worked out.
    candidates: Option<Candidates>,
    /// Its first match.
    home: Option<FileId>,
    dirs_seen: usize,
}

impl RootGlob {
    /// A guessed dir of another repository may have a folder of the same name, such as `util/`.
    fn is_at_home(&self, tree: &Tree, file: FileId) -> bool {
        let repository = |file: FileId| repo_folder(&tree.files()[file].path);
        self.home.is_none_or(|home| repository(home) == repository(file))
    }

    /// The names that it matches in the dirs that are new since the last call.
    pub(super) fn new_matches(&mut self, tree: &Tree, dirs: &[SearchDir]) -> Vec<String> {
        let new_dirs = &dirs[std::mem::replace(&mut self.dirs_seen, dirs.len())..];
        let fixed = self.pattern.fixed_folder();
        let mut names = BTreeSet::new();
        for dir in new_dirs {
            let is_guess = dir.kind == DirKind::Inferred;
            // `*.h` has no folder to tie it down, and would take all of every dir that is inferred later.
            if is_guess && fixed.is_empty() && !(self.matched.is_empty() && names.is_empty()) {
                continue;
            }
            let spelled = logical::concat(&dir.folder, logical::below(fixed, &dir.prefix).unwrap_or_default());
            // A repository's folder has another name in the tree.
            let start = tree
                .layout
                .logical(&spelled)
                .filter(|_| spelled.starts_with("external/"))
                .unwrap_or_else(|| spelled.clone());
            let name_of =
                |file: &TreeFile| dir.spelling_of(&logical::concat(&spelled, logical::below(&file.path, &start)?));
            let found = tree.files().iter().enumerate().filter_map(|(id, file)| Some((id, name_of(file)?)));
            let found: Vec<(FileId, String)> = found
                .filter(|(id, name)| self.pattern.matches(name) && (!is_guess || self.is_at_home(tree, *id)))
                .collect();
            self.home = self.home.or(found.iter().map(|(id, _)| *id).find(|id| !tree.is_overlay(*id)));
            names.extend(found.into_iter().map(|(_, name)| name).filter(|name| !self.matched.contains(name)));
        }
        self.matched.extend(names.iter().cloned());
        names.into_iter().collect()
    }

    /// One source dir is inferred for a glob. Generated dirs add to it, since each target has its own.
    pub(super) fn add_offers(&mut self, tree: &Tree, offers: &mut Offers) {
        if !self.matched.is_empty() && (self.pattern.fixed_folder().is_empty() || !tree.has_outputs()) {
            return;
        }
        let candidates = self.candidates.take().unwrap_or_else(|| infer::dirs_for_glob(tree, &self.pattern));
        let is_generated = |file: &FileId| tree.files()[*file].generated;
        let mut sources = candidates.iter().filter(|(_, files)| !files.iter().all(is_generated)).peekable();
        if self.matched.is_empty() && sources.peek().is_some() {
            offers.insert(
                self.pattern.text.clone(),
                sources.map(|(folder, files)| (folder.clone(), files.clone())).collect(),
            );
        } else {
            for (folder, files) in &candidates {
                for file in files.iter().filter(|file| is_generated(file) && self.is_at_home(tree, **file)) {
                    let name =
                        logical::below(&tree.files()[*file].path, folder).filter(|name| !self.matched.contains(*name));
                    name.inspect(|name| {
                        _ = offers.entry((*name).to_owned()).or_default().insert(folder.clone(), vec![*file])
                    });
                }
            }
        }
        self.candidates = Some(candidates);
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
                candidates: None,
                home: None,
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
    let mut macros = Macros::of_flags(&query.compile_flags);
    while let Some((name, real, under_condition)) = queue.pop_front() {
        if !seen.insert(real.canonicalize().ok()) {
            continue;
        }
        for include in expanded_includes(&read_header(&real)?, &mut macros) {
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

/// A source's includes, with each computed one replaced by what the macros so far can make of it.
fn expanded_includes(source: &[u8], macros: &mut Macros) -> Vec<Include> {
    let found = scan(source);
    found.defines.into_iter().for_each(|define| macros.add(define));
    let expand = |include: Include| {
        let Operand::Computed(text) = &include.operand else { return vec![include] };
        let reading = |operand| Include { operand, conditional: true, always_in_cplusplus: false, ..include.clone() };
        macros.expand(text).operands.into_iter().map(reading).collect()
    };
    found.includes.into_iter().flat_map(expand).collect()
}
