//! Advice that leads somewhere: it names the cause, and following it mends the finding.

use crate::support::{Project, column};

#[test]
#[ignore = "needs libclang"]
fn the_sibling_that_has_missing_symbols_is_named() {
    let project = Project::demo();
    project.write("api.h", "int demo(void);\nint more(void);\n");
    project.library("lib/libmore.so", "int more(void) { return 1; }", "").library("lib/libother.so", "int other;", "");
    project
        .pack("")
        .says(&["lib/libmore.so exports 1 of them", r#"link-also = ["lib/libmore.so"]"#])
        .never_says(&["libother"]);
    project.configure(r#"library.link-also = ["lib/libmore.so"]"#).pack("--strict");
}

#[test]
fn the_sibling_that_an_underlinked_library_needs_is_named() {
    let project = Project::demo();
    project.library("libdemo.so", "int more(void); int demo(void) { return more(); }", "");
    project.library("lib/libmore.so", "int more(void) { return 42; }", "");
    project.fails("sdkpack pack --no-check", 1).says(&[r#"link-also = ["lib/libmore.so"]"#]);
}

#[test]
fn a_runtime_is_named_as_it_is_needed() {
    let project = Project::demo();
    let runtime = "int omp_get_max_threads(void) { return 42; }";
    project.library("../libgomp.so.1", runtime, "-Wl,-soname,libgomp.so.1").library(
        "libomp.so",
        runtime,
        "-Wl,-soname,libomp.so",
    );
    project.library(
        "libdemo.so",
        "int omp_get_max_threads(void); int demo(void) { return omp_get_max_threads(); }",
        "../libgomp.so.1",
    );
    project.ok("ln -s libomp.so libgomp.so.1");
    project.pack("--no-check").says(&[r#"system = ["libgomp.so.1"]"#]);
    project.configure(r#"library.system = ["libgomp.so.1"]"#).pack("--no-check").never_says(&["bundled-runtime"]);
}

#[test]
fn a_libstdcxx_that_is_too_old_is_said_to_be_once() {
    let project = Project::demo();
    project.write("../new.map", "GLIBCXX_3.4.99 { global: *; };");
    let flags = "-nostdlib -Wl,-soname,libstdc++.so.6,--version-script=../new.map";
    project.library("../new/libstdc++.so.6", "int later(void) { return 42; }", flags);
    project.library("libdemo.so", "int later(void); int demo(void) { return later(); }", "../new/libstdc++.so.6");
    project.configure("check.programs = ['smoke.c']");
    let packed = project.json("sdkpack pack");
    let mut messages = column(&packed["findings"], "message");
    messages.retain(|message| !message.contains("libclang"));
    assert_eq!(
        messages,
        ["part of the check was not run: this host's libstdc++.so.6 is too old: the SDK needs GLIBCXX_3.4.99"]
    );
    project
        .configure("check.programs = ['smoke.c']\ncheck.flags = ['-L../new']")
        .pack("")
        .says(&["passed   run smoke.c"]);
}

#[test]
fn a_part_of_a_common_library_is_noted_and_is_no_warning() {
    let project = Project::demo();
    project.write("absl/base/config.h", "").write("api.h", "#include \"absl/base/config.h\"\nint demo(void);\n");
    let run = project.pack("--no-check");
    run.never_says(&["warning"]);
    let note = run.stderr.lines().find(|line| line.contains("[shadowed-library]")).unwrap();
    crate::support::snapshot::snapshot("findings", "shadowed-library", note.trim());
    for line in ["headers.system = ['absl/**']", "headers.public = ['api.h', 'absl/**']"] {
        project.configure(line).pack("--no-check").never_says(&["shadowed-library"]);
    }
}

#[test]
fn why_finds_a_symbol_without_its_namespace() {
    let project = Project::demo();
    project.build(
        "c++ -shared",
        "libdemo.so",
        "namespace calc { int Evaluate(int) { return 1; } int ReEvaluate() { return 2; } }",
        "",
    );
    project.ok("sdkpack why Evaluate").says(&["calc::Evaluate(int)"]).never_says(&["ReEvaluate"]);
}
