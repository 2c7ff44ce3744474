//! `sdkpack exports`, which needs no Bazel.

use serde_json::json;

use crate::support::Project;
use crate::support::snapshot::snapshot;

const SOURCE: &str = "int limit = 1; int helper(void) { return 41; } int for_dlsym(void) { return 0; }\n\
    int demo(void) { return helper() + limit; }";

fn project() -> Project {
    let project = Project::demo();
    project.write("api.h", "int demo(void);\nextern int limit;\n").library("libdemo.so", SOURCE, "");
    project.configure("library.keep-exports = ['for_*']\nlibrary.exports = 'headers'");
    project
}

#[test]
fn the_version_script_fits_another_builds_library() {
    let project = project();
    let run = project.ok("sdkpack exports | tee exports.map");
    snapshot("output", "exports", &run.stdout);
    run.says(&["keeps 3 exports, and hides 1"]);
    assert_eq!(project.json("sdkpack exports")["exports"], json!(["demo", "for_dlsym", "limit"]));

    project.library("libdemo.so", SOURCE, "-Wl,--version-script=exports.map");
    project.ok("nm -D libdemo.so").says(&["T demo", "T for_dlsym"]).never_says(&["helper"]);
    project.configure("check.programs = ['smoke.c']").pack("");
}

#[test]
#[ignore = "needs clang, lld and MinGW"]
fn the_other_lists_suit_their_linkers() {
    let project = project();
    project.ok("sdkpack exports --format macho >exports.list && sdkpack exports --format def >exports.def");
    let for_macos = "clang -target arm64-apple-macos11 -fuse-ld=lld -nostdlib -dynamiclib";
    project.build(for_macos, "libdemo.dylib", SOURCE, "-Wl,-exported_symbols_list,exports.list");
    assert_eq!(project.out("llvm-nm -gUj libdemo.dylib | xargs"), "_demo _for_dlsym _limit");
    project.build("x86_64-w64-mingw32-gcc -shared", "demo.dll", SOURCE, "exports.def -Wl,--out-implib,demo.a");
    project.ok("llvm-nm demo.a").says(&["T demo", "I __imp_limit"]).never_says(&["helper", "T limit"]);
}

#[test]
fn a_lost_header_gives_no_list() {
    let project = Project::demo();
    project.write("api.h", "#include \"lost.h\"\n");
    assert_eq!(project.fails("sdkpack exports", 1).says(&["lost-header"]).stdout, "");
}
