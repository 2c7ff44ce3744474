//! Unpacks an archive that nobody has vouched for yet.
//!
//! Three threads work side by side, so that a download is unpacked by the time it ends:
//!
//! ```text
//! read and hash ──pipe──> decompress ──pipe──> parse the tar, and write through `Folder`
//! ```
//!
//! A zip has its table of contents at its end, so it goes to a temporary file first. Every guard is in
//! [`folder::Folder`], which both formats write through.

#[cfg(all(unix, any(test, fuzzing)))]
pub(crate) mod exercise;
mod folder;
mod pipe;
mod tar_entries;
mod zip_entries;

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};
use std::thread::{self, ScopedJoinHandle};

use self::folder::Folder;
use self::pipe::{Pipe, Pumped, Sender, pump};
use crate::base::digest::Sha256;
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::format::Compression;

/// The bytes in an archive's files, and the number of its entries.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    pub bytes: u64,
    pub entries: u64,
}

impl Extent {
    /// The limit where no index states one.
    pub(crate) const LIMIT: Self = Self { bytes: 64 << 30, entries: 2_000_000 };
}

pub(crate) struct Extracted {
    pub sha256: String,
    pub size: u64,
    pub extent: Extent,
    /// `None` for a format that sdkpack does not write.
    pub compression: Option<Compression>,
    pub unwritten: Unwritten,
}

/// The size and the digest of each file that was left empty, by its whole path.
type Unwritten = HashMap<PathBuf, (u64, blake3::Hash)>;

/// What an archive's first bytes say that it is.
#[derive(Clone, Copy)]
enum ArchiveFormat {
    Tar,
    TarGz,
    TarZst,
    TarXz,
    Zip,
}

impl ArchiveFormat {
    fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::TarGz),
            // The second is a skippable frame.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::TarZst),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::TarXz),
            [b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            _ if start.get(257..262) == Some(b"ustar") => Some(Self::Tar),
            _ => None,
        }
    }

    fn compression(self) -> Option<Compression> {
        match self {
            Self::Tar | Self::TarXz => None,
            Self::TarGz => Some(Compression::Gzip),
            Self::TarZst => Some(Compression::Zstd),
            Self::Zip => Some(Compression::Zip),
        }
    }
}

/// Other formats in which SDKs are published. Such a file is not damaged.
fn name_of_other_format(start: &[u8]) -> Option<&'static str> {
    const SIGNATURES: [(&[u8], &str); 9] = [
        (b"BZh", "bzip2"),
        (b"7z\xbc\xaf", "7z"),
        (b"\x04\x22\x4d\x18", "lz4"),
        (b"LZIP", "lzip"),
        (b"\x5d\0\0", "lzma"),
        (b"Rar!", "rar"),
        (b"!<arch>", "ar or deb"),
        (b"\xed\xab\xee\xdb", "rpm"),
        (b"xar!", "xar or pkg"),
    ];
    SIGNATURES.iter().find(|(signature, _)| start.starts_with(signature)).map(|(_, name)| *name)
}

/// Hashes `source` and unpacks it into `into`. `name` is for messages.
/// If a digest is `expected`, a wrong one is the error that counts.
pub(crate) fn extract(
    source: impl Read + Send,
    name: &str,
    into: &Path,
    limit: Extent,
    expected: Option<&str>,
) -> Result<Extracted> {
    extract_some(source, name, into, limit, expected, |_| true)
}

/// As [`extract`], but a file for which `is_written` does not hold is only hashed, and stays empty.
pub(crate) fn extract_some(
    source: impl Read + Send,
    name: &str,
    into: &Path,
    limit: Extent,
    expected: Option<&str>,
    is_written: fn(&Path) -> bool,
) -> Result<Extracted> {
    let mut source = Sha256::new(source);
    let mut folder = Folder::new(into, name, limit, expected.is_some(), is_written);
    let (sender, raw) = Pipe::new();
    let (read, unpacked) = thread::scope(|scope| {
        let reader = scope.spawn(|| send_and_drain(&mut source, sender));
        let unpacked = unpack(raw, &mut folder);
        (join(reader), unpacked)
    });
    read.context("read", name)?;

    let (sha256, size) = source.finish();
    if let Some(expected) = expected.filter(|expected| *expected != sha256) {
        return Err(Finding::error(Code::WrongDigest, format!("{name} has the wrong SHA-256 digest"))
            .note(format!("expected {expected}"))
            .note(format!("got      {sha256} ({size} bytes)"))
            .fix("get the file again; if it stays wrong, it was changed or damaged after the digest was taken")
            .rejected());
    }
    let compression = unpacked?.compression();
    let (extent, unwritten) = folder.finish()?;
    Ok(Extracted { sha256, size, extent, compression, unwritten })
}

/// Reads to the end even if unpacking stops early, since the digest needs every byte.
fn send_and_drain(source: &mut dyn Read, sender: Sender) -> io::Result<()> {
    if pump(source, &sender)? == Pumped::UntilRefused {
        io::copy(source, &mut io::sink())?;
    }
    Ok(())
}

fn unpack(mut raw: Pipe, folder: &mut Folder<'_>) -> Result<ArchiveFormat> {
    let start = raw.fill_buf().map_err(|error| folder.damaged(error))?;
    let format = ArchiveFormat::of(start).ok_or_else(|| folder.unknown_format(name_of_other_format(start)))?;
    match format {
        ArchiveFormat::Tar => tar_entries::unpack(raw, folder)?,
        ArchiveFormat::TarGz => unpack_compressed_tar(raw, gunzip, folder)?,
        ArchiveFormat::TarZst => unpack_compressed_tar(raw, unzstd, folder)?,
        ArchiveFormat::TarXz => unpack_compressed_tar(raw, unxz, folder)?,
        ArchiveFormat::Zip => zip_entries::unpack(raw, folder)?,
    }
    Ok(format)
}

type Decompress = fn(Pipe, Sender) -> io::Result<()>;

fn unpack_compressed_tar(raw: Pipe, decompress: Decompress, folder: &mut Folder<'_>) -> Result<()> {
    let (sender, plain) = Pipe::new();
    thread::scope(|scope| {
        let decoder = scope.spawn(move || decompress(raw, sender));
        let unpacked = tar_entries::unpack(plain, folder);
        // When the decoder fails, the tar only seems to be cut off, so the decoder's error is the cause.
        join(decoder).map_err(|error| folder.damaged(error))?;
        unpacked
    })
}

fn gunzip(mut raw: Pipe, sender: Sender) -> io::Result<()> {
    // Some tars pad their output with zeros after the last member.
    while raw.fill_buf()?.first().is_some_and(|byte| *byte != 0) {
        let mut member = flate2::bufread::GzDecoder::new(&mut raw);
        if pump(&mut member, &sender)? == Pumped::UntilRefused {
            break;
        }
    }
    Ok(())
}

fn unzstd(raw: Pipe, sender: Sender) -> io::Result<()> {
    let mut decoder = zstd::Decoder::with_buffer(raw)?;
    decoder.window_log_max(30)?;
    pump(&mut decoder, &sender)?;
    Ok(())
}

fn unxz(raw: Pipe, sender: Sender) -> io::Result<()> {
    const MEMORY_IN_KIB: u32 = 1 << 20;
    pump(&mut lzma_rust2::XzReader::new_mem_limit(raw, true, MEMORY_IN_KIB), &sender)?;
    Ok(())
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// The one folder that an archive was packed from, or `unpacked` itself if it has several entries at its top.
pub(crate) fn top_folder(unpacked: &Path) -> PathBuf {
    let Ok(entries) = fs::read_dir(unpacked) else { return unpacked.to_owned() };
    let first_two: Vec<fs::DirEntry> = entries.flatten().take(2).collect();
    match &first_two[..] {
        [only] if only.file_type().is_ok_and(|kind| kind.is_dir()) => only.path(),
        _ => unpacked.to_owned(),
    }
}
