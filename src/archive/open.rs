//! An archive, unpacked into a temporary folder and held against its own record.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::base::progress::{Progress, Reporting};
use crate::base::scratch::Scratch;
use crate::content::Content;
use crate::format::{
    DEBUG_METADATA_FILE, DebugMetadata, FileRecord, METADATA_FILE, Metadata, Role, from_json, is_plain_name,
};
use crate::library::Library;
use crate::store::extract::{Extent, Extracted, extract_some, top_folder};

pub(crate) struct Unpacked {
    /// The archive's file name.
    pub name: String,
    pub extracted: Extracted,
    /// The archive's top folder.
    pub folder: PathBuf,
    /// What is really there.
    pub files: BTreeMap<String, FileRecord>,
    pub scratch: Scratch,
}

impl Unpacked {
    /// Fails if the archive's digest is not `sha256`, or if it unpacks to more than `limit`.
    pub(crate) fn open(archive: &Path, sha256: Option<&str>, limit: Extent, progress: &dyn Progress) -> Result<Self> {
        Self::open_with(archive, sha256, limit, |_| true, progress)
    }

    /// Takes each file's digest in passing, and leaves all but the metadata empty on disk.
    pub(crate) fn digests_only(archive: &Path, sha256: &str, progress: &dyn Progress) -> Result<Self> {
        let is_metadata = |path: &Path| path.ends_with(METADATA_FILE) || path.ends_with(DEBUG_METADATA_FILE);
        Self::open_with(archive, Some(sha256), Extent::LIMIT, is_metadata, progress)
    }

    fn open_with(
        archive: &Path,
        sha256: Option<&str>,
        limit: Extent,
        is_written: fn(&Path) -> bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let name = archive.file_name().unwrap_or(archive.as_os_str()).to_string_lossy().into_owned();
        let file = File::open(archive).context("read", archive)?;
        let size = file.metadata().context("read", archive)?.len();
        progress.step(&format!("Unpacking {name}"), Some(size));

        let scratch = Scratch::new()?;
        let into = unpacked_in(&scratch);
        std::fs::create_dir(&into).context("create", &into)?;
        let extracted = extract_some(Reporting { inner: file, progress }, &name, &into, limit, sha256, is_written)?;
        let folder = top_folder(&into);
        let files = records_below(&folder, &extracted)?;
        Ok(Self { name, extracted, folder, files, scratch })
    }

    /// Whether it is an SDK that sdkpack made.
    pub(crate) fn is_ours(&self) -> bool {
        self.files.contains_key(METADATA_FILE)
    }

    /// Whether it holds the split debug info of such an SDK.
    pub(crate) fn is_debug(&self) -> bool {
        !self.is_ours() && self.files.contains_key(DEBUG_METADATA_FILE)
    }

    /// `sdkpack.json`, once every file has been found to be as it says.
    pub(crate) fn metadata(&self) -> Result<Metadata> {
        if !self.is_ours() {
            let fix = "`sdkpack inspect` and `sdkpack diff` read archives of other tools";
            return Err(self.bad_archive("has no sdkpack.json in a single top folder").fix(fix).rejected());
        }
        let metadata: Metadata = Metadata::read(&self.folder)?;
        self.require_top_folder(&metadata.package.name)?;
        self.require_files(&metadata.files, METADATA_FILE)?;

        let mut lacking: Vec<String> =
            metadata.libraries.iter().map(|library| metadata.library_path(library)).collect();
        lacking.extend(metadata.check.programs.iter().cloned());
        lacking.retain(|path| !metadata.files.contains_key(path));
        if metadata.libraries.is_empty() {
            lacking.push("a library".to_owned());
        }
        if !lacking.is_empty() {
            return Err(self.bad_archive("lacks what its sdkpack.json names").some_notes(lacking).rejected());
        }
        Ok(metadata)
    }

    /// As [`Self::metadata`], for a debug archive.
    pub(crate) fn debug_metadata(&self) -> Result<DebugMetadata> {
        let path = self.folder.join(DEBUG_METADATA_FILE);
        let bytes = std::fs::read(&path).context("read", &path)?;
        let metadata: DebugMetadata = from_json(&bytes, DEBUG_METADATA_FILE, Code::BadArchive)?;
        self.require_top_folder(&metadata.package.name)?;
        self.require_files(&metadata.files, DEBUG_METADATA_FILE)?;
        Ok(metadata)
    }

    pub(crate) fn libraries(&self, metadata: &Metadata) -> Result<Vec<(Library, Role)>> {
        libraries_in(&self.folder, metadata)
    }

    fn require_top_folder(&self, name: &str) -> Result<()> {
        if is_plain_name(name) && self.folder == unpacked_in(&self.scratch).join(name) {
            return Ok(());
        }
        Err(self.bad_archive(&format!("does not have the one top folder \"{name}\"")).rejected())
    }

    /// Fails unless the files are just those that `record_file` lists in `recorded`, and that file itself.
    pub(crate) fn require_files(&self, recorded: &BTreeMap<String, FileRecord>, record_file: &str) -> Result<()> {
        let mut differences = Vec::new();
        for (path, record) in recorded {
            match self.files.get(path) {
                None => differences.push(format!("missing: {path}")),
                Some(found) if found != record => differences.push(format!("changed: {path}")),
                Some(_) => {}
            }
        }
        for path in self.files.keys() {
            if path != record_file && !recorded.contains_key(path) {
                differences.push(format!("not listed: {path}"));
            }
        }
        if differences.is_empty() {
            return Ok(());
        }
        let problem = format!("does not match the digests in its {record_file}");
        Err(self.bad_archive(&problem).some_notes(differences).rejected())
    }

    fn bad_archive(&self, problem: &str) -> Finding {
        Finding::error(Code::BadArchive, format!("{} {problem}", self.name))
            .fix("get the archive again, or pack it again")
    }
}

fn unpacked_in(scratch: &Scratch) -> PathBuf {
    scratch.path().join("sdk")
}

/// Opens the libraries of the SDK in `folder`. The main one comes first.
pub(crate) fn libraries_in(folder: &Path, metadata: &Metadata) -> Result<Vec<(Library, Role)>> {
    let mut libraries = Vec::new();
    for record in &metadata.libraries {
        let path = folder.join(metadata.library_path(record));
        let library = match metadata.flags.static_link {
            Some(_) => Library::read_static(Content::open(&path)?, &record.file, record.needed.clone())?,
            None => Library::open(&path, &record.file)?,
        };
        libraries.push((library, record.role));
    }
    Ok(libraries)
}

/// The record of each file and link, by its path from `folder`.
fn records_below(folder: &Path, extracted: &Extracted) -> Result<BTreeMap<String, FileRecord>> {
    let entries: Result<Vec<DirEntry>, walkdir::Error> = WalkDir::new(folder).into_iter().collect();
    let entries = entries.map_err(std::io::Error::from).context("read", folder)?;
    let named_record = |entry: &DirEntry| {
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        let record = match extracted.unwritten.get(entry.path()) {
            Some((size, digest)) => FileRecord::File { size: *size, blake3: digest.to_string() },
            None => record_of(entry.path())?,
        };
        Ok((path.to_string_lossy().into_owned(), record))
    };
    entries.par_iter().filter(|entry| !entry.file_type().is_dir()).map(named_record).collect()
}

fn record_of(path: &Path) -> Result<FileRecord> {
    if let Ok(target) = std::fs::read_link(path) {
        return Ok(FileRecord::Symlink { symlink: target.to_string_lossy().into_owned() });
    }
    let content = Content::open(path)?;
    Ok(FileRecord::File { size: content.len(), blake3: content.digest()?.to_string() })
}

/// `<archive>.sha256`.
pub(crate) fn checksum_path(archive: &Path) -> PathBuf {
    let mut path = archive.as_os_str().to_owned();
    path.push(".sha256");
    path.into()
}

/// The digest in the `.sha256` beside an archive, if there is such a file.
pub(crate) fn recorded_digest(archive: &Path) -> Result<Option<String>> {
    let path = checksum_path(archive);
    let bytes = match std::fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.context("read", &path)?,
    };
    // This follows a byte order mark. PowerShell's `>` writes UTF-16 with one.
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    let name = archive.file_name().unwrap_or_default().to_string_lossy();
    match digest_of(&name, &text) {
        Some(digest) => Ok(Some(digest)),
        None => Err(Finding::error(Code::WrongDigest, format!("{} holds no SHA-256 digest of {name}", path.display()))
            .fix("get that file again, or write it again with sha256sum")
            .rejected()),
    }
}

/// Tools put the digest before the file's name, after it, or alone. Of several digests, the name picks one.
fn digest_of(archive: &str, checksums: &str) -> Option<String> {
    // Standing apart, since the name may hold a digest too. GNU marks a name that it escaped with a backslash.
    let digest = Regex::new(r"(?:^\\?|\s|\)=)([[:xdigit:]]{64})(?:\s|$)").expect("a valid pattern");
    let mut lines: Vec<&str> = checksums.lines().filter(|line| digest.is_match(line)).collect();
    if lines.len() > 1 {
        lines.retain(|line| line.split([' ', '*', '(', ')', '\\']).any(|word| file_name(word) == archive));
    }
    Some(digest.captures(lines.first()?)?[1].to_lowercase())
}
