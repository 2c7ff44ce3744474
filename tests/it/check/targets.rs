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
    project.pack(compiler).says(&["set `check.runner`"]);
    assert_eq!(statuses(), ["passed", "passed", "not-run", "not-run"]);
    project.pack(&format!(r#"{compiler} --set 'check.runner=["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]'"#));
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
