//! Turns the manifest and Bazel's answer into the question that `headers` answers.

use std::path::PathBuf;

use crate::base::error::Result;
use crate::base::logical;
use crate::format::Flags;
use crate::headers::{ConsumerSources, DirKind, Query, SearchDir, SearchPath, looks_like_header};
use crate::input::bazel::TargetInfo;
use crate::input::glob::Pattern;
use crate::input::manifest::{Manifest, PathEntry, Paths};
use crate::input::tree::Tree;
use crate::tools::compiler;

const SOURCE_EXTENSIONS: [&str; 10] = ["c", "cc", "cpp", "cxx", "c++", "C", "cu", "hip", "m", "mm"];

pub(super) fn query<'a>(
    manifest: &'a Manifest,
    tree: &Tree,
    bazel: Option<&TargetInfo>,
    flags: &Flags,
) -> Result<Query<'a>> {
    let check = &manifest.check;
    Ok(Query {
        used_by: consumer_sources(&manifest.paths.used_by)?,
        system: Pattern::all(&manifest.headers.system),
        search: search_path(&manifest.paths, tree, bazel)?,
        infer: manifest.headers.include_dirs.is_none() && bazel.is_none(),
        compiler: check.compilers.first().cloned().unwrap_or_else(|| compiler::default_name(flags.is_c())),
        compile_flags: [flags.compile(), check.flags.clone()].concat(),
        is_c: flags.is_c(),
        manifest,
    })
}

/// Each entry of `headers.used-by` is a file, a glob or a folder.
fn consumer_sources(entries: &[PathEntry]) -> Result<ConsumerSources> {
    let mut all_files = Vec::new();
    for entry in entries {
        let is_folder = entry.path().is_dir();
        let files = if is_folder { sources_in(entry)? } else { Pattern::new(&entry.text).files_in(&entry.base)? };
        if files.is_empty() {
            return Err(entry.error(if is_folder { "holds no C or C++ source" } else { "matches no file" }));
        }
        all_files.extend(files);
    }
    Ok(ConsumerSources::new(all_files))
}

/// The sources and headers in a folder and below it, each with its name from the manifest's folder.
fn sources_in(folder: &PathEntry) -> Result<Vec<(String, PathBuf)>> {
    let is_source = |name: &str| name.rsplit_once('.').is_some_and(|(_, end)| SOURCE_EXTENSIONS.contains(&end));
    let files = Pattern::new("**").files_in(&folder.path())?.into_iter();
    let sources = files.filter(|(name, _)| is_source(name) || looks_like_header(name));
    Ok(sources.map(|(name, real)| (logical::concat(folder.text.trim_end_matches('/'), &name), real)).collect())
}

/// Overlays come first, then remaps, and then the include dirs.
fn search_path(paths: &Paths, tree: &Tree, bazel: Option<&TargetInfo>) -> Result<SearchPath> {
    let mut search = SearchPath::default();
    for overlay in &tree.overlays {
        search.push(SearchDir::new(overlay, DirKind::Overlay));
    }
    for (from, to) in &paths.remaps {
        let folder = tree_folder(tree, from)?;
        search.push(SearchDir { folder, prefix: to.clone(), kind: DirKind::Remap });
    }
    match (&paths.include_dirs, bazel) {
        (Some(given), _) => {
            for entry in given {
                let folder = tree_folder(tree, entry)?;
                search.push(SearchDir::new(folder, DirKind::Given));
            }
        }
        (None, Some(bazel)) => {
            for dir in SearchDir::all_of(bazel) {
                search.push(dir);
            }
        }
        (None, None) => search.push(SearchDir::new("", DirKind::Inferred)),
    }
    Ok(search)
}

/// The logical path of a folder that the manifest names.
fn tree_folder(tree: &Tree, entry: &PathEntry) -> Result<String> {
    match tree.layout.logical(&entry.text) {
        Some(folder) if entry.path().is_dir() || !tree.files_below(&folder).is_empty() => Ok(folder),
        _ => Err(entry.error("is no folder of the tree")),
    }
}
