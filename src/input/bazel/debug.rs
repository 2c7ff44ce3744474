//! Rebuilds a few sources with debug info, and keeps the rest optimised and cached.

use std::path::{Path, PathBuf};

use super::execution_log::ExecutionLog;
use super::{Bazel, TargetInfo};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::base::scratch::Scratch;
use crate::input::typo::nearest;
use crate::tools::process::{Outcome, Process};

/// How a build for debugging differs from an ordinary one.
pub(super) struct Debugging {
    flags: Vec<String>,
    max_actions: usize,
}

impl Bazel<'_> {
    /// From now on, builds give `files` debug info, and are stopped once more than `max_actions` have run.
    pub(crate) fn debug(&mut self, info: &TargetInfo, files: &[PathBuf], max_actions: usize) -> Result<()> {
        let mut flags = vec!["--strip=never".to_owned()];
        for file in files {
            // In this flag, `,` and `@` are separators.
            let pattern = regex::escape(source_named(info, file)?).replace(',', r"\x2c").replace('@', r"\x40");
            flags.push(format!("--per_file_copt=^{pattern}$@-g,-O0"));
        }
        self.debugging = Some(Debugging { flags, max_actions });
        Ok(())
    }
}

impl Debugging {
    /// Runs a `bazel build` that still lacks its targets, and counts its actions meanwhile.
    pub(super) fn run(&self, build: Process, targets: &[String], major_version: Option<u32>) -> Result<Outcome> {
        let scratch = Scratch::new()?;
        let mut log = ExecutionLog::new(scratch.path().join("execution.log"));
        let build = build.args(&self.flags).args(log.flags(major_version)).args(["--"]).args(targets).show_all();
        let outcome = build.run_until(&mut || log.actions_run() > self.max_actions)?;
        if !outcome.was_stopped() {
            return Ok(outcome);
        }
        let message = format!(
            "Bazel was stopped after it had run more than {} actions, so the ordinary build is due first",
            self.max_actions
        );
        Err(Finding::error(Code::Limit, message).fix("run `sdkpack link` once, or raise --max-actions").invalid())
    }
}

/// The target's source that `file` names, from the current folder or as a path in the tree.
fn source_named<'a>(info: &'a TargetInfo, file: &Path) -> Result<&'a str> {
    let layout = &info.layout;
    let spelled = file.to_string_lossy();
    let mut sources = info.sources.iter().map(String::as_str);
    let found = match file.canonicalize() {
        Ok(real) => sources
            .filter(|source| file.ends_with(file_name(source)))
            .find(|source| layout.real(source).canonicalize().is_ok_and(|source| source == real)),
        Err(_) => sources.find(|source| layout.logical(source) == layout.logical(&spelled)),
    };
    found.ok_or_else(|| not_a_source(info, &spelled))
}

fn not_a_source(info: &TargetInfo, spelled: &str) -> Error {
    let example = match nearest(spelled, info.sources.iter().map(String::as_str)) {
        Some(near) => format!(", such as {near}"),
        None => String::new(),
    };
    Error::usage(
        format!("{spelled} is not a source of {}", info.label.trim_start_matches('@')),
        format!("name a file that is compiled into it{example}; for a header, name a source that includes it"),
    )
}
