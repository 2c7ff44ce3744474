//! The steps `load` and `run`: runs linked programs, and gives the loader no more help than a consumer's has.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::platform::{Loader, Platform};
use super::task::{Failure, Passed, StepResult, Stop, Task};
use crate::base::finding::{Code, EditAction, Finding};
use crate::base::logical::file_name;
use crate::base::text::env;
use crate::format::{LibraryRecord, Os};
use crate::input::glob::Pattern;
use crate::library::{is_base_system, is_declared};
use crate::tools::compiler::SEARCH_VARIABLES;
use crate::tools::process::Process;

pub(super) const ABSENT_FIX: &str =
    "run `sdkpack verify` on a host that has it, or add its folder to `check.flags` with -L";

const DID_NOT_RUN: Failure = Failure {
    code: Code::RunFailed,
    problem: "failed when built",
    fix: "if it works in the build, check that `consumer.defines` has the build's defines, such as NDEBUG",
};
const DID_NOT_LOAD: Failure = Failure {
    code: Code::LoadFailed,
    problem: "linked, but the libraries did not load",
    fix: "link what is missing into the library, or declare it in `library.system` or `library.host-symbols`",
};

impl Task<'_> {
    pub(super) fn run_program(&self) -> StepResult {
        self.must_pass(self.runnable(&self.folder.join(self.check.platform().program))?, DID_NOT_RUN)?;
        Ok(Passed::default())
    }

    /// Runs loader.c, which opens each library and then lists all that is loaded.
    pub(super) fn load(&mut self) -> StepResult {
        let check = self.check;
        let libraries = check.metadata.shared_libraries();
        let loadable = libraries.iter().filter(|library| check.absent_for(&library.file).is_none());
        let loader = self.runnable(&self.folder.join(check.platform().program))?;
        let outcome =
            self.must_pass(loader.args(loadable.map(|library| self.path_for_loader(library))), DID_NOT_LOAD)?;

        let declared = Pattern::all(&check.metadata.system.libraries);
        for line in String::from_utf8_lossy(&outcome.stdout).lines() {
            if let Some(path) = line.strip_prefix("loaded ")
                && must_come_from_sdk(path, check.metadata.package.target.os, libraries, &declared)
                && !self.is_in_sdk(path)
            {
                let message = format!("{path} was loaded from this host, not from the SDK");
                let fix = "build it into the tree, or declare it in `library.system`";
                let finding = Finding::error(Code::HostLibrary, message).fix(fix);
                self.done.findings.push(finding.edit(EditAction::Add, "library.system", [file_name(path)]));
            }
        }
        for library in libraries {
            if let Some(absent) = check.absent_for(&library.file) {
                let reason = format!("all but {} loaded, for which this host lacks {absent}", library.file);
                return Err(Stop::not_run(reason, ABSENT_FIX));
            }
        }
        Ok(Passed::default())
    }

    fn path_for_loader(&self, library: &LibraryRecord) -> PathBuf {
        let workspace = &self.check.workspace;
        let path = self.check.metadata.library_path(library);
        match self.check.platform().loader {
            Loader::Unix(_) => workspace.sdk().join(path),
            Loader::Wine => format!("{}/{path}", workspace.relative_sdk()).replace('/', "\\").into(),
        }
    }

    pub(super) fn is_in_sdk(&self, path: &str) -> bool {
        self.folder.join(path).canonicalize().is_ok_and(|real| real.starts_with(self.check.workspace.sdk()))
    }

    /// The command that runs a linked program, if this host can.
    pub(super) fn runnable(&self, program: &Path) -> StepResult<Process> {
        let options = self.check.options;
        let target = self.check.metadata.package.target;
        let Some(runner) = &self.job.toolchain.runner else {
            return Err(Stop::not_run(
                format!("this host cannot run programs for {target}"),
                (self.check.platform().runner_fix)(target),
            ));
        };
        if let Some(absent) = self.check.absent_for_main_library() {
            return Err(Stop::not_run(format!("this host lacks {absent}"), ABSENT_FIX));
        }
        let argv = runner.iter().map(Path::new).chain([program]);
        let process = Process::new(argv).in_folder(&self.folder).without_env(SEARCH_VARIABLES);
        let process = process.timeout(options.run_timeout()).abridge_output();
        Ok(match self.check.platform().loader {
            Loader::Unix(search_variable) => self.with_unix_loader(process, search_variable),
            Loader::Wine => self.with_wine_loader(process),
        })
    }

    fn with_unix_loader(&self, process: Process, search_variable: &str) -> Process {
        let mut process = process.env("TMPDIR", &self.folder);
        if !self.check.allows(Code::UndefinedSymbol) {
            process = process.env("LD_BIND_NOW", "1");
        }
        match std::env::join_paths(self.system_folders()) {
            Ok(folders) if !folders.is_empty() => process.env(search_variable, folders),
            _ => process,
        }
    }

    /// The folders that stand for the consumer's system. Those of the run path are left out, as is the SDK's own:
    /// if the libraries do not find these by themselves, no consumer's loader does.
    fn system_folders(&self) -> Vec<PathBuf> {
        let metadata = self.check.metadata;
        let absolute = metadata.system.runpath.iter().map(Path::new).filter(|folder| folder.is_absolute());
        let run_path: Vec<PathBuf> = absolute.filter_map(|folder| folder.canonicalize().ok()).collect();
        let mut folders = self.check.options.library_folders();
        folders.retain(|folder| folder.canonicalize().is_ok_and(|real| !run_path.contains(&real)));
        folders.extend(self.job.toolchain.runtime_folders.iter().cloned());

        // The variable beats a run path, so a folder with its own copy of one of the SDK's libraries must come second.
        let has_a_copy =
            |folder: &PathBuf| metadata.libraries.iter().any(|library| folder.join(&library.file).exists());
        if folders.iter().any(has_a_copy) {
            folders.insert(0, format!("{}/lib", self.check.workspace.relative_sdk()).into());
        }
        folders
    }

    /// Windows has no run path, so consumers put bin/ on PATH. TMPDIR stays, since Wine's server keeps its socket there.
    fn with_wine_loader(&self, process: Process) -> Process {
        let mut search_path = OsString::from(self.check.workspace.sdk().join("bin"));
        let named = self.check.options.library_folders();
        let inherited = env("WINEPATH").map(PathBuf::from);
        for folder in named.iter().chain(&self.job.toolchain.runtime_folders).chain(&inherited) {
            search_path.push(";");
            search_path.push(folder);
        }
        // Without this, a missing DLL ends a program with no message.
        let channels = env("WINEDEBUG").unwrap_or_else(|| "-all,err+module".to_owned());
        process.env("WINEPATH", search_path).env("WINEDEBUG", channels)
    }
}

/// Whether a library that was loaded from `path` is one that the SDK ships, or needs and does not leave to the system.
fn must_come_from_sdk(path: &str, os: Os, libraries: &[LibraryRecord], declared: &[Pattern]) -> bool {
    if Platform::of(os).system_folders.iter().any(|folder| path.starts_with(folder)) {
        return false;
    }
    let name = file_name(path);
    let is_undeclared_need =
        |needed: &String| file_name(needed) == name && !is_base_system(needed) && !is_declared(declared, needed);
    libraries.iter().any(|library| library.file == name || library.needed.iter().any(is_undeclared_need))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::Libc;

    #[test]
    fn apples_own_library_of_the_same_name_is_no_leak() {
        let record = serde_json::json!({
            "file": "libz.1.dylib", "role": "main", "needed": [], "runpath": [],
            "exports": 1, "symbol_table": true, "debug_info": false,
        });
        let libraries = [serde_json::from_value(record).unwrap()];
        assert!(!must_come_from_sdk("/usr/lib/libz.1.dylib", Os::Macos, &libraries, &[]));
        assert!(must_come_from_sdk("/opt/homebrew/lib/libz.1.dylib", Os::Macos, &libraries, &[]));
        assert!(must_come_from_sdk("/usr/lib/libz.1.dylib", Os::Linux(Libc::Gnu), &libraries, &[]));
    }
}
