//! Small things about real files that std leaves to us.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::base::error::{IoContext, Result};

/// The last part of a path, as text.
pub(crate) fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Sorted. A folder that cannot be read has none.
pub(crate) fn readable_children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = folder.read_dir().into_iter().flatten().flatten().map(|child| child.path()).collect();
    paths.sort();
    paths
}

pub(crate) fn read_if_there(path: &Path) -> Result<Option<Vec<u8>>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).context("read", path),
    }
}

/// A text file as any editor may save it: UTF-8, or UTF-16 if a BOM says so, and with any line ends.
/// Other bytes become U+FFFD.
#[cfg(feature = "pack")]
pub(crate) fn text_if_there(path: &Path) -> Result<Option<String>> {
    let decode = |bytes: Vec<u8>| encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    Ok(read_if_there(path)?.map(decode))
}

/// Unlike the time of modification, no program can set this back.
#[cfg(unix)]
pub(crate) fn last_change(file: &std::fs::Metadata) -> SystemTime {
    use std::os::unix::fs::MetadataExt;
    UNIX_EPOCH + std::time::Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32)
}

#[cfg(not(unix))]
pub(crate) fn last_change(file: &std::fs::Metadata) -> SystemTime {
    file.created().unwrap_or(UNIX_EPOCH).max(file.modified().unwrap_or(UNIX_EPOCH))
}
