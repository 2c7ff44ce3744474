//! The input's files by logical path. Only this module and `bazel` know Bazel's layout.

mod layout;
mod walk;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::layout::Mount;
pub(crate) use self::layout::{Layout, plain_repo_name, repo_of_exec_path};
use self::walk::{Listing, Walk};
use crate::base::error::Result;
use crate::base::logical::{self, concat};
use crate::input::glob::Pattern;

/// Overlays are mounted below this name. It is hidden, so no include dir is inferred in it.
const OVERLAY: &str = ".overlay";

/// An index into the tree's files.
pub(crate) type FileId = usize;

#[derive(Clone, Debug)]
pub(crate) struct TreeFile {
    pub path: String,
    pub real: PathBuf,
    pub generated: bool,
}

/// A file or folder that is on disk but not in the tree.
#[derive(Clone, Debug)]
pub(crate) struct Absent {
    pub path: String,
    pub real: PathBuf,
    pub reason: Reason,
}

#[derive(Clone, Debug)]
pub(crate) enum Reason {
    Dangling,
    /// With the pattern.
    Excluded(String),
}

#[derive(Default)]
pub(crate) struct Tree {
    pub layout: Layout,
    files: Vec<TreeFile>,
    by_path: FxHashMap<String, FileId>,
    by_name: FxHashMap<String, Vec<FileId>>,
    loops: FxHashMap<String, String>,
    absent: Vec<Absent>,
    /// The logical folders of the overlays.
    pub overlays: Vec<String>,
}

impl Tree {
    /// Everything on disk, but for the `overlays`, which are added apart.
    pub(crate) fn walk(layout: Layout, exclude: &[Pattern], overlays: &[PathBuf]) -> Result<Self> {
        let mounts = layout.mounts();
        let mut elsewhere: FxHashSet<PathBuf> = mounts.iter().map(|mount| mount.real.clone()).collect();
        // The root's own external/ may be one more way to repositories that are mounted from the output base.
        elsewhere.extend(
            mounts
                .iter()
                .filter(|mount| !mount.generated)
                .flat_map(|mount| &mount.spellings)
                .map(|top| layout.root.join(top)),
        );
        elsewhere.extend(overlays.iter().cloned().chain(crate::store::cache::folder()));
        let mut tree = Self { layout, ..Self::default() };
        let listings: Result<Vec<Listing>> =
            mounts.par_iter().map(|mount| tree.list(mount, &elsewhere, exclude)).collect();
        listings?.into_iter().for_each(|listing| tree.extend(listing));
        Ok(tree)
    }

    /// Just the files that Bazel names, so that nothing left by another build counts.
    pub(crate) fn of_exec_paths(layout: Layout, exec_paths: &[String], exclude: &[Pattern]) -> Self {
        let mut listing = Listing::default();
        for exec_path in exec_paths {
            let Some(path) = layout.logical(exec_path) else { continue };
            let (real, generated) = (layout.real(exec_path), exec_path.starts_with("bazel-out/"));
            let on_disk = if real.exists() { Some(real.clone()) } else { layout.mend(&real) };
            match (excluded(exclude, &[&path, exec_path]), on_disk) {
                (Some(pattern), _) => listing.absent.push(Absent { path, real, reason: Reason::Excluded(pattern) }),
                (None, None) => listing.absent.push(Absent { path, real, reason: Reason::Dangling }),
                // A rule may generate a whole folder of headers.
                (None, Some(real)) if real.is_dir() => {
                    listing.files.extend(Pattern::new("**").files_in(&real).into_iter().map(|(rest, real)| TreeFile {
                        path: concat(&path, &rest),
                        real,
                        generated,
                    }))
                }
                (None, Some(real)) => listing.files.push(TreeFile { path, real, generated }),
            }
        }
        let mut tree = Self { layout, ..Self::default() };
        tree.extend(listing);
        tree
    }

    pub(crate) fn add_overlay(&mut self, folder: &Path) -> Result<()> {
        let prefix = format!("{OVERLAY}/{}", self.overlays.len() + 1);
        let mount = Mount { prefix: prefix.clone(), real: folder.to_owned(), generated: false, spellings: Vec::new() };
        self.extend(self.list(&mount, &FxHashSet::default(), &[])?);
        self.overlays.push(prefix);
        Ok(())
    }

    fn list(&self, mount: &Mount, elsewhere: &FxHashSet<PathBuf>, exclude: &[Pattern]) -> Result<Listing> {
        Walk { layout: &self.layout, mount, elsewhere, exclude, listing: Listing::default(), entries: 0 }.run()
    }

    fn extend(&mut self, mut listing: Listing) {
        // The order of a folder on disk must not show in any result.
        listing.files.sort_by(|a, b| (&a.path, a.generated).cmp(&(&b.path, b.generated)));
        listing.files.into_iter().for_each(|file| self.add(file));
        self.absent.extend(listing.absent);
        self.loops.extend(listing.loops);
    }

    /// Adds a file, unless its path is taken.
    pub(crate) fn add(&mut self, file: TreeFile) {
        if !self.by_path.contains_key(&file.path) {
            self.by_name.entry(logical::file_name(&file.path).to_owned()).or_default().push(self.files.len());
            self.by_path.insert(file.path.clone(), self.files.len());
            self.files.push(file);
        }
    }

    pub(crate) fn files(&self) -> &[TreeFile] {
        &self.files
    }

    /// The file at a normal logical path.
    pub(crate) fn find(&self, path: &str) -> Option<FileId> {
        if let Some(file) = self.by_path.get(path) {
            return Some(*file);
        }
        let mut path = if path.starts_with("external/") { self.layout.logical(path)? } else { path.to_owned() };
        for _ in 0..40 {
            let through_loop =
                logical::splits(&path).find_map(|(link, rest)| Some(concat(self.loops.get(link)?, rest)));
            let Some(straight) = through_loop else { break };
            path = straight;
        }
        self.by_path.get(&path).copied()
    }

    /// The file that `spelling` names from a logical folder.
    pub(crate) fn find_from(&self, folder: &str, spelling: &str) -> Option<FileId> {
        self.find(&logical::join(folder, spelling)?)
    }

    /// The file that `spelling` names beside `file`, as a compiler sees it: `..` climbs from a linked folder's target.
    pub(crate) fn find_beside(&self, file: FileId, spelling: &str) -> Option<FileId> {
        let by_name = self.find_from(logical::parent(&self.files[file].path), spelling);
        let physical = spelling
            .contains("..")
            .then(|| self.files[file].real.with_file_name(spelling).canonicalize().ok())
            .flatten();
        let Some(physical) = physical else { return by_name };
        let mut candidates = by_name.iter().chain(self.named(logical::file_name(spelling))).copied();
        candidates.find(|file| self.files[*file].real.canonicalize().is_ok_and(|real| real == physical)).or(by_name)
    }

    /// The files whose last part is `name`.
    pub(crate) fn named(&self, name: &str) -> &[FileId] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    /// The links that are not entered, as logical folders.
    pub(crate) fn loops(&self) -> impl Iterator<Item = &str> {
        self.loops.keys().map(String::as_str)
    }

    pub(crate) fn dangles(&self, path: &str) -> bool {
        self.absent.iter().any(|absent| matches!(absent.reason, Reason::Dangling) && absent.path == path)
    }

    pub(crate) fn has_outputs(&self) -> bool {
        self.layout.bin.is_some()
    }

    pub(crate) fn is_overlay(&self, file: FileId) -> bool {
        logical::below(&self.files[file].path, OVERLAY).is_some()
    }

    /// The files that are on disk but left out. This reads the excluded folders, so it is for messages only.
    pub(crate) fn absent_files(&self) -> Vec<Absent> {
        let mut files = Vec::new();
        for absent in &self.absent {
            if absent.real.is_dir() {
                let inside = Pattern::new("**").files_in(&absent.real).into_iter();
                files.extend(inside.map(|(rest, real)| Absent {
                    path: concat(&absent.path, &rest),
                    real,
                    reason: absent.reason.clone(),
                }));
            } else {
                files.push(absent.clone());
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }
}

/// The pattern that excludes a file, or a folder that holds it, under any of its `spellings`.
pub(crate) fn excluded(patterns: &[Pattern], spellings: &[&str]) -> Option<String> {
    let paths =
        spellings.iter().flat_map(|path| std::iter::once(*path).chain(logical::ancestors(path))).map(str::to_owned);
    walk::excluded_by(patterns, paths.collect::<Vec<_>>().into_iter(), false).map(|pattern| pattern.text.clone())
}

/// The logical folder of the repository that holds `path`: the last `external/<name>` in it.
pub(crate) fn repo_folder(path: &str) -> Option<&str> {
    logical::ancestors(path).find(|folder| logical::file_name(logical::parent(folder)) == "external")
}
