//! Checks one archive of a release against its own digests, its libraries, its file name and its report.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::bad_release;
use crate::archive::open::{Unpacked, recorded_digest};
use crate::base::error::{Error, IoContext, Result};
use crate::base::progress::Progress;
use crate::format::{
    self, Compression, FileRecord, IndexEntry, METADATA_FILE, Metadata, Package, Report, Role, Status, Verdict,
};
use crate::library::Library;
use crate::library::mangling::is_cxx;
use crate::library::resolve::library_called;
use crate::prove::audit::Audit;
use crate::store::extract::Extent;

/// A GitHub release asset must stay under this.
const MAX_SIZE: u64 = 2 << 30;

pub(super) struct Examined {
    pub entry: IndexEntry,
    pub package: Package,
    /// `None` for a debug archive.
    pub revision: Option<String>,
    /// The SDK's libraries, by which a debug archive is matched to it.
    pub libraries: BTreeMap<String, FileRecord>,
    /// The digest of `sdkpack.json`, which covers all else.
    pub record: Option<FileRecord>,
    /// Why it does not count as fully checked, if it does not.
    pub gap_in_check: Option<String>,
}

/// `None` for a zip file of someone else's. Other assets of a release are often zip files.
pub(super) fn examine(path: &Path, file: &str, progress: &dyn Progress) -> Result<Option<Examined>> {
    let size = path.metadata().context("read", path)?.len();
    if size >= MAX_SIZE {
        let message = format!("{file} has {size} bytes, and a release asset must stay under 2 GiB");
        return Err(bad_release(message, "set `library.symbols` to \"split\", or use tar.zst").rejected());
    }
    let unpacked = Unpacked::open(path, recorded_digest(path)?.as_deref(), Extent::LIMIT, progress)?;
    if unpacked.is_debug() {
        return examine_debug_archive(&unpacked).map(Some);
    }
    if !unpacked.is_ours() && Compression::of_name(file) == Some(Compression::Zip) {
        return Ok(None);
    }
    examine_sdk(&unpacked, path).map(Some)
}

fn examine_sdk(unpacked: &Unpacked, path: &Path) -> Result<Examined> {
    let metadata = unpacked.metadata()?;
    let libraries = unpacked.libraries(&metadata)?;
    check_against_libraries(unpacked, &metadata, &libraries)?;
    check_against_file_name(unpacked, &metadata.package, &metadata.archive_name)?;
    let report = Report::beside(path).ok().flatten().filter(|report| report.sha256 == unpacked.extracted.sha256);
    let other_compiler = match metadata.package.target.of_other_windows_compiler() {
        Some(other) if metadata.flags.is_c() || !links_to_cxx(&libraries)? => Some(other),
        _ => None,
    };
    let entry = IndexEntry {
        also_serves: other_compiler.map(Into::into).into_iter().collect(),
        floors: metadata.floors.iter().map(|(kind, floor)| (kind.clone(), floor.version.clone())).collect(),
        system_libraries: Some(left_to_the_system(&libraries)),
        runpath: metadata.system.runpath.iter().filter(|folder| folder.starts_with('/')).cloned().collect(),
        check: Some(report.as_ref().map_or("unknown", |report| report.check.as_str()).to_owned()),
        ..entry_of(unpacked, &metadata.package)
    };
    Ok(Examined {
        entry,
        libraries: metadata.library_files(),
        package: metadata.package,
        revision: metadata.provenance.revision,
        record: unpacked.files.get(METADATA_FILE).cloned(),
        gap_in_check: gap_in_check(report.as_ref()),
    })
}

/// Those of the plug-ins count too, since a GPU variant often differs in a plug-in alone.
fn left_to_the_system(libraries: &[(Library, Role)]) -> Vec<String> {
    let own = || libraries.iter().map(|(library, _)| library);
    let mut names = BTreeSet::new();
    for library in own() {
        let is_left = |name: &&String| !library.format.is_base_system(name) && library_called(name, own()).is_none();
        names.extend(library.facts.needed.iter().filter(is_left).cloned());
    }
    names.into_iter().collect()
}

/// Whether a library that consumers link exports any C++.
fn links_to_cxx(libraries: &[(Library, Role)]) -> Result<bool> {
    let mut exports_cxx = false;
    for (library, _) in libraries.iter().filter(|(_, role)| *role != Role::Plugin) {
        library.each_symbol(|symbol| exports_cxx |= symbol.defined && is_cxx(symbol.name))?;
    }
    Ok(exports_cxx)
}

fn examine_debug_archive(unpacked: &Unpacked) -> Result<Examined> {
    let metadata = unpacked.debug_metadata()?;
    check_against_file_name(unpacked, &metadata.package, &metadata.archive_name)?;
    Ok(Examined {
        entry: entry_of(unpacked, &metadata.package),
        package: metadata.package,
        revision: None,
        libraries: metadata.libraries,
        record: None,
        gap_in_check: None,
    })
}

/// What the entries of an SDK and of a debug archive have in common.
fn entry_of(unpacked: &Unpacked, package: &Package) -> IndexEntry {
    let extracted = &unpacked.extracted;
    IndexEntry {
        file: unpacked.name.clone(),
        target: package.target.into(),
        also_serves: Vec::new(),
        variant: package.variant.clone(),
        debug: unpacked.is_debug(),
        size: extracted.size,
        sha256: extracted.sha256.clone(),
        unpacked_size: extracted.extent.bytes,
        entries: extracted.extent.entries,
        floors: BTreeMap::new(),
        system_libraries: None,
        runpath: Vec::new(),
        check: None,
    }
}

/// Fetchers trust the recorded target and floors, so the libraries must bear them out.
fn check_against_libraries(unpacked: &Unpacked, metadata: &Metadata, libraries: &[(Library, Role)]) -> Result<()> {
    let mut findings = Audit::new(libraries)?.understated_floors(metadata);
    for (library, _) in libraries.iter().filter(|(library, _)| !library.facts.runs_on(metadata.package.target)) {
        let message = format!("{} holds {} for {}", unpacked.name, library.name, library.facts.target());
        findings.push(bad_release(message, "pack it again"));
    }
    if findings.is_empty() { Ok(()) } else { Err(Error::Rejected(findings)) }
}

fn check_against_file_name(unpacked: &Unpacked, package: &Package, stem: &str) -> Result<()> {
    let compression = unpacked.extracted.compression;
    let own_name = compression.map_or(stem.to_owned(), |compression| compression.file_name(stem, unpacked.is_debug()));
    if own_name == unpacked.name && format::is_plain_name(&own_name) {
        return Ok(());
    }
    let Package { name, version, target, variant } = package;
    let message = format!(
        "{} is not what its name says: it holds {name} {version} for {}, and was packed as {own_name}",
        unpacked.name,
        format::flavor(target, variant.as_deref())
    );
    Err(bad_release(message, "keep the name that `pack` gave it; `archive.name` sets another scheme").rejected())
}

fn gap_in_check(report: Option<&Report>) -> Option<String> {
    let Some(report) = report else { return Some("there is no report for its digest".to_owned()) };
    match report.check {
        Verdict::Passed => None,
        Verdict::Skipped => Some("it was packed with --no-check".to_owned()),
        Verdict::Incomplete => {
            let not_run = report.steps.iter().find(|step| step.status != Status::Passed);
            let reason = not_run.and_then(|step| step.reason.as_deref()).unwrap_or("a step was not run");
            Some(format!("its check is incomplete: {reason}"))
        }
    }
}
