//! `[bazel] target`.

use serde_json::json;

use super::Workspace;

const HEADERS: &str = "greet/greet.h greet/kinds.def greet/mode.h greet/unused.h renamed/limit.h text.h vendor/math.h";

/// Gives the archive's digest.
pub fn a_target_and_its_headers_are_enough(workspace: &Workspace) -> String {
    workspace.pack("").says(&["Build completed successfully", "passed   run smoke.cc"]).never_says(&["warning["]);
    assert_eq!(workspace.listing("../sdk/include"), HEADERS);
    assert_eq!(workspace.listing("../sdk/share/licenses"), "greet/LICENSE vendor/COPYING");
    let metadata = workspace.json_file("../sdk/sdkpack.json");
    assert_eq!(metadata["flags"]["defines"], json!(["GREET_LEVEL=3", "GREET_WORD=\"good day\""]));
    assert_eq!(metadata["libraries"][1]["file"], "libmath_shared.so");
    workspace.out("cat ../dist/*.sha256")
}

pub fn other_kinds_of_library_pack(workspace: &Workspace) {
    workspace.pack("--set bazel.target=//greet:libloose.so");
    assert!(workspace.files("../sdk/lib").contains("libapi.so"));
    workspace.fails("readelf -d ../sdk/lib/libapi.so ../sdk/lib/libloose.so | grep -E '_S|_solib'", 1);

    let flags = r#"["--cxxopt=-std=c++20", "--copt=-D_GLIBCXX_USE_CXX11_ABI=0", "--copt=-DSPACED=a b", "--disk_cache=../secret"]"#;
    workspace.pack(&format!("--set bazel.target=//greet:greet_shared --set 'bazel.flags={flags}'"));
    assert_eq!(workspace.listing("../sdk/include"), HEADERS);
    let metadata = workspace.json_file("../sdk/sdkpack.json");
    assert_eq!(
        (&metadata["flags"]["std"], &metadata["flags"]["defines"][2]),
        (&json!("c++20"), &json!("_GLIBCXX_USE_CXX11_ABI=0"))
    );
    assert_eq!(
        metadata["provenance"]["bazel_flags"],
        json!(["--cxxopt=-std=c++20", "--copt=-D_GLIBCXX_USE_CXX11_ABI=0", "--copt=-DSPACED=a b"])
    );
}

pub fn bad_input_gets_one_message(workspace: &Workspace) {
    for (change, code, messages) in [
        ("bazel.target=//greet:absent", 2, ["no such target", "could not find or analyse //greet:absent"]),
        ("bazel.target=//greet:tool", 2, ["//greet:tool is not a shared library", "linkshared"]),
        ("bazel.target=//greet:generated", 2, ["//greet:generated is not a shared library", "has no code"]),
        (r#"bazel.flags=["--copt=-Dgreet=0"]"#, 2, ["expected identifier", "Bazel could not build"]),
        (r#"headers.public=["extra/extra.h"]"#, 1, ["not-a-dependency", "probably not in the library"]),
    ] {
        let run = workspace.fails(&format!("sdkpack pack --out ../none --set '{change}'"), code);
        assert_eq!(run.says(&messages).stderr.matches("error[").count(), 1, "{run}");
        if messages[0] == "not-a-dependency" {
            run.shows_finding("not-a-dependency");
        }
    }
    assert!(workspace.files("../none").is_empty());
}

/// A platform in another repository is a flag that `bazel info` cannot resolve with modules.
pub fn flags_come_from_the_command_line_too(workspace: &Workspace) {
    let host =
        if workspace.flavor == "8mod" { "@bazel_tools//tools:host_platform" } else { "@local_config_platform//:host" };
    workspace.append("../vendor/BUILD", &format!("platform(name = 'here', parents = ['{host}'])\n"));
    let program = r#"BAZEL="$BAZEL --bazelrc=$PWD/../more.bazelrc""#;
    workspace.write("../more.bazelrc", "build:new --cxxopt=-std=c++20\n");
    let flags = "--bazel-flag --config=new --bazel-flag=--platforms=@vendor//:here";
    workspace.ok(&format!("{program} sdkpack pack --no-check --out ../flagged {flags}"));
    workspace.ok("tar xOf ../flagged/*.tar.gz greet/sdkpack.json >../flagged.json");
    let metadata = workspace.json_file("../flagged.json");
    assert_eq!(metadata["flags"]["std"], "c++20");
    assert_eq!(
        metadata["provenance"]["bazel_flags"],
        json!(["-c", "opt", "--config=new", "--platforms=@vendor//:here"])
    );
}

/// Without modules, the execroot has the workspace's name. With them it is `_main`, where an old library lies.
pub fn a_flag_that_moves_the_execroot_is_followed(workspace: &Workspace) {
    let modules = workspace.out(r#"realpath "$(dirname "$(command -v $BAZEL)")/../modules""#);
    let mut legacy = "build:legacy --noenable_bzlmod --enable_workspace".to_owned();
    for name in ["rules_cc", "rules_python", "bazel_skylib"] {
        legacy += &format!(" --override_repository={name}={modules}/{name}");
    }
    workspace.ok(r#"$BAZEL build -c opt //greet:libgreet.so && cp "$REPO"/fixtures/bazel/main/WORKSPACE ."#);
    workspace.write(".bazelrc", legacy);
    workspace.append("greet/count.cc", "int added_since() { return 1; }\n");
    workspace.pack("--no-check --bazel-flag=--config=legacy");
    workspace.ok("nm -DC ../sdk/lib/libgreet.so").says(&["added_since"]);
}

pub fn data_that_does_not_ship_is_reported(workspace: &Workspace) {
    let build = "load('@rules_cc//cc:defs.bzl', 'cc_binary', 'cc_library')\n\
        genrule(name = 'tune', outs = ['tuning.dat'], cmd = 'echo 42 >$@')\n\
        cc_library(name = 'api', srcs = ['tuned.c'], hdrs = ['tuned.h'], data = ['tuning.dat', 'words.txt'], alwayslink = True)\n\
        cc_binary(name = 'libtuned.so', deps = [':api'], linkshared = True)";
    let manifest = "package = { name = 'tuned', version = '1' }\ninput.root = '..'\n\
        bazel = { target = '//tuned:libtuned.so', flags = ['-c', 'opt'] }\nheaders.public = ['tuned/tuned.h']\n";
    workspace.write("tuned/BUILD", build).write("tuned/sdkpack.toml", manifest).write("tuned/words.txt", "one\n");
    workspace.write("tuned/tuned.h", "int tuned(void);\n").write("tuned/tuned.c", "int tuned(void) { return 1; }\n");

    let run = workspace.pack("tuned --no-check");
    let (_, line) = run.shows_finding("unshipped-data").finding("unshipped-data").split_once("[data]: ").unwrap();
    workspace.append("tuned/sdkpack.toml", &format!("[data]\n{line}\n"));
    workspace.pack("tuned --no-check").never_says(&["unshipped-data"]);
    assert_eq!(workspace.out("cat ../sdk/lib/tuning.dat ../sdk/lib/words.txt"), "42\none");
}

pub fn init_writes_what_packs(workspace: &Workspace) {
    workspace.ok("sdkpack init //greet:libgreet.so --manifest first.toml");
    workspace.pack("first.toml").says(&["passed   load"]);
    assert!(workspace.files("../sdk/include").contains("greet/greet.h"));
}

pub fn the_state_of_the_tree_does_not_show(workspace: &Workspace, archive: &str) {
    let digest = |flags: &str| {
        workspace.pack(&format!("--no-check {flags}"));
        workspace.out("cat ../dist/*.sha256")
    };
    workspace.write(".bazelrc", "build --disk_cache=../disk\n").ok("$BAZEL clean");
    workspace.fails("sdkpack plan --no-build", 2).says(&["Bazel has not built"]);
    assert_eq!(digest(""), archive);
    workspace.ok("$BAZEL build -c dbg //greet:mode //extra");
    assert_eq!(digest("--no-build"), archive, "after another target and configuration");

    for rc in
        ["--symlink_prefix=renamed-", "--experimental_convenience_symlinks=ignore --remote_download_outputs=minimal"]
    {
        workspace.ok("$BAZEL clean && rm -f bazel-* renamed-*");
        workspace.write(".bazelrc", format!("build --disk_cache=../disk {rc}\n"));
        workspace.pack("--no-check").says(&["disk cache hit"]).never_says(&["sandbox"]);
        assert_eq!(workspace.out("cat ../dist/*.sha256"), archive, "from the disk cache, with {rc}");
    }

    // Bazel links other bytes in this layout.
    let names = workspace.files("../sdk");
    workspace.write(".bazelrc", "build --experimental_sibling_repository_layout\n").ok("mv ../sdk ../usual");
    workspace.pack("").says(&["passed   run smoke.cc"]);
    assert_eq!(workspace.files("../sdk"), names);
    workspace.ok("diff -r ../usual/include ../sdk/include && rm .bazelrc");
}
