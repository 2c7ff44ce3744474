//! Finds files by the start or the end of their paths, without a pass over the whole tree.
//!
//! A tree may hold thousands of files named `config.h`, and be asked for each of them.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{FileId, Tree};
use crate::base::logical;

/// The files of one name.
#[derive(Default)]
pub(super) struct Namesakes {
    files: Vec<FileId>,
    /// The same files, sorted by their paths read backwards, so that those with one ending stand together.
    by_ending: OnceLock<Vec<FileId>>,
}

impl Namesakes {
    pub(super) fn add(&mut self, file: FileId) {
        self.files.push(file);
        self.by_ending = OnceLock::new();
    }
}

pub(super) struct FolderIndex {
    /// Every file, sorted by path, so that those of one folder stand together.
    sorted_files: Vec<FileId>,
    by_name: FxHashMap<String, BTreeSet<String>>,
}

/// A folder from which a spelling names a file.
pub(crate) struct Sighting<'a> {
    pub folder: &'a str,
    pub file: FileId,
}

impl Tree {
    /// The files whose last part is `name`.
    pub(crate) fn named(&self, name: &str) -> &[FileId] {
        self.by_name.get(name).map_or(&[], |namesakes| &namesakes.files)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The files whose paths end with the whole parts of `ending`.
    pub(crate) fn ending_with(&self, ending: &str) -> &[FileId] {
        let Some(namesakes) = self.by_name.get(logical::file_name(ending)) else { return &[] };
        let sorted = namesakes.by_ending.get_or_init(|| {
            let mut files = namesakes.files.clone();
            files.sort_by(|a, b| self.path(*a).rsplit('/').cmp(self.path(*b).rsplit('/')));
            files
        });
        let parts = ending.split('/').count();
        equal_range(sorted, |file| self.path(file).rsplit('/').take(parts).cmp(ending.rsplit('/')))
    }

    /// Every folder from which the normal path `spelling` names a file.
    pub(crate) fn sightings(&self, spelling: &str) -> Vec<Sighting<'_>> {
        let mut sightings = Vec::new();
        for &file in self.ending_with(spelling) {
            if let Some(folder) = logical::above(self.path(file), spelling) {
                sightings.push(Sighting { folder, file });
            }
        }
        // A link such as `include/foo -> ..` gives paths that no listing holds.
        for start in logical::ancestors(spelling) {
            for link in self.loops_by_name.get(logical::file_name(start)).into_iter().flatten() {
                let Some(folder) = logical::above(link, start) else { continue };
                if let Some(file) = self.find_from(folder, spelling) {
                    sightings.push(Sighting { folder, file });
                }
            }
        }
        sightings
    }

    /// The files in `folder` and in the folders below it.
    pub(crate) fn files_below(&self, folder: &str) -> &[FileId] {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        equal_range(&self.folders().sorted_files, |file| {
            let path = self.path(file);
            if path.starts_with(&start) { Ordering::Equal } else { path.cmp(&start) }
        })
    }

    /// The folders whose last part is `name`.
    pub(crate) fn folders_named(&self, name: &str) -> impl Iterator<Item = &str> {
        self.folders().by_name.get(name).into_iter().flatten().map(String::as_str)
    }

    fn folders(&self) -> &FolderIndex {
        self.folders.get_or_init(|| {
            let mut sorted_files: Vec<FileId> = (0..self.files.len()).collect();
            sorted_files.sort_by_key(|file| self.path(*file));
            let mut by_name: FxHashMap<String, BTreeSet<String>> = FxHashMap::default();
            for file in &self.files {
                for folder in logical::ancestors(&file.path) {
                    let namesakes = by_name.entry(logical::file_name(folder).to_owned()).or_default();
                    // The folders above a known one are known too.
                    if !namesakes.insert(folder.to_owned()) {
                        break;
                    }
                }
            }
            FolderIndex { sorted_files, by_name }
        })
    }
}

/// The part of `sorted` for which `compare` says `Equal`.
fn equal_range(sorted: &[FileId], compare: impl Fn(FileId) -> Ordering) -> &[FileId] {
    let start = sorted.partition_point(|file| compare(*file).is_lt());
    let end = sorted.partition_point(|file| compare(*file).is_le());
    &sorted[start..end]
}
