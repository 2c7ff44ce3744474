//! What an archive holds, whoever made it. `inspect` prints this, and `compare` takes two.
//!
//! The facts of libraries are read from the libraries, not from `sdkpack.json`. Nothing from the archive is run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::archive::open::Unpacked;
use crate::base::error::{Error, Result};
use crate::base::logical::{self, file_name};
use crate::base::progress::Progress;
use crate::format::{
    self, DllRecord, FileRecord, Floor, FloorKind, METADATA_FILE, Measured, Metadata, Package, Provenance, Role,
    TargetName, is_shared_library_name,
};
use crate::headers::{Amount, looks_like_header};
use crate::library::Library;
use crate::prove::audit::Audit;
use crate::store::extract::Extent;

#[derive(Serialize)]
pub(crate) struct Inspection {
    pub archive: String,
    pub sha256: String,
    pub size: u64,
    pub unpacked_size: u64,
    /// Otherwise, only what the files themselves tell is known.
    pub made_by_sdkpack: bool,
    pub headers: Amount,
    /// The main library's path in the SDK. The link name will not do for `dlopen`, since it can be a linker script.
    pub dlopen: Option<String>,
    #[serde(flatten)]
    pub metadata: Metadata<TargetName>,
    /// By the name that `#include` would use.
    #[serde(skip)]
    pub header_files: BTreeMap<String, FileRecord>,
    /// In the order of `metadata.libraries`.
    #[serde(skip)]
    pub libraries: Vec<(Library, Role)>,
    /// Release 0.1 did not record the `-m` flags of Bazel's compile actions, and nor do other tools.
    #[serde(skip)]
    pub records_cpu_flags: bool,
    #[serde(skip)]
    pub floors_without_cpu_flags: BTreeMap<FloorKind, Floor>,
    /// Where the headers are unpacked.
    #[serde(skip)]
    pub include_folder: PathBuf,
    /// Keeps that folder.
    #[serde(skip)]
    _unpacked: Unpacked,
}

/// What an archive says of itself, its libraries, and the main one's path.
type ArchiveContents = (Metadata<TargetName>, Vec<(Library, Role)>, Option<String>);

/// Such as `ucrt (debug)`.
pub(crate) fn describe_runtime(dll: &DllRecord) -> Option<String> {
    let name = dll.c_runtime.as_ref()?;
    Some(if dll.debug_runtime { format!("{name} (debug)") } else { name.clone() })
}

pub(crate) fn inspect(archive: &Path, progress: &dyn Progress) -> Result<Inspection> {
    let unpacked = Unpacked::open(archive, None, Extent::LIMIT, progress)?;
    if unpacked.is_debug() {
        let sdk = unpacked.debug_metadata()?.archive_name;
        let message = format!("{} holds only the debug info of {sdk}", unpacked.name);
        return Err(Error::usage(message, "name the SDK's own archive"));
    }
    let (recorded, libraries, dlopen) =
        if unpacked.is_ours() { our_contents(&unpacked)? } else { foreign_contents(&unpacked, progress) };
    let audit = Audit::new(&libraries)?.with_unversioned_imports(recorded.package.target.known(), &recorded.system)?;
    let Measured { abi, floors, libraries: records } = audit.measured(&recorded.provenance);
    let without_cpu_flags = Provenance { cpu_flags: Vec::new(), ..recorded.provenance.clone() };
    let floors_without_cpu_flags = audit.measured(&without_cpu_flags).floors;
    let header_files = header_files(&unpacked);
    Ok(Inspection {
        archive: unpacked.name.clone(),
        sha256: unpacked.extracted.sha256.clone(),
        size: unpacked.extracted.size,
        unpacked_size: unpacked.extracted.extent.bytes,
        made_by_sdkpack: unpacked.is_ours(),
        headers: Amount { files: header_files.len(), bytes: header_files.values().map(size_of_file).sum() },
        dlopen,
        metadata: Metadata { abi, floors, libraries: records, ..recorded },
        libraries,
        records_cpu_flags: records_cpu_flags(&unpacked),
        floors_without_cpu_flags,
        include_folder: unpacked.folder.join(include_folder(&unpacked)),
        header_files,
        _unpacked: unpacked,
    })
}

fn our_contents(unpacked: &Unpacked) -> Result<ArchiveContents> {
    let verified = unpacked.metadata()?;
    let main_path = verified.shared_libraries().first().map(|main| verified.library_path(main));
    Ok((Metadata::read(&unpacked.folder)?, unpacked.libraries(&verified)?, main_path))
}

fn records_cpu_flags(unpacked: &Unpacked) -> bool {
    let json = std::fs::read(unpacked.folder.join(METADATA_FILE)).unwrap_or_default();
    let metadata: serde_json::Value = serde_json::from_slice(&json).unwrap_or_default();
    metadata["provenance"]["cpu_flags"].is_array()
}

/// Takes the largest library for the main one, and those that none needs for plug-ins.
fn foreign_contents(unpacked: &Unpacked, progress: &dyn Progress) -> ArchiveContents {
    let mut found = readable_libraries(unpacked, progress);
    found.sort_by_key(|(_, library)| Reverse(library.content.len()));
    let target = found.first().map(|(_, main)| main.facts.target().into()).unwrap_or_default();
    let role = |index: usize, library: &Library| match index {
        0 => Role::Main,
        _ if found.iter().any(|(_, other)| needs(other, library)) => Role::Needed,
        _ => Role::Plugin,
    };
    let libraries = found.iter().enumerate().map(|(index, (_, library))| (library.clone(), role(index, library)));
    let recorded = Metadata {
        format_version: format::VERSION,
        package: Package { target, ..Package::default() },
        files: unpacked.files.clone(),
        ..Metadata::default()
    };
    (recorded, libraries.collect(), found.first().map(|(path, _)| path.clone()))
}

/// Each with its path.
fn readable_libraries(unpacked: &Unpacked, progress: &dyn Progress) -> Vec<(String, Library)> {
    let mut libraries = Vec::new();
    for (path, record) in &unpacked.files {
        let file = unpacked.folder.join(path);
        // Add-ons and frameworks have other names, such as `a.node` and `a.pyd`, so the contents decide.
        let is_named_so = is_shared_library_name(path);
        if matches!(record, FileRecord::Symlink { .. }) || !(is_named_so || Library::has_known_format(&file)) {
            continue;
        }
        match Library::open(&file, file_name(path)) {
            Ok(library) => libraries.push((path.clone(), library)),
            // Such as a program, or an object file.
            Err(_) if !is_named_so => {}
            Err(error) => {
                for finding in error.findings() {
                    progress.note(&format!("left out: {}", finding.message));
                }
            }
        }
    }
    libraries
}

fn needs(user: &Library, library: &Library) -> bool {
    let load_name = file_name(library.facts.soname.as_ref().unwrap_or(&library.name));
    user.facts.needed.iter().any(|needed| user.format.is_same_name(file_name(needed), load_name))
}

fn header_files(unpacked: &Unpacked) -> BTreeMap<String, FileRecord> {
    let has_include_folder = unpacked.files.keys().any(|path| below_any_include(path).is_some());
    let mut headers = BTreeMap::new();
    for (path, record) in &unpacked.files {
        let name = if unpacked.is_ours() {
            logical::below(path, "include")
        } else if has_include_folder {
            below_any_include(path)
        } else {
            Some(path.as_str()).filter(|path| looks_like_header(path))
        };
        if let Some(name) = name {
            headers.insert(name.to_owned(), record.clone());
        }
    }
    headers
}

/// The folder from which the headers have their names.
fn include_folder(unpacked: &Unpacked) -> &str {
    if unpacked.is_ours() {
        return "include";
    }
    let mut paths = unpacked.files.keys();
    paths.find_map(|path| logical::above(path, below_any_include(path)?)).unwrap_or_default()
}

/// The rest of `path` after the first folder that is called `include`.
fn below_any_include(path: &str) -> Option<&str> {
    let (_, rest) = logical::splits(path).find(|(folder, _)| file_name(folder) == "include")?;
    Some(rest)
}

fn size_of_file(record: &FileRecord) -> u64 {
    match record {
        FileRecord::File { size, .. } => *size,
        FileRecord::Symlink { .. } => 0,
    }
}
