//! The licence files of each repository that contributes headers or code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::Plan;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::logical::{self, concat, file_name};
use crate::input::glob::Pattern;
use crate::input::tree::repo_folder;

#[derive(Default)]
pub(crate) struct Repository {
    pub name: String,
    pub is_main: bool,
    /// Real files, by their path in the SDK.
    pub licenses: BTreeMap<String, PathBuf>,
}

pub(super) fn of(plan: &Plan<'_>) -> Result<(Vec<Repository>, Vec<Finding>)> {
    let (manifest, layout) = (plan.manifest, &plan.tree.layout);
    // A licence may stand in any folder between a shipped file and its repository's top.
    let mut folders: BTreeSet<String> = BTreeSet::from([String::new()]);
    let headers = plan
        .headers
        .graph
        .nodes
        .iter()
        .filter(|node| !plan.tree.is_overlay(node.file))
        .map(|node| plan.tree.files()[node.file].path.clone());
    let sources = plan.bazel.iter().flat_map(|bazel| &bazel.sources).filter_map(|source| layout.logical(source));
    let libraries = plan.bundle.members.iter().filter_map(|member| layout.logical_of_real(&member.path));
    for path in headers.chain(sources).chain(libraries) {
        let top = repo_folder(&path).unwrap_or_default();
        folders.extend(logical::ancestors(&path).filter(|folder| folder.len() >= top.len()).map(str::to_owned));
    }

    let mut repositories: BTreeMap<String, Repository> = BTreeMap::new();
    let mut add = |path: &str, real: Option<PathBuf>| {
        let top = repo_folder(path).unwrap_or_default();
        let name = match file_name(top) {
            "" => plan.package.name.clone(),
            name if name == plan.package.name => format!("external-{name}"),
            name => name.to_owned(),
        };
        let in_sdk = format!("share/licenses/{name}/{}", logical::below(path, top).unwrap_or(path));
        let repository = repositories.entry(name.clone()).or_insert_with(|| Repository {
            name,
            is_main: top.is_empty(),
            ..Repository::default()
        });
        repository.licenses.extend(real.map(|real| (in_sdk, real)));
    };
    for folder in &folders {
        add(&concat(folder, "any"), None);
        for (name, real) in licenses_in(&layout.real(folder)) {
            add(&concat(folder, &name), Some(real));
        }
    }
    for spelled in &manifest.package.licenses {
        let real = [manifest.root.join(spelled), layout.real(spelled)].into_iter().find(|real| real.is_file());
        let real =
            real.ok_or_else(|| manifest.bad_path("package.licenses", spelled, "is not a file", &manifest.root))?;
        add(
            &layout
                .logical(spelled)
                .filter(|_| !spelled.starts_with(".."))
                .unwrap_or_else(|| file_name(spelled).to_owned()),
            Some(real),
        );
    }

    let without = repositories
        .values()
        .filter(|repository| repository.licenses.is_empty())
        .map(|repository| repository.name.as_str());
    let without = without.collect::<Vec<_>>().join(", ");
    let finding = Finding::warning(Code::NoLicense, format!("no licence file was found for {without}"))
        .fix("list the files in `package.licenses`");
    Ok((repositories.into_values().collect(), if without.is_empty() { Vec::new() } else { vec![finding] }))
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

fn licenses_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let direct = Pattern::new("*").files_in(folder).into_iter().filter(|(name, _)| is_license(name));
    // The REUSE layout.
    direct.chain(Pattern::new("LICENSES/*.txt").files_in(folder)).collect()
}
