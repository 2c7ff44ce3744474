//! `verify`: the digests, the audit and the check, from an archive alone.

use std::path::PathBuf;

use serde::Serialize;

use crate::archive::open::{Unpacked, recorded_digest};
use crate::base::error::{Result, judge};
use crate::base::finding::{Finding, grouped};
use crate::base::progress::Progress;
use crate::base::scratch;
use crate::format::{Metadata, Report, Step, Verdict, to_json};
use crate::input::baseline::Baseline;
use crate::prove::audit::{self, Audit, Claims, Linkage};
use crate::prove::check::{self, Check, Checked, enforce_strict};
use crate::store::cache::WorkCache;
use crate::store::extract::Extent;
use crate::tools::threads::with_threads;

/// Verifies an archive, as `sdkpack verify` does. The check runs the archive's code.
#[derive(Clone, Debug)]
#[must_use]
pub struct Verify {
    archive: PathBuf,
    check: bool,
    strict: bool,
    write_report: bool,
    pub(crate) options: check::Options,
    pub(crate) limit: Extent,
    pub(crate) cache: bool,
    pub(crate) jobs: usize,
}

/// An archive that passed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Verified {
    /// Its SHA-256 digest, in hex.
    pub sha256: String,
    /// How many files matched their digests.
    pub files: usize,
    /// How much of the archive was proved.
    pub check: Verdict,
    /// What the check did. Empty if it was skipped.
    pub steps: Vec<Step>,
    /// Warnings, and what the manifest allowed.
    pub findings: Vec<Finding>,
}

impl Verify {
    /// Starts from an archive under any file name.
    pub fn new(archive: impl Into<PathBuf>) -> Self {
        Self {
            archive: archive.into(),
            check: true,
            strict: false,
            write_report: false,
            options: check::Options::default(),
            limit: Extent::LIMIT,
            cache: true,
            jobs: 0,
        }
    }

    /// Whether to compile, link and run against it. On by default.
    pub fn check(self, check: bool) -> Self {
        Self { check, ..self }
    }

    /// Whether a warning that is not allowed, or a step that did not run, is an error.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Adds a binding's own sources, as `check.consumers` does: a path or a glob, from the current folder.
    pub fn consumer(mut self, sources: impl Into<String>) -> Self {
        self.options.consumers.push(sources.into());
        self
    }

    /// Whether to write `<archive>.report.json` beside an archive that passes, in place of the one from its pack.
    pub fn write_report(self, write_report: bool) -> Self {
        Self { write_report, ..self }
    }

    /// Does the work.
    pub fn run(&self, progress: &dyn Progress) -> Result<Verified> {
        with_threads(self.jobs, || self.verify(progress))
    }

    fn verify(&self, progress: &dyn Progress) -> Result<Verified> {
        let digest = recorded_digest(&self.archive)?;
        let unpacked = Unpacked::open(&self.archive, digest.as_deref(), self.limit, progress)?;
        let Checked { steps, findings } = if unpacked.is_debug() {
            unpacked.debug_metadata()?;
            Checked::default()
        } else {
            self.prove(&unpacked, progress)?
        };

        let sha256 = unpacked.extracted.sha256.clone();
        if self.write_report && !unpacked.is_debug() {
            let report = Report::new(&unpacked.name, &sha256, &steps, &findings);
            scratch::write_whole(&Report::path_for(&self.archive), to_json(&report))?;
        }
        // The file that holds the digests has none of its own.
        let files = unpacked.files.len() - 1;
        Ok(Verified { sha256, files, check: Verdict::of(&steps), steps, findings })
    }

    fn prove(&self, unpacked: &Unpacked, progress: &dyn Progress) -> Result<Checked> {
        let metadata = unpacked.metadata()?;
        progress.step("Auditing the libraries", None);
        let (mut findings, linkage) = self.audit(unpacked, &metadata)?;
        let baseline = Baseline { entries: metadata.baseline.iter().cloned().collect() };
        baseline.apply(&mut findings);
        judge(&mut findings, &metadata.allow)?;

        let mut steps = Vec::new();
        if self.check {
            let cache = WorkCache::open(self.cache);
            let checked =
                Check::new(&metadata, &self.options, &linkage, &cache, Some(&unpacked.folder))?.run(progress)?;
            steps = checked.steps;
            findings.extend(checked.findings);
            findings.extend(cache.size_warning());
            baseline.apply(&mut findings);
            judge(&mut findings, &metadata.allow)?;
        }
        let findings = grouped(findings);
        if self.strict {
            enforce_strict(&steps, &findings)?;
        }
        Ok(Checked { steps, findings })
    }

    fn audit(&self, unpacked: &Unpacked, metadata: &Metadata) -> Result<(Vec<Finding>, Linkage)> {
        let libraries = unpacked.libraries(metadata)?;
        let audit =
            Audit::new(&libraries)?.with_unversioned_imports(Some(metadata.package.target), &metadata.system)?;
        let claims = Claims::of(metadata);
        let linkage = audit.linkage(claims, &self.options.host_libraries(claims.target, claims.system))?;

        let mut findings = audit.understated_floors(metadata);
        findings.extend(audit.findings(claims, metadata.files.keys().map(String::as_str))?);
        findings.extend(linkage.findings.iter().cloned());
        findings.extend(audit::check_size(&metadata.require, &unpacked.name, unpacked.extracted.size));
        Ok((findings, linkage))
    }
}
