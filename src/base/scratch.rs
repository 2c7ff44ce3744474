//! Temporary folders that go away when dropped, on Ctrl-C, or with the next run after a kill.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::base::error::{IoContext, Result};

const PREFIX: &str = ".sdkpack-tmp-";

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
            let path = tempfile::Builder::new().prefix(PREFIX).tempdir_in(&parent).context("write to", &parent)?.keep();
            // Another run's sweep can take the folder before we have locked it.
            match lock_folder(&path) {
                Ok(lock) if path.exists() => {
                    live.push(path.clone());
                    return Ok(Self { path, _lock: lock });
                }
                Err(error) if path.exists() => return Err(error),
                _ => {}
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

/// Waits for an exclusive lock on a folder, which lasts as long as the result.
pub(crate) fn lock_folder(path: &Path) -> Result<File> {
    let folder = File::open(path).context("open", path)?;
    // Some network file systems cannot lock a folder. There, a sweep cannot either, and leaves it alone.
    let _ = folder.lock();
    Ok(folder)
}

/// Removes the folders of runs that were killed.
pub(crate) fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|kind| kind.is_dir())
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Removes every live folder and lets no new one be made. For a process that is about to exit.
pub(crate) fn abandon_all() {
    let live = uninterrupted();
    for path in live.iter() {
        // Other threads are still writing there, until the rename takes their paths away.
        let doomed = path.with_extension("gone");
        let path = if fs::rename(path, &doomed).is_ok() { &doomed } else { path };
        let _ = (0..5).find(|_| fs::remove_dir_all(path).is_ok());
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
    let scratch = Scratch::inside(path.parent().filter(|p| *p != Path::new("")).unwrap_or(Path::new(".")))?;
    let draft = scratch.path().join("draft");
    fs::write(&draft, bytes).and_then(|()| fs::rename(&draft, path)).context("write", path)
}
