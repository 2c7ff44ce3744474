//! Real Bazel, as `scripts/get-bazel` installs it: `bazel-6ws`, `bazel-7ws`, `bazel-7mod` and `bazel-8mod` in PATH.

mod asking;
mod debugging;
mod elixir_nx;
mod rule;

use crate::support::Project;

/// A workspace whose Bazel server and outputs go when it does.
pub struct Workspace {
    project: Project,
    flavor: &'static str,
}

impl Workspace {
    fn empty(flavor: &'static str) -> Self {
        let project = Project::empty().env("BAZEL", &format!("bazel-{flavor}"));
        project.ok("command -v $BAZEL");
        Self { project, flavor }
    }

    fn fixture(flavor: &'static str) -> Self {
        let workspace = Self::empty(flavor);
        workspace.ok(r#"cp -R "$REPO"/fixtures/bazel/main/. . && cp -R "$REPO"/fixtures/bazel/vendor .."#);
        workspace.ok(if workspace.has_modules() { "rm WORKSPACE" } else { "rm MODULE.bazel" });
        workspace
    }

    fn has_modules(&self) -> bool {
        self.flavor.ends_with("mod")
    }

    fn append(&self, path: &str, text: &str) {
        self.write(path, self.read(path) + text);
    }
}

impl std::ops::Deref for Workspace {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        self.run("$BAZEL clean --expunge");
    }
}

#[test]
fn a_missing_bazel_is_named() {
    let project = Project::demo();
    project
        .configure(r#"bazel.target = "//:libdemo.so""#)
        .fails("BAZEL=no-such-bazel sdkpack pack", 2)
        .says(&["missing-tool", "no-such-bazel"]);
    project.configure("").fails("sdkpack debug smoke.c --out out", 2).says(&["names no target"]);
}

// One server start serves all of a flavor's scenarios.
macro_rules! flavors {
    ($($name:ident: $flavor:literal,)*) => {$(
        #[test]
        #[ignore = "needs Bazel and gdb"]
        fn $name() {
            let workspace = Workspace::fixture($flavor);
            let archive = asking::a_target_and_its_headers_are_enough(&workspace);
            asking::other_kinds_of_library_pack(&workspace);
            asking::bad_input_gets_one_message(&workspace);
            asking::init_writes_what_packs(&workspace);
            rule::the_rule_matches_the_command(&workspace);
            rule::a_consumer_builds_against_the_sdk(&workspace);
            debugging::only_the_named_source_gets_debug_info(&workspace);
            asking::the_state_of_the_tree_does_not_show(&workspace, &archive);
            debugging::a_cold_build_is_stopped(&workspace);
        }
    )*};
}

flavors! {
    bazel_6_with_workspace: "6ws",
    bazel_7_with_workspace: "7ws",
    bazel_7_with_modules: "7mod",
    bazel_8_with_modules: "8mod",
}

#[test]
#[ignore = "needs Bazel, and Debian's sources of Abseil, gRPC and protobuf"]
fn a_workspace_over_real_third_parties_packs_small() {
    let workspace = Workspace::empty("7ws");
    workspace.ok(r#"cp -R "$WORDS_DIR"/workspace/{WORKSPACE,words} ."#);
    let manifest = "package = { name = 'words', version = '1' }\nbazel.target = '//words:libwords.so'\nheaders.public = ['words/*.h']\ncheck.programs = ['words/smoke.cc']";
    workspace.write("sdkpack.toml", manifest).pack("").says(&["passed   run words/smoke.cc"]);
    let shipped = workspace.files("../sdk/include");
    println!("{} headers ship", shipped.len());
    assert!(
        shipped.len() < 400 && shipped.contains("google/protobuf/port_def.inc") && shipped.contains("grpcpp/grpcpp.h")
    );
}
