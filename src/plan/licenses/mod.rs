//! The repositories that contribute headers or code to an SDK: their licence files, and what they say of themselves.
//!
//! The files ship in share/licenses/, and the SBOM is made from the same list.

pub(super) mod spdx;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::{Plan, named_files};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, concat, file_name};
use crate::input::glob::Pattern;
use crate::input::origin::Origin;
use crate::input::tree::repo_folder;

pub(crate) struct Repository {
    pub name: String,
    pub is_main: bool,
    /// For the main repository, this is the wheel that the library came from.
    pub origin: Option<Origin>,
    /// Real files, by their path in the SDK.
    pub licenses: BTreeMap<String, PathBuf>,
}

/// Real files, by logical path.
type LicenseFiles = BTreeMap<String, PathBuf>;

pub(super) fn of(plan: &Plan<'_>) -> Result<(Vec<Repository>, Vec<Finding>)> {
    let folders = contributing_folders(plan)?;
    let mut files = LicenseFiles::new();
    for folder in &folders {
        for real_folder in on_disk(plan, folder) {
            files.extend(licenses_in(&real_folder)?.into_iter().map(|(name, real)| (concat(folder, &name), real)));
        }
    }
    let listed = listed_in_manifest(plan, &files)?;
    // Such a file, as THIRD_PARTY_NOTICES often is, speaks for each repository that has none of its own.
    let has_common_file = listed.keys().any(|path| top_of(path).is_empty());
    files.extend(listed);

    let mut tops: BTreeSet<&str> = files.keys().map(|path| top_of(path)).collect();
    tops.extend(folders.iter().map(|folder| top_of_folder(folder)));
    let repositories = repositories(plan, &tops, &files);
    let findings = if has_common_file { Vec::new() } else { unlicensed(&repositories).into_iter().collect() };
    Ok((repositories, findings))
}

/// The folder of the repository that holds a file, which is `""` for the main one.
fn top_of(path: &str) -> &str {
    repo_folder(path).unwrap_or_default()
}

/// As [`top_of`], where a repository's own folder counts as inside it.
fn top_of_folder(folder: &str) -> &str {
    let mut enclosing = std::iter::once(folder).chain(logical::ancestors(folder));
    enclosing.find(|folder| file_name(logical::parent(folder)) == "external").unwrap_or_default()
}

/// A Bazel action sees no undeclared file, so the rule hands over copies of a folder's licences in another place.
fn on_disk(plan: &Plan<'_>, folder: &str) -> Vec<PathBuf> {
    let copies = plan.bazel.as_ref().and_then(|bazel| bazel.copied_folder(folder));
    copies.into_iter().chain([plan.tree.layout.real(folder)]).collect()
}

/// A licence may stand in any folder between a shipped file and its repository's top.
fn contributing_folders(plan: &Plan<'_>) -> Result<BTreeSet<String>> {
    let (tree, layout) = (&plan.tree, &plan.tree.layout);
    let headers = plan.headers.graph.nodes.iter().filter(|node| !tree.is_overlay(node.file));
    let mut paths: Vec<String> = headers.map(|node| tree.files()[node.file].path.clone()).collect();
    let sources = plan.bazel.iter().flat_map(|bazel| &bazel.sources);
    paths.extend(sources.filter_map(|source| layout.logical(source)));
    paths.extend(plan.bundle.members.iter().filter_map(|member| layout.logical_of_real(&member.path)));
    paths.extend(plan.static_inputs.iter().filter_map(|input| layout.logical_of_real(input)));
    for (entry, _) in &plan.manifest.paths.data {
        let files = named_files::search(&entry.text, layout, plan.bazel.as_ref(), &plan.manifest.paths.exclude)?.files;
        paths.extend(files.iter().filter_map(|file| layout.logical(&file.spelled)));
    }

    let mut folders = BTreeSet::from([String::new()]);
    for path in &paths {
        let top = top_of(path);
        folders.extend(logical::ancestors(path).filter(|folder| folder.len() >= top.len()).map(str::to_owned));
    }
    Ok(folders)
}

fn listed_in_manifest(plan: &Plan<'_>, unlisted: &LicenseFiles) -> Result<LicenseFiles> {
    let layout = &plan.tree.layout;
    let mut files = LicenseFiles::new();
    for entry in &plan.manifest.paths.licenses {
        let found = named_files::search(&entry.text, layout, plan.bazel.as_ref(), &[])?.files;
        if found.is_empty() {
            return Err(entry.error("is not a file, and matches none"));
        }
        for file in found {
            let in_tree = layout.logical(&file.spelled).filter(|_| !file.spelled.starts_with(".."));
            let path = in_tree.unwrap_or_else(|| free_name(&file.relative, [unlisted, &files]));
            files.insert(path, file.real);
        }
    }
    Ok(files)
}

/// A file from outside the root ships under its own name, with a number added if another has that name.
fn free_name(name: &str, taken: [&LicenseFiles; 2]) -> String {
    let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}.{number}")));
    names.find(|name| !taken.iter().any(|files| files.contains_key(name))).expect("the numbers do not end")
}

/// In the order of their names. A repository that the tree has in two places is listed once.
fn repositories(plan: &Plan<'_>, tops: &BTreeSet<&str>, files: &LicenseFiles) -> Vec<Repository> {
    let mut by_name: BTreeMap<String, Repository> = BTreeMap::new();
    for &top in tops {
        let name = match file_name(top) {
            "" => plan.package.name.clone(),
            name if name == plan.package.name => format!("external-{name}"),
            name => name.to_owned(),
        };
        let origin = match top {
            "" => Origin::of_wheel_with(&plan.bundle.members[0].path),
            _ => on_disk(plan, top).iter().find_map(|real| Origin::of_bazel_module(real)),
        };
        let empty = Repository { name: name.clone(), is_main: top.is_empty(), origin, licenses: BTreeMap::new() };
        let repository = by_name.entry(name.clone()).or_insert(empty);
        for (path, real) in files.iter().filter(|(path, _)| top_of(path) == top) {
            let in_repository = logical::below(path, top).unwrap_or(path);
            repository.licenses.insert(format!("share/licenses/{name}/{in_repository}"), real.clone());
        }
    }
    by_name.into_values().collect()
}

fn unlicensed(repositories: &[Repository]) -> Option<Finding> {
    let without = repositories.iter().filter(|repository| repository.licenses.is_empty());
    let names: Vec<&str> = without.map(|repository| repository.name.as_str()).collect();
    if names.is_empty() {
        return None;
    }
    let message = format!("no licence file was found for {}", names.join(", "));
    let fix = "put their terms into a file under the root, and add under [package]: licenses = [\"NOTICES.txt\"]";
    Some(Finding::warning(Code::NoLicense, message).about(names).fix(fix))
}

/// Takes `LICENSE-APACHE`, `COPYING.LESSER` and `license.txt`, but not `license_key.txt` or `LICENSE.pem`.
fn is_license(name: &str) -> bool {
    const WORD: &str = "((UN)?LICEN[CS]ES?|COPYING|COPYRIGHT|NOTICES?|THIRD.?PARTY.?NOTICES)";
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = format!(
            r"^(([A-Z0-9]+[-_])?{WORD}([-_.][A-Z0-9][A-Za-z0-9]*)*|(?i:{WORD}))(?i:\.(txt|md|rst|html|terms))?$"
        );
        Regex::new(&pattern).expect("a valid pattern")
    });
    NAME.is_match(name) && !name.contains("KEY")
}

fn licenses_in(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let direct = Pattern::new("*").files_in(folder)?.into_iter().filter(|(name, _)| is_license(name));
    // The REUSE layout.
    Ok(direct.chain(Pattern::new("LICENSES/*.txt").files_in(folder)?).collect())
}
