//! When the step runs, fails and is reused, and how much it prints.

use super::{api_step, missing};
use crate::support::{Project, column};

#[test]
fn without_libclang_the_step_is_not_run_and_says_how_to_install_it() {
    let project = Project::demo();
    for path in ["/nonexistent", ".."] {
        let run = project.ok(&format!("LIBCLANG_PATH={path} sdkpack pack --json"));
        assert_eq!(api_step(&run)["status"], "not-run");
        run.says(&["LIBCLANG_PATH", "apt install libclang-dev"]);
    }
}

#[test]
#[ignore = "needs libclang"]
fn an_empty_library_is_an_error_in_pack_and_in_verify() {
    let project = Project::demo();
    project.library("libdemo.so", "", "");
    project
        .fails("sdkpack pack", 1)
        .says(&["error[not-exported]: the library supplies none of its public API", "demo() is absent"]);
    assert_eq!(project.files("dist").iter().filter(|file| file.ends_with(".tar.gz")).count(), 0);
    project.ok("sdkpack pack --no-check && rm api.h libdemo.so sdkpack.toml");
    project.fails("sdkpack verify dist/*.tar.gz", 1).says(&["error[not-exported]", "api.h: 1 of 1 missing"]);
}

#[test]
#[ignore = "needs libclang"]
fn a_stray_declaration_among_what_the_system_supplies_is_only_a_warning() {
    let project = Project::demo();
    project.write("api.h", "int getpid(void);\nint getppid(void);\nint stray(void);\n");
    project.ok("sdkpack pack").says(&["warning[not-exported]: no library supplies 1 of the 3 symbols"]);
}

#[test]
#[ignore = "needs libclang"]
fn the_terminal_gets_the_worst_screenful_and_the_report_gets_all() {
    let project = Project::demo();
    let mut source = "int demo(void) { return 42; }\n".to_owned();
    for header in 0..10 {
        let declarations: String = (0..10).map(|index| format!("int f{header}_{index}(void);\n")).collect();
        project.write(&format!("parts/{header}.h"), declarations);
        // parts/9.h has nothing exported, and parts/0.h lacks one function.
        source.extend((header + 1..10).map(|index| format!("int f{header}_{index}(void) {{ return 0; }}\n")));
    }
    project.library("libdemo.so", &source, "").configure("headers.public = [\"api.h\", \"parts/*.h\"]");
    let run = project.ok("sdkpack pack");
    let lines: Vec<&str> = run.finding("not-exported").lines().collect();
    assert!(lines.len() <= 24, "{run}");
    assert_eq!(lines[1].trim(), "parts/9.h: 10 of 10 missing");
    run.says(&["55 of the 101 symbols", "and 43 more"]).never_says(&["f0_0"]);

    let report: serde_json::Value = serde_json::from_str(&project.out("cat dist/*.report.json")).unwrap();
    let step = report["steps"].as_array().unwrap().iter().find(|step| step["step"] == "api").unwrap();
    let symbols = column(&step["details"]["missing"], "symbol");
    assert_eq!((symbols.len(), symbols.last().unwrap().as_str()), (55, "f0_0"));
}

#[test]
#[ignore = "needs libclang"]
fn the_reading_is_reused_until_a_header_or_a_flag_changes() {
    let project = Project::demo();
    project.write("api.h", "#include <vendor.h>\nint demo(void);\n#ifdef EXTRA\nint extra(void);\n#endif\n");
    project.write("../vendor/vendor.h", "\n");
    let system =
        format!("headers.system = [\"vendor.h\"]\ncheck.flags = [\"-I{}\"]", project.path("../vendor").display());
    let pack = |reused: bool, expected: &[&str]| {
        let run = project.ok("sdkpack pack --json");
        assert_eq!(api_step(&run)["reused"], reused, "{run}");
        assert_eq!(missing(&run, "symbol"), expected);
    };
    project.configure(&system);
    pack(false, &[]);
    project.write("../vendor/vendor.h", "#define EXTRA\n");
    pack(false, &["extra"]);
    project.configure(&format!("{system}\npackage.version = \"2.0.0\""));
    project.library("libdemo.so", "int demo(void) { return 42; } int extra(void) { return 0; }", "");
    pack(true, &[]);
    project.configure(&format!("{system}\nconsumer.defines = [\"extra=renamed\"]"));
    pack(false, &["renamed"]);
    project.write("api.h", "int demo(void);\nint other(void);\n");
    pack(false, &["other"]);
}

#[test]
#[ignore = "needs libclang"]
fn the_reading_is_not_reused_once_has_include_finds_a_header() {
    let project = Project::demo();
    project.write("api.h", "int demo(void);\n#if __has_include(<deep/vendor.h>)\nint extra(void);\n#endif\n");
    project.write("../system/deep/other.h", "").configure("check.flags = ['-I../system']");
    assert_eq!(missing(&project.ok("sdkpack pack --json"), "symbol"), [""; 0]);
    project.write("../system/deep/vendor.h", "");
    assert_eq!(missing(&project.ok("sdkpack pack --json"), "symbol"), ["extra"]);
}

#[test]
#[ignore = "needs libclang"]
fn a_header_that_declares_only_a_callback_packs_with_the_suggested_key() {
    let project = Project::demo();
    project.write("api.h", "int on_event(void);\n").fails("sdkpack pack", 1).says(&["`library.host-symbols`"]);
    project.configure("library.host-symbols = ['on_event']").ok("sdkpack pack --strict");
}

#[test]
#[ignore = "needs libclang"]
fn what_fitting_leaves_out_is_an_error_with_the_line_that_keeps_it() {
    let project = Project::demo();
    // A macro of the compiler makes the name, so it is in no header.
    let header = "#define GLUE(a, b) a##b\n#define NAME(a, b) GLUE(a, b)\nint demo(void);\nint NAME(open_, __SIZEOF_INT__)(void);\n";
    project.write("api.h", header).library(
        "libdemo.so",
        "int demo(void) { return 42; } int open_4(void) { return 0; }",
        "",
    );
    let run = project.configure("library.exports = 'headers'").fails("sdkpack pack", 1);
    run.says(&["open_4() is in the build, but fitting left it out", "keep-exports = [\"open_4\"]"]);
    project.configure("library.exports = 'headers'\nlibrary.keep-exports = ['open_4']").ok("sdkpack pack --strict");
}
