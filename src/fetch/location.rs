//! Where an archive is: a URL or a file. It is shown without credentials and without its query.

use std::fmt;
use std::io::Read;
use std::path::PathBuf;

use super::download::Download;
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;

#[derive(Clone)]
pub(crate) enum Location {
    Url(String),
    File(PathBuf),
}

/// The scheme with its `://`, the authority, and the rest.
pub(super) fn split_url(url: &str) -> (&str, &str, &str) {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let (authority, rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    (scheme, authority, rest)
}

/// Signed URLs carry their secret in the query.
pub(super) fn without_secrets(url: &str) -> String {
    let (scheme, authority, rest) = split_url(url);
    format!(
        "{scheme}{}{}",
        authority.rsplit('@').next().unwrap_or_default(),
        rest.split(['?', '#']).next().unwrap_or_default()
    )
}

pub(super) fn percent_decoded(text: &str) -> String {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([&[byte], &part.as_bytes()[2..]].concat()),
            None => bytes.extend([b"%", part.as_bytes()].concat()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Location {
    pub(crate) fn new(text: &str) -> Self {
        match text.strip_prefix("file://") {
            Some(path) => Self::File(percent_decoded(path).into()),
            None if text.contains("://") => Self::Url(text.to_owned()),
            None => Self::File(text.into()),
        }
    }

    pub(crate) fn is_public_url(text: &str) -> bool {
        matches!(split_url(text).0, "http://" | "https://") && without_secrets(text) == text
    }

    pub(crate) fn join(&self, file: &str) -> Self {
        match self {
            Self::File(folder) => Self::File(folder.join(file)),
            Self::Url(url) => {
                let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
                Self::Url(format!("{}/{file}{query}", base.trim_end_matches('/')))
            }
        }
    }

    /// `size` is what the index says.
    pub(crate) fn open<'a>(&self, size: Option<u64>, progress: &'a dyn Progress) -> Result<Box<dyn Read + Send + 'a>> {
        match self {
            Self::Url(url) => Ok(Box::new(Download::new(url, size, progress)?)),
            Self::File(path) if !path.exists() => {
                Err(Finding::error(Code::Download, format!("there is no archive at {self}"))
                    .fix("put it there, or say where the archives are with --base-url or SDKPACK_MIRROR")
                    .rejected())
            }
            Self::File(path) => Ok(Box::new(std::fs::File::open(path).context("read", path)?)),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => f.write_str(&without_secrets(url)),
            Self::File(path) => path.display().fmt(f),
        }
    }
}
