//! What stands at one path of an SDK, and where its bytes come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Content, changed_midway};
use crate::base::error::{IoContext, Result};
use crate::format::FileRecord;

#[derive(Clone, Debug)]
pub(crate) enum Item {
    /// A file of the input, as it was when first read. It is read again when it is written.
    Copy {
        path: PathBuf,
        size: u64,
        digest: blake3::Hash,
        /// GCC takes two `#pragma once` headers of equal contents and times for one.
        /// So each further twin gets a time that is this much later.
        extra_seconds: u64,
    },
    Text(String),
    Binary {
        content: Content,
        executable: bool,
    },
    Symlink(String),
    Folder,
}

/// All of an SDK, by path in its top folder.
pub(crate) type Items = BTreeMap<String, Item>;

impl Item {
    pub(crate) fn copy_of(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).context("read", path)?;
        Ok(Self::Copy {
            path: path.to_owned(),
            size: bytes.len() as u64,
            digest: blake3::hash(&bytes),
            extra_seconds: 0,
        })
    }

    pub(crate) fn record(&self) -> Result<Option<FileRecord>> {
        let (size, digest) = match self {
            Self::Copy { size, digest, .. } => (*size, *digest),
            Self::Text(text) => (text.len() as u64, blake3::hash(text.as_bytes())),
            Self::Binary { content, .. } => (content.len(), content.digest()?),
            Self::Symlink(target) => return Ok(Some(FileRecord::Symlink { symlink: target.clone() })),
            Self::Folder => return Ok(None),
        };
        Ok(Some(FileRecord::File { size, blake3: digest.to_string() }))
    }
}

/// The size and the digest of each item but the folders.
pub(crate) fn records(items: &Items) -> Result<BTreeMap<String, FileRecord>> {
    let records: Vec<Option<FileRecord>> = items.par_iter().map(|(_, item)| item.record()).collect::<Result<_>>()?;
    Ok(items.keys().zip(records).filter_map(|(path, record)| Some((path.clone(), record?))).collect())
}

/// Reads the file of an [`Item::Copy`] again.
pub(crate) fn read_unchanged(path: &Path, digest: &blake3::Hash) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path).context("read", path)?;
    if blake3::hash(&bytes) != *digest {
        return Err(changed_midway(path));
    }
    Ok(bytes)
}
