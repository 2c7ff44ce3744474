//! sdkpack as its users meet it. A test that needs more than a C++ toolchain is ignored here, and run by CI.

mod support;

mod archive;
mod audit;
mod bazel;
mod check;
mod closure_property;
mod consumers;
mod diff;
mod elf;
mod example;
mod generated;
mod headers;
mod link;
mod macho;
mod manifest;
mod trees;
mod release;
mod fetch;
mod download;
mod unsafe_archives;
mod interruption;
