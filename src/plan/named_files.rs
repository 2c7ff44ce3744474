//! Finds the files that a manifest names from the root, such as licences and data.
//!
//! They need not be in the tree, since Bazel lists only a target's headers.

use std::path::PathBuf;

use crate::base::logical::{self, concat};
use crate::input::bazel::TargetInfo;
use crate::input::glob::{Pattern, is_glob};
use crate::input::tree::Layout;

pub(super) struct NamedFile {
    /// From the root, as the manifest would spell it.
    pub spelled: String,
    /// From the folder that was named, or from the last folder before a wildcard. For one file, its name.
    pub relative: String,
    pub real: PathBuf,
}

/// `entry` is a file, a folder or a glob.
pub(super) fn find(entry: &str, layout: &Layout, bazel: Option<&TargetInfo>) -> Vec<NamedFile> {
    let entry = entry.trim_end_matches('/');
    if let Some(real) = places(entry, layout, bazel).into_iter().find(|real| real.is_file()) {
        return vec![NamedFile { spelled: entry.to_owned(), relative: logical::file_name(entry).to_owned(), real }];
    }
    let glob = if is_glob(entry) { Pattern::new(entry) } else { Pattern::new(&concat(entry, "**")) };
    let folder = glob.fixed_folder();
    let rest = glob.below_fixed_folder();
    let mut found: Vec<NamedFile> = Vec::new();
    for real_folder in places(folder, layout, bazel) {
        for (relative, real) in rest.files_in(&real_folder) {
            found.push(NamedFile { spelled: concat(folder, &relative), relative, real });
        }
    }
    // Of two files with one path, the one from the earlier place stays.
    found.sort_by(|a, b| a.relative.cmp(&b.relative));
    found.dedup_by(|later, earlier| later.relative == earlier.relative);
    found
}

/// Where a path may be on disk: among the sources, then among the generated files.
fn places(spelled: &str, layout: &Layout, bazel: Option<&TargetInfo>) -> Vec<PathBuf> {
    let generated = concat("bazel-bin", spelled);
    match bazel {
        Some(bazel) => vec![bazel.real_path(spelled), bazel.real_path(&generated)],
        None => vec![layout.root.join(spelled), layout.real(spelled), layout.root.join(generated)],
    }
}
