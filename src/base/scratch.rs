//! Temporary folders that go away when dropped, on Ctrl-C, or with the next run after a kill.
//!
//! A sweep deletes in folders that belong to the user, so it must be sure of what it takes. A scratch folder's name
//! is a random number and that number's checksum, which no other folder has by accident. Its owner holds a lock on it.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::digest::short_sha256;
use crate::base::error::{IoContext, Result};

const PREFIX: &str = ".sdkpack-tmp-";
/// The extension that a folder gets while an interrupted run removes it.
const ABANDONED: &str = "gone";

static LIVE: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// While this is held, Ctrl-C waits. Hold it across renames that belong together.
pub(crate) fn uninterrupted() -> MutexGuard<'static, Vec<PathBuf>> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A temporary folder, locked for as long as its owner lives.
pub(crate) struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        Self::inside(&std::env::temp_dir())
    }

    /// Makes the folder in `parent`, so that its contents can be renamed to there.
    pub(crate) fn inside(parent: &Path) -> Result<Self> {
        fs::create_dir_all(parent).context("create", parent)?;
        let parent = parent.canonicalize().context("find", parent)?;
        sweep(&parent);
        let mut live = uninterrupted();
        loop {
            let path = parent.join(name_of(random_number()));
            match fs::create_dir(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
                created => created.context("write to", &parent)?,
            }
            let lock = lock_folder(&path);
            // Another run's sweep can take the folder before we have locked it.
            if path.exists() {
                live.push(path.clone());
                return Ok(Self { path, _lock: lock? });
            }
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
        uninterrupted().retain(|path| *path != self.path);
    }
}

fn random_number() -> u32 {
    RandomState::new().hash_one(std::process::id()) as u32
}

fn name_of(number: u32) -> String {
    let checksum = short_sha256(format!("{PREFIX}{number}").as_bytes());
    format!("{PREFIX}{number:08x}{checksum}")
}

fn is_scratch_name(name: &str) -> bool {
    let digits = name.strip_prefix(PREFIX).and_then(|rest| rest.get(..8));
    let Some(number) = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok()) else {
        return false;
    };
    let live_name = name_of(number);
    name == live_name || name == format!("{live_name}.{ABANDONED}")
}

/// Waits for an exclusive lock on a folder, which lasts as long as the result.
#[cfg(unix)]
pub(crate) fn lock_folder(path: &Path) -> Result<File> {
    let folder = File::open(path).context("open", path)?;
    // Some network file systems cannot lock a folder. There, a sweep cannot either, and leaves it alone.
    let _ = folder.lock();
    Ok(folder)
}

#[cfg(unix)]
fn lock_if_ownerless(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|folder| folder.try_lock().is_ok())
}

/// Windows cannot lock a folder. Keeping it open serves as well, since a sweep asks to be its only reader.
#[cfg(windows)]
fn lock_folder(path: &Path) -> Result<File> {
    folder_options().open(path).context("open", path)
}

#[cfg(windows)]
fn lock_if_ownerless(path: &Path) -> Option<File> {
    use std::os::windows::fs::OpenOptionsExt;
    // A folder that is still empty may be one whose owner has yet to open it.
    fs::read_dir(path).ok()?.next()?.ok()?;
    // Removing the folder opens it again, so this handle must not stay.
    drop(folder_options().share_mode(0).open(path).ok()?);
    lock_folder(path).ok()
}

#[cfg(windows)]
fn folder_options() -> fs::OpenOptions {
    use std::os::windows::fs::OpenOptionsExt;
    const FILE_FLAG_BACKUP_SEMANTICS: u32 = 0x0200_0000;
    let mut options = File::options();
    options.read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
    options
}

/// Removes the folders of runs that were killed.
pub(crate) fn sweep(parent: &Path) {
    let Ok(entries) = fs::read_dir(parent) else { return };
    for entry in entries.flatten() {
        let is_scratch = entry.file_name().to_str().is_some_and(is_scratch_name)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_scratch && let Some(_lock) = lock_if_ownerless(&entry.path()) {
            log::debug!("removing {}, which a killed run left", entry.path().display());
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Removes every live folder and lets no new one be made. For a process that is about to exit.
pub(crate) fn abandon_all() {
    const ATTEMPTS: usize = 5;
    let live = uninterrupted();
    for path in live.iter() {
        // Other threads are still writing there, until the rename takes their paths away.
        let renamed = path.with_extension(ABANDONED);
        let doomed = if fs::rename(path, &renamed).is_ok() { &renamed } else { path };
        for _ in 0..ATTEMPTS {
            if fs::remove_dir_all(doomed).is_ok() {
                break;
            }
        }
    }
    std::mem::forget(live);
}

/// Writes a file, and the folders above it.
pub(crate) fn write(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent).context("create", parent)?;
    }
    fs::write(path, bytes).context("write", path)
}

/// Writes a file so that readers see the old contents or the new, never a part.
pub(crate) fn write_whole(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, |draft| fs::write(draft, bytes))
}

/// Puts what `make` creates at `path` in one step. A program that has the old file mapped goes on unharmed.
pub(crate) fn replace(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    let scratch = Scratch::inside(parent.unwrap_or(Path::new(".")))?;
    let draft = scratch.path().join("draft");
    make(&draft).context("write", path)?;
    fs::rename(&draft, path).context("write", path)
}
