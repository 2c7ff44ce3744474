//! Compiles one source, or reuses the object of an earlier run.

use super::{Stop, Task, host_headers};
use crate::base::error::IoContext;
use crate::base::finding::Code;
use crate::base::{digest, scratch};

pub(super) const OBJECT: &str = "unit.o";

pub(super) fn is_c_source(source: &str) -> bool {
    source.ends_with(".c")
}

impl Task<'_> {
    pub(super) fn compile(&mut self, source: &str) -> Result<(), Stop> {
        let check = self.check;
        let (flags, is_c) = (&check.metadata.flags, is_c_source(source));
        let mut arguments = vec![format!("-I{}/include", check.relative_sdk())];
        arguments.extend(if is_c == flags.is_c() { flags.compile() } else { flags.without_std() });
        arguments.extend(check.options.flags.iter().cloned());
        arguments.extend(["-fPIC", "-x", if is_c { "c" } else { "c++" }, source].map(str::to_owned));
        let fix = "add what it lacks to `headers.public`, `consumer.defines` or `consumer.std`; a declared system header needs its -I in `check.flags`";
        let run = |more: &[&str]| {
            self.must_pass(self.compiler().args(&arguments).args(more), Code::CompileFailed, "did not compile", fix)
        };

        // Preprocessing takes seconds where compiling takes minutes. Its output holds all that the
        // object depends on, the host's headers included, and its trace shows where each header came from.
        let preprocessed = run(&["-E", "-dD", "-H"])?;
        let key = || {
            let settings = arguments.iter().chain([&self.toolchain.identity]).map(String::as_bytes);
            digest::of_parts(settings.chain([&preprocessed.stdout[..]]))
        };
        let object = self.folder.join(OBJECT);
        let (bytes, reused) = check.cache.get_or(key, || -> Result<Vec<u8>, Stop> {
            run(&["-c", "-o", OBJECT])?;
            Ok(std::fs::read(&object).context("read", &object)?)
        })?;
        if reused {
            scratch::write(&object, bytes)?;
        }
        self.reused = reused;
        self.findings.extend(host_headers::supplied_by_host(self, source, &preprocessed.stderr));
        Ok(())
    }
}
