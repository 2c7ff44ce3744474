//! Reads a zip's entries.

use std::fs::File;
use std::io::{self, BufReader, Read};

use zip::ZipArchive;
use zip::extra_fields::ExtraField;
use zip::read::ZipFile;

use super::folder::{EntryKind, ExtractedEntry, Folder};
use super::pipe::Pipe;
use crate::base::error::{IoContext, Result};
use crate::base::scratch::Scratch;

/// The bits of a Unix mode that give a file's type, and two of their values.
const TYPE_BITS: u32 = 0o170_000;
const PLAIN_FILE: u32 = 0o100_000;
const SYMLINK: u32 = 0o120_000;
const LONGEST_LINK: u64 = 4096;

type ZipMember<'a> = ZipFile<'a, BufReader<File>>;

pub(super) fn unpack(mut raw: Pipe, folder: &mut Folder<'_>) -> Result<()> {
    // Beside the files, since the system's temporary folder may be small, or in memory.
    let scratch = Scratch::inside(folder.top())?;
    let path = scratch.path().join("archive.zip");
    let mut file = File::create_new(&path).context("create", &path)?;
    io::copy(&mut raw, &mut file).context("write", &path)?;

    let mut zip = ZipArchive::new(BufReader::new(file)).map_err(|error| folder.damaged(error))?;
    // The zip crate would give only one of the two.
    if zip.has_duplicate_names() {
        return Err(folder.damaged("two entries have one name"));
    }
    // Entries that share their data could keep us busy for ever without writing a byte.
    if zip.has_overlapping_files().map_err(|error| folder.damaged(error))? {
        return Err(folder.damaged("its entries overlap"));
    }
    for index in 0..zip.len() {
        let mut member = zip.by_index(index).map_err(|error| folder.damaged(error))?;
        let entry = describe(&mut member).map_err(|error| folder.damaged(error))?;
        folder.add(&entry, &mut member)?;
    }
    Ok(())
}

fn describe(member: &mut ZipMember<'_>) -> io::Result<ExtractedEntry> {
    // A name that is not UTF-8 is read as code page 437. Some of Windows' own tools write backslashes.
    let name = member.name()?.replace('\\', "/");
    let mode = member.unix_mode().unwrap_or(0);
    let kind = match mode & TYPE_BITS {
        _ if name.ends_with('/') => EntryKind::Folder,
        0 | PLAIN_FILE => EntryKind::File { mode, modified: modified(member).unwrap_or(0) },
        SYMLINK => EntryKind::Symlink(io::read_to_string(member.take(LONGEST_LINK))?.into()),
        _ => EntryKind::Special,
    };
    // A link's target is stored as its contents. As in a tar, it does not count toward the size.
    let size = if matches!(kind, EntryKind::Symlink(_)) { 0 } else { member.size() };
    Ok(ExtractedEntry { path: name.into(), size, kind })
}

/// In seconds since 1970. A zip's own time has no zone, and is taken as UTC.
fn modified(member: &ZipMember<'_>) -> Option<u64> {
    let unix_time = member.extra_data_fields().find_map(|field| match field {
        ExtraField::ExtendedTimestamp(times) => times.mod_time(),
        _ => None,
    });
    if let Some(seconds) = unix_time {
        return Some(seconds.into());
    }
    let time = time::PrimitiveDateTime::try_from(member.last_modified()?).ok()?;
    time.assume_utc().unix_timestamp().try_into().ok()
}
