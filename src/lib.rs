//! Packs a Bazel-built library and the headers it needs into a small, proven SDK tarball, and fetches such tarballs.
//!
//! - [`Fetch`] downloads, verifies and caches an SDK, and [`Sdk`] gives its folders and flags.
//!   With `default-features = false`, these are all that is built.
//! - `Pack` and `Verify` do what the commands of those names do. They need the feature `pack`.

// The folders are layers, in this order. docs/architecture.md says what each is for. Those with an `allow` hold a few
// items that only a later layer calls. The default build has every layer, and there unused code is an error.

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod base;
#[cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]
mod format;
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod store;

#[cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]
mod fetch;

#[cfg(feature = "pack")]
#[cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]
mod tools;

#[cfg(feature = "pack")]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod input;

#[cfg(feature = "pack")]
mod content;

#[cfg(feature = "pack")]
mod tokens;

#[cfg(feature = "pack")]
#[cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]
mod headers;

#[cfg(feature = "pack")]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod library;

#[cfg(feature = "pack")]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod fit;

#[cfg(feature = "pack")]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
mod api;

#[cfg(feature = "pack")]
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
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
pub use base::finding::{EditAction, Finding, ManifestEdit, Place, Severity, Subject};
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
