//! Unpacks an archive that nobody has vouched for yet.

mod folder;
mod pipe;

use std::fs;
use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::SyncSender;

use self::folder::unpack;
use self::pipe::{Pipe, pump};
use crate::base::digest::Sha256;
use crate::base::error::{Error, IoContext, Result};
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
    read.context("read", name)?;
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

/// The one folder that an archive was packed from, or `unpacked` itself if it has several entries at its top.
pub(crate) fn top_folder(unpacked: &Path) -> PathBuf {
    let entries: Vec<fs::DirEntry> = fs::read_dir(unpacked).into_iter().flatten().flatten().take(2).collect();
    match &entries[..] {
        [only] if only.file_type().is_ok_and(|kind| kind.is_dir()) => only.path(),
        _ => unpacked.to_owned(),
    }
}
