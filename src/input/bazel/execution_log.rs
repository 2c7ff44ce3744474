//! Follows Bazel's execution log as it grows, to count the actions that really ran.
//!
//! Unlike the progress line, the log leaves out Bazel's internal actions and marks cache hits.
//! It is a series of `SpawnExec` protobuf messages, each after its length.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

/// The number of `SpawnExec.cache_hit`.
const CACHE_HIT_FIELD: u64 = 13;

// Protobuf's wire types. The fourth is a value of 32 bits.
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;

pub(super) struct ExecutionLog {
    path: PathBuf,
    /// `None` until Bazel has made it.
    file: Option<File>,
    /// The start of a message that is not whole yet.
    unread: Vec<u8>,
    actions_run: usize,
}

impl ExecutionLog {
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, file: None, unread: Vec::new(), actions_run: 0 }
    }

    /// Asks for the one form of the log that is written as the build goes on.
    pub(super) fn flags(&self, major_version: Option<u32>) -> [String; 2] {
        let option = match major_version {
            Some(6) => "--experimental_execution_log_file",
            _ => "--execution_log_binary_file",
        };
        ["--noexecution_log_sort".to_owned(), format!("{option}={}", self.path.display())]
    }

    pub(super) fn actions_run(&mut self) -> usize {
        if self.file.is_none() {
            self.file = File::open(&self.path).ok();
        }
        if let Some(file) = &mut self.file {
            // After a failed read, the next call tries again.
            let _ = file.read_to_end(&mut self.unread);
        }
        let mut rest = &self.unread[..];
        while let Some((message, after)) = delimited(rest) {
            if is_cache_hit(message) != Some(true) {
                self.actions_run += 1;
            }
            rest = after;
        }
        self.unread = rest.to_vec();
        self.actions_run
    }
}

/// `None` if the message lacks the field.
fn is_cache_hit(mut message: &[u8]) -> Option<bool> {
    loop {
        let (key, rest) = varint(message)?;
        let field = key >> 3;
        let wire_type = key & 7;
        message = match wire_type {
            VARINT if field == CACHE_HIT_FIELD => return Some(varint(rest)?.0 != 0),
            VARINT => varint(rest)?.1,
            DELIMITED => delimited(rest)?.1,
            FIXED_64 => rest.get(8..)?,
            _ => rest.get(4..)?,
        };
    }
}

/// A number in groups of seven bits, lowest first, and what follows it.
fn varint(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let last = bytes.iter().take(10).position(|byte| *byte < 0x80)?;
    let (groups, rest) = bytes.split_at(last + 1);
    let number = groups.iter().rev().fold(0, |number, group| number << 7 | u64::from(group & 0x7f));
    Some((number, rest))
}

/// The bytes that a length announces, and what follows them.
fn delimited(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = varint(bytes)?;
    rest.split_at_checked(length as usize)
}
