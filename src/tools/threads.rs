//! The threads that a command works on.

use crate::base::error::{Error, Result};

/// Runs `work` with a pool of `jobs` threads, or of one for each core if that is 0.
pub(crate) fn with_threads<T: Send>(jobs: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    // The demangler recurses deeply on template-heavy names.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.min(1024)).stack_size(16 << 20).build();
    pool.map_err(|error| Error::usage(format!("cannot start threads: {error}"), "pass a lower --jobs"))?.install(work)
}
