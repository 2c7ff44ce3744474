//! Works a [`Layout`] out from what is on disk, without asking Bazel.
//!
//! The root may be a workspace with its `bazel-*` links, an execroot, a copy of either, or a plain folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::layout::Layout;
use crate::base::error::{Error, Result};
use crate::base::files::readable_children;

impl Layout {
    /// `root` is canonical, and `library` picks the configuration.
    pub(crate) fn discover(root: &Path, library: &Path) -> Result<Self> {
        let outputs = Self::with_outputs(root, library)?;
        let mut repos = outputs.source_repos();
        for folder in outputs.repos_with_outputs() {
            let real = root.join("external").join(&folder);
            repos.entry(folder).or_insert(real);
        }
        Ok(outputs.with_repos(repos))
    }

    /// A layout that knows the library's output folder, and no repository yet.
    fn with_outputs(root: &Path, library: &Path) -> Result<Self> {
        let bazel_bin = root.join("bazel-bin");
        let anchors = [Some(library), library.parent(), Some(&bazel_bin)];
        if let Some(layout) = anchors.into_iter().flatten().find_map(|anchor| Self::in_config_of(root, anchor)) {
            return Ok(layout);
        }
        let plain = Self { root: root.to_owned(), ..Self::default() };
        // In a copy of a workspace, bazel-bin is a real folder.
        if bazel_bin.is_dir() {
            return Ok(Self { bin: Some(bazel_bin), ..plain });
        }
        let only_bin = only_target_bin(&root.join("bazel-out"))?;
        Ok(only_bin.and_then(|bin| Self::in_config_of(root, &bin)).unwrap_or(plain))
    }

    /// The layout for the configuration whose `bin` folder holds `anchor`, if one does.
    fn in_config_of(root: &Path, anchor: &Path) -> Option<Self> {
        let anchor = anchor.canonicalize().ok()?;
        let bazel_out = match root.join("bazel-out").canonicalize() {
            Ok(linked) if anchor.starts_with(&linked) => linked,
            _ => anchor.ancestors().find(|folder| folder.ends_with("bazel-out"))?.to_owned(),
        };
        // A root inside an output folder is a plain folder.
        if root.starts_with(&bazel_out) {
            return None;
        }
        let parts: Vec<&str> = anchor.strip_prefix(&bazel_out).ok()?.iter().filter_map(|part| part.to_str()).collect();
        let ([config, "bin", ..] | [_, config, "bin", ..]) = parts[..] else { return None };
        Some(Self {
            root: root.to_owned(),
            bin: Some(bazel_out.join(config).join("bin")),
            config: Some(config.to_owned()),
            bazel_out: Some(bazel_out),
            ..Self::default()
        })
    }

    /// Each repository's sources, by the name of its folder.
    fn source_repos(&self) -> BTreeMap<String, PathBuf> {
        let mut repos = BTreeMap::new();
        for place in self.places_of_repos() {
            for Subfolder { name, real } in subfolders(&place) {
                // The output base has a link back to the workspace itself.
                let is_main = real.canonicalize().is_ok_and(|real| real == self.root || self.execroot() == Some(&real));
                // Bazel's own copy of zlib is not the build's.
                if !is_main && name != "bazel_tools" {
                    repos.entry(name).or_insert(real);
                }
            }
        }
        repos
    }

    /// The folders that may hold repositories, the most lasting first.
    fn places_of_repos(&self) -> Vec<PathBuf> {
        let execroots = self.execroot().and_then(Path::parent).filter(|parent| parent.ends_with("execroot"));
        let mut places = Vec::new();
        // Building another target removes the execroot's links, but not the output base's folders.
        if let Some(output_base) = execroots.and_then(Path::parent) {
            places.push(output_base.join("external"));
        }
        if let Some(execroot) = self.execroot() {
            places.push(execroot.join("external"));
        }
        places.push(self.root.join("external"));
        for folder in subfolders(&self.root) {
            if folder.name.starts_with("bazel-") && folder.name != "bazel-bin" {
                places.push(folder.real.join("external"));
            }
        }
        // In the sibling layout, repositories stand beside the main one's execroot.
        if let Some(execroots) = execroots {
            places.push(execroots.to_owned());
        }
        places
    }

    /// The folder names of the repositories that have generated files.
    fn repos_with_outputs(&self) -> Vec<String> {
        let mut folders = Vec::new();
        if let Some(bin) = &self.bin {
            folders.extend(subfolders(&bin.join("external")));
        }
        if let (Some(bazel_out), Some(config)) = (&self.bazel_out, &self.config) {
            folders.extend(subfolders(bazel_out).into_iter().filter(|sibling| sibling.real.join(config).is_dir()));
        }
        folders.into_iter().map(|folder| folder.name).collect()
    }

    /// The other configurations that have a generated file of this path.
    pub(crate) fn other_configs_with(&self, path: &str) -> Vec<String> {
        let Some(bazel_out) = &self.bazel_out else { return Vec::new() };
        let others = subfolders(bazel_out).into_iter().filter(|config| Some(&config.name) != self.config.as_ref());
        others.filter(|config| config.real.join("bin").join(path).is_file()).map(|config| config.name).collect()
    }
}

/// The `bin` folder of the one configuration that is not for the build's own tools.
fn only_target_bin(bazel_out: &Path) -> Result<Option<PathBuf>> {
    let mut configs = subfolders(bazel_out);
    configs
        .retain(|config| config.real.join("bin").is_dir() && !config.name.contains("-exec") && config.name != "host");
    if configs.len() > 1 {
        let names: Vec<&str> = configs.iter().map(|config| config.name.as_str()).collect();
        let message =
            format!("bazel-out has several configurations ({}), and the library is in none", names.join(", "));
        return Err(Error::usage(message, "point `library.path` into bazel-out/<configuration>/bin"));
    }
    Ok(configs.first().map(|only| only.real.join("bin")))
}

struct Subfolder {
    name: String,
    real: PathBuf,
}

fn subfolders(folder: &Path) -> Vec<Subfolder> {
    let folders = readable_children(folder).into_iter().filter(|real| real.is_dir());
    folders.filter_map(|real| Some(Subfolder { name: real.file_name()?.to_str()?.to_owned(), real })).collect()
}
