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
    project.library("pygeo/libgeo_maps.so.25", "int tiles() { return 1; }", "").library(
        "pygeo/_core.abi3.so",
        "int core;",
        "",
    );
    project.library("pygeo/libatlas.so.25", "int pages;", "");
    project.write("pygeo-2.5.0.dist-info/METADATA", "Name: pygeo\nVersion: 2.5.0\n");
    project.write("pygeo-2.5.0.dist-info/RECORD", "pygeo/libgeo.so.25,,\npygeo/libgeo_maps.so.25,,\n");
    project.write("pygeo-2.5.0.dist-info/licenses/LICENSE.txt", "Free.\n");
    project.write("../host/host_codec.h", "");
    let compiler = format!("c++ -isystem {}", project.path("../host").display());
    project.env("CXX", &compiler)
}

#[test]
#[ignore = "needs libclang"]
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
    project.write("broken.h", "#error mend me\n").ok("rm sdkpack.toml");
    project.fails("sdkpack init --public api.h --public broken.h", 1).says(&["does not pack yet", "mend me"]);
    assert_eq!(project.planned(""), "api.h broken.h");
}

/// A prefix with one library and its header, and no manifest.
fn prefix() -> Project {
    let project = Project::empty();
    project.write("include/api.h", "#pragma once\nint demo(void);\n").write("LICENSE", "Free.\n");
    project.library("lib/libdemo.so", "int demo(void) { return 42; }", "");
    project
}

/// Runs `init`, and gives the manifest.
fn init(project: &Project, arguments: &str) -> toml::Table {
    project.ok(&format!("rm -f sdkpack.toml; sdkpack init {arguments}"));
    project.read("sdkpack.toml").parse().unwrap()
}

fn list(manifest: &toml::Table, table: &str, key: &str) -> String {
    let items = manifest[table].get(key).and_then(toml::Value::as_array).into_iter().flatten();
    items.map(|item| item.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

/// A library whose header is in a folder of its own, and a second one that its consumers are told to link.
fn prefix_with_a_requirement() -> Project {
    let project = prefix();
    project.ok("mkdir include/demo-2 && mv include/api.h include/demo-2");
    project.library("lib/libbase.so", "int base(void) { return 1; }", "");
    project
}

fn assert_told(project: &Project) {
    let manifest = init(project, "lib/libdemo.so");
    assert_eq!(manifest["package"]["version"].as_str(), Some("2.3.4"));
    assert_eq!(list(&manifest, "headers", "public"), "api.h");
    assert_eq!(list(&manifest, "consumer", "defines"), "DEMO_NAME=\"a b\" BASE_SHARED");
    assert_eq!(list(&manifest, "library", "link-also"), "lib/libbase.so");
}

#[test]
fn a_pkg_config_file_is_followed_wherever_it_was_installed() {
    let project = prefix_with_a_requirement();
    let demo = "\u{feff}prefix=/opt/gone # Moved.\r\nVersion: 2.3.4\r\nRequires: base >= 1, absent\r\n\
                CFlags: -I ${prefix}/include/demo-2 \\\r\n '-DDEMO_NAME=\"a b\"' -O3\r\nLibs: -L${prefix}/lib -ldemo\r\n";
    project.write("lib/pkgconfig/libdemo-2.pc", demo);
    project.write("lib/pkgconfig/base.pc", "Version: 9\nRequires: libdemo-2\nCflags: -DBASE_SHARED\nLibs: -lbase\n");
    project.write("lib/pkgconfig/a-user.pc", "Version: 7\nCflags: -DUSER\nLibs: -luser -ldemo\n");
    assert_told(&project);
}

#[test]
#[ignore = "needs CMake"]
fn an_exported_cmake_target_is_followed() {
    let project = Project::empty();
    project.ok(r#"cmake -S "$REPO"/tests/it/init/exported -B ../build -DCMAKE_INSTALL_LIBDIR=lib
        cmake --build ../build && cmake --install ../build --prefix ../installed && mv ../installed/* ."#);
    assert_told(&project);
}

#[test]
fn a_neighbours_headers_are_not_taken() {
    let project = prefix();
    project.library("lib/libcurses.so", "int move(void) { return 1; } int wrefresh(void) { return 2; }", "");
    for (name, text) in [
        ("curses.h", "int move(void);\nint wrefresh(void);"),
        ("curses_dll.h", "#define CURSES_API"),
        ("headeronly/json.hpp", "namespace json {}"),
        ("wrapper.h", "#include \"api.h\"\nstatic inline int twice(int move) { return move * demo(); }"),
    ] {
        project.write(&format!("include/{name}"), format!("{text}\n"));
    }
    project.write("share/doc/demo/COPYING", "Ours.\n").write("share/doc/curses/COPYING", "Theirs.\n");
    let manifest = init(&project, "lib/libdemo.so");
    assert_eq!(list(&manifest, "headers", "public"), "wrapper.h api.h");
    assert_eq!(list(&manifest, "package", "licenses"), "share/doc/demo/COPYING");
    assert!(list(&init(&project, "lib/libdemo.so lib/libcurses.so"), "headers", "public").contains("curses.h"));
}

#[test]
fn condas_records_give_the_version_the_headers_and_the_licence() {
    let project = prefix();
    project
        .write("include/config.h", "")
        .write("include/strangers.h", "")
        .write("../cache/info/licenses/COPYING", "Ours.\n");
    let cache = project.path("../cache");
    let library = serde_json::json!({"name": "libdemo", "version": "5.1", "files": ["lib/libdemo.so"], "extracted_package_dir": cache});
    let headers = serde_json::json!({"name": "demo-devel", "version": "5.1", "files": ["include/api.h", "include/config.h"], "depends": ["libdemo 5.1 h0"]});
    project
        .write("conda-meta/libdemo.json", library.to_string())
        .write("conda-meta/demo-devel.json", headers.to_string());
    assert_eq!(list(&init(&project, ""), "headers", "public"), "api.h config.h");
    project.ok("rm -r ../cache");
    project.pack("--no-check").says(&["demo-5.1-"]);
    assert!(project.listing("../sdk/share/licenses").contains("libdemo/COPYING"));
}

#[test]
fn headers_that_consumers_cannot_include_are_sorted_out() {
    let project = prefix();
    for part in 0..12 {
        project.write(&format!("include/part{part}.h"), format!("#pragma once\n#include \"part{}.h\"\n", part + 1));
    }
    for (name, text) in [
        ("part12.h", "#include \"elsewhere/gone.h\""),
        ("api.h", "#pragma once\n#ifdef _WIN32\n#include \"win.h\"\n#endif\ntypedef int handle;\nint demo(void);"),
        ("win.h", "int on_windows(void);"),
        ("after.h", "handle second(void);"),
        ("clash.h", "typedef long handle;"),
        ("cut.h", "struct open {"),
        ("unlinkable.h", "int nowhere(void);\nint (*hook)(void) = nowhere;"),
        ("wrapper.hpp", "namespace demo_cpp {}"),
    ] {
        project.write(&format!("include/{name}"), format!("{text}\n"));
    }
    let manifest = init(&project, "");
    assert_eq!(list(&manifest, "headers", "public"), "api.h after.h");
    assert_eq!(list(&manifest, "headers", "keep"), "wrapper.hpp clash.h");
    assert!(project.read("sdkpack.toml").contains("# Left out: part0.h needs elsewhere/gone.h"));
    project.pack("");
}

#[test]
fn a_sibling_is_linked_and_a_header_gets_what_it_takes_for_granted() {
    let project = prefix();
    project.write("include/api.h", "int demo(FILE *log);\n");
    project.library("lib/libdemo.so", "int base(void); int demo(void) { return base(); }", "");
    project.library("lib/libbase.so", "int base(void) { return 42; }", "");
    let manifest = init(&project, "lib/libdemo.so");
    assert_eq!(list(&manifest, "library", "link-also"), "lib/libbase.so");
    assert_eq!(list(&manifest, "consumer", "flags"), "-includestdio.h");
}

#[test]
fn what_cannot_be_mended_is_told_and_the_main_header_stays() {
    let project = prefix();
    project.write("include/api.h", "#include <absent/base.h>\nint demo(void);\n").write("include/version.h", "");
    project.fails("sdkpack init", 1).says(&["does not pack yet", "error[lost-header]", "absent/base.h"]);
    assert!(project.read("sdkpack.toml").contains("\"api.h\""));
}

#[test]
fn without_the_check_nothing_is_compiled() {
    let project = prefix().env("CC", "no-such-cc").env("CXX", "no-such-cc");
    project.fails("sdkpack init", 2).says(&["missing-tool", "--no-check"]);
    assert!(!project.path("sdkpack.toml").exists());
    assert_eq!(list(&init(&project, "--no-check"), "headers", "public"), "api.h");
}

#[test]
#[ignore = "needs pkg-config"]
fn a_required_package_that_only_the_host_has_is_left_to_consumers() {
    let project = prefix();
    project.write("../host/base/base.h", "typedef int handle;\n");
    let base = format!("Name: base\nDescription:\nVersion: 1\nCflags: -I{}\n", project.path("../host/base").display());
    project.write("../host/base.pc", base).write("include/api.h", "#include <base.h>\nhandle demo(void);\n");
    project.write("lib/pkgconfig/demo.pc", "Requires: base >= 1\nLibs: -ldemo\n");
    let folder = project.path("../host").display().to_string();
    let manifest = init(&project.env("PKG_CONFIG_PATH", &folder), "");
    assert_eq!(list(&manifest, "consumer", "pkg-config"), "base");
    assert_eq!(list(&manifest, "headers", "system"), "base.h");
}

#[test]
fn a_c_api_stays_apart_from_the_cpp_library_behind_it() {
    let project = prefix();
    project.write("include/demo/core.h", "#include <demo/base.h>\nnamespace demo_core { int answer(); }\n");
    project.write("include/demo/base.h", "#pragma once\n");
    project.build("c++ -shared", "lib/libdemo_core.so", "namespace demo_core { int answer() { return 42; } }", "");
    project.library("lib/libdemo_c.so", "int demo(void) { return 42; }", "-Llib -Wl,--no-as-needed -ldemo_core");
    project.write("lib/pkgconfig/core.pc", "Cflags: -I/usr/include/demo\nLibs: -ldemo_core\n");
    let manifest = init(&project, "--no-check lib/libdemo_c.so");
    assert_eq!(list(&manifest, "headers", "public"), "api.h");
    assert_eq!(manifest["consumer"]["std"].as_str(), Some("gnu11"));
    let manifest = init(&project, "--no-check lib/libdemo_core.so");
    assert_eq!(list(&manifest, "headers", "public"), "demo/core.h demo/base.h");
    assert_eq!(list(&manifest, "headers", "keep"), "base.h core.h");
}
