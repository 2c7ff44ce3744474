//! `sdkpack.json`: what an SDK is, what it holds and how to use it.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{from_json, is_darwin};
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};

pub(crate) const METADATA_FILE: &str = "sdkpack.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub format_version: u32,
    #[serde(flatten)]
    pub package: Package,
    /// The archive's file name, without its extension.
    pub archive_name: String,
    pub flags: Flags,
    pub abi: Abi,
    /// By `glibc`, `glibcxx`, `cxxabi` and `macos`.
    pub floors: BTreeMap<String, Floor>,
    /// The main library comes first.
    pub libraries: Vec<LibraryRecord>,
    pub public_headers: Vec<String>,
    pub system: System,
    pub require: Requirements,
    pub check: CheckRecord,
    /// The codes of the findings that the manifest allows.
    pub allow: Vec<String>,
    /// Those of the audit's findings that are the same on every host.
    pub audit: Vec<Finding>,
    pub provenance: Provenance,
    /// Everything but `sdkpack.json`, by its path in the SDK's folder.
    pub files: BTreeMap<String, FileRecord>,
}

impl Metadata {
    pub(crate) fn read(sdk: &Path) -> Result<Self> {
        let path = sdk.join(METADATA_FILE);
        from_json(&std::fs::read(&path).context("read", &path)?, METADATA_FILE, Code::BadArchive)
    }

    /// The records of the libraries' own files.
    pub(crate) fn library_files(&self) -> BTreeMap<String, FileRecord> {
        let found =
            self.libraries.iter().filter_map(|library| self.files.get_key_value(&format!("lib/{}", library.file)));
        found.map(|(path, record)| (path.clone(), record.clone())).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Package {
    pub name: String,
    pub version: String,
    pub target: String,
    pub variant: Option<String>,
}

/// The one record of what a consumer compiles and links with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Flags {
    pub std: String,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub cflags: Vec<String>,
    pub link_name: String,
    /// Files in lib/ that `-l<link_name>` cannot bring in, since that name is the library's own.
    pub link_also: Vec<String>,
}

impl Flags {
    /// Everything but `-I`.
    pub(crate) fn compile(&self) -> Vec<String> {
        let std = (!self.std.is_empty()).then(|| format!("-std={}", self.std));
        std.into_iter().chain(self.without_std()).collect()
    }

    pub(crate) fn without_std(&self) -> Vec<String> {
        self.defines.iter().map(|define| format!("-D{define}")).chain(self.cflags.iter().cloned()).collect()
    }

    /// `-L` and the libraries, for an SDK whose lib/ is at `lib`.
    pub(crate) fn link(&self, lib: &str, target: &str) -> Vec<String> {
        let exact = |file: &String| if is_darwin(target) { format!("{lib}/{file}") } else { format!("-l:{file}") };
        [format!("-L{lib}"), format!("-l{}", self.link_name)]
            .into_iter()
            .chain(self.link_also.iter().map(exact))
            .collect()
    }

    pub(crate) fn is_c(&self) -> bool {
        !self.std.contains("++")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Abi {
    /// `libstdc++` or `libc++`.
    pub cxx_library: Option<String>,
    /// `cxx11` or `old`, where libstdc++'s strings show in the symbols.
    pub string_abi: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Floor {
    pub version: String,
    /// Some of the symbols that need this version.
    pub symbols: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Main,
    /// The main library needs it, directly or not.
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
    pub floors: BTreeMap<String, String>,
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

pub(crate) const DEBUG_METADATA_FILE: &str = "share/sdkpack-debug.json";
