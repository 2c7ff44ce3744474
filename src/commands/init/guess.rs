//! Guesses which of a library's headers are public.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::base::logical::{self, file_name};
use crate::headers::scan::{Operand, scan};
use crate::headers::{SearchDir, is_system};
use crate::input::bazel::TargetInfo;
use crate::input::tree::{Tree, TreeFile, repo_folder};

fn is_header(path: &str) -> bool {
    [".h", ".hh", ".hpp", ".hxx"].iter().any(|extension| path.ends_with(extension)) && !logical::is_hidden(path)
}

/// The headers of the target's direct dependencies in its own repository, by their shortest names.
pub(super) fn direct_headers(info: &TargetInfo) -> Vec<String> {
    let dirs: Vec<String> = SearchDir::all_of(info).map(|dir| dir.folder).collect();
    let mut paths: Vec<String> = info
        .direct_headers
        .iter()
        .filter(|path| is_header(path))
        .filter_map(|path| info.layout.logical(path))
        .collect();
    let library = info.layout.logical(&info.library).unwrap_or_default();
    if paths.iter().any(|path| repo_folder(path) == repo_folder(&library)) {
        paths.retain(|path| repo_folder(path) == repo_folder(&library));
    }
    let is_virtual = |path: &str| path.contains("_virtual_includes/");
    let has_virtual_twin =
        |path: &str| paths.iter().any(|other| is_virtual(other) && file_name(other) == file_name(path));
    let names = paths.iter().filter(|path| is_virtual(path) || !has_virtual_twin(path));
    let names =
        names.filter_map(|path| dirs.iter().filter_map(|dir| logical::below(path, dir)).min_by_key(|name| name.len()));
    names.map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The tree's own headers in include/ folders, or else all of its own, less those whose path says they are private.
pub(super) fn likely_public(tree: &Tree) -> BTreeMap<String, &TreeFile> {
    const PRIVATE: [&str; 10] = [
        "internal",
        "detail",
        "private",
        "impl",
        "test",
        "tests",
        "testing",
        "examples",
        "third_party",
        "_virtual_includes",
    ];
    let is_own = |file: &&TreeFile| {
        is_header(&file.path)
            && repo_folder(&file.path).is_none()
            && !file.path.split(['/', '.']).any(|part| PRIVATE.contains(&part))
    };
    let own: Vec<&TreeFile> = tree.files().iter().filter(is_own).collect();
    let below_include = |file: &&'_ TreeFile| {
        logical::splits(&file.path)
            .filter(|(folder, _)| file_name(folder) == "include")
            .last()
            .map(|(_, name)| name.to_owned())
    };
    let in_include: BTreeMap<String, &TreeFile> =
        own.iter().filter_map(|file| Some((below_include(file)?, *file))).collect();
    outermost(if in_include.is_empty() {
        own.into_iter().map(|file| (file.path.clone(), file)).collect()
    } else {
        in_include
    })
}

pub(super) fn looks_like_cpp(header: &Path) -> bool {
    let bytes = std::fs::read(header).unwrap_or_default();
    let keyword = regex::bytes::Regex::new(r"(?m)^\s*(namespace|class|template|using)\b").expect("a valid pattern");
    keyword.is_match(&bytes)
        || scan(&bytes)
            .includes
            .iter()
            .any(|include| matches!(&include.operand, Operand::Angled(name) if !name.contains('.') && is_system(name)))
}

/// Leaves out the headers that others include. They ship all the same, and may be fragments or for another platform.
fn outermost(mut headers: BTreeMap<String, &TreeFile>) -> BTreeMap<String, &TreeFile> {
    let includes = |name: &str, file: &TreeFile| -> Vec<String> {
        let found = scan(&std::fs::read(&file.real).unwrap_or_default()).includes.into_iter().filter_map(|include| {
            let (Operand::Quoted(spelling) | Operand::Angled(spelling)) = include.operand else { return None };
            let folders = logical::ancestors(name).chain([""]);
            folders.filter_map(|folder| logical::join(folder, &spelling)).find(|path| headers.contains_key(path))
        });
        found.collect()
    };
    let graph: BTreeMap<String, Vec<String>> =
        headers.iter().map(|(name, file)| (name.clone(), includes(name, file))).collect();
    let included: BTreeSet<&String> = graph.values().flatten().collect();
    // The second part keeps one header of each cycle that nothing else reaches.
    let order = graph.keys().filter(|name| !included.contains(name)).chain(included.iter().copied());
    let (mut reached, mut kept) = (BTreeSet::new(), BTreeSet::new());
    for root in order {
        kept.extend((!reached.contains(root)).then_some(root));
        let mut stack = vec![root];
        while let Some(name) = stack.pop() {
            stack.extend(reached.insert(name).then(|| &graph[name]).into_iter().flatten());
        }
    }
    headers.retain(|name, _| kept.contains(name));
    headers
}
