//! Links a compiled unit with the SDK, and runs it.

use std::fmt::Write;
use std::path::Path;

use super::compile::{OBJECT, is_c_source};
use super::{Stop, Task};
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::format::{LibraryRecord, Os, Target};
use crate::input::glob::Pattern;
use crate::library::{is_base_system, is_declared};
use crate::tools::compiler::SEARCH_VARIABLES;
use crate::tools::process::Process;

pub(super) const PROGRAM: &str = "program";
const ABSENT_FIX: &str = "run `sdkpack verify` on a host that has it, or add its folder to `check.flags` with -L";

impl Task<'_> {
    /// The declared system libraries that `library` needs and this host lacks.
    fn absent_for(&self, library: &LibraryRecord) -> Option<String> {
        self.check.linkage.absent.get(&library.file).filter(|absent| !absent.is_empty()).map(|absent| absent.join(", "))
    }

    /// Stand-ins for the symbols that the loading program would supply. A program's own definitions win.
    pub(super) fn stand_ins(&self) -> String {
        let prefix = if self.check.metadata.package.target.os == Os::MacOs { "_" } else { "" };
        let mut text = String::from("typedef int sdkpack_not_empty;\n");
        let nameable = self
            .check
            .linkage
            .host_symbols
            .iter()
            .filter(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c)));
        for (index, name) in nameable.enumerate() {
            let _ = writeln!(
                text,
                "__attribute__((weak, visibility(\"default\"))) void sdkpack_{index}(void) __asm__(\"{prefix}{name}\");"
            );
            let _ = writeln!(text, "void sdkpack_{index}(void) {{ __builtin_trap(); }}");
        }
        text
    }

    /// What a link needs on this host, beyond the SDK's own flags.
    pub(super) fn host_link_flags(&self) -> Vec<String> {
        let (check, mut flags) = (self.check, self.check.options.flags.clone());
        flags.extend((!check.linkage.host_symbols.is_empty()).then(|| "-rdynamic".to_owned()));
        if check.metadata.package.target.os != Os::MacOs {
            flags.extend(
                check
                    .options
                    .host_libraries(check.metadata.package.target, &check.metadata.system)
                    .named
                    .iter()
                    .map(|folder| format!("-Wl,-rpath-link,{}", folder.display())),
            );
            let allows_undefined = check.metadata.allow.iter().any(|code| code == Code::UndefinedSymbol.as_str());
            if allows_undefined || self.absent_for(&check.metadata.libraries[0]).is_some() {
                flags.push("-Wl,--allow-shlib-undefined".to_owned());
            }
        }
        flags
    }

    /// Links an executable, since a shared object links even when a symbol is missing.
    pub(super) fn link(&mut self, source: &str, with_loader: bool) -> Result<(), Stop> {
        let (metadata, lib) = (self.check.metadata, self.check.lib());
        let lib = lib.to_string_lossy();
        let mut arguments = vec![OBJECT.to_owned(), "-o".to_owned(), PROGRAM.to_owned()];
        if with_loader || !self.check.linkage.host_symbols.is_empty() {
            let loader = if with_loader { include_str!("loader.c") } else { "" };
            let support = self.write_source("support", &format!("{loader}{}", self.stand_ins()))?;
            // Apart, since a flag of the SDK's such as -include is not meant for it.
            let compile = self.compiler().args(&self.check.options.flags).args(["-fPIC", "-c", &support]);
            self.must_pass(
                compile,
                Code::LinkFailed,
                "got no loader",
                "check that the compiler and `check.flags` work",
            )?;
            arguments.push("support.o".to_owned());
        }
        arguments.extend(metadata.flags.cflags.iter().cloned());
        arguments.extend(metadata.flags.link(&lib, Some(metadata.package.target.binary_format())));
        arguments.extend(["-Xlinker", "-rpath", "-Xlinker", &lib].map(str::to_owned));
        arguments.extend(self.host_link_flags());
        arguments.extend(with_loader.then(|| "-ldl".to_owned()));
        arguments.extend((metadata.flags.is_c() && !is_c_source(source)).then(|| "-lstdc++".to_owned()));
        let fix = "check that the library exports what the headers declare, and that `consumer.defines` are those of its build";
        self.must_pass(self.compiler().args(arguments), Code::LinkFailed, "did not link", fix).map(drop)
    }

    /// The command that runs a linked program, if this host can.
    pub(super) fn runnable(&self, program: &Path) -> Result<Process, Stop> {
        let (options, metadata) = (self.check.options, self.check.metadata);
        let target = metadata.package.target;
        let runs_here = Target::host().is_some_and(|host| target.serves(host) || target.is_same_machine(host));
        if options.runner.is_empty() && !runs_here {
            return Err(Stop::NotRun(
                format!("this host cannot run programs for {target}"),
                Some("set `check.runner`, as in [\"qemu-aarch64\", \"-L\", \"/usr/aarch64-linux-gnu\"]"),
            ));
        }
        if let Some(absent) = self.absent_for(&metadata.libraries[0]) {
            return Err(Stop::NotRun(format!("this host lacks {absent}"), Some(ABSENT_FIX)));
        }
        let argv = options.runner.iter().map(Path::new).chain([program]);
        let process = Process::new(argv)
            .in_folder(&self.folder)
            .without_env(SEARCH_VARIABLES)
            .env("TMPDIR", &self.folder)
            .timeout(options.run_timeout());
        let process = if metadata.allow.iter().any(|code| code == Code::UndefinedSymbol.as_str()) {
            process
        } else {
            process.env("LD_BIND_NOW", "1")
        };
        let named = options.host_libraries(target, &metadata.system).named;
        Ok(match std::env::join_paths(std::iter::once(self.check.lib()).chain(named.iter().cloned())) {
            Ok(folders) if !named.is_empty() => process
                .env(if target.os == Os::MacOs { "DYLD_FALLBACK_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" }, folders),
            _ => process,
        })
    }

    pub(super) fn run_program(&mut self) -> Result<(), Stop> {
        let fix = "if it works in the build, check that `consumer.defines` has the build's defines, such as NDEBUG";
        self.must_pass(self.runnable(&self.folder.join(PROGRAM))?, Code::RunFailed, "failed when built", fix).map(drop)
    }

    pub(super) fn load(&mut self) -> Result<(), Stop> {
        let (libraries, lib) = (&self.check.metadata.libraries, self.check.lib());
        let loadable = libraries.iter().filter(|library| self.absent_for(library).is_none());
        let loader = self.runnable(&self.folder.join(PROGRAM))?.args(loadable.map(|library| lib.join(&library.file)));
        let fix = "link what is missing into the library, or declare it in `library.system` or `library.host-symbols`";
        let outcome = self.must_pass(loader, Code::LoadFailed, "linked, but the libraries did not load", fix)?;

        let declared = Pattern::all(&self.check.metadata.system.libraries);
        let needs = libraries
            .iter()
            .flat_map(|library| &library.needed)
            .filter(|needed| !is_base_system(needed) && !is_declared(&declared, needed));
        let must_be_ours: Vec<&str> = needs
            .map(|needed| file_name(needed))
            .chain(libraries.iter().map(|library| library.file.as_str()))
            .collect();
        for path in String::from_utf8_lossy(&outcome.stdout).lines().filter_map(|line| line.strip_prefix("loaded ")) {
            if must_be_ours.contains(&file_name(path))
                && !Path::new(path).canonicalize().is_ok_and(|real| real.starts_with(&lib))
            {
                let finding =
                    Finding::error(Code::HostLibrary, format!("{path} was loaded from this host, not from the SDK"));
                self.findings.push(finding.fix("build it into the tree, or declare it in `library.system`"));
            }
        }
        match libraries.iter().find_map(|library| Some((&library.file, self.absent_for(library)?))) {
            Some((plugin, absent)) => Err(Stop::NotRun(
                format!("all but {plugin} loaded, for which this host lacks {absent}"),
                Some(ABSENT_FIX),
            )),
            None => Ok(()),
        }
    }
}
