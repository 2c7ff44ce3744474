//! Mach-O repair, held against llvm-otool and a signature check of its own. Nothing here runs on macOS.

use crate::support::Project;

const PAD: &str = "-Wl,-headerpad_max_install_names";

fn clang(arch: &str) -> String {
    format!("clang -target {arch}-apple-macos11 -fuse-ld=lld -nostdlib -dynamiclib -Wl,-undefined,dynamic_lookup")
}

fn build(project: &Project, arch: &str, folder: &str) {
    let dependency = format!("{folder}/dep/libdep.dylib");
    project.build(
        &clang(arch),
        &dependency,
        "int dep(void) { return 42; }",
        &format!("{PAD} -Wl,-install_name,bazel-out/x/bin/dep/libdep.dylib"),
    );
    let flags =
        format!("{PAD} {dependency} -Wl,-install_name,bazel-out/x/bin/libdemo.so,-rpath,@loader_path/../_solib_darwin");
    project.build(
        &clang(arch),
        &format!("{folder}/libdemo.so"),
        "int dep(void); int demo(void) { return dep(); }",
        &flags,
    );
}

#[track_caller]
fn assert_repaired(project: &Project, slices: usize) {
    let commands = project.ok("for arch in $(llvm-lipo -archs ../sdk/lib/libdemo.so); do llvm-otool -arch $arch -l ../sdk/lib/libdemo.so; done");
    for expected in ["name @rpath/libdemo.so ", "name @rpath/libdep.dylib ", "path @loader_path "] {
        assert_eq!(commands.stdout.matches(expected).count(), slices, "{commands}");
    }
    commands.never_says(&["bazel-out", "_solib"]);
    project.ok("llvm-otool -D ../sdk/lib/libdep.dylib").says(&["@rpath/libdep.dylib"]);
    let signed =
        project.out("python3 \"$REPO\"/tests/check_signature.py ../sdk/lib/libdemo.so ../sdk/lib/libdep.dylib");
    assert_eq!(signed.lines().count(), 2 * slices);
    project.ok(&format!(
        "{} -Wl,-undefined,error,-U,dyld_stub_binder smoke.c -I../sdk/include -L../sdk/lib -ldemo -o ../consumer",
        clang("arm64")
    ));
}

#[test]
#[ignore = "needs Clang, lld, LLVM's tools and Python"]
fn thin_and_universal_files_are_repaired_and_signed() {
    let project = Project::demo();
    build(&project, "arm64", ".");
    // The checker must accept the linker's own signature, and notice an edit.
    project.ok("python3 \"$REPO\"/tests/check_signature.py libdemo.so");
    project
        .fails("sed s/_solib/_SOLIB/ libdemo.so > ../edited; python3 \"$REPO\"/tests/check_signature.py ../edited", 1);
    project.pack("").says(&[
        "demo-1.0.0-aarch64-darwin.tar.gz",
        "not run  compile",
        "not run  link",
        "not run  load",
        "INCOMPLETE",
    ]);
    assert_repaired(&project, 1);
    project.fails("sdkpack pack --set require.macos=10.15", 1).says(&["needs macos 11.0"]);

    build(&project, "x86_64", "../intel");
    project.ok("for file in libdemo.so dep/libdep.dylib; do llvm-lipo -create $file ../intel/$file -output ../both; mv ../both $file; done");
    project.pack("--no-check").says(&["demo-1.0.0-universal-darwin.tar.gz"]);
    assert_repaired(&project, 2);
}

#[test]
#[ignore = "needs Clang and lld"]
fn too_little_padding_is_refused() {
    let project = Project::demo();
    project.build(&clang("arm64"), "libdemo.so", "int demo(void) { return 42; }", "-Wl,-install_name,x");
    project.configure(&format!("library.runpath = [\"/{}\"]", "long".repeat(40)));
    project.fails("sdkpack pack --no-check", 1).says(&[PAD]).shows_finding("cannot-edit");
}

#[test]
#[ignore = "needs Clang, lld, LLVM's tools and Python"]
fn symbols_are_split_by_the_platforms_tools() {
    let project = Project::demo();
    project.write("demo.c", "static int hidden(void) { return 42; }\nint demo(void) { return hidden(); }\n");
    project.ok(&format!(
        "clang -target arm64-apple-macos11 -g -c demo.c && {} {PAD} demo.o -o libdemo.so",
        clang("arm64")
    ));
    project.pack("--no-check --set library.symbols=split");
    project
        .ok("llvm-nm ../sdk/lib/libdemo.so; python3 \"$REPO\"/tests/check_signature.py ../sdk/lib/libdemo.so")
        .says(&["_demo"])
        .never_says(&["_hidden"]);
    project.ok("tar xf ../dist/*.debug.tar.gz && llvm-dwarfdump demo/lib/libdemo.so.dSYM").says(&["\"hidden\""]);
    project
        .fails("rm demo.o; sdkpack pack --set library.symbols=split --set require.debug-info=true", 1)
        .says(&["object files that are gone"]);
}

#[test]
#[ignore = "needs Clang, lld and LLVM's tools"]
fn each_slice_and_each_binding_must_have_its_symbol() {
    let project = Project::demo();
    build(&project, "arm64", ".");
    project.build(&clang("arm64"), "dep/libdep.dylib", "int other;", PAD);
    project.fails("sdkpack pack --no-check", 1).says(&["undefined-symbol", "    dep\n"]);

    project.build(&clang("arm64"), "../arm", "int demo;", PAD).build(&clang("x86_64"), "../intel", "int other;", PAD);
    project.configure(r#"require.exports = ["demo"]"#).ok("llvm-lipo -create ../arm ../intel -output libdemo.so");
    project.fails("sdkpack pack --no-check", 1).says(&["no export matches"]);
    project.pack("--no-check --set package.target=aarch64-darwin");
}

/// A library that needs no edit.
fn build_relocatable(project: &Project, source: &str, flags: &str) {
    project.build(&clang("arm64"), "libdemo.so", source, &format!("{PAD} -Wl,-install_name,@rpath/libdemo.so {flags}"));
}

#[test]
#[ignore = "needs Clang, lld and Python"]
fn a_stale_signature_is_reported_and_replaced() {
    let project = Project::demo();
    build_relocatable(&project, "const char* demo(void) { return \"first\"; }", "");
    project.pack("--no-check").never_says(&["warning"]);
    project.ok("cmp libdemo.so ../sdk/lib/libdemo.so && sed -i s/first/other/ libdemo.so");
    project.pack("--no-check").shows_finding("stale-signature");
    project.ok("python3 \"$REPO\"/tests/check_signature.py ../sdk/lib/libdemo.so");
    project.ok("sdkpack verify --no-check ../dist/*.gz").never_says(&["stale-signature"]);
}

#[test]
#[ignore = "needs Clang and lld"]
fn a_segment_that_starts_inside_a_page_is_reported() {
    let project = Project::demo();
    build_relocatable(&project, "int demo = 42;", "");
    let mut bytes = std::fs::read(project.path("libdemo.so")).unwrap();
    // In a segment's command, its address follows the 16 bytes of its name.
    let name = bytes.windows(7).position(|window| window == b"__DATA\0").unwrap();
    bytes[name + 17] |= 0x10;
    project.write("libdemo.so", bytes).pack("--no-check").says(&["misaligned-segment", "__DATA"]);
}

#[test]
#[ignore = "needs Clang, lld and LLVM's tools"]
fn only_a_library_that_has_lost_names_is_called_stripped() {
    let project = Project::demo();
    build_relocatable(&project, "int demo(void) { return 42; }", "");
    project.pack("--no-check").never_says(&["already-stripped"]);
    build_relocatable(&project, "static int hidden(void) { return 42; } int demo(void) { return hidden(); }", "");
    project.ok("llvm-strip -x libdemo.so");
    project.pack("--no-check").says(&["already-stripped"]);
}

#[test]
#[ignore = "needs Clang, lld and LLVM's tools"]
fn link_also_and_a_relative_run_path_are_spelled_for_macos() {
    let project = Project::demo();
    build_relocatable(&project, "int demo;", "");
    project.build(&clang("arm64"), "libmore.3.dylib", "int more;", PAD);
    project.configure("library.link-also = [\"libmore.*\"]\nlibrary.runpath = [\"$ORIGIN/../gpu\"]").pack("--no-check");
    project.ok("llvm-otool -l ../sdk/lib/libmore.dylib").says(&["path @loader_path/../gpu ", "@rpath/libmore.3.dylib"]);
    assert_eq!(project.json_file("../sdk/sdkpack.json")["flags"]["link_also"], serde_json::json!(["libmore.3.dylib"]));
}

#[test]
#[ignore = "needs CMake, pkg-config and what scripts/get-apple makes"]
fn apples_tools_strip_a_library_and_link_its_consumers() {
    let project = Project::demo();
    let tools = format!("{}/bin", std::env::var("APPLE_TOOLS").unwrap());
    let compiler = format!("{tools}/cc -dynamiclib {PAD}");
    project.build(&compiler, "dep/libdep.dylib", "int dep(void) { return 42; }", "");
    let source = "int dep(void); static int inner(void) { return dep(); } int demo(void) { return inner(); }";
    project.build(&compiler, "libdemo.so", source, "dep/libdep.dylib");
    let check = format!("check.compilers = ['{tools}/cc']\ncheck.programs = ['smoke.c']");
    let project = project.env("STRIP", &format!("{tools}/strip"));
    // The steps `cmake` and `pkg-config` build their programs before they find that nothing runs them.
    let not_run = "a consumer: this host cannot run programs";
    project.configure(&format!("{check}\nlibrary.symbols = 'strip'")).pack("").says(&[
        "passed   link smoke.c",
        &format!("cmake {not_run}"),
        &format!("pkg-config {not_run}"),
    ]);
    assert_repaired(&project, 1);
    project.ok(&format!("{tools}/nm ../sdk/lib/libdemo.so")).says(&["_demo"]).never_says(&["_inner"]);
}

/// Clears the flags that mark the linker's signature as ad hoc. No hash covers them.
fn as_signed_by_a_publisher(project: &Project, path: &str) {
    let mut bytes = std::fs::read(project.path(path)).unwrap();
    let directory = memchr::memmem::rfind(&bytes, b"\xfa\xde\x0c\x02").unwrap();
    bytes[directory + 12..directory + 16].fill(0);
    project.write(path, bytes);
}

#[test]
#[ignore = "needs clang and lld"]
fn a_publishers_signature_is_kept_or_made_again_or_given_up_knowingly() {
    let project = Project::demo();
    let signed_with_name = |name: &str| {
        let flags = format!("{PAD} -install_name {name}");
        project.build(&clang("arm64"), "libdemo.so", "int demo(void) { return 42; }", &flags);
        as_signed_by_a_publisher(&project, "libdemo.so");
    };
    signed_with_name("@rpath/libdemo.so");
    project.pack("--no-check");
    project.ok("cmp libdemo.so ../sdk/lib/libdemo.so");

    signed_with_name("/build/libdemo.so");
    project.fails("sdkpack pack --no-check", 1).shows_finding("lost-signature");
    project.configure("library.sign = ['true']").fails("sdkpack pack --no-check", 1).says(&["lost-signature"]);
    project.configure("findings.allow = ['lost-signature']").pack("--no-check");
    project.write("sign", "#!/bin/sh\nprintf '%s %s' \"$1\" \"${2##*/}\" >>\"$2\"").ok("chmod +x sign");
    project.configure("library.sign = ['./sign', 'signed']").pack("--no-check");
    project.ok("grep -q 'signed libdemo.so' ../sdk/lib/libdemo.so && sdkpack verify --no-check ../dist/*.tar.gz");
    for failing in ["['false']", "['truncate', '-s0']"] {
        let run = project.configure(&format!("library.sign = {failing}")).fails("sdkpack pack --no-check", 2);
        run.says(&["`library.sign` failed on libdemo.so"]);
    }
}

#[test]
#[ignore = "needs clang, lld, LLVM's tools and Python"]
fn a_program_of_the_data_is_led_to_the_sdks_libraries() {
    let project = Project::demo();
    build(&project, "arm64", ".");
    let link = clang("arm64").replace(" -dynamiclib", "");
    project.ok(&format!("{link} {PAD} -I. smoke.c libdemo.so -Wl,-rpath,/build -o tool"));
    project.configure("data.bin = ['tool']").pack("--no-check");
    let commands = project.ok("llvm-otool -l ../sdk/bin/tool");
    commands.says(&["name @rpath/libdemo.so ", "path @loader_path/../lib "]).never_says(&["/build", "bazel-out"]);
    project.ok(r#"python3 "$REPO"/tests/check_signature.py ../sdk/bin/tool"#);
}
