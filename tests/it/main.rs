//! sdkpack as its users meet it. A test that needs more than a C++ toolchain is ignored here, and run by CI.

mod support;

mod archive;
mod audit;
mod bazel;
mod check;
mod closure_property;
mod consumers;
mod diff;
mod docs;
mod download;
mod elf;
mod example;
mod fetch;
mod formats;
mod generated;
mod headers;
mod interruption;
mod layers;
mod link;
mod macho;
mod manifest;
mod release;
mod trees;
mod unsafe_archives;
