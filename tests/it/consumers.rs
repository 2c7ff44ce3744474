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
