//! Unpacks an archive that nobody has vouched for yet. Nothing may land outside the folder.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, UNIX_EPOCH};

use tar::EntryType;

use crate::digest::Sha256;
use crate::error::{Error, IoContext, Result};
use crate::finding::{Code, Finding};
use crate::format::Compression;

const CHUNK: usize = 256 << 10;
/// The tar crate holds long names and PAX records in memory, so those get a limit of their own.
const BETWEEN_FILES: u64 = 4 << 20;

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
    pub compression: Option<Compression>,
}

/// Hashes, decompresses and unpacks `source` into `into`, each on a thread of its own.
/// `name` is for messages. If a digest is `expected`, a wrong one is the error that counts.
pub(crate) fn extract(
    source: impl Read + Send,
    name: &str,
    into: &Path,
    limit: Extent,
    expected: Option<&str>,
) -> Result<Extracted> {
    let mut source = Sha256::new(source);
    let (raw_sender, raw) = Pipe::new();
    let (plain_sender, plain) = Pipe::new();
    let (read, compression, unpacked) = std::thread::scope(|scope| {
        let reader = scope.spawn(|| {
            pump(&mut source, &raw_sender)?;
            drop(raw_sender);
            io::copy(&mut source, &mut io::sink())
        });
        let decoder = scope.spawn(|| decompress(raw, plain_sender));
        let unpacked = unpack(plain, name, into, limit);
        (join(reader), join(decoder), unpacked)
    });
    read.doing("read", name)?;
    let (sha256, size) = source.finish();
    if let Some(expected) = expected.filter(|expected| *expected != sha256) {
        return Err(Finding::error(Code::WrongDigest, format!("{name} has the wrong SHA-256 digest"))
            .note(format!("expected {expected}"))
            .note(format!("got      {sha256} ({size} bytes)"))
            .fix("get the file again; if it stays wrong, it was changed or damaged after the digest was taken")
            .rejected());
    }
    let compression = compression.map_err(|error| damaged(name, &error))?;
    Ok(Extracted { sha256, size, extent: unpacked?, compression })
}

fn join<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn damaged(name: &str, cause: &dyn std::fmt::Display) -> Error {
    Finding::error(Code::BadArchive, format!("{name} is damaged, cut off or not a tar archive: {cause}"))
        .fix("get the file again; sdkpack reads tar, tar.gz and tar.zst")
        .rejected()
}

/// Bytes from another thread.
struct Pipe {
    chunks: Receiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

impl Pipe {
    fn new() -> (SyncSender<Vec<u8>>, Self) {
        let (sender, chunks) = sync_channel(16);
        (sender, Self { chunks, current: io::Cursor::default() })
    }
}

impl BufRead for Pipe {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.current.fill_buf()?.is_empty() {
            self.current = io::Cursor::new(self.chunks.recv().unwrap_or_default());
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.current.consume(amount);
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.current.read(buffer)
    }
}

/// Sends all of `source`, or as much as the other end takes. Says whether that was all.
fn pump(source: &mut dyn Read, sender: &SyncSender<Vec<u8>>) -> io::Result<bool> {
    loop {
        let mut chunk = vec![0; CHUNK];
        let mut filled = 0;
        while filled < CHUNK {
            match source.read(&mut chunk[filled..])? {
                0 => break,
                length => filled += length,
            }
        }
        chunk.truncate(filled);
        if filled == 0 || sender.send(chunk).is_err() {
            return Ok(filled == 0);
        }
    }
}

fn decompress(mut raw: Pipe, sender: SyncSender<Vec<u8>>) -> io::Result<Option<Compression>> {
    match raw.fill_buf()? {
        [0x1f, 0x8b, ..] => {
            // Some tars pad their output with zeros after the last member.
            while raw.fill_buf()?.first().is_some_and(|byte| *byte != 0) {
                if !pump(&mut flate2::bufread::GzDecoder::new(&mut raw), &sender)? {
                    break;
                }
            }
            Ok(Some(Compression::Gzip))
        }
        // The second is a skippable frame.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::with_buffer(raw)?;
            decoder.window_log_max(30)?;
            pump(&mut decoder, &sender).map(|_| Some(Compression::Zstd))
        }
        start if start.get(257..262) == Some(b"ustar") => pump(&mut raw, &sender).map(|_| None),
        _ => Err(io::Error::other("it starts like none of them")),
    }
}

/// A reader that fails once it has given `left` bytes.
struct Metered<'a> {
    inner: Pipe,
    left: &'a Cell<u64>,
}

impl Read for Metered<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        let left = self.left.get().checked_sub(length as u64);
        self.left.set(left.ok_or_else(|| io::Error::other("megabytes of it belong to no file"))?);
        Ok(length)
    }
}

fn unpack(plain: Pipe, name: &str, into: &Path, limit: Extent) -> Result<Extent> {
    let left = Cell::new(BETWEEN_FILES);
    let mut archive = tar::Archive::new(Metered { inner: plain, left: &left });
    let mut folder = Folder { top: into, name, made: HashSet::new() };
    let mut extent = Extent { bytes: 0, entries: 0 };
    for entry in archive.entries().map_err(|error| damaged(name, &error))? {
        let mut entry = entry.map_err(|error| damaged(name, &error))?;
        let spelled = entry.path().map_err(|error| damaged(name, &error))?.into_owned();
        extent = Extent { bytes: extent.bytes.saturating_add(entry.size()), entries: extent.entries + 1 };
        if extent.bytes > limit.bytes {
            return Err(folder.refuse(&spelled, &format!("takes it past the limit of {} bytes", limit.bytes)));
        }
        if extent.entries > limit.entries {
            return Err(folder.refuse(&spelled, &format!("takes it past the limit of {} entries", limit.entries)));
        }
        left.set(entry.size() + BETWEEN_FILES);
        folder.add(&spelled, &mut entry)?;
    }
    // The compressor's checksum comes after the end of the tar.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(|error| damaged(name, &error))?;
    Ok(extent)
}

struct Folder<'a> {
    top: &'a Path,
    name: &'a str,
    /// Relative paths that are known to be real folders.
    made: HashSet<PathBuf>,
}

impl Folder<'_> {
    fn refuse(&self, entry: &Path, why: &str) -> Error {
        Finding::error(Code::UnsafeArchive, format!("{}: the entry `{}` {why}", self.name, entry.display()))
            .fix("do not use this archive; pack it again")
            .rejected()
    }

    /// `spelled` as a path in the folder, below real folders only.
    fn place(&mut self, spelled: &Path) -> Result<PathBuf> {
        let path: PathBuf = spelled.components().filter(|part| *part != Component::CurDir).collect();
        if !path.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(self.refuse(spelled, "leaves the folder"));
        }
        self.make_folders(spelled, path.parent().unwrap_or(&path))?;
        Ok(path)
    }

    fn make_folders(&mut self, entry: &Path, path: &Path) -> Result<()> {
        let missing: Vec<&Path> =
            path.ancestors().take_while(|p| *p != Path::new("") && !self.made.contains(*p)).collect();
        for folder in missing.into_iter().rev() {
            let full = self.top.join(folder);
            match full.symlink_metadata() {
                Ok(found) if found.is_dir() => {}
                Ok(_) => return Err(self.refuse(entry, "goes through a link or a file")),
                Err(_) => fs::create_dir(&full).doing("create", &full)?,
            }
            self.made.insert(folder.to_owned());
        }
        Ok(())
    }

    fn add(&mut self, spelled: &Path, entry: &mut tar::Entry<'_, Metered<'_>>) -> Result<()> {
        let kind = entry.header().entry_type();
        if kind == EntryType::XGlobalHeader {
            return Ok(());
        }
        let path = self.place(spelled)?;
        let full = self.top.join(&path);
        let target = entry.link_name().ok().flatten().unwrap_or_default().into_owned();
        let made = match kind {
            EntryType::Directory => return self.make_folders(spelled, &path),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let mode = if entry.header().mode().unwrap_or(0) & 0o100 == 0 { 0o644 } else { 0o755 };
                match File::options().write(true).create_new(true).mode(mode).open(&full) {
                    Ok(file) => return self.fill(file, &full, entry),
                    Err(error) => Err(error),
                }
            }
            EntryType::Symlink if stays_inside(&path, &target) => symlink(&target, &full),
            EntryType::Symlink => return Err(self.refuse(spelled, "is a link that leaves the folder")),
            EntryType::Link => {
                let original = self.top.join(self.place(&target)?);
                if !original.symlink_metadata().is_ok_and(|found| found.is_file()) {
                    return Err(self.refuse(spelled, "is a hard link to no file of the archive"));
                }
                fs::hard_link(original, &full)
            }
            _ => return Err(self.refuse(spelled, "is a device or another special file")),
        };
        match made {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(self.refuse(spelled, "is there twice")),
            made => made.doing("create", &full),
        }
    }

    fn fill(&self, mut file: File, path: &Path, entry: &mut tar::Entry<'_, Metered<'_>>) -> Result<()> {
        let mut left = entry.size();
        let mut reader = BufReader::with_capacity(left.clamp(1, CHUNK as u64) as usize, entry);
        while left > 0 {
            let bytes = reader.fill_buf().map_err(|error| damaged(self.name, &error))?;
            if bytes.is_empty() {
                return Err(damaged(self.name, &"it ends inside a file"));
            }
            file.write_all(bytes).doing("write", path)?;
            let length = bytes.len();
            reader.consume(length);
            left -= length as u64;
        }
        // GCC tells equal `#pragma once` headers apart by their times.
        let seconds = reader.get_ref().header().mtime().unwrap_or(0).min(u32::MAX.into());
        file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).doing("write", path)
    }
}

/// Whether a symlink at `link` stays inside. `..` may only lead, where it climbs real folders:
/// after a name it could climb out of wherever another link went.
fn stays_inside(link: &Path, target: &Path) -> bool {
    let parts: Vec<Component<'_>> = target.components().filter(|part| *part != Component::CurDir).collect();
    let climbs = parts.iter().take_while(|part| **part == Component::ParentDir).count();
    climbs < link.components().count() && parts[climbs..].iter().all(|part| matches!(part, Component::Normal(_)))
}

/// The one folder that an archive was packed from, or `unpacked` itself if it has several entries at its top.
pub(crate) fn top_folder(unpacked: &Path) -> PathBuf {
    let entries: Vec<fs::DirEntry> = fs::read_dir(unpacked).into_iter().flatten().flatten().take(2).collect();
    match &entries[..] {
        [only] if only.file_type().is_ok_and(|kind| kind.is_dir()) => only.path(),
        _ => unpacked.to_owned(),
    }
}
