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
#[ignore = "needs CMake, make and zlib's headers"]
fn only_a_package_that_the_host_lacks_excuses_cmake() {
    let project = Project::demo();
    let absent = project.configure("consumer.cmake = { Nowhere = ['Nowhere::lib'], ZLIB = ['ZLIB::ZLIB'] }").pack("");
    absent.says(&["not run  cmake", "does not find Nowhere"]);
    project
        .configure("consumer.cmake.ZLIB = ['ZLIB::misspelt']")
        .fails("sdkpack pack", 1)
        .says(&["not configured by CMake"]);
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
fn pkg_config_gives_a_standard_only_where_the_default_is_too_old() {
    let project = Project::demo();
    project.write("version.cc", "static_assert(__cplusplus == EXPECTED, \"\");\n");
    for (sdk_std, consumer_flag, expected) in [
        ("c++20", "", "202002L"),
        ("c++20", "-save-temps", "202002L"),
        ("c++17", "-std=c++20", "202002L"),
        ("c++14", "", "201703L"),
        ("c11", "-std=c++20", "202002L"),
    ] {
        pack_and_move(project.configure(&format!("consumer.std = \"{sdk_std}\"")));
        for compiler in ["g++", "clang++"] {
            let flags = format!("-Werror -DEXPECTED={expected} {consumer_flag}");
            project.ok(&format!("{PKG_CONFIG} --cflags demo | xargs {compiler} {flags} -c version.cc"));
        }
    }

    let clang = "clang++ --target=x86_64-pc-windows-msvc";
    project.write("demo.cc", "__declspec(dllexport) int demo() { return 42; }");
    project.ok(&format!("{clang} -fuse-ld=lld -nostdlib -shared -Wl,/noentry demo.cc -o demo.dll"));
    pack_and_move(project.configure("library.path = 'demo.dll'\nconsumer.std = 'c++17'"));
    project.ok(&format!("{PKG_CONFIG} --cflags demo | xargs {clang} -DEXPECTED=201703L -c version.cc"));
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

#[test]
#[ignore = "needs CMake 3.25 and make"]
fn under_cmake_the_headers_warnings_can_be_silenced() {
    let project = Project::demo();
    pack_and_move(project.write("api.h", "int demo(void);\nstatic inline int idle(int unused) { return 0; }\n"));
    let lines = "set_target_properties(demo::demo PROPERTIES SYSTEM ON)\nadd_compile_options(-Wextra -Werror)
        add_executable(use smoke.c)\ntarget_link_libraries(use demo::demo)";
    with_cmake(&project, "C", lines);
}

#[test]
#[ignore = "needs CMake 3.24, make and zlib's headers"]
fn cmake_fetches_an_archive_and_installs_all_that_a_program_needs() {
    let project = self_registering("libdemo.so.1", "libcore.so");
    project.write("table.bin", "data").write("top.txt", "data");
    let data = "data.\"share/demo\" = ['table.bin']\ndata.\"\" = ['top.txt']";
    project.configure(&format!("library.path = 'libdemo.so.1'\nconsumer.cmake.ZLIB = ['ZLIB::ZLIB']\n{data}"));
    project.pack("--no-check");
    let fetched = "include(FetchContent)\nfile(GLOB archive ../dist/*.tar.gz)
        FetchContent_Declare(demo URL ${archive})\nFetchContent_MakeAvailable(demo)";
    for way in [fetched, "find_package(demo REQUIRED PATHS ../sdk)\ndemo_install_runtime()"] {
        let lists = format!(
            "cmake_minimum_required(VERSION 3.24)\nproject(use C)\n{way}\nadd_executable(use smoke.c)
            target_link_libraries(use demo::demo)\nset_target_properties(use PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
            install(TARGETS use)\n"
        );
        project.write("CMakeLists.txt", lists).ok("rm -rf ../installed && cmake -B build && cmake --build build");
        project.ok("cmake --install build --prefix ../installed && rm -r build && ../installed/bin/use");
        assert_eq!(
            project.listing("../installed"),
            "bin/use lib/libcore-in-demo.so lib/libcore.so lib/libdemo.so lib/libdemo.so.1 share/demo/table.bin share/licenses/demo/LICENSE top.txt"
        );
    }
}

#[test]
#[ignore = "needs pkg-config, zig, Go and Meson"]
fn zig_cgo_and_meson_take_the_pkg_config_file() {
    ["libdemo.so", "libdemo.so.1"].into_iter().map(self_registering_sdk).for_each(with_zig_cgo_and_meson);
}

fn with_zig_cgo_and_meson(project: Project) {
    project.ok(r#"mv '../my sdk' ../sdk && cp "$REPO"/tests/it/consumers/* ."#);
    let search = project.path("../sdk/lib/pkgconfig").canonicalize().unwrap();
    let project = project.env("PKG_CONFIG_PATH", search.to_str().unwrap());
    project.ok("python-zig cc smoke.c $(pkg-config --cflags --libs demo) -o by-zig && ./by-zig");
    project.ok("mkdir go && cp main.go go && cd go && CGO_LDFLAGS=-Wl,--as-needed go run main.go");
    // Meson links with --as-needed by default.
    project.ok("meson setup build && meson compile -C build && build/use");
}

#[test]
#[ignore = "needs mold and zig"]
fn the_check_links_with_mold_and_with_zig() {
    let project = Project::demo();
    project.configure("check.flags = ['-fuse-ld=mold']\ncheck.programs = ['smoke.c']").pack("--strict");
    let steps = project.json("sdkpack pack --out ../dist")["steps"].clone();
    let mut links = steps.as_array().unwrap().iter().filter(|step| step["step"] == "link");
    assert!(links.all(|step| step["reused"] == true), "{steps}");
    project.configure("check.compilers = ['python-zig cc']\ncheck.programs = ['smoke.c']").pack("--strict");
}

/// The API is that of `core`, and the main library only registers itself there.
fn self_registering(file: &str, core: &str) -> Project {
    let project = Project::demo();
    project.library(core, "int registered; int demo(void) { return registered; }", "");
    let registers = "extern int registered; __attribute__((constructor)) static void enter(void) { registered = 42; }";
    project.library(file, registers, &format!("-L. -l:{core}"));
    project.configure(&format!("library.path = \"{file}\""));
    project
}

/// With libdemo.so.1, libdemo.so is a linker script. With libdemo.so, no plain -l names what it needs.
fn self_registering_sdk(file: &str) -> Project {
    let project = self_registering(file, if file == "libdemo.so" { "libcore.so.2" } else { "libcore.so" });
    pack_and_move(&project);
    project.ok("rm lib*.so*");
    project
}

#[test]
#[ignore = "needs pkg-config, CMake, make, gold, lld and mold"]
fn as_needed_keeps_a_main_library_that_only_registers_itself() {
    for file in ["libdemo.so", "libdemo.so.1"] {
        let project = self_registering_sdk(file);
        let link_flags = sdkpack::Sdk::open(project.path("../my sdk")).unwrap().link_flags();
        project.write("link-flags", link_flags.join("\n"));
        for linker in ["bfd", "gold", "lld", "mold"] {
            let cc = format!("cc -fuse-ld={linker} -Wl,--as-needed smoke.c");
            project.ok(&format!("{PKG_CONFIG} --cflags --libs demo | xargs {cc} && ./a.out"));
            project.ok(&format!(r"xargs -d '\n' {cc} -I. < link-flags && LD_LIBRARY_PATH='../my sdk/lib' ./a.out"));
        }
        let lines = "add_executable(use smoke.c)\ntarget_link_options(use PRIVATE -Wl,--as-needed)
            target_link_libraries(use demo::demo)";
        with_cmake(&project, "C", lines);
    }
}

#[test]
#[ignore = "needs CMake and make"]
fn a_later_as_needed_in_cmake_keeps_a_further_library_that_only_registers_itself() {
    let project = self_registering("libregistrar.so", "libdemo.so");
    pack_and_move(project.configure("library.path = 'libdemo.so'\nlibrary.link-also = ['libregistrar.so']"));
    with_cmake(&project, "C", "add_executable(use smoke.c)\ntarget_link_libraries(use demo::demo -Wl,--as-needed m)");
}

#[test]
#[ignore = "needs pkg-config, CMake and make"]
fn two_sdks_link_together_through_pkg_config_and_cmakes_own_use_of_it() {
    let project = self_registering_sdk("libdemo.so");
    project.library("libsecond.so", "int second(void) { return 0; }", "");
    project.configure("package.name = \"second\"\nlibrary.path = \"libsecond.so\"").pack("--no-check");
    project.ok("cp -R '../my sdk' ../first");
    let both = "PKG_CONFIG_PATH=$PWD/../first/lib/pkgconfig:$PWD/../sdk/lib/pkgconfig pkg-config --cflags --libs";
    project.ok(&format!("cc -Wl,--as-needed smoke.c $({both} demo second) && ./a.out"));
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
    assert_eq!(names, "libdemo.so.1 libcore-in-demo.so");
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
