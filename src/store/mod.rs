//! Puts files on disk safely: [`extract`] unpacks archives that nobody has vouched for, and [`cache`] says where the
//! cache is and keeps the work that packing can reuse.
//!
//! Both `fetch` and the packing code use this folder, so it stays light, and builds for Windows too.

pub(crate) mod cache;
pub(crate) mod extract;
pub(crate) mod fields;
