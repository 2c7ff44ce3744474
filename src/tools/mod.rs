//! The outside programs that sdkpack runs, such as the compiler.
//!
//! Every program starts through [`process::Process`], so that none gets a shell or outlives the run.

pub(crate) mod compiler;
pub(crate) mod libclang;
pub(crate) mod process;
pub(crate) mod threads;
