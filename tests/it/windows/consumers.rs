//! A C++ DLL that needs another: checked, released, fetched, and used through each build system.

use super::{GCC, GXX, configure, mingw_dll, msvc_dll, project, wine};
use crate::support::Project;

/// Inline code calls the needed DLL, so a consumer must link both.
const HEADER: &str = "#include <string>\nint dep();\nstd::string greet(const std::string& name);
    inline int answer() { return dep(); }\n";
const PROGRAM: &str = "#include <api.h>\nint main() { return greet(\"you\") != \"42 you\" || answer() != 42; }\n";

fn cxx_project() -> Project {
    let project = project();
    let compiler = format!("{GXX} -shared");
    project.write("api.h", HEADER).write("smoke.cc", PROGRAM);
    project.build(&compiler, "deps/libdep.dll", "int dep() { return 42; }", "");
    let greet =
        "#include <api.h>\nstd::string greet(const std::string& name) { return std::to_string(dep()) + \" \" + name; }";
    project.build(&compiler, "out/libdemo.dll", greet, "-I. deps/libdep.dll");
    configure(
        &project,
        &format!(
            "library.path = \"out/libdemo.dll\"\nconsumer.std = \"c++17\"\narchive.formats = [\"zip\"]
check.programs = [\"smoke.cc\"]\ncheck.compilers = [\"{GXX}\"]"
        ),
    );
    project
}

#[test]
#[ignore = "needs MinGW, Wine, CMake, make and pkg-config"]
fn from_the_check_under_wine_to_a_consumer() {
    let project = cxx_project();
    wine::start();
    let pack = project.ok("sdkpack pack --out ../dist");
    pack.says(&["passed   run smoke.cc", "passed   load", "passed   cmake", "passed   pkg-config"]);
    pack.says(&["demo-1.0.0-x86_64-windows-gnu.zip"]).never_says(&["warning"]);

    project.ok("sdkpack release ../dist && rm -r out deps api.h");
    let sdk = project.out("sdkpack fetch --index ../dist/index.json --target x86_64-pc-windows-gnu");
    project.ok(&format!("cp -R '{sdk}' '../my sdk'"));

    let pkg_config = r#"PKG_CONFIG_PATH="$PWD/../my sdk/lib/pkgconfig" pkg-config --cflags --libs demo"#;
    project.ok(&format!("{pkg_config} | xargs {GXX} smoke.cc -o use.exe"));
    wine::run(&project, "use.exe", "../my sdk/bin");

    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(use CXX)\nfind_package(demo 1.0 REQUIRED)
        add_executable(use smoke.cc)\ntarget_link_libraries(use demo::demo)
        add_custom_command(TARGET use POST_BUILD COMMAND_EXPAND_LISTS
            COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_RUNTIME_DLLS:use> $<TARGET_FILE_DIR:use>)",
    );
    let cross = format!("-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER={GXX}");
    project.ok(&format!(r#"cmake -B build {cross} -DCMAKE_PREFIX_PATH="$PWD/../my sdk" && cmake --build build"#));
    wine::run(&project, "build/use.exe", "build");
}

#[test]
#[ignore = "needs MinGW, lld, Wine, CMake, make and pkg-config"]
fn a_dll_that_only_registers_itself_is_loaded() {
    let project = project();
    let registry = "static int sum; void enrol(int n) { sum += n; } int demo(void) { return sum; } int common;";
    mingw_dll(&project, "demo.dll", registry, "");
    let registrar =
        "void enrol(int); int common, own; __attribute__((constructor)) static void start(void) { enrol(42); }";
    mingw_dll(&project, "extra.dll", registrar, "demo.dll");
    let checked = format!("check.programs = ['smoke.c']\ncheck.compilers = ['{GCC}']");
    wine::start();
    configure(&project, &format!("library.link-also = ['extra.dll']\n{checked}"))
        .pack("")
        .says(&["passed   run smoke.c"]);
    project.ok("rm *.dll");

    let pkg_config = "$(PKG_CONFIG_PATH=../sdk/lib/pkgconfig pkg-config --cflags --libs demo)";
    let as_rustc = "-I. -L../sdk/lib -Wl,--gc-sections -ldemo -l:demo-anchor.obj -l:extra.lib";
    for flags in [pkg_config, as_rustc] {
        project.ok(&format!("{GCC} smoke.c {flags} -o use.exe"));
        wine::run(&project, "use.exe", "../sdk/bin");
    }
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.21)\nproject(use C)\nfind_package(demo REQUIRED)
        add_executable(use smoke.c)\ntarget_link_libraries(use demo::demo)",
    );
    let cross = format!("-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_C_COMPILER={GCC}");
    project.ok(&format!("cmake -B build {cross} -DCMAKE_PREFIX_PATH=$PWD/../sdk && cmake --build build"));
    wine::run(&project, "build/use.exe", "../sdk/bin");

    // With an export that has no name, the build's own import library ships.
    let exports = "/export:hidden,PRIVATE /export:own,DATA /export:numbered,@9,NONAME";
    for arch in ["x86_64", "aarch64"] {
        msvc_dll(&project, arch, "demo.dll", super::DEMO, "");
        msvc_dll(&project, arch, "extra.dll", "int hidden, own, numbered;", exports);
        configure(&project, "library.link-also = ['extra.dll']").pack("--no-check");
        project.ok(&format!("clang -target {arch}-pc-windows-msvc -I. -c smoke.c -o smoke.obj"));
        project.ok(
            "rm *.lib; lld-link /entry:main /opt:ref /libpath:../sdk/lib smoke.obj demo.lib demo-anchor.obj extra.lib",
        );
        project.ok("llvm-readobj --coff-imports smoke.exe").says(&["extra.dll"]);
    }
}

#[test]
#[ignore = "needs MinGW"]
fn without_a_working_wine_nothing_is_said_to_have_run() {
    let project = project().env("WINEPREFIX", "/dev/null/none");
    mingw_dll(&project, "demo.dll", super::DEMO, "");
    configure(&project, &format!("check.programs = [\"smoke.c\"]\ncheck.compilers = [\"{}\"]", GCC));
    project.pack("").says(&["not-run", "install Wine"]).never_says(&["passed   run", "passed   load"]);
}

#[test]
#[ignore = "needs MinGW"]
fn inspect_and_diff_read_dlls() {
    let project = project();
    let two = "__declspec(dllexport) int demo(void) { return 42; } __declspec(dllexport) int extra(void) { return 1; }";
    mingw_dll(&project, "demo.dll", two, "");
    project.ok("sdkpack pack --no-check --out ../old");
    mingw_dll(&project, "demo.dll", super::DEMO, "");
    project.ok("sdkpack pack --no-check --out ../new --set package.version=1.1.0");
    project
        .ok("sdkpack inspect ../new/*.tar.gz")
        .says(&["x86_64-windows-gnu", "demo.dll", "msvcrt"])
        .never_says(&["rpath"]);
    project.run("sdkpack diff ../old/*.tar.gz ../new/*.tar.gz").says(&["extra"]);
}
