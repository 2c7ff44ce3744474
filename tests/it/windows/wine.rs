//! One Wine prefix for all tests, since making one takes many seconds.

use std::process::{Command, Stdio};
use std::sync::Once;

use crate::support::Project;

const PREFIX: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/wine/prefix");
/// Debian's Wine keeps its server's socket in TMPDIR, so the tests must share that too.
const TMPDIR: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/wine/tmp");
const VARIABLES: [(&str, &str); 3] =
    [("WINEPREFIX", PREFIX), ("TMPDIR", TMPDIR), ("WINEDLLOVERRIDES", "mscoree,mshtml=")];

/// For a project that packs with `check.runner = ["wine"]`, or that calls [`run`].
pub fn with_wine(project: Project) -> Project {
    std::fs::create_dir_all(TMPDIR).unwrap();
    VARIABLES.into_iter().fold(project, |project, (name, value)| project.env(name, value))
}

/// Starts Wine's server, which stays until it has been idle for a while. Its output goes nowhere, or a test would
/// wait for the server to close it.
pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        std::fs::create_dir_all(PREFIX).unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", "wineserver -p30; wineboot"]).envs(VARIABLES).stdout(Stdio::null()).stderr(Stdio::null());
        assert!(command.status().unwrap().success(), "Wine did not start");
    });
}

/// Runs a program that must succeed. It finds DLLs beside itself, in `dll_folder`, and among MinGW's runtime.
#[track_caller]
pub fn run(project: &Project, program: &str, dll_folder: &str) {
    start();
    let folder_of = |dll: &str| format!("$(dirname $(x86_64-w64-mingw32-g++ -print-file-name={dll}))");
    let runtime = ["libstdc++-6.dll", "libwinpthread-1.dll"].map(folder_of).join(";");
    project.ok(&format!(r#"WINEDEBUG=-all,err+module WINEPATH="$PWD/{dll_folder};{runtime}" wine {program}"#));
}
