//! The store for work that packing can reuse: compressed blocks and the results of the check's steps.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use blake3::{Hash, OUT_LEN};

use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::scratch::{self, Scratch};
use crate::base::text::{env, size};
use crate::format::parse_size;

const LIMIT_VARIABLE: &str = "SDKPACK_CACHE_SIZE";
const DEFAULT_LIMIT: u64 = 4 << 30;

/// Results by a digest of all that made them. No failure here fails a run.
///
/// Each entry ends in a checksum that is keyed by its name. That makes a damaged or misplaced entry a miss, and it
/// proves that a file is ours before we delete it.
#[derive(Default)]
pub(crate) struct WorkCache {
    /// `None` if the cache is turned off.
    folder: Option<PathBuf>,
    limit: u64,
    /// Where entries are written before they get their names. `None` if the cache cannot be written to.
    drafts: OnceLock<Option<Scratch>>,
    hits: AtomicU64,
    misses: AtomicU64,
    puts: AtomicU64,
    bytes_put: AtomicU64,
}

impl WorkCache {
    pub(crate) fn open(enabled: bool) -> Self {
        let mut cache = Self::default();
        cache.folder = folder().filter(|_| enabled);
        cache.limit = env(LIMIT_VARIABLE).and_then(|text| parse_size(&text)).unwrap_or(DEFAULT_LIMIT);
        cache
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.folder.is_some()
    }

    /// Says so if the user's limit could not be read.
    pub(crate) fn size_warning(&self) -> Option<Finding> {
        let text = env(LIMIT_VARIABLE).filter(|text| self.is_enabled() && parse_size(text).is_none())?;
        let message = format!("{LIMIT_VARIABLE} is \"{text}\", which is no size, so the limit is {}", size(self.limit));
        Some(Finding::warning(Code::Usage, message).fix("set it to a size such as 500MB or 2GiB"))
    }

    /// The entry for `key`. `-v` shows the outcome, and calls the entry `what`.
    pub(crate) fn get(&self, what: &str, key: &Hash) -> Option<Vec<u8>> {
        let entry = self.read(key);
        if self.is_enabled() {
            log::debug!("cache {} for {what}", if entry.is_some() { "hit" } else { "miss" });
        }
        entry
    }

    /// Keeps `bytes` if there is room.
    pub(crate) fn put(&self, what: &str, key: &Hash, bytes: &[u8]) {
        match self.write(key, bytes) {
            Ok(()) => log::debug!("cached {what} ({})", size(bytes.len() as u64)),
            Err(reason) => log::debug!("did not cache {what}: {reason}"),
        }
    }

    /// As [`Self::get`], for entries that come in hundreds. `-v` shows only their totals.
    pub(crate) fn read(&self, key: &Hash) -> Option<Vec<u8>> {
        let path = self.folder.as_ref()?.join(key.to_hex().as_str());
        let entry = read_and_touch(&path, key);
        let counter = if entry.is_some() { &self.hits } else { &self.misses };
        counter.fetch_add(1, Relaxed);
        entry
    }

    pub(crate) fn write(&self, key: &Hash, bytes: &[u8]) -> io::Result<()> {
        let folder = self.folder.as_ref().ok_or_else(|| io::Error::other("the cache is turned off"))?;
        if self.bytes_put.fetch_add(bytes.len() as u64, Relaxed) >= self.limit {
            return Err(io::Error::other("this run alone has filled the cache"));
        }
        let drafts = self.drafts.get_or_init(|| {
            super::create_area(folder).ok()?;
            Scratch::inside(folder).ok()
        });
        let drafts = drafts.as_ref().ok_or_else(|| io::Error::other("the cache's folder cannot be written to"))?;
        // Half an entry has no checksum, so under its name nobody would dare to delete it.
        let draft = drafts.path().join(self.puts.fetch_add(1, Relaxed).to_string());
        let mut file = File::create(&draft)?;
        file.write_all(bytes)?;
        file.write_all(blake3::keyed_hash(key.as_bytes(), bytes).as_bytes())?;
        fs::rename(&draft, folder.join(key.to_hex().as_str()))
    }

    /// The size of all entries.
    pub(crate) fn bytes_on_disk() -> u64 {
        folder().map_or(0, |folder| candidates(&folder).iter().map(|candidate| candidate.size).sum())
    }

    /// Removes every entry, and gives the size of what it removed.
    pub(crate) fn clear() -> Result<u64> {
        let Some(folder) = folder() else { return Ok(0) };
        scratch::sweep(&folder);
        shrink(&folder, 0)
    }
}

impl Drop for WorkCache {
    fn drop(&mut self) {
        let Some(folder) = &self.folder else { return };
        log::debug!("cache {}: {} hits, {} misses", folder.display(), self.hits.get_mut(), self.misses.get_mut());
        let may_be_too_large = *self.puts.get_mut() > 0 || self.limit < DEFAULT_LIMIT;
        if !may_be_too_large {
            return;
        }
        match shrink(folder, self.limit) {
            Ok(0) => {}
            Ok(removed) => log::debug!("evicted {} to keep the cache within {}", size(removed), size(self.limit)),
            Err(error) => log::debug!("could not evict: {error}"),
        }
    }
}

fn folder() -> Option<PathBuf> {
    Some(super::folder()?.join(super::WORK))
}

/// An entry's contents, if it is sound. Its time then says when it was last used.
fn read_and_touch(path: &Path, key: &Hash) -> Option<Vec<u8>> {
    let mut file = File::open(path).ok()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let checksum = bytes.split_off(bytes.len().checked_sub(OUT_LEN)?);
    if blake3::keyed_hash(key.as_bytes(), &bytes) != checksum[..] {
        return None;
    }
    let _ = file.set_modified(SystemTime::now());
    Some(bytes)
}

/// A file that is named as an entry is.
struct Candidate {
    path: PathBuf,
    key: Hash,
    size: u64,
    last_used: SystemTime,
}

impl Candidate {
    fn of(entry: &fs::DirEntry) -> Option<Self> {
        let key = Hash::from_hex(entry.file_name().as_encoded_bytes()).ok()?;
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Self { path: entry.path(), key, size: metadata.len(), last_used: metadata.modified().ok()? })
    }

    fn has_our_checksum(&self) -> io::Result<bool> {
        let mut file = File::open(&self.path)?;
        let mut hasher = blake3::Hasher::new_keyed(self.key.as_bytes());
        hasher.update_reader(Read::by_ref(&mut file).take(self.size.saturating_sub(OUT_LEN as u64)))?;
        let mut checksum = [0; OUT_LEN];
        file.read_exact(&mut checksum)?;
        Ok(hasher.finalize() == checksum)
    }
}

fn candidates(folder: &Path) -> Vec<Candidate> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| Candidate::of(&entry)).collect()
}

/// Removes the entries that were used longest ago, until the rest fit `limit`. Gives the size of what it removed.
fn shrink(folder: &Path, limit: u64) -> Result<u64> {
    let mut candidates = candidates(folder);
    candidates.sort_by_key(|candidate| std::cmp::Reverse(candidate.last_used));
    let mut total = 0;
    let mut removed = 0;
    for candidate in candidates {
        total += candidate.size;
        if total <= limit || !candidate.has_our_checksum().unwrap_or(false) {
            continue;
        }
        match fs::remove_file(&candidate.path) {
            Ok(()) => removed += candidate.size,
            // Another run is evicting too.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error).context("remove", &candidate.path),
        }
    }
    Ok(removed)
}
