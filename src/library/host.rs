//! The libraries that a system has: those that every one has, and those on this host.

use std::path::{Path, PathBuf};

use super::Library;
use crate::base::logical::file_name;
use crate::format::{Os, Target};
use crate::input::glob::{Pattern, any_matches};

/// The C and C++ runtimes.
const BASE: [&str; 13] = [
    "libc.so.6",
    "libm.so.6",
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
    "libresolv.so.2",
    "libanl.so.1",
    "libmvec.so.1",
    "libnsl.so.1",
    "libgcc_s.so.1",
    "libstdc++.so.6",
    "libatomic.so.1",
];

pub(crate) fn is_base_system(needed: &str) -> bool {
    BASE.contains(&needed)
        || needed == "libc.so"
        || ["ld-linux", "ld64.so", "ld-musl-", "libc.musl-", "/System/Library/"]
            .iter()
            .any(|prefix| needed.starts_with(prefix))
        || (needed.starts_with("/usr/lib/") && needed.ends_with(".dylib"))
}

/// Whether a file of this name in lib/ would hide one of the runtimes from the linker.
pub(super) fn shadows_base_system(file: &str) -> bool {
    BASE.iter().any(|runtime| runtime.rsplit_once('.').is_some_and(|(link_name, _)| link_name == file))
}

/// Whether `library.system` leaves it to the consumer.
pub(crate) fn is_declared(system: &[Pattern], needed: &str) -> bool {
    any_matches(system, needed) || any_matches(system, file_name(needed))
}

/// Finds the libraries that an SDK leaves to the system, for one target.
pub(crate) struct HostLibraries {
    target: Target,
    /// The folders that the user named, which the loader must be told of.
    pub named: Vec<PathBuf>,
    usual: Vec<PathBuf>,
}

/// The value of each `-L` in `arguments`, joined to it or following it.
fn folders_after_l(arguments: &[String]) -> impl Iterator<Item = PathBuf> {
    let value = |(index, argument): (usize, &String)| match argument.strip_prefix("-L")? {
        "" => arguments.get(index + 1).map(PathBuf::from),
        joined => Some(joined.into()),
    };
    arguments.iter().enumerate().filter_map(value)
}

impl HostLibraries {
    pub(crate) fn new(target: Target, runpath: &[String], check_flags: &[String], runner: &[String]) -> Self {
        let named = folders_after_l(check_flags).chain(runpath.iter().map(PathBuf::from)).collect();
        let mut usual: Vec<PathBuf> = folders_after_l(runner)
            .flat_map(|sysroot| ["lib", "lib64", "usr/lib"].map(|lib| sysroot.join(lib)))
            .collect();
        usual.extend(
            [format!("/lib/{target}"), format!("/usr/lib/{target}"), format!("/usr/{target}/lib")].map(PathBuf::from),
        );
        for (_, configuration) in Pattern::new("*.conf").files_in(Path::new("/etc/ld.so.conf.d")) {
            let text = std::fs::read_to_string(configuration).unwrap_or_default();
            usual.extend(text.lines().filter(|line| line.starts_with('/')).map(|line| PathBuf::from(line.trim())));
        }
        usual.extend(["/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"].map(PathBuf::from));
        Self { target, named, usual }
    }

    pub(crate) fn find(&self, needed: &str) -> Option<Library> {
        let musl = format!("/lib/ld-musl-{}.so.1", self.target.arch.name());
        let name = match needed {
            "libc.so" => &musl,
            _ if needed.starts_with("libc.musl-") => &musl,
            _ if self.target.os == Os::MacOs && needed.starts_with('@') => file_name(needed),
            _ => needed,
        };
        let candidates =
            self.named.iter().chain(&self.usual).map(|folder| folder.join(name)).filter(|path| path.is_file());
        candidates
            .filter_map(|path| Library::open(&path, needed).ok())
            .find(|library| library.facts.runs_on(self.target))
    }
}
