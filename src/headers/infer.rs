//! Infers include dirs from the path suffixes that unresolved includes spell.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::closure::read_header;
use crate::base::logical;
use crate::input::glob::Pattern;
use crate::input::tree::{FileId, Tree};

/// With more dirs and spellings in a round than this, the dirs without a rival are all taken at once.
const CROWD: usize = 512;

/// The folders that would settle one spelling, each with the files that it would give.
pub(crate) type Candidates = BTreeMap<String, Vec<FileId>>;
/// By spelling.
pub(super) type Offers = BTreeMap<String, Candidates>;

/// A spelling that equally good dirs would settle with different contents.
pub(crate) struct Tie {
    pub spelling: String,
    pub candidates: Candidates,
}

pub(super) enum Choice {
    Dirs(Vec<String>),
    Stuck(Vec<Tie>),
}

pub(super) fn dirs_for_name(tree: &Tree, spelling: &str) -> Candidates {
    let Some(spelling) = logical::normalize(spelling) else { return Candidates::new() };
    let namesakes = tree.named(logical::file_name(&spelling));
    let direct =
        namesakes.iter().filter_map(|file| Some((logical::above(&tree.files()[*file].path, &spelling)?, *file)));
    // A link such as `include/foo -> ..` gives paths that no listing holds.
    let loops = tree.loops().filter(|_| !namesakes.is_empty()).flat_map(logical::ancestors);
    let looped = loops.filter_map(|folder| Some((folder, tree.find_from(folder, &spelling)?)));
    direct
        .chain(looped)
        .filter(|(folder, _)| !logical::is_hidden(folder))
        .map(|(folder, file)| (folder.to_owned(), vec![file]))
        .collect()
}

pub(super) fn dirs_for_glob(tree: &Tree, glob: &Pattern) -> Candidates {
    let mut candidates = Candidates::new();
    for (id, file) in tree.files().iter().enumerate() {
        for (folder, rest) in logical::splits(&file.path) {
            if rest.starts_with(glob.fixed_folder()) && !logical::is_hidden(folder) && glob.matches(rest) {
                candidates.entry(folder.to_owned()).or_default().push(id);
            }
        }
    }
    candidates
}

/// Picks the dir that settles the most spellings, and the shallowest among equals. One with an equally
/// good rival of other contents waits, since a later round may tell them apart.
pub(super) fn choose(tree: &Tree, offers: &Offers) -> Choice {
    let mut settles: BTreeMap<&str, Vec<&Candidates>> = BTreeMap::new();
    for candidates in offers.values() {
        candidates.keys().for_each(|folder| settles.entry(folder).or_default().push(candidates));
    }
    let contents = Contents { tree, digests: RefCell::default() };
    let is_contested = |folder: &str, candidates: &Candidates| {
        let mut rivals = candidates
            .iter()
            .filter(|(rival, _)| *rival != folder && settles[rival.as_str()].len() >= settles[folder].len());
        rivals.any(|(_, files)| !contents.equal(files, &candidates[folder]))
    };
    let mut ranked: Vec<&str> = settles.keys().copied().collect();
    ranked.sort_by_cached_key(|folder| (Reverse(settles[folder].len()), folder.matches('/').count()));

    let Some(best) =
        ranked.iter().find(|folder| !settles[*folder].iter().any(|candidates| is_contested(folder, candidates)))
    else {
        let tied = offers.iter().filter(|(_, candidates)| {
            let leader = candidates.keys().max_by_key(|folder| settles[folder.as_str()].len());
            leader.is_some_and(|leader| is_contested(leader, candidates))
        });
        return Choice::Stuck(
            tied.map(|(spelling, candidates)| Tie { spelling: spelling.clone(), candidates: candidates.clone() })
                .collect(),
        );
    };
    let unrivalled = ranked.iter().filter(|folder| {
        ranked.len() + offers.len() > CROWD && settles[*folder].iter().all(|candidates| candidates.len() == 1)
    });
    Choice::Dirs(std::iter::once(best).chain(unrivalled).map(|folder| (*folder).to_owned()).collect())
}

struct Contents<'a> {
    tree: &'a Tree,
    digests: RefCell<FxHashMap<FileId, Option<blake3::Hash>>>,
}

impl Contents<'_> {
    fn equal(&self, left: &[FileId], right: &[FileId]) -> bool {
        let describe = |id: &FileId| {
            let file = &self.tree.files()[*id];
            let digest = *self
                .digests
                .borrow_mut()
                .entry(*id)
                .or_insert_with(|| read_header(&file.real).ok().map(|bytes| blake3::hash(&bytes)));
            (logical::file_name(&file.path), digest)
        };
        left.len() == right.len() && left.iter().map(describe).eq(right.iter().map(describe))
    }
}
