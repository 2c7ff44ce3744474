//! Has Bazel build a target, and leave on disk all that sdkpack will read.

use std::collections::BTreeSet;

use super::{Bazel, TargetInfo, output_of};
use crate::base::error::Result;
use crate::base::logical::file_name;
use crate::input::glob::is_glob;

/// A successful build need not leave generated headers on disk: not the unused ones, and none
/// after cache hits. This output group makes them.
pub(super) const HEADERS_GROUP: &str = "compilation_prerequisites_INTERNAL_";

impl Bazel<'_> {
    /// Builds the library, its headers, and those of `named_files` that are outputs of some rule.
    pub(crate) fn build(&self, info: &TargetInfo, named_files: &[&str]) -> Result<()> {
        self.progress.hand_over(&format!("Building {}", info.label));
        let mut targets = vec![info.label_to_build.clone()];
        targets.extend(self.outputs_among(info, named_files));
        self.run_build(info, &[format!("--output_groups=+{HEADERS_GROUP}")], &targets)?;
        self.build_headers_of_deps(info)
    }

    /// A `cc_shared_library` has no group of headers, so its deps are asked for theirs.
    pub(super) fn build_headers_of_deps(&self, info: &TargetInfo) -> Result<()> {
        if info.header_targets.is_empty() {
            return Ok(());
        }
        self.run_build(info, &[format!("--output_groups={HEADERS_GROUP}")], &info.header_targets)
    }

    /// Labels for the paths below `bazel-bin/` that a rule declares. Bazel takes such a path as a label.
    pub(super) fn outputs_among(&self, info: &TargetInfo, paths: &[&str]) -> Vec<String> {
        let is_target = |path: &&str| {
            let cquery = self.command("cquery").in_folder(&info.layout.root).args([format!("\"{path}\"")]);
            cquery.output().is_some()
        };
        let in_outputs = paths.iter().filter(|path| !is_glob(path)).filter_map(|path| path.strip_prefix("bazel-bin/"));
        in_outputs.filter(is_target).map(str::to_owned).collect()
    }

    pub(super) fn run_build(&self, info: &TargetInfo, options: &[String], targets: &[String]) -> Result<()> {
        let build = self.command("build").in_folder(&info.layout.root).args(self.download_flags(info)).args(options);
        let outcome = match &self.debugging {
            Some(debugging) => debugging.run(build, targets, info.major_version)?,
            None => build.args(["--"]).args(targets).show_all().run()?,
        };
        output_of(outcome, &format!("build {}", info.label))?;
        Ok(())
    }

    /// After a cache hit or remote execution, Bazel may leave an output where it is.
    /// We need the top-level ones, every shared library, and the data.
    fn download_flags(&self, info: &TargetInfo) -> Vec<String> {
        const ALL: &str = "--remote_download_outputs=all";
        let wants_all = self.flags.iter().any(|flag| flag == ALL || flag == "--remote_download_all");
        if wants_all || info.major_version == Some(6) {
            return vec![ALL.to_owned()];
        }
        let mut wanted = vec![r".*\.(so|dylib)(\.[0-9]+)*".to_owned()];
        // By file name, so that the flag stays short when many folders hold the same names.
        let generated = info.data.iter().filter(|path| path.starts_with("bazel-out/"));
        let names: BTreeSet<String> = generated.map(|path| regex::escape(file_name(path))).collect();
        if !names.is_empty() {
            wanted.push(format!(".*/({})(/.*)?", Vec::from_iter(names).join("|")));
        }
        vec!["--remote_download_outputs=toplevel".to_owned(), format!("--remote_download_regex={}", wanted.join("|"))]
    }
}
