//! A file's bytes as a list of pieces, most of which stay on disk. Editing a library of
//! gigabytes then costs only the bytes that change, and never touches the input.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use blake3::hazmat::{self, ChainingValue, HasherExt, Mode};

use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::tools::stamp::{Stamp, stamp_of};

const CHUNK: u64 = 4 << 20;
/// Small enough to stay in the processor's cache between the read and the hash.
const HASHED_AT_ONCE: u64 = 256 << 10;

#[derive(Debug)]
struct InputFile {
    path: PathBuf,
    file: File,
    /// As it was when the file was opened.
    stamp: Stamp,
}

impl InputFile {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match self.file.read_exact_at(buffer, offset) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(changed_midway(&self.path)),
            outcome => outcome.context("read", &self.path),
        }
    }
}

pub(crate) fn changed_midway(path: &Path) -> Error {
    Finding::error(Code::InputChanged, format!("{} changed while it was being packed", path.display()))
        .fix("wait until the build has ended, then pack again")
        .invalid()
}

#[derive(Clone, Debug)]
enum Backing {
    Memory(Arc<Vec<u8>>),
    Disk(Arc<InputFile>),
    Zeros,
}

/// A range of bytes in its backing.
#[derive(Clone, Debug)]
struct Piece {
    backing: Backing,
    offset: u64,
    length: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Content {
    pieces: Vec<Piece>,
    length: u64,
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self::whole(bytes.len() as u64, Backing::Memory(Arc::new(bytes)))
    }
}

impl Content {
    fn whole(length: u64, backing: Backing) -> Self {
        Self { pieces: vec![Piece { backing, offset: 0, length }], length }
    }

    pub(crate) fn open(path: &Path) -> Result<Self> {
        Self::of_file(File::open(path).context("read", path)?, path)
    }

    pub(super) fn of_file(file: File, path: &Path) -> Result<Self> {
        let metadata = file.metadata().context("read", path)?;
        let stamp = stamp_of(&metadata);
        Ok(Self::whole(metadata.len(), Backing::Disk(Arc::new(InputFile { path: path.to_owned(), file, stamp }))))
    }

    pub(crate) fn zeros(length: u64) -> Self {
        Self::whole(length, Backing::Zeros)
    }

    pub(crate) fn len(&self) -> u64 {
        self.length
    }

    /// As much of `range` as there is.
    pub(crate) fn slice(&self, range: Range<u64>) -> Self {
        let mut slice = Self::default();
        let mut piece_start = 0;
        for piece in &self.pieces {
            let start = range.start.max(piece_start);
            let end = range.end.min(piece_start + piece.length);
            if start < end {
                let offset = piece.offset + (start - piece_start);
                slice.push(Piece { backing: piece.backing.clone(), offset, length: end - start });
            }
            piece_start += piece.length;
        }
        slice
    }

    fn push(&mut self, piece: Piece) {
        if piece.length > 0 {
            self.length += piece.length;
            self.pieces.push(piece);
        }
    }

    /// Appends `more` at the next multiple of `alignment`, and gives its offset.
    pub(crate) fn append(&mut self, more: impl Into<Self>, alignment: u64) -> u64 {
        let offset = self.length.next_multiple_of(alignment.max(1));
        self.push(Piece { backing: Backing::Zeros, offset: 0, length: offset - self.length });
        for piece in more.into().pieces {
            self.push(piece);
        }
        offset
    }

    /// Writes `new` over the bytes at `offset`.
    pub(crate) fn patch(&mut self, offset: u64, new: impl Into<Self>) {
        let new = new.into();
        let after = self.slice(offset.saturating_add(new.length)..u64::MAX);
        *self = self.slice(0..offset);
        self.append(new, 1);
        self.append(after, 1);
    }

    pub(crate) fn erase(&mut self, range: Range<u64>) {
        self.patch(range.start, Self::zeros(range.end - range.start));
    }

    /// Reads as much of `range` as there is into `buffer`, in place of what it held.
    pub(crate) fn read_into(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> Result<()> {
        let slice = self.slice(range);
        buffer.resize(slice.length as usize, 0);
        let mut filled = 0;
        for Piece { backing, offset, length } in slice.pieces {
            let part = &mut buffer[filled..][..length as usize];
            match backing {
                Backing::Memory(bytes) => part.copy_from_slice(&bytes[offset as usize..][..part.len()]),
                Backing::Zeros => part.fill(0),
                Backing::Disk(input) => input.read_at(offset, part)?,
            }
            filled += part.len();
        }
        Ok(())
    }

    /// As much of `range` as there is.
    pub(crate) fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut buffer = Vec::new();
        self.read_into(range, &mut buffer)?;
        Ok(buffer)
    }

    /// Visits all of it, in chunks whose size is a power of two.
    pub(crate) fn each_chunk(&self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut buffer = Vec::new();
        for start in (0..self.length).step_by(CHUNK as usize) {
            self.read_into(start..start + CHUNK, &mut buffer)?;
            visit(&buffer)?;
        }
        Ok(())
    }

    /// BLAKE3, on all cores. That hash is a binary tree over the bytes, so each thread can read and hash a subtree.
    pub(crate) fn digest(&self) -> Result<blake3::Hash> {
        if self.length <= CHUNK {
            return Ok(blake3::hash(&self.read(0..CHUNK)?));
        }
        let [left, right] = self.hash_halves(0..self.length)?;
        Ok(hazmat::merge_subtrees_root(&left, &right, Mode::Hash))
    }

    fn hash_halves(&self, range: Range<u64>) -> Result<[ChainingValue; 2]> {
        let middle = range.start + hazmat::left_subtree_len(range.end - range.start);
        let (left, right) =
            rayon::join(|| self.hash_subtree(range.start..middle), || self.hash_subtree(middle..range.end));
        Ok([left?, right?])
    }

    fn hash_subtree(&self, range: Range<u64>) -> Result<ChainingValue> {
        if range.end - range.start > HASHED_AT_ONCE {
            let [left, right] = self.hash_halves(range)?;
            return Ok(hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash));
        }
        let mut hasher = blake3::Hasher::new();
        hasher.set_input_offset(range.start);
        hasher.update(&self.read(range)?);
        Ok(hasher.finalize_non_root())
    }

    /// Fails if a file behind it was written to since it was opened.
    pub(crate) fn ensure_unchanged(&self) -> Result<()> {
        for piece in &self.pieces {
            if let Backing::Disk(input) = &piece.backing
                && stamp_of(&input.file.metadata().context("read", &input.path)?) != input.stamp
            {
                return Err(changed_midway(&input.path));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn patches_and_digests_agree_with_plain_bytes() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut plain = vec![7; 9_000_001];
        let mut content = Content::from(plain.clone());
        for _ in 0..50 {
            let at = random.usize(..plain.len() - 100);
            let new = vec![random.u8(..); random.usize(..100)];
            plain[at..at + new.len()].copy_from_slice(&new);
            content.patch(at as u64, new);
        }
        assert!(content.read(0..u64::MAX).unwrap() == plain);
        assert_eq!(content.digest().unwrap(), blake3::hash(&plain));
    }

    #[test]
    fn a_write_to_the_input_is_noticed() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(b"one").unwrap();
        let content = Content::open(file.path()).unwrap();
        content.ensure_unchanged().unwrap();
        file.write_all(b"two").unwrap();
        assert_eq!(content.ensure_unchanged().unwrap_err().findings()[0].code, "input-changed");
    }
}
