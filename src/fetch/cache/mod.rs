//! Fetched SDKs, by digest. A folder appears under its name only when it is whole and verified.
//!
//! [`entry`] gets or fills one, and [`inventory`] knows its files. This file lists and prunes them.

mod entry;
mod inventory;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use self::entry::CacheEntry;
pub(super) use self::entry::Lease;
use self::inventory::FoundFiles;
use crate::base::digest::is_sha256;
use crate::base::error::{Error, IoContext, Result};
use crate::base::files::{name_of, readable_children};
use crate::base::scratch;
use crate::format::{Package, TargetName};
use crate::store;

/// Joins the digests of an SDK's archive and its debug archive into the entry's name.
const DIGEST_SEPARATOR: &str = "-";

pub(crate) struct SdkCache {
    folder: PathBuf,
}

/// One SDK of the cache, for people and for JSON.
#[derive(Serialize)]
pub(crate) struct Listed {
    pub digest: String,
    #[serde(serialize_with = "crate::base::text::lossy_path")]
    pub path: PathBuf,
    #[serde(flatten)]
    pub package: Package<TargetName>,
    pub bytes: u64,
    pub idle_seconds: u64,
    /// The crates whose build scripts made programs point to this folder.
    pub linked_by: Vec<String>,
}

/// An SDK that is old enough to go, and stays.
#[derive(Serialize)]
pub(crate) struct KeptEntry {
    #[serde(flatten)]
    pub sdk: Listed,
    pub reason: KeptReason,
    pub foreign_files: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum KeptReason {
    /// A fetch or a build holds it now.
    InUse,
    /// Programs that cargo built load their libraries from it.
    Linked,
    /// Someone has put files of their own into it, or changed one.
    ForeignFiles,
}

#[derive(Default)]
pub(crate) struct Pruned {
    pub removed: Vec<Listed>,
    pub kept: Vec<KeptEntry>,
}

impl SdkCache {
    pub(crate) fn open(cache: Option<&Path>) -> Result<Self> {
        let Some(cache) = cache.map(Path::to_owned).or_else(store::cache::folder) else {
            return Err(Error::usage("there is no folder for the cache", "set SDKPACK_CACHE_DIR or HOME"));
        };
        Ok(Self { folder: std::path::absolute(cache.join(store::cache::SDKS)).context("find", &cache)? })
    }

    pub(super) fn entry(&self, digests: &[&str]) -> CacheEntry {
        CacheEntry::new(&self.folder, &digests.join(DIGEST_SEPARATOR))
    }

    /// The SDKs that a fetch put here, with the most recently used first.
    pub(crate) fn list(&self) -> Vec<Listed> {
        let mut sdks = Vec::new();
        for name in readable_children(&self.folder).iter().map(|child| name_of(child)) {
            let entry = CacheEntry::new(&self.folder, &name);
            if name.split(DIGEST_SEPARATOR).all(is_sha256) && entry.was_fetched() {
                sdks.push(describe(name, &entry));
            }
        }
        sdks.sort_by_key(|sdk| sdk.idle_seconds);
        sdks
    }

    /// Removes what killed fetches left, and the SDKs that have gone unused for `idle`, if that is given.
    pub(crate) fn prune(&self, idle: Option<Duration>, even_if_linked: bool) -> Result<Pruned> {
        scratch::sweep(&self.folder);
        let mut pruned = Pruned::default();
        let Some(idle) = idle else { return Ok(pruned) };
        for sdk in self.list().into_iter().filter(|sdk| sdk.idle_seconds >= idle.as_secs()) {
            let entry = CacheEntry::new(&self.folder, &sdk.digest);
            let foreign_files: Vec<String> =
                entry.foreign_files()?.iter().map(|file| file.display().to_string()).collect();
            let reason = if !sdk.linked_by.is_empty() && !even_if_linked {
                KeptReason::Linked
            } else if !foreign_files.is_empty() {
                KeptReason::ForeignFiles
            } else if entry.remove_if_idle_for(idle)? {
                pruned.removed.push(sdk);
                continue;
            } else {
                KeptReason::InUse
            };
            pruned.kept.push(KeptEntry { sdk, reason, foreign_files });
        }
        Ok(pruned)
    }
}

fn describe(digest: String, entry: &CacheEntry) -> Listed {
    let path = entry.sdk_folder();
    let size_of = |file: &PathBuf| file.symlink_metadata().map_or(0, |file| file.len());
    Listed {
        digest,
        package: entry.metadata_in(&path).unwrap_or_default().package,
        bytes: FoundFiles::below(&path).map_or(0, |found| found.paths().map(size_of).sum()),
        idle_seconds: entry.idle().as_secs(),
        linked_by: entry.linked_by(),
        path,
    }
}
