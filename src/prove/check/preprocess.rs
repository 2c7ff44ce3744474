//! Preprocesses a source, which tells whether an earlier object serves and where each header came from.
//!
//! That takes a second where compiling takes minutes. But it is most of a repeated check of a large SDK, so its result
//! is kept too, for as long as no file changes in the SDK's headers or in the host's include path.

use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::SystemTime;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::compile::language_of;
use super::jobs::CompiledSource;
use super::task::{Failure, StepResult, Task};
use crate::base::digest;
use crate::format::{SBOM_FILE, to_json};
use crate::tools::include_path::IncludePath;
use crate::tools::process::Outcome;

/// Less text than this is preprocessed as quickly as the include path is listed.
const WORTH_KEEPING: u64 = 4 << 20;

/// The line with which the preprocessor enters a file. The likes of `<built-in>` are no files.
static ENTERED_FILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)\n# 1 "([^<\n].*)" 1"#).expect("a valid pattern"));

#[derive(Serialize, Deserialize)]
pub(super) struct Preprocessed {
    /// Of the text, which holds all that the object depends on, the host's headers included.
    pub digest: String,
    pub size: u64,
    /// What `-H` printed.
    pub trace: String,
}

/// An entry of the work cache.
#[derive(Serialize, Deserialize)]
struct KeptPreprocessing {
    result: Preprocessed,
    /// The digest of the stamps of all in the include path.
    host_headers: String,
}

impl Task<'_> {
    /// `file` is the path by which the compiler knows `source`.
    pub(super) fn preprocess(
        &self,
        source: CompiledSource<'_>,
        file: &str,
        failure: Failure,
    ) -> StepResult<Preprocessed> {
        let what = format!("the preprocessed text of {}", self.job.subject());
        // A consumer's sources are outside the SDK. With a job for each header, the keys would take quadratic time.
        let is_covered = matches!(source, CompiledSource::AllHeaders | CompiledSource::Program(_));
        let key = (is_covered && self.check.cache.is_enabled()).then(|| self.preprocessing_key(&what, file));
        let started = SystemTime::now();
        if let Some(result) = key.and_then(|key| self.kept_preprocessing(&what, &key, file, started)) {
            return Ok(result);
        }

        let Outcome { stdout: text, stderr: trace, .. } = self.run_preprocessor(file, failure)?;
        let result = Preprocessed { digest: blake3::hash(&text).to_string(), size: text.len() as u64, trace };
        if let Some(key) = key
            && result.size >= WORTH_KEEPING
            && let Some(include_path) = self.include_path(file).filter(|path| self.has_read_only_from(path, &text))
            && let Some(host_headers) = include_path.digest_of_stamps(started)
        {
            let kept = KeptPreprocessing { result, host_headers: host_headers.to_string() };
            self.check.cache.put(&what, &key, to_json(&kept).as_bytes());
            return Ok(kept.result);
        }
        Ok(result)
    }

    fn run_preprocessor(&self, file: &str, failure: Failure) -> StepResult<Outcome> {
        let preprocessor = || self.compiler().args(self.compile_arguments(file)).args(["-E", "-dD", "-H"]);
        // Leaving the macros in the code unexpanded makes GCC seven times as fast.
        let quick = self.run_unless_cancelled(preprocessor().arg("-fdirectives-only"))?;
        // Clang before 15 lacks that flag, and GCC then refuses `__COUNTER__` in a directive.
        if quick.succeeded() { Ok(quick) } else { self.must_pass(preprocessor(), failure) }
    }

    fn preprocessing_key(&self, what: &str, file: &str) -> blake3::Hash {
        let metadata = self.check.metadata;
        let libraries = metadata.library_files();
        let changes_with_release =
            |path: &String| libraries.contains_key(path) || path.starts_with("lib/") || path == SBOM_FILE;
        let files = Vec::from_iter(metadata.files.iter().filter(|(path, _)| !changes_with_release(path)));
        let sdk = to_json(&(&metadata.public_headers, files));
        digest::of_parts([env!("CARGO_PKG_VERSION"), what, &self.compile_identity(file), &sdk])
    }

    fn kept_preprocessing(&self, what: &str, key: &blake3::Hash, file: &str, now: SystemTime) -> Option<Preprocessed> {
        let kept: KeptPreprocessing = serde_json::from_slice(&self.check.cache.get(what, key)?).ok()?;
        (self.include_path(file)?.digest_of_stamps(now)?.to_string() == kept.host_headers).then_some(kept.result)
    }

    pub(super) fn include_path(&self, file: &str) -> Option<IncludePath> {
        IncludePath::of(&self.job.toolchain.compiler, &self.compile_flags(file), language_of(file))
    }

    /// Whether `text` shows that all its headers came from the SDK or from `include_path`.
    fn has_read_only_from(&self, include_path: &IncludePath, text: &[u8]) -> bool {
        let entered =
            ENTERED_FILE.captures_iter(text).map(|line| self.folder.join(&*String::from_utf8_lossy(&line[1])));
        let Ok(files) = entered.map(|path| path.canonicalize()).collect::<Result<Vec<PathBuf>, _>>() else {
            return false;
        };
        let of_host = files.iter().map(PathBuf::as_path).filter(|file| !file.starts_with(self.check.workspace.sdk()));
        !files.is_empty() && include_path.holds(of_host)
    }
}
