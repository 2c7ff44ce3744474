//! Reads a zip's entries.

use std::fs::File;
use std::io::{self, BufReader, Read};

use zip::read::ZipFile;
use zip::{DateTime, ExtraField, ZipArchive};

use super::folder::{Entry, Folder, Kind};
use super::pipe::Pipe;
use crate::base::error::{IoContext, Result};
use crate::base::scratch::Scratch;

const LONGEST_LINK: u64 = 4096;
/// The bits of a Unix mode that give a file's type, and their value for a plain file.
const TYPE_BITS: u32 = 0o170_000;
const PLAIN_FILE: u32 = 0o100_000;

type Member<'a> = ZipFile<'a, BufReader<File>>;

pub(super) fn unpack(mut raw: Pipe, folder: &mut Folder<'_>) -> Result<()> {
    // Beside the files, since the system's temporary folder may be small, or in memory.
    let scratch = Scratch::inside(folder.top())?;
    let path = scratch.path().join("archive.zip");
    let mut copy = File::create_new(&path).context("create", &path)?;
    io::copy(&mut raw, &mut copy).context("write", &path)?;

    let mut archive = ZipArchive::new(BufReader::new(copy)).map_err(|error| folder.damaged(error))?;
    // The zip crate would give only the last of them, where another program might take the first.
    if archive.has_duplicate_names() {
        return Err(folder.damaged("two of its entries have one name"));
    }
    for index in 0..archive.len() {
        let mut member = archive.by_index(index).map_err(|error| folder.damaged(error))?;
        let entry = describe(&mut member).map_err(|error| folder.damaged(error))?;
        folder.add(&entry, &mut member)?;
    }
    Ok(())
}

fn describe(member: &mut Member<'_>) -> io::Result<Entry> {
    // Some of Windows' own tools write backslashes.
    let name = member.name()?.replace('\\', "/");
    let mode = member.unix_mode().unwrap_or(0);
    let mut size = member.size();
    let kind = if name.ends_with('/') {
        Kind::Folder
    } else if member.is_symlink() {
        // A link's target is stored as its contents. As in a tar, it does not count toward the size.
        size = 0;
        Kind::Symlink(io::read_to_string(member.take(LONGEST_LINK))?.into())
    } else if matches!(mode & TYPE_BITS, 0 | PLAIN_FILE) {
        Kind::File { mode, modified: modified(member) }
    } else {
        Kind::Special
    };
    Ok(Entry { path: name.into(), size, kind })
}

/// In seconds since 1970.
fn modified(member: &Member<'_>) -> u64 {
    for field in member.extra_data_fields() {
        if let ExtraField::ExtendedTimestamp(times) = field
            && let Some(seconds) = times.mod_time()
        {
            return seconds.into();
        }
    }
    member.last_modified().map_or(0, seconds_as_utc)
}

/// A zip's own time has no zone.
fn seconds_as_utc(time: DateTime) -> u64 {
    const DAYS_IN_MONTH: [u64; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let is_leap = |year: u16| year % 4 == 0 && year != 2100;
    let whole_years: u64 = (1970..time.year()).map(|year| 365 + u64::from(is_leap(year))).sum();
    let whole_months: u64 = DAYS_IN_MONTH.iter().take(time.month().saturating_sub(1).into()).sum();
    let leap_day = u64::from(is_leap(time.year()) && time.month() > 2);
    let days = whole_years + whole_months + leap_day + u64::from(time.day().saturating_sub(1));
    let hours = days * 24 + u64::from(time.hour());
    let minutes = hours * 60 + u64::from(time.minute());
    minutes * 60 + u64::from(time.second())
}
