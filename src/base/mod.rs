//! What every other folder uses: errors, findings, digests, logical paths, scratch folders and progress.
//!
//! Nothing here knows what an SDK is. An [`error::Error`] stops a run. A [`finding::Finding`] is data, which a run
//! collects and shows at its end.

mod code;
pub(crate) mod digest;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod finding;
pub(crate) mod logical;
pub(crate) mod progress;
pub(crate) mod scratch;
pub(crate) mod text;
