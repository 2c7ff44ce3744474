//! Static SDKs of Bazel targets, and Bazel as their consumer.

use super::Workspace;
use super::rule::{add_repository, build_rule};

const MANIFEST: &str = "package = { name = 'demo', version = '1' }\ninput.root = '..'\n\
    bazel = { target = '//static:demo', flags = ['-c', 'opt'] }\nheaders.public = ['api.h']\n\
    check.programs = ['use.cc', 'calls_nothing.cc']\nconsumer.std = 'c++17'\nvariants.static.library.kind = 'static'\n";

pub fn a_target_gives_one_archive(workspace: &Workspace) {
    crate::static_library::sources(workspace, "static");
    workspace.write("static/sdkpack.toml", MANIFEST).ok("mv static/BUILD.in static/BUILD");
    let options = || workspace.json_file("../sdk/sdkpack.json")["flags"]["static"]["options"].to_string();

    workspace.pack("static --variant static --no-check --set bazel.target=//static:libwhole.so");
    assert_eq!(options(), r#"["-lresolv","-lz","-lstdc++","-lm","-lpthread","-ldl","-lrt"]"#);

    workspace.pack("static --variant static").says(&["passed   run use.cc", "passed   run calls_nothing.cc"]);
    assert_eq!(options(), r#"["-lz","-lstdc++","-lm","-lpthread","-ldl","-lrt"]"#);
    assert_eq!(workspace.out("ar t ../sdk/lib/libdemo.a | cut -d. -f1 | sort | xargs"), "first library second vendor");

    let attributes = "library = '//static:demo', manifest = '//static:sdkpack.toml', check = False, \
        data = ['LICENSE', '//static:use.cc', '//static:calls_nothing.cc']";
    for kind in ["variant = 'static'", "set = {'library.kind': 'static'}"] {
        build_rule(workspace, "defs.bzl", &format!("{attributes}, {kind}"));
        workspace.ok("cmp ../ruled/lib/libdemo.a ../sdk/lib/libdemo.a");
    }
}

pub fn a_consumer_links_it_beside_another_version(workspace: &Workspace) {
    workspace.ok("cp -R ../sdk ../static-sdk && mkdir beside && cp static/{use.cc,calls_nothing.cc,vendor.*} beside");
    add_repository(workspace, "demo", "../static-sdk");
    let build = "load('@rules_cc//cc:defs.bzl', 'cc_binary')\n\
        cc_binary(name = 'use', srcs = ['use.cc', 'vendor.cc', 'vendor.h'], defines = ['VERSION=2'], deps = ['@demo'])\n\
        cc_binary(name = 'idle', srcs = ['calls_nothing.cc'], deps = ['@demo'])";
    workspace.write("beside/BUILD", build).ok("$BAZEL run -c opt //beside:use && $BAZEL run -c opt //beside:idle");
    workspace
        .ok(&format!("sed -i \"/'demo'/d\" {}", if workspace.has_modules() { "MODULE.bazel" } else { "WORKSPACE" }));
}

/// The linker would look for these symbols under their old names.
pub fn linkopts_that_name_symbols_or_files_are_applied(workspace: &Workspace) {
    let build = "load('@rules_cc//cc:defs.bzl', 'cc_library')\n\
        cc_library(name = 'parts', srcs = ['real.c', 'wrap.c', 'asked.c'],\n\
            linkopts = ['-Wl,--wrap=part', '-u', 'asked', '-Loptions'])\n\
        cc_library(name = 'demo', srcs = ['demo.c'], hdrs = ['api.h'], includes = ['.'], deps = [':parts'])";
    let files = [
        ("BUILD", build),
        ("api.h", "int demo(void);"),
        ("demo.c", "int part(void), base; int demo(void) { return base + part(); }"),
        ("real.c", "int part(void) { return 1; }"),
        ("wrap.c", "int __real_part(void); int __wrap_part(void) { return __real_part() + 1; }"),
        ("asked.c", "extern int base; __attribute__((constructor)) void asked(void) { base = 40; }"),
        ("use.c", "#include <api.h>\nint part(void) { return 0; } int main(void) { return demo() != 42 + part(); }"),
    ];
    for (name, text) in files {
        workspace.write(&format!("options/{name}"), text);
    }
    let manifest = MANIFEST.replace("static:", "options:").replace("'use.cc', 'calls_nothing.cc'", "'use.c'");
    workspace.write("options/sdkpack.toml", manifest.replace("c++17", "c11"));
    workspace.pack("options --variant static").says(&["passed   run use.c"]).shows_finding("dropped-linkopt");
}
