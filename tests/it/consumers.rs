//! An SDK, moved to a path with a space, through the build systems of its consumers.

use crate::support::Project;

const DEFINES: &str =
    r#"consumer.defines = ['PLAIN', 'TEXT="a b;c"', "CHAR='x'", 'ODD="$x ${y} $<z> #w \\ (é) [ *"', 'EMPTY=']"#;
const PROGRAM: &str = r#"#include <api.h>
#include <string.h>
int main(void) { return demo() != 42 EMPTY || PLAIN != 1 || CHAR != 'x' || strcmp(TEXT, "a b;c") || strcmp(ODD, "$x ${y} $<z> #w \\ (é) [ *"); }
"#;

/// Leaves only `../my sdk` and `smoke.c`.
pub fn moved_sdk(more: &str) -> Project {
    let project = Project::demo();
    project.library("dep/libdep.so", "int dep(void) { return 42; }", "").library(
        "libdemo.so",
        "int dep(void); int demo(void) { return dep(); }",
        "-Ldep -ldep",
    );
    project
        .write("smoke.c", PROGRAM)
        .configure(&format!("{DEFINES}\npackage.version = \"1.4.2\"\ncheck.programs = [\"smoke.c\"]\n{more}"));
    project.pack("").says(&["passed   cmake", "passed   pkg-config"]);
    project.ok("mv ../sdk '../my sdk' && rm -r dep libdemo.so api.h");
    project
}

#[test]
#[ignore = "needs pkg-config, CMake, make and zlib's headers"]
fn through_pkg_config() {
    let project = moved_sdk(r#"consumer.pkg-config = ["zlib >= 1.0"]"#);
    let ask = "PKG_CONFIG_PATH=\"$PWD/../my sdk/lib/pkgconfig\" pkg-config";
    assert_eq!(project.out(&format!("{ask} --modversion demo")), "1.4.2");
    project.ok(&format!("{ask} --cflags --libs demo | tee /dev/stderr | xargs cc smoke.c && ./a.out")).says(&["-lz"]);
}

#[test]
#[ignore = "needs pkg-config, CMake, make and zlib's headers"]
fn through_cmake() {
    let project = moved_sdk(r#"consumer.cmake.ZLIB = ["ZLIB::ZLIB"]"#);
    let lists = "cmake_minimum_required(VERSION 3.19)\nproject(c C)\nfind_package(demo ${WANT} REQUIRED)\nadd_executable(smoke smoke.c z.c)\ntarget_link_libraries(smoke demo::demo)\n";
    project
        .write("CMakeLists.txt", lists)
        .write("z.c", "#include <zlib.h>\nconst char* z(void) { return zlibVersion(); }\n");
    let configure = |version: &str| format!("cmake -B build -DCMAKE_PREFIX_PATH=\"$PWD/../my sdk\" '-DWANT={version}'");
    project.ok(&format!("{} && cmake --build build && build/smoke", configure("1.2")));
    for (version, code) in [
        ("", 0),
        ("1.4.2;EXACT", 0),
        ("1...<2", 0),
        ("1.4;EXACT", 1),
        ("1.5", 1),
        ("0.9", 1),
        ("2", 1),
        ("1...<1.4", 1),
    ] {
        project.fails(&configure(version), code);
    }
}

#[test]
fn licences_are_kept_apart_by_repository() {
    let project = Project::example();
    project.ok("cd workspace; touch license_key.txt LICENSE.pem LICENSE_KEY license_test.cxx COPYING.LESSER notice.md");
    project
        .write("workspace/docs/TERMS", "")
        .write("workspace/external/unused/LICENSE", "")
        .ok("rm workspace/external/rpc+/LICENSE");
    project.pack(r#"--no-check --set 'package.licenses=["docs/TERMS"]'"#).says(&["no licence file was found for rpc"]);
    assert_eq!(
        project.listing("../sdk/share/licenses"),
        "calc/COPYING.LESSER calc/LICENSE calc/docs/TERMS calc/notice.md compiler/LICENSE wire/LICENSE"
    );
    assert_eq!(
        crate::support::column(&project.json_file("../sdk/share/sbom.cdx.json")["components"], "name"),
        ["compiler", "rpc", "wire"]
    );
}

#[test]
#[ignore = "needs cyclonedx-python-lib"]
fn the_sbom_passes_the_cyclonedx_validator() {
    let project = Project::example();
    project.pack("--no-check");
    let validate = "python3 -c 'import sys; from cyclonedx.schema import SchemaVersion as V; from cyclonedx.validation.json import JsonStrictValidator as J
sys.exit(J(V.V1_5).validate_str(sys.stdin.read()))'";
    project.ok(&format!("{validate} < ../sdk/share/sbom.cdx.json"));
    project.fails(&format!("sed s/library/shelf/ ../sdk/share/sbom.cdx.json | {validate}"), 1).says(&["shelf"]);
}

#[test]
#[ignore = "needs Elixir, Erlang's headers, make and pkg-config"]
fn the_elixir_example_runs_after_its_release_is_moved() {
    let project = Project::example().env("MIX_ENV", "prod");
    project.pack("--no-check");
    project.ok(r#"cp -R "$REPO"/examples/elixir ../app && cd ../app && rm -rf _build && mv ../sdk '../my sdk'
        CALC_SDK="$PWD/../my sdk" mix release --path ../release
        cd .. && mv release moved && rm -rf app 'my sdk' project/workspace"#);
    let run = project.out(r#"../moved/bin/calc eval 'IO.inspect({Calc.evaluate("2 + 3 * 4"), Calc.evaluate("1 +")})'"#);
    assert_eq!(run, r#"{{:ok, 20}, {:error, "expected a number"}}"#);
}
