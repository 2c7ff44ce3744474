//! `release`: checks a folder of archives as one release, and writes its checksums and its index.

mod agreement;
mod confirm;
mod elixir_make;
mod examine;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub(crate) use self::confirm::confirm;
use self::examine::{Examined, examine};
use crate::base::error::{Error, IoContext, Result, judge};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;
use crate::base::scratch;
use crate::fetch::Url;
use crate::format::{self, Compression, Index};

const INDEX_FILE: &str = "index.json";

pub(crate) struct Release {
    pub folder: PathBuf,
    /// `TARGET[-VARIANT]`.
    pub expect: Vec<String>,
    pub base_url: Option<String>,
    pub elixir_make: bool,
    /// Whether every archive must have passed the whole check.
    pub strict: bool,
}

fn bad_release(message: String, fix: &str) -> Finding {
    Finding::error(Code::BadRelease, message).fix(fix)
}

impl Release {
    /// Gives the index and the warnings. Writes nothing unless the whole set is right.
    pub(crate) fn write(&self, progress: &dyn Progress) -> Result<(Index, Vec<Finding>)> {
        self.refuse_a_private_url()?;
        let mut findings = Vec::new();
        let archives = self.examine_all(&mut findings, progress)?;
        findings.extend(agreement::disagreements(&archives, &self.expect));
        findings.extend(self.unchecked(&archives));
        if self.elixir_make {
            findings.extend(elixir_make::misnamed(&archives));
        }
        judge(&mut findings, &[])?;

        let index = self.index_of(archives)?;
        let checksums: String =
            index.archives.iter().map(|entry| format!("{}  {}\n", entry.sha256, entry.file)).collect();
        scratch::write_whole(&self.folder.join("checksum.txt"), checksums)?;
        if self.elixir_make {
            scratch::write_whole(&self.folder.join("checksum.exs"), elixir_make::checksums(&index))?;
        }
        scratch::write_whole(&self.folder.join(INDEX_FILE), format::to_json(&index))?;
        Ok((index, findings))
    }

    fn refuse_a_private_url(&self) -> Result<()> {
        if self.base_url.as_deref().is_some_and(|url| Url::public(url).is_none()) {
            return Err(Error::usage(
                "--base-url must be an http or https URL without credentials or a query",
                "the index is public; fetchers take a token from SDKPACK_<NAME>_TOKEN, and an @ in the path is written %40",
            ));
        }
        Ok(())
    }

    /// The archives that are sound. What is wrong with the others goes into `findings`.
    fn examine_all(&self, findings: &mut Vec<Finding>, progress: &dyn Progress) -> Result<Vec<Examined>> {
        let entries = std::fs::read_dir(&self.folder).context("read", &self.folder)?.flatten();
        let names: BTreeSet<String> = entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        // macOS keeps a file's attributes in a hidden twin, such as `._x.tar.gz`. No archive of ours starts with a dot.
        let files = names.iter().filter(|name| !name.starts_with('.') && Compression::of_name(name).is_some());

        let mut archives = Vec::new();
        for file in files {
            match examine(&self.folder.join(file), file, progress) {
                Ok(Some(archive)) => archives.push(archive),
                Ok(None) => progress.note(&format!("left out: sdkpack did not make {file}")),
                Err(Error::Rejected(faults)) => findings.extend(faults),
                Err(error) => return Err(error),
            }
        }
        Ok(archives)
    }

    fn unchecked(&self, archives: &[Examined]) -> Option<Finding> {
        let gap = |archive: &Examined| Some(format!("{}: {}", archive.entry.file, archive.gap_in_check.as_ref()?));
        let gaps: Vec<String> = archives.iter().filter_map(gap).collect();
        if gaps.is_empty() {
            return None;
        }
        let message = "some archives were not fully checked";
        let finding = if self.strict {
            Finding::error(Code::UncheckedArchive, message)
        } else {
            Finding::warning(Code::UncheckedArchive, message)
        };
        let fix = "keep each .report.json beside its archive; `sdkpack verify --write-report` makes one on a host that can run every step";
        Some(Finding { notes: gaps, ..finding }.fix(fix))
    }

    fn index_of(&self, archives: Vec<Examined>) -> Result<Index> {
        let Some(first) = archives.iter().find(|archive| !archive.entry.debug) else {
            let message = format!("{} holds no archive", self.folder.display());
            return Err(bad_release(message, "put the archives directly into it").rejected());
        };
        Ok(Index {
            format_version: format::VERSION,
            name: first.package.name.clone(),
            version: first.package.version.clone(),
            revision: first.revision.clone(),
            base_url: self.base_url.clone(),
            archives: archives.into_iter().map(|archive| archive.entry).collect(),
        })
    }
}
