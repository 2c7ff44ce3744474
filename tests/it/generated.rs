//! What sdkpack generates for people: the plan's page, completions, the man page and the schema.

use crate::support::Project;

#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::empty();
    let complete = "sdkpack completions bash > c; . ./c; COMP_WORDS=(sdkpack pack --no-ch); COMP_CWORD=2; _sdkpack sdkpack --no-ch pack; echo ${COMPREPLY[*]}";
    assert_eq!(project.out(&format!("set +eu; {complete}")), "--no-check");
}

#[test]
#[ignore = "needs man"]
fn the_man_page_renders() {
    let run = Project::empty().ok("sdkpack man | MANWIDTH=200 man --warnings -l -");
    run.says(&["SDKPACK PACK", "--no-check", "SDKPACK CACHE PRUNE", "SDKPACK_CACHE_DIR"]);
    assert_eq!(run.stderr, "");
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn the_schema_accepts_our_manifests_and_refuses_a_typo() {
    let project = Project::demo();
    let validate = "sdkpack schema > schema.json; python3 -c 'import json, jsonschema, sys, tomllib
for path in sys.argv[1:]: jsonschema.validate(tomllib.load(open(path, \"rb\")), json.load(open(\"schema.json\")))'";
    project.ok(&format!("{validate} sdkpack.toml \"$REPO\"/manifests/*.toml \"$REPO\"/fixtures/example/sdkpack.toml"));
    project.configure("variants.gpu.library.sytem = []").fails(&format!("{validate} sdkpack.toml"), 1).says(&["sytem"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let run = Project::empty().ok("(sleep 0.2; sdkpack schema) | true");
    assert_eq!(run.stderr, "");
}

#[test]
#[ignore = "needs Python"]
fn progress_is_live_on_a_terminal_and_plain_in_a_log() {
    let project = Project::demo();
    project.ok("sdkpack pack").says(&["Writing demo-1.0.0-"]).never_says(&["\x1b", "\r"]);
    project
        .ok("TERM=xterm python3 -c 'import pty; pty.spawn([\"sdkpack\", \"pack\"])'")
        .says(&["\x1b[2K", "Packed 1 header"]);
}
