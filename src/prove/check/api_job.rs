//! Runs the step `api` as one of the check's jobs.

use super::api_step::{self, ApiInput, ApiOutcome};
use super::task::{Done, Passed, StepResult, Stop, Task};
use crate::archive::open::libraries_in;
use crate::base::error::{Result, judge};
use crate::base::finding::Finding;
use crate::format::{FileRecord, Metadata};
use crate::tools::threads::with_threads;

/// The memory that libclang takes for each byte of shipped headers. It takes up to 2 GB for the 31 MB of XLA.
const MEMORY_PER_BYTE: u64 = 64;

impl Task<'_> {
    pub(super) fn prove_api(&mut self) -> StepResult {
        let outcome = self.run_api_step()?;
        let result = match &outcome {
            ApiOutcome::NotRun { reason, fix } => Err(Stop::not_run(reason, fix)),
            ApiOutcome::Ran { findings, details, reused, .. } => {
                if judge(&mut findings.clone(), &self.check.metadata.allow).is_ok() {
                    self.done.findings.extend(findings.iter().cloned());
                    Ok(Passed { reused: *reused, details: details.clone() })
                } else {
                    Err(Stop::Failed(findings.clone()))
                }
            }
        };
        self.done.api = Some(outcome);
        result
    }

    fn run_api_step(&self) -> Result<ApiOutcome> {
        let check = self.check;
        let metadata = check.metadata;
        let toolchain = self.job.toolchain;
        let input = ApiInput {
            sdk: check.workspace.sdk(),
            metadata,
            libraries: &libraries_in(check.workspace.sdk(), metadata)?,
            host: &check.host_libraries(),
            compiler: &toolchain.compiler,
            compiler_identity: &toolchain.identity,
            compiler_fits: toolchain.unfit.is_none(),
            flags: &check.options.flags,
            build: &check.options.build,
            cache: check.cache,
            folder: &self.folder,
        };
        let _memory = check.memory.reserve(header_bytes(metadata) * MEMORY_PER_BYTE);
        // The demangler needs the deep stacks of our own threads.
        with_threads(1, || api_step::run(&input))
    }
}

fn header_bytes(metadata: &Metadata) -> u64 {
    let sizes = metadata.files.iter().map(|(path, record)| match record {
        FileRecord::File { size, .. } if path.starts_with("include/") => *size,
        _ => 0,
    });
    sizes.sum()
}

/// What the step can tell only once the first compiler has taken the public headers too.
pub(super) fn findings_given_object(done: &[Done]) -> Result<Vec<Finding>> {
    let outcome = done.iter().find_map(|job| job.api.as_ref());
    let object = done.iter().find_map(|job| job.headers_object.as_ref());
    match (outcome, object) {
        (Some(outcome), Some(object)) => outcome.findings_given_object(object),
        _ => Ok(Vec::new()),
    }
}
