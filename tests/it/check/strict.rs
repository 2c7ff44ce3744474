//! `--strict`, and that an incomplete check never reads like a passed one.

use super::report;
use crate::support::Project;

/// Its library needs a driver that this host lacks, so it cannot be loaded.
fn without_its_driver(settings: &str) -> Project {
    let project = Project::demo();
    project.library("../gpu/libdriver.so.1", "int launch(void) { return 42; }", "-Wl,-soname,libdriver.so.1");
    project.library("libdemo.so", "int launch(void); int demo(void) { return launch(); }", "../gpu/libdriver.so.1");
    project.configure(&format!("library.system = [\"libdriver.so.1\"]\n{settings}"));
    project
}

#[test]
fn an_incomplete_check_says_so_everywhere_though_its_warnings_are_allowed() {
    let project = without_its_driver(r#"findings.allow = ["not-run", "unverified-symbol"]"#);
    project.pack("").says(&["the check is INCOMPLETE"]).never_says(&["check passed"]);
    assert_eq!(report(&project)["check"], "incomplete");
    assert_eq!(project.json("sdkpack pack")["check"], "incomplete");
    assert_eq!(project.json("sdkpack verify dist/*.gz")["check"], "incomplete");
    project.ok("sdkpack verify dist/*.gz").says(&["the check is INCOMPLETE"]).never_says(&["check passed"]);

    for command in ["pack --out new --strict", "pack --out new --set check.strict=true", "verify --strict dist/*.gz"] {
        project.fails(&format!("sdkpack {command}"), 1).says(&["error[strict]", "not run  load the public headers"]);
    }
    assert!(project.files("new").is_empty());
}

#[test]
fn a_skipped_check_is_not_strict() {
    let project = Project::demo();
    assert_eq!(project.json("sdkpack pack --no-check")["check"], "skipped");
    project.fails("sdkpack pack --no-check --strict", 1).shows_finding("strict");
    project.fails("sdkpack verify --no-check --strict dist/*.gz", 1).says(&["a skipped check"]);
}

#[test]
fn a_step_that_cannot_run_says_what_it_needs() {
    without_its_driver("").pack("").shows_finding("not-run");
}

#[test]
#[ignore = "needs libclang"]
fn a_warning_fails_a_strict_pack_until_it_is_allowed() {
    let project = Project::demo();
    assert_eq!(project.json("sdkpack pack --strict")["check"], "passed");
    project.ok("rm LICENSE; sdkpack pack");
    let line = r#"allow = ["no-license"]"#;
    project.fails("sdkpack pack --strict", 1).says(&["does not pass with 1 warning", "`sdkpack accept`"]);
    project.configure(&format!("findings.{line}")).ok("sdkpack pack --strict && sdkpack verify --strict dist/*.gz");
}

#[test]
#[ignore = "needs libclang"]
fn verify_can_complete_the_report_on_another_host() {
    let project = without_its_driver("");
    project.pack("");
    project.ok("sdkpack verify ../dist/*.gz --flag -L../gpu");
    let from_pack = report(&project);
    assert_eq!(from_pack["check"], "incomplete");
    project.ok("sdkpack verify ../dist/*.gz --flag -L../gpu --strict --write-report");
    assert_eq!(report(&project)["check"], "passed");
    assert_eq!(report(&project)["sha256"], from_pack["sha256"]);
}
