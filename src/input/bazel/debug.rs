//! Rebuilds a few sources with debug info, and keeps the rest optimised and cached.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{Bazel, TargetInfo};
use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::base::scratch::Scratch;
use crate::input::typo::nearest;

impl Bazel<'_> {
    pub(crate) fn build_for_debugging(
        &self,
        info: &TargetInfo,
        plugins: &[String],
        files: &[PathBuf],
        max_actions: usize,
    ) -> Result<()> {
        let scratch = Scratch::new()?;
        let mut log =
            ExecutionLog { path: scratch.path().join("execution.log"), file: None, unread: Vec::new(), run: 0 };
        // Only these forms of the log are written as the build goes on.
        let log_flag =
            if info.is_bazel_6 { "--experimental_execution_log_file" } else { "--execution_log_binary_file" };
        let mut flags = vec![
            "--strip=never".to_owned(),
            "--noexecution_log_sort".to_owned(),
            format!("{log_flag}={}", log.path.display()),
        ];
        for file in files {
            // In this flag, `,` and `@` are separators.
            let pattern = regex::escape(source_of(info, file)?).replace(',', r"\x2c").replace('@', r"\x40");
            flags.push(format!("--per_file_copt=^{pattern}$@-g,-O0"));
        }
        if self.build_with(info, plugins, &flags, &mut || log.count() > max_actions)? {
            return Ok(());
        }
        Err(Finding::error(
            Code::Limit,
            format!(
                "Bazel was stopped after it had run more than {max_actions} actions, so the ordinary build is due first"
            ),
        )
        .fix("run `sdkpack link` once, or raise --max-actions")
        .invalid())
    }
}

/// The target's source that `file` names, from the current folder or as a path in the tree.
fn source_of<'a>(info: &'a TargetInfo, file: &Path) -> Result<&'a str> {
    let (layout, spelled, real) = (&info.layout, file.to_string_lossy(), file.canonicalize().ok());
    let is_it = |source: &&String| match &real {
        Some(real) => {
            file.ends_with(file_name(source)) && layout.real(source).canonicalize().is_ok_and(|source| source == *real)
        }
        None => layout.logical(source) == layout.logical(&spelled),
    };
    info.sources.iter().find(is_it).map(String::as_str).ok_or_else(|| {
        let near = nearest(&spelled, info.sources.iter().map(String::as_str)).map(|near| format!(", such as {near}"));
        Error::usage(
            format!("{spelled} is not a source of {}", info.label.trim_start_matches('@')),
            format!(
                "name a file that is compiled into it{}; for a header, name a source that includes it",
                near.unwrap_or_default()
            ),
        )
    })
}

/// Bazel's execution log, as it grows: `SpawnExec` messages, each after its length.
/// Unlike the progress line, it leaves out Bazel's internal actions and marks cache hits.
struct ExecutionLog {
    path: PathBuf,
    file: Option<File>,
    unread: Vec<u8>,
    run: usize,
}

impl ExecutionLog {
    /// How many actions have really run.
    fn count(&mut self) -> usize {
        self.file = self.file.take().or_else(|| File::open(&self.path).ok());
        let _ = self.file.as_mut().map(|file| file.read_to_end(&mut self.unread));
        let mut rest = &self.unread[..];
        while let Some((message, after)) = delimited(rest) {
            self.run += usize::from(is_cache_hit(message) != Some(true));
            rest = after;
        }
        self.unread = rest.to_vec();
        self.run
    }
}

fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (number, rest) = bytes.split_at(bytes.iter().take(10).position(|byte| *byte < 0x80)? + 1);
    Some((number.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)), rest))
}

fn delimited(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = varint(bytes)?;
    rest.split_at_checked(length as usize)
}

fn is_cache_hit(mut message: &[u8]) -> Option<bool> {
    const CACHE_HIT_FIELD: u64 = 13;
    loop {
        let (key, rest) = varint(message)?;
        message = match (key >> 3, key & 7) {
            (CACHE_HIT_FIELD, 0) => return Some(varint(rest)?.0 != 0),
            (_, 0) => varint(rest)?.1,
            (_, 2) => delimited(rest)?.1,
            (_, 1) => rest.get(8..)?,
            _ => rest.get(4..)?,
        };
    }
}
