//! Where this machine's loader finds a library.
//!
//! On Linux it is asked to list what it would load into a program if the library were preloaded. That runs no code of
//! either, and the answer follows the loader's own cache and rules.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::base::logical::file_name;
use crate::format::{Libc, Os, Target};

pub(super) enum LoaderAnswer {
    Found(PathBuf),
    /// The library, or one that it needs in turn.
    Lacks(String),
}

/// `runpath` has the folders that the SDK's libraries also search. `None` if the loader does not answer.
pub(super) fn find(name: &str, runpath: &[String]) -> Option<LoaderAnswer> {
    let host = Target::host()?;
    let folders = |variable: &str| -> Vec<PathBuf> {
        let list = env::var_os(variable).unwrap_or_default();
        let named = env::split_paths(&list).filter(|folder| !folder.as_os_str().is_empty());
        named.chain(runpath.iter().map(PathBuf::from)).collect()
    };
    match host.os {
        Os::Linux(_) => ask(host, name, &folders("LD_LIBRARY_PATH")),
        Os::Macos => Some(search(name, &[folders("DYLD_LIBRARY_PATH"), vec!["/usr/local/lib".into()]].concat())),
        Os::Windows(_) => Some(search(name, &folders("PATH"))),
    }
}

fn ask(host: Target, name: &str, folders: &[PathBuf]) -> Option<LoaderAnswer> {
    let musl_loader = format!("/lib/ld-musl-{}.so.1", host.arch.name());
    // Should the loader run the shell after all, its script is empty.
    let [program, arguments @ ..] =
        if host.os == Os::Linux(Libc::Musl) { [&musl_loader, "--list", "/bin/sh"] } else { ["/bin/sh", "-c", ""] };
    let mut command = Command::new(program);
    command.args(arguments).env("LD_TRACE_LOADED_OBJECTS", "1").env("LD_PRELOAD", name);
    let output = command.env("LD_LIBRARY_PATH", env::join_paths(folders).ok()?).output().ok()?;

    // A line is `name => path (address)`, `path (address)` or `name => not found`.
    let listing = String::from_utf8_lossy(&output.stdout);
    let mut answer = None;
    for line in listing.lines().map(str::trim) {
        if let Some(lacking) = line.strip_suffix(" => not found") {
            return Some(LoaderAnswer::Lacks(lacking.to_owned()));
        }
        let entry = line.rsplit_once(" (0x").map_or(line, |(entry, _address)| entry);
        match entry.split_once(" => ").unwrap_or((entry, entry)) {
            (listed, path) if listed == name => answer = Some(LoaderAnswer::Found(path.into())),
            _ => answer = answer.or(Some(LoaderAnswer::Lacks(name.to_owned()))),
        }
    }
    answer
}

fn search(name: &str, folders: &[PathBuf]) -> LoaderAnswer {
    let own = Some(Path::new(name)).filter(|path| path.is_absolute()).map(Path::to_owned);
    let mut paths = own.into_iter().chain(folders.iter().map(|folder| folder.join(file_name(name))));
    paths.find(|path| path.is_file()).map_or_else(|| LoaderAnswer::Lacks(name.to_owned()), LoaderAnswer::Found)
}
