//! Finds out whether an SDK works, from the SDK alone, so that `pack` and `verify` reach the same verdict.
//!
//! The `audit` reads the libraries and runs nothing. The `check` compiles, links and runs as a consumer would.
//! `inspect` gathers the facts of one archive, and `compare` holds those of two against each other.

pub(crate) mod audit;
pub(crate) mod check;
#[cfg(feature = "cli")]
pub(crate) mod compare;
#[cfg(feature = "cli")]
pub(crate) mod inspect;
