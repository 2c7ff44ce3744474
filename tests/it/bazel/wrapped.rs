//! Several targets in one library, and the rules around a library, on fixtures/bazel/main/wrapped.

use super::Workspace;

#[test]
#[ignore = "needs Bazel and pkg-config"]
fn with_the_oldest_and_the_newest_bazel() {
    for flavor in ["6ws", "8mod"] {
        let workspace = Workspace::fixture(flavor);
        several_targets_make_one_named_library(&workspace);
        a_transition_is_followed(&workspace);
        a_foreign_builds_libraries_ship_as_they_are(&workspace);
        a_library_needs_no_headers(&workspace);
    }
}

/// The exit code of a C program that returns `expression`.
fn value(workspace: &Workspace, header: &str, expression: &str) -> Option<i32> {
    workspace.write("../use.c", format!("#include <{header}>\nint main(void) {{ return {expression}; }}\n"));
    workspace.ok("cc -w ../use.c $(pkg-config --cflags --libs ../sdk/lib/pkgconfig/codec.pc) -o ../use");
    workspace.run("../use").code
}

fn several_targets_make_one_named_library(workspace: &Workspace) {
    let both = r#"wrapped --no-check --set 'headers.public=["wrapped/encoder.h", "wrapped/decoder.h"]'"#;
    workspace.pack(both).never_says(&["warning["]);
    assert_eq!(value(workspace, "wrapped/encoder.h", "encode() + decode()"), Some(32));
    workspace.ok("nm -D ../sdk/lib/libcodec.so").says(&["T decode", "T encode"]).never_says(&["common"]);

    for flags in ["", "--no-build"] {
        workspace.pack(&format!("{both} --set library.link-name=duo --set library.soversion=3 {flags}"));
    }
    assert_eq!(value(workspace, "wrapped/decoder.h", "decode()"), Some(21));
    workspace.ok("readelf -d ../use").says(&["[libduo.so.3]"]);
}

fn a_transition_is_followed(workspace: &Workspace) {
    for (settings, file, exports_common) in [
        ("bazel.target=//wrapped:code", "libcode.so", false),
        ("bazel.target=//wrapped:copy", "libcopy.so", true),
        ("bazel.target=//wrapped:file --set library.exports=headers", "libencoding.so", false),
    ] {
        workspace.pack(&format!("wrapped --no-check --set {settings}")).never_says(&["warning["]);
        assert_eq!(value(workspace, "wrapped/encoder.h", "encode() + GENERATED"), Some(43), "{settings}");
        assert_eq!(workspace.out(&format!("nm -D ../sdk/lib/{file}")).contains("common"), exports_common);
    }
}

fn a_foreign_builds_libraries_ship_as_they_are(workspace: &Workspace) {
    let settings = r#"--set bazel.target=//wrapped:foreign --set 'headers.public=["foreign.h"]'"#;
    workspace.pack(&format!("wrapped --no-check {settings}")).never_says(&["warning["]);
    workspace.pack(&format!("wrapped --no-check {settings}")).never_says(&["discarding analysis cache"]);
    assert_eq!(value(workspace, "foreign.h", "foreign() + second()"), Some(3));
}

fn a_library_needs_no_headers(workspace: &Workspace) {
    workspace.pack("wrapped --strict --set bazel.target=//wrapped:common --set 'headers.public=[]'");
    workspace.ok("nm -D ../sdk/lib/libcommon.so").says(&["T common"]);
}
