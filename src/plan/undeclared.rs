//! Files that the manifest names and that are on disk, but that the target does not depend on.

use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, concat};
use crate::headers::{DirKind, SearchDir, SearchPath};
use crate::input::bazel::TargetInfo;
use crate::input::glob::{Pattern, is_glob};
use crate::input::manifest::Manifest;
use crate::input::tree::{self, Tree, TreeFile};

/// Adds what `headers.keep` matches, since no `CcInfo` lists such files, and reports public ones.
pub(crate) fn add_undeclared(
    tree: &mut Tree,
    info: &TargetInfo,
    manifest: &Manifest,
    exclude: &[Pattern],
) -> Vec<Finding> {
    let mut search = SearchPath::default();
    tree.overlays.iter().for_each(|overlay| search.push(SearchDir::new(overlay, DirKind::Overlay)));
    SearchDir::all_of(info).for_each(|dir| search.push(dir));
    let on_disk = |tree: &Tree, entry: &str| {
        let mut found: Vec<(String, TreeFile)> = Vec::new();
        for dir in search.dirs() {
            for (name, real) in Pattern::new(entry).files_in(&info.layout.real(&dir.folder)) {
                let path = concat(&dir.folder, &name);
                if search.find(tree, &name).next().is_none()
                    && tree::excluded(exclude, &[&path]).is_none()
                    && !logical::is_hidden(&dir.folder)
                {
                    found.push((name, TreeFile { path, real, generated: false }));
                }
            }
        }
        found
    };
    for entry in &manifest.headers.keep {
        on_disk(tree, entry).into_iter().for_each(|(_, file)| tree.add(file));
    }
    let mut findings = Vec::new();
    for entry in &manifest.headers.public {
        for (name, file) in on_disk(tree, entry) {
            let message = format!(
                "\"{name}\" is in the workspace, but {} does not depend on it, so its code is probably not in the library",
                manifest.bazel.target.as_deref().unwrap_or(&info.label)
            );
            let finding = if is_glob(entry) {
                Finding::warning(Code::NotADependency, message)
                    .note("it is left out")
                    .fix("add its cc_library to the target's deps, or the file to `input.exclude`")
            } else {
                tree.add(file);
                Finding::error(Code::NotADependency, message).fix("add its cc_library to the target's deps; if it needs no code, add under [findings]: allow = [\"not-a-dependency\"]")
            };
            findings.push(finding.at(manifest.source.place_of("headers.public", entry)));
        }
    }
    findings
}
