//! `link` on plain trees.

use crate::support::Project;

#[test]
fn a_linked_sdk_shows_each_rebuild() {
    let project = Project::example();
    project.ok("sdkpack link --out ../out");
    let build = "c++ -std=c++17 -DNDEBUG smoke.cc -I../out/calc/include -L../out/calc/lib -lcalc -Wl,-rpath,$PWD/../out/calc/lib";
    project.ok(&format!("test -L ../out/calc/include/calc/calc.h && {build} && ./a.out"));
    project.write(
        "workspace/calc/calc.cc",
        project.read("workspace/calc/calc.cc").replace("return CALC_MODE", "return \"new\""),
    );
    project.fails("sh build.sh && ./a.out", 1);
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
    project.fails("sdkpack link --out ../out", 2).says(&["not-ours", "include/new.h"]);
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
