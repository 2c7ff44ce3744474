//! The store for work that packing can reuse: compressed blocks and the check's objects.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use blake3::{Hash, OUT_LEN};

use crate::format::parse_size;

const DEFAULT_LIMIT: u64 = 4 << 30;

/// Results by a digest of all that made them. Each entry ends in a checksum keyed by its name,
/// so a damaged, half-written or misplaced one is a miss. No failure here fails a run.
pub(crate) struct WorkCache {
    folder: Option<PathBuf>,
    limit: u64,
    written: AtomicU64,
}

impl WorkCache {
    pub(crate) fn folder() -> Option<PathBuf> {
        Some(super::folder()?.join("work"))
    }

    pub(crate) fn open(enabled: bool) -> Self {
        let limit = crate::base::text::env("SDKPACK_CACHE_SIZE").and_then(|size| parse_size(&size));
        let folder = Self::folder().filter(|_| enabled);
        Self { folder, limit: limit.unwrap_or(DEFAULT_LIMIT), written: AtomicU64::new(0) }
    }

    /// The entry for `key`, or what `make` gives, which is then kept. Says whether it was a hit.
    pub(crate) fn get_or<E>(
        &self,
        key: impl FnOnce() -> Hash,
        make: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<(Vec<u8>, bool), E> {
        let Some(folder) = &self.folder else { return Ok((make()?, false)) };
        let key = key();
        let path = folder.join(key.to_hex().as_str());
        if let Some(bytes) = File::open(&path).ok().and_then(|file| read_entry(file, &key)) {
            return Ok((bytes, true));
        }
        let bytes = make()?;
        if self.written.fetch_add(bytes.len() as u64, Ordering::Relaxed) < self.limit {
            let stored = fs::create_dir_all(folder).and_then(|()| {
                let mut file = File::create(&path)?;
                file.write_all(&bytes)?;
                file.write_all(blake3::keyed_hash(key.as_bytes(), &bytes).as_bytes())
            });
            if stored.is_err() {
                let _ = fs::remove_file(&path);
            }
        }
        Ok((bytes, false))
    }
}

fn read_entry(mut file: File, key: &Hash) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let checksum = bytes.split_off(bytes.len().checked_sub(OUT_LEN)?);
    let _ = file.set_modified(SystemTime::now());
    (blake3::keyed_hash(key.as_bytes(), &bytes) == checksum[..]).then_some(bytes)
}

impl Drop for WorkCache {
    /// Removes the entries used longest ago, until the rest fit the limit.
    fn drop(&mut self) {
        let Some(folder) = self.folder.as_ref().filter(|_| *self.written.get_mut() > 0) else { return };
        let mut entries: Vec<(SystemTime, u64, PathBuf)> = (fs::read_dir(folder).into_iter().flatten().flatten())
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        entries.sort();
        let mut total = 0;
        for (_, size, path) in entries.iter().rev() {
            total += size;
            if total > self.limit {
                let _ = fs::remove_file(path);
            }
        }
    }
}
