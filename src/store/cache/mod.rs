//! Where the cache is.

#[cfg(feature = "pack")]
mod work;

use std::path::{Path, PathBuf};

#[cfg(feature = "pack")]
pub(crate) use self::work::WorkCache;

/// `SDKPACK_CACHE_DIR`, else the user's cache folder.
pub(crate) fn folder() -> Option<PathBuf> {
    let set = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let below_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let users = || set("XDG_CACHE_HOME").or_else(|| Some(set("HOME")?.join(below_home)));
    std::path::absolute(set("SDKPACK_CACHE_DIR").or_else(|| Some(users()?.join("sdkpack")))?).ok()
}

/// The size of all files below a folder.
pub(crate) fn bytes_in(folder: &Path) -> u64 {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| {
            entry.metadata().ok().map(|found| if found.is_dir() { bytes_in(&entry.path()) } else { found.len() })
        })
        .sum()
}
