//! Reads a zip's entries.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use flate2::CrcReader;
use flate2::read::DeflateDecoder;

use super::folder::{EntryKind, ExtractedEntry, Folder};
use super::pipe::Pipe;
use super::zip_directory::{ZipDirectory, ZipDirectoryRecord};
use crate::base::error::{IoContext, Result};
use crate::base::scratch::Scratch;
use crate::store::fields::{Fields, malformed, read_range};

const STORED: u16 = 0;
const DEFLATED: u16 = 8;

/// The bits of a Unix mode that give a file's type, and two of their values.
const TYPE_BITS: u32 = 0o170_000;
const PLAIN_FILE: u32 = 0o100_000;
const SYMLINK: u32 = 0o120_000;
const LONGEST_LINK: u64 = 4096;

pub(super) fn unpack(mut raw: Pipe, folder: &mut Folder<'_>) -> Result<()> {
    // Beside the files, since the system's temporary folder may be small, or in memory.
    let scratch = Scratch::inside(folder.top())?;
    let path = scratch.path().join("archive.zip");
    let mut zip = File::create_new(&path).context("create", &path)?;
    let zip_size = io::copy(&mut raw, &mut zip).context("write", &path)?;

    let mut directory = ZipDirectory::find(&zip, zip_size).map_err(|error| folder.damaged(error))?;
    let mut unclaimed = zip_size;
    while let Some(record) = directory.next_record().map_err(|error| folder.damaged(error))? {
        // Entries that share their data could keep us busy for ever without writing a byte.
        unclaimed =
            unclaimed.checked_sub(record.compressed_size).ok_or_else(|| folder.damaged("its entries overlap"))?;
        let mut contents = CrcReader::new(open(&zip, &record).map_err(|error| folder.damaged(error))?);
        let entry = describe(&record, &mut contents).map_err(|error| folder.damaged(error))?;
        folder.add(&entry, &mut contents)?;
        if contents.crc().sum() != record.crc {
            return Err(folder.damaged(format!("`{}` has the wrong checksum", record.name)));
        }
    }
    Ok(())
}

fn open<'a>(mut zip: &'a File, record: &ZipDirectoryRecord) -> io::Result<Box<dyn Read + 'a>> {
    // The entry's own header ends in the sizes of a name and of extra fields, which stand before the data.
    let header = read_range(zip, record.offset, 30)?;
    let mut sizes = Fields(&header[26..]);
    zip.seek(SeekFrom::Current(i64::from(sizes.u16()?) + i64::from(sizes.u16()?)))?;
    let data = zip.take(record.compressed_size);
    match record.method {
        STORED => Ok(Box::new(data)),
        DEFLATED => Ok(Box::new(DeflateDecoder::new(data))),
        _ => Err(malformed("an entry is compressed with another method than deflate")),
    }
}

fn describe(record: &ZipDirectoryRecord, contents: &mut dyn Read) -> io::Result<ExtractedEntry> {
    // Some of Windows' own tools write backslashes.
    let name = record.name.replace('\\', "/");
    let kind = match record.mode & TYPE_BITS {
        _ if name.ends_with('/') => EntryKind::Folder,
        0 | PLAIN_FILE => EntryKind::File { mode: record.mode, modified: record.modified },
        SYMLINK => EntryKind::Symlink(io::read_to_string(contents.take(LONGEST_LINK))?.into()),
        _ => EntryKind::Special,
    };
    // A link's target is stored as its contents. As in a tar, it does not count toward the size.
    let size = if matches!(kind, EntryKind::Symlink(_)) { 0 } else { record.size };
    Ok(ExtractedEntry { path: name.into(), size, kind })
}
