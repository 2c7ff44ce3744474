//! The step `compile`: compiles one source, or reuses the object of an earlier run.

use super::host_headers;
use super::jobs::CompiledSource;
use super::platform::owned;
use super::task::{Failure, Passed, StepResult, Task};
use super::toolchain::stamps_of_named_files;
use crate::base::error::{IoContext, Result};
use crate::base::finding::Code;
use crate::base::{digest, scratch};
use crate::format::{BinaryFormat, to_json};
use crate::tools::compiler::including;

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

/// The value of `-x`.
pub(super) fn language_of(source: &str) -> &'static str {
    if is_c_source(source) { "c" } else { "c++" }
}

impl Task<'_> {
    pub(super) fn compile(&mut self, source: CompiledSource<'_>) -> StepResult {
        let file = self.source_file(source)?;
        let failure = match source {
            CompiledSource::Consumer(_) => CONSUMER_DID_NOT_COMPILE,
            CompiledSource::AllHeaders | CompiledSource::OneHeader(_) | CompiledSource::Program(_) => {
                SDK_DID_NOT_COMPILE
            }
        };

        let preprocessed = self.preprocess(source, &file, failure)?;
        let key = digest::of_parts([self.compile_identity(&file), preprocessed.digest]);
        let memory = preprocessed.size * MEMORY_PER_BYTE;

        let object = self.folder.join(OBJECT);
        let what = format!("the object of {}", self.job.subject());
        let earlier = self.check.cache.get(&what, &key);
        if let Some(bytes) = &earlier {
            scratch::write(&object, bytes)?;
        } else {
            let _memory = self.check.memory.reserve(memory);
            // After its first error, a compiler would go on for minutes.
            let compile =
                self.compiler().args(self.compile_arguments(&file)).args(["-Wfatal-errors", "-c", "-o", OBJECT]);
            self.must_pass(compile.abridge_output(), failure)?;
            self.check.cache.put(&what, &key, &std::fs::read(&object).context("read", &object)?);
        }

        let from_host = host_headers::supplied_by_host(self, source, &file, &preprocessed.trace);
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
        let mut arguments = vec![format!("-I{}/include", self.check.workspace.relative_sdk())];
        arguments.extend(self.compile_flags(file));
        arguments.extend(["-x", language_of(file), file].map(str::to_owned));
        arguments
    }

    /// The SDK's and the host's.
    pub(super) fn compile_flags(&self, file: &str) -> Vec<String> {
        let flags = &self.check.metadata.flags;
        let sdk_flags = if is_c_source(file) == flags.is_c() { flags.compile() } else { flags.without_std() };
        [sdk_flags, self.host_compile_flags()].concat()
    }

    /// What a compile needs on this host, beyond the SDK's own flags.
    pub(super) fn host_compile_flags(&self) -> Vec<String> {
        [self.check.options.flags.clone(), owned(self.check.platform().object_flags)].concat()
    }

    /// All that a compile depends on, but for the source and the headers.
    pub(super) fn compile_identity(&self, file: &str) -> String {
        let named_files = stamps_of_named_files(&self.check.options.flags);
        to_json(&(self.compile_arguments(file), &self.job.toolchain.identity, named_files))
    }
}
