//! A stretch of an archive's plain bytes. It only says where they are, so any thread can read it at any time.

use std::path::PathBuf;

use crate::base::error::Result;
use crate::content::{Content, Item, read_unchanged};

pub(super) enum BlockPart {
    Bytes(Vec<u8>),
    Slice(Content),
    File { path: PathBuf, size: u64, digest: blake3::Hash },
}

impl BlockPart {
    /// The contents of a file. Only a binary is cut up, into slices of `slice_size`.
    pub(super) fn all_of(item: &Item, slice_size: u64) -> Vec<Self> {
        match item {
            Item::Copy { path, size, digest, .. } => {
                vec![Self::File { path: path.clone(), size: *size, digest: *digest }]
            }
            Item::Text(text) => vec![Self::Bytes(text.clone().into_bytes())],
            Item::Binary { content, .. } => {
                let starts = (0..content.len()).step_by(slice_size as usize);
                starts.map(|start| Self::Slice(content.slice(start..start + slice_size))).collect()
            }
            Item::Symlink(_) | Item::Folder => Vec::new(),
        }
    }

    pub(super) fn len(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Slice(content) => content.len(),
            Self::File { size, .. } => *size,
        }
    }
}

#[derive(Default)]
pub(super) struct Block {
    parts: Vec<BlockPart>,
    length: u64,
}

impl From<BlockPart> for Block {
    fn from(part: BlockPart) -> Self {
        Self { length: part.len(), parts: vec![part] }
    }
}

impl Block {
    pub(super) fn len(&self) -> u64 {
        self.length
    }

    pub(super) fn push(&mut self, part: BlockPart) {
        self.length += part.len();
        self.parts.push(part);
    }

    /// Reads the block into `buffer`, in place of what that held.
    pub(super) fn read_into(&self, buffer: &mut Vec<u8>) -> Result<()> {
        // Most of an SDK is slices of libraries, and this way they are not copied twice.
        if let [BlockPart::Slice(content)] = &self.parts[..] {
            return content.read_into(0..self.length, buffer);
        }
        buffer.clear();
        for part in &self.parts {
            match part {
                BlockPart::Bytes(bytes) => buffer.extend(bytes),
                BlockPart::Slice(content) => buffer.extend(content.read(0..content.len())?),
                BlockPart::File { path, digest, .. } => buffer.extend(read_unchanged(path, digest)?),
            }
        }
        Ok(())
    }
}
