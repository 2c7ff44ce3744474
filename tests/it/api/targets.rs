//! The step on SDKs for other systems than the host's.

use super::{CXX, api_step, causes};
use crate::support::Project;

const HEADER: &str =
    "#include <stdint.h>\nstruct Pool { Pool(int64_t); int size(); };\nextern \"C\" int demo_open();\n";
const SOURCE: &str = "#include \"api.h\"\nPool::Pool(int64_t) {}\nextern \"C\" int demo_open() { return 0; }\n";
const HIDDEN: &str = "[[gnu::visibility(\"hidden\")]] int Pool::size() { return 0; }";

fn project(compiler: &str, library: &str, source: &str, settings: &str) -> Project {
    let project = Project::empty();
    project.write("api.h", HEADER).write("LICENSE", "Free.\n");
    project.build(&format!("{compiler} -shared -I."), library, source, "");
    project.configure(&format!("{CXX}\nlibrary.path = \"{library}\"\n{settings}"));
    project
}

#[test]
#[ignore = "needs libclang and aarch64-linux-gnu-g++"]
fn a_cross_toolchain_lends_its_headers_whether_or_not_it_is_named() {
    let compiler = "aarch64-linux-gnu-g++";
    for settings in [format!("check.compilers = [\"{compiler}\"]"), String::new()] {
        let project = project(compiler, "libdemo.so", &format!("{SOURCE}{HIDDEN}"), &settings);
        project.write("api.h", format!("#include <cstdio>\n{HEADER}#ifndef __aarch64__\nint of_the_host();\n#endif\n"));
        assert_eq!(causes(&project.ok("sdkpack pack --json")), ["Pool::size(): hidden"]);
    }
}

#[test]
#[ignore = "needs libclang, Clang and lld"]
fn a_macos_sdk_is_read_unless_it_needs_apples_headers() {
    let compiler =
        "clang++ -target arm64-apple-macos11 -fuse-ld=lld -nostdlib -nostdlibinc -Wl,-headerpad_max_install_names";
    let project = project(compiler, "libdemo.dylib", &format!("{SOURCE}{HIDDEN}"), "");
    assert_eq!(causes(&project.ok("sdkpack pack --json")), ["Pool::size(): hidden"]);

    project.write("api.h", format!("#include <stdio.h>\n{HEADER}"));
    let step = api_step(&project.ok("sdkpack pack --json"));
    assert_eq!(step["reason"], "this host lacks the system headers of aarch64-darwin: 'stdio.h' file not found");
}

#[test]
#[ignore = "needs libclang, Clang and lld"]
fn a_macos_sdk_is_read_for_its_own_floor_and_its_own_runtime() {
    let header = "int demo();\nextern thread_local int depth;\nextern \"C\" unsigned long strlen(const char*);\n\
        #if __ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__ < 130000\nint old_shim();\n#endif\nextern \"C\" int lacking();\n";
    let compiler =
        "clang++ -target arm64-apple-macos14 -fuse-ld=lld -nostdlib -Wl,-headerpad,0x400,-undefined,dynamic_lookup";
    let source = "thread_local int depth; int demo() { return 42; }";
    let project = project(compiler, "libdemo.dylib", source, "library.host-symbols = ['_tlv_bootstrap']");
    assert_eq!(causes(&project.write("api.h", header).ok("sdkpack pack --json")), ["lacking(): absent"]);
}

#[test]
#[ignore = "needs libclang and MinGW"]
fn a_mingw_sdk_is_read_with_mingws_headers() {
    let compiler = "x86_64-w64-mingw32-g++";
    let project = project(compiler, "demo.dll", SOURCE, &format!("check.compilers = [\"{compiler}\"]"));
    project.write(
        "api.h",
        format!("#include <string>\n{HEADER}int twice(int n) {{ return 2 * n; }}\ninline int one() {{ return 1; }}\n"),
    );
    let run = project.ok("sdkpack pack --json");
    assert_eq!(super::missing(&run, "name"), ["Pool::size()"]);
    run.says(&["multiple-definition", "1 symbol", "twice(int)"]).never_says(&["clang-rejects"]);
}

#[test]
#[ignore = "needs libclang, Clang, lld and MinGW"]
fn an_msvc_sdk_is_read_with_msvcs_names_unless_mingw_checks_it() {
    let project = Project::empty();
    let header = "#define API __declspec(dllexport)\nstruct Pool { API Pool(int); API ~Pool(); int size(); };\nextern \"C\" API int demo_open();\n";
    let source = "#include \"api.h\"\nPool::Pool(int) {} Pool::~Pool() {} int demo_open() { return 0; }";
    project.write("api.h", header).write("LICENSE", "Free.\n").write("../source.cc", source);
    project.ok("clang++ -target x86_64-pc-windows-msvc -fuse-ld=lld -nostdlib -shared -Wl,-noentry -I. ../source.cc -o demo.dll");
    let settings = format!("{CXX}\nlibrary.path = \"demo.dll\"\npackage.target = \"x86_64-windows-msvc\"");
    project.configure(&settings);
    assert_eq!(super::missing(&project.ok("sdkpack pack --json"), "symbol"), ["?size@Pool@@QEAAHXZ"]);

    project.configure(&format!("{settings}\ncheck.compilers = [\"x86_64-w64-mingw32-g++\"]"));
    project.ok("sdkpack pack").says(&["3 C++ symbols of the API went unchecked"]).never_says(&["not-exported"]);
}
