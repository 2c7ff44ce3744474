//! The temporary folder that the check works in.
//!
//! ```text
//! sources/<name>/   the headers and the programs, for compiling
//! sdk/<name>/       the unpacked archive, for all else
//! 0/, 1/, …         one for each job
//! ```
//!
//! Jobs name the first two by relative paths. Those are the same in every run, so results can be reused, and they
//! hold none of the spaces or commas that TMPDIR may.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use crate::archive::open::Unpacked;
use crate::base::error::{IoContext, Result};
use crate::base::scratch::{self, Scratch};
use crate::content::{Item, Items, read_unchanged};

/// The folders of an SDK that a compiler reads.
const SOURCE_FOLDERS: [&str; 2] = ["include/", "share/check/"];

pub(super) struct Workspace {
    scratch: Scratch,
    /// The package's name, which is that of the SDK's top folder.
    name: String,
    /// The real path of the unpacked archive's top folder, once there is one.
    unpacked: OnceLock<PathBuf>,
}

impl Workspace {
    pub(super) fn new(name: &str) -> Result<Self> {
        Ok(Self { scratch: Scratch::new()?, name: name.to_owned(), unpacked: OnceLock::new() })
    }

    /// From a job's folder.
    pub(super) fn relative_sources(&self) -> String {
        format!("../sources/{}", self.name)
    }

    /// From a job's folder.
    pub(super) fn relative_sdk(&self) -> String {
        format!("../sdk/{}", self.name)
    }

    /// The real path of the unpacked archive's top folder.
    pub(super) fn sdk(&self) -> &Path {
        self.unpacked.get().expect("a job that uses the SDK starts after it is unpacked")
    }

    pub(super) fn create_job_folder(&self, index: usize) -> Result<PathBuf> {
        let folder = self.scratch.path().join(index.to_string());
        fs::create_dir(&folder).context("create", &folder)?;
        Ok(folder)
    }

    /// Whether a file is gone after this run.
    pub(super) fn holds(&self, path: &Path) -> bool {
        path.starts_with(self.scratch.path()) || path.starts_with(self.sdk())
    }

    pub(super) fn link_sdk(&self, unpacked: &Unpacked) -> Result<()> {
        self.unpacked.get_or_init(|| unpacked.folder.clone());
        self.link("sdk", unpacked)
    }

    pub(super) fn link_sources(&self, unpacked: &Unpacked) -> Result<()> {
        self.link("sources", unpacked)
    }

    fn link(&self, place: &str, unpacked: &Unpacked) -> Result<()> {
        let folder = self.scratch.path().join(place);
        fs::create_dir(&folder).context("create", &folder)?;
        symlink(&unpacked.folder, folder.join(&self.name)).context("write to", &folder)
    }

    /// Writes the sources as the archive will hold them.
    pub(super) fn copy_sources(&self, items: &Items) -> Result<()> {
        let top = self.scratch.path().join("sources").join(&self.name);
        fs::create_dir_all(&top).context("create", &top)?;
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(crate::archive::entry_time()?);
        for (path, item) in items {
            if SOURCE_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
                write_item(item, &top.join(path), time)?;
            }
        }
        Ok(())
    }

    /// Shortens paths to those inside the archive. These folders are gone by the time that anyone reads a message.
    pub(super) fn in_sdk_terms(&self, text: &str) -> String {
        let mut text = text.replace("../sources/", "").replace("../sdk/", "");
        if let Some(unpacked) = self.unpacked.get() {
            text = text.replace(&*unpacked.to_string_lossy(), &self.name);
        }
        text
    }
}

/// The times matter, since GCC tells `#pragma once` headers of equal contents apart by them.
fn write_item(item: &Item, to: &Path, time: SystemTime) -> Result<()> {
    match item {
        Item::Copy { path, digest, extra_seconds, .. } => {
            write_dated(to, &read_unchanged(path, digest)?, time + Duration::from_secs(*extra_seconds))
        }
        Item::Text(text) => write_dated(to, text.as_bytes(), time),
        Item::Binary { content, .. } => write_dated(to, &content.read(0..content.len())?, time),
        Item::Folder => fs::create_dir_all(to).context("create", to),
        Item::Symlink(target) => {
            fs::create_dir_all(to.parent().unwrap_or(to)).context("create", to)?;
            symlink(target, to).context("create", to)
        }
    }
}

fn write_dated(path: &Path, bytes: &[u8], time: SystemTime) -> Result<()> {
    scratch::write(path, bytes)?;
    File::open(path).and_then(|file| file.set_modified(time)).context("write", path)
}
