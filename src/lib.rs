//! Packs a Bazel-built library and the headers it needs into a small, proven SDK tarball, and fetches such tarballs.
//!
//! - [`Fetch`] downloads, verifies and caches an SDK, and [`Sdk`] gives its folders and flags.
//!   With `default-features = false`, these are all that is built.
//! - `Pack` and `Verify` do what the commands of those names do. They need the feature `pack`.

// What only the command uses is not singled out, to keep the modules free of feature gates.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod base;
mod format;
mod store;

mod fetch;

#[cfg(feature = "pack")]
mod tools;

#[cfg(feature = "pack")]
mod input;

#[cfg(feature = "pack")]
mod content;

#[cfg(feature = "pack")]
mod headers;

#[cfg(feature = "pack")]
mod library;

#[cfg(feature = "pack")]
mod api;

#[cfg(feature = "pack")]
mod plan;

#[cfg(feature = "pack")]
mod archive;

#[cfg(feature = "pack")]
mod prove;

#[cfg(feature = "pack")]
mod commands;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

pub use base::error::{Error, Result};
pub use base::finding::{Finding, Place, Severity};
pub use base::progress::Progress;
pub use fetch::{Fetch, Sdk};
#[cfg(feature = "pack")]
pub use {
    commands::pack::{Archive, Pack, Packed},
    commands::verify::{Verified, Verify},
    format::{Status, Step, Verdict},
};
#[cfg(fuzzing)]
#[doc(hidden)]
pub use {
    headers::exercise::header as fuzz_header, library::exercise::library as fuzz_library,
    store::extract::exercise::archive as fuzz_archive,
};
