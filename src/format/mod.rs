//! All that sdkpack stores, as types: `sdkpack.json`, `index.json`, the report, and the names of targets and archives.
//!
//! The packing code writes these and `fetch` reads them, often in another version of sdkpack. So a released format
//! only ever gains fields. docs/formats.md describes each.

mod abi;
mod dll;
mod flags;
mod floor;
mod index;
mod metadata;
mod report;
mod target;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use self::abi::*;
pub(crate) use self::dll::*;
pub(crate) use self::flags::*;
pub(crate) use self::floor::*;
pub(crate) use self::index::*;
pub(crate) use self::metadata::*;
pub(crate) use self::report::*;
pub use self::report::{Status, Step, Verdict};
pub(crate) use self::target::*;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};

/// The version of the formats that this sdkpack writes.
pub(crate) const VERSION: u32 = 1;
/// That of a static SDK's `sdkpack.json`, which older releases would misread. It is the highest that this one reads.
pub(crate) const STATIC_VERSION: u32 = 2;

/// The format of an archive. Later ones are preferred for download.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "pack", derive(schemars::JsonSchema))]
pub(crate) enum Compression {
    #[serde(rename = "zip")]
    Zip,
    #[serde(rename = "tar.gz")]
    Gzip,
    #[serde(rename = "tar.zst")]
    Zstd,
}

impl Compression {
    pub(crate) fn extension(self) -> &'static str {
        match self {
            Self::Zip => "zip",
            Self::Gzip => "tar.gz",
            Self::Zstd => "tar.zst",
        }
    }

    pub(crate) fn file_name(self, stem: &str, debug: bool) -> String {
        format!("{stem}{}.{}", if debug { ".debug" } else { "" }, self.extension())
    }

    pub(crate) fn of_name(file: &str) -> Option<Self> {
        [Self::Zip, Self::Gzip, Self::Zstd].into_iter().find(|kind| file.ends_with(&format!(".{}", kind.extension())))
    }
}

/// Reads a versioned JSON file. `name` is for messages, and `damaged` is the code for a bad one.
pub(crate) fn from_json<T: DeserializeOwned>(bytes: &[u8], name: &str, damaged: Code) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let unreadable = |error: serde_json::Error| {
        let finding = Finding::error(damaged, format!("{name} is not as sdkpack writes it: {error}"))
            .fix("get the file again from where it was published");
        if damaged == Code::Usage { finding.invalid() } else { finding.rejected() }
    };
    let Versioned { format_version } = serde_json::from_slice(bytes).map_err(unreadable)?;
    if format_version > STATIC_VERSION {
        let message =
            format!("{name} has format version {format_version}, and this sdkpack reads up to {STATIC_VERSION}");
        return Err(Finding::error(Code::NewerFormat, message).fix("upgrade sdkpack").rejected());
    }
    serde_json::from_slice(bytes).map_err(unreadable)
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("our formats have string keys only") + "\n"
}

/// Whether `name` can stand in a file name, a URL and every generated file without quoting.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c))
}

/// Reads a size such as `2GiB`, `500 MB` or `1G`.
pub(crate) fn parse_size(text: &str) -> Option<u64> {
    text.trim().parse::<bytesize::ByteSize>().ok().map(|size| size.as_u64())
}
