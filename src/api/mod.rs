//! The one place where headers meet symbols: what the headers promise, held against what the libraries deliver.

mod arguments;
pub(crate) mod fit;
pub(crate) mod flags;
#[cfg(feature = "cli")]
pub(crate) mod layout;
pub(crate) mod parse;
