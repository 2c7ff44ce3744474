//! Where the manifest and Bazel disagree: headers that only the manifest names, and data that only Bazel does.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::Plan;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, concat};
use crate::base::text::{count, toml_string};
use crate::headers::{DirKind, SearchDir, SearchPath};
use crate::input::bazel::TargetInfo;
use crate::input::glob::{Pattern, is_glob};
use crate::input::manifest::Manifest;
use crate::input::tree::{self, Tree, TreeFile};

/// Adds what `headers.keep` matches, since no `CcInfo` lists such files, and reports what `headers.public` matches.
pub(super) fn add_undeclared(tree: &mut Tree, info: &TargetInfo, manifest: &Manifest) -> Result<Vec<Finding>> {
    let mut search = SearchPath::default();
    for dir in tree.overlays.iter().map(|it| SearchDir::new(it, DirKind::Overlay)).chain(SearchDir::all_of(info)) {
        search.push(dir);
    }
    let find = |tree: &Tree, entry: &str| undeclared_headers(tree, info, &search, entry, &manifest.paths.exclude);
    for entry in &manifest.headers.keep {
        for (_, file) in find(tree, entry)? {
            tree.add(file);
        }
    }
    let target = manifest.bazel.target.as_ref().map_or_else(|| info.label.clone(), ToString::to_string);
    let mut findings = Vec::new();
    for entry in &manifest.headers.public {
        for (name, file) in find(tree, entry)? {
            let finding = not_a_dependency(&name, &target, is_glob(entry));
            findings.push(finding.at(manifest.source.place_of("headers.public", entry)));
            // It ships if the manifest allows the finding.
            if !is_glob(entry) {
                tree.add(file);
            }
        }
    }
    Ok(findings)
}

/// The headers in the target's include dirs that it does not depend on, each as `#include` names it.
fn undeclared_headers(
    tree: &Tree,
    info: &TargetInfo,
    search: &SearchPath,
    entry: &str,
    exclude: &[Pattern],
) -> Result<Vec<(String, TreeFile)>> {
    let pattern = Pattern::new(entry);
    let mut found = Vec::new();
    for dir in search.dirs().iter().filter(|dir| !logical::is_hidden(&dir.folder)) {
        for (name, real) in pattern.files_in(&info.layout.real(&dir.folder))? {
            let path = concat(&dir.folder, &name);
            let is_declared = search.find(tree, &name).next().is_some();
            if !is_declared && tree::excluded(exclude, &[&path]).is_none() {
                found.push((name, TreeFile { path, real, generated: false }));
            }
        }
    }
    Ok(found)
}

fn not_a_dependency(name: &str, target: &str, is_from_glob: bool) -> Finding {
    let message = format!(
        "\"{name}\" is in the workspace, but {target} does not depend on it, so its code is probably not in the library"
    );
    if is_from_glob {
        return Finding::warning(Code::NotADependency, message)
            .about([name])
            .note("it is left out")
            .fix("add its cc_library to the target's deps, or the file to `input.exclude`");
    }
    Finding::error(Code::NotADependency, message).fix(
        "add its cc_library to the target's deps; if it needs no code, add under [findings]: allow = [\"not-a-dependency\"]",
    )
}

/// A warning for the files in Bazel's `data` that the SDK does not hold, and that `input.exclude` does not name.
pub(super) fn unshipped_data(plan: &Plan<'_>, exclude: &[Pattern]) -> Option<Finding> {
    let info = plan.bazel.as_ref().filter(|info| !info.data.is_empty())?;
    let shipped = shipped_files(plan);
    let mut missing: Vec<String> = Vec::new();
    for path in &info.data {
        let real = info.layout.real(path);
        let real = real.canonicalize().unwrap_or(real);
        // An entry of `data` may be a whole folder.
        let is_shipped = shipped.range(real.clone()..).next().is_some_and(|file| file.starts_with(&real));
        let in_tree = info.layout.logical(path).unwrap_or_else(|| path.clone());
        let spelled = if path.starts_with("bazel-out/") { concat("bazel-bin", &in_tree) } else { in_tree.clone() };
        if !is_shipped && tree::excluded(exclude, &[&in_tree, &spelled]).is_none() {
            missing.push(spelled);
        }
    }
    if missing.is_empty() {
        return None;
    }
    let message = format!("Bazel lists {} as the library's data, which the SDK lacks", count(missing.len(), "file"));
    let fix = format!(
        "name what the library does not read in `input.exclude`, and ship the rest where it looks for it; \
         for beside the library, add under [data]: {} = [{}]",
        toml_string(plan.package.target.binary_format().library_folder()),
        short_entries(&missing).join(", ")
    );
    Some(Finding::warning(Code::UnshippedData, message).about(&missing).some_notes(missing).fix(fix))
}

/// The real paths of the data, the libraries and the headers.
fn shipped_files(plan: &Plan<'_>) -> BTreeSet<PathBuf> {
    let libraries = plan.bundle.members.iter().map(|member| &member.path);
    let headers = plan.headers.graph.nodes.iter().map(|node| &plan.tree.files()[node.file].real);
    plan.data.values().chain(libraries).chain(headers).filter_map(|path| path.canonicalize().ok()).collect()
}

/// The paths as TOML strings, with one glob in place of many files of one folder and extension.
fn short_entries(paths: &[String]) -> Vec<String> {
    const MANY: usize = 4;
    let mut groups: BTreeMap<String, Vec<&String>> = BTreeMap::new();
    for path in paths {
        let glob = match logical::file_name(path).rsplit_once('.') {
            Some((stem, extension)) if !stem.is_empty() => concat(logical::parent(path), &format!("*.{extension}")),
            _ => path.clone(),
        };
        groups.entry(glob).or_default().push(path);
    }
    let mut entries = Vec::new();
    for (glob, members) in groups {
        if members.len() >= MANY {
            entries.push(toml_string(&glob));
        } else {
            entries.extend(members.into_iter().map(|path| toml_string(path)));
        }
    }
    entries
}
