//! Turns the manifest and Bazel's answer into the question that `headers` answers.

use std::path::PathBuf;

use crate::base::error::Result;
use crate::base::logical;
use crate::format::Flags;
use crate::headers::{ConsumerSources, DirKind, Query, SearchDir, SearchPath, looks_like_header};
use crate::input::bazel::TargetInfo;
use crate::input::glob::Pattern;
use crate::input::manifest::Manifest;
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
        public: &manifest.headers.public,
        keep: &manifest.headers.keep,
        used_by: consumer_sources(manifest)?,
        system: Pattern::all(&manifest.headers.system),
        search: search_path(manifest, tree, bazel)?,
        infer: manifest.headers.include_dirs.is_none() && bazel.is_none(),
        compiler: check.compilers.first().cloned().unwrap_or_else(|| compiler::default_name(flags.is_c())),
        compile_flags: [flags.compile(), check.flags.clone()].concat(),
        is_c: flags.is_c(),
        manifest,
    })
}

/// Each entry of `headers.used-by` is a file, a glob or a folder.
fn consumer_sources(manifest: &Manifest) -> Result<ConsumerSources> {
    let mut all_files = Vec::new();
    for entry in &manifest.headers.used_by {
        let is_folder = manifest.folder.join(entry).is_dir();
        let files =
            if is_folder { sources_in(manifest, entry) } else { Pattern::new(entry).files_in(&manifest.folder) };
        if files.is_empty() {
            let problem = if is_folder { "holds no C or C++ source" } else { "matches no file" };
            return Err(manifest.bad_path("headers.used-by", entry, problem, &manifest.folder));
        }
        all_files.extend(files);
    }
    Ok(ConsumerSources::new(all_files))
}

/// The sources and headers in a folder and below it, each with its name from the manifest's folder.
fn sources_in(manifest: &Manifest, folder: &str) -> Vec<(String, PathBuf)> {
    let is_source = |name: &str| name.rsplit_once('.').is_some_and(|(_, end)| SOURCE_EXTENSIONS.contains(&end));
    let files = Pattern::new("**").files_in(&manifest.folder.join(folder)).into_iter();
    let sources = files.filter(|(name, _)| is_source(name) || looks_like_header(name));
    sources.map(|(name, real)| (logical::concat(folder.trim_end_matches('/'), &name), real)).collect()
}

/// Overlays come first, then remaps, and then the include dirs.
fn search_path(manifest: &Manifest, tree: &Tree, bazel: Option<&TargetInfo>) -> Result<SearchPath> {
    let mut search = SearchPath::default();
    for overlay in &tree.overlays {
        search.push(SearchDir::new(overlay, DirKind::Overlay));
    }
    for (from, to) in &manifest.headers.remap {
        let folder = tree_folder(manifest, tree, "headers.remap", from)?;
        search.push(SearchDir { folder, prefix: logical::normalize(to).unwrap_or_default(), kind: DirKind::Remap });
    }
    match (&manifest.headers.include_dirs, bazel) {
        (Some(given), _) => {
            for spelled in given {
                let folder = tree_folder(manifest, tree, "headers.include-dirs", spelled)?;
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

/// The logical path of a folder that the manifest names at `key`.
fn tree_folder(manifest: &Manifest, tree: &Tree, key: &str, spelled: &str) -> Result<String> {
    match tree.layout.logical(spelled) {
        Some(folder) if manifest.root.join(spelled).is_dir() || !tree.files_below(&folder).is_empty() => Ok(folder),
        _ => Err(manifest.bad_path(key, spelled, "is no folder of the tree", &manifest.root)),
    }
}
