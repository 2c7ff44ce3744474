//! The outside programs that sdkpack runs, such as the compiler.
//!
//! Every program starts through [`process::Process`], so that none gets a shell or outlives the run, and so that
//! `-v` shows each, with its [`secrets`] hidden. [`threads`] and [`memory`] bound how much runs at once.

pub(crate) mod compiler;
pub(crate) mod include_path;
pub(crate) mod libclang;
pub(crate) mod memory;
pub(crate) mod process;
pub(crate) mod secrets;
pub(crate) mod stamp;
pub(crate) mod threads;
