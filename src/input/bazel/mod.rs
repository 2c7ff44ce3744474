//! Asks Bazel what is not on disk: a target's library, headers, include dirs and flags.

mod debug;
mod info;
mod query;

use std::path::{Path, PathBuf};

pub(crate) use self::info::{TargetInfo, read_params};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::base::text::env;
use crate::tools::process::{self, Outcome, Process};

/// A successful build need not leave generated headers on disk: not the unused ones, and none
/// after cache hits. This output group makes them.
const HEADERS_GROUP: &str = "compilation_prerequisites_INTERNAL_";

pub(crate) struct Bazel<'a> {
    argv: Vec<String>,
    root: PathBuf,
    flags: &'a [String],
    progress: &'a dyn Progress,
}

impl<'a> Bazel<'a> {
    pub(crate) fn find(root: &Path, flags: &'a [String], progress: &'a dyn Progress) -> Result<Self> {
        let setting = env("BAZEL");
        let argv = setting
            .as_deref()
            .map_or_else(|| process::tool("bazel").or_else(|| process::tool("bazelisk")), process::tool);
        let argv = argv.ok_or_else(|| {
            Finding::error(
                Code::MissingTool,
                format!(
                    "Bazel is needed, but `{}` is not installed, or not in PATH",
                    setting.as_deref().unwrap_or("bazel")
                ),
            )
            .fix("install Bazel or Bazelisk, or name the program in the BAZEL variable")
            .invalid()
        })?;
        let marks = ["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "REPO.bazel"];
        if !root.ancestors().any(|folder| marks.iter().any(|mark| folder.join(mark).is_file())) {
            return Err(Error::usage(
                format!("{} is not in a Bazel workspace", root.display()),
                "set `input.root` or --root to the folder with MODULE.bazel or WORKSPACE",
            ));
        }
        Ok(Self { argv, root: root.to_owned(), flags, progress })
    }

    /// Queries get the build's own flags too, since those decide the configuration.
    fn command(&self, name: &str) -> Process {
        Process::new(&self.argv).in_folder(&self.root).args([name]).args(self.flags)
    }

    fn must_pass(outcome: Outcome, failure: &str) -> Result<Outcome> {
        if outcome.succeeded() {
            return Ok(outcome);
        }
        let finding = Finding::error(Code::ToolFailed, format!("Bazel could not {failure} ({})", outcome.ending()));
        Err(finding
            .note(outcome.stderr)
            .fix("mend what Bazel reports, or correct `bazel.target` and `bazel.flags`")
            .invalid())
    }

    pub(crate) fn build(&self, info: &TargetInfo, plugins: &[String]) -> Result<()> {
        self.build_with(info, plugins, &[], &mut || false).map(drop)
    }

    /// After a cache hit, Bazel may leave an output in the cache. We need the top-level ones and every shared library.
    fn download_flags(&self, info: &TargetInfo) -> &[&str] {
        const ALL: &str = "--remote_download_outputs=all";
        if info.is_bazel_6 || self.flags.iter().any(|flag| flag == ALL || flag == "--remote_download_all") {
            return &[ALL];
        }
        &["--remote_download_outputs=toplevel", r"--remote_download_regex=.*\.(so|dylib)(\.[0-9]+)*"]
    }

    /// Gives `false` if `enough` stopped it.
    fn build_with(
        &self,
        info: &TargetInfo,
        plugins: &[String],
        flags: &[String],
        enough: &mut dyn FnMut() -> bool,
    ) -> Result<bool> {
        self.progress.hand_over(&format!("Building {}", info.label));
        // Bazel takes an output's path as a label, if a rule declares that file.
        let outputs = plugins.iter().filter_map(|path| path.strip_prefix("bazel-bin/")).map(|path| path.to_owned());
        let is_target = |path: &String| {
            self.command("cquery").in_folder(&info.layout.root).args([format!("\"{path}\"")]).output().is_some()
        };
        let library: Vec<String> = std::iter::once(info.label.clone()).chain(outputs.filter(is_target)).collect();
        let mut builds = vec![(format!("--output_groups=+{HEADERS_GROUP}"), &library)];
        // A cc_shared_library has no such group, so its deps are asked for theirs.
        builds.extend(
            (!info.header_targets.is_empty())
                .then(|| (format!("--output_groups={HEADERS_GROUP}"), &info.header_targets)),
        );
        for (groups, targets) in builds {
            let build = self
                .command("build")
                .in_folder(&info.layout.root)
                .args(self.download_flags(info))
                .args(flags)
                .args([&groups, "--"])
                .args(targets);
            let outcome = build.show_all().run_until(enough)?;
            if outcome.was_stopped() {
                return Ok(false);
            }
            Self::must_pass(outcome, &format!("build {}", info.label))?;
        }
        Ok(true)
    }
}
