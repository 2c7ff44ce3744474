//! Bounded reads of a binary that may be damaged, and what can be wrong with one.
//!
//! Each function takes `what`, the name of the part that it reads, for the message if that part is not there.

use std::borrow::Cow;

use scroll::ctx::{SizeWith, TryFromCtx, TryIntoCtx};
use scroll::{Endian, LE, Pread, Pwrite};

use crate::base::error::Error;
use crate::base::finding::{Code, Finding};
use crate::content::Content;

/// No table of a real library comes near this.
const MAX_TABLE: u64 = 1 << 30;
const MAX_NAME: u64 = 1 << 20;
/// How much of a large table is in memory at a time.
const WINDOW: u64 = 256 << 10;

/// What is wrong with a file whose name is not known yet.
#[derive(Debug)]
pub(crate) enum Fault {
    /// Which part is.
    Damaged(&'static str),
    /// What the file is instead.
    NotALibrary(&'static str),
    StaticArchive,
    /// The system that it is for, which sdkpack does not support.
    OtherSystem(&'static str),
    /// Why not, and the fix.
    CannotEdit(String, &'static str),
    /// Why its exports cannot be hidden in place.
    CannotFit(String),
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
        let finding = match self {
            Self::Damaged(part) => {
                let message = format!("{name} is truncated or damaged: bad {part}");
                Finding::error(Code::BadLibrary, message).fix("build or copy it again")
            }
            Self::NotALibrary(kind) => {
                let message = format!("{name} is {kind}, not a shared library that sdkpack can pack");
                let fix = "name a 64-bit ELF, Mach-O or PE shared library, \
                           as cc_binary(linkshared = True) or cc_shared_library makes";
                Finding::error(Code::BadLibrary, message).fix(fix)
            }
            Self::StaticArchive => {
                Finding::error(Code::BadLibrary, format!("{name} is a static archive, not a shared library")).fix(
                    "name a shared library; a static SDK needs a manifest that has under [library]: kind = \"static\"",
                )
            }
            Self::OtherSystem(system) => Finding::error(
                Code::WrongTarget,
                format!("{name} is built for {system}, which sdkpack does not support"),
            )
            .fix("build it for Linux with glibc or musl, for macOS or for Windows"),
            Self::CannotEdit(why, fix) => {
                Finding::error(Code::CannotEdit, format!("{name} cannot be made relocatable: {why}")).fix(fix)
            }
            Self::CannotFit(why) => {
                Finding::error(Code::CannotEdit, format!("{name} cannot be fitted in place: {why}"))
                    .fix("remove `library.exports`, and link the library with the list that `sdkpack exports` prints")
            }
            Self::Other(error) => return error,
        };
        finding.rejected()
    }
}

/// The part of `content` at `offset`, which must be there in full.
pub(super) fn part(content: &Content, offset: u64, length: u64, what: &'static str) -> Parsed<Content> {
    match offset.checked_add(length) {
        Some(end) if end <= content.len() => Ok(content.slice(offset..end)),
        _ => Err(Fault::Damaged(what)),
    }
}

pub(super) fn read(content: &Content, offset: u64, length: u64, what: &'static str) -> Parsed<Vec<u8>> {
    if length > MAX_TABLE {
        return Err(Fault::Damaged(what));
    }
    Ok(part(content, offset, length, what)?.read(0..length)?)
}

/// A number or a struct of fixed size, stored little-endian.
pub(super) trait Record: for<'a> TryFromCtx<'a, Endian, Error: From<scroll::Error>> + SizeWith<Endian> {}
impl<T: for<'a> TryFromCtx<'a, Endian, Error: From<scroll::Error>> + SizeWith<Endian>> Record for T {}

pub(super) fn decode<T: Record>(bytes: &[u8], offset: usize, what: &'static str) -> Parsed<T> {
    bytes.pread_with(offset, LE).map_err(|_| Fault::Damaged(what))
}

pub(super) fn record<T: Record>(content: &Content, offset: u64, what: &'static str) -> Parsed<T> {
    decode(&read(content, offset, T::size_with(&LE) as u64, what)?, 0, what)
}

/// Visits the `count` records at `offset`, without holding them all in memory.
pub(super) fn each_record<T: Record>(
    content: &Content,
    offset: u64,
    count: u64,
    what: &'static str,
    mut visit: impl FnMut(T),
) -> Parsed<()> {
    let size = T::size_with(&LE) as u64;
    let length = count.saturating_mul(size);
    if length > MAX_TABLE {
        return Err(Fault::Damaged(what));
    }
    let table = part(content, offset, length, what)?;
    let step = WINDOW / size * size;
    for start in (0..length).step_by(step as usize) {
        for bytes in table.read(start..start + step)?.chunks_exact(size as usize) {
            visit(decode(bytes, 0, what)?);
        }
    }
    Ok(())
}

pub(super) fn records<T: Record>(content: &Content, offset: u64, count: u64, what: &'static str) -> Parsed<Vec<T>> {
    let mut records = Vec::new();
    each_record(content, offset, count, what, |record| records.push(record))?;
    Ok(records)
}

pub(super) fn encode<T>(records: &[T]) -> Vec<u8>
where
    T: Copy + TryIntoCtx<Endian, Error: From<scroll::Error>> + SizeWith<Endian>,
{
    let size = T::size_with(&LE);
    let mut bytes = vec![0; records.len() * size];
    for (index, record) in records.iter().enumerate() {
        assert!(bytes.pwrite_with(*record, index * size, LE).is_ok(), "a record fits its own size");
    }
    bytes
}

pub(super) fn until_nul(bytes: &[u8]) -> Cow<'_, str> {
    let bytes = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
    // The strict check is several times as fast, and nearly every name passes it.
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// Appends a string to a table, and gives its offset.
pub(super) fn add_string(table: &mut Vec<u8>, text: &str) -> u32 {
    let offset = table.len() as u32;
    table.extend(text.as_bytes());
    table.push(0);
    offset
}

/// A string table that is read through a window, since XLA's holds 80 MB. It is fastest with rising offsets.
pub(super) struct Strings<'a> {
    table: &'a Content,
    window: Vec<u8>,
    window_start: u64,
    /// It grows with each read, so that looking up a few names reads little.
    window_size: u64,
}

impl<'a> Strings<'a> {
    pub(super) fn new(table: &'a Content) -> Self {
        Self { table, window: Vec::new(), window_start: 0, window_size: 512 }
    }

    pub(super) fn get(&mut self, offset: u64) -> Parsed<Cow<'_, str>> {
        self.bytes(offset).map(until_nul)
    }

    /// The string at `offset`, without its closing zero.
    pub(super) fn bytes(&mut self, offset: u64) -> Parsed<&[u8]> {
        let mut length_read = 0;
        loop {
            if let Some(range) = self.in_window(offset) {
                return Ok(&self.window[range]);
            }
            if length_read >= MAX_NAME || offset.saturating_add(length_read) >= self.table.len() {
                return Err(Fault::Damaged("string table"));
            }
            self.window_size = (self.window_size * 2).min(WINDOW);
            // A name that did not fit into the last read gets twice the room, for this call only.
            let room_for_long_name = length_read * 2;
            length_read = room_for_long_name.max(self.window_size);
            self.window_start = offset;
            self.table.read_into(offset..offset.saturating_add(length_read), &mut self.window)?;
        }
    }

    /// Where the string at `offset` is in the window, if all of it is there.
    fn in_window(&self, offset: u64) -> Option<std::ops::Range<usize>> {
        let start = offset.checked_sub(self.window_start)? as usize;
        let length = memchr::memchr(0, self.window.get(start..)?)?;
        Some(start..start + length)
    }
}

/// The section by which a debugger finds a debug file: that file's name, padded to four bytes, and its checksum.
pub(super) fn gnu_debuglink(name: &str, debug_file: &Content) -> Result<Vec<u8>, Error> {
    let mut checksum = crc32fast::Hasher::new();
    debug_file.each_chunk(|chunk| {
        checksum.update(chunk);
        Ok(())
    })?;
    let mut section = name.as_bytes().to_vec();
    section.resize((name.len() + 1).next_multiple_of(4), 0);
    section.extend(checksum.finalize().to_le_bytes());
    Ok(section)
}
