//! The Starlark rule, and Bazel as a consumer.

use super::Workspace;
use crate::support::{Project, REPO, Run};

pub fn add_repository(workspace: &Workspace, name: &str, path: &str) {
    if workspace.has_modules() {
        workspace.append(
            "MODULE.bazel",
            &format!("bazel_dep(name = '{name}')\nlocal_path_override(module_name = '{name}', path = '{path}')\n"),
        );
    } else {
        workspace.append("WORKSPACE", &format!("local_repository(name = '{name}', path = '{path}')\n"));
    }
}

pub fn add_the_rules_repository(workspace: &Workspace) {
    add_repository(workspace, "sdkpack", &format!("{REPO}/bazel"));
    if !workspace.has_modules() {
        workspace
            .append("WORKSPACE", "load('@sdkpack//:tool.bzl', 'sdkpack_tool')\nsdkpack_tool(name = 'sdkpack_tool')\n");
    }
    // Bazel's sandbox has a /tmp of its own, and the tool must arrive there all the same.
    workspace.ok(r#"mkdir "$TMPDIR/tool" && cp "$(command -v sdkpack)" "$TMPDIR/tool""#);
}

/// Builds one `sdkpack` target, and unpacks its archive into `../ruled`.
pub fn build_rule(workspace: &Workspace, file: &str, attributes: &str) -> Run {
    workspace.write("BUILD", format!("load('@sdkpack//:{file}', 'sdkpack')\nsdkpack(name = 'sdk', {attributes})\n"));
    let run = workspace.ok("SDKPACK=$TMPDIR/tool/sdkpack $BAZEL build -c opt --nocheck_visibility //:sdk");
    workspace.ok("rm -rf ../ruled && mkdir ../ruled && tar xf bazel-bin/sdk/*.tar.gz -C ../ruled --strip-components=1");
    run
}

pub fn the_rule_matches_the_command_on(workspace: &Workspace, file: &str, library: &str) {
    let attributes =
        format!("library = '//greet:{library}', manifest = 'sdkpack.toml', data = ['smoke.cc', 'LICENSE']");
    build_rule(workspace, file, &attributes).says(&["passed   run smoke.cc"]).never_says(&["no-license"]);
    workspace.pack(&format!("--no-check --set bazel.target=//greet:{library}"));
    workspace.ok("for folder in include lib share/licenses; do diff -r ../ruled/$folder ../sdk/$folder; done");
}

pub fn the_rule_fits_as_the_command_does(workspace: &Workspace, library: &str) {
    let list_exports = |sdk: &str| workspace.out(&format!("nm -Dj --defined-only {sdk}/lib/libshapes.so"));
    let attributes = format!(
        "library = '{library}', manifest = '//shapes:sdkpack.toml', check = False, \
         data = ['LICENSE', '//shapes:use.cc', '//shapes:libplugin.so']"
    );
    build_rule(workspace, "defs.bzl", &attributes);
    workspace.pack(&format!("shapes --no-check --set bazel.target={library}"));
    assert_eq!(list_exports("../ruled"), list_exports("../sdk"));
}

pub fn a_change_to_another_repositorys_licence_alone_is_packed(workspace: &Workspace) {
    let attributes = "library = '//greet:libgreet.so', manifest = 'sdkpack.toml', data = ['smoke.cc', 'LICENSE']";
    let licences = |change: &str| {
        workspace.ok(change);
        build_rule(workspace, "defs.bzl", &format!("{attributes}, check = False"));
        workspace.out("cd ../ruled/share/licenses/vendor && tail -n1 -v *")
    };
    let at_first = licences("cp ../vendor/COPYING ..");
    assert!(licences("echo Amended >>../vendor/COPYING").contains("Amended"));
    assert!(licences("echo Added >../vendor/NOTICE").contains("Added"));
    assert_eq!(licences("rm ../vendor/NOTICE && mv ../COPYING ../vendor"), at_first);
    let packed_at = || workspace.out("stat -c %z bazel-bin/sdk/*.tar.gz");
    let before = packed_at();
    licences(":");
    assert_eq!(packed_at(), before);
}

pub fn data_with_build_files_reaches_a_consumer(workspace: &Workspace) {
    let packed = Project::demo();
    packed.write("kit/BUILD", "not Starlark").write("kit/sub/BUILD.bazel", "").write("kit/sub/answer.txt", "42");
    packed.configure("data.'share/kit' = ['kit']\ndata.include = ['kit/BUILD']").pack("--no-check");
    workspace.ok(&format!("cp -R '{}' ../with-data", packed.path("../sdk").display()));
    add_repository(workspace, "demo", "../with-data");
    let build =
        "load('@rules_cc//cc:defs.bzl', 'cc_binary')\ncc_binary(name = 'use', srcs = ['smoke.c'], deps = ['@demo'])";
    workspace.write("use/BUILD", build).write("use/smoke.c", packed.read("smoke.c")).ok("$BAZEL run //use");
    workspace.ok("cd bazel-bin/use/use.runfiles/demo*/share/kit && cat BUILD sub/BUILD.bazel sub/answer.txt");
    workspace
        .ok(&format!("sed -i \"/'demo'/d\" {}", if workspace.has_modules() { "MODULE.bazel" } else { "WORKSPACE" }));
}

pub fn a_consumer_builds_against_the_sdk(workspace: &Workspace) {
    let packed = crate::consumers::moved_sdk("");
    workspace.ok(&format!("cp -R '{}' ..", packed.path("../my sdk").display()));
    add_repository(workspace, "demo", "../my sdk");
    let build =
        "load('@rules_cc//cc:defs.bzl', 'cc_binary')\ncc_binary(name = 'use', srcs = ['smoke.c'], deps = ['@demo'])";
    workspace.write("use/BUILD", build).write("use/smoke.c", packed.read("smoke.c")).ok("$BAZEL run //use");
    let declarations = if workspace.has_modules() { "MODULE.bazel" } else { "WORKSPACE" };
    let forget_it = format!("sed -i \"/'demo'/d\" {declarations}");
    workspace.ok(&forget_it);

    let rules = "@bazel_tools//tools/build_defs/repo:http.bzl";
    let load = match workspace.has_modules() {
        true => format!("http_archive = use_repo_rule('{rules}', 'http_archive')"),
        false => format!("load('{rules}', 'http_archive')"),
    };
    let archive = packed.out("realpath ../dist/*.tar.gz");
    let digest = packed.out("cut -c-64 ../dist/*.sha256");
    let source = format!("urls = ['file://{archive}'], sha256 = '{digest}', strip_prefix = 'demo'");
    workspace.append(declarations, &format!("{load}\nhttp_archive(name = 'demo', {source})\n"));
    workspace.ok(&format!("$BAZEL run --distdir='{}' //use && {forget_it}", packed.path("../dist").display()));
}
