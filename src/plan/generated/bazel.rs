//! The files that make an SDK a Bazel repository.

use crate::format::Role;
use crate::plan::Plan;
use crate::tools::process::shell_word;

fn list(items: impl Iterator<Item = String>) -> String {
    let quoted = items.map(|item| format!("\"{}\"", item.replace('\\', r"\\").replace('"', "\\\"")));
    format!("[{}]", quoted.collect::<Vec<_>>().join(", "))
}

pub(super) fn build_file(plan: &Plan<'_>) -> String {
    let (name, flags) = (&plan.package.name, &plan.flags);
    // At run time Bazel provides only the names given here, so these are the loader's.
    let files = |plugins: bool| {
        list(
            plan.bundle
                .members
                .iter()
                .filter(|m| (m.role == Role::Plugin) == plugins)
                .map(|m| format!("lib/{}", m.load_name)),
        )
    };
    // Bazel expands `$` in each define, and then splits it as a shell would.
    let defines = list(flags.defines.iter().map(|define| shell_word(define).replace('$', "$$")));
    let copts = std::iter::once(format!("-std={}", flags.std))
        .chain(flags.cflags.iter().map(|flag| shell_word(flag)))
        .collect::<Vec<_>>()
        .join(" ");
    let (srcs, data) = (files(false), files(true));
    format!(
        r#"load("@rules_cc//cc:defs.bzl", "cc_library")

# Bazel cannot pass compiler flags on to dependents. Compile them with: {copts}
cc_library(
    name = "{name}",
    srcs = {srcs},
    data = {data},
    defines = {defines},
    includes = ["include"],
    textual_hdrs = glob(["include/**"]),
    visibility = ["//visibility:public"],
)
"#
    )
}

pub(super) fn module_file(plan: &Plan<'_>) -> String {
    // A module's name is lower case, starts with a letter and ends with a letter or a digit.
    let name = plan.package.name.to_lowercase().replace('+', "x");
    let name = name.trim_start_matches(|c: char| !c.is_ascii_lowercase()).trim_end_matches(['.', '_', '-']);
    format!("module(name = \"{name}\")\n\nbazel_dep(name = \"rules_cc\", version = \"0.0.9\")\n")
}
