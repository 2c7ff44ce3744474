//! SDKs for another machine, another C library or another system than this host's.

use super::{report, step};
use crate::support::Project;

#[test]
#[ignore = "needs g++-aarch64-linux-gnu and qemu-user"]
fn a_cross_target_is_checked_as_far_as_this_host_can() {
    let project = Project::demo();
    project
        .build("aarch64-linux-gnu-gcc -shared", "libdemo.so", "int demo(void) { return 42; }", "")
        .configure(r#"check.programs = ["smoke.c"]"#);
    let statuses = || ["compile", "link", "load", "run"].map(|name| step(&report(&project), name)["status"].clone());
    project.pack("").says(&["demo-1.0.0-aarch64-linux-gnu.tar.gz", "set `check.compilers`"]);
    assert_eq!(statuses(), ["not-run"; 4]);
    let compiler = r#"--set 'check.compilers=["aarch64-linux-gnu-gcc"]'"#;
    project.pack(compiler);
    assert_eq!(statuses(), ["passed"; 4], "qemu is found, and the target's root");
    project.pack(&format!(
        r#"{compiler} --set 'check.runner=["env", "QEMU_LD_PREFIX=/usr/aarch64-linux-gnu", "qemu-aarch64"]'"#
    ));
    assert_eq!(statuses(), ["passed"; 4]);
}

#[test]
#[ignore = "needs musl-tools"]
fn a_musl_library_is_named_edited_and_checked_as_one() {
    let project = Project::demo();
    project.build(
        "musl-gcc -shared",
        "sub/libdep.so",
        "#include <stdlib.h>\nint dep(const char* s) { return atoi(s); }",
        "",
    );
    project.build(
        "musl-gcc -shared",
        "libdemo.so",
        "int dep(const char*); int demo(void) { return dep(\"42\"); }",
        "-Lsub -ldep '-Wl,-rpath,$ORIGIN/sub'",
    );
    project.configure("check.programs = [\"smoke.c\"]\ncheck.compilers = [\"musl-gcc\"]");
    project.pack("").says(&["-linux-musl.tar.gz", "passed   run smoke.c"]);
}

const MINGW: &str = "x86_64-w64-mingw32-g++";

#[test]
#[ignore = "needs MinGW"]
fn a_consumer_of_a_dll_has_all_its_missing_symbols_listed() {
    let project = Project::demo();
    project.build(&format!("{MINGW} -shared"), "demo.dll", "int demo() { return 42; }", "");
    project.write("api.h", "int demo(); int one(); int two(long);\n");
    project.configure(&format!(
        r#"library.path = "demo.dll"
consumer.std = "c++17"
check.compilers = ["{MINGW}"]
check.consumers = ["nif.cc"]"#
    ));
    project.write("nif.cc", "#include <api.h>\nint nif() { return demo(); }").pack("").says(&["passed   resolve"]);
    project.write("nif.cc", "#include <api.h>\nint nif() { return demo() + one() + two(2); }");
    project.fails("sdkpack pack", 1).says(&["use 2 symbols", "absent  one()", "absent  two(long)"]);
}

#[test]
#[ignore = "needs MinGW, Clang and lld"]
fn mingw_links_with_the_c_api_of_msvc_and_leaves_its_cxx_api_not_run() {
    let project = Project::demo();
    let header = r#"extern "C" int plain(); extern "C" int absent(); int mangled(int);"#;
    let source = r#"extern "C" __declspec(dllexport) int plain() { return 0; }
        __declspec(dllexport) int mangled(int) { return 0; }"#;
    project.write("api.h", header).write("../demo.cc", source);
    project.ok(
        "clang++ -target x86_64-pc-windows-msvc -fuse-ld=lld -nostdlib -shared -Wl,-noentry ../demo.cc -o demo.dll",
    );
    project.configure(&format!(
        r#"package.target = "x86_64-windows-msvc"
library.path = "demo.dll"
consumer.std = "c++17"
check.compilers = ["{MINGW}"]
check.programs = ["smoke.cc"]"#
    ));
    let calling = |call: &str| project.write("smoke.cc", format!("#include <api.h>\nint main() {{ return {call}; }}"));
    calling("plain()").pack("").says(&["passed   link smoke.cc"]);
    calling("mangled(1)").pack("").says(&["not run  link smoke.cc", "cannot link with the C++ API"]);
    calling("absent()").fails("sdkpack pack", 1).says(&["smoke.cc did not link"]);
}
