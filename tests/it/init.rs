//! `init` on plain trees.

use crate::support::Project;
use crate::support::snapshot::snapshot;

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

/// An unpacked wheel with three libraries, whose headers are of every kind that real wheels hold.
fn wheel() -> Project {
    let project = Project::empty();
    for (name, text) in [
        (
            "geo/api.h",
            "#include \"geo/version.h\"\nnamespace geo { template <class T> concept Shape = true; int area(); }",
        ),
        ("geo/version.h", "#pragma once\n#define GEO_VERSION_STRING \"2.5.0\""),
        ("geo/io.h", "#include <host_codec.h>"),
        ("geo/bridge.h", "#include <NoSuchInterpreter.h>\n#include \"geo/plain.h\""),
        ("geo/plain.h", "namespace geo {}"),
        ("geo/solaris.h", "#error only for Solaris"),
        ("geo/test_util.h", "#include <gtest/gtest.h>"),
        ("geo/vendored/date.h", ""),
        ("geo/maps/api.h", "int tiles();"),
        ("atlas/geo/api.h", "int pages();"),
    ] {
        project.write(&format!("pygeo/include/{name}"), format!("{text}\n"));
    }
    project.build("c++ -shared", "pygeo/libgeo.so.25", "namespace geo { int area() { return 1; } }", "");
    project.library("pygeo/libgeo_maps.so.25", "int tiles;", "").library("pygeo/_core.abi3.so", "int core;", "");
    project.library("pygeo/libatlas.so.25", "int pages;", "");
    project.write("pygeo-2.5.0.dist-info/METADATA", "Name: pygeo\nVersion: 2.5.0\n");
    project.write("pygeo-2.5.0.dist-info/RECORD", "pygeo/libgeo.so.25,,\npygeo/libgeo_maps.so.25,,\n");
    project.write("pygeo-2.5.0.dist-info/licenses/LICENSE.txt", "Free.\n");
    project.write("../host/host_codec.h", "");
    let compiler = format!("c++ -isystem {}", project.path("../host").display());
    project.env("CXX", &compiler)
}

#[test]
fn a_wheel_gets_a_manifest_that_packs() {
    let project = wheel();
    let run = project.ok("sdkpack init; sed 's/does not compile: .*/does not compile/' sdkpack.toml");
    snapshot("output", "init", &run.stdout);
    project.pack("").says(&["dist/geo-2.5.0-"]).never_says(&["no-license", "version-mismatch"]);
    assert_eq!(project.listing("../sdk/include"), "geo/api.h geo/io.h geo/plain.h geo/version.h");
    assert!(project.listing("../sdk/share/licenses").contains("LICENSE.txt"));
}

#[test]
fn the_version_comes_from_the_module_or_else_from_the_headers() {
    let project = Project::demo();
    project.write("api.h", "#define DEMO_VERSION_MAJOR 3\n#define DEMO_VERSION_MINOR 1\nint demo(void);\n");
    project.ok("rm sdkpack.toml; sdkpack init; cat sdkpack.toml").says(&["version = \"3.1\"", "std = \"gnu11\""]);
    project.write("MODULE.bazel", "module(\n    name = \"demo\",\n    version = \"3.1.4\",\n)\n");
    project.ok("rm sdkpack.toml; sdkpack init; cat sdkpack.toml").says(&["version = \"3.1.4\""]);
}

#[test]
fn headers_that_the_user_names_are_never_left_out() {
    let project = Project::demo();
    project.write("broken.h", "#error mend me\n").ok("rm sdkpack.toml; sdkpack init --public api.h --public broken.h");
    assert_eq!(project.planned(""), "api.h broken.h");
}
