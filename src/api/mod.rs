//! The one place where headers meet symbols: what the headers promise, held against what the libraries deliver.
//!
//! The check's step `api` goes through these in order:
//!
//! ```text
//! parse ──► needs ──► reading ──► supply ──► not_exported
//! libclang  symbols   the cache   who has    the finding
//!           to link               them
//! ```
//!
//! `c_headers` and `definitions` ask the compiler whether the headers work for every consumer.
//! `flags` finds the flags that must match, and `layout` compares two versions of an API.

mod arguments;
mod c_headers;
pub(crate) mod definitions;
pub(crate) mod flags;
#[cfg(feature = "cli")]
pub(crate) mod layout;
mod near_miss;
mod needs;
pub(crate) mod not_exported;
pub(crate) mod parse;
pub(crate) mod reading;
pub(crate) mod supply;
