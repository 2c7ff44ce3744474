//! The check loads the libraries as a consumer does.

use crate::support::Project;

#[test]
fn a_library_that_cannot_load_fails() {
    let project = Project::demo();
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int demo(void) { return 42; }
        __attribute__((constructor)) static void start(void) { puts("no device"); exit(4); }"#;
    project.library("libdemo.so", source, "");
    project.fails("sdkpack pack", 1).shows_finding("load-failed").never_says(&["run-failed"]);
}

/// libdemo needs the vendor's driver, which needs a helper beside it and has no run path of its own.
fn with_a_vendors_driver(tags: &str) -> Project {
    let project = Project::demo();
    let vendor = project.path("..").canonicalize().unwrap().join("vendor").display().to_string();
    project.library("../vendor/libhelper.so", "int helper(void) { return 42; }", "");
    let driver = "int helper(void); int driver(void) { return helper(); }";
    project.library("../vendor/libdriver.so", driver, "-L../vendor -lhelper");
    let flags = format!("-L../vendor -ldriver -Wl,{tags},-rpath,{vendor}");
    project.library("libdemo.so", "int driver(void); int demo(void) { return driver(); }", &flags);
    project.configure(&format!("library.system = [\"libdriver.so\"]\nlibrary.runpath = [{vendor:?}]"));
    project
}

#[test]
fn a_run_path_that_does_not_reach_far_enough_fails() {
    // Unlike the old RPATH, a RUNPATH serves only the library's own needs.
    let project = with_a_vendors_driver("--enable-new-dtags");
    for flags in ["", r#"--set 'check.flags=["-L../vendor"]'"#] {
        project.fails(&format!("sdkpack pack {flags}"), 1).says(&["load-failed", "libhelper.so"]);
    }
    with_a_vendors_driver("--disable-new-dtags").pack("").says(&["passed   load"]);
}

#[test]
fn a_library_from_the_host_is_named_and_can_be_declared() {
    let project = Project::demo();
    project.library("../host/libextra.so", "int extra(void) { return 42; }", "");
    project.library("libdemo.so", "int extra(void); int demo(void) { return extra(); }", "-L../host -lextra");
    project.configure("check.flags = [\"-L../host\"]\nfindings.allow = [\"missing-library\"]");
    project.fails("sdkpack pack", 1).shows_finding("host-library");
    project.pack(r#"--set 'library.system=["libextra.so"]'"#);
}

#[test]
#[ignore = "needs GCC's libasan"]
fn the_advice_for_a_library_with_asan_works() {
    let project = Project::demo();
    project.library("libdemo.so", "int values[] = {42}; int demo(void) { return *values; }", "-fsanitize=address");
    let refused = project.fails("sdkpack pack", 1);
    let (_, line) = refused.finding("missing-library").split_once("[library]: ").unwrap();
    let line = line.split_inclusive(']').next().unwrap();
    project.configure(&format!("library.{line}\ncheck.programs = [\"smoke.c\"]"));
    project.pack("").says(&["passed   load", "passed   run smoke.c"]);
}
