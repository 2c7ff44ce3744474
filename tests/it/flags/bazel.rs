//! The flags of Bazel's compile actions.

use serde_json::json;

use super::{COUNTER, SAME_SIZE, SIZE, consume, delivered, follow_fix};
use crate::support::Project;

const BUILD: &str = r#"
cc_library(name = "api", srcs = ["api.cc"], hdrs = ["api.h"], alwayslink = 1, local_defines = ["ONE_SOURCE"])
cc_library(name = "more", srcs = ["a.cc", "b.cc"], alwayslink = 1)
cc_binary(name = "libdemo.so", deps = [":api", ":more"], linkshared = 1)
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
#[ignore = "needs Bazel"]
fn flags_of_the_build_are_delivered_where_the_headers_need_them() {
    let project = Project::empty().env("BAZEL", "bazel-7ws");
    let _server = Server(&project);
    project.write("WORKSPACE", "").write("BUILD", BUILD).write("a.cc", "").write("b.cc", "").write("LICENSE", "Free.");
    only_macros_that_matter_are_delivered(&project);
    ndebug_can_be_withdrawn(&project);
    a_debug_build_undefines_ndebug(&project);
    a_macro_of_one_source_is_named(&project);
}

fn only_macros_that_matter_are_delivered(project: &Project) {
    let header = "#ifndef SLOTS\n#define SLOTS 1\n#endif
        #ifdef DEMO_BUILDING\n#define DEMO_API __attribute__((visibility(\"default\")))\nvoid secret();\n#else\n#define DEMO_API\n#endif
        struct Counter {\n#ifdef WIDE\nlong tag;\n#endif\nint slots[SLOTS]; };
        inline void trace() {\n#ifdef VERBOSE\n__builtin_trap();\n#endif\n}
        DEMO_API unsigned long size();\n";
    let macros = "'--copt=-DWIDE', '--copt=-DSLOTS=4', '--copt=-DVERBOSE', '--copt=-DUNUSED', '--copt=-DDEMO_BUILDING'";
    describe(project, macros, header, SIZE);
    project.pack("--no-check").never_says(&["warning"]);
    assert_eq!(
        (&delivered(project)["defines"], &delivered(project)["cflags"]),
        (&json!(["WIDE", "SLOTS=4"]), &json!([]))
    );
    consume(project, "c++", SAME_SIZE);

    let run = project.pack("--no-check --set 'consumer.defines=[\"SLOTS=2\"]'");
    run.says(&["the layout of Counter depends on SLOTS, but Bazel builds with -DSLOTS=4, and consumers get -DSLOTS=2"]);
}

fn ndebug_can_be_withdrawn(project: &Project) {
    describe(project, "'-c', 'opt'", "int answer();\n", "int answer() { return 42; }");
    let finding = &project.json("sdkpack pack --no-check")["findings"][0];
    assert_eq!((&finding["code"], &finding["severity"]), (&json!("asserts-off"), &json!("allowed")));
    follow_fix(project, finding["fix"].as_str().unwrap(), 0);
    project.pack("--no-check");
    assert_eq!((&delivered(project)["defines"], &delivered(project)["cflags"]), (&json!([]), &json!([])));
}

fn a_debug_build_undefines_ndebug(project: &Project) {
    describe(project, "", COUNTER, SIZE);
    project.pack("--no-check").never_says(&["warning"]);
    consume(project, "c++ -DNDEBUG", SAME_SIZE);
}

fn a_macro_of_one_source_is_named(project: &Project) {
    describe(project, "", &COUNTER.replace("#ifndef NDEBUG", "#ifdef ONE_SOURCE"), SIZE);
    let run = project.pack("--no-check");
    run.says(&["only some of the library's sources are built with -DONE_SOURCE"]);
    follow_fix(project, run.finding("flag-mismatch"), 0);
    project.pack("--no-check").never_says(&["warning"]);
    consume(project, "c++", SAME_SIZE);
}
