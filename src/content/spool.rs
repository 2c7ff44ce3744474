//! Writes a long run of new bytes without holding them in memory.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::Content;
use crate::base::error::{IoContext, Result};
use crate::base::scratch::Scratch;

const HELD_AT_MOST: usize = 1 << 20;

/// Bytes that go to a temporary file once there are many.
#[derive(Default)]
pub(crate) struct Spool {
    /// The file has no name any longer, so it lasts as long as it is open. The path is for messages.
    spilled: Option<(File, PathBuf)>,
    held: Vec<u8>,
    length: u64,
}

impl Spool {
    /// Gives the offset at which `bytes` start.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<u64> {
        let offset = self.length;
        self.length += bytes.len() as u64;
        self.held.extend_from_slice(bytes);
        if self.held.len() > HELD_AT_MOST {
            let (file, path) = match &mut self.spilled {
                Some(spilled) => spilled,
                unopened => unopened.insert(nameless_file()?),
            };
            file.write_all(&self.held).context("write", path)?;
            self.held.clear();
        }
        Ok(offset)
    }

    pub(crate) fn finish(self) -> Result<Content> {
        let mut content = match self.spilled {
            Some((file, path)) => Content::of_file(file, &path)?,
            None => Content::default(),
        };
        content.append(self.held, 1);
        Ok(content)
    }
}

fn nameless_file() -> Result<(File, PathBuf)> {
    let folder = Scratch::new()?;
    let path = folder.path().join("spool");
    Ok((File::create_new(&path).context("create", &path)?, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_spilled_reads_back() {
        let mut spool = Spool::default();
        let parts: Vec<Vec<u8>> = (0..7).map(|byte| vec![byte; 400_000]).collect();
        for (index, part) in parts.iter().enumerate() {
            assert_eq!(spool.write(part).unwrap(), index as u64 * 400_000);
        }
        let content = spool.finish().unwrap();
        content.ensure_unchanged().unwrap();
        assert!(content.read(0..u64::MAX).unwrap() == parts.concat());
    }
}
