//! Reads a tar's entries.

use std::cell::Cell;
use std::io::{self, Read};
use std::path::PathBuf;

use tar::EntryType;

use super::folder::{EntryKind, ExtractedEntry, Folder};
use super::pipe::Pipe;
use crate::base::error::Result;

/// The tar crate holds long names and PAX records in memory, so those get a limit of their own.
const BYTES_BETWEEN_FILES: u64 = 4 << 20;

/// A reader that fails once it has used up its allowance of bytes.
struct Metered<'a> {
    inner: Pipe,
    allowance: &'a Cell<u64>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let left = self.allowance.get().checked_sub(length as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("megabytes of it belong to no file"))?);
        Ok(length)
    }
}

pub(super) fn unpack(plain: Pipe, folder: &mut Folder<'_>) -> Result<()> {
    let allowance = Cell::new(BYTES_BETWEEN_FILES);
    let mut archive = tar::Archive::new(Metered { inner: plain, allowance: &allowance });
    for member in archive.entries().map_err(|error| folder.damaged(error))? {
        let mut member = member.map_err(|error| folder.damaged(error))?;
        let entry = describe(&member).map_err(|error| folder.damaged(error))?;
        allowance.set(entry.size.saturating_add(BYTES_BETWEEN_FILES));
        folder.add(&entry, &mut member)?;
    }
    // The compressor's checksum comes after the end of the tar.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(|error| folder.damaged(error))?;
    Ok(())
}

fn describe(member: &tar::Entry<'_, Metered<'_>>) -> io::Result<ExtractedEntry> {
    let header = member.header();
    let link_target = || -> io::Result<PathBuf> { Ok(member.link_name()?.unwrap_or_default().into_owned()) };
    let kind = match header.entry_type() {
        EntryType::Directory => EntryKind::Folder,
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            EntryKind::File { mode: header.mode().unwrap_or(0), modified: header.mtime().unwrap_or(0) }
        }
        EntryType::Symlink => EntryKind::Symlink(link_target()?),
        EntryType::Link => EntryKind::HardLink(link_target()?),
        EntryType::XGlobalHeader => EntryKind::Comment,
        _ => EntryKind::Special,
    };
    Ok(ExtractedEntry { path: member.path()?.into_owned(), size: member.size(), kind })
}
