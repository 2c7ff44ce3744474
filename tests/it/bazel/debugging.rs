//! `debug`.

use super::Workspace;

pub fn only_the_named_source_gets_debug_info(workspace: &Workspace) {
    workspace.ok("sdkpack link --out ../linked && sdkpack debug greet/count.cc --out ../linked --max-actions 2");
    let flags = "$(pkg-config --cflags --libs ../linked/greet/lib/pkgconfig/greet.pc)";
    workspace.ok(&format!("echo \"{flags}\" | xargs c++ smoke.cc -o ../smoke && ../smoke"));
    let gdb = workspace.ok(
        "gdb -nx -batch -ex 'set breakpoint pending on' -ex 'break count.cc:4' -ex run -ex 'info sources' ../smoke",
    );
    gdb.says(&["greet/count.cc:4", "return vendor_add("]).never_says(&["greet/greet.cc"]);
    workspace.fails("sdkpack debug extra/extra.cc --out ../linked", 2).says(&["extra/extra.cc is not a source of"]);
}

pub fn a_fitted_library_can_be_debugged(workspace: &Workspace) {
    workspace.ok("sdkpack link shapes --out ../fitted");
    workspace.ok("sdkpack debug shapes/box.cc --manifest shapes --out ../fitted");
    let sources = workspace.ok("gdb -nx -batch -ex 'info sources' ../fitted/shapes/lib/libshapes.so");
    sources.says(&["shapes/box.cc"]).never_says(&["shapes/shapes.cc"]);
}

pub fn a_cold_build_is_stopped(workspace: &Workspace) {
    let sources: Vec<String> = (0..60).map(|index| format!("many/s{index}.cc")).collect();
    sources.iter().for_each(|source| _ = workspace.write(source, "#include <cstdlib>\n"));
    let build = "load('@rules_cc//cc:defs.bzl', 'cc_binary')\ncc_binary(name = 'libmany.so', srcs = glob(['*.cc']), linkshared = True, deps = ['//greet:api'])";
    workspace.write("many/BUILD", build).write(".bazelrc", "build --nocheck_visibility --jobs=2\n");
    let debug = "sdkpack debug many/s1.cc --out ../many --set bazel.target=//many:libmany.so --max-actions 5";
    workspace.fails(debug, 2).says(&["more than 5 actions", "ordinary build is due first"]);
    let objects = workspace.out("$BAZEL info >&2; find bazel-out/ -name 's[0-9]*.o' | wc -l");
    assert!(objects.parse::<usize>().unwrap() < 40, "{objects} sources were compiled");
    assert!(workspace.files("../many").is_empty());

    // Cache hits are not work.
    workspace.append(".bazelrc", "build --disk_cache=../disk\n");
    workspace
        .ok(&format!("$BAZEL clean && $BAZEL build -c opt //many:libmany.so && $BAZEL clean && {debug}"))
        .says(&["disk cache hit"]);
}
