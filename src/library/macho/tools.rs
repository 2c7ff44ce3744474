//! Strips a Mach-O library with the platform's tools. Its debug info stays in the object files, and only dsymutil can
//! gather it.

use std::path::Path;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::env;
use crate::content::Content;
use crate::tools::process::{self, Process};

/// The program that the environment's `variable` names. Else Apple's on macOS, and then LLVM's newest.
fn find(variable: &str, apple_name: &str, llvm_name: &str) -> Result<Process> {
    let mut names = Vec::from_iter(cfg!(target_os = "macos").then(|| apple_name.to_owned()));
    names.push(llvm_name.to_owned());
    names.extend((11..40).rev().map(|version| format!("{llvm_name}-{version}")));
    let command = env(variable).map_or(names, |setting| vec![setting]).iter().find_map(|name| process::tool(name));
    command.map(Process::new).ok_or_else(|| {
        let message = format!("`library.symbols` needs {apple_name} for a Mach-O library, and there is none");
        let fix = format!("install Xcode's tools or LLVM, or name the program in {variable}");
        Finding::error(Code::MissingTool, message).fix(fix).invalid()
    })
}

/// Gives its standard error.
fn run(process: Process) -> Result<String> {
    let shown = process.shown();
    let outcome = process.run()?;
    if outcome.succeeded() {
        return Ok(outcome.stderr);
    }
    let finding = Finding::error(Code::ToolFailed, format!("`{shown}` failed: {}", outcome.ending()));
    Err(finding.note(outcome.stderr).fix("correct what it reports, or set `library.symbols` to \"keep\"").invalid())
}

/// Writes the library without local and debug symbols to `output`.
pub(super) fn strip(library: &Path, output: &Path) -> Result<Content> {
    run(find("STRIP", "strip", "llvm-strip")?.args(["-S", "-x", "-o"]).args([output, library]))?;
    Content::open(output)
}

/// Writes a dSYM bundle to `output`. Relative object paths start at `build_folder`.
/// Says whether all object files were there, since dsymutil only warns of those that are not.
pub(super) fn write_debug_bundle(library: &Path, build_folder: &Path, output: &Path) -> Result<bool> {
    let dsymutil = find("DSYMUTIL", "dsymutil", "dsymutil")?;
    let warnings = run(dsymutil.in_folder(build_folder).args(["-o"]).args([output, library]))?;
    Ok(!warnings.contains("unable to open object file"))
}
