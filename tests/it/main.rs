//! sdkpack as its users meet it. A test that needs more than a C++ toolchain is ignored here, and run by CI.

mod support;

mod api;
mod archive;
mod audit;
mod bazel;
mod cache;
mod cargo;
mod check;
mod closure_property;
mod consumers;
mod data;
mod diff;
mod distribution;
mod docs;
mod download;
mod elf;
mod elixir;
mod example;
mod fetch;
mod flags;
mod formats;
mod generated;
mod headers;
mod init;
mod interruption;
mod layers;
mod licenses;
mod link;
mod macho;
mod manifest;
mod plan;
mod release;
mod trees;
mod unsafe_archives;
mod windows;
