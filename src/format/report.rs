//! `<archive>.report.json`: what the check did on one host. None of it goes into the archive.

use serde::Serialize;

use super::{VERSION, to_json};
use crate::base::finding::Finding;

/// One step of the check.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// `compile`, `link`, `load`, `run`, `pkg-config` or `cmake`.
    pub step: String,
    /// What it was done with: the public headers, one header or a program.
    pub subject: String,
    /// The compiler, as it was named.
    pub compiler: String,
    /// How it went.
    pub status: Status,
    /// Why it was not run.
    pub reason: Option<String>,
    /// Whether an earlier run's object served.
    pub reused: bool,
    /// How long it took.
    pub seconds: f64,
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { step, subject, compiler, seconds, .. } = self;
        match (self.status, &self.reason) {
            (Status::NotRun, reason) => {
                write!(f, "not run  {step} {subject}: {}", reason.as_deref().unwrap_or_default())
            }
            (Status::Failed, _) => write!(f, "FAILED   {step} {subject} ({compiler})"),
            (Status::Passed, _) => write!(
                f,
                "passed   {step} {subject} ({compiler}, {}{seconds:.1} s)",
                if self.reused { "reused, " } else { "" }
            ),
        }
    }
}

/// How a step went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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

/// `<archive>.report.json`.
pub(crate) fn report(archive: &str, sha256: &str, steps: &[Step], findings: &[Finding]) -> String {
    let status = match steps {
        [] => "skipped",
        _ if steps.iter().any(|step| step.status == Status::NotRun) => "incomplete",
        _ => "passed",
    };
    to_json(&serde_json::json!({
        "format_version": VERSION, "archive": archive, "sha256": sha256, "check": status, "steps": steps, "findings": findings,
    }))
}
