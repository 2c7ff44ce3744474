//! `init` on plain trees.

use crate::support::Project;

#[test]
fn init_writes_a_manifest_that_packs_and_overwrites_none() {
    let project = Project::example();
    project
        .ok("sh build.sh; cd workspace; sdkpack init bazel-bin/calc/libcalc.so.1; sdkpack pack")
        .says(&["dist/calc-0.1.0-", "passed   load"]);
    project.fails("cd workspace; sdkpack init bazel-bin/calc/libcalc.so.1", 2).says(&["exists already"]);

    let plain = Project::demo();
    plain.ok("rm sdkpack.toml; mkdir -p 'a \"b\"/include/demo' 'a \"b\"/lib'; mv api.h a*/include/demo; mv libdemo.so a*/lib; sdkpack init; sdkpack pack");
    assert_eq!(plain.planned(""), "demo/api.h");
    Project::empty().fails("sdkpack init", 2).says(&["has 0 shared libraries"]);
}
