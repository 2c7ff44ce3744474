//! `link` on plain trees.

use crate::support::Project;
use crate::support::snapshot::snapshot;

#[test]
fn a_linked_sdk_shows_each_rebuild() {
    let project = Project::example();
    snapshot("output", "link", &project.ok("sdkpack link --out ../out").stdout);
    let build = "c++ -std=c++17 -DNDEBUG smoke.cc -I../out/calc/include -L../out/calc/lib -lcalc -Wl,-rpath,$PWD/../out/calc/lib";
    project.ok(&format!("test -L ../out/calc/include/calc/calc.h && {build} && ./a.out"));

    project.write("mode.cc", "#include <calc/calc.h>\n#include <iostream>\nint main() { std::cout << calc::Mode(); }");
    assert_eq!(project.out(&format!("{} && ./a.out", build.replace("smoke.cc", "mode.cc"))), "opt");
    let source = project.read("workspace/calc/calc.cc");
    project.write("workspace/calc/calc.cc", source.replace("return CALC_MODE", "return \"new\"")).ok("sh build.sh");
    assert_eq!(project.out("./a.out"), "new");
}

#[test]
fn link_removes_its_stale_links_and_nothing_else() {
    let project = Project::demo();
    project
        .write("api.h", "#include <old/a.h>\n")
        .write("old/a.h", "")
        .write("new.h", "")
        .ok("sdkpack link --out ../out");
    assert_eq!(project.json("sdkpack link --out ../out")["written"], 0);
    project
        .write("../out/demo/include/mine.h", "mine")
        .write("api.h", "")
        .ok("ln -s mine.h ../out/demo/include/alias.h; sdkpack link --out ../out");
    assert_eq!(project.listing("../out/demo/include"), "alias.h api.h mine.h");

    project.write("../out/demo/include/new.h", "mine").write("api.h", "#include <new.h>\n");
    project.fails("sdkpack link --out ../out", 2).shows_finding("not-ours");
    assert_eq!(project.read("../out/demo/include/new.h"), "mine");
}

#[test]
fn a_linked_sdk_inside_the_tree_is_no_input() {
    let project = Project::demo();
    project.write("api.h", "#include <dep/x.h>\n").write("third/dep/x.h", "");
    let before = project.out("sdkpack plan --json");
    assert_eq!(project.out("sdkpack link --out out >&2; sdkpack plan --json"), before);
}

#[test]
fn link_does_not_write_into_a_source_folder() {
    let project = Project::demo();
    project
        .write("api.h", "#include <demo/x.h>\n")
        .write("demo/x.h", "")
        .fails("sdkpack link --out .", 2)
        .says(&["is part of the input"]);
    assert_eq!(project.listing("demo"), "x.h");
}

#[test]
fn a_run_path_that_climbs_stays_inside_the_sdk() {
    let project = Project::demo();
    project.library("out/solib/libdep.so", "int dep(void) { return 42; }", "");
    let flags = "-Lout/solib -ldep -Wl,-rpath,'$ORIGIN/../../../solib'";
    project.library("out/a/b/c/libdemo.so", "int dep(void); int demo(void) { return dep(); }", flags);
    project.configure("library.path = 'out/a/b/c/libdemo.so'").ok("sdkpack link --out ../out");
    assert_eq!(project.out("ls -A ../out; readlink ../out/demo/lib"), "demo\n.libs/_/_/lib");
    project.ok("sdk=$PWD/../out/demo; cc smoke.c -I$sdk/include -L$sdk/lib -ldemo -Wl,-rpath,$sdk/lib && ./a.out");
}
