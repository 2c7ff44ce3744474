//! Tells that a file has changed, without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The size and the times, which change whenever a file or the list of a folder's entries does.
pub(crate) type Stamp = [i64; 5];

pub(crate) fn stamp_of(file: &Metadata) -> Stamp {
    [file.len() as i64, file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()]
}

/// `None` if there is no such file.
pub(crate) fn stamp(path: &Path) -> Option<Stamp> {
    Some(stamp_of(&path.metadata().ok()?))
}
