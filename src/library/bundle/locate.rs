//! Finds the file of a needed library: where the loader would, and else anywhere in the tree. The host's never count.

use std::path::{Path, PathBuf};

use super::Bundled;
use super::names::{file_name_of, unmangle};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, file_name};
use crate::input::glob::Pattern;
use crate::input::tree::{Tree, TreeFile, excluded};
use crate::library::{Library, from_origin};

pub(super) struct LibrarySearch<'a> {
    pub members: &'a [Bundled],
    /// The index of the member that has the need.
    pub needer: usize,
    pub tree: &'a Tree,
    pub exclude: &'a [Pattern],
}

impl LibrarySearch<'_> {
    pub(super) fn find(&self, needed: &str) -> Result<Option<PathBuf>> {
        let name = needed.strip_prefix("@rpath/").or(from_origin(needed)).unwrap_or(needed);
        match self.as_the_loader_would(name) {
            Some(path) => Ok(Some(path)),
            None => self.anywhere_in_tree(needed, file_name(name)),
        }
    }

    /// As [`Self::find`], for a plain file name, and content with any one of several.
    pub(super) fn first_match(&self, name: &str) -> Option<PathBuf> {
        let mut in_tree = self.files_called(name).into_iter().map(|file| file.real.clone());
        self.as_the_loader_would(name).or_else(|| in_tree.find(|path| !self.is_excluded(path)))
    }

    fn needer(&self) -> &Bundled {
        &self.members[self.needer]
    }

    fn as_the_loader_would(&self, name: &str) -> Option<PathBuf> {
        // A run path may be inherited from the libraries that loaded this one, and a plug-in's loader is the main one.
        let loaders = std::iter::successors(Some(self.needer), |index| self.members[*index].loader).chain([0]);
        let folders = loaders.flat_map(|index| searched_folders(&self.members[index]));
        let mut candidates: Vec<PathBuf> = folders.map(|folder| self.file_in(&folder, name)).collect();
        if name.contains('/') {
            candidates.push(self.tree.layout.real(name));
        }
        candidates.into_iter().find(|path| path.is_file() && self.is_of_the_build(path) && !self.is_excluded(path))
    }

    /// The path of `name` in `folder`, in the spelling that it has on disk where the loader ignores case.
    fn file_in(&self, folder: &Path, name: &str) -> PathBuf {
        let format = self.needer().library.format;
        let exact = folder.join(name);
        if exact.is_file() {
            return exact;
        }
        let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        paths.filter(|path| format.is_same_name(&file_name_of(path), name)).min().unwrap_or(exact)
    }

    fn is_of_the_build(&self, path: &Path) -> bool {
        self.tree.layout.holds(path) || path.parent() == self.members[0].path.parent()
    }

    /// Whether `input.exclude` covers the file, or what it is a link to. Bazel's `_solib` folders are full of links.
    fn is_excluded(&self, path: &Path) -> bool {
        let target = path.canonicalize().unwrap_or_default();
        let spellings = [path, &target].map(|path| spellings_of(path, self.tree)).concat();
        excluded(self.exclude, &spellings.iter().map(String::as_str).collect::<Vec<_>>()).is_some()
    }

    /// Several files of this name are an error, unless they are the same.
    fn anywhere_in_tree(&self, needed: &str, name: &str) -> Result<Option<PathBuf>> {
        let target = self.needer().library.facts.target();
        let mut digests = Vec::new();
        let mut distinct: Vec<&TreeFile> = Vec::new();
        for file in self.files_called(name) {
            let Ok(library) = Library::open(&file.real, name) else { continue };
            if !library.facts.runs_on(target) || self.is_excluded(&file.real) {
                continue;
            }
            let digest = library.content.digest()?;
            if !digests.contains(&digest) {
                digests.push(digest);
                distinct.push(file);
            }
        }
        if distinct.len() > 1 {
            let message = format!("{} needs {needed}, and the tree has several that differ", self.needer().file);
            let candidates = distinct.iter().map(|file| format!("candidate: {}", file.path));
            let finding = Finding::error(Code::PathConflict, message).some_notes(candidates);
            return Err(finding.fix("leave the wrong ones out with `input.exclude`").rejected());
        }
        Ok(distinct.first().map(|file| file.real.clone()))
    }

    /// A name that Bazel has mangled says which one file it means.
    fn files_called(&self, name: &str) -> Vec<&TreeFile> {
        let files = self.tree.files();
        if let Some(file) = unmangle(name).and_then(|path| self.tree.find(&path)) {
            return vec![&files[file]];
        }
        let format = self.needer().library.format;
        files.iter().filter(|file| format.is_same_name(file_name(&file.path), name)).collect()
    }
}

/// The ways in which a manifest can name the file or link at `path`.
pub(super) fn spellings_of(path: &Path, tree: &Tree) -> Vec<String> {
    let Some(folder) = path.parent().and_then(|folder| folder.canonicalize().ok()) else { return Vec::new() };
    let name = file_name_of(path);
    tree.layout.spellings_of_real(&folder).iter().map(|folder| logical::concat(folder, &name)).collect()
}

/// The folders of a member's run path, and its own. If the member is a link, they are also taken from its target.
fn searched_folders(member: &Bundled) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for path in [Some(member.path.clone()), member.path.canonicalize().ok()].into_iter().flatten() {
        let Some(origin) = path.parent() else { continue };
        folders.extend(member.relative_runpath().map(|folder| origin.join(folder)));
        folders.push(origin.to_owned());
    }
    let absolute = member.library.facts.runpath.iter().filter(|entry| entry.starts_with('/'));
    folders.extend(absolute.map(PathBuf::from));
    folders
}
