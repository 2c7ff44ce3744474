//! Puts files on disk safely: unpacks archives that nobody has vouched for, and keeps the cache.
//!
//! Both `fetch` and the packing code use this folder, so it stays light and portable.

pub(crate) mod cache;
pub(crate) mod extract;
