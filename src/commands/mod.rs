//! One file or folder for each command, which reads as its recipe.
//!
//! A command calls the earlier folders in order and returns a value. It prints nothing, since `cli` does that.
//! `pack` and `verify` are also the crate's Rust API. The others are built only with the command line.

pub(crate) mod pack;
pub(crate) mod verify;

#[cfg(feature = "cli")]
pub(crate) mod accept;
#[cfg(feature = "cli")]
pub(crate) mod exports;
#[cfg(feature = "cli")]
pub(crate) mod init;
#[cfg(feature = "cli")]
pub(crate) mod link;
#[cfg(feature = "cli")]
pub(crate) mod plan;
#[cfg(feature = "cli")]
pub(crate) mod release;
#[cfg(feature = "cli")]
pub(crate) mod why;
