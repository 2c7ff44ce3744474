//! Brings a linked SDK's folder up to date, and never replaces or removes a file that `link` did not make.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::link_to;
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::{logical, scratch};
use crate::content::{Content, Item, Items, records};
use crate::format::{self, FileRecord};

const LEDGER_FILE: &str = ".sdkpack-link.json";

type Records = BTreeMap<String, FileRecord>;

/// What `link` made in this folder.
#[derive(Serialize, Deserialize)]
struct Ledger {
    format_version: u32,
    files: Records,
}

/// How many entries an update wrote and removed.
pub(super) struct FolderChanges {
    pub written: usize,
    pub removed: usize,
}

/// What stands at a path.
#[derive(PartialEq)]
enum Occupant {
    Nothing,
    Folder,
    /// A file or a link.
    Known(FileRecord),
    Unknown,
}

/// Changes nothing if someone else's file is in the way.
pub(super) fn update(sdk: &Path, items: &Items) -> Result<FolderChanges> {
    fs::create_dir_all(sdk).context("create", sdk)?;
    let _other_runs = scratch::lock_folder(sdk)?;
    let ours = still_ours(sdk)?;
    let wanted = records(items)?;
    refuse_obstacles(sdk, items, &wanted, &ours)?;

    let removed = remove_outdated(sdk, &ours, &wanted)?;
    // The ledger comes before the files, so that a run that is cut short leaves none unlisted.
    let ledger = Ledger { format_version: format::VERSION, files: wanted };
    scratch::write_whole(&sdk.join(LEDGER_FILE), format::to_json(&ledger))?;
    let written = create_missing(sdk, items)?;
    Ok(FolderChanges { written, removed })
}

/// What lies behind a linked folder is not in the SDK, so it counts as nothing.
fn occupant(sdk: &Path, path: &str) -> Occupant {
    if logical::ancestors(path).any(|folder| sdk.join(folder).is_symlink()) {
        return Occupant::Nothing;
    }
    let full = sdk.join(path);
    let item = match full.symlink_metadata() {
        Err(_) => return Occupant::Nothing,
        Ok(found) if found.is_dir() => return Occupant::Folder,
        Ok(found) if found.is_symlink() => fs::read_link(&full).map(|target| link_to(&target)).ok(),
        Ok(found) if found.is_file() => {
            Content::open(&full).map(|content| Item::Binary { content, executable: false }).ok()
        }
        Ok(_) => None,
    };
    match item.map(|item| item.record()) {
        Some(Ok(Some(record))) => Occupant::Known(record),
        _ => Occupant::Unknown,
    }
}

/// The ledger's files that are still as `link` left them.
fn still_ours(sdk: &Path) -> Result<Records> {
    let Ok(bytes) = fs::read(sdk.join(LEDGER_FILE)) else { return Ok(Records::new()) };
    let Ledger { mut files, .. } = format::from_json(&bytes, LEDGER_FILE, Code::NotOurs)?;
    files.retain(|path, record| {
        let is_inside = logical::normalize(path).as_ref() == Some(path);
        is_inside && occupant(sdk, path) == Occupant::Known(record.clone())
    });
    Ok(files)
}

fn refuse_obstacles(sdk: &Path, items: &Items, wanted: &Records, ours: &Records) -> Result<()> {
    let mut obstacles: Vec<&str> = Vec::new();
    for (path, record) in wanted {
        let is_free = match occupant(sdk, path) {
            Occupant::Nothing => true,
            Occupant::Folder => holds_only_ours(sdk, path, ours),
            Occupant::Known(found) => found == *record || ours.contains_key(path),
            Occupant::Unknown => false,
        };
        if !is_free {
            obstacles.push(path);
        }
    }
    let folders: BTreeSet<&str> = items.keys().flat_map(|path| logical::ancestors(path)).collect();
    for folder in folders {
        let is_free =
            matches!(occupant(sdk, folder), Occupant::Nothing | Occupant::Folder) || ours.contains_key(folder);
        if !is_free {
            obstacles.push(folder);
        }
    }
    if obstacles.is_empty() {
        return Ok(());
    }
    Err(Finding::error(Code::NotOurs, "files that `sdkpack link` did not make are in the way")
        .some_notes(obstacles.iter().map(|path| sdk.join(path).display().to_string()))
        .fix("move them, or choose another --out")
        .invalid())
}

fn holds_only_ours(sdk: &Path, folder: &str, ours: &Records) -> bool {
    let entries = WalkDir::new(sdk.join(folder)).into_iter().flatten();
    let mut files = entries.filter(|entry| !entry.file_type().is_dir());
    files.all(|file| file.path().strip_prefix(sdk).is_ok_and(|path| ours.contains_key(&*path.to_string_lossy())))
}

/// Removes our files that are to change or to go, and counts those that go.
fn remove_outdated(sdk: &Path, ours: &Records, wanted: &Records) -> Result<usize> {
    for (path, record) in ours {
        if wanted.get(path) == Some(record) {
            continue;
        }
        fs::remove_file(sdk.join(path)).context("remove", sdk.join(path))?;
        for folder in logical::ancestors(path) {
            // This fails, as it should, for a folder that is not empty.
            let _ = fs::remove_dir(sdk.join(folder));
        }
    }
    Ok(ours.keys().filter(|path| !wanted.contains_key(*path)).count())
}

fn create_missing(sdk: &Path, items: &Items) -> Result<usize> {
    let mut written = 0;
    for (path, item) in items {
        if occupant(sdk, path) != Occupant::Nothing {
            continue;
        }
        let folder = sdk.join(logical::parent(path));
        fs::create_dir_all(&folder).context("create", &folder)?;
        let full = sdk.join(path);
        match item {
            Item::Symlink(target) => symlink(target, &full).context("create", &full)?,
            Item::Text(text) => fs::write(&full, text).context("write", &full)?,
            Item::Binary { content, .. } => {
                fs::write(&full, content.read(0..content.len())?).context("write", &full)?
            }
            Item::Copy { path, .. } => symlink(path, &full).context("create", &full)?,
            Item::Folder => fs::create_dir(&full).context("create", &full)?,
        }
        written += 1;
    }
    Ok(written)
}
