//! Static SDKs of real libraries. With `--nocapture`, this prints the manual's figures.

use crate::fit::{Workspace, workspace};
use crate::measured;
use crate::support::Project;

const LINKERS: [&str; 3] = ["bfd", "gold", "lld"];
const STATIC: &str = "--set library.kind=static";

fn print_size(project: &Project, what: &str, file: &str) {
    let [plain, packed] = ["cat", "gzip -c"].map(|reader| project.out(&format!("{reader} {file} | wc -c")));
    println!("{what}: {plain} bytes, {packed} gzipped");
}

fn link_flags(package: &str) -> String {
    format!("$(pkg-config --libs ../sdk/lib/pkgconfig/{package}.pc)")
}

#[test]
#[ignore = "needs Bazel, llvm-16-dev and Debian's packages"]
fn the_jit_links_statically_and_runs_beside_another_llvm() {
    let Workspace(project) = &workspace();
    project.ok(r#""$REPO"/scripts/get-jit . && cp "$REPO"/tests/real/static_library/* ."#);
    project.pack(STATIC).says(&["passed   run smoke.cc", "passed   api"]).never_says(&["not-exported", "not-pic"]);
    measured(project, &format!("sdkpack pack {STATIC} --no-check --no-cache"));
    print_size(project, "JIT", "../sdk/lib/libjit.a");
    project.ok("c++ -std=c++17 -O1 -I../sdk/include -c smoke.cc");
    for linker in LINKERS {
        project.ok(&format!("c++ -fuse-ld={linker} smoke.o {} -Wl,--gc-sections -s && ./a.out", link_flags("jit")));
    }
    print_size(project, "JIT's program", "a.out");

    project.write("BUILD", "cc_library(name = 'c', srcs = ['c_api.cc'], hdrs = ['c_api.h'], deps = ['//jit:api'])");
    project.write("c_api.h", "int jit_twice(int number);\n");
    project.write("main.c", "#include <c_api.h>\nint main(void) { return jit_twice(21) != 42; }\n");
    project.pack(&format!(
        "{STATIC} --bazel-flag=--nocheck_visibility --set bazel.target=//:c --set library.link-name=jit \
         --set consumer.std=c11 --set 'headers.public=[\"c_api.h\"]' --set 'check.programs=[\"main.c\"]'"
    ));
    print_size(project, "JIT behind a C API", "../sdk/lib/libjit.a");
    project.ok("cd .. && apt-get -qq download llvm-14-dev && dpkg -x llvm-14-dev*.deb other");
    let other = "-L ../other/usr/lib/llvm-14/lib -l static=LLVMCore -l static=LLVMRemarks -l static=LLVMBitstreamReader \
        -l static=LLVMBinaryFormat -l static=LLVMSupport -l static=LLVMDemangle";
    let own = "-L ../sdk/lib -l static:+whole-archive=jit -lz -l dylib:+verbatim=libzstd.so.1 -ltinfo -lz3 -lstdc++";
    for linker in LINKERS {
        let rustc = format!("rustc --edition 2024 beside_llvm_14.rs -o rust -C link-arg=-fuse-ld={linker}");
        project.ok(&format!("{rustc} {other} {own} && ./rust"));
    }
}

#[test]
#[ignore = "needs Bazel, and Debian's sources of Abseil, gRPC and protobuf"]
fn a_library_over_abseil_has_fewer_objects_than_bazels_own_archive() {
    let Workspace(project) = &workspace();
    project.ok(r#"cp -R "$WORDS_DIR"/workspace/{WORKSPACE,words} ."#);
    let manifest = "package = { name = 'words', version = '1' }\nbazel = { target = '//words:api', flags = ['-c', 'opt'] }\n\
        headers.public = ['words/words.h']\nlibrary = { kind = 'static', link-name = 'words' }\ncheck.programs = ['words/smoke.cc']";
    project.write("sdkpack.toml", manifest).write("BUILD", "cc_static_library(name = 'peer', deps = ['//words:api'])");
    project.pack("").says(&["passed   run words/smoke.cc", "passed   api"]).never_says(&["not-exported", "not-pic"]);
    measured(project, "sdkpack pack --no-check --no-cache");

    let build_peer = "$BAZEL build -c opt --force_pic --experimental_cc_static_library --nocheck_visibility //:peer";
    project.ok(&format!("{build_peer} && rm -f bazel-bin/libpeer.a"));
    measured(project, build_peer);
    project.ok("c++ -std=c++17 -O1 -DNDEBUG -I../sdk/include -c words/smoke.cc");
    let [own, peers] = [("words", "../sdk/lib/libwords.a"), ("peer", "bazel-bin/libpeer.a")].map(|(name, archive)| {
        project.ok(&format!("c++ smoke.o {archive} -pthread -Wl,--gc-sections -s && ./a.out"));
        print_size(project, name, archive);
        print_size(project, &format!("{name}'s program"), "a.out");
        project.out(&format!("ar t {archive} | wc -l")).parse::<usize>().unwrap()
    });
    assert!(own < peers, "{own} objects against {peers}");
}
