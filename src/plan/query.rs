//! Turns the manifest and Bazel's answer into the question that `headers` answers.

use crate::base::error::Result;
use crate::base::logical;
use crate::format::Flags;
use crate::headers::{DirKind, Query, SearchDir, SearchPath};
use crate::input::bazel::TargetInfo;
use crate::input::glob::Pattern;
use crate::input::manifest::Manifest;
use crate::input::tree::Tree;
use crate::tools::compiler;

pub(super) fn query<'a>(
    manifest: &'a Manifest,
    tree: &Tree,
    bazel: Option<&TargetInfo>,
    flags: &Flags,
) -> Result<Query<'a>> {
    let mut used_by = Vec::new();
    for pattern in &manifest.headers.used_by {
        let files = Pattern::new(pattern).files_in(&manifest.folder);
        if files.is_empty() {
            return Err(manifest.bad_path("headers.used-by", pattern, "matches no file", &manifest.folder));
        }
        used_by.extend(files);
    }
    let check = &manifest.check;
    Ok(Query {
        public: &manifest.headers.public,
        keep: &manifest.headers.keep,
        used_by,
        system: Pattern::all(&manifest.headers.system),
        search: search_path(manifest, tree, bazel)?,
        infer: manifest.headers.include_dirs.is_none() && bazel.is_none(),
        compiler: check.compilers.first().cloned().unwrap_or_else(|| compiler::default_name(flags.is_c())),
        compile_flags: [flags.compile(), check.flags.clone()].concat(),
        is_c: flags.is_c(),
        source: &manifest.source,
    })
}

fn search_path(manifest: &Manifest, tree: &Tree, bazel: Option<&TargetInfo>) -> Result<SearchPath> {
    let folder = |key: &str, spelled: &str| {
        let holds_files =
            |folder: &String| tree.files().iter().any(|file| logical::below(&file.path, folder).is_some());
        let found =
            tree.layout.logical(spelled).filter(|folder| holds_files(folder) || manifest.root.join(spelled).is_dir());
        found.ok_or_else(|| manifest.bad_path(key, spelled, "is no folder of the tree", &manifest.root))
    };
    let mut search = SearchPath::default();
    tree.overlays.iter().for_each(|overlay| search.push(SearchDir::new(overlay, DirKind::Overlay)));
    for (from, to) in &manifest.headers.remap {
        search.push(SearchDir {
            folder: folder("headers.remap", from)?,
            prefix: logical::normalize(to).unwrap_or_default(),
            kind: DirKind::Remap,
        });
    }
    match (&manifest.headers.include_dirs, bazel) {
        (Some(given), _) => {
            for spelled in given {
                search.push(SearchDir::new(folder("headers.include-dirs", spelled)?, DirKind::Given));
            }
        }
        (None, Some(bazel)) => SearchDir::all_of(bazel).for_each(|dir| search.push(dir)),
        (None, None) => search.push(SearchDir::new("", DirKind::Inferred)),
    }
    Ok(search)
}
