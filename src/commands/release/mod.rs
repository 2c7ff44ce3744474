//! Checks a folder of archives as one release, and writes its checksums and its index.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::archive::open::{Unpacked, sidecar_digest};
use crate::base::digest::Sha256;
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::{Progress, Reporting};
use crate::base::scratch;
use crate::fetch::Location;
use crate::format::{self, Compression, FileRecord, Index, IndexEntry, METADATA_FILE, Metadata, Package, flavor};
use crate::prove::audit::Audit;
use crate::store::extract::Extent;

const INDEX_FILE: &str = "index.json";
/// A GitHub release asset must stay under this.
const MAX_SIZE: u64 = 2 << 30;

pub(crate) struct Release {
    pub folder: PathBuf,
    /// `TARGET[-VARIANT]`.
    pub expect: Vec<String>,
    pub base_url: Option<String>,
    pub elixir_make: bool,
}

/// One archive, verified.
struct Examined {
    entry: IndexEntry,
    package: Package,
    /// `None` for a debug archive.
    revision: Option<String>,
    /// The SDK's libraries, by which a debug archive is matched to it.
    libraries: BTreeMap<String, FileRecord>,
    /// The digest of `sdkpack.json`, which covers all else.
    record: Option<FileRecord>,
}

fn bad_release(message: String, fix: &str) -> Finding {
    Finding::error(Code::BadRelease, message).fix(fix)
}

impl Release {
    pub(crate) fn write(&self, progress: &dyn Progress) -> Result<Index> {
        if self.base_url.as_ref().is_some_and(|url| !Location::is_public_url(url)) {
            return Err(Error::usage(
                "--base-url must be an http or https URL without credentials or a query",
                "the index is public; fetchers take a token from SDKPACK_TOKEN",
            ));
        }
        let entries = std::fs::read_dir(&self.folder).context("read", &self.folder)?.flatten();
        let files: BTreeSet<String> = entries
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .filter(|name| Compression::of_name(name).is_some())
            .collect();
        let (mut members, mut findings) = (Vec::new(), Vec::new());
        for file in &files {
            match examine(&self.folder.join(file), file, progress) {
                Ok(member) => members.push(member),
                Err(Error::Rejected(more)) => findings.extend(more),
                Err(error) => return Err(error),
            }
        }
        findings.extend(self.disagreements(&members));
        findings.extend(files.is_empty().then(|| {
            bad_release(format!("{} holds no archive", self.folder.display()), "put the archives directly into it")
        }));
        let Some(first) = members.iter().find(|member| !member.entry.debug && findings.is_empty()) else {
            return Err(Error::Rejected(findings));
        };
        let index = Index {
            format_version: format::VERSION,
            name: first.package.name.clone(),
            version: first.package.version.clone(),
            revision: first.revision.clone(),
            base_url: self.base_url.clone(),
            archives: members.into_iter().map(|member| member.entry).collect(),
        };
        let lines = |line: fn(&IndexEntry) -> String| index.archives.iter().map(line).collect::<String>();
        scratch::write_whole(
            &self.folder.join("checksum.txt"),
            lines(|entry| format!("{}  {}\n", entry.sha256, entry.file)),
        )?;
        if self.elixir_make {
            let map = lines(|entry| format!("  \"{}\" => \"sha256:{}\",\n", entry.file, entry.sha256));
            scratch::write_whole(&self.folder.join("checksum.exs"), format!("%{{\n{map}}}\n"))?;
        }
        scratch::write_whole(&self.folder.join(INDEX_FILE), format::to_json(&index))?;
        Ok(index)
    }

    fn disagreements(&self, members: &[Examined]) -> Vec<Finding> {
        let mut findings = Vec::new();
        let sdks = || members.iter().filter(|member| !member.entry.debug);
        type Field = fn(&Examined) -> &str;
        let fields: [(&str, Field); 3] = [
            ("name", |m| &m.package.name),
            ("version", |m| &m.package.version),
            ("revision", |m| m.revision.as_deref().unwrap_or("none")),
        ];
        for (field, read) in fields.into_iter().filter(|(_, read)| sdks().map(read).collect::<BTreeSet<_>>().len() > 1)
        {
            let finding = bad_release(
                format!("the archives do not agree on their {field}"),
                "remove the stale ones, or pack all from one commit",
            );
            findings.push(finding.some_notes(sdks().map(|member| format!("{}: {}", member.entry.file, read(member)))));
        }
        let mut seen = BTreeMap::new();
        for member @ Examined { entry, .. } in members {
            if let Some(other) = seen.insert(
                (entry.flavor(), entry.debug, Compression::of_name(&entry.file), &member.package.version),
                &entry.file,
            ) {
                findings.push(bad_release(
                    format!("{other} and {} are both for {}", entry.file, entry.flavor()),
                    "remove one, or give each a `package.variant`",
                ));
            }
            let mut twins = sdks().filter(|sdk| sdk.package == member.package).peekable();
            if twins.peek().is_none()
                || twins.any(|sdk| sdk.libraries != member.libraries || (!entry.debug && sdk.record != member.record))
            {
                let message = format!(
                    "{} does not hold the same files as the other archives for {}, or is debug info without its SDK",
                    entry.file,
                    entry.flavor()
                );
                findings.push(bad_release(message, "take all of a target's archives from one pack"));
            }
        }
        for expected in self.expect.iter().filter(|expected| sdks().all(|sdk| sdk.entry.flavor() != **expected)) {
            let finding = bad_release(
                format!("there is no archive for {expected}"),
                "check that its job ran and that its archive was collected",
            );
            findings.push(finding.some_notes(sdks().map(|sdk| format!("there is: {}", sdk.entry.flavor()))));
        }
        findings
    }
}

/// `sdkpack.json`, once the libraries have borne out its target and its floors.
fn audited_metadata(unpacked: &Unpacked) -> Result<Metadata> {
    let metadata = unpacked.metadata()?;
    let libraries = unpacked.libraries(&metadata)?;
    let mut findings = Audit::new(&libraries)?.understated_floors(&metadata);
    for (library, _) in libraries.iter().filter(|(library, _)| !library.facts.runs_on(metadata.package.target)) {
        let message = format!("{} holds {} for {}", unpacked.name, library.name, library.facts.target());
        findings.push(bad_release(message, "pack it again"));
    }
    if findings.is_empty() { Ok(metadata) } else { Err(Error::Rejected(findings)) }
}

fn examine(path: &Path, file: &str, progress: &dyn Progress) -> Result<Examined> {
    let size = path.metadata().context("read", path)?.len();
    if size >= MAX_SIZE {
        return Err(bad_release(
            format!("{file} has {size} bytes, and a release asset must stay under 2 GiB"),
            "set `library.symbols` to \"split\", or use tar.zst",
        )
        .rejected());
    }
    let unpacked = Unpacked::open(path, sidecar_digest(path).as_deref(), Extent::LIMIT, progress)?;
    let (debug, extracted) = (unpacked.is_debug(), &unpacked.extracted);
    let (package, stem, libraries, sdk) = if debug {
        let metadata = unpacked.debug_metadata()?;
        (metadata.package, metadata.archive_name, metadata.libraries, None)
    } else {
        let metadata = audited_metadata(&unpacked)?;
        (metadata.package.clone(), metadata.archive_name.clone(), metadata.library_files(), Some(metadata))
    };
    let own_name = extracted
        .compression
        .map(|compression| compression.file_name(&stem, debug))
        .filter(|name| format::is_plain_name(name));
    if own_name.as_deref() != Some(file) {
        let holds =
            format!("{} {} for {}", package.name, package.version, flavor(&package.target, package.variant.as_deref()));
        let message = format!(
            "{file} is not what its name says: it holds {holds}, and was packed as {}",
            own_name.unwrap_or(stem)
        );
        return Err(
            bad_release(message, "keep the name that `pack` gave it; `archive.name` sets another scheme").rejected()
        );
    }
    let entry = IndexEntry {
        file: file.to_owned(),
        target: package.target.into(),
        variant: package.variant.clone(),
        debug,
        size,
        sha256: extracted.sha256.clone(),
        unpacked_size: extracted.extent.bytes,
        entries: extracted.extent.entries,
        floors: sdk
            .iter()
            .flat_map(|sdk| &sdk.floors)
            .map(|(kind, floor)| (kind.clone(), floor.version.clone()))
            .collect(),
    };
    Ok(Examined {
        entry,
        package,
        revision: sdk.and_then(|sdk| sdk.provenance.revision),
        libraries,
        record: unpacked.files.get(METADATA_FILE).cloned(),
    })
}

/// Downloads every archive of the folder's index from `url`, or from the recorded one, and compares.
pub(crate) fn confirm(folder: &Path, url: Option<&str>, progress: &dyn Progress) -> Result<Index> {
    let index = Index::read(&folder.join(INDEX_FILE))?;
    let base = url
        .or(index.base_url.as_deref())
        .ok_or_else(|| Error::usage("the index records no URL", "pass one: --confirm URL"))?;
    let mut findings = Vec::new();
    for entry in &index.archives {
        let location = Location::new(base).join(&entry.file);
        progress.step(&format!("Downloading {location}"), Some(entry.size));
        let served = location.open(Some(entry.size), progress).and_then(|source| {
            let mut source = Sha256::new(Reporting { inner: source, progress });
            io::copy(&mut source, &mut io::sink()).context("read", location.to_string())?;
            Ok(source.finish().0)
        });
        match served {
            Ok(sha256) if sha256 == entry.sha256 => {}
            Ok(sha256) => findings.push(
                Finding::error(
                    Code::WrongDigest,
                    format!("{location} has the digest {sha256}, and the index has {}", entry.sha256),
                )
                .fix("upload it again"),
            ),
            Err(Error::Rejected(more)) => findings.extend(more),
            Err(error) => return Err(error),
        }
    }
    if findings.is_empty() { Ok(index) } else { Err(Error::Rejected(findings)) }
}
