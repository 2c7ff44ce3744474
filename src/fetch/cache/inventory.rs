//! What the archives put into one folder of the cache. It tells a changed file, and a file that is not ours to delete.
//!
//! Reading every file on each fetch would take too long. So the inventory also has one digest of all the files' times,
//! and their contents are read only when that differs, such as after an edit, or when CI has restored the cache.
//! On Windows an edit can leave all times as they were, so there the contents are always read.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::base::error::{IoContext, Result};
use crate::base::files::{last_change, readable_children};
use crate::base::scratch;
use crate::format::{DEBUG_METADATA_FILE, FileRecord, METADATA_FILE};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Inventory {
    /// The SDK's folder, which is empty if the archive has several entries at its top.
    top: String,
    files: BTreeMap<String, FileRecord>,
    /// The [`Self::times`] at which the contents were last known to be right.
    checked_at: String,
}

/// Everything but folders, by its [`key_of`]. Links are not followed.
pub(super) struct FoundFiles(BTreeMap<String, PathBuf>);

impl FoundFiles {
    pub(super) fn below(top: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        let mut unvisited = vec![top.to_owned()];
        while let Some(folder) = unvisited.pop() {
            for child in fs::read_dir(&folder).context("read", &folder)? {
                let child = child.context("read", &folder)?;
                if child.file_type().context("read", child.path())?.is_dir() {
                    unvisited.push(child.path());
                } else {
                    files.insert(key_of(&child.path(), top), child.path());
                }
            }
        }
        Ok(Self(files))
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.values()
    }
}

/// A path from `top` as text, with slashes. A name that is not UTF-8 is escaped.
fn key_of(path: &Path, top: &Path) -> String {
    let names = path.strip_prefix(top).unwrap_or(path).iter();
    let names = names.map(|name| name.to_str().map_or_else(|| format!("{name:?}"), str::to_owned));
    names.collect::<Vec<_>>().join("/")
}

impl Inventory {
    pub(super) fn read(path: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        scratch::write_whole(path, crate::format::to_json(self))
    }

    /// Of a `folder` that has just been unpacked. The digests that `sdk` states of itself are not taken again.
    pub(super) fn of_unpacked(folder: &Path, sdk: &Path) -> Result<Self> {
        let mut inventory = Self::stated_by(folder, sdk);
        let found = FoundFiles::below(folder)?;
        for (key, path) in &found.0 {
            if !inventory.files.contains_key(key) {
                inventory.files.insert(key.clone(), record_of(path).context("read", path)?);
            }
        }
        inventory.checked_at = inventory.times(&found);
        Ok(inventory)
    }

    /// Of a `folder` that release 0.2 or an earlier one filled, and that others may have changed since. The archive
    /// of another tool lists no files, so its files are taken to be those that are as they were at `foreign_since`.
    pub(super) fn recover(folder: &Path, sdk: &Path, foreign_since: Option<SystemTime>) -> Result<Self> {
        let mut inventory = Self::stated_by(folder, sdk);
        for (key, path) in FoundFiles::below(folder)?.0 {
            let is_ours = match foreign_since {
                Some(filled) => last_change(&path.symlink_metadata().context("read", &path)?) <= filled,
                None => path == sdk.join(METADATA_FILE) || path == sdk.join(DEBUG_METADATA_FILE),
            };
            if is_ours {
                inventory.files.insert(key, record_of(&path).context("read", &path)?);
            }
        }
        Ok(inventory)
    }

    /// The files that an SDK of ours and its debug archive list.
    fn stated_by(folder: &Path, sdk: &Path) -> Self {
        #[derive(Deserialize)]
        struct FileList {
            files: BTreeMap<String, FileRecord>,
        }
        let mut inventory = Self { top: key_of(sdk, folder), ..Self::default() };
        for list in [METADATA_FILE, DEBUG_METADATA_FILE] {
            let Ok(FileList { files }) = serde_json::from_slice(&fs::read(sdk.join(list)).unwrap_or_default()) else {
                continue;
            };
            inventory.files.extend(files.into_iter().map(|(path, record)| (key_of(&sdk.join(path), folder), record)));
        }
        inventory
    }

    /// The SDK's own folder, even if files have appeared beside it.
    pub(super) fn sdk_in(&self, folder: &Path) -> PathBuf {
        let mut children = readable_children(folder).into_iter();
        children.find(|child| key_of(child, folder) == self.top).unwrap_or_else(|| folder.join(&self.top))
    }

    /// Fails with the first file that is gone, or is not as it was unpacked. The inventory is stored at `stored`.
    pub(super) fn check(mut self, found: &FoundFiles, stored: &Path) -> Result<(), String> {
        let times = self.times(found);
        let is_untouched = self.is_untouched(&times);
        for (key, record) in &self.files {
            let is_intact = |path: &PathBuf| has_size(path, record) && (is_untouched || has_contents(path, record));
            if !found.0.get(key).is_some_and(is_intact) {
                return Err(key.clone());
            }
        }
        if times != self.checked_at {
            self.checked_at = times;
            // This spares the next fetch the reading. A cache that is read-only still serves.
            let _ = self.write(stored);
        }
        Ok(())
    }

    /// The files that came from no archive, or that someone has changed.
    pub(super) fn of_others<'a>(&self, found: &'a FoundFiles) -> Vec<&'a PathBuf> {
        let is_untouched = self.is_untouched(&self.times(found));
        let is_ours = |key: &String, path: &Path| {
            self.files.get(key).is_some_and(|record| is_untouched || has_contents(path, record))
        };
        found.0.iter().filter(|(key, path)| !is_ours(key, path)).map(|(_, path)| path).collect()
    }

    fn is_untouched(&self, times: &str) -> bool {
        cfg!(unix) && times == self.checked_at
    }

    /// A digest of when each listed file last changed.
    fn times(&self, found: &FoundFiles) -> String {
        let mut hasher = blake3::Hasher::new();
        for key in self.files.keys() {
            let file = found.0.get(key).and_then(|path| path.symlink_metadata().ok());
            let stamp = file.map(|file| (file.len(), file.modified().ok(), last_change(&file)));
            hasher.update(format!("{stamp:?}").as_bytes());
        }
        hasher.finalize().to_string()
    }
}

fn record_of(path: &Path) -> io::Result<FileRecord> {
    if let Ok(target) = fs::read_link(path) {
        return Ok(FileRecord::Symlink { symlink: target.to_string_lossy().into_owned() });
    }
    if !path.is_file() {
        return Err(io::Error::other("it is no plain file"));
    }
    let mut hasher = blake3::Hasher::new();
    hasher.update_reader(File::open(path)?)?;
    Ok(FileRecord::File { size: hasher.count(), blake3: hasher.finalize().to_string() })
}

fn has_size(path: &Path, record: &FileRecord) -> bool {
    match record {
        FileRecord::File { size, .. } => path.symlink_metadata().is_ok_and(|found| found.len() == *size),
        FileRecord::Symlink { .. } => true,
    }
}

fn has_contents(path: &Path, record: &FileRecord) -> bool {
    match (record, record_of(path)) {
        // There a symlink was unpacked as a hard link, whose target has its own record.
        (FileRecord::Symlink { symlink }, Ok(found @ FileRecord::File { .. })) if cfg!(windows) => {
            record_of(&path.with_file_name(symlink)).is_ok_and(|target| target == found)
        }
        (_, found) => found.is_ok_and(|found| found == *record),
    }
}
