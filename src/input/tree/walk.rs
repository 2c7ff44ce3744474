//! Lists one mount's files, through symlinks but never around a cycle.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use walkdir::{DirEntry, WalkDir};

use super::layout::Layout;
use super::mount::Mount;
use super::{Absent, Reason, TreeFile};
use crate::base::error::Result;
use crate::base::files::name_of;
use crate::base::finding::{Code, Finding};
use crate::base::logical::concat;
use crate::format::METADATA_FILE;
use crate::input::glob::{Pattern, unless_gone};

const MAX_ENTRIES: usize = 5_000_000;
/// Folders that all link to each other give more paths with each link that is followed.
pub(crate) const MAX_NESTED_LINKS: usize = 4;

#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<TreeFile>,
    pub absent: Vec<Absent>,
    /// Links that were not entered, each with the logical folder that it leads to.
    pub loops: Vec<(String, String)>,
}

/// `skipped` holds the folders that are mounts of their own, or no input at all.
pub(super) fn list(
    layout: &Layout,
    mount: &Mount,
    skipped: &FxHashSet<PathBuf>,
    exclude: &[Pattern],
) -> Result<Listing> {
    let mut walk =
        Walk { layout, mount, skipped, exclude, entered: Vec::new(), listing: Listing::default(), entries: 0 };
    walk.folder(&mount.real, "")?;
    Ok(walk.listing)
}

/// Its methods take paths from the top of the mount.
struct Walk<'a> {
    layout: &'a Layout,
    mount: &'a Mount,
    skipped: &'a FxHashSet<PathBuf>,
    exclude: &'a [Pattern],
    /// The mount itself, and then each linked folder on the way to the current one.
    entered: Vec<Entered>,
    listing: Listing,
    entries: usize,
}

struct Entered {
    canonical: PathBuf,
    path: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum WalkedKind {
    File,
    Folder,
    LinkedFolder,
    /// A link to neither a file nor a folder.
    BrokenLink,
    /// A pipe, a socket or a device.
    Special,
}

impl WalkedKind {
    fn of(entry: &DirEntry) -> Self {
        let file_type = entry.file_type();
        if entry.depth() == 0 || file_type.is_dir() {
            Self::Folder
        } else if file_type.is_file() {
            Self::File
        } else if !file_type.is_symlink() {
            Self::Special
        } else {
            match entry.path().metadata() {
                Ok(target) if target.is_dir() => Self::LinkedFolder,
                Ok(target) if target.is_file() => Self::File,
                _ => Self::BrokenLink,
            }
        }
    }
}

impl Walk<'_> {
    fn folder(&mut self, real: &Path, folder_path: &str) -> Result<()> {
        let Ok(canonical) = real.canonicalize() else { return Ok(()) };
        self.entered.push(Entered { canonical, path: folder_path.to_owned() });
        let mut entries = WalkDir::new(real).into_iter();
        while let Some(entry) = entries.next() {
            let Some(entry) = unless_gone(entry)? else { continue };
            self.count_entry()?;
            let Some(rest) = utf8_below(entry.path(), real) else { continue };
            let path = concat(folder_path, rest);
            let kind = WalkedKind::of(&entry);
            if self.admit(&path, entry.path(), kind) {
                self.visit(&path, entry.into_path(), kind)?;
            } else if kind == WalkedKind::Folder {
                entries.skip_current_dir();
            }
        }
        self.entered.pop();
        Ok(())
    }

    /// Says whether an entry belongs in the tree, and records it if the manifest excludes it.
    fn admit(&mut self, path: &str, real: &Path, kind: WalkedKind) -> bool {
        let is_folder = matches!(kind, WalkedKind::Folder | WalkedKind::LinkedFolder);
        if let Some(pattern) = self.excluded_by(path, is_folder) {
            self.leave_out(path, real, Reason::Excluded(pattern));
            return false;
        }
        !is_folder || path.is_empty() || !self.is_no_input(real)
    }

    fn visit(&mut self, path: &str, real: PathBuf, kind: WalkedKind) -> Result<()> {
        match kind {
            WalkedKind::File => self.add(path, real),
            WalkedKind::LinkedFolder => self.linked_folder(&real, path)?,
            WalkedKind::BrokenLink => match self.layout.mend(&real) {
                Some(mended) => self.add(path, mended),
                None => self.leave_out(path, &real, Reason::Dangling),
            },
            WalkedKind::Folder | WalkedKind::Special => {}
        }
        Ok(())
    }

    fn linked_folder(&mut self, link: &Path, path: &str) -> Result<()> {
        let Ok(target) = link.canonicalize() else { return Ok(()) };
        let Some(here) = link.parent().and_then(|folder| folder.canonicalize().ok()) else { return Ok(()) };
        if !self.mount.generated && self.layout.is_convenience_link(link, &target) {
            return Ok(());
        }
        let goes_back = here.starts_with(&target) || self.entered.iter().any(|on| on.canonical.starts_with(&target));
        if !goes_back && self.entered.len() <= MAX_NESTED_LINKS {
            return self.folder(link, path);
        }
        if let Some(target_path) = self.path_of(&target) {
            let prefix = &self.mount.prefix;
            self.listing.loops.push((concat(prefix, path), concat(prefix, &target_path)));
        }
        Ok(())
    }

    /// The path under which this walk lists a canonical folder, if it does.
    fn path_of(&self, canonical: &Path) -> Option<String> {
        self.entered.iter().find_map(|entered| {
            let rest = canonical.strip_prefix(&entered.canonical).ok()?;
            Some(concat(&entered.path, rest.to_str()?))
        })
    }

    fn is_no_input(&self, folder: &Path) -> bool {
        if self.skipped.contains(folder) {
            return true;
        }
        match &*name_of(folder) {
            "bazel-out" | "bazel-testlogs" => true,
            // An earlier SDK would supply the very headers that the build has lost.
            "include" | "lib" => {
                folder.parent() != Some(&self.layout.root) && folder.with_file_name(METADATA_FILE).exists()
            }
            name if self.mount.generated && (name == "_objs" || name.ends_with(".runfiles")) => true,
            name if name.starts_with("bazel-") => folder.join("bazel-out").exists(),
            name => is_left_by_tools(name) || name.starts_with(".sdkpack-"),
        }
    }

    /// The pattern that excludes a file or a whole folder, under any of the mount's spellings.
    fn excluded_by(&self, path: &str, is_folder: bool) -> Option<String> {
        let spellings = self.mount.tops().map(|top| concat(top, path)).filter(|spelled| !spelled.is_empty());
        let hides = |pattern: &Pattern, spelled: &str| {
            if is_folder { pattern.covers_folder(spelled) } else { pattern.matches(spelled) }
        };
        let pattern = self.exclude.iter().find(|pattern| spellings.clone().any(|spelled| hides(pattern, &spelled)))?;
        Some(pattern.text.clone())
    }

    fn add(&mut self, path: &str, real: PathBuf) {
        let path = concat(&self.mount.prefix, path);
        self.listing.files.push(TreeFile { path, real, generated: self.mount.generated });
    }

    fn leave_out(&mut self, path: &str, real: &Path, reason: Reason) {
        self.listing.absent.push(Absent { path: concat(&self.mount.prefix, path), real: real.to_owned(), reason });
    }

    fn count_entry(&mut self) -> Result<()> {
        self.entries += 1;
        if self.entries <= MAX_ENTRIES {
            return Ok(());
        }
        let message = format!("{} has more than {MAX_ENTRIES} files and folders", self.mount.real.display());
        let fix = "narrow `input.root`, or leave folders out with `input.exclude`";
        Err(Finding::error(Code::Limit, message).fix(fix).invalid())
    }
}

/// Whether `name` is what version control or the system leaves in any folder.
pub(crate) fn is_left_by_tools(name: &str) -> bool {
    matches!(name, ".git" | ".hg" | ".svn" | ".jj" | ".DS_Store" | "lost+found")
}

/// The part of `path` after `folder`, if it is UTF-8. This runs for every file, and `Path::strip_prefix` is slower.
fn utf8_below<'a>(path: &'a Path, folder: &Path) -> Option<&'a str> {
    let rest = path.as_os_str().as_encoded_bytes().get(folder.as_os_str().len()..)?;
    Some(std::str::from_utf8(rest).ok()?.trim_start_matches('/'))
}
