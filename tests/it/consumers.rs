//! An SDK, moved to a path with a space, through the build systems of its consumers.

use crate::support::{Project, Run};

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

const PKG_CONFIG: &str = r#"PKG_CONFIG_PATH="$PWD/../my sdk/lib/pkgconfig" pkg-config"#;

fn pack_and_move(project: &Project) {
    project.pack("--no-check");
    project.ok("rm -rf '../my sdk' && mv ../sdk '../my sdk'");
}

/// Builds and runs `build/use` from these lines of a CMakeLists.txt.
fn with_cmake(project: &Project, language: &str, lines: &str) -> Run {
    let start = format!("cmake_minimum_required(VERSION 3.16)\nproject(use {language})\nfind_package(demo REQUIRED)");
    project.write("CMakeLists.txt", format!("{start}\n{lines}\n"));
    project.ok(r#"cmake -B build -DCMAKE_PREFIX_PATH="$PWD/../my sdk" && cmake --build build && build/use"#)
}

#[test]
#[ignore = "needs pkg-config and Clang"]
fn pkg_config_gives_the_standard_only_to_a_consumer_who_names_none() {
    let project = Project::demo();
    project.write("version.cc", "__cplusplus\n");
    for (sdk_std, consumer_flag, expected) in [
        ("c++20", "", "202002L"),
        ("c++14", "", "201402L"),
        ("c++17", "-std=c++20", "202002L"),
        ("c11", "-std=c++20", "202002L"),
    ] {
        pack_and_move(project.configure(&format!("consumer.std = \"{sdk_std}\"")));
        for compiler in ["g++", "clang++"] {
            let compile =
                format!("{PKG_CONFIG} --cflags demo | xargs {compiler} -Werror {consumer_flag} -E -P version.cc");
            assert_eq!(project.out(&compile), expected, "{compiler} with an SDK for {sdk_std}");
        }
    }
}

#[test]
#[ignore = "needs pkg-config and Clang"]
fn pkg_config_gives_a_c_standard_that_is_no_default_and_can_leave_it_out() {
    let project = Project::demo();
    pack_and_move(project.configure("consumer.std = \"c2x\""));
    project.write("version.c", "#if __STDC_VERSION__ <= 201710L\n#error too old\n#endif\n").write("use.cc", "");
    project.ok(&format!("{PKG_CONFIG} --cflags demo | xargs clang -Werror -E version.c"));
    project.ok(&format!("{PKG_CONFIG} --define-variable=std_flag= --cflags demo | xargs clang++ -Werror -E use.cc"));
}

#[test]
#[ignore = "needs CMake 3.23 and make"]
fn under_cmake_the_sdk_wins_over_an_include_dir_that_is_named_later() {
    let project = Project::demo();
    project.write("api.h", "#include <wire/limits.h>\n").write("wire/limits.h", "#define WIRE_MAX 42\n");
    pack_and_move(&project);
    project.write("other/wire/limits.h", "#define WIRE_MAX 7\n");
    project.write("use.cc", "#include <api.h>\nint main() { return WIRE_MAX != 42; }\n");
    let lines = "add_library(other INTERFACE)\ntarget_include_directories(other INTERFACE other)
        add_executable(use use.cc)\ntarget_link_libraries(use demo::demo other)";
    with_cmake(&project, "CXX", lines);
}

/// The API is that of libcore.so, and the main library only registers itself there.
fn self_registering_sdk(file: &str) -> Project {
    let project = Project::demo();
    project.library("libcore.so", "int registered; int demo(void) { return registered; }", "");
    let registers = "extern int registered; __attribute__((constructor)) static void enter(void) { registered = 42; }";
    project.library(file, registers, "-L. -lcore");
    pack_and_move(project.configure(&format!("library.path = \"{file}\"")));
    project.ok("rm lib*.so*");
    project
}

#[test]
#[ignore = "needs pkg-config, CMake, make, gold and lld"]
fn as_needed_keeps_a_main_library_that_only_registers_itself() {
    // With the second name, libdemo.so is a linker script.
    for file in ["libdemo.so", "libdemo.so.1"] {
        let project = self_registering_sdk(file);
        let link_flags = sdkpack::Sdk::open(project.path("../my sdk")).unwrap().link_flags();
        project.write("link-flags", link_flags.join("\n"));
        for linker in ["bfd", "gold", "lld"] {
            let cc = format!("cc -fuse-ld={linker} -Wl,--as-needed smoke.c");
            project.ok(&format!("{PKG_CONFIG} --cflags --libs demo | xargs {cc} && ./a.out"));
            project.ok(&format!(r"xargs -d '\n' {cc} -I. < link-flags && LD_LIBRARY_PATH='../my sdk/lib' ./a.out"));
        }
        let lines = "add_executable(use smoke.c)\ntarget_link_options(use PRIVATE -Wl,--as-needed)
            target_link_libraries(use demo::demo m)";
        with_cmake(&project, "C", lines);
        // What the consumer links later is still dropped.
        project.ok("readelf -d build/use").says(&[file]).never_says(&["libm.so"]);
    }
}

#[test]
#[ignore = "needs pkg-config, CMake and make"]
fn two_sdks_link_together_through_cmakes_own_use_of_pkg_config() {
    let project = self_registering_sdk("libdemo.so");
    project.library("libsecond.so", "int second(void) { return 0; }", "");
    project.configure("package.name = \"second\"\nlibrary.path = \"libsecond.so\"").pack("--no-check");
    project.ok("cp -R '../my sdk' ../first");
    let lines = r#"find_package(PkgConfig REQUIRED)
        set(ENV{PKG_CONFIG_PATH} "${CMAKE_SOURCE_DIR}/../first/lib/pkgconfig:${CMAKE_SOURCE_DIR}/../sdk/lib/pkgconfig")
        pkg_check_modules(BOTH REQUIRED IMPORTED_TARGET demo second)
        add_executable(use smoke.c)
        target_link_options(use PRIVATE -Wl,--as-needed)
        target_link_libraries(use PkgConfig::BOTH)"#;
    with_cmake(&project, "C", lines);
}

#[test]
#[ignore = "needs pkg-config, CMake and make"]
fn a_flag_that_chooses_a_runtime_reaches_the_link_and_ndebug_is_announced() {
    let project = Project::demo();
    pack_and_move(project.configure("consumer.flags = [\"-fopenmp\"]\nconsumer.defines = [\"NDEBUG\"]"));
    project.write("use.c", "int omp_get_max_threads(void);\nint main(void) { return omp_get_max_threads() < 1; }\n");
    project.ok(&format!("cc -c use.c && {PKG_CONFIG} --libs demo | xargs cc use.o && ./a.out"));
    with_cmake(&project, "C", "add_executable(use use.c)\ntarget_link_libraries(use demo::demo)")
        .says(&["demo defines NDEBUG, which turns off assert()"]);
    assert!(project.read("../my sdk/BUILD.bazel").contains(r#"linkopts = ["-fopenmp"]"#));
}

#[test]
#[ignore = "needs pkg-config"]
fn the_runtime_libraries_are_all_that_a_program_needs_beside_it() {
    let project = self_registering_sdk("libdemo.so.1");
    let names = project.out(&format!("{PKG_CONFIG} --variable=runtime_libraries demo"));
    assert_eq!(names, "libdemo.so.1 libcore.so");
    project.ok(&format!("{PKG_CONFIG} --cflags --libs demo | xargs cc smoke.c"));
    project.ok(&format!("(cd '../my sdk/lib' && cp -L {names} ../../project) && rm -r '../my sdk'"));
    project.ok("LD_LIBRARY_PATH=. ./a.out");
}

#[test]
fn data_files_are_data_in_the_build_file() {
    let project = Project::demo();
    project.write("tables/a.bin", "a").write("tables/no:label.bin", "b");
    project.configure("data.\"share/demo\" = [\"tables/*.bin\"]").pack("--no-check");
    assert!(project.read("../sdk/BUILD.bazel").contains(r#"data = ["share/demo/a.bin"],"#));
}

#[test]
#[ignore = "needs pkg-config, CMake and make"]
fn a_library_of_link_also_needs_no_line_of_its_own() {
    let project = Project::demo();
    project.library("libextra.so.3", "int extra(void) { return 42; }", "");
    pack_and_move(project.configure("library.link-also = [\"libextra.so.*\"]"));
    project.write("use.c", "int demo(void), extra(void);\nint main(void) { return demo() != extra(); }\n");
    project.ok(&format!("rm lib*.so* && {PKG_CONFIG} --cflags --libs demo | xargs cc use.c && ./a.out"));
    with_cmake(&project, "C", "add_executable(use use.c)\ntarget_link_libraries(use demo::demo)");
}
