//! The shapes that an input tree comes in, read without Bazel.

use crate::support::Project;

/// A workspace with its links into an output base, in which the repository's folder is `repo`.
fn workspace(repo: &str) -> Project {
    let project = Project::demo();
    let (exec, bin) = ("../base/execroot/_main", "../base/execroot/_main/bazel-out/k8-opt/bin");
    project
        .write("api.h", "#include \"gen.h\"\n#include <dep/dep.h>\n#include <dep/dep.inc>\n#include \"prefix/v.h\"\n");
    project.write(&format!("../base/external/{repo}/include/dep/dep.h"), "// dep\n");
    project.write(&format!("../base/external/{repo}/src/v.h"), "// virtual\n");
    project.write(&format!("{bin}/external/{repo}/include/dep/dep.inc"), "// generated dep\n");
    for config in ["k8-dbg", "k8-opt", "k8-opt-exec-ST-1"] {
        project.write(&format!("{exec}/bazel-out/{config}/bin/gen.h"), format!("// {config}\n"));
    }
    project.ok(&format!(
        r#"exec=$(cd {exec} && pwd) virtual="{bin}/external/{repo}/_virtual_includes/v/prefix"
        mv libdemo.so {bin} && mkdir -p "$virtual" "$exec/external"
        ln -s "$exec/external/{repo}/src/v.h" "$virtual/v.h"
        ln -s "$exec/../../external/{repo}" "$exec/external/{repo}"
        ln -s "$PWD/api.h" "$exec/api.h"
        ln -s "$exec" bazel-project && ln -s "$exec/bazel-out" bazel-out && ln -s "$exec/bazel-out/k8-opt/bin" bazel-bin"#
    ));
    project.configure(r#"library.path = "bazel-out/k8-opt/bin/libdemo.so""#);
    project
}

#[track_caller]
fn assert_whole(project: &Project, flags: &str) {
    project.pack(&format!("--no-check {flags}"));
    let contents = project.out("cd ../sdk/include && cat gen.h dep/dep.h dep/dep.inc prefix/v.h");
    assert_eq!(contents, "// k8-opt\n// dep\n// generated dep\n// virtual");
    assert_eq!(project.files("../sdk/include").len(), 5);
}

#[test]
fn repositories_are_found_in_every_naming_style() {
    for repo in ["dep", "dep~1.0", "dep~", "dep+", "_main~deps~dep", "+_repo_rules+dep"] {
        let project = workspace(repo);
        assert_whole(&project, "");
        assert_whole(&project, &format!(r#"--set 'headers.remap={{"external/{repo}/include/dep" = "dep"}}'"#));
        project.fails(r#"sdkpack plan --set 'input.exclude=["external/dep/**"]'"#, 1).says(&["is excluded by"]);
    }
}

#[test]
fn an_execroot_and_a_copy_give_the_same_headers() {
    let project = workspace("dep+");
    assert_whole(&project, "--root ../base/execroot/_main");
    project.ok("cp -RL ../base/execroot/_main ../copy && rm -rf ../base");
    assert_whole(&project, "--root ../copy");
}

#[test]
fn a_later_build_of_something_else_changes_nothing() {
    let project = workspace("dep");
    project.ok("rm -r ../base/execroot/_main/external bazel-bin && ln -s \"$PWD/bazel-out/k8-dbg/bin\" bazel-bin");
    assert_whole(&project, "");
}

#[test]
fn another_configuration_never_supplies_a_header() {
    let project = workspace("dep");
    project.ok("rm bazel-bin/gen.h");
    project.fails("sdkpack plan", 1).says(&["lost-header", "bazel-out/k8-dbg has it"]);
}

#[test]
fn cycles_and_dangling_links_matter_only_when_included() {
    let project = Project::demo();
    project.write("api.h", "#include <lib/own.h>\n").write("dep/own.h", "");
    project.ok("mkdir dep/include a b; ln -s .. dep/include/lib; ln -s ../b a/b; ln -s ../a b/a; ln -s self self; ln -s none gone.h; mkfifo pipe.h");
    assert_eq!(project.planned(""), "api.h lib/own.h");
    project.write("api.h", "#include \"gone.h\"\n").fails("sdkpack plan", 1).says(&["gone.h is a link to nothing"]);
}

#[test]
fn an_earlier_sdk_in_the_tree_hides_no_loss() {
    let project = Project::demo();
    project.write("api.h", "#include <dep/x.h>\n").write("third/dep/x.h", "");
    project.ok("tar xf $(sdkpack pack --no-check) && rm -r third");
    project.fails("sdkpack plan", 1).says(&["lost-header"]);
}

#[test]
fn a_link_to_the_library_leads_to_its_configuration() {
    let project = workspace("dep");
    project.ok("ln -s \"$PWD/bazel-bin/libdemo.so\" bazel-out/k8-dbg/bin");
    assert_whole(&project, "--set library.path=bazel-out/k8-dbg/bin/libdemo.so");
}

#[test]
fn a_walk_that_runs_out_of_files_says_so() {
    let project = Project::demo();
    let deep = format!("{}deep.h", "d/".repeat(20));
    project.write(&deep, "").write("api.h", format!("#include \"{deep}\"\n"));
    let run = project.fails("ulimit -n 10; sdkpack plan", 2);
    run.says(&["Too many open files"]).never_says(&["lost-header"]);
}
