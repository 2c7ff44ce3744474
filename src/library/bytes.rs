//! Bounded reads of a binary that may be damaged, and what can be wrong with one.

use std::borrow::Cow;

use scroll::ctx::{SizeWith, TryFromCtx, TryIntoCtx};
use scroll::{Endian, LE, Pread, Pwrite};

use crate::base::error::Error;
use crate::base::finding::{Code, Finding};
use crate::content::Content;

/// No table of a real library comes near this.
const MAX_TABLE: u64 = 1 << 30;
const MAX_NAME: u64 = 1 << 20;

#[derive(Debug)]
pub(crate) enum Fault {
    /// Which part is.
    Damaged(&'static str),
    /// What the file is instead.
    NotALibrary(&'static str),
    /// Why not, and the fix.
    CannotEdit(String, &'static str),
    Other(Error),
}

pub(crate) type Parsed<T> = Result<T, Fault>;

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl Fault {
    pub(crate) fn about(self, name: &str) -> Error {
        match self {
            Self::Damaged(part) => Finding::error(Code::BadLibrary, format!("{name} is truncated or damaged: bad {part}"))
                .fix("build or copy it again")
                .rejected(),
            Self::NotALibrary(kind) => Finding::error(Code::BadLibrary, format!("{name} is {kind}, not a shared library that sdkpack can pack"))
                .fix("name a 64-bit ELF or Mach-O shared library, as cc_binary(linkshared = True) or cc_shared_library makes")
                .rejected(),
            Self::CannotEdit(why, fix) => Finding::error(Code::CannotEdit, format!("{name} cannot be made relocatable: {why}")).fix(fix).rejected(),
            Self::Other(error) => error,
        }
    }
}

/// The part of `content` at `offset`, which must be there in full.
pub(super) fn part(content: &Content, offset: u64, length: u64, what: &'static str) -> Parsed<Content> {
    let end = offset.checked_add(length).filter(|end| *end <= content.len()).ok_or(Fault::Damaged(what))?;
    Ok(content.slice(offset..end))
}

pub(super) fn read(content: &Content, offset: u64, length: u64, what: &'static str) -> Parsed<Vec<u8>> {
    if length > MAX_TABLE {
        return Err(Fault::Damaged(what));
    }
    Ok(part(content, offset, length, what)?.read(0..length)?)
}

pub(super) trait Record: for<'a> TryFromCtx<'a, Endian, Error: From<scroll::Error>> + SizeWith<Endian> {}
impl<T: for<'a> TryFromCtx<'a, Endian, Error: From<scroll::Error>> + SizeWith<Endian>> Record for T {}

pub(super) fn decode<T: Record>(bytes: &[u8], offset: usize, what: &'static str) -> Parsed<T> {
    bytes.pread_with(offset, LE).map_err(|_| Fault::Damaged(what))
}

pub(super) fn records<T: Record>(content: &Content, offset: u64, count: u64, what: &'static str) -> Parsed<Vec<T>> {
    let size = T::size_with(&LE);
    read(content, offset, count.saturating_mul(size as u64), what)?
        .chunks_exact(size)
        .map(|bytes| decode(bytes, 0, what))
        .collect()
}

pub(super) fn record<T: Record>(content: &Content, offset: u64, what: &'static str) -> Parsed<T> {
    decode(&read(content, offset, T::size_with(&LE) as u64, what)?, 0, what)
}

pub(super) fn encode<T: Copy + TryIntoCtx<Endian, Error: From<scroll::Error>> + SizeWith<Endian>>(
    records: &[T],
) -> Vec<u8> {
    let size = T::size_with(&LE);
    let mut bytes = vec![0; records.len() * size];
    for (index, record) in records.iter().enumerate() {
        assert!(bytes.pwrite_with(*record, index * size, LE).is_ok(), "a record fits its own size");
    }
    bytes
}

pub(super) fn until_nul(bytes: &[u8]) -> Cow<'_, str> {
    let bytes = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// A string table that is read through a window, since XLA's holds 80 MB. Fastest with rising offsets.
pub(super) struct Strings<'a> {
    table: &'a Content,
    window: Vec<u8>,
    start: u64,
    step: u64,
}

impl<'a> Strings<'a> {
    pub(super) fn new(table: &'a Content) -> Self {
        Self { table, window: Vec::new(), start: 0, step: 512 }
    }

    pub(super) fn bytes(&mut self, offset: u64) -> Parsed<&[u8]> {
        let mut length = 0;
        loop {
            let from =
                offset.checked_sub(self.start).map(|from| from as usize).filter(|from| *from < self.window.len());
            if let Some((from, end)) = from.and_then(|from| Some((from, memchr::memchr(0, &self.window[from..])?))) {
                return Ok(&self.window[from..from + end]);
            }
            if length >= MAX_NAME || offset.saturating_add(length) >= self.table.len() {
                return Err(Fault::Damaged("string table"));
            }
            self.step = (self.step * 2).min(256 << 10);
            length = (length * 2).max(self.step);
            self.start = offset;
            self.table.read_into(offset..offset.saturating_add(length), &mut self.window)?;
        }
    }

    pub(super) fn get(&mut self, offset: u64) -> Parsed<Cow<'_, str>> {
        self.bytes(offset).map(until_nul)
    }
}
