//! The check: what it catches, and that it never claims what it did not do.

mod consumers;
mod loading;
mod programs;
mod speed;
mod strict;
mod targets;

use serde_json::Value;

use crate::support::Project;
use crate::support::snapshot::snapshot;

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
fn each_failure_quotes_the_command_and_its_output() {
    // Real compilers word their messages differently, so this one fails with words of its own.
    let compiler = r#"case "$*" in
        *" -c "*) if [ "$FAIL" = compile ]; then echo 'api.h:1: error: no' >&2; exit 1; fi ;;
        *unit.o*) if [ "$FAIL" = link ]; then echo "undefined reference to 'absent'" >&2; exit 1; fi ;;
    esac
    exec cc "$@""#;
    let project = Project::demo();
    project.write("compiler", format!("#!/bin/sh\n{compiler}")).ok("chmod +x compiler");
    project.configure(r#"check.compilers = ["./compiler"]"#);
    project.fails("FAIL=compile sdkpack pack --no-cache", 1).shows_finding("compile-failed");
    project.fails("FAIL=link sdkpack pack --no-cache", 1).shows_finding("link-failed");
}

#[test]
fn unchecked_runs_say_so() {
    let project = Project::demo();
    let transcript = project.out("sdkpack pack --no-check 2>&1; sdkpack verify --no-check dist/*.gz 2>&1");
    let sizes = regex::Regex::new(r"\d+ B\b").unwrap();
    snapshot("output", "pack-and-verify-unchecked", &sizes.replace_all(&transcript, "<size>"));
}

#[test]
#[ignore = "needs libclang, CMake and pkg-config"]
fn pack_and_verify_list_each_step() {
    let project = Project::demo();
    project.configure(r#"check.programs = ["smoke.c"]"#);
    snapshot("output", "pack", &project.out("sdkpack pack --jobs 1 2>&1"));
    snapshot("output", "verify", &project.out("sdkpack verify --jobs 1 dist/*.gz 2>&1"));
}

#[test]
fn checksum_files_of_other_tools_are_read() {
    let project = Project::demo();
    let packed = project.json("sdkpack pack --no-check");
    let archive = packed["archives"][0]["path"].as_str().unwrap();
    let name = archive.strip_prefix("dist/").unwrap();
    let right = packed["archives"][0]["sha256"].as_str().unwrap();
    let wrong = "0".repeat(64);
    let verify = |checksums: &[u8], code| {
        project.write(&format!("{archive}.sha256"), checksums).fails("sdkpack verify --no-check dist/*.gz", code)
    };
    for (digest, code) in [(right, 0), (&wrong, 1)] {
        let utf16 = format!("\u{feff}{digest}  {name}\r\n");
        for checksums in [
            format!("SHA256 ({name}) = {digest}\n").into_bytes(),
            format!("SHA2-256({name})= {digest}").into_bytes(),
            format!("SHA256 hash of {name}:\r\n{}\r\nCertUtil: done\r\n", digest.to_uppercase()).into_bytes(),
            format!("{}  other.tar.gz\n{digest} *dist/{name}\n", "1".repeat(64)).into_bytes(),
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            utf16.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ] {
            let run = verify(&checksums, code);
            assert_eq!(run.stderr.contains(&format!("expected {wrong}")), code == 1, "{run}");
        }
    }
    verify(b"<html>Not found</html>", 1).says(&[&format!("{name}.sha256 holds no SHA-256 digest")]);
}

#[test]
#[ignore = "needs CMake and pkg-config"]
fn the_temporary_folder_may_have_any_name() {
    let project = Project::demo();
    project.configure(r#"check.programs = ["smoke.c"]"#);
    for name in ["my job", "a,b", "café; #1 (100%) $x"] {
        let run = project.ok(&format!("mkdir '../{name}'; TMPDIR=$PWD/'../{name}' sdkpack pack --no-cache"));
        run.says(&["passed   run smoke.c", "passed   load", "passed   pkg-config", "passed   cmake"]);
    }
}

#[test]
#[ignore = "needs pkg-config"]
fn a_standard_that_the_headers_need_must_arrive() {
    let project = Project::demo();
    project.write("api.h", "template <class T> concept Any = true;\nextern \"C\" int demo(void);\n");
    project.configure(r#"consumer.std = "c++20""#).pack("").says(&["passed   pkg-config"]);

    project.write("../bin/pkg-config", "#!/bin/sh\nPATH=${PATH#*:}; pkg-config \"$@\" | sed 's/std=c++20/std=c++17/'");
    let losing_it = "chmod +x ../bin/*; PATH=$PWD/../bin:$PATH sdkpack pack";
    project.fails(losing_it, 1).says(&["did not build through pkg-config", "concept"]);
    project.write("api.h", "extern \"C\" int demo(void);\n").ok(losing_it).says(&["passed   pkg-config"]);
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
    project.configure(r#"check.flags = ["-isystem", "../host"]"#).fails("sdkpack pack", 1).shows_finding("host-header");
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
        .write("second.h", "typedef Id Key;\n")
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
fn a_forced_include_reaches_the_consumers_sources_only() {
    let project = Project::demo();
    project
        .configure(r#"consumer.flags = ["-include", "api.h", "-include", "stdint.h"]"#)
        .pack("")
        .says(&["passed   load"]);
}

#[test]
#[ignore = "needs Clang"]
fn apples_frameworks_are_no_leak_and_others_can_be_declared() {
    let project = Project::demo();
    project.write("../MacOSX.sdk/System/Library/Frameworks/Metal.framework/Headers/Metal.h", "");
    project.write("../Frameworks/Vendor.framework/Headers/Vendor.h", "");
    project.write("api.h", "#if 1\n#include <Metal/Metal.h>\n#include <Vendor/Vendor.h>\n#endif\nint demo(void);\n");
    let top = project.path("..").canonicalize().unwrap();
    let flags =
        ["MacOSX.sdk/System/Library/Frameworks", "Frameworks"].map(|dir| format!("-F{}", top.join(dir).display()));
    project.configure(&format!("check.compilers = [\"clang\"]\ncheck.flags = {flags:?}"));
    let refused = project.fails("sdkpack pack", 1);
    refused.says(&[r#"system = ["Vendor/Vendor.h"]"#]).never_says(&[r#"Metal.h" came from"#]);
    project.pack(r#"--set 'headers.system=["Vendor/Vendor.h"]'"#);
}
