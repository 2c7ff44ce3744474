//! Packs and checks a draft as `pack` would, and changes it as the findings say until it passes.

use std::path::Path;

use super::bench::first_failing;
use super::draft::{Draft, LeftOut};
use crate::base::error::{Error, Result};
use crate::base::finding::{Finding, ManifestEdit, Severity};
use crate::base::progress::Progress;
use crate::base::scratch::Scratch;
use crate::commands::pack::Pack;
use crate::format::Verdict;

const PUBLIC: &str = "headers.public";

/// How much was proved, or `None` if the pack failed, and what it found.
type Rehearsed = (Option<Verdict>, Vec<Finding>);

/// `manifest` is the name under which the findings point to the draft's lines.
///
/// Each round applies a new edit or leaves out a header, so the rounds come to an end.
pub(super) fn mend(
    draft: &mut Draft,
    may_leave_out: bool,
    manifest: &Path,
    progress: &dyn Progress,
) -> Result<Rehearsed> {
    let mut applied: Vec<ManifestEdit> = Vec::new();
    let mut last_good: Option<(Draft, Rehearsed)> = None;
    loop {
        let (verdict, findings) = rehearse(draft, manifest, progress)?;
        // What mends a warning must not cost the pack, or a step of its check.
        if let Some((good, rehearsed)) = last_good.take_if(|(_, (before, _))| is_worse(verdict, *before)) {
            let has_cure = verdict.is_none() && new_edits(&findings, &applied, Severity::Error).next().is_some();
            if !has_cure {
                *draft = good;
                return Ok(rehearsed);
            }
            last_good = Some((good, rehearsed));
        }

        let severity = if verdict.is_some() { Severity::Warning } else { Severity::Error };
        let edits: Vec<ManifestEdit> = new_edits(&findings, &applied, severity).cloned().collect();
        if edits.is_empty() {
            if verdict.is_some() || !may_leave_out || !leave_out_culprit(draft, &findings, manifest, progress)? {
                return Ok((verdict, findings));
            }
            continue;
        }
        if verdict.is_some() {
            last_good = Some((draft.clone(), (verdict, findings)));
        }
        edits.iter().for_each(|edit| draft.apply(edit));
        applied.extend(edits);
    }
}

fn is_worse(now: Option<Verdict>, before: Option<Verdict>) -> bool {
    now.is_none() || (before == Some(Verdict::Passed) && now != before)
}

fn new_edits<'a>(
    findings: &'a [Finding],
    applied: &'a [ManifestEdit],
    severity: Severity,
) -> impl Iterator<Item = &'a ManifestEdit> {
    let edits = findings.iter().filter(move |finding| finding.severity == severity).flat_map(|finding| &finding.edits);
    edits.filter(|edit| !applied.contains(edit))
}

fn rehearse(draft: &Draft, manifest: &Path, progress: &dyn Progress) -> Result<Rehearsed> {
    progress.step("Packing and checking the manifest", None);
    let scratch = Scratch::new()?;
    let path = draft.write_into(&scratch)?;
    let renamed = |mut findings: Vec<Finding>| {
        for place in findings.iter_mut().filter_map(|finding| finding.place.as_mut()) {
            if Path::new(&place.file) == path {
                place.file = manifest.display().to_string();
            }
        }
        findings
    };
    match Pack::new(&path).rehearse(&()) {
        Ok(packed) => Ok((Some(packed.check), renamed(packed.findings))),
        Err(Error::Rejected(findings)) => Ok((None, renamed(findings))),
        Err(error) => Err(error.map_findings(renamed)),
    }
}

/// Finds the header that brings on an error which no edit mends. There is none if the first one alone has it.
fn leave_out_culprit(
    draft: &mut Draft,
    findings: &[Finding],
    manifest: &Path,
    progress: &dyn Progress,
) -> Result<bool> {
    let Some(error) = findings.iter().find(|finding| finding.severity == Severity::Error) else { return Ok(false) };
    let mut public = draft.list(PUBLIC).to_vec();
    let fails = |length: usize| {
        let mut shorter = draft.clone();
        shorter.set_list(PUBLIC, public[..length].to_vec());
        let (_, findings) = rehearse(&shorter, manifest, progress)?;
        Ok(findings.iter().any(|finding| finding.severity == Severity::Error && finding.code == error.code))
    };
    if public.len() < 2 || fails(1)? {
        return Ok(false);
    }
    let culprit = 1 + first_failing(public.len() - 1, |length| fails(length + 1))?;
    let header = public.remove(culprit);
    draft.left_out.push(LeftOut { header, reason: format!("makes the pack fail with {}", error.code) });
    draft.set_list(PUBLIC, public);
    Ok(true)
}
