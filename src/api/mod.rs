//! Asks libclang what an SDK's headers mean. It gives verdicts, and shapes no archive.
//!
//! The check's step `api` goes through these in order:
//!
//! ```text
//! parse ─┬─► needs ─────────────┬─► reading ──► supply ──► not_exported, private_copies
//!        │   symbols to link    │   the cache   who has    the findings
//!        └─► layout ──► flags ──┘               them
//!            types      the same under other flags?
//! ```
//!
//! `scope` says which headers count, and `build` what is known of the library's build. `c_headers` and `definitions`
//! ask the compiler whether the headers work for every consumer. `diff` uses `layout` too.

mod arguments;
pub(crate) mod build;
mod c_headers;
mod class;
pub(crate) mod definitions;
mod flags;
pub(crate) mod layout;
mod near_miss;
mod needs;
pub(crate) mod not_exported;
pub(crate) mod parse;
pub(crate) mod private_copies;
pub(crate) mod reading;
pub(crate) mod runtime_names;
pub(crate) mod scope;
pub(crate) mod supply;
