//! The step `link`: links objects with the SDK, with the flags that its consumers get.

use super::compile::{OBJECT, is_c_source};
use super::jobs::Work;
use super::link_cache::{FinishedLink, LinkCache};
use super::platform::owned;
use super::static_link::NOT_WHOLE;
use super::task::{Failure, Passed, StepResult, Stop, Task};
use super::{build_files, stand_ins};
use crate::base::finding::Code;
use crate::library::mangling::is_cxx;
use crate::tools::process::{Outcome, which};

/// From this many exports on, GNU ld takes seconds to read the libraries: eight for XLA's 520,000, where lld takes one.
const MANY_EXPORTS: u64 = 100_000;

pub(super) const DID_NOT_LINK: Failure = Failure {
    code: Code::LinkFailed,
    problem: "did not link",
    fix: "check that the library exports what the headers declare, and that `consumer.defines` are those of its build",
};
const NO_SUPPORT: Failure =
    Failure { code: Code::LinkFailed, problem: "got no loader", fix: "check that the compiler and `check.flags` work" };

/// One run of the linker. Paths are from the job's folder.
pub(super) struct LinkerRun {
    pub objects: Vec<String>,
    pub flags: Vec<String>,
    pub output: &'static str,
    pub failure: Failure,
}

impl Task<'_> {
    /// Links the public headers into an executable, since a shared object links even when a symbol is missing.
    pub(super) fn link_loader(&self) -> StepResult {
        let mut objects = self.compiled_objects();
        objects.push(self.compile_support(include_str!("loader.c"))?);
        let (whole, failure) = self.whole_archive_flags().map_or((Vec::new(), DID_NOT_LINK), |it| (it, NOT_WHOLE));
        let flags = [whole, self.program_flags(), owned(self.check.platform().loader_libraries)].concat();
        let linked = self.link(&LinkerRun { objects, flags, output: self.check.platform().program, failure });
        self.excusing_other_cxx_abi(linked, !self.check.metadata.flags.is_c())
    }

    pub(super) fn link_program(&self, source: &str) -> StepResult {
        let mut objects = self.compiled_objects();
        if !self.check.linkage.host_symbols.is_empty() {
            objects.push(self.compile_support("")?);
        }
        let is_cxx = !is_c_source(source);
        let flags = [self.program_flags(), self.cxx_runtime(is_cxx)].concat();
        let linked =
            self.link(&LinkerRun { objects, flags, output: self.check.platform().program, failure: DID_NOT_LINK });
        self.excusing_other_cxx_abi(linked, is_cxx)
    }

    /// The objects of the jobs that this one needs.
    pub(super) fn compiled_objects(&self) -> Vec<String> {
        self.job.needs.clone().map(|index| format!("../{index}/{OBJECT}")).collect()
    }

    /// Compiles `code` and the stand-ins without the SDK's flags, since one such as -include is not meant for them.
    fn compile_support(&self, code: &str) -> StepResult<String> {
        let source = self.write_source("support", &format!("{code}{}", stand_ins::source(self.check)))?;
        self.must_pass(self.compiler().args(self.host_compile_flags()).args(["-c", &source]), NO_SUPPORT)?;
        Ok("support.o".to_owned())
    }

    /// A C compiler adds no C++ runtime by itself.
    pub(super) fn cxx_runtime(&self, has_cxx_source: bool) -> Vec<String> {
        if has_cxx_source && self.check.metadata.flags.is_c() { vec!["-lstdc++".to_owned()] } else { Vec::new() }
    }

    /// What the SDK tells its consumers to link with.
    pub(super) fn sdk_link_flags(&self) -> Vec<String> {
        let flags = &self.check.metadata.flags;
        let lib = format!("{}/lib", self.check.workspace.relative_sdk());
        [flags.cflags.clone(), flags.link(&lib, Some(self.check.metadata.package.target.binary_format()))].concat()
    }

    fn program_flags(&self) -> Vec<String> {
        let lib = format!("{}/lib", self.check.workspace.relative_sdk());
        let run_path = self.check.platform().run_path_flags.iter().map(|flag| format!("{flag}{lib}")).collect();
        [self.sdk_link_flags(), run_path, self.host_link_flags()].concat()
    }

    /// What the link of a program needs on this host, beyond the SDK's own flags.
    pub(super) fn host_link_flags(&self) -> Vec<String> {
        let check = self.check;
        let mut flags = check.options.flags.clone();
        if !check.linkage.host_symbols.is_empty() {
            flags.extend(owned(check.platform().export_flags));
        }
        if check.platform().has_gnu_linkers {
            for folder in check.host_libraries().named {
                flags.extend(["-Xlinker".to_owned(), format!("-rpath-link={}", folder.display())]);
            }
            if check.allows(Code::UndefinedSymbol) || check.absent_for_main_library().is_some() {
                flags.push("-Wl,--allow-shlib-undefined".to_owned());
            }
        }
        flags
    }

    /// Links, or reuses the output of an earlier run.
    pub(super) fn link(&self, link: &LinkerRun) -> StepResult {
        let objects = Vec::from_iter(link.objects.iter().map(|object| self.folder.join(object)));
        let cache = LinkCache::of(self, &objects, &link.flags, self.folder.join(link.output))?;
        if cache.restore()? {
            return Ok(Passed::reused(true));
        }
        let linked = self.with_quickest_linker(&cache, |more_flags| {
            let linker = self.compiler().args(&link.objects).args(["-o", link.output]).args(&link.flags);
            self.must_pass(linker.args(more_flags), link.failure)
        })?;
        cache.store(&linked)?;
        Ok(Passed::default())
    }

    /// Calls `link` with further flags, which choose a quick linker and have it list its inputs. A linker may refuse
    /// those, as zig's does, or a flag of the compiler's. So only a link without them can fail a step.
    pub(super) fn with_quickest_linker(
        &self,
        cache: &LinkCache<'_>,
        link: impl Fn(&[&str]) -> StepResult<Outcome>,
    ) -> StepResult<FinishedLink> {
        let tracing = cache.tracing_flag();
        for choice in self.quick_linkers().into_iter().map(Some).chain(tracing.map(|_| None)) {
            match link(&Vec::from_iter(choice.into_iter().chain(tracing))) {
                Ok(outcome) => {
                    return Ok(FinishedLink { trace: String::from_utf8_lossy(&outcome.stdout).into_owned(), choice });
                }
                Err(Stop::Failed(_)) => {}
                Err(stop) => return Err(stop),
            }
        }
        link(&[]).map(|_| FinishedLink::default())
    }

    /// Worth it only for a very large SDK. The pkg-config step never takes one, and so shows that the usual one works.
    fn quick_linkers(&self) -> Vec<&'static str> {
        let check = self.check;
        let exports: u64 = check.metadata.libraries.iter().map(|library| library.exports).sum();
        let mut settings = check.options.flags.iter().chain(&self.job.toolchain.compiler.argv);
        let user_chose_linker = settings.any(|flag| flag.starts_with("-fuse-ld"));
        let must_try_usual_linker = matches!(self.job.work, Work::PkgConfig) || !build_files::has_pkg_config();
        if !check.platform().has_gnu_linkers || exports < MANY_EXPORTS || user_chose_linker || must_try_usual_linker {
            return Vec::new();
        }
        let linkers = [("ld.lld", "-fuse-ld=lld"), ("ld.mold", "-fuse-ld=mold"), ("ld.gold", "-fuse-ld=gold")];
        linkers.into_iter().filter(|(program, _)| which(program).is_some()).map(|(_, flag)| flag).collect()
    }

    /// A C++ link that fails between MinGW and MSVC says nothing about the SDK.
    pub(super) fn excusing_other_cxx_abi<T>(&self, linked: StepResult<T>, has_cxx_source: bool) -> StepResult<T> {
        let toolchain = self.job.toolchain;
        let target = self.check.metadata.package.target;
        let Err(Stop::Failed(findings)) = &linked else { return linked };
        let mut output = findings.iter().flat_map(|finding| &finding.notes);
        if has_cxx_source
            && toolchain.has_other_cxx_abi_than(target)
            && output.any(|line| names_missing_cxx_symbol(line))
        {
            let name = &toolchain.compiler.name;
            let builds_for = &toolchain.builds_for;
            let reason = format!("`{name}` builds for {builds_for}, and cannot link with the C++ API of {target}");
            return Err(Stop::not_run(reason, "set `check.compilers` to a compiler for that target"));
        }
        linked
    }
}

/// The symbol in a line such as GNU ld's "undefined reference to `f()'" or lld's "undefined symbol: f()".
pub(super) fn missing_symbol(line: &str) -> Option<&str> {
    let (_, symbol) = line.split_once("undefined reference to `").or_else(|| line.split_once("undefined symbol: "))?;
    Some(symbol.trim_end_matches('\'').trim_start_matches("__imp_"))
}

/// A C name is one plain word. A C++ name is mangled, or has a scope or parameters.
fn names_missing_cxx_symbol(line: &str) -> bool {
    missing_symbol(line).is_some_and(|symbol| is_cxx(symbol) || symbol.contains(['(', ':', ' ']))
}
