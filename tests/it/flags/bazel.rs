//! The flags of Bazel's compile actions.

use serde_json::json;

use super::{COUNTER, SAME_SIZE, SIZE, consume, delivered, follow_fix};
use crate::support::Project;

const BUILD: &str = r#"
cc_library(name = "api", srcs = ["api.cc"], hdrs = ["api.h", "forced.h"], alwayslink = 1, local_defines = ["ONE_SOURCE"])
cc_library(name = "more", srcs = ["a.cc", "b.cc", "forced.h"], alwayslink = 1)
cc_binary(name = "libdemo.so", deps = [":api", ":more"], linkshared = 1)
cc_import(name = "prebuilt", static_library = "libpre.a", hdrs = ["api.h"])
"#;

/// Stops the Bazel server, also after a failure.
struct Server<'p>(&'p Project);

impl Drop for Server<'_> {
    fn drop(&mut self) {
        self.0.run("$BAZEL clean --expunge");
    }
}

fn describe(project: &Project, bazel_flags: &str, header: &str, source: &str) {
    project.write("api.h", header).write("api.cc", format!("#include \"api.h\"\n{source}"));
    let manifest =
        "package = { name = 'demo', version = '1' }\nheaders.public = ['api.h']\nbazel.target = '//:libdemo.so'";
    project.write("sdkpack.toml", format!("{manifest}\nbazel.flags = [{bazel_flags}]\n"));
}

#[test]
#[ignore = "needs Bazel and libclang"]
fn flags_of_the_build_are_delivered_where_the_headers_need_them() {
    let project = Project::empty().env("BAZEL", "bazel-7ws");
    let _server = Server(&project);
    project.write("WORKSPACE", "").write("BUILD", BUILD).write("a.cc", "").write("b.cc", "").write("LICENSE", "Free.");
    project.write("forced.h", "#define FORCED 2\n#if 1\n#define UNSURE\n#endif\n");
    macros_that_a_header_uses_are_delivered(&project);
    the_check_names_what_is_not_delivered(&project);
    ndebug_ships_only_if_a_header_uses_it(&project);
    a_debug_build_undefines_ndebug(&project);
    a_macro_of_one_source_is_named(&project);
    a_prebuilt_archive_has_unknown_flags(&project);
}

fn macros_that_a_header_uses_are_delivered(project: &Project) {
    let header = "#if defined(_WIN32) && defined(DEMO_BUILDING)\n#define DEMO_API __declspec(dllexport)\n#else\n#define DEMO_API\n#endif
        // UNUSED is only in a comment.
        struct Counter {\n#ifdef DEMO_SOURCE_LINES\nunion { long line; };\n#endif\nint slots[SLOTS * FORCED]; };
        DEMO_API unsigned long size();\n";
    let macros = "'--copt=-Wp,-DDEMO_SOURCE_LINES', '--copt=-DSLOTS=BASE', '--copt=-DBASE=4', '--copt=-DUNUSED', \
        '--copt=-DDEMO_BUILDING', '--copt=-include', '--copt=forced.h'";
    describe(project, macros, header, SIZE);
    project.pack("").never_says(&["warning"]);
    assert_eq!(delivered(project)["defines"], json!(["DEMO_SOURCE_LINES", "SLOTS=BASE", "FORCED=2", "BASE=4"]));
    assert_eq!(delivered(project)["cflags"], json!([]));
    consume(project, "c++", SAME_SIZE);

    let run = project.fails("sdkpack pack --set 'consumer.defines=[\"SLOTS=2\"]'", 1);
    run.says(&["Counter depends on -DBASE=4 -DSLOTS=BASE, which", "where consumers get -DSLOTS=2"]);
}

/// No token of the header is the macro's name, so only the compiler can tell.
fn the_check_names_what_is_not_delivered(project: &Project) {
    let header = format!("#define ON(name) WITH_##name\n{}", COUNTER.replace("#ifndef NDEBUG", "#if ON(OWNER)"));
    describe(project, "'--copt=-DUNUSED', '--copt=-DWITH_OWNER=1'", &header, SIZE);
    let run = project.fails("sdkpack pack", 1);
    run.says(&["error[flag-mismatch]: the layout of Counter depends on -DWITH_OWNER=1, which the build has"]);
    follow_fix(project, run.finding("flag-mismatch"), 0);
    project.pack("").never_says(&["warning"]);
    consume(project, "c++", SAME_SIZE);
}

fn ndebug_ships_only_if_a_header_uses_it(project: &Project) {
    for (header, defines) in [(COUNTER, json!(["NDEBUG"])), ("struct Counter {};\nunsigned long size();\n", json!([]))]
    {
        describe(project, "'-c', 'opt'", header, SIZE);
        project.pack("--no-check").never_says(&["warning"]);
        assert_eq!((&delivered(project)["defines"], &delivered(project)["cflags"]), (&defines, &json!([])));
    }
}

fn a_prebuilt_archive_has_unknown_flags(project: &Project) {
    describe(project, "", COUNTER, SIZE);
    project.ok("c++ -DNDEBUG -fPIC -c api.cc && ar rcs libpre.a api.o");
    project.pack("--set bazel.target=//:prebuilt").says(&["if the library was built with NDEBUG"]);
    assert_eq!(delivered(project)["cflags"], json!([]));
}

fn a_debug_build_undefines_ndebug(project: &Project) {
    describe(project, "", COUNTER, SIZE);
    project.pack("--no-check").never_says(&["warning"]);
    consume(project, "c++ -DNDEBUG", SAME_SIZE);
}

fn a_macro_of_one_source_is_named(project: &Project) {
    describe(project, "", &COUNTER.replace("#ifndef NDEBUG", "#ifdef ONE_SOURCE"), SIZE);
    let run = project.pack("");
    run.says(&["-DONE_SOURCE, which only some of the library's sources have"]);
    follow_fix(project, run.finding("flag-mismatch"), 0);
    project.pack("--no-check").never_says(&["warning"]);
    consume(project, "c++", SAME_SIZE);
}
