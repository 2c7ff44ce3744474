//! The cache's folder, and the two areas in it.
//!
//! ```text
//! CACHEDIR.TAG   tells backup programs to skip the folder
//! sdks/          fetched SDKs, which `fetch` keeps
//! work/          what packing can reuse, which `WorkCache` keeps
//! ```
//!
//! A user can name any folder as the cache, so each area deletes only what it can prove to be its own.

#[cfg(feature = "pack")]
mod work;

use std::path::{Path, PathBuf};
use std::{fs, io};

#[cfg(feature = "pack")]
pub(crate) use self::work::WorkCache;

pub(crate) const SDKS: &str = "sdks";
const WORK: &str = "work";

const TAG_FILE: &str = "CACHEDIR.TAG";
/// The Cache Directory Tagging Specification fixes the first line.
const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n# This folder is a cache of sdkpack.\n";

/// `SDKPACK_CACHE_DIR`, else `sdkpack` in the user's cache folder.
pub(crate) fn folder() -> Option<PathBuf> {
    let folder = match path_variable("SDKPACK_CACHE_DIR") {
        Some(named) => named,
        None => users_cache_folder()?.join("sdkpack"),
    };
    std::path::absolute(folder).ok()
}

fn users_cache_folder() -> Option<PathBuf> {
    if cfg!(windows) {
        return path_variable("LOCALAPPDATA");
    }
    let below_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    path_variable("XDG_CACHE_HOME").or_else(|| Some(path_variable("HOME")?.join(below_home)))
}

fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Makes one of the cache's areas, and tags the cache.
pub(crate) fn create_area(area: &Path) -> io::Result<()> {
    fs::create_dir_all(area)?;
    // A cache that cannot be tagged still works.
    let _ = tag(area);
    Ok(())
}

/// A tag takes all beside it out of backups. So in a folder that has other uses, only a new area is tagged.
fn tag(area: &Path) -> io::Result<()> {
    let cache = area.parent().unwrap_or(area);
    if cache.join(TAG_FILE).exists() {
        return Ok(());
    }
    if holds_only(cache, &[SDKS, WORK])? {
        fs::write(cache.join(TAG_FILE), TAG)?;
    } else if holds_only(area, &[])? {
        fs::write(area.join(TAG_FILE), TAG)?;
    }
    Ok(())
}

fn holds_only(folder: &Path, names: &[&str]) -> io::Result<bool> {
    let mut entries = fs::read_dir(folder)?.flatten();
    Ok(entries.all(|entry| names.iter().any(|name| entry.file_name() == *name)))
}
