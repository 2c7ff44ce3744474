//! `init`.

use std::path::PathBuf;

use clap::Args;

use super::views::path_line;
use super::{CommandOutput, Console};
use crate::base::error::Result;
use crate::base::finding::Severity;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::commands::init::{Init, Initialized};
use crate::format::Verdict;
use crate::input::manifest::MANIFEST_FILE;

#[derive(Args)]
pub(super) struct InitArgs {
    /// Bazel labels that make one library, or the paths of libraries, the main one first [default: the tree's main library]
    #[arg(value_name = "TARGET or LIBRARY")]
    subjects: Vec<String>,
    /// The workspace or the tree
    #[arg(long, value_name = "DIR", default_value = ".")]
    root: PathBuf,
    /// The file to write. It must not exist
    #[arg(long, value_name = "FILE", default_value = MANIFEST_FILE)]
    manifest: PathBuf,
    /// A public header or a glob, as written in #include [default: a guess]
    #[arg(long, value_name = "HEADER")]
    public: Vec<String>,
    /// Add to bazel.flags, one argument each
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    bazel_flag: Vec<String>,
    /// Build and compile nothing, and write the first guess
    #[arg(long)]
    no_check: bool,
}

pub(super) fn init(args: InitArgs, console: &Console) -> Result<CommandOutput> {
    let InitArgs { subjects, root, manifest, public, bazel_flag, no_check } = args;
    let init = Init { subjects, root, manifest, public, bazel_flags: bazel_flag, check: !no_check };
    let done = init.run(&console.terminal)?;
    if !done.left_out.is_empty() {
        console.terminal.hand_over("Some headers are left out, and the manifest's comments say why");
    }
    console.terminal.hand_over(&summary(&done));
    let output = console.output(&done, |done| path_line(&done.path), &done.findings)?;
    Ok(CommandOutput { rejected: done.check.is_none(), ..output })
}

fn summary(done: &Initialized) -> String {
    let warnings = done.findings.iter().filter(|finding| finding.severity == Severity::Warning).count();
    match done.check {
        None => "The manifest is written, but does not pack yet. This is what is left to fix:".to_owned(),
        Some(Verdict::Skipped) => "The manifest is a first guess, and was not checked".to_owned(),
        Some(Verdict::Incomplete) => "The manifest packs, but this host cannot run all of the check".to_owned(),
        Some(Verdict::Passed) if warnings == 0 => "The manifest packs, and passes the check".to_owned(),
        Some(Verdict::Passed) => {
            format!("The manifest packs, with {} to fix or to record with `sdkpack accept`", count(warnings, "warning"))
        }
    }
}
