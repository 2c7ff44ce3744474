//! `index.json`: the archives of one release, with the digests that a binding pins.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{FloorKind, TargetName, from_json, is_plain_name};
use crate::base::digest::is_sha256;
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::Code;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Index {
    pub format_version: u32,
    pub name: String,
    pub version: String,
    pub revision: Option<String>,
    pub base_url: Option<String>,
    pub archives: Vec<IndexEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct IndexEntry {
    pub file: String,
    pub target: TargetName,
    /// The other targets that can use it, where the index has no archive of their own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_serves: Vec<TargetName>,
    pub variant: Option<String>,
    pub debug: bool,
    pub size: u64,
    pub sha256: String,
    pub unpacked_size: u64,
    pub entries: u64,
    /// The oldest versions that it runs on.
    pub floors: BTreeMap<FloorKind, String>,
    /// What its libraries need beyond one another and the base system. An index of release 0.2 does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system_libraries: Option<Vec<String>>,
    /// The folders outside the SDK in which its libraries also look for those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runpath: Vec<String>,
    /// What its report said: `passed`, `incomplete` or `skipped`, or `unknown` without one. A debug archive has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
}

impl Index {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let index: Self = from_json(&std::fs::read(path).context("read", path)?, &name, Code::Usage)?;
        // These become parts of paths and URLs.
        let bad_entry = index.archives.iter().find(|entry| !is_plain_name(&entry.file) || !is_sha256(&entry.sha256));
        let bad_name = match bad_entry {
            Some(entry) => &entry.file,
            None if !is_plain_name(&index.name) => &index.name,
            None => return Ok(index),
        };
        let message = format!("{name} has a bad name or digest at `{bad_name}`");
        Err(Error::usage(message, "write it again with `sdkpack release`"))
    }
}

/// `TARGET[-VARIANT]`.
pub(crate) fn flavor(target: impl std::fmt::Display, variant: Option<&str>) -> String {
    variant.map_or_else(|| target.to_string(), |variant| format!("{target}-{variant}"))
}

impl IndexEntry {
    pub(crate) fn serves(&self, wanted: &TargetName) -> bool {
        self.target.serves(wanted) || self.also_serves.contains(wanted)
    }

    pub(crate) fn flavor(&self) -> String {
        flavor(&self.target, self.variant.as_deref())
    }
}
