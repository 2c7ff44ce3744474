//! The compilers that the check uses, and whether each can build for the SDK's target.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Options;
use super::platform::Platform;
use crate::base::error::Result;
use crate::format::{Metadata, Target, TargetName};
use crate::tools::compiler::{self, Compiler};
use crate::tools::process::which;

pub(super) struct Toolchain {
    pub compiler: Compiler,
    pub builds_for: TargetName,
    /// Why it cannot build for the SDK's target, if it cannot.
    pub unfit: Option<String>,
    /// Changes whenever the compiler does.
    pub identity: String,
    /// Where the compiler's own DLLs are. Only a compiler for Windows has any.
    pub runtime_folders: Vec<PathBuf>,
}

impl Toolchain {
    /// One for each of `check.compilers`, or else the default one.
    pub(super) fn find_all(options: &Options, metadata: &Metadata) -> Result<Vec<Self>> {
        let is_c = metadata.flags.is_c();
        let target = metadata.package.target;
        if options.compilers.is_empty() {
            let is_chosen = compiler::from_environment(is_c).is_some();
            return Ok(vec![Self::find(&compiler::default_name(is_c), is_chosen, &options.flags, target)?]);
        }
        options.compilers.iter().map(|name| Self::find(name, true, &options.flags, target)).collect()
    }

    fn find(name: &str, is_chosen: bool, flags: &[String], target: Target) -> Result<Self> {
        let compiler = Compiler::find(name)?;
        let ask = |question: &str| compiler.command(&std::env::temp_dir()).args(flags).arg(question).output();
        let builds_for = ask("-dumpmachine").map_or_else(TargetName::host, |triple| TargetName::of_triple(&triple));

        // `musl-gcc` reports glibc, and MinGW can call MSVC's C functions. So a compiler that the user chose need only
        // be for the right machine.
        let fits = |built: Target| target.serves(built) || (is_chosen && target.is_same_machine(built));
        let unfit = match builds_for.known() {
            Some(built) if fits(built) => None,
            _ => Some(format!("`{name}` builds for {builds_for}, and the SDK is for {target}")),
        };

        let mut runtime_folders = Vec::new();
        if unfit.is_none() {
            for runtime in Platform::of(target.os).compiler_runtimes {
                // A compiler that lacks the file prints its name back.
                let path = PathBuf::from(ask(&format!("-print-file-name={runtime}")).unwrap_or_default());
                runtime_folders.extend(path.parent().filter(|folder| folder.is_absolute()).map(Path::to_owned));
            }
        }

        let stamps: Vec<Option<Stamp>> = compiler.argv.iter().map(|word| stamp_of_program(word)).collect();
        let identity = format!("{:?} {stamps:?} {builds_for} {:?}", compiler.argv, ask("--version"));
        Ok(Self { compiler, builds_for, unfit, identity, runtime_folders })
    }

    /// MinGW and MSVC mangle C++ names differently, so neither links with the other's C++ API.
    pub(super) fn has_other_cxx_abi_than(&self, target: Target) -> bool {
        self.builds_for.known().is_some_and(|built| built.os.mangles_as_msvc() != target.os.mangles_as_msvc())
    }
}

/// Changes whenever a file or the list of a folder's entries does.
pub(super) type Stamp = [i64; 5];

pub(super) fn stamp(path: &Path) -> Option<Stamp> {
    let file = std::fs::metadata(path).ok()?;
    Some([file.len() as i64, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()])
}

/// In `ccache g++`, the compiler is not the first word.
fn stamp_of_program(word: &str) -> Option<Stamp> {
    stamp(&which(word)?)
}

/// The stamps of the files that flags name, as `@/flags.txt` and `-Wl,--version-script=/api.map` do.
pub(super) fn stamps_of_named_files(flags: &[String]) -> String {
    let parts = flags.iter().flat_map(|flag| flag.split(['@', '=', ','])).map(Path::new);
    let stamps: Vec<Stamp> = parts.filter(|path| path.is_absolute() && path.is_file()).filter_map(stamp).collect();
    format!("{stamps:?}")
}
