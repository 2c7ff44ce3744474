//! The findings that no one area of the tests owns. Each other code has its snapshot beside its area's tests.

use crate::support::Project;

#[test]
fn outside_programs_that_are_missing_or_fail() {
    let project = Project::demo();
    project.fails("CC=no-such-cc sdkpack pack", 2).shows_finding("missing-tool");
    project.configure("input.prepare = ['false']").fails("sdkpack pack", 2).shows_finding("tool-failed");
}

#[test]
fn a_header_that_is_too_large() {
    Project::demo().run("truncate -s 300M api.h; sdkpack plan").shows_finding("limit");
}

#[test]
fn archives_that_cannot_be_read() {
    let project = Project::demo();
    project.pack("--no-check");
    project
        .fails("cp -R ../sdk demo; rm demo/include/api.h; tar czf cut.tar.gz demo; sdkpack verify cut.tar.gz", 1)
        .shows_finding("bad-archive");
    project.write("demo/sdkpack.json", r#"{"format_version": 99}"#);
    project.fails("tar czf later.tar.gz demo; sdkpack verify later.tar.gz", 1).shows_finding("newer-format");
}
