//! The step `compile`: compiles one source, or reuses the object of an earlier run.

use super::host_headers;
use super::jobs::CompiledSource;
use super::platform::owned;
use super::task::{Failure, Passed, StepResult, Task};
use super::toolchain::stamps_of_named_files;
use crate::base::error::{IoContext, Result};
use crate::base::finding::Code;
use crate::base::{digest, scratch};
use crate::format::BinaryFormat;
use crate::tools::compiler::including;
use crate::tools::process::Outcome;

pub(super) const OBJECT: &str = "unit.o";

/// The memory that a compiler takes for each byte of preprocessed C++. g++ 12 takes 2.6 GB for the 34 MB of XLA.
pub(super) const MEMORY_PER_BYTE: u64 = 100;

const SDK_DID_NOT_COMPILE: Failure = Failure {
    code: Code::CompileFailed,
    problem: "did not compile",
    fix: "add what it lacks to `headers.public`, `consumer.defines` or `consumer.std`; \
          a declared system header needs its -I in `check.flags`",
};
const CONSUMER_DID_NOT_COMPILE: Failure = Failure {
    fix: "add the SDK's headers that it includes to `headers.public`; \
          the consumer's own -I and -D flags go in `check.flags`",
    ..SDK_DID_NOT_COMPILE
};

pub(super) fn is_c_source(source: &str) -> bool {
    source.ends_with(".c")
}

impl Task<'_> {
    pub(super) fn compile(&mut self, source: CompiledSource<'_>) -> StepResult {
        let file = self.source_file(source)?;
        let arguments = self.compile_arguments(&file);
        let failure = match source {
            CompiledSource::Consumer(_) => CONSUMER_DID_NOT_COMPILE,
            CompiledSource::AllHeaders | CompiledSource::OneHeader(_) | CompiledSource::Program(_) => {
                SDK_DID_NOT_COMPILE
            }
        };

        let mut preprocessed = self.preprocess(&arguments, failure)?;
        let text = std::mem::take(&mut preprocessed.stdout);
        let key = self.object_key(&arguments, &text);
        let memory = text.len() as u64 * MEMORY_PER_BYTE;
        drop(text);

        let object = self.folder.join(OBJECT);
        let what = format!("the object of {}", self.job.subject());
        let earlier = self.check.cache.get(&what, &key);
        if let Some(bytes) = &earlier {
            scratch::write(&object, bytes)?;
        } else {
            let _memory = self.check.memory.reserve(memory);
            // After its first error, a compiler would go on for minutes.
            let compile = self.compiler().args(&arguments).args(["-Wfatal-errors", "-c", "-o", OBJECT]);
            self.must_pass(compile.abridge_output(), failure)?;
            self.check.cache.put(&what, &key, &std::fs::read(&object).context("read", &object)?);
        }

        let from_host = host_headers::supplied_by_host(self, source, &file, &preprocessed.stderr);
        self.done.findings.extend(from_host);
        if self.job.compiles_all_headers() && std::ptr::eq(self.job.toolchain, &self.check.toolchains[0]) {
            self.done.headers_object = Some(object);
            if self.check.metadata.package.target.binary_format() == BinaryFormat::Pe {
                let _memory = self.check.memory.reserve(memory);
                let collision = self.collision_with_windows_h()?;
                self.done.findings.extend(collision);
            }
        }
        Ok(Passed::reused(earlier.is_some()))
    }

    /// This takes a second where compiling takes minutes. Its output holds all that the object depends on, the host's
    /// headers included, and its trace shows where each header came from.
    fn preprocess(&self, arguments: &[String], failure: Failure) -> StepResult<Outcome> {
        let preprocessor = || self.compiler().args(arguments).args(["-E", "-dD", "-H"]);
        // Leaving the macros in the code unexpanded makes GCC seven times as fast.
        let quick = self.run_unless_cancelled(preprocessor().arg("-fdirectives-only"))?;
        // Clang before 15 lacks that flag, and GCC then refuses `__COUNTER__` in a directive.
        if quick.succeeded() { Ok(quick) } else { self.must_pass(preprocessor(), failure) }
    }

    /// The path to give the compiler. A source that only includes headers is written first.
    fn source_file(&self, source: CompiledSource<'_>) -> Result<String> {
        match source {
            CompiledSource::AllHeaders => self.write_source("headers", &including(&self.check.metadata.public_headers)),
            CompiledSource::OneHeader(header) => self.write_source("header", &including(&[header.to_owned()])),
            CompiledSource::Program(path) => Ok(format!("{}/{path}", self.check.workspace.relative_sdk())),
            CompiledSource::Consumer(source) => Ok(source.path.to_string_lossy().into_owned()),
        }
    }

    pub(super) fn compile_arguments(&self, file: &str) -> Vec<String> {
        let flags = &self.check.metadata.flags;
        let is_c = is_c_source(file);
        let language = if is_c { "c" } else { "c++" };
        let sdk_flags = if is_c == flags.is_c() { flags.compile() } else { flags.without_std() };

        let mut arguments = vec![format!("-I{}/include", self.check.workspace.relative_sdk())];
        arguments.extend(sdk_flags);
        arguments.extend(self.host_compile_flags());
        arguments.extend(["-x", language, file].map(str::to_owned));
        arguments
    }

    /// What a compile needs on this host, beyond the SDK's own flags.
    pub(super) fn host_compile_flags(&self) -> Vec<String> {
        [self.check.options.flags.clone(), owned(self.check.platform().object_flags)].concat()
    }

    fn object_key(&self, arguments: &[String], preprocessed: &[u8]) -> blake3::Hash {
        let named_files = stamps_of_named_files(&self.check.options.flags);
        let settings = arguments.iter().chain([&self.job.toolchain.identity, &named_files]);
        digest::of_parts(settings.map(String::as_bytes).chain([preprocessed]))
    }
}
