//! The folders in which a compiler looks for headers, and digests that tell when it would find something else there.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::{DirEntry, WalkDir};

use super::compiler::Compiler;
use super::stamp::stamp_of;
use crate::base::digest;
use crate::base::files::last_change;

/// Each list is in the order of the search.
pub(crate) struct IncludePath {
    /// Those that only `#include "..."` searches.
    quoted: Vec<PathBuf>,
    pub angled: Vec<PathBuf>,
}

impl IncludePath {
    /// `language` is the value of `-x`. `None` if the compiler does not say.
    pub(crate) fn of(compiler: &Compiler, flags: &[String], language: &str) -> Option<Self> {
        let process = compiler.command(&std::env::temp_dir()).args(flags);
        let outcome = process.args(["-E", "-v", "-x", language, "/dev/null"]).run().ok()?;
        let (_, lists) = outcome.stderr.split_once("#include \"...\" search starts here:")?;
        let (lists, _) = lists.split_once("End of search list.")?;
        let (quoted, angled) = lists.split_once("#include <...> search starts here:")?;
        let folders = |list: &str| {
            let lines = list.lines().map(|line| line.trim().trim_end_matches(" (framework directory)"));
            lines.filter(|folder| !folder.is_empty()).map(PathBuf::from).collect()
        };
        Some(Self { quoted: folders(quoted), angled: folders(angled) })
    }

    /// Changes when a file comes or goes, which an include or `__has_include` may notice.
    pub(crate) fn digest_of_names(&self) -> blake3::Hash {
        let paths = self.real_folders().into_iter().chain(self.entries().map(DirEntry::into_path));
        digest::of_parts(paths.map(|path| path.into_os_string().into_encoded_bytes()))
    }

    /// Changes also when a file is written, or a link leads to another. `None` if one was written after `since`.
    pub(crate) fn digest_of_stamps(&self, since: SystemTime) -> Option<blake3::Hash> {
        let mut parts = vec![format!("{:?}", self.real_folders())];
        for entry in self.entries() {
            let file = entry.metadata().ok()?;
            if last_change(&file) > since {
                return None;
            }
            parts.push(format!("{:?} {} {:?}", entry.path(), file.ino(), stamp_of(&file)));
        }
        Some(digest::of_parts(parts))
    }

    /// Whether those digests cover each of `real_files`, and what lies beside it.
    pub(crate) fn holds<'p>(&self, mut real_files: impl Iterator<Item = &'p Path>) -> bool {
        let folders = self.real_folders();
        real_files.all(|file| folders.iter().any(|folder| file.starts_with(folder)))
    }

    /// The real path of the file that `#include <spelling>` finds.
    pub(crate) fn find(&self, spelling: &str) -> Option<PathBuf> {
        self.angled.iter().find_map(|folder| folder.join(spelling).canonicalize().ok())
    }

    fn real_folders(&self) -> Vec<PathBuf> {
        self.quoted.iter().chain(&self.angled).filter_map(|folder| folder.canonicalize().ok()).collect()
    }

    fn entries(&self) -> impl Iterator<Item = DirEntry> {
        let mut folders = self.real_folders();
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        folders.into_iter().flat_map(|folder| WalkDir::new(folder).follow_links(true).sort_by_file_name()).flatten()
    }
}
