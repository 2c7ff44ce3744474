//! Where Bazel keeps things. Sources and generated files share one logical path, and a
//! repository is `external/<name>` whichever way its folder is named.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::error::{Error, Result};
use crate::base::logical::{self, concat};

/// A real folder, and where it appears among the logical paths.
#[derive(Clone, Debug)]
pub(super) struct Mount {
    pub prefix: String,
    pub real: PathBuf,
    pub generated: bool,
    /// Other ways to write `prefix` from the root.
    pub spellings: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub root: PathBuf,
    pub(super) bazel_out: Option<PathBuf>,
    /// The library's configuration, such as `k8-opt`.
    pub(super) config: Option<String>,
    pub(super) bin: Option<PathBuf>,
    /// Each repository's real folder, by that folder's name.
    repos: BTreeMap<String, PathBuf>,
    /// The plain name of each, where that is unambiguous.
    plain_names: BTreeMap<String, String>,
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

/// The repository folder, if any, and the rest of a path as Bazel spells it from the execroot.
fn split_exec_path(path: &str) -> (Option<&str>, &str) {
    fn first(path: &str) -> (&str, &str) {
        path.split_once('/').unwrap_or((path, ""))
    }
    let parts: Vec<&str> = path.splitn(5, '/').collect();
    let after = |count: usize| path.splitn(count + 1, '/').nth(count).unwrap_or("");
    let rest = match parts[..] {
        ["bazel-out", _, "bin" | "genfiles", ..] => after(3),
        ["bazel-out", repo, _, "bin" | "genfiles", ..] => return (Some(repo), after(4)),
        ["bazel-bin" | "bazel-genfiles", ..] => after(1),
        _ => path,
    };
    match first(rest) {
        ("external" | "..", inner) if !inner.is_empty() => (Some(first(inner).0), first(inner).1),
        _ => (None, rest),
    }
}

/// The repository folder that a path from the execroot lies in.
pub(crate) fn repo_of_exec_path(path: &str) -> Option<&str> {
    split_exec_path(path).0
}

fn subfolders(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter(|entry| entry.path().is_dir())
        .filter_map(|e| Some((e.file_name().into_string().ok()?, e.path())))
        .collect();
    found.sort();
    found
}

impl Layout {
    /// Works the layout out from what is on disk. `root` is canonical, and `library` picks the configuration.
    pub(crate) fn discover(root: &Path, library: &Path) -> Result<Self> {
        let mut layout = Self { root: root.to_owned(), ..Self::default() };
        let anchors =
            [Some(library), library.parent(), Some(&root.join("bazel-bin"))].map(|path| path?.canonicalize().ok());
        if !anchors.iter().flatten().any(|anchor| layout.take_config_of(anchor)) {
            layout.take_only_config()?;
        }
        let execroot = layout.execroot().map(Path::to_owned);
        let siblings = execroot.as_deref().and_then(Path::parent).filter(|parent| parent.ends_with("execroot"));
        // Building another target removes the execroot's links, but not the output base's folders.
        let mut places: Vec<PathBuf> =
            siblings.and_then(Path::parent).map(|base| base.join("external")).into_iter().collect();
        places.extend(execroot.iter().map(|execroot| execroot.join("external")));
        places.push(root.join("external"));
        places.extend(
            subfolders(root)
                .into_iter()
                .filter(|(name, _)| name.starts_with("bazel-") && name != "bazel-bin")
                .map(|(_, copy)| copy.join("external")),
        );
        places.extend(siblings.map(Path::to_owned));
        let mut repos = BTreeMap::new();
        for (name, real) in places.iter().flat_map(|place| subfolders(place)) {
            // The output base has a link back to the workspace itself. Bazel's own copy of zlib is not the build's.
            let is_main = real.canonicalize().is_ok_and(|real| real == root || Some(&real) == execroot.as_ref());
            if !is_main && name != "bazel_tools" {
                repos.entry(name).or_insert(real);
            }
        }
        let generated = layout.bin.iter().flat_map(|bin| subfolders(&bin.join("external")));
        let sibling_outputs = layout.bazel_out.iter().flat_map(|out| subfolders(out));
        let config = layout.config.as_deref().unwrap_or_default();
        for (name, _) in
            generated.chain(sibling_outputs.filter(|(_, real)| !config.is_empty() && real.join(config).is_dir()))
        {
            repos.entry(name).or_insert_with_key(|name| root.join("external").join(name));
        }
        Ok(layout.with_repos(repos))
    }

    /// The layout that Bazel has told us of. `external` holds the folders of `repos`.
    pub(crate) fn told(root: &Path, execroot: &Path, external: &Path, repos: impl IntoIterator<Item = String>) -> Self {
        let layout = Self { root: root.to_owned(), bazel_out: Some(execroot.join("bazel-out")), ..Self::default() };
        layout.with_repos(repos.into_iter().map(|name| (name.clone(), external.join(name))).collect())
    }

    fn with_repos(self, repos: BTreeMap<String, PathBuf>) -> Self {
        let mut users: BTreeMap<&str, usize> = BTreeMap::new();
        repos.keys().for_each(|folder| *users.entry(plain_repo_name(folder)).or_default() += 1);
        let unambiguous = repos.keys().filter(|folder| users[plain_repo_name(folder)] == 1);
        let plain_names = unambiguous.map(|folder| (folder.clone(), plain_repo_name(folder).to_owned())).collect();
        Self { repos, plain_names, ..self }
    }

    fn take_config_of(&mut self, anchor: &Path) -> bool {
        let linked = self.root.join("bazel-out").canonicalize().ok().filter(|out| anchor.starts_with(out));
        let Some(out) = linked.or_else(|| anchor.ancestors().find(|a| a.ends_with("bazel-out")).map(Path::to_owned))
        else {
            return false;
        };
        // A root inside an output folder is a plain folder.
        if self.root.starts_with(&out) {
            return false;
        }
        let parts: Vec<&str> =
            anchor.strip_prefix(&out).into_iter().flatten().filter_map(|part| part.to_str()).collect();
        let ([config, "bin", ..] | [_, config, "bin", ..]) = parts[..] else { return false };
        (self.bin, self.config) = (Some(out.join(config).join("bin")), Some(config.to_owned()));
        self.bazel_out = Some(out);
        true
    }

    /// For a library that lies outside `bazel-out`.
    fn take_only_config(&mut self) -> Result<()> {
        let copied_bin = self.root.join("bazel-bin");
        if copied_bin.is_dir() {
            self.bin = Some(copied_bin);
            return Ok(());
        }
        let mut configs = subfolders(&self.root.join("bazel-out"));
        configs.retain(|(name, real)| real.join("bin").is_dir() && !name.contains("-exec") && name != "host");
        match &configs[..] {
            [] => {}
            [(_, only)] => _ = only.join("bin").canonicalize().is_ok_and(|bin| self.take_config_of(&bin)),
            several => {
                let names = several.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
                let message = format!("bazel-out has several configurations ({names}), and the library is in none");
                return Err(Error::usage(message, "point `library.path` into bazel-out/<configuration>/bin"));
            }
        }
        Ok(())
    }

    pub(crate) fn execroot(&self) -> Option<&Path> {
        self.bazel_out.as_deref()?.parent()
    }

    pub(crate) fn repo_name<'a>(&'a self, folder: &'a str) -> &'a str {
        self.plain_names.get(folder).map_or(folder, String::as_str)
    }

    /// The logical path for one that a user or Bazel wrote from the root.
    pub(crate) fn logical(&self, spelled: &str) -> Option<String> {
        let within = Path::new(spelled).strip_prefix(&self.root).ok().and_then(Path::to_str).unwrap_or(spelled);
        let normal = match within.strip_prefix("../") {
            Some(sibling) => concat("external", &logical::normalize(sibling)?),
            None => logical::normalize(within)?,
        };
        Some(match split_exec_path(&normal) {
            (Some(repo), rest) => concat(&concat("external", self.repo_name(repo)), rest),
            (None, rest) => rest.to_owned(),
        })
    }

    /// The real path for one that Bazel spells from the execroot. It needs no link that a later build removes.
    pub(crate) fn real(&self, exec_path: &str) -> PathBuf {
        match (exec_path.strip_prefix("bazel-out/").zip(self.bazel_out.as_ref()), split_exec_path(exec_path)) {
            (Some((rest, out)), _) => out.join(rest),
            (None, (Some(repo), rest)) if !exec_path.starts_with("bazel-") => {
                let named =
                    self.plain_names.iter().find(|(_, plain)| *plain == repo).map(|(folder, _)| folder.as_str());
                let folder = self.repos.get(repo).or_else(|| self.repos.get(named?));
                folder.map_or_else(|| self.root.join(exec_path), |folder| folder.join(rest))
            }
            _ => self.root.join(exec_path),
        }
    }

    /// The logical path of a real file, if that is an output or lies under the root.
    pub(crate) fn logical_of_real(&self, real: &Path) -> Option<String> {
        let real = real.canonicalize().ok()?;
        let output = self
            .bazel_out
            .as_ref()
            .and_then(|out| Some(Path::new("bazel-out").join(real.strip_prefix(out.canonicalize().ok()?).ok()?)));
        self.logical(output.unwrap_or(real).to_str()?)
    }

    /// Where a link that dangles into an old execroot or output base meant to go.
    pub(super) fn mend(&self, link: &Path) -> Option<PathBuf> {
        let target = std::fs::read_link(link).ok()?.into_os_string().into_string().ok()?;
        let in_execroot = target.rsplit_once("/execroot/").map(|(_, rest)| rest);
        let guesses = [
            in_execroot.and_then(|rest| rest.split_once('/')).map(|(_, path)| path.to_owned()),
            in_execroot.map(|sibling| concat("external", sibling)),
            target.rsplit_once("/external/").map(|(_, rest)| concat("external", rest)),
        ];
        guesses.into_iter().flatten().map(|path| self.real(&path)).find(|real| real.is_file())
    }

    /// Whether a real path is part of the build, as opposed to the host.
    pub(crate) fn holds(&self, path: &Path) -> bool {
        let tops = [Some(self.root.as_path()), self.execroot(), self.bazel_out.as_deref()];
        let mut tops = tops.into_iter().flatten().chain(self.repos.values().map(PathBuf::as_path));
        let in_real_folder = path.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
        tops.any(|top| {
            in_real_folder.starts_with(top) || top.canonicalize().is_ok_and(|top| in_real_folder.starts_with(top))
        })
    }

    /// Sources come first, since Bazel's compile commands search them first.
    pub(super) fn mounts(&self) -> Vec<Mount> {
        let mut mounts =
            vec![Mount { prefix: String::new(), real: self.root.clone(), generated: false, spellings: Vec::new() }];
        let prefix = |folder: &str| concat("external", self.repo_name(folder));
        for (folder, real) in &self.repos {
            mounts.push(Mount {
                prefix: prefix(folder),
                real: real.clone(),
                generated: false,
                spellings: vec![concat("external", folder)],
            });
        }
        if let Some(bin) = &self.bin {
            let mut tops = vec!["bazel-bin".to_owned()];
            tops.extend(self.config.iter().map(|config| format!("bazel-out/{config}/bin")));
            mounts.push(Mount { prefix: String::new(), real: bin.clone(), generated: true, spellings: tops.clone() });
            for folder in self.repos.keys() {
                let canonical = concat("external", folder);
                let spellings: Vec<String> =
                    tops.iter().map(|top| concat(top, &canonical)).chain([canonical.clone()]).collect();
                let sibling = self
                    .bazel_out
                    .as_ref()
                    .zip(self.config.as_ref())
                    .map(|(out, config)| out.join(folder).join(config).join("bin"));
                for real in sibling.into_iter().chain([bin.join(&canonical)]) {
                    mounts.push(Mount { prefix: prefix(folder), real, generated: true, spellings: spellings.clone() });
                }
            }
        }
        mounts.retain(|mount| mount.real.is_dir());
        mounts
    }

    /// The other configurations that have a generated file of this path.
    pub(crate) fn other_configs_with(&self, path: &str) -> Vec<String> {
        let configs = self.bazel_out.iter().flat_map(|out| subfolders(out));
        configs
            .filter(|(name, real)| Some(name) != self.config.as_ref() && real.join("bin").join(path).is_file())
            .map(|(name, _)| name)
            .collect()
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
