//! The input's files, each under one logical path.
//!
//! Bazel spreads one package over the workspace, `bazel-out` and the output base, and spells a repository's folder
//! in many ways. A [`Tree`] hides that: a source and a generated file share one path, and a repository is
//! `external/<name>`. Only this folder and `input/bazel` know Bazel's layout, so `headers` and `library` see plain paths.
//!
//! - `layout` turns Bazel's spellings into logical and real paths, and `discover` works a layout out from the disk.
//! - `mount` lists the real folders that make up the tree, and `walk` reads one of them.
//! - `index` finds files by the start or the end of their paths.

mod discover;
mod index;
mod layout;
mod mount;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::index::{FolderIndex, Namesakes};
pub(crate) use self::layout::{Layout, plain_repo_name, repo_of_exec_path};
use self::mount::Mount;
use self::walk::Listing;
pub(crate) use self::walk::{MAX_NESTED_LINKS, is_left_by_tools};
use crate::base::error::Result;
use crate::base::logical::{self, concat};
use crate::input::glob::Pattern;

/// Overlays are mounted below this name. It is hidden, so no include dir is inferred in it.
const OVERLAY: &str = ".overlay";
/// As many links as Linux follows in one path.
const MAX_LINKS_IN_A_PATH: usize = 40;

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
    /// The logical folders of the overlays.
    pub overlays: Vec<String>,
    files: Vec<TreeFile>,
    by_path: FxHashMap<String, FileId>,
    by_name: FxHashMap<String, Namesakes>,
    /// Built when it is first needed, since only globs need it.
    folders: OnceLock<FolderIndex>,
    /// Links that lead back to a folder above them, such as `include/foo -> ..`, each with that folder.
    loops: FxHashMap<String, String>,
    loops_by_name: FxHashMap<String, Vec<String>>,
    absent: Vec<Absent>,
    dangling: FxHashSet<String>,
}

impl Tree {
    /// Everything on disk, but for the `overlays`, which are added apart.
    pub(crate) fn walk(layout: Layout, exclude: &[Pattern], overlays: &[PathBuf]) -> Result<Self> {
        let mounts = layout.mounts();
        let mut skipped: FxHashSet<PathBuf> = overlays.iter().cloned().collect();
        skipped.extend(crate::store::cache::folder());
        for mount in &mounts {
            skipped.insert(mount.real.clone());
            // The root's own external/ may be one more way to repositories that are mounted from the output base.
            if !mount.generated {
                skipped.extend(mount.spellings.iter().map(|spelling| layout.root.join(spelling)));
            }
        }
        let listings: Vec<Listing> =
            mounts.par_iter().map(|mount| walk::list(&layout, mount, &skipped, exclude)).collect::<Result<_>>()?;
        let mut tree = Self { layout, ..Self::default() };
        for listing in listings {
            tree.add_listing(listing);
        }
        Ok(tree)
    }

    /// Just the files that Bazel names, so that nothing left by another build counts.
    pub(crate) fn of_exec_paths(layout: Layout, exec_paths: &[String], exclude: &[Pattern]) -> Result<Self> {
        let mut listing = Listing::default();
        for exec_path in exec_paths {
            let Some(path) = layout.logical(exec_path) else { continue };
            let real = layout.real(exec_path);
            if let Some(pattern) = excluded(exclude, &[&path, exec_path]) {
                listing.absent.push(Absent { path, real, reason: Reason::Excluded(pattern) });
                continue;
            }
            let on_disk = if real.exists() { Some(real.clone()) } else { layout.mend(&real) };
            let Some(on_disk) = on_disk else {
                listing.absent.push(Absent { path, real, reason: Reason::Dangling });
                continue;
            };
            // A rule may generate a whole folder of headers.
            let generated = exec_path.starts_with("bazel-out/");
            for (path, real) in files_at(&path, &on_disk)? {
                listing.files.push(TreeFile { path, real, generated });
            }
        }
        let mut tree = Self { layout, ..Self::default() };
        tree.add_listing(listing);
        Ok(tree)
    }

    pub(crate) fn add_overlay(&mut self, folder: &Path) -> Result<()> {
        let prefix = format!("{OVERLAY}/{}", self.overlays.len() + 1);
        let mount = Mount::of_sources(&prefix, folder);
        let listing = walk::list(&self.layout, &mount, &FxHashSet::default(), &[])?;
        self.add_listing(listing);
        self.overlays.push(prefix);
        Ok(())
    }

    fn add_listing(&mut self, mut listing: Listing) {
        // The order of a folder on disk must not show in any result.
        listing.files.sort_by(|a, b| a.path.cmp(&b.path).then(a.generated.cmp(&b.generated)));
        for file in listing.files {
            self.add(file);
        }
        for absent in listing.absent {
            if matches!(absent.reason, Reason::Dangling) {
                self.dangling.insert(absent.path.clone());
            }
            self.absent.push(absent);
        }
        for (link, target) in listing.loops {
            self.loops_by_name.entry(logical::file_name(&link).to_owned()).or_default().push(link.clone());
            self.loops.insert(link, target);
        }
    }

    /// Adds a file, unless its path is taken.
    pub(crate) fn add(&mut self, file: TreeFile) {
        if self.by_path.contains_key(&file.path) {
            return;
        }
        let id = self.files.len();
        self.by_name.entry(logical::file_name(&file.path).to_owned()).or_default().add(id);
        self.by_path.insert(file.path.clone(), id);
        self.folders = OnceLock::new();
        self.files.push(file);
    }

    pub(crate) fn files(&self) -> &[TreeFile] {
        &self.files
    }

    pub(crate) fn path(&self, file: FileId) -> &str {
        &self.files[file].path
    }

    /// Where a file really is, with every link resolved.
    pub(crate) fn canonical(&self, file: FileId) -> Option<PathBuf> {
        self.files[file].real.canonicalize().ok()
    }

    /// The file at a normal logical path.
    pub(crate) fn find(&self, path: &str) -> Option<FileId> {
        if let Some(file) = self.by_path.get(path) {
            return Some(*file);
        }
        let mut path = if path.starts_with("external/") { self.layout.logical(path)? } else { path.to_owned() };
        for _ in 0..MAX_LINKS_IN_A_PATH {
            let Some(straightened) = self.without_first_loop(&path) else { break };
            path = straightened;
        }
        self.by_path.get(&path).copied()
    }

    fn without_first_loop(&self, path: &str) -> Option<String> {
        logical::splits(path).find_map(|(link, rest)| Some(concat(self.loops.get(link)?, rest)))
    }

    /// The file that `spelling` names from a logical folder.
    pub(crate) fn find_from(&self, folder: &str, spelling: &str) -> Option<FileId> {
        self.find(&logical::join(folder, spelling)?)
    }

    /// The file that `spelling` names beside `file`, as a compiler sees it: `..` climbs from a linked folder's target.
    pub(crate) fn find_beside(&self, file: FileId, spelling: &str) -> Option<FileId> {
        let by_path = self.find_from(logical::parent(self.path(file)), spelling);
        if !spelling.contains("..") {
            return by_path;
        }
        let Ok(on_disk) = self.files[file].real.with_file_name(spelling).canonicalize() else { return by_path };
        let mut candidates = by_path.iter().chain(self.named(logical::file_name(spelling))).copied();
        candidates.find(|candidate| self.canonical(*candidate).as_ref() == Some(&on_disk)).or(by_path)
    }

    pub(crate) fn dangles(&self, path: &str) -> bool {
        self.dangling.contains(path)
    }

    pub(crate) fn has_outputs(&self) -> bool {
        self.layout.bin.is_some()
    }

    pub(crate) fn is_overlay(&self, file: FileId) -> bool {
        logical::below(self.path(file), OVERLAY).is_some()
    }

    /// The files that are on disk but left out. This reads the excluded folders, so it is for messages only.
    pub(crate) fn absent_files(&self) -> Vec<Absent> {
        let mut files = Vec::new();
        for absent in &self.absent {
            for (path, real) in files_at(&absent.path, &absent.real).unwrap_or_default() {
                files.push(Absent { path, real, reason: absent.reason.clone() });
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        files
    }
}

/// The logical and the real path of each file in a folder, or of a single file.
fn files_at(path: &str, real: &Path) -> Result<Vec<(String, PathBuf)>> {
    if !real.is_dir() {
        return Ok(vec![(path.to_owned(), real.to_owned())]);
    }
    let inside = Pattern::new("**").files_in(real)?;
    Ok(inside.into_iter().map(|(rest, real)| (concat(path, &rest), real)).collect())
}

/// The pattern that excludes a file, or a folder that holds it, under any of its `spellings`.
pub(crate) fn excluded(patterns: &[Pattern], spellings: &[&str]) -> Option<String> {
    let hides = |pattern: &Pattern, path: &str| {
        pattern.matches(path) || logical::ancestors(path).any(|folder| pattern.covers_folder(folder))
    };
    let pattern = patterns.iter().find(|pattern| spellings.iter().any(|path| hides(pattern, path)))?;
    Some(pattern.text.clone())
}

/// The logical folder of the repository that holds `path`: the last `external/<name>` in it.
pub(crate) fn repo_folder(path: &str) -> Option<&str> {
    logical::ancestors(path).find(|folder| logical::file_name(logical::parent(folder)) == "external")
}
