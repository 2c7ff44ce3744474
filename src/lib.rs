//! Packs a Bazel-built library and the headers it needs into a small, proven SDK tarball, and fetches such tarballs.
//!
//! - [`Fetch`] downloads, verifies and caches an SDK, and [`Sdk`] gives its folders and flags.
//!   With `default-features = false`, these are all that is built.
//! - `Pack` and `Verify` do what the commands of those names do. They need the feature `pack`.

// What only the command uses is not singled out, to keep the modules free of feature gates.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod cache;
mod digest;
mod error;
mod extract;
mod fetch;
mod finding;
mod format;
mod logical;
mod progress;
mod scratch;
mod text;

pub use error::{Error, Result};
pub use fetch::{Fetch, Sdk};
pub use finding::{Finding, Place, Severity};
pub use progress::Progress;

#[cfg(feature = "pack")]
mod archive;
#[cfg(feature = "pack")]
mod audit;
#[cfg(feature = "pack")]
mod bazel;
#[cfg(feature = "pack")]
mod check;
#[cfg(feature = "pack")]
mod compiler;
#[cfg(feature = "pack")]
mod content;
#[cfg(feature = "pack")]
mod emit;
#[cfg(feature = "pack")]
mod glob;
#[cfg(feature = "pack")]
mod headers;
#[cfg(feature = "pack")]
mod library;
#[cfg(feature = "pack")]
mod manifest;
#[cfg(feature = "pack")]
mod pack;
#[cfg(feature = "pack")]
mod plan;
#[cfg(feature = "pack")]
mod process;
#[cfg(feature = "pack")]
mod tree;
#[cfg(feature = "pack")]
mod unpacked;
#[cfg(feature = "pack")]
mod verify;

#[cfg(feature = "pack")]
pub use {
    check::{Status, Step},
    pack::{Archive, Pack, Packed},
    verify::{Verified, Verify},
};

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
mod diff;
#[cfg(feature = "cli")]
mod init;
#[cfg(feature = "cli")]
mod inspect;
#[cfg(feature = "cli")]
mod link;
#[cfg(feature = "cli")]
mod release;

#[cfg(fuzzing)]
#[doc(hidden)]
pub use {headers::exercise::header as fuzz_header, library::exercise::library as fuzz_library};
