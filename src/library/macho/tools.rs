//! Strips a Mach-O library with the platform's tools. Its debug info stays in the object files, and only dsymutil can
//! gather it.

use std::path::Path;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::env;
use crate::content::Content;
use crate::tools::process::{self, Process};

struct Tool {
    /// The environment variable that can name another program.
    variable: &'static str,
    apple_name: &'static str,
    llvm_name: &'static str,
}

const STRIP: Tool = Tool { variable: "STRIP", apple_name: "strip", llvm_name: "llvm-strip" };
const DSYMUTIL: Tool = Tool { variable: "DSYMUTIL", apple_name: "dsymutil", llvm_name: "dsymutil" };

impl Tool {
    fn process(&self) -> Result<Process> {
        let command = match env(self.variable) {
            Some(setting) => process::tool(&setting),
            None => self.usual_names().iter().find_map(|name| process::tool(name)),
        };
        command.map(Process::new).ok_or_else(|| {
            let message =
                format!("`library.symbols` needs {} for a Mach-O library, and there is none", self.apple_name);
            let fix = format!("install Xcode's tools or LLVM, or name the program in {}", self.variable);
            Finding::error(Code::MissingTool, message).fix(fix).invalid()
        })
    }

    /// Apple's on macOS, and then LLVM's, with the newest version first.
    fn usual_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        if cfg!(target_os = "macos") {
            names.push(self.apple_name.to_owned());
        }
        names.push(self.llvm_name.to_owned());
        names.extend((11..40).rev().map(|version| format!("{}-{version}", self.llvm_name)));
        names
    }
}

/// Gives its standard error.
fn run(process: Process) -> Result<String> {
    let shown = process.shown();
    let outcome = process.run()?;
    if outcome.succeeded() {
        return Ok(outcome.stderr);
    }
    let finding = Finding::error(Code::ToolFailed, format!("`{shown}` failed: {}", outcome.ending()));
    Err(finding.note(outcome.stderr).fix("mend what it reports, or set `library.symbols` to \"keep\"").invalid())
}

/// Writes the library without local and debug symbols to `output`.
pub(super) fn strip(library: &Path, output: &Path) -> Result<Content> {
    run(STRIP.process()?.args(["-S", "-x", "-o"]).args([output, library]))?;
    Content::open(output)
}

/// Writes a dSYM bundle to `output`. Relative object paths start at `build_folder`.
/// Says whether all object files were there, since dsymutil only warns of those that are not.
pub(super) fn write_debug_bundle(library: &Path, build_folder: &Path, output: &Path) -> Result<bool> {
    let warnings = run(DSYMUTIL.process()?.in_folder(build_folder).args(["-o"]).args([output, library]))?;
    Ok(!warnings.contains("unable to open object file"))
}
