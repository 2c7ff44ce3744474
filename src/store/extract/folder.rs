//! Writes a tar's entries into a folder. Nothing may land outside it.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use tar::EntryType;

use super::pipe::{CHUNK, Pipe};
use super::{Extent, damaged};
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};

/// The tar crate holds long names and PAX records in memory, so those get a limit of their own.
const BETWEEN_FILES: u64 = 4 << 20;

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

pub(super) fn unpack(plain: Pipe, name: &str, into: &Path, limit: Extent) -> Result<Extent> {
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
                Err(_) => fs::create_dir(&full).context("create", &full)?,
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
            made => made.context("create", &full),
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
            file.write_all(bytes).context("write", path)?;
            let length = bytes.len();
            reader.consume(length);
            left -= length as u64;
        }
        // GCC tells equal `#pragma once` headers apart by their times.
        let seconds = reader.get_ref().header().mtime().unwrap_or(0).min(u32::MAX.into());
        file.set_modified(UNIX_EPOCH + Duration::from_secs(seconds)).context("write", path)
    }
}

/// Whether a symlink at `link` stays inside. `..` may only lead, where it climbs real folders:
/// after a name it could climb out of wherever another link went.
fn stays_inside(link: &Path, target: &Path) -> bool {
    let parts: Vec<Component<'_>> = target.components().filter(|part| *part != Component::CurDir).collect();
    let climbs = parts.iter().take_while(|part| **part == Component::ParentDir).count();
    climbs < link.components().count() && parts[climbs..].iter().all(|part| matches!(part, Component::Normal(_)))
}
