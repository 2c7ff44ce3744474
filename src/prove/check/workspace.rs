//! The temporary folder that the check works in.
//!
//! ```text
//! sdk/<name>/   the SDK's files, or a link to the unpacked archive
//! 0/, 1/, …     one for each job
//! ```
//!
//! Jobs name the SDK by a relative path. That is the same in every run, so results can be reused, and it holds none of
//! the spaces or commas that TMPDIR may.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::base::error::{IoContext, Result};
use crate::base::scratch::Scratch;
use crate::content::{Item, Items, read_unchanged};

pub(super) struct Workspace {
    scratch: Scratch,
    /// The package's name, which is that of the SDK's top folder.
    name: String,
    /// The real path of that folder.
    sdk: PathBuf,
}

impl Workspace {
    /// Without an `unpacked` archive, the SDK's folder is empty until [`Self::write_sdk`].
    pub(super) fn new(name: &str, unpacked: Option<&Path>) -> Result<Self> {
        let scratch = Scratch::new()?;
        let above = scratch.path().join("sdk");
        let top = above.join(name);
        let create_top = |()| unpacked.map_or_else(|| fs::create_dir(&top), |folder| symlink(folder, &top));
        fs::create_dir(&above).and_then(create_top).context("create", &top)?;
        Ok(Self { scratch, name: name.to_owned(), sdk: unpacked.map_or(top, Path::to_owned) })
    }

    /// From a job's folder.
    pub(super) fn relative_sdk(&self) -> String {
        format!("../sdk/{}", self.name)
    }

    /// The real path of the SDK's top folder.
    pub(super) fn sdk(&self) -> &Path {
        &self.sdk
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

    /// Writes the SDK's files as unpacking its archive would.
    pub(super) fn write_sdk(&self, items: &Items) -> Result<()> {
        let time = SystemTime::UNIX_EPOCH + Duration::from_secs(crate::archive::entry_time()?);
        items.iter().try_for_each(|(path, item)| write_item(item, &self.sdk.join(path), time))
    }

    /// Shortens paths to those inside the archive. These folders are gone by the time that anyone reads a message.
    pub(super) fn in_sdk_terms(&self, text: &str) -> String {
        text.replace("../sdk/", "").replace(&*self.sdk.to_string_lossy(), &self.name)
    }
}

/// The times matter, since GCC tells `#pragma once` headers of equal contents apart by them.
fn write_item(item: &Item, to: &Path, mut time: SystemTime) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to)).context("create", to)?;
    let mode = match item {
        Item::Folder => return fs::create_dir_all(to).context("create", to),
        Item::Symlink(target) => return symlink(target, to).context("create", to),
        Item::Binary { executable: true, .. } => 0o755,
        _ => 0o644,
    };
    let mut file = File::options().write(true).create_new(true).mode(mode).open(to).context("create", to)?;
    let mut write = |bytes: &[u8]| file.write_all(bytes).context("write", to);
    match item {
        Item::Copy { path, digest, extra_seconds, .. } => {
            time += Duration::from_secs(*extra_seconds);
            write(&read_unchanged(path, digest)?)?;
        }
        Item::Text(text) => write(text.as_bytes())?,
        Item::Binary { content, .. } => {
            content.each_chunk(write)?;
            content.ensure_unchanged()?;
        }
        Item::Folder | Item::Symlink(_) => {}
    }
    file.set_modified(time).context("write", to)
}
