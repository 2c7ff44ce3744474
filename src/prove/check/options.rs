//! How to check on this host. None of it goes into the archive.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::api::build::BuildFacts;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::format::{System, Target};
use crate::input::bazel::ToolchainSource;
use crate::input::manifest::CheckTable;
use crate::library::{HostLibraries, folders_after_l};
use crate::tools::compiler::COMPILE_TIMEOUT;
use crate::tools::process;

const RUN_TIMEOUT: Duration = Duration::from_secs(300);

/// The keys of a manifest's `[check]`, or the flags of `verify`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub compilers: Vec<String>,
    pub runner: Vec<String>,
    pub flags: Vec<String>,
    /// Paths and globs, from `folder`.
    pub consumers: Vec<String>,
    pub folder: PathBuf,
    pub each_header: bool,
    pub timeout: Option<u32>,
    pub build: BuildFacts,
    /// For an SDK that the host's compiler cannot check.
    pub build_toolchain: Option<ToolchainSource>,
}

impl Options {
    pub(crate) fn new(settings: &CheckTable, folder: &Path) -> Self {
        Self {
            compilers: settings.compilers.clone(),
            runner: settings.runner.clone(),
            flags: settings.flags.clone(),
            consumers: settings.consumers.clone(),
            folder: folder.to_owned(),
            each_header: settings.each_header,
            timeout: settings.timeout,
            build: BuildFacts::default(),
            build_toolchain: None,
        }
    }

    pub(crate) fn host_libraries(&self, target: Target, system: &System) -> HostLibraries {
        HostLibraries::new(target, &system.runpath, &self.flags, &self.runner)
    }

    /// The folders that `check.flags` names with -L. They stand for where a consumer's system has its libraries.
    pub(super) fn library_folders(&self) -> Vec<PathBuf> {
        folders_after_l(&self.flags)
    }

    pub(super) fn build_timeout(&self) -> Duration {
        self.timeout_or(COMPILE_TIMEOUT)
    }

    pub(super) fn run_timeout(&self) -> Duration {
        self.timeout_or(RUN_TIMEOUT)
    }

    fn timeout_or(&self, default: Duration) -> Duration {
        self.timeout.map_or(default, |seconds| Duration::from_secs(seconds.into()))
    }

    pub(super) fn require_runner(&self) -> Result<()> {
        match self.runner.first() {
            Some(runner) if process::which(runner).is_none() => {
                let message = format!("the runner `{runner}` is not installed, or not in PATH");
                Err(Finding::error(Code::MissingTool, message).fix("install it, or correct `check.runner`").invalid())
            }
            _ => Ok(()),
        }
    }
}
