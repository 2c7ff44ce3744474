//! `accept`: runs the check, and writes its warnings to the baseline.

use std::path::PathBuf;

use serde::Serialize;

use super::pack::Pack;
use crate::base::error::Result;
use crate::base::finding::{Finding, Severity};
use crate::base::progress::Progress;
use crate::base::scratch;
use crate::format::Verdict;
use crate::input::baseline::Baseline;
use crate::input::manifest::Manifest;

#[derive(Serialize)]
pub(crate) struct Accepted {
    #[serde(serialize_with = "crate::base::text::lossy_path")]
    pub path: PathBuf,
    pub entries: usize,
    pub added: Vec<String>,
    pub dropped: Vec<String>,
    /// The warnings that no baseline can accept.
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// With `keep`, no entry is dropped, since it may be for another target or variant.
pub(crate) fn accept(pack: Pack, keep: bool, progress: &dyn Progress) -> Result<Accepted> {
    let folder = Manifest::load(&pack.manifest, &pack.overrides)?.folder;
    let old = Baseline::read_in(&folder)?;
    let mut packed = pack.rehearse(progress)?;

    let mut new = Baseline::accepting(&packed.findings);
    // A step that did not run may have had the old warnings to give.
    if keep || packed.check != Verdict::Passed {
        new.entries.extend(old.entries.iter().cloned());
    }
    let path = Baseline::path_in(&folder);
    scratch::write_whole(&path, new.text())?;

    new.apply(&mut packed.findings);
    packed.findings.retain(|finding| finding.severity == Severity::Warning);
    Ok(Accepted {
        path,
        entries: new.entries.len(),
        added: new.entries.difference(&old.entries).cloned().collect(),
        dropped: old.entries.difference(&new.entries).cloned().collect(),
        findings: packed.findings,
    })
}
