//! A draft for Bazel targets. Bazel is only asked, and builds nothing.

use std::collections::BTreeSet;
use std::path::Path;

use super::draft::{self, Draft, HeaderCandidate, LeftOut};
use super::header_file::{HeaderFacts, WordHash, is_in_private_folder};
use super::include_dirs::standard_dir;
use super::trial::USUAL_C;
use crate::base::error::Result;
use crate::base::logical::{self, file_name, parent};
use crate::base::progress::Progress;
use crate::headers::{SearchDir, looks_like_whole_header, version};
use crate::input::bazel::{Bazel, TargetInfo, TargetKind};
use crate::input::origin::Origin;
use crate::input::tree::repo_folder;

/// A header of the target's own repository.
struct BazelHeader {
    /// From the execroot.
    exec_path: String,
    /// Its shortest name in `#include`.
    name: String,
}

pub(super) fn draft(labels: &[String], root: &Path, flags: &[String], progress: &dyn Progress) -> Result<Draft> {
    let sets_mode = flags.iter().any(|flag| flag == "-c" || flag.starts_with("--compilation_mode"));
    let optimised = ["-c", "opt"].into_iter().filter(|_| !sets_mode).map(str::to_owned);
    let flags: Vec<String> = optimised.chain(flags.iter().cloned()).collect();
    let info = Bazel::find(root, &flags, progress)?.describe(labels)?;
    let library = info.layout.logical(&info.library).unwrap_or_default();
    let repository = repo_folder(&library);
    let module = Origin::of_bazel_module(&info.layout.real(repository.unwrap_or_default()));
    let own_name = draft::package_name(file_name(&library));
    let name = common_name(labels).unwrap_or(own_name.clone());

    let mut draft = Draft::new(root, &name);
    let mut headers = named_headers(&info, &info.direct_headers, repository);
    let interface = installed_interface(&info, &headers, repository, &name);
    if !interface.is_empty() {
        let reason = format!("and the other {} `hdrs` outside the project's include/ folder", headers.len() - 1);
        draft.left_out.push(LeftOut { header: headers[0].name.clone(), reason });
        headers = interface;
    }
    let (headers, fragments): (Vec<BazelHeader>, _) =
        headers.into_iter().partition(|header| looks_like_whole_header(&header.name));
    let texts = Vec::from_iter(headers.iter().map(|header| HeaderFacts::read(&info.layout.real(&header.exec_path))));

    let all_headers: Vec<_> = info.headers.iter().map(|header| info.layout.real(header)).collect();
    let in_macros = std::iter::once_with(|| version::stated_in(&name, &all_headers)).flatten();
    draft.set_version(module.map(|module| module.version).into_iter().chain(in_macros));
    match labels {
        [label] => draft.set("bazel.target", label),
        _ => draft.set_list("bazel.target", labels.to_vec()),
    }
    draft.set_list("bazel.flags", flags);
    if name != own_name {
        draft.set("library.link-name", &name);
    }
    // The author of a cc_shared_library has said already what it holds and exports.
    if info.kind == TargetKind::Library
        || (info.kind == TargetKind::Binary && !info.sources.is_empty() && info.other_libraries.is_empty())
    {
        draft.set("library.exports", "headers");
    }
    if is_c(&info, &texts) && info.std.as_ref().is_none_or(|std| std.contains("++")) {
        draft.set("consumer.std", USUAL_C);
    }
    draft.add("headers.keep", fragments.into_iter().map(|fragment| fragment.name));
    let candidates = headers.into_iter().zip(texts);
    let candidates =
        candidates.map(|(it, text)| HeaderCandidate { name: it.name, weight: 1, is_guarded: text.is_guarded });
    draft.set_candidates(candidates.collect(), &name);
    Ok(draft)
}

/// What the names of several targets start with: `brotli` for `:brotlienc` and `:brotlidec`.
fn common_name(labels: &[String]) -> Option<String> {
    let names: Vec<&str> = labels.iter().filter_map(|label| label.rsplit([':', '/', '@']).next()).collect();
    let [first, _, ..] = names[..] else { return None };
    let starts = (1..=first.len()).rev().filter_map(|length| first.get(..length));
    let common = starts.into_iter().find(|start| names.iter().all(|name| name.starts_with(start)))?;
    let name = draft::package_name(&format!("{}.so", common.trim_end_matches(['_', '-', '.'])));
    (name.len() > 3).then_some(name)
}

/// Whether the library is written in C, or has only a C API.
fn is_c(info: &TargetInfo, headers: &[HeaderFacts]) -> bool {
    let is_c_source = |source: &String| [".c", ".S", ".s"].iter().any(|extension| source.ends_with(extension));
    let has_only_c_sources = !info.sources.is_empty() && info.sources.iter().all(is_c_source);
    let has_c_api = headers.iter().any(|header| header.has_c_linkage)
        && headers.iter().all(|header| header.has_c_linkage || header.global_functions.is_empty());
    (has_only_c_sources || has_c_api) && headers.iter().all(|header| !header.looks_like_cpp)
}

/// Those of `exec_paths` that are in the target's own repository, if any is.
fn named_headers(info: &TargetInfo, exec_paths: &[String], repository: Option<&str>) -> Vec<BazelHeader> {
    let mut paths: Vec<(String, &String)> =
        exec_paths.iter().filter_map(|path| Some((info.layout.logical(path)?, path))).collect();
    if paths.iter().any(|(path, _)| repo_folder(path) == repository) {
        paths.retain(|(path, _)| repo_folder(path) == repository);
    }
    // With `strip_include_prefix`, Bazel lists both a header and the link that gives it its public name.
    // Only the header itself is there before the build.
    let (links, files): (Vec<_>, Vec<_>) = paths.iter().partition(|(path, _)| path.contains("_virtual_includes/"));
    let dirs: Vec<String> = SearchDir::all_of(info).map(|dir| dir.folder).collect();
    let name_of = |path: &str| {
        dirs.iter().filter_map(|dir| logical::below(path, dir)).min_by_key(|name| name.len()).map(str::to_owned)
    };

    let mut headers = Vec::new();
    let mut linked = BTreeSet::new();
    for (link, link_exec_path) in links {
        let common_parts = |path: &str| path.rsplit('/').zip(link.rsplit('/')).take_while(|(a, b)| a == b).count();
        let original =
            files.iter().filter(|(path, _)| common_parts(path) > 0).max_by_key(|(path, _)| common_parts(path));
        let exec_path = original.map_or(*link_exec_path, |(_, exec_path)| exec_path);
        linked.insert(exec_path);
        headers.extend(name_of(link).map(|name| BazelHeader { exec_path: exec_path.clone(), name }));
    }
    for (path, exec_path) in files.into_iter().filter(|(_, exec_path)| !linked.contains(exec_path)) {
        headers.extend(name_of(path).map(|name| BazelHeader { exec_path: (*exec_path).clone(), name }));
    }
    headers.sort_by(|a, b| a.name.cmp(&b.name));
    headers.dedup_by(|a, b| a.name == b.name);
    headers
}

/// Some projects list their private headers in `hdrs`, and get the public ones from a dependency. Those lie in an
/// `include` folder, and declare functions that the sources beside the `hdrs` define.
fn installed_interface(
    info: &TargetInfo,
    direct: &[BazelHeader],
    repository: Option<&str>,
    name: &str,
) -> Vec<BazelHeader> {
    if direct
        .iter()
        .any(|header| standard_dir(&header.exec_path).is_some() || !header.exec_path.ends_with(&header.name))
    {
        return Vec::new();
    }
    let mut installed = named_headers(info, &info.headers, repository);
    installed.retain(|header| {
        let path = info.layout.logical(&header.exec_path).unwrap_or_default();
        looks_like_whole_header(&path)
            && standard_dir(&path).is_some()
            && !is_in_private_folder(&path, name)
            && repo_folder(&path) == repository
    });
    if installed.is_empty() {
        return installed;
    }
    let functions = |exec_path: &str| HeaderFacts::read(&info.layout.real(exec_path)).global_functions;
    let folders: BTreeSet<&str> = direct.iter().map(|header| parent(&header.exec_path)).collect();
    let sources = info.sources.iter().filter(|source| folders.contains(parent(source)));
    let defined: BTreeSet<WordHash> = sources.flat_map(|source| functions(source)).collect();
    installed.retain(|header| functions(&header.exec_path).iter().any(|function| defined.contains(function)));
    installed
}
