//! Finds the files that a manifest names from the root, such as licences and data.
//!
//! They need not be in the tree, since Bazel lists only a target's headers.

use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::error::Result;
use crate::base::logical::{self, concat};
use crate::format::{Compression, METADATA_FILE};
use crate::input::bazel::TargetInfo;
use crate::input::glob::{Pattern, is_glob, unless_gone};
use crate::input::tree::{self, Layout, MAX_NESTED_LINKS};

/// What `release` writes beside the archives.
const OF_A_RELEASE: [&str; 3] = ["index.json", "checksum.txt", "checksum.exs"];
const REPORT: &str = ".report.json";

pub(super) struct NamedFile {
    /// From the root, as the manifest would spell it.
    pub spelled: String,
    /// From the folder that was named, or from the last folder before a wildcard. For one file, its name.
    pub relative: String,
    pub real: PathBuf,
}

/// Why something that an entry asks for is not among its files.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Omission {
    Excluded,
    /// It would match, but a wildcard skips a name that starts with a dot.
    Hidden,
    NotUtf8,
    LinkToNothing,
    /// A link to a folder that holds it, or one behind too many others.
    EndlessLink,
}

#[derive(Default)]
pub(super) struct NamedFiles {
    pub files: Vec<NamedFile>,
    /// Each as the manifest would spell it.
    pub omitted: Vec<(Omission, String)>,
}

/// `entry` is a file, a folder or a glob.
pub(super) fn search(
    entry: &str,
    layout: &Layout,
    bazel: Option<&TargetInfo>,
    exclude: &[Pattern],
) -> Result<NamedFiles> {
    let entry = entry.trim_end_matches('/');
    if let Some(real) = places(entry, layout, bazel).into_iter().find(|real| real.is_file()) {
        let mut found = NamedFiles::default();
        if is_excluded(entry, layout, exclude) {
            found.omitted.push((Omission::Excluded, entry.to_owned()));
        } else {
            found.files.push(NamedFile {
                spelled: entry.to_owned(),
                relative: logical::file_name(entry).to_owned(),
                real,
            });
        }
        return Ok(found);
    }
    let glob = if is_glob(entry) { Pattern::new(entry) } else { Pattern::new(&concat(entry, "**")) };
    let (folder, pattern) = (glob.fixed_folder(), glob.below_fixed_folder());
    // The root's hidden files, such as `.env`, are seldom meant.
    let is_whole_folder = ["*", "**", "**/*"].contains(&pattern.text.as_str()) && !["", "."].contains(&folder);
    let mut search = FileSearch { folder, pattern, is_whole_folder, layout, exclude, found: NamedFiles::default() };
    for real_folder in places(folder, layout, bazel) {
        search.visit(&real_folder, "", &[])?;
    }
    // Of two files with one path, the one from the earlier place stays.
    let mut found = search.found;
    found.files.sort_by(|a, b| a.relative.cmp(&b.relative));
    found.files.dedup_by(|later, earlier| later.relative == earlier.relative);
    found.omitted.sort();
    found.omitted.dedup();
    Ok(found)
}

struct FileSearch<'a> {
    /// As the manifest spells it. `pattern` starts there.
    folder: &'a str,
    pattern: Pattern,
    /// Whether all in the folder is wanted, with its hidden files.
    is_whole_folder: bool,
    layout: &'a Layout,
    exclude: &'a [Pattern],
    found: NamedFiles,
}

impl FileSearch<'_> {
    /// `left` holds each real folder from which a link on the way here led out.
    fn visit(&mut self, real_folder: &Path, relative: &str, left: &[PathBuf]) -> Result<()> {
        let mut children = Vec::new();
        for child in WalkDir::new(real_folder).min_depth(1).max_depth(1) {
            children.extend(unless_gone(child)?);
        }
        let names: Vec<String> =
            children.iter().map(|child| child.file_name().to_string_lossy().into_owned()).collect();
        let packed: Vec<&str> = names.iter().filter_map(|name| archive_stem(name.strip_suffix(REPORT)?)).collect();
        for (child, name) in children.iter().zip(&names) {
            if tree::is_left_by_tools(name) || is_our_output(child.path(), name, &packed) {
                continue;
            }
            let relative = concat(relative, name);
            if is_excluded(&concat(self.folder, &relative), self.layout, self.exclude) {
                self.omit(Omission::Excluded, &relative);
            } else if child.path().is_dir() {
                self.enter(child.path(), &relative, left)?;
            } else if self.pattern.matches_even_hidden(&relative) {
                self.take(child.path(), relative);
            }
        }
        Ok(())
    }

    fn enter(&mut self, real: &Path, relative: &str, left: &[PathBuf]) -> Result<()> {
        if relative.split('/').count() >= self.pattern.depth() {
            return Ok(());
        }
        if !real.is_symlink() {
            return self.visit(real, relative, left);
        }
        let target = real.canonicalize().unwrap_or_default();
        // `places` knows the way to Bazel's outputs. A link of the user's own may lead there too.
        if logical::file_name(relative).starts_with("bazel-") && self.layout.is_convenience_link(real, &target) {
            return Ok(());
        }
        let mut left = left.to_vec();
        left.extend(real.parent().and_then(|here| here.canonicalize().ok()));
        if left.len() > MAX_NESTED_LINKS || left.iter().any(|passed| passed.starts_with(&target)) {
            // A narrower glob passes many folders that are none of its business.
            if self.is_whole_folder {
                self.omit(Omission::EndlessLink, relative);
            }
            return Ok(());
        }
        self.visit(real, relative, &left)
    }

    fn take(&mut self, real: &Path, relative: String) {
        if !self.is_whole_folder && !self.pattern.matches(&relative) {
            return self.omit(Omission::Hidden, &relative);
        }
        if !real.ends_with(&relative) {
            return self.omit(Omission::NotUtf8, &relative);
        }
        match if real.exists() { Some(real.to_owned()) } else { self.layout.mend(real) } {
            None => self.omit(Omission::LinkToNothing, &relative),
            Some(real) if real.is_file() => {
                self.found.files.push(NamedFile { spelled: concat(self.folder, &relative), relative, real });
            }
            // A pipe, a socket or a device.
            Some(_) => {}
        }
    }

    fn omit(&mut self, why: Omission, relative: &str) {
        self.found.omitted.push((why, concat(self.folder, relative)));
    }
}

fn is_excluded(spelled: &str, layout: &Layout, exclude: &[Pattern]) -> bool {
    !exclude.is_empty() && tree::excluded(exclude, &[spelled, &layout.logical(spelled).unwrap_or_default()]).is_some()
}

/// What an earlier run wrote must not shape this one's archive. It is known by its looks, since `--out` can change.
/// `packed` holds the stems of the archives that have a report in the same folder.
fn is_our_output(real: &Path, name: &str, packed: &[&str]) -> bool {
    if real.is_dir() {
        let is_cache = crate::store::cache::folder().is_some_and(|cache| cache == real);
        return is_cache || name.starts_with(".sdkpack-") || real.join(METADATA_FILE).is_file();
    }
    let archive = name.strip_suffix(REPORT).or(name.strip_suffix(".sha256")).unwrap_or(name);
    archive_stem(archive).is_some_and(|stem| packed.contains(&stem))
        || (!packed.is_empty() && OF_A_RELEASE.contains(&name))
}

/// The same for an SDK's archives of all formats, and for its debug archive.
fn archive_stem(name: &str) -> Option<&str> {
    let stem = name.strip_suffix(Compression::of_name(name)?.extension())?.strip_suffix('.')?;
    Some(stem.strip_suffix(".debug").unwrap_or(stem))
}

/// Where a path may be on disk: among the sources, then among the generated files.
pub(super) fn places(spelled: &str, layout: &Layout, bazel: Option<&TargetInfo>) -> Vec<PathBuf> {
    let generated = concat("bazel-bin", spelled);
    match bazel {
        Some(bazel) => vec![bazel.real_path(spelled), bazel.real_path(&generated)],
        None => vec![layout.root.join(spelled), layout.real(spelled), layout.root.join(generated)],
    }
}
