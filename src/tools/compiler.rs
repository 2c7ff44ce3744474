//! A C or C++ compiler, run so that the environment cannot supply what an SDK lacks.

use std::path::Path;
use std::time::Duration;

use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::env;
use crate::tools::process::{self, Process};

/// Each of these can make a compiler, a linker or a loader find a file outside the SDK.
pub(crate) const SEARCH_VARIABLES: &[&str] = &[
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "LD_LIBRARY_PATH",
    "LD_RUN_PATH",
    "LD_PRELOAD",
    "DYLD_LIBRARY_PATH",
    "DYLD_FALLBACK_LIBRARY_PATH",
    "DYLD_INSERT_LIBRARIES",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "DEPENDENCIES_OUTPUT",
    "SUNPRO_DEPENDENCIES",
];

pub(crate) const COMPILE_TIMEOUT: Duration = Duration::from_secs(1800);

#[derive(Clone, Debug)]
pub(crate) struct Compiler {
    /// As the user wrote it.
    pub name: String,
    /// The program as an absolute path, and any arguments that came with its name.
    pub argv: Vec<String>,
}

/// The user's choice in the environment, if there is one.
pub(crate) fn from_environment(is_c: bool) -> Option<String> {
    env(if is_c { "CC" } else { "CXX" })
}

/// The compiler to use where the manifest names none.
pub(crate) fn default_name(is_c: bool) -> String {
    let usual = if is_c { "cc" } else { "c++" };
    from_environment(is_c).unwrap_or_else(|| usual.to_owned())
}

impl Compiler {
    pub(crate) fn find(name: &str) -> Result<Self> {
        let Some(argv) = process::tool(name) else {
            let message = format!("the compiler `{name}` is not installed, or not in PATH");
            let fix = "install it, or name another in `check.compilers`, CXX or CC; --no-check skips the check";
            return Err(Finding::error(Code::MissingTool, message).fix(fix).invalid());
        };
        Ok(Self { name: name.to_owned(), argv })
    }

    /// The compiler at work in `folder`, which also takes its temporary files.
    pub(crate) fn command(&self, folder: &Path) -> Process {
        build_tool(&self.argv, folder).env("LC_ALL", "C")
    }
}

/// A compiler, or a tool that runs one, at work in `folder`.
pub(crate) fn build_tool(argv: &[String], folder: &Path) -> Process {
    // With huge pages, GNU ld reads a library of half a million exports in little more than half the time.
    let tunables = env("GLIBC_TUNABLES").unwrap_or_else(|| "glibc.malloc.hugetlb=1".to_owned());
    let process = Process::new(argv).in_folder(folder).without_env(SEARCH_VARIABLES);
    process.env("GLIBC_TUNABLES", tunables).env("TMPDIR", folder).timeout(COMPILE_TIMEOUT)
}

/// A source that includes each of `headers`.
pub(crate) fn including(headers: &[String]) -> String {
    let directive = |name: &String| {
        if name.contains('>') { format!("#include \"{name}\"\n") } else { format!("#include <{name}>\n") }
    };
    headers.iter().map(directive).collect()
}
