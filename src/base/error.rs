//! The error that stops a run.

use std::io;
use std::path::{Path, PathBuf};

use crate::base::finding::{Code, Finding, Place, Severity};

/// The result of any sdkpack operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a run stopped.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The SDK, archive or download is not good enough. Holds all of the run's findings.
    #[error("{}", paragraphs(.0))]
    Rejected(Vec<Finding>),
    /// The call or the manifest is wrong, or an outside tool is missing or failed.
    #[error("{}", paragraphs(.0))]
    Invalid(Vec<Finding>),
    /// A file could not be read or written.
    #[error("error: cannot {action} {}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried, as a verb.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's answer.
        source: io::Error,
    },
}

fn paragraphs(findings: &[Finding]) -> String {
    findings.iter().map(Finding::to_string).collect::<Vec<_>>().join("\n\n")
}

// A build script's `?` and `unwrap` print with Debug, and their reader needs the message.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// The command's exit code for this error: 1 for [`Error::Rejected`], else 2.
    pub fn exit_code(&self) -> u8 {
        if matches!(self, Self::Rejected(_)) { 1 } else { 2 }
    }

    /// The error as findings.
    pub fn findings(&self) -> Vec<Finding> {
        match self {
            Self::Rejected(findings) | Self::Invalid(findings) => findings.clone(),
            Self::Io { action, path, source } => {
                vec![Finding::error(Code::Io, format!("cannot {action} {}: {source}", path.display()))]
            }
        }
    }

    pub(crate) fn usage(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Finding::error(Code::Usage, message).fix(fix).invalid()
    }

    /// The same error with other findings. One of I/O has none.
    pub(crate) fn map_findings(self, change: impl FnOnce(Vec<Finding>) -> Vec<Finding>) -> Self {
        match self {
            Self::Rejected(findings) => Self::Rejected(change(findings)),
            Self::Invalid(findings) => Self::Invalid(change(findings)),
            other => other,
        }
    }

    /// Points the findings that have no place yet at `place`.
    pub(crate) fn at(mut self, place: Option<Place>) -> Self {
        if let Self::Rejected(findings) | Self::Invalid(findings) = &mut self {
            for finding in findings.iter_mut().filter(|finding| finding.place.is_none()) {
                finding.place = place.clone();
            }
        }
        self
    }
}

impl Finding {
    /// Stops the run because the SDK, archive or download is not good enough.
    pub(crate) fn rejected(self) -> Error {
        Error::Rejected(vec![self])
    }

    /// Stops the run because the call, the manifest or an outside tool is at fault.
    pub(crate) fn invalid(self) -> Error {
        Error::Invalid(vec![self])
    }
}

/// Applies a manifest's list of allowed codes, and fails if an error remains.
pub(crate) fn judge(findings: &mut [Finding], allowed: &[String]) -> Result<(), Error> {
    for finding in findings.iter_mut() {
        if allowed.contains(&finding.code) && Code::allowable().any(|code| code == finding.code) {
            finding.severity = Severity::Allowed;
        }
    }
    if findings.iter().all(|finding| finding.severity != Severity::Error) {
        return Ok(());
    }
    findings.sort_by_key(|finding| finding.severity);
    Err(Error::Rejected(findings.to_vec()))
}

/// Makes every I/O error name its path.
pub(crate) trait IoContext<T> {
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        // One of our own errors may have passed through a `Read` or `Write` on its way here.
        self.map_err(|source| match source.downcast::<Error>() {
            Ok(ours) => ours,
            Err(source) => Error::Io { action, path: path.as_ref().to_owned(), source },
        })
    }
}
