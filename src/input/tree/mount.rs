//! The real folders that together make up the tree.

use std::path::{Path, PathBuf};

use super::layout::Layout;
use crate::base::logical::concat;

/// A real folder, and where it appears among the logical paths.
#[derive(Clone, Debug)]
pub(super) struct Mount {
    pub prefix: String,
    pub real: PathBuf,
    pub generated: bool,
    /// Other ways to write `prefix` from the root.
    pub spellings: Vec<String>,
}

impl Mount {
    pub(super) fn of_sources(prefix: &str, real: &Path) -> Self {
        Self { prefix: prefix.to_owned(), real: real.to_owned(), generated: false, spellings: Vec::new() }
    }

    /// Every way to write its top from the root.
    pub(super) fn tops(&self) -> impl Iterator<Item = &String> + Clone {
        std::iter::once(&self.prefix).chain(&self.spellings)
    }
}

impl Layout {
    /// Sources come first, since Bazel's compile commands search them first.
    pub(super) fn mounts(&self) -> Vec<Mount> {
        let mut mounts = vec![Mount::of_sources("", &self.root)];
        for (folder, real) in &self.repos {
            let spellings = vec![concat("external", folder)];
            mounts.push(Mount { spellings, ..Mount::of_sources(&self.repo_prefix(folder), real) });
        }
        if let Some(bin) = &self.bin {
            mounts.extend(self.generated_mounts(bin));
        }
        mounts.retain(|mount| mount.real.is_dir());
        mounts
    }

    /// Every path under which `input.exclude` may name a canonical folder. None, if it lies outside the build.
    pub(crate) fn spellings_of_real(&self, folder: &Path) -> Vec<String> {
        let below = |top: &Path| Some(folder.strip_prefix(top.canonicalize().ok()?).ok()?.to_str()?.to_owned());
        let mut spellings = Vec::new();
        for mount in self.mounts() {
            if let Some(rest) = below(&mount.real) {
                spellings.extend(mount.tops().map(|top| concat(top, &rest)));
            }
        }
        // A layout that Bazel told of has no mount for its outputs.
        if let Some(output) = self.bazel_out.as_deref().and_then(below) {
            let exec_path = concat("bazel-out", &output);
            if let Some(logical) = self.logical(&exec_path) {
                spellings.extend([concat("bazel-bin", &logical), logical]);
            }
            spellings.push(exec_path);
        }
        spellings
    }

    fn generated_mounts(&self, bin: &Path) -> Vec<Mount> {
        let mut bin_spellings = vec!["bazel-bin".to_owned()];
        if let Some(config) = &self.config {
            bin_spellings.push(format!("bazel-out/{config}/bin"));
        }
        let mut mounts = vec![Mount {
            prefix: String::new(),
            real: bin.to_owned(),
            generated: true,
            spellings: bin_spellings.clone(),
        }];
        for folder in self.repos.keys() {
            let external = concat("external", folder);
            let mut spellings: Vec<String> = bin_spellings.iter().map(|bin| concat(bin, &external)).collect();
            spellings.push(external.clone());
            let prefix = self.repo_prefix(folder);
            for real in self.sibling_bin(folder).into_iter().chain([bin.join(&external)]) {
                mounts.push(Mount { prefix: prefix.clone(), real, generated: true, spellings: spellings.clone() });
            }
        }
        mounts
    }

    /// Where `--experimental_sibling_repository_layout` puts a repository's outputs.
    fn sibling_bin(&self, folder: &str) -> Option<PathBuf> {
        Some(self.bazel_out.as_ref()?.join(folder).join(self.config.as_ref()?).join("bin"))
    }
}
