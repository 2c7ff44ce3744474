//! `--strict`: an SDK passes only if all was proved and nothing is left to look at.

use crate::base::error::{Error, Result};
use crate::base::finding::{Code, Finding, Severity};
use crate::base::text::count;
use crate::format::{Status, Step};

/// Fails on a warning that is not allowed, and on a step that did not run. No `steps` means a skipped check.
pub(crate) fn enforce_strict(steps: &[Step], findings: &[Finding]) -> Result<()> {
    let mut causes = Vec::new();
    let mut fixes = Vec::new();

    // A `not-run` warning stands for a step, and allowing it would not help.
    let counts = |finding: &&Finding| finding.severity == Severity::Warning && finding.code != Code::NotRun.as_str();
    let warnings: Vec<&Finding> = findings.iter().filter(counts).collect();
    if !warnings.is_empty() {
        causes.push(count(warnings.len(), "warning"));
        fixes.push("correct what they report, or record them with `sdkpack accept`".to_owned());
    }

    let not_run: Vec<&Step> = steps.iter().filter(|step| step.status != Status::Passed).collect();
    if !not_run.is_empty() {
        causes.push(format!("{} that did not run", count(not_run.len(), "step")));
        fixes.push("give this host what the steps need".to_owned());
    }
    if steps.is_empty() {
        causes.push("a skipped check".to_owned());
        fixes.push("leave out --no-check, or else --strict and `check.strict`".to_owned());
    }

    if causes.is_empty() {
        return Ok(());
    }
    let refusal = Finding::error(Code::Strict, format!("a strict run does not pass with {}", causes.join(" and ")))
        .some_notes(not_run.iter().map(|step| step.to_string()))
        .fix(fixes.join("; "));
    Err(Error::Rejected([findings, &[refusal]].concat()))
}
