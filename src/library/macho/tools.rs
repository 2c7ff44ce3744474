//! Mach-O symbols, through the platform's tools. Its debug info stays in the object files, and only dsymutil can gather it.

use std::path::Path;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::env;
use crate::content::Content;
use crate::tools::process::{self, Process};

/// The tool that `variable` names, else Apple's on macOS, else LLVM's of any version.
fn find(variable: &str, apple: &str, llvm: &str) -> Result<Vec<String>> {
    let defaults = cfg!(target_os = "macos").then(|| apple.to_owned()).into_iter().chain([llvm.to_owned()]);
    let mut defaults = defaults.chain((11..40).rev().map(|version| format!("{llvm}-{version}")));
    let found = match env(variable) {
        Some(setting) => process::tool(&setting),
        None => defaults.find_map(|name| process::tool(&name)),
    };
    found.ok_or_else(|| {
        Finding::error(
            Code::MissingTool,
            format!("`library.symbols` needs {apple} for a Mach-O library, and there is none"),
        )
        .fix(format!("install Xcode's tools or LLVM, or name the program in {variable}"))
        .invalid()
    })
}

/// Gives its standard error.
fn run(process: Process) -> Result<String> {
    let (shown, outcome) = (process.shown(), process.run()?);
    if outcome.succeeded() {
        return Ok(outcome.stderr);
    }
    let finding = Finding::error(Code::ToolFailed, format!("`{shown}` failed: {}", outcome.ending()));
    Err(finding.note(outcome.stderr).fix("mend what it reports, or set `library.symbols` to \"keep\"").invalid())
}

/// Writes the library without local and debug symbols to `output`.
pub(super) fn strip(library: &Path, output: &Path) -> Result<Content> {
    run(Process::new(find("STRIP", "strip", "llvm-strip")?).args(["-S", "-x", "-o"]).args([output, library]))?;
    Content::open(output)
}

/// Writes a dSYM bundle to `output`. Relative object paths start at `build_folder`.
/// Says whether all object files were there, since dsymutil only warns of those that are not.
pub(super) fn write_debug_bundle(library: &Path, build_folder: &Path, output: &Path) -> Result<bool> {
    let dsymutil = Process::new(find("DSYMUTIL", "dsymutil", "dsymutil")?).in_folder(build_folder);
    Ok(!run(dsymutil.args(["-o"]).args([output, library]))?.contains("unable to open object file"))
}
