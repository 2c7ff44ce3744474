//! Writes an archive's entries into a folder. Nothing may land outside it, replace another entry or pass a limit.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::pipe::CHUNK;
use super::{Extent, Unwritten};
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};

const FORMATS: &str = "tar, tar.gz, tar.zst, tar.xz and zip";

/// One entry, as the archive states it.
pub(super) struct ExtractedEntry {
    pub path: PathBuf,
    pub size: u64,
    pub kind: EntryKind,
}

pub(super) enum EntryKind {
    Folder,
    /// `modified` is in seconds since 1970.
    File {
        mode: u32,
        modified: u64,
    },
    /// The target is relative to the link's folder.
    Symlink(PathBuf),
    /// The target is relative to the archive's top.
    HardLink(PathBuf),
    /// A record that stands for no file.
    Comment,
    /// A device, a pipe or the like.
    Special,
}

/// A symlink that is made as a hard link once its target is there, since Windows lets few users make symlinks.
struct LateLink {
    path: PathBuf,
    target: PathBuf,
}

pub(super) struct Folder<'a> {
    top: &'a Path,
    /// For messages.
    archive_name: &'a str,
    /// Whether its digest is checked. A wrong one is reported first, so any other fault was published.
    is_pinned: bool,
    limit: Extent,
    extent: Extent,
    /// Relative paths that are known to be folders, and not links to them.
    real_folders: HashSet<PathBuf>,
    late_links: Vec<LateLink>,
    buffer: Vec<u8>,
    is_written: fn(&Path) -> bool,
    unwritten: Unwritten,
}

impl<'a> Folder<'a> {
    pub(super) fn new(
        top: &'a Path,
        archive_name: &'a str,
        limit: Extent,
        is_pinned: bool,
        is_written: fn(&Path) -> bool,
    ) -> Self {
        Self {
            top,
            archive_name,
            is_pinned,
            limit,
            extent: Extent { bytes: 0, entries: 0 },
            real_folders: HashSet::new(),
            late_links: Vec::new(),
            buffer: vec![0; CHUNK],
            is_written,
            unwritten: Unwritten::new(),
        }
    }

    pub(super) fn top(&self) -> &Path {
        self.top
    }

    pub(super) fn damaged(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!("{} is damaged, cut off, or not a tar archive or a zip: {cause}", self.archive_name);
        let advice = if self.is_pinned { "its digest is right, so ask who made it" } else { "get the file again" };
        Finding::error(Code::BadArchive, message).fix(format!("{advice}; sdkpack reads {FORMATS}")).rejected()
    }

    pub(super) fn unknown_format(&self, format: Option<&str>) -> Error {
        let Some(format) = format else { return self.damaged("it starts like no format that sdkpack knows") };
        let message = format!("{} is in the {format} format, which sdkpack does not read", self.archive_name);
        Finding::error(Code::BadArchive, message)
            .fix(format!("pack its files again; sdkpack reads {FORMATS}"))
            .rejected()
    }

    fn refuse(&self, entry: &Path, why: &str) -> Error {
        Finding::error(Code::UnsafeArchive, format!("{}: the entry `{}` {why}", self.archive_name, entry.display()))
            .fix("do not use this archive; pack it again")
            .rejected()
    }

    pub(super) fn add(&mut self, entry: &ExtractedEntry, contents: &mut dyn Read) -> Result<()> {
        self.count(entry)?;
        match &entry.kind {
            EntryKind::Folder => {
                let path = self.place(&entry.path)?;
                self.make_folders(&entry.path, &path)
            }
            EntryKind::File { mode, modified } => self.add_file(entry, *mode, *modified, contents),
            EntryKind::Symlink(target) => self.add_symlink(&entry.path, target),
            EntryKind::HardLink(target) => self.add_hard_link(&entry.path, target),
            EntryKind::Comment => Ok(()),
            EntryKind::Special => Err(self.refuse(&entry.path, "is a device or another special file")),
        }
    }

    /// Gives what the archive held.
    pub(super) fn finish(mut self) -> Result<(Extent, Unwritten)> {
        let mut waiting = std::mem::take(&mut self.late_links);
        // A link may lead to another link.
        while let Some(ready) = waiting.iter().rposition(|link| self.top.join(&link.target).is_file()) {
            let link = waiting.swap_remove(ready);
            let made = fs::hard_link(self.top.join(&link.target), self.top.join(&link.path));
            self.created(&link.path, made)?;
        }
        match waiting.first() {
            Some(link) => Err(self.refuse(&link.path, "is a link to a folder or to nothing, which needs a symlink")),
            None => Ok((self.extent, self.unwritten)),
        }
    }

    fn count(&mut self, entry: &ExtractedEntry) -> Result<()> {
        self.extent.bytes = self.extent.bytes.saturating_add(entry.size);
        self.extent.entries += 1;
        if self.extent.bytes > self.limit.bytes {
            return Err(self.refuse(&entry.path, &format!("takes it past the limit of {} bytes", self.limit.bytes)));
        }
        if self.extent.entries > self.limit.entries {
            let why = format!("takes it past the limit of {} entries", self.limit.entries);
            return Err(self.refuse(&entry.path, &why));
        }
        Ok(())
    }

    /// `spelled` as a path in the folder, below real folders only.
    fn place(&mut self, spelled: &Path) -> Result<PathBuf> {
        let mut path = PathBuf::new();
        for part in spelled.components() {
            match part {
                Component::CurDir => {}
                Component::Normal(name) if cfg!(windows) && is_special_on_windows(&name.to_string_lossy()) => {
                    return Err(self.refuse(spelled, "has a name that Windows cannot hold"));
                }
                Component::Normal(name) => path.push(name),
                _ => return Err(self.refuse(spelled, "leaves the folder")),
            }
        }
        self.make_folders(spelled, path.parent().unwrap_or(&path))?;
        Ok(path)
    }

    fn make_folders(&mut self, entry: &Path, path: &Path) -> Result<()> {
        let is_unchecked = |folder: &&Path| *folder != Path::new("") && !self.real_folders.contains(*folder);
        let unchecked: Vec<&Path> = path.ancestors().take_while(is_unchecked).collect();
        for folder in unchecked.into_iter().rev() {
            let full = self.top.join(folder);
            match full.symlink_metadata() {
                Ok(found) if found.is_dir() => {}
                Ok(_) => return Err(self.refuse(entry, "goes through a link or a file")),
                Err(_) => fs::create_dir(&full).context("create", &full)?,
            }
            self.real_folders.insert(folder.to_owned());
        }
        Ok(())
    }

    /// Explains a failure to create the entry at `path`.
    fn created<T>(&self, path: &Path, outcome: io::Result<T>) -> Result<T> {
        match outcome {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(self.refuse(path, "is there twice")),
            outcome => outcome.context("create", self.top.join(path)),
        }
    }

    fn add_file(&mut self, entry: &ExtractedEntry, mode: u32, modified: u64, contents: &mut dyn Read) -> Result<()> {
        let path = self.place(&entry.path)?;
        let full = self.top.join(&path);
        let mut file = self.created(&path, create_file(&full, mode))?;
        let mut hasher = (!(self.is_written)(&path)).then(blake3::Hasher::new);
        let mut left = entry.size;
        // This reads to the end, where a zip checks its CRC, but never writes more than was counted.
        loop {
            let length = contents.read(&mut self.buffer).map_err(|error| self.damaged(error))?;
            if length == 0 {
                break;
            }
            left = left.checked_sub(length as u64).ok_or_else(|| self.damaged("a file is longer than it says"))?;
            match &mut hasher {
                Some(hasher) => _ = hasher.update(&self.buffer[..length]),
                None => file.write_all(&self.buffer[..length]).context("write", &full)?,
            }
        }
        if left > 0 {
            return Err(self.damaged("it ends inside a file"));
        }
        self.unwritten.extend(hasher.map(|hasher| (full.clone(), (entry.size, hasher.finalize()))));
        // GCC tells equal `#pragma once` headers apart by their times.
        let time = UNIX_EPOCH + Duration::from_secs(modified.min(u32::MAX.into()));
        file.set_modified(time).context("write", &full)
    }

    fn add_symlink(&mut self, spelled: &Path, target: &Path) -> Result<()> {
        let path = self.place(spelled)?;
        match destination(&path, target) {
            Some(destination) => self.make_symlink(path, target, destination),
            None => Err(self.refuse(spelled, "is a link that leaves the folder")),
        }
    }

    #[cfg(unix)]
    fn make_symlink(&mut self, path: PathBuf, target: &Path, _destination: PathBuf) -> Result<()> {
        self.created(&path, std::os::unix::fs::symlink(target, self.top.join(&path)))
    }

    #[cfg(not(unix))]
    fn make_symlink(&mut self, path: PathBuf, _target: &Path, destination: PathBuf) -> Result<()> {
        let target = self.place(&destination)?;
        self.late_links.push(LateLink { path, target });
        Ok(())
    }

    fn add_hard_link(&mut self, spelled: &Path, target: &Path) -> Result<()> {
        let path = self.place(spelled)?;
        let original = self.top.join(self.place(target)?);
        if !original.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Err(self.refuse(spelled, "is a hard link to no file of the archive"));
        }
        self.created(&path, fs::hard_link(original, self.top.join(&path)))
    }
}

/// Of the archive's mode, only the owner's right to execute is kept.
#[cfg(unix)]
fn create_file(path: &Path, mode: u32) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;
    let is_executable = mode & 0o100 != 0;
    File::options().write(true).create_new(true).mode(if is_executable { 0o755 } else { 0o644 }).open(path)
}

#[cfg(not(unix))]
fn create_file(path: &Path, _mode: u32) -> io::Result<File> {
    File::create_new(path)
}

/// Where a symlink at `link` leads, if that is sure to be inside. `..` may only come first, where it climbs real
/// folders: after a name, it could climb out of wherever another link went.
fn destination(link: &Path, target: &Path) -> Option<PathBuf> {
    let mut destination = link.parent()?.to_owned();
    let mut has_descended = false;
    for part in target.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if !has_descended => destination = destination.parent()?.to_owned(),
            Component::Normal(name) => {
                destination.push(name);
                has_descended = true;
            }
            _ => return None,
        }
    }
    Some(destination)
}

/// Whether Windows would take `name` for a device, a drive, another file's stream or another name.
fn is_special_on_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_ascii_uppercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"CON" | b"PRN" | b"AUX" | b"NUL" | [b'C', b'O', b'M', b'1'..=b'9'] | [b'L', b'P', b'T', b'1'..=b'9']
    );
    is_device || name.contains(['<', '>', ':', '"', '|', '?', '*']) || name.ends_with(['.', ' '])
}
