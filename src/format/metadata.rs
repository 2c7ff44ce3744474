//! `sdkpack.json`: what an SDK is, what it holds and how to use it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Abi, DllRecord, Flags, Floor, FloorKind, Target, from_json};
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};

pub(crate) const METADATA_FILE: &str = "sdkpack.json";

/// `T` is [`Target`] where the platform must be understood, and [`super::TargetName`] where it is only passed on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Metadata<T = Target> {
    pub format_version: u32,
    #[serde(flatten)]
    pub package: Package<T>,
    /// The archive's file name, without its extension.
    pub archive_name: String,
    pub flags: Flags,
    pub abi: Abi,
    pub floors: BTreeMap<FloorKind, Floor>,
    /// The main library comes first.
    pub libraries: Vec<LibraryRecord>,
    pub public_headers: Vec<String>,
    /// Those in include/ that come from a repository with no public header, sorted. Version 0.2 did not record them.
    #[serde(default)]
    pub third_party_headers: Option<Vec<String>>,
    /// The paths of the files of `[data]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub data: Vec<String>,
    pub system: System,
    pub require: Requirements,
    pub check: CheckRecord,
    /// The codes of the findings that the manifest allows.
    pub allow: Vec<String>,
    /// The lines of the manifest's `sdkpack.baseline`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub baseline: Vec<String>,
    /// Those of the audit's findings that are the same on every host.
    pub audit: Vec<Finding>,
    pub provenance: Provenance,
    /// Everything but `sdkpack.json`, by its path in the SDK's folder.
    pub files: BTreeMap<String, FileRecord>,
}

impl<T: DeserializeOwned> Metadata<T> {
    pub(crate) fn read(sdk: &Path) -> Result<Self> {
        let path = sdk.join(METADATA_FILE);
        from_json(&std::fs::read(&path).context("read", &path)?, METADATA_FILE, Code::BadArchive)
    }
}

impl<T> Metadata<T> {
    pub(crate) fn oldest_macos(&self) -> Option<&str> {
        self.floors.get(&FloorKind::Macos).map(|floor| floor.version.as_str())
    }
}

impl Metadata {
    /// Where one of the libraries is in the SDK's folder.
    pub(crate) fn library_path(&self, library: &LibraryRecord) -> String {
        format!("{}/{}", self.package.target.binary_format().library_folder(), library.file)
    }

    /// Those that a loader opens. A static library is none.
    pub(crate) fn shared_libraries(&self) -> &[LibraryRecord] {
        if self.flags.static_link.is_some() { &[] } else { &self.libraries }
    }

    /// The records of the libraries' own files.
    pub(crate) fn library_files(&self) -> BTreeMap<String, FileRecord> {
        let found = self.libraries.iter().filter_map(|library| self.files.get_key_value(&self.library_path(library)));
        found.map(|(path, record)| (path.clone(), record.clone())).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Package<T = Target> {
    pub name: String,
    pub version: String,
    pub target: T,
    pub variant: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Main,
    /// Linked along with the main library, which needs it or has it beside it through `library.link-also`.
    Needed,
    /// Loaded at run time, or needed only by what is.
    Plugin,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct LibraryRecord {
    /// The name in lib/.
    pub file: String,
    pub role: Role,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub runpath: Vec<String>,
    pub exports: u64,
    pub symbol_table: bool,
    pub debug_info: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dll: Option<DllRecord>,
}

/// The part of [`Metadata`] that is read from the libraries.
#[derive(Default)]
pub(crate) struct Measured {
    pub abi: Abi,
    pub floors: BTreeMap<FloorKind, Floor>,
    pub libraries: Vec<LibraryRecord>,
}

/// What the consumer supplies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct System {
    pub headers: Vec<String>,
    pub libraries: Vec<String>,
    pub host_symbols: Vec<String>,
    pub runpath: Vec<String>,
    pub pkg_config: Vec<String>,
    /// CMake packages, each with the targets to link.
    pub cmake: BTreeMap<String, Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Requirements {
    pub floors: BTreeMap<FloorKind, String>,
    pub cxx11_abi: Option<bool>,
    pub exports: Vec<String>,
    pub debug_info: bool,
    pub revision: Option<String>,
    pub max_size: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CheckRecord {
    /// Paths in the SDK's folder.
    pub programs: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Provenance {
    pub revision: Option<String>,
    /// A digest of the uncommitted changes to tracked files.
    pub local_changes: Option<String>,
    pub bazel_target: Option<String>,
    pub bazel_flags: Vec<String>,
    pub compilers: Vec<String>,
    /// `keep`, `strip` or `split`.
    pub symbols: String,
    /// Whether the main library had debug info before that was applied.
    pub built_with_debug_info: bool,
    /// The `-m` flags that Bazel compiled most of the library with.
    #[serde(default)]
    pub cpu_flags: Vec<String>,
    /// Whether the main library is fitted to the headers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fitted: bool,
    /// Whether it was fitted after its link, along with the bundled libraries.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub fitted_in_place: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum FileRecord {
    File { size: u64, blake3: String },
    Symlink { symlink: String },
}

/// `share/sdkpack-debug.json`, in a debug archive: which SDK it belongs to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DebugMetadata {
    pub format_version: u32,
    #[serde(flatten)]
    pub package: Package,
    pub archive_name: String,
    /// The SDK's stripped libraries.
    pub libraries: BTreeMap<String, FileRecord>,
    pub files: BTreeMap<String, FileRecord>,
}

pub(crate) const SBOM_FILE: &str = "share/sbom.cdx.json";
pub(crate) const DEBUG_METADATA_FILE: &str = "share/sdkpack-debug.json";
