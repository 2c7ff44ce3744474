//! The Starlark rule, and Bazel as a consumer.

use super::Workspace;
use crate::support::REPO;

fn add_repository(workspace: &Workspace, name: &str, path: &str) {
    if workspace.has_modules() {
        workspace.append(
            "MODULE.bazel",
            &format!("bazel_dep(name = '{name}')\nlocal_path_override(module_name = '{name}', path = '{path}')\n"),
        );
    } else {
        workspace.append("WORKSPACE", &format!("local_repository(name = '{name}', path = '{path}')\n"));
    }
}

pub fn the_rule_matches_the_command(workspace: &Workspace) {
    add_repository(workspace, "sdkpack", &format!("{REPO}/bazel"));
    if !workspace.has_modules() {
        workspace
            .append("WORKSPACE", "load('@sdkpack//:tool.bzl', 'sdkpack_tool')\nsdkpack_tool(name = 'sdkpack_tool')\n");
    }
    // Bazel's sandbox hides all of /tmp but the workspace's own folder, and the checkout may be there.
    workspace.ok("cp \"$(command -v sdkpack)\" ../sdkpack");
    let mut cases = vec![("defs.bzl", "libgreet.so"), ("defs.bzl", "greet_shared"), ("defs.bzl", "libloose.so")];
    cases.extend((workspace.flavor == "8mod").then_some(("defs9.bzl", "libgreet.so")));
    for (file, library) in cases {
        let rule = format!(
            "sdkpack(name = 'sdk', library = '//greet:{library}', manifest = 'sdkpack.toml', data = ['smoke.cc', 'LICENSE'])"
        );
        workspace.write("BUILD", format!("load('@sdkpack//:{file}', 'sdkpack')\n{rule}\n"));
        workspace.ok("SDKPACK=$(dirname $PWD)/sdkpack $BAZEL build -c opt --nocheck_visibility //:sdk && rm -rf ../greet && tar xf bazel-bin/sdk/*.tar.gz -C ..").says(&["passed   run smoke.cc"]);
        workspace.pack(&format!("--no-check --set bazel.target=//greet:{library}"));
        workspace.ok("diff -r ../greet/include ../sdk/include && diff -r ../greet/lib ../sdk/lib");
    }
}

pub fn a_consumer_builds_against_the_sdk(workspace: &Workspace) {
    let packed = crate::consumers::moved_sdk("");
    workspace.ok(&format!("cp -R '{}' ..", packed.path("../my sdk").display()));
    add_repository(workspace, "demo", "../my sdk");
    let build =
        "load('@rules_cc//cc:defs.bzl', 'cc_binary')\ncc_binary(name = 'use', srcs = ['smoke.c'], deps = ['@demo'])";
    workspace.write("use/BUILD", build).write("use/smoke.c", packed.read("smoke.c")).ok("$BAZEL run //use");
    let declarations = if workspace.has_modules() { "MODULE.bazel" } else { "WORKSPACE" };
    workspace.ok(&format!("sed -i \"/'demo'/d\" {declarations}"));
}
