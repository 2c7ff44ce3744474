//! `accept`, and what its baseline does to later runs.

use crate::support::{Project, column};

/// A library that lacks two functions of its header.
fn with_missing_symbols() -> Project {
    let project = Project::demo();
    project.write("api.h", "int demo(void);\nint old_one(void);\nint old_two(void);\n");
    project
}

#[test]
#[ignore = "needs libclang"]
fn only_what_is_new_fails_a_strict_pack() {
    let project = with_missing_symbols();
    project.fails("sdkpack pack --strict", 1).says(&["`sdkpack accept`"]).never_says(&["allow ="]);
    project.configure("check.strict = true").ok("sdkpack accept").says(&["added: not-exported old_one"]);
    assert_eq!(project.out("grep -v '^#' sdkpack.baseline"), "not-exported old_one()\nnot-exported old_two()");
    project.ok("sdkpack pack && mv sdkpack.baseline .. && sdkpack verify --strict dist/*.gz").never_says(&["warning"]);

    project.write("api.h", "\n\nint demo(void);\nint old_two(void);\nint old_one(void);\nint lost(void);\n");
    let refused = project.fails("mv ../sdkpack.baseline . && sdkpack pack", 1);
    refused.says(&["the baseline lists 2 of them", "lost"]).never_says(&["old_one", "old_two"]);
}

#[test]
#[ignore = "needs libclang"]
fn entries_that_no_longer_apply_are_mentioned_and_then_dropped() {
    let project = with_missing_symbols();
    project.ok("sdkpack accept; sed -i /old_two/d api.h");
    project.ok("sdkpack pack --strict").says(&["no longer applies: not-exported old_two"]);
    project.ok("sdkpack pack --no-check").never_says(&["no longer applies"]);
    project.ok("sdkpack accept --keep && grep old_two sdkpack.baseline");
    project.ok("sdkpack accept").says(&["dropped: not-exported old_two"]);
    assert_eq!(project.out("grep -v '^#' sdkpack.baseline"), "not-exported old_one()");
}

#[test]
#[ignore = "needs libclang, a cross compiler and qemu"]
fn one_baseline_serves_another_target() {
    let project = with_missing_symbols();
    project.ok("strip libdemo.so; sdkpack accept");
    project.build("aarch64-linux-gnu-gcc -shared -s", "libdemo.so.2", "int demo(void) { return 42; }", "");
    project.configure("library.path = 'libdemo.so.2'\ncheck.compilers = ['aarch64-linux-gnu-gcc']\ncheck.runner = ['qemu-aarch64', '-L', '/usr/aarch64-linux-gnu']");
    project.ok("sdkpack pack --strict").never_says(&["warning", "no longer applies"]);
}

#[test]
fn a_baseline_may_be_saved_by_any_editor_and_accepts_no_error() {
    let project = Project::demo();
    project.ok("rm LICENSE");
    let text = "\u{feff}# Ours.\r\n\r\n  no-license\t demo \r\nlost-header api.h: \"gone.h\" is included, but is not in the tree";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), &utf16] {
        project.write("sdkpack.baseline", bytes).pack("--no-check").never_says(&["warning"]);
    }
    project.write("api.h", "#include \"gone.h\"\n").fails("sdkpack pack --no-check", 1).says(&["error[lost-header]"]);
    project.fails("sdkpack accept", 1);
    project.write("sdkpack.baseline", "no-license demo\n<<<<<<< HEAD\n");
    project.fails("sdkpack pack --no-check", 2).says(&["sdkpack.baseline:2", "not a code and a subject"]);
}

#[test]
fn like_warnings_are_grouped_and_accepted_one_by_one() {
    let project = Project::demo();
    project.library("libone.so", "int one;", "-s").library("libtwo.so", "int two;", "-s");
    project.library("libdemo.so", "int demo(void) { return 42; }", "-s -L. -Wl,--no-as-needed -lone -ltwo");
    let findings = &project.json("sdkpack pack --no-check")["findings"];
    assert_eq!(column(findings, "code"), ["already-stripped"]);
    assert_eq!(column(&findings[0]["subjects"], "name"), ["demo", "one", "two"]);
    project.write("sdkpack.baseline", "already-stripped demo\nalready-stripped one\n");
    project.pack("--no-check").says(&["libtwo.so is already stripped"]).never_says(&["libone.so is", "more like it"]);
}
