//! Follows Bazel's execution log as it grows, to count the actions that really ran.
//!
//! Unlike the progress line, the log leaves out Bazel's internal actions and marks cache hits.
//! It is a series of `SpawnExec` protobuf messages, each after its length.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use crate::store::fields::Fields;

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
        let mut log = Fields(&self.unread);
        let mut after_last_message = log.0;
        while let Ok(message) = delimited(&mut log) {
            if !is_cache_hit(Fields(message)).unwrap_or(false) {
                self.actions_run += 1;
            }
            after_last_message = log.0;
        }
        self.unread = after_last_message.to_vec();
        self.actions_run
    }
}

/// It fails if the message lacks the field.
fn is_cache_hit(mut message: Fields<'_>) -> io::Result<bool> {
    loop {
        let key = message.uleb128()?;
        let field = key >> 3;
        let wire_type = key & 7;
        match wire_type {
            VARINT if field == CACHE_HIT_FIELD => return Ok(message.uleb128()? != 0),
            VARINT => _ = message.uleb128()?,
            DELIMITED => _ = delimited(&mut message)?,
            FIXED_64 => _ = message.u64()?,
            _ => _ = message.u32()?,
        }
    }
}

/// Takes a length, and the bytes that it announces.
fn delimited<'a>(fields: &mut Fields<'a>) -> io::Result<&'a [u8]> {
    let length = fields.uleb128()?;
    fields.bytes(length as usize)
}
