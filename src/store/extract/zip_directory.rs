//! Reads the table of contents at a zip's end, as PKWARE's APPNOTE lays it out.

use std::fs::File;
use std::io;

use crate::store::fields::{Fields, malformed, read_range};

const END_SIGNATURE: &[u8] = b"PK\x05\x06";
const ZIP64_LOCATOR_SIGNATURE: &[u8] = b"PK\x06\x07";
const RECORD_SIGNATURE: &[u8] = b"PK\x01\x02";
const END_SIZE: u64 = 22;
const ZIP64_LOCATOR_SIZE: u64 = 20;
const RECORD_SIZE: u64 = 46;

const MADE_ON_UNIX: u16 = 3;
const ENCRYPTED: u16 = 1;
const EXTRA_ZIP64: u16 = 1;
const EXTRA_UNIX_TIMES: u16 = 0x5455;

/// What the directory says of one entry.
pub(super) struct ZipDirectoryRecord {
    pub name: String,
    /// Zero if the archive was not made on Unix.
    pub mode: u32,
    /// In seconds since 1970.
    pub modified: u64,
    pub method: u16,
    pub crc: u32,
    pub size: u64,
    pub compressed_size: u64,
    /// Of the entry's own header, which its data follows.
    pub offset: u64,
}

pub(super) struct ZipDirectory<'a> {
    zip: &'a File,
    next_offset: u64,
    records_left: u64,
}

impl<'a> ZipDirectory<'a> {
    pub(super) fn find(zip: &'a File, zip_size: u64) -> io::Result<Self> {
        // A comment may follow the end record.
        let tail_size = zip_size.min(ZIP64_LOCATOR_SIZE + END_SIZE + u64::from(u16::MAX));
        let tail = read_range(zip, zip_size - tail_size, tail_size)?;
        let end_at = tail.windows(END_SIZE as usize).rposition(|window| window.starts_with(END_SIGNATURE));
        let (before_end, end) = tail.split_at(end_at.ok_or_else(|| malformed("it has no table of contents"))?);

        let locator = &before_end[before_end.len().saturating_sub(ZIP64_LOCATOR_SIZE as usize)..];
        if let Some(locator) = locator.strip_prefix(ZIP64_LOCATOR_SIGNATURE) {
            return Self::of_zip64(zip, Fields(locator));
        }
        let mut end = Fields(end);
        let _signature_and_disks = end.bytes(10)?;
        let records_left = end.u16()?.into();
        let _directory_size = end.u32()?;
        Ok(Self { zip, next_offset: end.u32()?.into(), records_left })
    }

    fn of_zip64(zip: &'a File, mut locator: Fields<'_>) -> io::Result<Self> {
        let _disk = locator.u32()?;
        let end = read_range(zip, locator.u64()?, 56)?;
        let mut end = Fields(&end);
        let _signature_versions_and_disks = end.bytes(32)?;
        let records_left = end.u64()?;
        let _directory_size = end.u64()?;
        Ok(Self { zip, next_offset: end.u64()?, records_left })
    }

    pub(super) fn next_record(&mut self) -> io::Result<Option<ZipDirectoryRecord>> {
        if self.records_left == 0 {
            return Ok(None);
        }
        let fixed = read_range(self.zip, self.next_offset, RECORD_SIZE)?;
        let mut fixed = Fields(fixed.strip_prefix(RECORD_SIGNATURE).ok_or_else(|| malformed("a record is missing"))?);
        let made_on = fixed.u16()? >> 8;
        let _version_needed = fixed.u16()?;
        if fixed.u16()? & ENCRYPTED != 0 {
            return Err(malformed("it is encrypted"));
        }
        let method = fixed.u16()?;
        let dos_time = DosTime { time: fixed.u16()?, date: fixed.u16()? };
        let crc = fixed.u32()?;
        let compressed_size = fixed.u32()?;
        let size = fixed.u32()?;
        let name_size = fixed.u16()?;
        let extras_size = fixed.u16()?;
        let comment_size = fixed.u16()?;
        let _disk_and_text_flag = fixed.bytes(4)?;
        let attributes = fixed.u32()?;
        let offset = fixed.u32()?;

        let rest_size = u64::from(name_size) + u64::from(extras_size) + u64::from(comment_size);
        let rest = read_range(self.zip, self.next_offset + RECORD_SIZE, rest_size)?;
        let mut rest = Fields(&rest);
        let name = str::from_utf8(rest.bytes(name_size.into())?).map_err(|_| malformed("a name is not UTF-8"))?;
        let extras = rest.bytes(extras_size.into())?;
        self.next_offset += RECORD_SIZE + rest_size;
        self.records_left -= 1;

        // A number that does not fit is in the Zip64 field, in the order in which they are widened below.
        let mut zip64 = Fields(extra(extras, EXTRA_ZIP64).unwrap_or_default());
        let mut widened = |number: u32| if number == u32::MAX { zip64.u64() } else { Ok(number.into()) };
        Ok(Some(ZipDirectoryRecord {
            name: name.to_owned(),
            mode: if made_on == MADE_ON_UNIX { attributes >> 16 } else { 0 },
            modified: unix_time(extras).unwrap_or_else(|| dos_time.seconds_as_utc()),
            method,
            crc,
            size: widened(size)?,
            compressed_size: widened(compressed_size)?,
            offset: widened(offset)?,
        }))
    }
}

/// The body of the extra field with this id.
fn extra(extras: &[u8], wanted: u16) -> Option<&[u8]> {
    let mut extras = Fields(extras);
    loop {
        let id = extras.u16().ok()?;
        let size = extras.u16().ok()?;
        let body = extras.bytes(size.into()).ok()?;
        if id == wanted {
            return Some(body);
        }
    }
}

fn unix_time(extras: &[u8]) -> Option<u64> {
    let mut times = Fields(extra(extras, EXTRA_UNIX_TIMES)?);
    let has_modified_time = times.u8().ok()? & 1 != 0;
    times.u32().ok().filter(|_| has_modified_time).map(u64::from)
}

/// A zip's own time, which has no zone.
struct DosTime {
    time: u16,
    date: u16,
}

impl DosTime {
    fn seconds_as_utc(&self) -> u64 {
        const DAYS_IN_MONTH: [u64; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
        let is_leap = |year: u16| year.is_multiple_of(4) && year != 2100;
        let year = 1980 + (self.date >> 9);
        let month = (self.date >> 5) & 0xf;
        let day = self.date & 0x1f;

        let whole_years: u64 = (1970..year).map(|year| 365 + u64::from(is_leap(year))).sum();
        let whole_months: u64 = DAYS_IN_MONTH.iter().take(month.saturating_sub(1).into()).sum();
        let leap_day = u64::from(is_leap(year) && month > 2);
        let days = whole_years + whole_months + leap_day + u64::from(day.saturating_sub(1));
        let hours = days * 24 + u64::from(self.time >> 11);
        let minutes = hours * 60 + u64::from((self.time >> 5) & 0x3f);
        minutes * 60 + u64::from(self.time & 0x1f) * 2
    }
}
