//! The records of a zip file, as PKWARE's APPNOTE lays them out. Zip64's wide fields are used only where needed.

use crate::archive::entries::ArchiveEntry;
use crate::content::Item;

/// What a narrow field holds when the value is in a Zip64 field.
const SEE_ZIP64: u32 = u32::MAX;
/// The local header must choose Zip64 before the compressed size is known, and deflate can grow a file a little.
const ZIP64_FROM_SIZE: u64 = 0xf000_0000;

const VERSION_DEFLATE: u16 = 20;
const VERSION_ZIP64: u16 = 45;
/// Readers take permissions and symlinks only from an archive that says it was made on Unix.
const MADE_ON_UNIX: u16 = 3 << 8 | VERSION_ZIP64;

const FLAG_HAS_DESCRIPTOR: u16 = 1 << 3;
const FLAG_UTF8_NAME: u16 = 1 << 11;

const ZIP64_FIELD: u16 = 1;
const UNIX_TIME_FIELD: u16 = 0x5455;

/// 1980-01-01, the first day that a zip's own time field can hold.
const DOS_EPOCH: u64 = 315_532_800;

#[derive(Clone, Copy)]
pub(super) enum Method {
    Stored = 0,
    Deflated = 8,
}

/// What is known of an entry once its data is written.
#[derive(Clone, Copy)]
pub(super) struct Data {
    pub crc: u32,
    pub compressed_size: u64,
    pub size: u64,
}

impl Data {
    pub(super) const IN_DESCRIPTOR: Self = Self { crc: 0, compressed_size: 0, size: 0 };
}

/// What is known of an entry before its data is written.
pub(super) struct ZipHeader<'a> {
    pub method: Method,
    name: &'a str,
    /// The Unix mode in the high half, and DOS attributes in the low one.
    attributes: u32,
    time: u64,
    is_huge: bool,
}

impl<'a> ZipHeader<'a> {
    pub(super) fn of(entry: &'a ArchiveEntry<'_>, method: Method) -> Self {
        const DOS_FOLDER: u32 = 0x10;
        let kind = match entry.item {
            Item::Folder => 0o040_000 << 16 | DOS_FOLDER,
            Item::Symlink(_) => 0o120_000 << 16,
            Item::Copy { .. } | Item::Text(_) | Item::Binary { .. } => 0o100_000 << 16,
        };
        Self {
            method,
            name: &entry.path,
            attributes: kind | entry.permissions() << 16,
            // A zip's clock ticks every two seconds, and times that differ must still differ.
            time: entry.time.max(DOS_EPOCH) + 2 * entry.extra_seconds(),
            is_huge: entry.size() >= ZIP64_FROM_SIZE,
        }
    }

    pub(super) fn local(&self, data: Data) -> Vec<u8> {
        let wide_fields = if self.is_huge { vec![data.size, data.compressed_size] } else { Vec::new() };
        let extra = self.extra_fields(&wide_fields);
        let record = self.common_fields(ZipRecord::new(b"PK\x03\x04"), data, !wide_fields.is_empty(), &extra);
        record.bytes(self.name.as_bytes()).bytes(&extra).0
    }

    pub(super) fn descriptor(&self, data: Data) -> Vec<u8> {
        let record = ZipRecord::new(b"PK\x07\x08").u32(data.crc);
        if self.is_huge {
            record.u64(data.compressed_size).u64(data.size).0
        } else {
            record.u32(data.compressed_size as u32).u32(data.size as u32).0
        }
    }

    /// `offset` is that of the local header.
    pub(super) fn central(&self, data: Data, offset: u64) -> Vec<u8> {
        let is_zip64 = self.is_huge || offset >= SEE_ZIP64.into();
        let wide_fields = if is_zip64 { vec![data.size, data.compressed_size, offset] } else { Vec::new() };
        let extra = self.extra_fields(&wide_fields);
        self.common_fields(ZipRecord::new(b"PK\x01\x02").u16(MADE_ON_UNIX), data, is_zip64, &extra)
            .u16(0) // The comment's length
            .u16(0) // The disk
            .u16(0) // Internal attributes
            .u32(self.attributes)
            .u32(narrow(offset, is_zip64))
            .bytes(self.name.as_bytes())
            .bytes(&extra)
            .0
    }

    /// Appends the fields that the local and the central header share.
    fn common_fields(&self, record: ZipRecord, data: Data, is_zip64: bool, extra: &[u8]) -> ZipRecord {
        let flags = match self.method {
            Method::Stored => FLAG_UTF8_NAME,
            Method::Deflated => FLAG_UTF8_NAME | FLAG_HAS_DESCRIPTOR,
        };
        record
            .u16(if is_zip64 { VERSION_ZIP64 } else { VERSION_DEFLATE })
            .u16(flags)
            .u16(self.method as u16)
            .u32(dos_time(self.time))
            .u32(data.crc)
            .u32(narrow(data.compressed_size, is_zip64))
            .u32(narrow(data.size, is_zip64))
            .u16(self.name.len() as u16)
            .u16(extra.len() as u16)
    }

    /// The time once more, since the DOS one has no time zone, and any of Zip64's fields.
    fn extra_fields(&self, wide_fields: &[u64]) -> Vec<u8> {
        const HAS_MODIFICATION_TIME: u8 = 1;
        let time = ZipRecord::new(&[HAS_MODIFICATION_TIME]).u32(self.time as u32).0;
        let mut record = ZipRecord::new(&[]).extra_field(UNIX_TIME_FIELD, &time);
        if !wide_fields.is_empty() {
            let values: Vec<u8> = wide_fields.iter().flat_map(|value| value.to_le_bytes()).collect();
            record = record.extra_field(ZIP64_FIELD, &values);
        }
        record.0
    }
}

fn narrow(value: u64, is_zip64: bool) -> u32 {
    if is_zip64 { SEE_ZIP64 } else { value as u32 }
}

/// What follows the central directory, which has `entries` headers and lies at `offset`.
pub(super) fn end(entries: u64, offset: u64, size: u64) -> Vec<u8> {
    let is_zip64 = entries >= u16::MAX.into() || offset + size >= SEE_ZIP64.into();
    let narrow_entries = u16::try_from(entries).unwrap_or(u16::MAX);
    let end = ZipRecord::new(b"PK\x05\x06")
        .u32(0) // This disk, and the directory's
        .u16(narrow_entries) // On this disk
        .u16(narrow_entries)
        .u32(narrow(size, is_zip64))
        .u32(narrow(offset, is_zip64))
        .u16(0); // The comment's length
    if !is_zip64 {
        return end.0;
    }
    let wide_end = ZipRecord::new(b"PK\x06\x06")
        .u64(44) // The length of the fields that follow
        .u16(MADE_ON_UNIX)
        .u16(VERSION_ZIP64)
        .u64(0) // This disk, and the directory's
        .u64(entries) // On this disk
        .u64(entries)
        .u64(size)
        .u64(offset);
    let locator = ZipRecord::new(b"PK\x06\x07")
        .u32(0) // The disk of the wide end
        .u64(offset + size)
        .u32(1); // The number of disks
    [wide_end.0, locator.0, end.0].concat()
}

/// Seconds since 1970 as a DOS date in the high half and a DOS time in the low one, in UTC.
fn dos_time(seconds: u64) -> u32 {
    const DAY: u64 = 24 * 60 * 60;
    let mut days = (seconds - DOS_EPOCH) / DAY;
    let mut months = 0;
    while days >= days_in_month(months) {
        days -= days_in_month(months);
        months += 1;
    }
    let date = (months / 12) << 9 | (months % 12 + 1) << 5 | (days + 1);
    let of_day = seconds % DAY;
    let clock = (of_day / 3600) << 11 | (of_day / 60 % 60) << 5 | (of_day % 60 / 2);
    (date << 16 | clock) as u32
}

fn days_in_month(months_since_1980: u64) -> u64 {
    let year = 1980 + months_since_1980 / 12;
    // The only century that a DOS date can reach is no leap year.
    let february = if year.is_multiple_of(4) && year != 2100 { 29 } else { 28 };
    [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][(months_since_1980 % 12) as usize]
}

/// Little-endian fields, one after another.
struct ZipRecord(Vec<u8>);

impl ZipRecord {
    fn new(start: &[u8]) -> Self {
        Self(start.to_vec())
    }

    fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    fn u16(self, value: u16) -> Self {
        self.bytes(&value.to_le_bytes())
    }

    fn u32(self, value: u32) -> Self {
        self.bytes(&value.to_le_bytes())
    }

    fn u64(self, value: u64) -> Self {
        self.bytes(&value.to_le_bytes())
    }

    fn extra_field(self, id: u16, value: &[u8]) -> Self {
        self.u16(id).u16(value.len() as u16).bytes(value)
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Seek, SeekFrom, Write};

    use super::*;

    #[test]
    fn times_are_those_of_the_calendar() {
        for (seconds, expected) in [
            (DOS_EPOCH, (1980, 1, 1, 0, 0, 0)),
            (951_868_799, (2000, 2, 29, 23, 59, 58)),
            (1_700_000_000, (2023, 11, 14, 22, 13, 20)),
            (u32::MAX.into(), (2106, 2, 7, 6, 28, 14)),
        ] {
            let both = dos_time(seconds);
            let time = zip::DateTime::try_from_msdos((both >> 16) as u16, both as u16).unwrap();
            assert_eq!((time.year(), time.month(), time.day(), time.hour(), time.minute(), time.second()), expected);
        }
    }

    /// The file is sparse, and its entries start beyond 4 GiB.
    #[test]
    fn many_entries_at_large_offsets_are_read_back() {
        const ENTRIES: u64 = 66_000;
        const START: u64 = 5 << 30;
        let item = Item::Text("text".to_owned());
        let data = Data { crc: crc32fast::hash(b"text"), compressed_size: 4, size: 4 };
        let mut body = Vec::new();
        let mut directory = Vec::new();
        for index in 0..ENTRIES {
            let entry = ArchiveEntry { path: index.to_string(), item: &item, time: 0, is_metadata: false };
            let header = ZipHeader::of(&entry, Method::Stored);
            directory.extend(header.central(data, START + body.len() as u64));
            body.extend(header.local(data));
            body.extend(b"text");
        }
        let end = end(ENTRIES, START + body.len() as u64, directory.len() as u64);
        let mut file = tempfile::tempfile().unwrap();
        file.seek(SeekFrom::Start(START)).unwrap();
        file.write_all(&[body, directory, end].concat()).unwrap();

        let mut archive = zip::ZipArchive::new(std::io::BufReader::new(file)).unwrap();
        assert_eq!(archive.len() as u64, ENTRIES);
        let mut text = String::new();
        archive.by_name("65999").unwrap().read_to_string(&mut text).unwrap();
        assert_eq!(text, "text");
    }
}
