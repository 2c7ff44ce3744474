//! `release --confirm`: downloads every archive of an index, and compares it with its digest.

use std::io;
use std::path::Path;

use super::INDEX_FILE;
use crate::base::digest::Sha256;
use crate::base::error::{Error, IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::{Progress, Reporting};
use crate::fetch::{FetchLocation, UrlSource};
use crate::format::{Index, IndexEntry};

/// Downloads from `url`, or else from the one that the index records.
pub(crate) fn confirm(folder: &Path, url: Option<&str>, progress: &dyn Progress) -> Result<Index> {
    let index = Index::read(&folder.join(INDEX_FILE))?;
    let Some(base) = url.or(index.base_url.as_deref()) else {
        return Err(Error::usage("the index records no URL", "pass one: --confirm URL"));
    };
    let base = FetchLocation::new(base);
    let source = if url.is_some() { UrlSource::Caller } else { UrlSource::Index };
    let mut findings = Vec::new();
    for entry in &index.archives {
        match confirm_one(&base.join(&entry.file), source, &index.name, entry, progress) {
            Ok(()) => {}
            Err(Error::Rejected(faults)) => findings.extend(faults),
            Err(error) => return Err(error),
        }
    }
    if findings.is_empty() { Ok(index) } else { Err(Error::Rejected(findings)) }
}

fn confirm_one(
    location: &FetchLocation,
    source: UrlSource,
    package: &str,
    entry: &IndexEntry,
    progress: &dyn Progress,
) -> Result<()> {
    progress.step(&format!("Downloading {location}"), Some(entry.size));
    let download = location.open_for(source, Some(package), Some(entry.size), progress)?;
    let mut hashed = Sha256::new(Reporting { inner: download, progress });
    io::copy(&mut hashed, &mut io::sink()).context("read", location.to_string())?;
    let (sha256, _size) = hashed.finish();
    if sha256 == entry.sha256 {
        return Ok(());
    }
    let message = format!("{location} has the digest {sha256}, and the index has {}", entry.sha256);
    Err(Finding::error(Code::WrongDigest, message).fix("upload it again").rejected())
}
