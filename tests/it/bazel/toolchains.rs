//! Builds whose toolchain is not the host's: Apple's linker, a cross compiler, and Clang with libc++.

use super::{Workspace, rule};
use crate::support::Run;

const APPLE: &str = "build --extra_toolchains=//apple --spawn_strategy=local --nocheck_visibility\n";

#[track_caller]
fn assert_built_but_not_run(run: &Run) {
    run.says(&[
        "passed   compile",
        "passed   link",
        "passed   api",
        "not run  load",
        "cannot run programs for aarch64-darwin",
    ])
    .never_says(&["not run  compile", "not run  link", "not-exported"]);
}

#[test]
#[ignore = "needs Bazel, CMake, pkg-config and what scripts/get-apple makes"]
fn apples_linker_serves_the_command_the_rule_and_the_check() {
    let workspace = Workspace::fixture("7ws");
    rule::add_the_rules_repository(&workspace);
    workspace.write(".bazelrc", APPLE).ok(r#"ln -s "$APPLE_TOOLS" apple/tools"#);
    let tool = |command: &str| workspace.ok(&format!(r#""$APPLE_TOOLS"/bin/{command}"#));

    assert_built_but_not_run(&workspace.pack("shapes --set library.soversion=2"));
    tool("otool -D ../sdk/lib/libshapes.dylib").says(&["@rpath/libshapes.2.dylib"]);
    // left_out.cc has only a copy of an inline function's static.
    tool("nm ../sdk/lib/libshapes.dylib").says(&["announced.cc"]).never_says(&["left_out.cc"]);

    workspace.pack("shapes --no-check --set bazel.target=//apple:libextension.so");
    tool("otool -L ../sdk/lib/libextension.so").says(&["@rpath/libextension.so", "@rpath/libneeded.so"]);
    let exports = tool("nm -gUj ../sdk/lib/libextension.so");
    exports.says(&["_entry_of_extension", "MakeSquare"]).never_says(&["_private_part", "codec_version"]);

    let data = "data = ['LICENSE', '//shapes:use.cc', '//shapes:libplugin.so']";
    let attributes = format!("library = '//apple:libextension.so', manifest = '//shapes:sdkpack.toml', {data}");
    assert_built_but_not_run(&rule::build_rule(&workspace, "defs.bzl", &attributes));
    assert_eq!(tool("nm -gUj ../ruled/lib/libextension.so").stdout, exports.stdout);

    let attributes = "library = '//greet:libgreet.so', manifest = 'sdkpack.toml', data = ['smoke.cc', 'LICENSE']";
    assert_built_but_not_run(&rule::build_rule(&workspace, "defs.bzl", attributes));
}

#[test]
#[ignore = "needs Bazel, g++-aarch64-linux-gnu, qemu-user, Clang and libc++"]
fn the_builds_compiler_checks_what_the_hosts_cannot() {
    let workspace = Workspace::fixture("7ws");
    // Bazel would look for the linker beside a compiler in /usr/bin.
    workspace.write("../cross/cc", "#!/bin/sh\nexec aarch64-linux-gnu-gcc \"$@\"\n");
    workspace.ok(r#"chmod +x ../cross/cc && echo "build --repo_env=CC=$(realpath ../cross/cc)" >.bazelrc"#);
    workspace.pack("--strict").says(&["aarch64-linux-gnu.tar.gz", "passed   run smoke.cc", "passed   cmake"]);

    let libcxx = "--repo_env=CC=clang-16 --repo_env=BAZEL_LINKLIBS=-lc++ --cxxopt=-stdlib=libc++";
    workspace.write(".bazelrc", format!("build {libcxx}\n"));
    let steps = workspace
        .json("sdkpack pack --strict --out ../dist --set 'library.system=[\"libc++*\", \"libunwind*\"]'")["steps"]
        .clone();
    assert!(
        steps.as_array().unwrap().iter().all(|step| step["compiler"].as_str().unwrap().contains("clang")),
        "{steps}"
    );
}

#[test]
#[ignore = "needs Bazel, Clang and libc++"]
fn a_static_libcxx_stays_shared_with_consumers() {
    let workspace = Workspace::fixture("7ws");
    let libcxx =
        "--repo_env=CC=clang-16 --repo_env=BAZEL_LINKLIBS=-l%:libc++.a:-l%:libc++abi.a --cxxopt=-stdlib=libc++";
    workspace.write(".bazelrc", format!("build {libcxx}\n"));
    workspace.pack("shapes --no-check");
    // libc++ compares type info by address, so the consumer catches nothing if the library hides its own.
    let link =
        "clang++-16 -stdlib=libc++ -rdynamic -I../sdk/include shapes/use.cc ../sdk/lib/libshapes.so -ldl -o ../use";
    assert_eq!(workspace.out(&format!("{link} && LD_LIBRARY_PATH=../sdk/lib ../use")), "registered 401");
    workspace.ok("nm -DC --defined-only ../sdk/lib/libshapes.so").says(&["typeinfo for std::exception"]);
}
