//! Where an archive, or a folder of archives, is: a URL or a path.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;

use super::download::{Download, UrlSource};
use super::url::Url;
use crate::base::error::{IoContext, Result};
use crate::base::files::name_of;
use crate::base::finding::{Code, Finding};
use crate::base::progress::Progress;

#[derive(Clone)]
pub(crate) enum FetchLocation {
    Url(Url),
    File(PathBuf),
    /// Text that is meant as a URL but is none. It is not kept, since any part of it could be a password.
    Malformed,
}

impl FetchLocation {
    pub(crate) fn new(text: &str) -> Self {
        if let Some(path) = text.strip_prefix("file://") {
            Self::File(path_of_file_url(path))
        } else if text.contains("://") {
            Url::parse(text).map_or(Self::Malformed, Self::Url)
        } else {
            Self::File(text.into())
        }
    }

    pub(crate) fn join(&self, file: &str) -> Self {
        match self {
            Self::Url(url) => url.join(file).map_or(Self::Malformed, Self::Url),
            Self::File(folder) => Self::File(folder.join(file)),
            Self::Malformed => Self::Malformed,
        }
    }

    /// The file of this name in `folder`.
    pub(super) fn moved_to(&self, folder: &Self) -> Self {
        match self {
            Self::Url(url) => folder.join(&url.file_name()),
            Self::File(path) => folder.join(&name_of(path)),
            Self::Malformed => Self::Malformed,
        }
    }

    /// `source` and `package` choose the token, and `size` is what the index says.
    pub(crate) fn open_for<'a>(
        &self,
        source: UrlSource,
        package: Option<&str>,
        size: Option<u64>,
        progress: &'a dyn Progress,
    ) -> Result<Box<dyn Read + Send + 'a>> {
        match self {
            Self::Url(url) => Ok(Box::new(Download::new(url, source, package, size, progress)?)),
            Self::File(path) if path.exists() => Ok(Box::new(File::open(path).context("read", path)?)),
            Self::File(_) => Err(Finding::error(Code::Download, format!("there is no archive at {self}"))
                .fix("put it there, or say where the archives are with --base-url or SDKPACK_MIRROR")
                .rejected()),
            Self::Malformed => Err(Finding::error(Code::Download, "the archive's address is not an http or https URL")
                .note("it is not shown, since it may hold a password")
                .fix("write https://[user:password@]host/path; in a password, write / as %2F, ? as %3F and # as %23")
                .rejected()),
        }
    }
}

fn path_of_file_url(escaped: &str) -> PathBuf {
    let path = percent_decode_str(escaped).decode_utf8_lossy();
    match path.as_bytes() {
        [b'/', _drive, b':', ..] if cfg!(windows) => path[1..].into(),
        _ => path.as_ref().into(),
    }
}

impl fmt::Display for FetchLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => url.fmt(f),
            Self::File(path) => path.display().fmt(f),
            Self::Malformed => f.write_str("a malformed URL"),
        }
    }
}
