//! Lists one mount's files, through symlinks but never around a cycle.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use super::layout::{Layout, Mount};
use super::{Absent, Reason, TreeFile};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::concat;
use crate::format::METADATA_FILE;
use crate::input::glob::Pattern;

const MAX_ENTRIES: usize = 5_000_000;
/// Folders that all link to each other give more paths with each link that is followed.
const MAX_NESTED_LINKS: usize = 4;

#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<TreeFile>,
    pub absent: Vec<Absent>,
    /// Links that were not entered, each with the logical folder that it leads to.
    pub loops: Vec<(String, String)>,
}

pub(super) struct Walk<'a> {
    pub layout: &'a Layout,
    pub mount: &'a Mount,
    /// Folders that are mounts of their own, or no input at all.
    pub elsewhere: &'a FxHashSet<PathBuf>,
    pub exclude: &'a [Pattern],
    pub listing: Listing,
    pub entries: usize,
}

/// The pattern that excludes a file or a whole folder, under any of its spellings.
pub(super) fn excluded_by(
    patterns: &[Pattern],
    spellings: impl Iterator<Item = String> + Clone,
    folder: bool,
) -> Option<&Pattern> {
    patterns.iter().find(|pattern| {
        let holds_all = folder && pattern.text.ends_with("/**");
        spellings.clone().any(|path| pattern.matches(&path) || (holds_all && pattern.matches(&concat(&path, "x"))))
    })
}

impl Walk<'_> {
    pub(super) fn run(mut self) -> Result<Listing> {
        let real = self.mount.real.clone();
        self.folder(&real, "", &mut Vec::new())?;
        Ok(self.listing)
    }

    /// `entered` holds the canonical folder and the path of each link on the way here.
    fn folder(&mut self, real: &Path, within: &str, entered: &mut Vec<(PathBuf, String)>) -> Result<()> {
        let Ok(canonical) = real.canonicalize() else { return Ok(()) };
        entered.push((canonical, within.to_owned()));
        let mut walk = WalkDir::new(real).into_iter();
        while let Some(entry) = walk.next() {
            // What cannot be read is missed only if something includes it, and that is reported.
            let Ok(entry) = entry else { continue };
            self.count()?;
            let Some(rest) = entry.path().as_os_str().as_encoded_bytes().get(real.as_os_str().len()..) else {
                continue;
            };
            let Ok(rest) = std::str::from_utf8(rest) else { continue };
            let path = concat(within, rest.trim_start_matches('/'));
            let is_link = entry.depth() > 0 && entry.path_is_symlink();
            let is_folder = entry.depth() == 0 || entry.file_type().is_dir() || (is_link && entry.path().is_dir());
            if self.is_excluded(&path, entry.path(), is_folder)
                || (is_folder && !path.is_empty() && self.is_no_input(entry.path()))
            {
                if is_folder && !is_link {
                    walk.skip_current_dir();
                }
            } else if is_folder && is_link {
                self.linked_folder(entry.path(), &path, entered)?;
            } else if entry.file_type().is_file() || (is_link && entry.path().is_file()) {
                self.add(&path, entry.into_path());
            } else if is_link {
                match self.layout.mend(entry.path()) {
                    Some(real) => self.add(&path, real),
                    None => self.leave_out(&path, entry.path(), Reason::Dangling),
                }
            }
        }
        entered.pop();
        Ok(())
    }

    fn linked_folder(&mut self, link: &Path, path: &str, entered: &mut Vec<(PathBuf, String)>) -> Result<()> {
        let (Ok(target), Some(Ok(here))) = (link.canonicalize(), link.parent().map(Path::canonicalize)) else {
            return Ok(());
        };
        let in_outputs =
            self.layout.bazel_out.as_ref().is_some_and(|out| target.starts_with(out) || out.parent() == Some(&target));
        let named_by_bazel = link.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"bazel-"));
        if !self.mount.generated && (in_outputs || (named_by_bazel && target.iter().any(|part| part == "execroot"))) {
            return Ok(());
        }
        let goes_back = here.starts_with(&target) || entered.iter().any(|(folder, _)| folder.starts_with(&target));
        if !goes_back && entered.len() <= MAX_NESTED_LINKS {
            return self.folder(link, path, entered);
        }
        let known = entered
            .iter()
            .find_map(|(folder, within)| Some(concat(within, target.strip_prefix(folder).ok()?.to_str()?)));
        let prefix = &self.mount.prefix;
        self.listing.loops.extend(known.map(|known| (concat(prefix, path), concat(prefix, &known))));
        Ok(())
    }

    fn is_no_input(&self, folder: &Path) -> bool {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        [".git", ".hg", ".svn", ".jj", "bazel-out"].contains(&&*name)
            || name.starts_with(".sdkpack-")
            || (self.mount.generated && (name == "_objs" || name.ends_with(".runfiles")))
            || (name.starts_with("bazel-") && (name == "bazel-testlogs" || folder.join("bazel-out").exists()))
            || self.elsewhere.contains(folder)
            // An earlier SDK would supply the very headers that the build has lost.
            || (["include", "lib"].contains(&&*name) && folder.with_file_name(METADATA_FILE).exists() && folder.parent() != Some(&self.layout.root))
    }

    fn is_excluded(&mut self, path: &str, real: &Path, is_folder: bool) -> bool {
        let spellings = std::iter::once(&self.mount.prefix).chain(&self.mount.spellings).map(|top| concat(top, path));
        let Some(pattern) = excluded_by(self.exclude, spellings.filter(|path| !path.is_empty()), is_folder) else {
            return false;
        };
        self.leave_out(path, real, Reason::Excluded(pattern.text.clone()));
        true
    }

    fn add(&mut self, path: &str, real: PathBuf) {
        self.listing.files.push(TreeFile {
            path: concat(&self.mount.prefix, path),
            real,
            generated: self.mount.generated,
        });
    }

    fn leave_out(&mut self, path: &str, real: &Path, reason: Reason) {
        self.listing.absent.push(Absent { path: concat(&self.mount.prefix, path), real: real.to_owned(), reason });
    }

    fn count(&mut self) -> Result<()> {
        self.entries += 1;
        if self.entries <= MAX_ENTRIES {
            return Ok(());
        }
        let message = format!("{} has more than {MAX_ENTRIES} files and folders", self.mount.real.display());
        Err(Finding::error(Code::Limit, message)
            .fix("narrow `input.root`, or leave folders out with `input.exclude`")
            .invalid())
    }
}
