//! What an archive holds, whoever made it. Facts of libraries come from the libraries. Runs nothing.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::archive::open::Unpacked;
use crate::base::error::{Error, Result};
use crate::base::logical;
use crate::base::progress::Progress;
use crate::format::{FileRecord, Measured, Metadata, Package, Role, TargetName, is_shared_library_name};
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
    #[serde(skip)]
    pub libraries: Vec<(Library, Role)>,
}

pub(crate) fn inspect(archive: &Path, progress: &dyn Progress) -> Result<Inspection> {
    let unpacked = Unpacked::open(archive, None, Extent::LIMIT, progress)?;
    if unpacked.is_debug() {
        let debug = unpacked.debug_metadata()?;
        return Err(Error::usage(
            format!("{} holds only the debug info of {}", unpacked.name, debug.archive_name),
            "name the SDK's own archive",
        ));
    }
    // The open files outlive their folder.
    let (recorded, libraries) = if unpacked.is_ours() {
        let libraries = unpacked.libraries(&unpacked.metadata()?)?;
        (Metadata::read(&unpacked.folder)?, libraries)
    } else {
        foreign(&unpacked, progress)
    };
    let Measured { abi, floors, libraries: records } = Audit::new(&libraries)?.measure();
    let metadata = Metadata { abi, floors, libraries: records, ..recorded };

    let in_include = |path: &str| {
        logical::splits(path)
            .find(|(folder, _)| logical::file_name(folder) == "include")
            .map(|(_, name)| name.to_owned())
    };
    let has_include = unpacked.files.keys().any(|path| in_include(path).is_some());
    let name = |path: &String| match logical::below(path, "include") {
        Some(name) => Some(name.to_owned()),
        None if unpacked.is_ours() => None,
        None => {
            if has_include {
                in_include(path)
            } else {
                looks_like_header(path).then(|| path.clone())
            }
        }
    };
    let header_files: BTreeMap<String, FileRecord> =
        unpacked.files.iter().filter_map(|(path, record)| Some((name(path)?, record.clone()))).collect();
    let bytes =
        header_files.values().map(|record| if let FileRecord::File { size, .. } = record { *size } else { 0 }).sum();
    Ok(Inspection {
        archive: unpacked.name.clone(),
        sha256: unpacked.extracted.sha256.clone(),
        size: unpacked.extracted.size,
        unpacked_size: unpacked.extracted.extent.bytes,
        made_by_sdkpack: unpacked.is_ours(),
        headers: Amount { files: header_files.len(), bytes },
        metadata,
        header_files,
        libraries,
    })
}

/// Takes the largest library for the main one, and those that none needs for plug-ins.
fn foreign(unpacked: &Unpacked, progress: &dyn Progress) -> (Metadata<TargetName>, Vec<(Library, Role)>) {
    let files = unpacked
        .files
        .iter()
        .filter(|(path, record)| is_shared_library_name(path) && matches!(record, FileRecord::File { .. }));
    let open = |path: &str| {
        let tell = |error: &Error| {
            error.findings().iter().for_each(|finding| progress.note(&format!("left out: {}", finding.message)))
        };
        Library::open(&unpacked.folder.join(path), logical::file_name(path)).inspect_err(tell).ok()
    };
    let mut libraries: Vec<Library> = files.filter_map(|(path, _)| open(path)).collect();
    libraries.sort_by_key(|library| std::cmp::Reverse(library.content.len()));
    let target = libraries.first().map(|main| main.facts.target().into()).unwrap_or_default();
    let metadata = Metadata {
        format_version: crate::format::VERSION,
        package: Package { target, ..Package::default() },
        files: unpacked.files.clone(),
        ..Metadata::default()
    };
    let role = |(index, library): (usize, &Library)| {
        let own = logical::file_name(library.facts.soname.as_deref().unwrap_or(&library.name));
        let is_needed =
            libraries.iter().flat_map(|other| &other.facts.needed).any(|needed| logical::file_name(needed) == own);
        (
            library.clone(),
            if index == 0 {
                Role::Main
            } else if is_needed {
                Role::Needed
            } else {
                Role::Plugin
            },
        )
    };
    (metadata, libraries.iter().enumerate().map(role).collect())
}
