//! Asks Bazel what is not on disk, and has it build.
//!
//! A target's library, headers, include dirs and flags all end up in one [`TargetInfo`], which is all that later
//! folders see of Bazel. It comes in one of two ways:
//!
//! - The command asks a Bazel server (`query`), and then has it build (`build`, `debug`, `link`).
//! - The Starlark rule runs the command inside an action, where no server can be asked, and hands it a file (`params`).

mod build;
mod compile;
mod debug;
mod execution_log;
mod info;
mod link;
mod package;
mod params;
mod query;
mod toolchain;

use std::path::{Path, PathBuf};

pub(crate) use self::compile::{CompileFlags, setting_of};
use self::debug::Debugging;
pub(crate) use self::info::{TargetInfo, TargetKind};
pub(crate) use self::link::{Link, LinkSteering};
use self::package::PackageRoot;
pub(crate) use self::params::read_params;
pub(crate) use self::toolchain::{BuildToolchain, ToolCommand, ToolchainSource};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::base::text::env;
use crate::tools::process::{self, Outcome, Process};

/// The Bazel program, in one workspace and with one set of flags.
pub(crate) struct Bazel<'a> {
    /// The program, and any start-up options.
    program: Vec<String>,
    root: PathBuf,
    flags: Vec<String>,
    debugging: Option<Debugging>,
    package_root: Option<PackageRoot>,
    progress: &'a dyn Progress,
}

impl<'a> Bazel<'a> {
    pub(crate) fn find(root: &Path, flags: &[String], progress: &'a dyn Progress) -> Result<Self> {
        let program = find_program()?;
        if !root.ancestors().any(is_workspace) {
            return Err(Error::usage(
                format!("{} is not in a Bazel workspace", root.display()),
                "set `input.root` or --root to the folder with MODULE.bazel or WORKSPACE",
            ));
        }
        Ok(Self {
            program,
            root: root.to_owned(),
            flags: flags.to_vec(),
            debugging: None,
            package_root: None,
            progress,
        })
    }

    /// Every command gets the build's flags, since they decide the configuration and even the execroot's name.
    fn command(&self, name: &str) -> Process {
        Process::new(&self.program).in_folder(&self.root).args([name]).args(&self.flags)
    }
}

fn find_program() -> Result<Vec<String>> {
    let setting = env("BAZEL");
    let found = match &setting {
        Some(setting) => process::tool(setting),
        None => process::tool("bazel").or_else(|| process::tool("bazelisk")),
    };
    found.ok_or_else(|| {
        let name = setting.as_deref().unwrap_or("bazel");
        Finding::error(Code::MissingTool, format!("Bazel is needed, but `{name}` is not installed, or not in PATH"))
            .fix("install Bazel or Bazelisk, or name the program in the BAZEL variable")
            .invalid()
    })
}

fn is_workspace(folder: &Path) -> bool {
    ["MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel", "REPO.bazel"].iter().any(|mark| folder.join(mark).is_file())
}

/// The standard output of a Bazel command that must succeed. `task` completes "Bazel could not".
fn output_of(outcome: Outcome, task: &str) -> Result<Vec<u8>> {
    if outcome.succeeded() {
        return Ok(outcome.stdout);
    }
    Err(Finding::error(Code::ToolFailed, format!("Bazel could not {task} ({})", outcome.ending()))
        .note(outcome.stderr)
        .fix("correct what Bazel reports, or else `bazel.target` and `bazel.flags`")
        .invalid())
}
