//! How to check on this host. None of it goes into the archive.

use std::time::Duration;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::format::{Metadata, System, Target, TargetName};
use crate::input::manifest::CheckSettings;
use crate::library::HostLibraries;
use crate::tools::compiler::{self, COMPILE_TIMEOUT, Compiler};
use crate::tools::process;

const RUN_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub compilers: Vec<String>,
    pub runner: Vec<String>,
    pub flags: Vec<String>,
    pub each_header: bool,
    pub timeout: Option<u32>,
}

/// A compiler, and why it cannot build for the SDK's target, if it cannot.
pub(crate) struct Toolchain {
    pub compiler: Compiler,
    pub unfit: Option<String>,
    /// Changes whenever the compiler does.
    pub identity: String,
}

impl Options {
    pub(crate) fn new(settings: &CheckSettings) -> Self {
        Self {
            compilers: settings.compilers.clone(),
            runner: settings.runner.clone(),
            flags: settings.flags.clone(),
            each_header: settings.each_header,
            timeout: settings.timeout,
        }
    }

    pub(crate) fn host_libraries(&self, target: Target, system: &System) -> HostLibraries {
        HostLibraries::new(target, &system.runpath, &self.flags, &self.runner)
    }

    pub(super) fn build_timeout(&self) -> Duration {
        self.timeout.map_or(COMPILE_TIMEOUT, |seconds| Duration::from_secs(seconds.into()))
    }

    pub(super) fn run_timeout(&self) -> Duration {
        self.timeout.map_or(RUN_TIMEOUT, |seconds| Duration::from_secs(seconds.into()))
    }

    /// Fails if a compiler or the runner is missing, which is best known before the long work.
    pub(crate) fn find_compilers(&self, metadata: &Metadata) -> Result<Vec<Toolchain>> {
        if let Some(runner) = self.runner.first().filter(|runner| process::which(runner).is_none()) {
            let finding =
                Finding::error(Code::MissingTool, format!("the runner `{runner}` is not installed, or not in PATH"));
            return Err(finding.fix("install it, or correct `check.runner`").invalid());
        }
        let (is_c, target) = (metadata.flags.is_c(), metadata.package.target);
        let is_chosen = !self.compilers.is_empty() || compiler::from_environment(is_c).is_some();
        let names = if self.compilers.is_empty() { vec![compiler::default_name(is_c)] } else { self.compilers.clone() };
        let toolchain = |name: &String| {
            let compiler = Compiler::find(name)?;
            let ask =
                |question: &str| compiler.command(&std::env::temp_dir()).args(&self.flags).args([question]).output();
            let builds_for = ask("-dumpmachine").map_or_else(TargetName::host, |triple| TargetName::of_triple(&triple));
            // `musl-gcc` reports glibc, so a compiler that the user chose need only be for the right machine.
            let fits = builds_for
                .known()
                .is_some_and(|built| target.serves(built) || (is_chosen && target.is_same_machine(built)));
            let unfit = (!fits).then(|| format!("`{name}` builds for {builds_for}, and the SDK is for {target}"));
            let stamp = std::fs::metadata(&compiler.argv[0]).ok().map(|file| (file.len(), file.modified().ok()));
            let identity = format!("{:?} {stamp:?} {builds_for} {:?}", compiler.argv, ask("--version"));
            Ok(Toolchain { compiler, unfit, identity })
        };
        names.iter().map(toolchain).collect()
    }
}
