//! The check: what it catches, and that it never claims what it did not do.

use serde_json::Value;

use crate::support::Project;

fn report(project: &Project) -> Value {
    serde_json::from_str(&project.out("cat ../dist/*.report.json")).unwrap()
}

fn step<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["steps"].as_array().unwrap().iter().find(|step| step["step"] == name).unwrap()
}

#[test]
fn a_failure_at_any_step_keeps_the_earlier_archive() {
    let project = Project::demo();
    project.configure("check.programs = [\"smoke.c\"]\ncheck.timeout = 20").pack("");
    let state = "ls -A ../dist; cat ../dist/* | cksum";
    let before = project.out(state);
    for (path, text, messages) in [
        (
            "smoke.c",
            "#include <stdio.h>\nint main(void) { puts(\"wrong sum\"); return 3; }",
            ["run-failed", "wrong sum"],
        ),
        ("smoke.c", "int absent(void); int main(void) { return absent(); }", ["link-failed", "absent"]),
        ("api.h", "#if 1\n#include <gone/gone.h>\n#endif", ["compile-failed", "gone/gone.h"]),
    ] {
        project.write(path, text).fails("sdkpack pack --out ../dist", 1).says(&messages);
        assert_eq!(project.out(state), before);
    }
    project.pack("--no-check");
    assert_eq!(report(&project)["check"], "skipped");
    project.fails("sdkpack verify ../dist/*.gz", 1).says(&["compile-failed"]);
}

#[test]
fn a_library_that_cannot_load_fails() {
    let project = Project::demo();
    project.library(
        "libdemo.so",
        "#include <stdlib.h>\n__attribute__((constructor)) static void start(void) { abort(); }",
        "",
    );
    project.fails("sdkpack pack", 1).says(&["load-failed"]);
}

#[test]
fn a_program_that_hangs_is_stopped() {
    let project = Project::demo();
    project
        .write("smoke.c", "#include <unistd.h>\nint main(void) { fork(); sleep(1000); }")
        .configure("check.programs = [\"smoke.c\"]\ncheck.timeout = 5");
    project.fails("sdkpack pack", 1).says(&["timed out", "check.timeout"]);
}

#[test]
fn a_missing_compiler_is_named() {
    Project::demo().fails("CC=no-such-cc sdkpack pack", 2).says(&["missing-tool", "no-such-cc", "--no-check"]);
}

#[test]
fn the_host_cannot_stand_in_for_the_sdk() {
    let project = Project::demo();
    project.write("api.h", "#if 1\n#include <absl/x.h>\n#endif\n").write("../host/absl/x.h", "");
    project.fails("CPATH=$PWD/../host C_INCLUDE_PATH=$PWD/../host sdkpack pack", 1).says(&["compile-failed"]);
    project
        .configure(r#"check.flags = ["-isystem", "../host"]"#)
        .fails("sdkpack pack", 1)
        .says(&["host-header", "absl/x.h"]);
    project.pack(r#"--set 'headers.system=["absl/**"]'"#);

    project
        .configure("")
        .write("api.h", format!("#if 1\n#include \"{}\"\n#endif\n", project.path("own.h").display()))
        .write("own.h", "");
    project.fails("sdkpack pack", 1).says(&["host-header"]);
}

#[test]
fn each_header_finds_one_that_needs_another_first() {
    let project = Project::demo();
    project
        .write("api.h", "typedef int Id;\n")
        .write("second.h", "Id next(Id);\n")
        .configure(r#"headers.public = ["api.h", "second.h"]"#)
        .pack("");
    project.fails("sdkpack pack --set check.each-header=true", 1).says(&["second.h did not compile"]);
}

#[test]
#[ignore = "needs Clang"]
fn every_compiler_must_pass() {
    let project = Project::demo();
    project
        .configure(r#"check.compilers = ["gcc", "clang"]"#)
        .pack("")
        .says(&["load the public headers (gcc", "load the public headers (clang"]);
    project.write("api.h", "#ifdef __clang__\n#error no\n#endif\n");
    project.fails("sdkpack pack", 1).says(&["did not compile with clang"]).never_says(&["did not compile with gcc"]);
    project
        .write("api.h", "#define Q(x) #x\n#define NAME(x) Q(os/x.h)\n#include NAME(__CHAR_BIT__)\n")
        .write("os/8.h", "");
    assert_eq!(project.planned(r#"--set 'check.compilers=["clang"]'"#), "api.h os/8.h");
}

#[test]
fn an_absent_driver_leaves_the_rest_not_run() {
    let project = Project::demo();
    project.library("../gpu/libdriver.so.1", "int launch(void) { return 42; }", "-Wl,-soname,libdriver.so.1");
    project.library(
        "libdemo.so",
        "int launch(void); int demo(void) { return launch(); }",
        "../gpu/libdriver.so.1 -Wl,-rpath,$PWD/../gpu",
    );
    project.fails("sdkpack pack --no-check", 1).says(&["missing-library", r#"system = ["libdriver.so.1"]"#]);
    project
        .configure("library.system = [\"libdriver.so.*\"]\ncheck.programs = [\"smoke.c\"]")
        .pack("")
        .says(&["unverified-symbol", "launch"]);
    let without = report(&project);
    assert_eq!(without["check"], "incomplete");
    assert_eq!(
        ["compile", "link", "load", "run"].map(|name| step(&without, name)["status"].clone()),
        ["passed", "passed", "not-run", "not-run"]
    );
    let verified = project.json("sdkpack verify ../dist/*.gz --flag -L../gpu");
    assert_eq!(step(&verified, "run")["status"], "passed");
}

#[test]
fn objects_are_reused_only_while_headers_flags_and_compiler_stay() {
    let project = Project::demo();
    project.configure(r#"check.programs = ["smoke.c"]"#);
    let reused = |flags: &str| {
        project.pack(flags);
        step(&report(&project), "compile")["reused"] == true
    };
    assert!(!reused("") && reused("--set package.version=2") && !reused("--no-cache"));
    assert!(!reused(r#"--set 'consumer.flags=["-O1"]'"#) && !reused(r#"--set 'check.compilers=["cc -pipe"]'"#));
    project.write("api.h", "int demo(void); int more(void);\n");
    assert!(!reused(""));
    project.library("libdemo.so", "int demo(void) { return 0; }", "");
    project.fails("sdkpack pack", 1).says(&["reused", "run-failed"]);
}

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

#[test]
fn a_forced_include_reaches_the_consumers_sources_only() {
    let project = Project::demo();
    project
        .configure(r#"consumer.flags = ["-include", "api.h", "-include", "stdint.h"]"#)
        .pack("")
        .says(&["passed   load"]);
}
