//! The entries of an archive, in order. Nothing of the host is in them: no owner, no umask and no clock.

use std::collections::BTreeSet;

use crate::base::error::{Error, Result};
use crate::base::logical;
use crate::base::text::env;
use crate::content::{Item, Items};
use crate::format::METADATA_FILE;

/// 2000-01-01. Some tools take a time of 0 for a missing file.
const DEFAULT_TIME: u64 = 946_684_800;

/// The time of every entry, in seconds since 1970.
pub(crate) fn entry_time() -> Result<u64> {
    let Some(text) = env("SOURCE_DATE_EPOCH") else { return Ok(DEFAULT_TIME) };
    match text.parse::<u32>() {
        Ok(seconds) => Ok(seconds.into()),
        Err(_) => Err(Error::usage(
            format!("SOURCE_DATE_EPOCH is \"{text}\""),
            "set it to the seconds since 1970, or unset it",
        )),
    }
}

pub(super) struct ArchiveEntry<'a> {
    /// It starts with the top folder. A folder's ends in a slash.
    pub path: String,
    pub item: &'a Item,
    /// The archive's time, to which [`Self::extra_seconds`] are still to be added.
    pub time: u64,
    /// Whether it is `sdkpack.json`.
    pub is_metadata: bool,
}

impl ArchiveEntry<'_> {
    pub(super) fn permissions(&self) -> u32 {
        match self.item {
            Item::Symlink(_) => 0o777,
            Item::Folder | Item::Binary { executable: true, .. } => 0o755,
            Item::Copy { .. } | Item::Text(_) | Item::Binary { executable: false, .. } => 0o644,
        }
    }

    /// The length of a file's contents.
    pub(super) fn size(&self) -> u64 {
        match self.item {
            Item::Copy { size, .. } => *size,
            Item::Text(text) => text.len() as u64,
            Item::Binary { content, .. } => content.len(),
            Item::Symlink(_) | Item::Folder => 0,
        }
    }

    pub(super) fn extra_seconds(&self) -> u64 {
        match self.item {
            Item::Copy { extra_seconds, .. } => *extra_seconds,
            _ => 0,
        }
    }
}

/// Every item, each after the folders that hold it.
pub(super) fn in_order<'a>(top: &str, items: &'a Items, time: u64) -> Vec<ArchiveEntry<'a>> {
    let entry = |path: &str, item: &'a Item| {
        let slash = if matches!(item, Item::Folder) { "/" } else { "" };
        ArchiveEntry { path: logical::concat(top, path) + slash, item, time, is_metadata: path == METADATA_FILE }
    };
    let mut entries = vec![entry("", &Item::Folder)];
    // First, so that a reader need not pass the libraries to learn what they are.
    if let Some(metadata) = items.get(METADATA_FILE) {
        entries.push(entry(METADATA_FILE, metadata));
    }
    let mut listed = BTreeSet::from([METADATA_FILE]);
    for (path, item) in items {
        let innermost_first: Vec<&str> = logical::ancestors(path).collect();
        for folder in innermost_first.into_iter().rev() {
            if listed.insert(folder) {
                entries.push(entry(folder, &Item::Folder));
            }
        }
        if listed.insert(path) {
            entries.push(entry(path, item));
        }
    }
    entries
}
