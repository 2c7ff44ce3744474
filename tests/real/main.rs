//! Real inputs and large ones. `.ci/long` runs them all.

#[path = "../it/support/mod.rs"]
mod support;

mod api;
mod corpus;
mod fit;
mod host_libraries;
mod install;
mod jaxlib;
mod pyarrow;
mod scale;
mod static_library;
mod windows;
mod xla;

/// Runs a command under GNU time, prints what it took, and gives its peak memory in MiB.
fn measured(project: &support::Project, command: &str) -> u64 {
    project.ok(&format!("env time -o ../time -f '%e %M' {command}"));
    let figures = project.read("../time");
    let (seconds, kib) = figures.trim().split_once(' ').unwrap();
    let mib = kib.parse::<u64>().unwrap() / 1024;
    println!("{seconds} s, {mib} MiB: {command}");
    mib
}
