//! Infers include dirs from the path endings that unresolved includes spell.
//!
//! `#include "absl/base/port.h"` and the file `external/abseil/absl/base/port.h` suggest the dir `external/abseil`.
//! A dir's score is the number of unresolved names that it would settle, and the best one is taken first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::scan::read_header;
use crate::base::logical;
use crate::input::glob::Pattern;
use crate::input::tree::{FileId, Tree};

// One dir a round takes quadratic time. So a round takes several once it has this many dirs and spellings to weigh,
// or once this many rounds have passed.
const CROWD: usize = 512;
const CAREFUL_ROUNDS: usize = 40;

/// The folders that would settle one spelling, each with the files that it would give.
pub(super) type Candidates = BTreeMap<String, Vec<FileId>>;
/// By spelling.
pub(super) type Offers = BTreeMap<String, Candidates>;

pub(super) enum DirChoice {
    Dirs(Vec<String>),
    /// Holds the spellings that equally good dirs would settle with different contents.
    Stuck(Offers),
}

/// Whether any further dir could have a file of this spelling.
pub(super) fn could_ever_find(tree: &Tree, spelling: &str) -> bool {
    if tree.named(logical::file_name(spelling)).is_empty() {
        return false;
    }
    match logical::normalize(spelling) {
        Some(normal) => !tree.ending_with(&normal).is_empty() || !tree.sightings(&normal).is_empty(),
        // It climbs out of the dir, so it may lead anywhere.
        None => true,
    }
}

pub(super) fn dirs_for_name(tree: &Tree, spelling: &str) -> Candidates {
    let Some(normal) = logical::normalize(spelling) else { return Candidates::new() };
    let visible = tree.sightings(&normal).into_iter().filter(|sighting| !logical::is_hidden(sighting.folder));
    visible.map(|sighting| (sighting.folder.to_owned(), vec![sighting.file])).collect()
}

pub(super) fn dirs_for_glob(tree: &Tree, glob: &Pattern) -> Candidates {
    let mut candidates = Candidates::new();
    let mut offer = |folder: &str, name: &str, file: FileId| {
        if !logical::is_hidden(folder) && glob.matches(name) {
            candidates.entry(folder.to_owned()).or_default().push(file);
        }
    };
    let fixed = glob.fixed_folder();
    if fixed.is_empty() {
        for &file in tree.files_below("") {
            for (folder, name) in logical::splits(tree.path(file)) {
                offer(folder, name, file);
            }
        }
    }
    for start in tree.folders_named(logical::file_name(fixed)) {
        let Some(folder) = logical::above(start, fixed) else { continue };
        for &file in tree.files_below(start) {
            offer(folder, logical::below(tree.path(file), folder).unwrap_or_default(), file);
        }
    }
    candidates
}

/// The spellings that each folder would settle.
type Settles<'a> = BTreeMap<&'a str, Vec<&'a str>>;

pub(super) struct Chooser<'a> {
    tree: &'a Tree,
    digests: FxHashMap<FileId, Option<blake3::Hash>>,
    rounds: usize,
}

impl<'a> Chooser<'a> {
    pub(super) fn new(tree: &'a Tree) -> Self {
        Self { tree, digests: FxHashMap::default(), rounds: 0 }
    }

    /// Picks the dir that settles the most spellings, and the shallowest among equals. One with an equally
    /// good rival of other contents waits, since a later round may tell them apart.
    pub(super) fn choose(&mut self, offers: &Offers) -> DirChoice {
        let mut settles = Settles::new();
        for (spelling, candidates) in offers {
            for folder in candidates.keys() {
                settles.entry(folder).or_default().push(spelling);
            }
        }
        let mut contested: FxHashSet<&str> = FxHashSet::default();
        let mut tied = Vec::new();
        for (spelling, candidates) in offers {
            let rivalled = self.contested(candidates, &settles);
            if !rivalled.is_empty() && rivalled.len() == candidates.len() {
                tied.push((spelling, candidates));
            }
            contested.extend(rivalled);
        }

        let mut ranked: Vec<&str> = settles.keys().copied().filter(|folder| !contested.contains(folder)).collect();
        ranked.sort_by_cached_key(|folder| (Reverse(settles[folder].len()), folder.matches('/').count()));
        let Some(&best) = ranked.first() else {
            return DirChoice::Stuck(tied.into_iter().map(|(name, dirs)| (name.clone(), dirs.clone())).collect());
        };
        self.rounds += 1;
        let is_crowded = settles.len() + offers.len() > CROWD || self.rounds > CAREFUL_ROUNDS;
        DirChoice::Dirs(if is_crowded { independent(&ranked, &settles) } else { vec![best.to_owned()] })
    }

    /// The candidates for one spelling that have a rival with other contents and at least their score.
    fn contested<'o>(&mut self, candidates: &'o Candidates, settles: &Settles<'_>) -> Vec<&'o str> {
        let mut ranked: Vec<&str> = candidates.keys().map(String::as_str).collect();
        ranked.sort_by_key(|folder| Reverse(settles[folder].len()));
        let Some((&leader, others)) = ranked.split_first() else { return Vec::new() };
        let dissenter = others.iter().find(|other| !self.same_contents(&candidates[leader], &candidates[**other]));
        let Some(dissenter) = dissenter else { return Vec::new() };
        // Up to this score each has a rival: the dissenter if it agrees with the leader, and else the leader.
        let best_dissent = settles[dissenter].len();
        let outscores_all_dissent = |folder: &str| settles[folder].len() > best_dissent;
        ranked.retain(|folder| !outscores_all_dissent(folder));
        ranked
    }

    fn same_contents(&mut self, left: &[FileId], right: &[FileId]) -> bool {
        let tree = self.tree;
        let name = |file: FileId| logical::file_name(tree.path(file));
        left.len() == right.len()
            && left.iter().zip(right).all(|(&a, &b)| name(a) == name(b) && self.digest(a) == self.digest(b))
    }

    fn digest(&mut self, file: FileId) -> Option<blake3::Hash> {
        *self.digests.entry(file).or_insert_with(|| digest_of(self.tree, file))
    }
}

/// `None` for a file that cannot be read.
pub(super) fn digest_of(tree: &Tree, file: FileId) -> Option<blake3::Hash> {
    read_header(&tree.files()[file].real).ok().map(|bytes| blake3::hash(&bytes))
}

/// Each of the `ranked` folders that shares no spelling with a better one that is taken.
fn independent(ranked: &[&str], settles: &Settles<'_>) -> Vec<String> {
    let mut taken = Vec::new();
    let mut settled: FxHashSet<&str> = FxHashSet::default();
    for &folder in ranked {
        let spellings = &settles[folder];
        if !spellings.iter().any(|spelling| settled.contains(spelling)) {
            settled.extend(spellings);
            taken.push(folder.to_owned());
        }
    }
    taken
}
