//! An archive, unpacked into a temporary folder and held against its own record.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::{Progress, Reporting};
use crate::base::scratch::Scratch;
use crate::content::Content;
use crate::format::{
    DEBUG_METADATA_FILE, DebugMetadata, FileRecord, METADATA_FILE, Metadata, Role, from_json, is_plain_name,
};
use crate::library::Library;
use crate::store::extract::{Extent, Extracted, extract, top_folder};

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

/// The digest in the `.sha256` beside an archive, if there is such a file.
pub(crate) fn sidecar_digest(archive: &Path) -> Option<String> {
    let text = std::fs::read(sidecar(archive, "sha256")).ok()?;
    Some(
        String::from_utf8_lossy(&text)
            .trim_start_matches('\u{feff}')
            .split_whitespace()
            .next()
            .unwrap_or("nothing")
            .to_lowercase(),
    )
}

pub(crate) fn sidecar(archive: &Path, extension: &str) -> PathBuf {
    let mut path = archive.as_os_str().to_owned();
    path.push(format!(".{extension}"));
    path.into()
}

impl Unpacked {
    pub(crate) fn open(archive: &Path, sha256: Option<&str>, limit: Extent, progress: &dyn Progress) -> Result<Self> {
        let name = archive.file_name().unwrap_or(archive.as_os_str()).to_string_lossy().into_owned();
        let file = File::open(archive).context("read", archive)?;
        progress.step(&format!("Unpacking {name}"), Some(file.metadata().context("read", archive)?.len()));
        let scratch = Scratch::new()?;
        let into = scratch.path().join("sdk");
        std::fs::create_dir(&into).context("create", &into)?;
        let extracted = extract(Reporting { inner: file, progress }, &name, &into, limit, sha256)?;
        let folder = top_folder(&into);
        let entries = walkdir::WalkDir::new(&folder)
            .into_iter()
            .collect::<Result<Vec<_>, _>>()
            .map_err(std::io::Error::from)
            .context("read", &folder)?;
        let record = |entry: &walkdir::DirEntry| {
            let record = match std::fs::read_link(entry.path()) {
                Ok(target) => FileRecord::Symlink { symlink: target.to_string_lossy().into_owned() },
                Err(_) => {
                    let content = Content::open(entry.path())?;
                    FileRecord::File { size: content.len(), blake3: content.digest()?.to_string() }
                }
            };
            Ok((entry.path().strip_prefix(&folder).unwrap_or(entry.path()).to_string_lossy().into_owned(), record))
        };
        let files =
            entries.par_iter().filter(|entry| !entry.file_type().is_dir()).map(record).collect::<Result<_>>()?;
        Ok(Self { name, extracted, folder, files, scratch })
    }

    pub(crate) fn is_ours(&self) -> bool {
        self.files.contains_key(METADATA_FILE)
    }

    pub(crate) fn is_debug(&self) -> bool {
        !self.is_ours() && self.files.contains_key(DEBUG_METADATA_FILE)
    }

    fn bad_archive(&self, problem: &str) -> Finding {
        Finding::error(Code::BadArchive, format!("{} {problem}", self.name))
            .fix("get the archive again, or pack it again")
    }

    /// `sdkpack.json`, once every file has been found to be as it says.
    pub(crate) fn metadata(&self) -> Result<Metadata> {
        if !self.is_ours() {
            let fix = "`sdkpack inspect` and `sdkpack diff` read archives of other tools";
            return Err(self.bad_archive("has no sdkpack.json in a single top folder").fix(fix).rejected());
        }
        let metadata: Metadata = Metadata::read(&self.folder)?;
        self.compare(&metadata.files, METADATA_FILE, &metadata.package.name)?;
        let named = metadata
            .libraries
            .iter()
            .map(|library| metadata.library_path(library))
            .chain(metadata.check.programs.iter().cloned());
        let missing = named
            .filter(|path| !metadata.files.contains_key(path))
            .chain(metadata.libraries.is_empty().then(|| "a library".to_owned()));
        let finding = self.bad_archive("lacks what its sdkpack.json names").some_notes(missing);
        if finding.notes.is_empty() { Ok(metadata) } else { Err(finding.rejected()) }
    }

    pub(crate) fn debug_metadata(&self) -> Result<DebugMetadata> {
        let path = self.folder.join(DEBUG_METADATA_FILE);
        let metadata: DebugMetadata =
            from_json(&std::fs::read(&path).context("read", &path)?, DEBUG_METADATA_FILE, Code::BadArchive)?;
        self.compare(&metadata.files, DEBUG_METADATA_FILE, &metadata.package.name)?;
        Ok(metadata)
    }

    fn compare(&self, recorded: &BTreeMap<String, FileRecord>, record_file: &str, name: &str) -> Result<()> {
        if !is_plain_name(name) || self.folder != self.scratch.path().join("sdk").join(name) {
            return Err(self.bad_archive(&format!("does not have the one top folder \"{name}\"")).rejected());
        }
        let wrong = recorded.iter().filter_map(|(path, record)| match self.files.get(path) {
            None => Some(format!("missing: {path}")),
            Some(found) => (found != record).then(|| format!("changed: {path}")),
        });
        let extra = self
            .files
            .keys()
            .filter(|path| *path != record_file && !recorded.contains_key(*path))
            .map(|path| format!("not listed: {path}"));
        let finding = self
            .bad_archive(&format!("does not match the digests in its {record_file}"))
            .some_notes(wrong.chain(extra));
        if finding.notes.is_empty() { Ok(()) } else { Err(finding.rejected()) }
    }

    pub(crate) fn libraries(&self, metadata: &Metadata) -> Result<Vec<(Library, Role)>> {
        metadata
            .libraries
            .iter()
            .map(|record| {
                Ok((Library::open(&self.folder.join(metadata.library_path(record)), &record.file)?, record.role))
            })
            .collect()
    }
}
