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
    pub argv: Vec<String>,
}

/// The user's choice in the environment, if there is one.
pub(crate) fn from_environment(is_c: bool) -> Option<String> {
    env(if is_c { "CC" } else { "CXX" })
}

pub(crate) fn default_name(is_c: bool) -> String {
    from_environment(is_c).unwrap_or_else(|| if is_c { "cc" } else { "c++" }.to_owned())
}

impl Compiler {
    pub(crate) fn find(name: &str) -> Result<Self> {
        match process::tool(name) {
            Some(argv) => Ok(Self { name: name.to_owned(), argv }),
            None => Err(Finding::error(
                Code::MissingTool,
                format!("the compiler `{name}` is not installed, or not in PATH"),
            )
            .fix("install it, or name another in `check.compilers`, CXX or CC; --no-check skips the check")
            .invalid()),
        }
    }

    /// The compiler at work in `folder`, which also takes its temporary files.
    pub(crate) fn command(&self, folder: &Path) -> Process {
        let process = Process::new(&self.argv).in_folder(folder).without_env(SEARCH_VARIABLES);
        process.env("TMPDIR", folder).env("LC_ALL", "C").timeout(COMPILE_TIMEOUT)
    }
}

/// A source that includes each of `headers`.
pub(crate) fn including(headers: &[String]) -> String {
    let directive = |name: &String| {
        if name.contains('>') { format!("#include \"{name}\"\n") } else { format!("#include <{name}>\n") }
    };
    headers.iter().map(directive).collect()
}
