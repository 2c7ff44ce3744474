//! The step `api`: what the headers declare, against what the libraries supply.

mod causes;
mod everyone;
mod needs;
mod step;
mod targets;

use serde_json::Value;

use crate::support::{Project, Run, column};

const CXX: &str = "consumer.std = \"c++17\"";

/// A C++ SDK. `source` follows an include of the header.
fn cxx_sdk(header: &str, source: &str, flags: &str) -> Project {
    let project = Project::empty();
    project.configure(CXX).write("LICENSE", "Free.\n").write("api.h", format!("#pragma once\n{header}\n"));
    rebuild(&project, source, flags);
    project
}

fn rebuild(project: &Project, source: &str, flags: &str) {
    project.build("c++ -shared -std=c++17 -I.", "libdemo.so", &format!("#include \"api.h\"\n{source}\n"), flags);
}

#[track_caller]
fn api_step(run: &Run) -> Value {
    let output = run.json();
    let step = output["steps"].as_array().unwrap().iter().find(|step| step["step"] == "api");
    step.unwrap_or_else(|| panic!("no step `api`\n{run}")).clone()
}

/// One field of each symbol that the step found missing, sorted.
#[track_caller]
fn missing(run: &Run, field: &str) -> Vec<String> {
    let mut values = column(&api_step(run)["details"]["missing"], field);
    values.sort();
    values
}

/// `name: cause` for each missing symbol, sorted.
#[track_caller]
fn causes(run: &Run) -> Vec<String> {
    let missing = &api_step(run)["details"]["missing"];
    let pairs = column(missing, "name").into_iter().zip(column(missing, "cause"));
    let mut lines: Vec<String> = pairs.map(|(name, cause)| format!("{name}: {cause}")).collect();
    lines.sort();
    lines
}
