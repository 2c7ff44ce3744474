//! Real Bazel, as `scripts/get-bazel` installs it: `bazel-6ws`, `bazel-7ws`, `bazel-7mod` and `bazel-8mod` in PATH.

mod adopting;
mod asking;
mod debugging;
mod elixir_nx;
mod exports;
mod fitting;
mod remote;
mod rule;
mod static_library;
mod toolchains;
mod walkthrough;
mod wrapped;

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

/// What depends on Bazel's version. One server start serves all of a flavor's scenarios.
fn on_every_flavor(flavor: &'static str) -> Workspace {
    let workspace = Workspace::fixture(flavor);
    rule::add_the_rules_repository(&workspace);
    let archive = asking::a_target_and_its_headers_are_enough(&workspace);
    fitting::dynamic_deps_stay_libraries_of_their_own(&workspace);
    fitting::a_cc_library_is_linked_to_fit(&workspace);
    fitting::the_link_is_cached(&workspace);
    fitting::a_cc_binary_keeps_its_sources_and_linkopts(&workspace);
    fitting::a_cc_shared_library_keeps_its_direct_deps_whole(&workspace);
    asking::data_that_does_not_ship_is_reported(&workspace);
    rule::the_rule_fits_as_the_command_does(&workspace, "//shapes:libshapes.so.1");
    for library in ["libgreet.so", "greet_shared", "libloose.so"] {
        rule::the_rule_matches_the_command_on(&workspace, "defs.bzl", library);
    }
    rule::a_change_to_another_repositorys_licence_alone_is_packed(&workspace);
    asking::other_kinds_of_library_pack(&workspace);
    rule::a_consumer_builds_against_the_sdk(&workspace);
    rule::data_with_build_files_reaches_a_consumer(&workspace);
    static_library::a_target_gives_one_archive(&workspace);
    static_library::a_consumer_links_it_beside_another_version(&workspace);
    static_library::linkopts_that_name_symbols_or_files_are_applied(&workspace);
    debugging::only_the_named_source_gets_debug_info(&workspace);
    asking::the_state_of_the_tree_does_not_show(&workspace, &archive);
    debugging::a_cold_build_is_stopped(&workspace);
    workspace.ok("rm .bazelrc");
    workspace
}

#[test]
#[ignore = "needs Bazel and gdb"]
fn bazel_6_with_workspace() {
    on_every_flavor("6ws");
}

#[test]
#[ignore = "needs Bazel and gdb"]
fn bazel_7_with_workspace() {
    let workspace = on_every_flavor("7ws");
    asking::bad_input_gets_one_message(&workspace);
    asking::init_writes_what_packs(&workspace);
    fitting::init_is_enough_for_a_cc_library(&workspace);
    fitting::a_cc_library_as_built_hides_nothing(&workspace);
    debugging::a_fitted_library_can_be_debugged(&workspace);
}

#[test]
#[ignore = "needs Bazel and gdb"]
fn bazel_7_with_modules() {
    let workspace = on_every_flavor("7mod");
    asking::flags_come_from_the_command_line_too(&workspace);
    asking::a_flag_that_moves_the_execroot_is_followed(&workspace);
}

#[test]
#[ignore = "needs Bazel, gdb and BuildBox"]
fn bazel_8_with_modules() {
    let workspace = on_every_flavor("8mod");
    rule::the_rule_matches_the_command_on(&workspace, "defs9.bzl", "libgreet.so");
    asking::flags_come_from_the_command_line_too(&workspace);
    remote::the_command_and_the_rule_work_remotely(&workspace);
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
