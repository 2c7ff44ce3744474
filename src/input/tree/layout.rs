//! Where Bazel keeps things. Sources and generated files share one logical path, and a
//! repository is `external/<name>` whichever way its folder is named.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::files::name_of;
use crate::base::logical::{self, concat};

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub root: PathBuf,
    pub(super) bazel_out: Option<PathBuf>,
    /// The library's configuration, such as `k8-opt`.
    pub(super) config: Option<String>,
    /// That configuration's generated files.
    pub(super) bin: Option<PathBuf>,
    /// Each repository's real folder, by that folder's name.
    pub(super) repos: BTreeMap<String, PathBuf>,
    /// The plain name of each, where that is unambiguous.
    pub(super) plain_names: BTreeMap<String, String>,
}

/// `foo` for `foo~1.0`, `foo~`, `foo+`, `_main~deps~foo` and `+_repo_rules+foo`.
pub(crate) fn plain_repo_name(folder: &str) -> &str {
    let parts: Vec<&str> = folder.split(['~', '+']).collect();
    let is_version =
        |part: &str| part.is_empty() || part == "override" || part.starts_with(|c: char| c.is_ascii_digit());
    match parts[..] {
        [name, version] if !name.is_empty() && is_version(version) => name,
        [_, _, .., name] if name.starts_with(|c: char| c.is_ascii_alphabetic()) => name,
        _ => folder,
    }
}

/// A path as Bazel spells it from the execroot, taken apart.
struct ExecPath<'a> {
    /// The folder of its repository, unless that is the main one.
    repo: Option<&'a str>,
    /// The path from the top of the repository's sources or outputs.
    within: &'a str,
}

impl<'a> ExecPath<'a> {
    fn parse(path: &'a str) -> Self {
        let parts: Vec<&str> = path.splitn(5, '/').collect();
        let outside_bin = match parts[..] {
            ["bazel-out", _, "bin" | "genfiles", ..] => without_parts(path, 3),
            ["bazel-out", repo, _, "bin" | "genfiles", ..] => {
                return Self { repo: Some(repo), within: without_parts(path, 4) };
            }
            ["bazel-bin" | "bazel-genfiles", ..] => without_parts(path, 1),
            _ => path,
        };
        match outside_bin.split_once('/') {
            Some(("external" | "..", rest)) if !rest.is_empty() => {
                let (repo, within) = rest.split_once('/').unwrap_or((rest, ""));
                Self { repo: Some(repo), within }
            }
            _ => Self { repo: None, within: outside_bin },
        }
    }
}

/// `path` without its first `count` parts.
fn without_parts(path: &str, count: usize) -> &str {
    path.splitn(count + 1, '/').nth(count).unwrap_or("")
}

/// The repository folder that a path from the execroot lies in.
pub(crate) fn repo_of_exec_path(path: &str) -> Option<&str> {
    ExecPath::parse(path).repo
}

impl Layout {
    /// The layout that Bazel has told us of. `external` holds the folders of `repos`.
    pub(crate) fn told(root: &Path, execroot: &Path, external: &Path, repos: impl IntoIterator<Item = String>) -> Self {
        let layout = Self { root: root.to_owned(), bazel_out: Some(execroot.join("bazel-out")), ..Self::default() };
        layout.with_repos(repos.into_iter().map(|name| (name.clone(), external.join(name))).collect())
    }

    pub(super) fn with_repos(self, repos: BTreeMap<String, PathBuf>) -> Self {
        let mut folders_by_name: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
        for folder in repos.keys() {
            folders_by_name.entry(plain_repo_name(folder)).or_default().push(folder);
        }
        let mut plain_names = BTreeMap::new();
        for (name, folders) in folders_by_name {
            if let [only] = folders[..] {
                plain_names.insert(only.clone(), name.to_owned());
            }
        }
        Self { repos, plain_names, ..self }
    }

    pub(crate) fn execroot(&self) -> Option<&Path> {
        self.bazel_out.as_deref()?.parent()
    }

    pub(crate) fn repo_name<'a>(&'a self, folder: &'a str) -> &'a str {
        self.plain_names.get(folder).map_or(folder, String::as_str)
    }

    /// The logical folder of the repository whose real folder has this name.
    pub(super) fn repo_prefix(&self, folder: &str) -> String {
        concat("external", self.repo_name(folder))
    }

    /// The real folder of a repository, given that folder's name or its plain one.
    fn real_repo(&self, name: &str) -> Option<&PathBuf> {
        self.repos.get(name).or_else(|| {
            let (folder, _) = self.plain_names.iter().find(|(_, plain)| *plain == name)?;
            self.repos.get(folder)
        })
    }

    /// The logical path for one that a user or Bazel wrote from the root.
    pub(crate) fn logical(&self, spelled: &str) -> Option<String> {
        let relative = Path::new(spelled).strip_prefix(&self.root).ok().and_then(Path::to_str).unwrap_or(spelled);
        let normal = match relative.strip_prefix("../") {
            Some(sibling) => concat("external", &logical::normalize(sibling)?),
            None => logical::normalize(relative)?,
        };
        let ExecPath { repo, within } = ExecPath::parse(&normal);
        let top = repo.map(|repo| self.repo_prefix(repo)).unwrap_or_default();
        Some(concat(&top, within))
    }

    /// The real path for one that Bazel spells from the execroot. It needs no link that a later build removes.
    pub(crate) fn real(&self, exec_path: &str) -> PathBuf {
        if let (Some(output), Some(bazel_out)) = (exec_path.strip_prefix("bazel-out/"), &self.bazel_out) {
            return bazel_out.join(output);
        }
        let ExecPath { repo, within } = ExecPath::parse(exec_path);
        let is_source = !exec_path.starts_with("bazel-");
        match repo.and_then(|repo| self.real_repo(repo)) {
            Some(folder) if is_source => folder.join(within),
            _ => self.root.join(exec_path),
        }
    }

    /// The logical path of a real file, if that is an output or lies under the root.
    pub(crate) fn logical_of_real(&self, real: &Path) -> Option<String> {
        let real = real.canonicalize().ok()?;
        let bazel_out = self.bazel_out.as_ref().and_then(|folder| folder.canonicalize().ok());
        let spelled = match bazel_out.and_then(|folder| real.strip_prefix(folder).ok()) {
            Some(output) => Path::new("bazel-out").join(output),
            None => real,
        };
        self.logical(spelled.to_str()?)
    }

    /// Where a link that dangles into an old execroot or output base meant to go.
    pub(crate) fn mend(&self, link: &Path) -> Option<PathBuf> {
        let target = std::fs::read_link(link).ok()?;
        let target = target.to_str()?;
        let mut exec_paths = Vec::new();
        if let Some((_, in_execroots)) = target.rsplit_once("/execroot/") {
            // The next part names the main repository, or another one in the sibling layout.
            exec_paths.push(without_parts(in_execroots, 1).to_owned());
            exec_paths.push(concat("external", in_execroots));
        }
        if let Some((_, in_external)) = target.rsplit_once("/external/") {
            exec_paths.push(concat("external", in_external));
        }
        exec_paths.iter().map(|path| self.real(path)).find(|real| real.is_file())
    }

    /// Whether this is one of Bazel's links from the workspace to its outputs. `target` is canonical.
    pub(crate) fn is_convenience_link(&self, link: &Path, target: &Path) -> bool {
        let in_outputs = self.bazel_out.as_ref().is_some_and(|bazel_out| target.starts_with(bazel_out));
        let in_an_execroot = target.iter().any(|part| part == "execroot");
        in_outputs || self.execroot() == Some(target) || (name_of(link).starts_with("bazel-") && in_an_execroot)
    }

    /// Whether a real path is part of the build, as opposed to the host.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        let Some(folder) = path.parent().and_then(|folder| folder.canonicalize().ok()) else { return false };
        let own = [Some(self.root.as_path()), self.execroot(), self.bazel_out.as_deref()];
        let mut tops = own.into_iter().flatten().chain(self.repos.values().map(PathBuf::as_path));
        tops.any(|top| folder.starts_with(top) || top.canonicalize().is_ok_and(|top| folder.starts_with(top)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_repository_has_one_logical_path() {
        for folder in
            ["foo", "foo~1.0", "foo~", "foo+", "foo~override", "_main~deps~foo", "+_repo_rules+foo", "bar++ext+foo"]
        {
            let layout = Layout::told(Path::new("/w"), Path::new("/e"), Path::new("/x"), [folder.to_owned()]);
            for top in [
                "external/%",
                "../%",
                "bazel-out/k8-opt/bin/external/%",
                "bazel-out/%/k8-opt/bin",
                "bazel-bin/external/%",
            ] {
                let spelled = top.replace('%', folder) + "/include/a.h";
                assert_eq!(layout.logical(&spelled).as_deref(), Some("external/foo/include/a.h"), "{spelled}");
            }
        }
    }
}
