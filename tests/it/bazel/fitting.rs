//! `library.exports`, on fixtures/bazel/main/shapes. Its use.cc tries each thing that hiding symbols could break.

use super::Workspace;

/// What use.cc prints when it is linked against the unpacked SDK.
pub fn run_consumer(workspace: &Workspace) -> String {
    let link = "c++ -rdynamic -I../sdk/include shapes/use.cc ../sdk/lib/libshapes*.so -ldl -o ../use";
    workspace.out(&format!("{link} && LD_LIBRARY_PATH=../sdk/lib ../use"))
}

fn exports(workspace: &Workspace) -> String {
    workspace.out("nm -DC --defined-only ../sdk/lib/libshapes*.so")
}

pub fn a_cc_library_is_linked_to_fit(workspace: &Workspace) {
    let list_sources = "find . -type f -printf '%p %T@\\n' | sort";
    let sources = workspace.out(list_sources);
    workspace.pack("shapes --no-check").never_says(&["warning["]);
    assert_eq!(workspace.out(list_sources), sources, "nothing is written to the workspace");
    assert_eq!(run_consumer(workspace), "registered 401", "only its own registrar and the alwayslink one run");
    assert!(!exports(workspace).contains("codec_version"));
    workspace.fails("grep -l 'no header reaches' ../sdk/lib/libshapes.so", 1);
    assert_eq!(workspace.json_file("../sdk/sdkpack.json")["provenance"]["fitted"], true);
}

pub fn the_link_is_cached(workspace: &Workspace) {
    let digest = workspace.out("cat ../dist/*.sha256");
    for flags in ["", "--no-build"] {
        workspace.pack(&format!("shapes --no-check {flags}")).never_says(&["sandbox"]);
        assert_eq!(workspace.out("cat ../dist/*.sha256"), digest);
    }
}

pub fn a_cc_binary_keeps_its_sources_and_linkopts(workspace: &Workspace) {
    let settings = r#"--set bazel.target=//shapes:libshapes.so.1 --set 'library.keep-exports=["entry_*", "typo"]'"#;
    workspace
        .pack(&format!("shapes --no-check {settings}"))
        .says(&["keeps its symbol versions", "warning[no-match]: \"typo\" matches no symbol"]);
    assert_eq!(run_consumer(workspace), "registered 21");
    let dump = workspace.out("readelf -Wds ../sdk/lib/libshapes.so.1");
    assert!(["NODELETE", "ORIGIN", "built_for_opt"].iter().all(|part| dump.contains(part)), "{dump}");
    assert!(exports(workspace).contains("shapes::MakeSquare()@@SHAPES_1"), "{dump}");
}

pub fn a_cc_shared_library_keeps_its_direct_deps_whole(workspace: &Workspace) {
    workspace.pack("shapes --no-check --set bazel.target=//shapes:shapes_shared");
    assert_eq!(run_consumer(workspace), "registered 401");
    assert!(!exports(workspace).contains("secret_helper"));
}

pub fn dynamic_deps_stay_libraries_of_their_own(workspace: &Workspace) {
    workspace.pack("--no-check --set library.exports=headers");
    workspace.ok("nm -DC ../sdk/lib/libgreet.so").says(&["U vendor_add", "T greet::Count"]);
    assert!(workspace.files("../sdk/lib").contains("libmath_shared.so"));
}

pub fn a_cc_library_as_built_hides_nothing(workspace: &Workspace) {
    workspace.pack("shapes --no-check --set library.exports=as-built");
    let exports = exports(workspace);
    assert!(exports.contains("secret_helper") && exports.contains("codec_version"), "{exports}");
    workspace
        .fails("sdkpack pack shapes --no-build", 2)
        .says(&["last linked with other exports", "without --no-build"]);
}

pub fn init_is_enough_for_a_cc_library(workspace: &Workspace) {
    workspace.ok("sdkpack init //shapes --manifest shapes.toml");
    workspace.pack("shapes.toml").says(&["passed   load"]).never_says(&["not-exported"]);
    assert!(exports(workspace).contains("shapes::MakeSquare()"));
}
