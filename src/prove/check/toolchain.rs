//! The compilers that the check uses, and whether each can build for the SDK's target.

use std::path::{Path, PathBuf};

use super::build_compiler::BuildCompiler;
use super::platform::Platform;
use super::{Options, runner};
use crate::base::error::Result;
use crate::format::{BinaryFormat, CxxLibrary, Metadata, Target, TargetName};
use crate::input::bazel::ToolchainSource;
use crate::tools::compiler::{self, Compiler};
use crate::tools::process::{Process, which};
use crate::tools::stamp::{Stamp, stamp};

pub(super) struct Toolchain {
    pub compiler: Compiler,
    pub builds_for: TargetName,
    /// Why it cannot build for the SDK's target, if it cannot.
    pub unfit: Option<String>,
    /// Changes whenever the compiler does.
    pub identity: String,
    /// Where the compiler's own shared libraries are, if the host's loader may not know.
    pub runtime_folders: Vec<PathBuf>,
    /// The words before the path of a program that it has linked. `None` if this host cannot run one.
    pub runner: Option<Vec<String>>,
    /// Holds the script that `compiler` is, if this is the build's toolchain.
    _of_build: Option<BuildCompiler>,
}

/// Who chose a compiler.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ChosenBy {
    Default,
    User,
    Build,
}

impl Toolchain {
    /// One for each of `check.compilers`. Or else the host's, or the build's if only that one can do the work.
    pub(super) fn find_all(options: &Options, metadata: &Metadata) -> Result<Vec<Self>> {
        let is_c = metadata.flags.is_c();
        let target = metadata.package.target;
        let find = |name: &str, chosen_by| Ok(Self::of(Compiler::find(name)?, chosen_by, options, target));
        if !options.compilers.is_empty() {
            return options.compilers.iter().map(|name| find(name, ChosenBy::User)).collect();
        }
        let chosen_by = if compiler::from_environment(is_c).is_some() { ChosenBy::User } else { ChosenBy::Default };
        let of_host = find(&compiler::default_name(is_c), chosen_by);
        if let Some(source) = &options.build_toolchain
            && !of_host.as_ref().is_ok_and(|toolchain| toolchain.can_check(options, metadata))
            && let Some(of_build) = Self::of_build(source, options, metadata)?
        {
            return Ok(vec![of_build]);
        }
        Ok(vec![of_host?])
    }

    /// `None` if it cannot do the work either, as when it runs only on a remote machine.
    fn of_build(source: &ToolchainSource, options: &Options, metadata: &Metadata) -> Result<Option<Self>> {
        let built = BuildCompiler::write(&source.toolchain()?, &source.execroot, metadata.flags.is_c())?;
        log::debug!("the build's compiler is run as:\n{}", built.script);
        let Some(version) = question(&built.compiler, &options.flags).arg("--version").output() else {
            return Ok(None);
        };
        let identity = format!("{} {:?} {version}", built.script, stamp_of_program(&built.tool));
        let found = Self::of(built.compiler.clone(), ChosenBy::Build, options, metadata.package.target);
        let toolchain = Self { identity, _of_build: Some(built), ..found };
        Ok(toolchain.can_check(options, metadata).then_some(toolchain))
    }

    fn of(compiler: Compiler, chosen_by: ChosenBy, options: &Options, target: Target) -> Self {
        let ask = |flag: &str| question(&compiler, &options.flags).arg(flag).output();
        let builds_for = ask("-dumpmachine").map_or_else(TargetName::host, |triple| TargetName::of_triple(&triple));

        // `musl-gcc` reports glibc, and MinGW can call MSVC's C functions. So a compiler that someone chose need only
        // be for the right machine.
        let is_chosen = chosen_by != ChosenBy::Default;
        let fits = |built: Target| target.serves(built) || (is_chosen && target.is_same_machine(built));
        let unfit = match builds_for.known() {
            Some(built) if fits(built) => None,
            _ => Some(format!("`{}` builds for {builds_for}, and the SDK is for {target}", compiler.name)),
        };

        // A compiler that lacks the file prints its name back.
        let file_of = |name: &str| {
            let path = PathBuf::from(ask(&format!("-print-file-name={name}"))?);
            path.is_absolute().then_some(path)
        };
        let runner = match &options.runner[..] {
            [] if unfit.is_some() => None,
            [] => runner::find(target, &|name| file_of(name)?.canonicalize().ok()),
            named => Some(named.to_vec()),
        };
        // A runner that the user names for Linux brings a whole system.
        let is_foreign = runner.as_ref().is_some_and(|runner| !runner.is_empty()) || chosen_by == ChosenBy::Build;
        let has_own_system = !options.runner.is_empty() && target.binary_format() != BinaryFormat::Pe;
        let mut runtime_folders = Vec::new();
        if unfit.is_none() && is_foreign && !has_own_system {
            let runtimes = Platform::of(target.os).compiler_runtimes.iter().filter_map(|name| file_of(name));
            runtime_folders.extend(runtimes.filter_map(|path| path.parent().map(Path::to_owned)));
        }

        let stamps: Vec<Option<Stamp>> = compiler.argv.iter().map(|word| stamp_of_program(word)).collect();
        let inner = inner_command(&compiler, &options.flags);
        let identity = format!("{:?} {stamps:?} {builds_for} {:?} {inner}", compiler.argv, ask("--version"));
        Self { compiler, builds_for, unfit, identity, runtime_folders, runner, _of_build: None }
    }

    /// Whether it builds for the SDK's target, with the SDK's C++ library.
    fn can_check(&self, options: &Options, metadata: &Metadata) -> bool {
        let stdlib: Vec<&String> = metadata.flags.cflags.iter().filter(|flag| flag.starts_with("-stdlib=")).collect();
        let needs_libcxx = metadata.abi.cxx_library == Some(CxxLibrary::Libcxx) && !metadata.flags.is_c();
        if self.unfit.is_some() || (!needs_libcxx && stdlib.is_empty()) {
            return self.unfit.is_none();
        }
        let preprocessor = question(&self.compiler, &options.flags).args(stdlib);
        let macros = preprocessor.args(["-E", "-dM", "-include", "cstddef", "-x", "c++", "/dev/null"]).output();
        macros.is_some_and(|macros| !needs_libcxx || macros.contains("_LIBCPP_VERSION"))
    }

    /// MinGW and MSVC mangle C++ names differently, so neither links with the other's C++ API.
    pub(super) fn has_other_cxx_abi_than(&self, target: Target) -> bool {
        self.builds_for.known().is_some_and(|built| built.os.mangles_as_msvc() != target.os.mangles_as_msvc())
    }
}

fn question(compiler: &Compiler, flags: &[String]) -> Process {
    compiler.command(&std::env::temp_dir()).args(flags)
}

/// What the driver would run. It shows the flags that a wrapper, a specs file, an `@file` or `-march=native` adds.
fn inner_command(compiler: &Compiler, flags: &[String]) -> String {
    let outcome = question(compiler, flags).args(["-###", "-E", "-x", "c", "/dev/null"]).run();
    // Clang names the folder that it runs in.
    outcome.map_or_else(|_| String::new(), |it| it.stderr.replace(&*std::env::temp_dir().to_string_lossy(), ""))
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
