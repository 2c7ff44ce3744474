//! Fetched SDKs, by digest. A folder appears under its name only when it is whole and verified.
//!
//! Beside `<digest>/` stand two lock files. `<digest>.filling` lets one process download while the
//! others wait. `<digest>.used` is shared by the SDK's users, and its time says when the last one came.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::Sdk;
use crate::base::digest::is_sha256;
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::base::scratch::Scratch;
use crate::format::{FileRecord, METADATA_FILE, Metadata, Package, TargetName};
use crate::store::extract::top_folder;

/// Marks an entry from an archive that sdkpack did not make, which has no list of files to check.
const FOREIGN: &str = "foreign";

pub(crate) struct Store {
    folder: PathBuf,
}

#[derive(Serialize)]
pub(crate) struct Stored {
    pub digest: String,
    #[serde(serialize_with = "crate::base::text::lossy_path")]
    pub path: PathBuf,
    #[serde(flatten)]
    pub package: Package<TargetName>,
    pub bytes: u64,
    pub idle_seconds: u64,
}

impl Store {
    pub(crate) fn open(cache: Option<&Path>) -> Result<Self> {
        let cache = cache
            .map(Path::to_owned)
            .or_else(crate::store::cache::folder)
            .ok_or_else(|| Error::usage("there is no folder for the cache", "set SDKPACK_CACHE_DIR or HOME"))?;
        Ok(Self { folder: std::path::absolute(cache.join("sdks")).context("find", &cache)? })
    }

    fn marker(&self, key: &str, kind: &str) -> PathBuf {
        self.folder.join(format!("{key}.{kind}"))
    }

    fn open_marker(&self, key: &str, kind: &str) -> Result<File> {
        let path = self.marker(key, kind);
        fs::create_dir_all(&self.folder)
            .and_then(|()| File::options().read(true).append(true).create(true).open(&path))
            .context("create", &path)
    }

    /// The entry, if every file is there with its size. A cache that is read-only serves too.
    fn hit(&self, key: &str) -> Option<Sdk> {
        let used = self.open_marker(key, "used").ok().filter(|used| used.lock_shared().is_ok());
        let folder = Some(self.folder.join(key)).filter(|entry| entry.is_dir()).map(|entry| top_folder(&entry))?;
        let metadata =
            if self.marker(key, FOREIGN).exists() { Metadata::default() } else { Metadata::read(&folder).ok()? };
        let is_there = |(path, record): (&String, &FileRecord)| {
            folder
                .join(path)
                .symlink_metadata()
                .is_ok_and(|found| !matches!(record, FileRecord::File { size, .. } if *size != found.len()))
        };
        metadata.files.iter().all(is_there).then_some(())?;
        let _ = used.as_ref().map(|used| used.set_modified(SystemTime::now()));
        Some(Sdk::new(folder, metadata, used))
    }

    pub(super) fn get_or_fill(
        &self,
        key: &str,
        progress: &dyn Progress,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Sdk> {
        if let Some(sdk) = self.hit(key) {
            return Ok(sdk);
        }
        let filling = self.open_marker(key, "filling")?;
        if filling.try_lock().is_err() {
            progress.note("Waiting for another fetch of the same archive");
            filling.lock().context("lock", self.marker(key, "filling"))?;
        }
        if let Some(sdk) = self.hit(key) {
            return Ok(sdk);
        }
        let scratch = Scratch::inside(&self.folder)?;
        let (draft, entry) = (scratch.path().join("draft"), self.folder.join(key));
        fs::create_dir(&draft).context("create", &draft)?;
        fill(&draft)?;
        if top_folder(&draft).join(METADATA_FILE).exists() {
            Metadata::<TargetName>::read(&top_folder(&draft))?;
        } else {
            self.open_marker(key, FOREIGN)?;
        }
        let bad_archive = |problem: &str, fix: &str| {
            Finding::error(Code::BadArchive, format!("{} {problem}", entry.display())).fix(fix).rejected()
        };
        // Other fetches hold the shared lock for a moment while they look.
        let is_gone = |_| {
            !entry.exists() || self.remove_if_unused(key, Duration::ZERO).unwrap_or(false) || {
                std::thread::sleep(Duration::from_millis(100));
                false
            }
        };
        if !(0..10).any(is_gone) {
            return Err(bad_archive(
                "has lost files, and is in use",
                "fetch again when the builds that use it have ended",
            ));
        }
        fs::rename(&draft, &entry).context("create", &entry)?;
        self.hit(key).ok_or_else(|| {
            bad_archive("does not hold what its sdkpack.json lists", "run `sdkpack verify` on the archive")
        })
    }

    fn idle(&self, key: &str) -> Duration {
        let used = self.marker(key, "used").metadata().and_then(|marker| marker.modified());
        used.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default()
    }

    /// Says whether it removed the entry, which it does if no process holds it and none has for `idle`.
    pub(crate) fn remove_if_unused(&self, key: &str, idle: Duration) -> Result<bool> {
        let used = self.open_marker(key, "used")?;
        if used.try_lock().is_err() || self.idle(key) < idle {
            return Ok(false);
        }
        // A rename first, so that a kill cannot leave half of it under its name.
        let (bin, entry) = (Scratch::inside(&self.folder)?, self.folder.join(key));
        fs::rename(&entry, bin.path().join("old")).context("remove", &entry).map(|()| true)
    }

    /// Removes what killed fetches left.
    pub(crate) fn sweep(&self) {
        crate::base::scratch::sweep(&self.folder);
    }

    pub(crate) fn list(&self) -> Vec<Stored> {
        let names = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok());
        let describe = |digest: String| {
            let path = top_folder(&self.folder.join(&digest));
            let package = Metadata::read(&path).unwrap_or_default().package;
            Stored { bytes: bytes_in(&path), idle_seconds: self.idle(&digest).as_secs(), package, path, digest }
        };
        let mut stored: Vec<Stored> = names.filter(|name| name.split('-').all(is_sha256)).map(describe).collect();
        stored.sort_by_key(|stored| stored.idle_seconds);
        stored
    }
}

fn bytes_in(folder: &Path) -> u64 {
    let mut bytes = 0;
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(found) = entry.metadata() else { continue };
        bytes += if found.is_dir() { bytes_in(&entry.path()) } else { found.len() };
    }
    bytes
}
