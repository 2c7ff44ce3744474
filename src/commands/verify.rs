//! Digests, audit and check, from an archive alone.

use std::path::PathBuf;

use serde::Serialize;

use crate::archive::open::{Unpacked, sidecar_digest};
use crate::base::error::{Result, judge};
use crate::base::finding::Finding;
use crate::base::progress::Progress;
use crate::format::Step;
use crate::prove::audit::{self, Audit, Claims};
use crate::prove::check::{self, Check};
use crate::store::cache::WorkCache;
use crate::store::extract::Extent;
use crate::tools::threads::with_threads;

/// Verifies an archive, as `sdkpack verify` does. The check runs the archive's code.
#[derive(Clone, Debug)]
#[must_use]
pub struct Verify {
    archive: PathBuf,
    check: bool,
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

    /// Does the work.
    pub fn run(&self, progress: &dyn Progress) -> Result<Verified> {
        with_threads(self.jobs, || self.verify(progress))
    }

    fn verify(&self, progress: &dyn Progress) -> Result<Verified> {
        let unpacked = Unpacked::open(&self.archive, sidecar_digest(&self.archive).as_deref(), self.limit, progress)?;
        let mut verified = Verified {
            sha256: unpacked.extracted.sha256.clone(),
            files: unpacked.files.len() - usize::from(!unpacked.files.is_empty()),
            steps: Vec::new(),
            findings: Vec::new(),
        };
        if unpacked.is_debug() {
            return unpacked.debug_metadata().map(|_| verified);
        }
        let metadata = unpacked.metadata()?;
        progress.step("Auditing the libraries", None);
        let libraries = unpacked.libraries(&metadata)?;
        let audit = Audit::new(&libraries)?;
        let claims = Claims::of(&metadata);
        let linkage = audit.linkage(claims, &self.options.host_libraries(claims.target, claims.system))?;
        verified.findings =
            [audit.understated_floors(&metadata), audit.findings(claims)?, linkage.findings.clone()].concat();
        verified.findings.extend(audit::check_size(&metadata.require, &unpacked.name, unpacked.extracted.size));
        judge(&mut verified.findings, &metadata.allow)?;
        if self.check {
            let cache = WorkCache::open(self.cache);
            let check = Check {
                unpacked: &unpacked,
                metadata: &metadata,
                options: &self.options,
                linkage: &linkage,
                cache: &cache,
                progress,
            };
            verified.steps = check.run(&self.options.find_compilers(&metadata)?, &mut verified.findings)?;
            judge(&mut verified.findings, &metadata.allow)?;
        }
        Ok(verified)
    }
}
