//! The licence files of each repository that contributes headers or code.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

use super::Plan;
use crate::error::Result;
use crate::finding::{Code, Finding};
use crate::glob::Pattern;
use crate::logical::{self, concat, file_name};
use crate::tree::repo_folder;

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
    let is_license = Regex::new(
        r"(?i)^([a-z0-9]+[-_])?((un)?licen[cs]es?|copying|copyright|notices?|third.?party.?notices)([-_.].*)?$",
    )
    .expect("a valid pattern");
    for folder in &folders {
        add(&concat(folder, "any"), None);
        for (name, real) in licenses_in(&layout.real(folder), &is_license) {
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

fn licenses_in(folder: &Path, is_license: &Regex) -> Vec<(String, PathBuf)> {
    const CODE: [&str; 14] =
        ["h", "hpp", "c", "cc", "cpp", "inc", "py", "sh", "bzl", "rs", "go", "proto", "cmake", "o"];
    let mut found = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let Some(name) = entry.file_name().into_string().ok().filter(|name| is_license.is_match(name)) else {
            continue;
        };
        let is_code = |name: &str| name.rsplit_once('.').is_some_and(|(_, extension)| CODE.contains(&extension));
        if name.eq_ignore_ascii_case("licenses") {
            found.extend(
                Pattern::new("*")
                    .files_in(&entry.path())
                    .into_iter()
                    .filter(|(file, _)| !is_code(file))
                    .map(|(file, real)| (concat(&name, &file), real)),
            );
        }
        if entry.path().is_file() && !is_code(&name) {
            found.push((name, entry.path()));
        }
    }
    found
}
