//! `init` on Bazel targets, and the rule with a baseline.

use super::{Workspace, rule};

/// Runs `init`, and gives the manifest without its comments.
fn init(workspace: &Workspace, arguments: &str) -> String {
    workspace.ok(&format!("rm -f sdkpack.toml; sdkpack init {arguments}"));
    workspace.out("grep -v '^#' sdkpack.toml")
}

#[track_caller]
fn assert_has(manifest: &str, lines: &[&str]) {
    for line in lines {
        assert!(manifest.contains(line), "{line} is not in\n{manifest}");
    }
}

#[test]
#[ignore = "needs Bazel and libclang"]
fn init_takes_what_bazel_would_tell_a_consumer() {
    let workspace = Workspace::empty("7ws");
    workspace.ok(r#"cp -R "$REPO"/fixtures/bazel/adopted/. ."#);

    let guess = init(&workspace, "--no-check //codec:wrapper_of_wrappers");
    assert_has(&guess, &["codec/dec.h", "codec/enc.h", "codec/inline.h"]);
    assert!(!workspace.path("bazel-bin/codec").exists(), "something was built");

    let manifest = init(&workspace, "//codec:codec_enc //codec:codec_dec --bazel-flag=--copt=-DANSWER=42");
    assert_has(
        &manifest,
        &[
            r#"name = "codec""#,
            r#"flags = ["-c", "opt", "--copt=-DANSWER=42"]"#,
            r#"std = "gnu11""#,
            r#"flags = ["-UHAVE_CONFIG_H"]"#,
        ],
    );
    workspace.pack("").says(&["not-exported"]);
    assert_eq!(workspace.json_file("../sdk/sdkpack.json")["flags"]["defines"], serde_json::json!(["CODEC_WIDE"]));

    init(&workspace, "//codec:codec_dec");
    rule::add_the_rules_repository(&workspace);
    let attributes =
        "library = '//codec:codec_dec', manifest = 'sdkpack.toml', data = ['LICENSE'], set = {'check.strict': 'true'}";
    workspace.write("BUILD", format!("load('@sdkpack//:defs.bzl', 'sdkpack')\nsdkpack(name = 'sdk', {attributes})\n"));
    let build = "SDKPACK=$TMPDIR/tool/sdkpack $BAZEL build -c opt --nocheck_visibility //:sdk";
    workspace.fails(build, 1).says(&["never_defined"]);
    workspace.ok(&format!("sdkpack accept && {build}")).never_says(&["warning["]);
}
