//! Lists a static archive, in GNU's, BSD's or the thin form. Only its headers are read.

use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use object::read::ReadCache;
use object::read::archive::{ArchiveFile, ArchiveMember};
use rustc_hash::FxHashMap;

use crate::content::Content;
use crate::library::bytes::{Fault, Parsed};

pub(in crate::library) struct ListedMember {
    pub name: String,
    /// `None` in a thin archive, where the name is a path from the archive's folder.
    pub range: Option<Range<u64>>,
}

pub(in crate::library) fn is_archive(start: &[u8]) -> bool {
    start.starts_with(b"!<arch>\n") || start.starts_with(b"!<thin>\n")
}

/// `None` if the file is no archive.
pub(in crate::library) fn members(content: &Content) -> Parsed<Option<Vec<ListedMember>>> {
    if !is_archive(&content.read(0..8)?) {
        return Ok(None);
    }
    let listed = |member: ArchiveMember<'_>| {
        let (start, size) = member.file_range();
        let range = (!member.is_thin()).then_some(start..start.saturating_add(size));
        ListedMember { name: String::from_utf8_lossy(member.name()).into_owned(), range }
    };
    with_archive(content, |archive| archive.members().map(|member| member.map(listed)).collect()).map(Some)
}

/// For each member in turn, the symbols that the archive's index says it defines.
pub(in crate::library) fn index(content: &Content) -> Parsed<Vec<Vec<String>>> {
    with_archive(content, |archive| {
        // A member of a thin archive has no place in it, and is known by its path.
        let mut by_member: FxHashMap<_, Vec<String>> = FxHashMap::default();
        for symbol in archive.symbols()?.into_iter().flatten() {
            let symbol = symbol?;
            let member = archive.member(symbol.offset())?;
            let names = by_member.entry((member.file_range(), member.name())).or_default();
            names.push(String::from_utf8_lossy(symbol.name()).into_owned());
        }
        let members = archive.members().collect::<Result<Vec<_>, _>>()?;
        Ok(members.iter().map(|it| by_member.remove(&(it.file_range(), it.name())).unwrap_or_default()).collect())
    })
}

fn with_archive<T>(
    content: &Content,
    read: impl for<'a> FnOnce(ArchiveFile<'a, &'a ReadCache<ContentCursor>>) -> object::Result<T>,
) -> Parsed<T> {
    let cache = ReadCache::new(ContentCursor { content: content.clone(), position: 0 });
    ArchiveFile::parse(&cache).and_then(read).map_err(|_| Fault::Damaged("archive header"))
}

struct ContentCursor {
    content: Content,
    position: u64,
}

impl Read for ContentCursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let end = self.position.saturating_add(buffer.len() as u64);
        let bytes = self.content.read(self.position..end).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }
}

impl Seek for ContentCursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::End(offset) => self.content.len().saturating_add_signed(offset),
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}
