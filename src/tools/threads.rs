//! The threads that a command works on.

use crate::base::error::{Error, Result};

/// The demangler recurses deeply on template-heavy names.
const STACK_SIZE: usize = 16 << 20;

/// Runs `work` with a pool of `jobs` threads, or of one for each core if that is 0.
pub(crate) fn with_threads<T: Send>(jobs: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(jobs.min(1024)).stack_size(STACK_SIZE);
    match builder.build() {
        Ok(pool) => pool.install(work),
        Err(error) => Err(Error::usage(format!("cannot start threads: {error}"), "pass a lower --jobs")),
    }
}
