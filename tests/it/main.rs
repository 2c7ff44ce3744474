//! sdkpack as its users meet it. A test that needs more than a C++ toolchain is ignored here, and run by CI.

mod support;

mod archive;
mod check;
mod closure_property;
mod example;
mod headers;
mod manifest;
mod trees;
mod audit;
mod consumers;
mod diff;
mod elf;
mod generated;
mod link;
mod macho;
