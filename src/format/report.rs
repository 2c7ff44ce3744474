//! `<archive>.report.json`: what the check did on one host. None of it goes into the archive.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{VERSION, from_json};
use crate::base::error::Result;
use crate::base::files::read_if_there;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Report {
    pub format_version: u32,
    /// The archive's file name.
    pub archive: String,
    /// The digest of the archive that was checked. A report says nothing of any other.
    pub sha256: String,
    pub check: Verdict,
    pub steps: Vec<Step>,
    pub findings: Vec<Finding>,
}

impl Report {
    pub(crate) fn new(archive: &str, sha256: &str, steps: &[Step], findings: &[Finding]) -> Self {
        Self {
            format_version: VERSION,
            archive: archive.to_owned(),
            sha256: sha256.to_owned(),
            check: Verdict::of(steps),
            steps: steps.to_vec(),
            findings: findings.to_vec(),
        }
    }

    pub(crate) fn path_for(archive: &Path) -> PathBuf {
        let mut path = archive.as_os_str().to_owned();
        path.push(".report.json");
        path.into()
    }

    /// The report beside an archive, if there is one.
    pub(crate) fn beside(archive: &Path) -> Result<Option<Self>> {
        let path = Self::path_for(archive);
        read_if_there(&path)?.map(|bytes| from_json(&bytes, &path.to_string_lossy(), Code::BadRelease)).transpose()
    }
}

/// How much of an archive was proved. One that failed the check has no verdict: the run is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Every step ran and held.
    Passed,
    /// The check was turned off.
    Skipped,
    /// Some steps could not run on this host. A verdict of a later sdkpack reads as this one too.
    #[serde(other)]
    Incomplete,
}

impl Verdict {
    pub(crate) fn of(steps: &[Step]) -> Self {
        if steps.is_empty() {
            Self::Skipped
        } else if steps.iter().all(|step| step.status == Status::Passed) {
            Self::Passed
        } else {
            Self::Incomplete
        }
    }

    /// As JSON spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Skipped => "skipped",
            Self::Incomplete => "incomplete",
        }
    }
}

/// One step of the check.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Step {
    /// `compile`, `link`, `load`, `run`, `api`, `resolve`, `pkg-config` or `cmake`.
    pub step: String,
    /// What it was done with: the public headers, one header, a program or a consumer's sources.
    pub subject: String,
    /// The compiler, as it was named.
    pub compiler: String,
    /// How it went.
    pub status: Status,
    /// Why it was not run.
    pub reason: Option<String>,
    /// Whether an earlier run's result served.
    pub reused: bool,
    /// How long it took.
    pub seconds: f64,
    /// All that the step found, where its findings show only a part.
    #[serde(default, skip_serializing_if = "serde_json::Value::is_null")]
    pub(crate) details: serde_json::Value,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { step, subject, compiler, seconds, .. } = self;
        let reason = self.reason.as_deref().unwrap_or_default();
        let reused = if self.reused { "reused, " } else { "" };
        let checked = self.details["needed"].as_u64().map(|needed| count(needed as usize, "symbol") + ", ");
        let symbols = checked.unwrap_or_default();
        match self.status {
            Status::Passed => write!(f, "passed   {step} {subject} ({compiler}, {symbols}{reused}{seconds:.1} s)"),
            Status::Failed => write!(f, "FAILED   {step} {subject} ({compiler})"),
            Status::NotRun => write!(f, "not run  {step} {subject}: {reason}"),
        }
    }
}

/// How a step went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It ran and held.
    Passed,
    /// It ran and did not hold.
    Failed,
    /// It could not run on this host.
    NotRun,
}
