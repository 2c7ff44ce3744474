//! What an archive holds, whoever made it. `inspect` prints this, and `compare` takes two.
//!
//! The facts of libraries are read from the libraries, not from `sdkpack.json`. Nothing from the archive is run.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::archive::open::Unpacked;
use crate::base::error::{Error, Result};
use crate::base::logical::{self, file_name};
use crate::base::progress::Progress;
use crate::format::{self, FileRecord, Measured, Metadata, Package, Role, TargetName, is_shared_library_name};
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
    #[serde(flatten)]
    pub metadata: Metadata<TargetName>,
    /// By the name that `#include` would use.
    #[serde(skip)]
    pub header_files: BTreeMap<String, FileRecord>,
    /// In the order of `metadata.libraries`.
    #[serde(skip)]
    pub libraries: Vec<(Library, Role)>,
}

/// What an archive says of itself, and its libraries.
struct Contents {
    recorded: Metadata<TargetName>,
    libraries: Vec<(Library, Role)>,
}

pub(crate) fn inspect(archive: &Path, progress: &dyn Progress) -> Result<Inspection> {
    let unpacked = Unpacked::open(archive, None, Extent::LIMIT, progress)?;
    if unpacked.is_debug() {
        let sdk = unpacked.debug_metadata()?.archive_name;
        let message = format!("{} holds only the debug info of {sdk}", unpacked.name);
        return Err(Error::usage(message, "name the SDK's own archive"));
    }
    let Contents { recorded, libraries } =
        if unpacked.is_ours() { our_contents(&unpacked)? } else { foreign_contents(&unpacked, progress) };
    let Measured { abi, floors, libraries: records } = Audit::new(&libraries)?.measure();
    let header_files = header_files(&unpacked);
    Ok(Inspection {
        archive: unpacked.name.clone(),
        sha256: unpacked.extracted.sha256.clone(),
        size: unpacked.extracted.size,
        unpacked_size: unpacked.extracted.extent.bytes,
        made_by_sdkpack: unpacked.is_ours(),
        headers: Amount { files: header_files.len(), bytes: header_files.values().map(size_of_file).sum() },
        metadata: Metadata { abi, floors, libraries: records, ..recorded },
        header_files,
        libraries,
    })
}

fn our_contents(unpacked: &Unpacked) -> Result<Contents> {
    let verified = unpacked.metadata()?;
    Ok(Contents { recorded: Metadata::read(&unpacked.folder)?, libraries: unpacked.libraries(&verified)? })
}

/// Takes the largest library for the main one, and those that none needs for plug-ins.
fn foreign_contents(unpacked: &Unpacked, progress: &dyn Progress) -> Contents {
    let mut found = readable_libraries(unpacked, progress);
    found.sort_by_key(|library| Reverse(library.content.len()));
    let target = found.first().map(|main| main.facts.target().into()).unwrap_or_default();
    let mut libraries = Vec::new();
    for (index, library) in found.iter().enumerate() {
        let role = match index {
            0 => Role::Main,
            _ if found.iter().any(|other| needs(other, library)) => Role::Needed,
            _ => Role::Plugin,
        };
        libraries.push((library.clone(), role));
    }
    let recorded = Metadata {
        format_version: format::VERSION,
        package: Package { target, ..Package::default() },
        files: unpacked.files.clone(),
        ..Metadata::default()
    };
    Contents { recorded, libraries }
}

fn readable_libraries(unpacked: &Unpacked, progress: &dyn Progress) -> Vec<Library> {
    let mut libraries = Vec::new();
    for (path, record) in &unpacked.files {
        if !is_shared_library_name(path) || matches!(record, FileRecord::Symlink { .. }) {
            continue;
        }
        match Library::open(&unpacked.folder.join(path), file_name(path)) {
            Ok(library) => libraries.push(library),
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
    let load_name = file_name(library.facts.soname.as_deref().unwrap_or(&library.name));
    user.facts.needed.iter().any(|needed| file_name(needed) == load_name)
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
