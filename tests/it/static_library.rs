//! Static SDKs, held against real linkers. `project` hides one version of a library, and its program has another.

mod inputs;

use serde_json::json;

use crate::support::Project;

const ARCHIVE: &str = "../sdk/lib/libdemo.a";

pub fn sources(project: &Project, folder: &str) {
    project.ok(&format!(r#"mkdir -p {folder} && cp "$REPO"/tests/it/static_library/project/* {folder}"#));
}

/// Two archives, as a build other than Bazel's makes them.
fn built_with(compiler: &str, archiver: &str) -> Project {
    let project = Project::empty();
    sources(&project, ".");
    project.write("LICENSE", "Free.\n").ok(&format!(
        "{compiler} -std=c++17 -DVERSION=1 -c library.cc first.cc second.cc unused.cc vendor.cc
        {archiver} libdemo.a library.o second.o first.o && {archiver} libvendor.a vendor.o unused.o
        {compiler} -std=c++17 -DVERSION=2 -c use.cc vendor.cc && {archiver} other.a vendor.o"
    ));
    project
}

pub fn built() -> Project {
    built_with("c++ -fPIC", "ar rc")
}

/// Each way of linking the program, with its own copy on either side of the SDK.
fn runs_beside_the_other_version(project: &Project, linkers: &[&str]) {
    for flags in linkers {
        for inputs in [format!("other.a {ARCHIVE}"), format!("{ARCHIVE} other.a")] {
            project.ok(&format!("c++ {flags} use.o {inputs} -pthread -o use && ./use"));
        }
    }
}

#[test]
fn a_static_library_keeps_its_insides_to_itself() {
    let project = built();
    // The same archives, linked as they are, mix the two versions.
    project.ok("! { c++ use.o other.a -Wl,--whole-archive libdemo.a -Wl,--no-whole-archive libvendor.a && ./a.out; }");

    project.pack("").says(&["passed   run use.cc", "passed   run calls_nothing.cc"]).never_says(&["warning[not-pic"]);
    assert_eq!(project.out(&format!("ar t {ARCHIVE} | xargs")), "library.o second.o first.o vendor.o");
    project.ok(&format!("nm -C {ARCHIVE}")).says(&["T demo::refuse()\n", "T vendor::stumble() [clone .sdk."]);
    runs_beside_the_other_version(&project, &["", "-Wl,--gc-sections"]);

    project.ok(&format!("c++ -shared -fPIC -I../sdk/include calls_nothing.cc -Wl,-u,demo_faults {ARCHIVE} -o nif.so"));
    project.ok("nm -DC --defined-only nif.so").says(&["demo_faults"]).never_says(&[
        "vendor::",
        "vendor_version",
        ".sdk.",
    ]);
}

#[test]
#[ignore = "needs clang, gold, lld and mold"]
fn every_compiler_and_linker_takes_it() {
    let linkers = ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold", "-fuse-ld=gold -Wl,--gc-sections"];
    let compilers = [
        ("c++ -fPIC -O2 -g -ffunction-sections", "keep"),
        ("clang++ -fPIC -O2 -g3", "strip"),
        // The linker must not take the bitcode, which has the old names.
        ("c++ -fPIC -O1 -g3 -flto -ffat-lto-objects -fvisibility=hidden", "strip"),
    ];
    for (compiler, symbols) in compilers {
        let project = built_with(compiler, "ar rc");
        project.pack(&format!("--no-check --set library.symbols={symbols}"));
        assert_eq!(project.json_file("../sdk/sdkpack.json")["libraries"][0]["debug_info"], symbols == "keep");
        let usable = linkers.into_iter().filter(|linker| !compiler.contains("-flto") || !linker.contains("lld"));
        runs_beside_the_other_version(&project, &Vec::from_iter(usable));
    }
}

#[test]
#[ignore = "needs CMake, pkg-config, libclang and zlib's headers"]
fn system_libraries_and_the_runtime_arrive_through_every_build_system() {
    let project = built();
    project.write("zip.cc", "#include <zlib.h>\nstatic const char* version = zlibVersion();\n");
    project.ok("c++ -fPIC -c zip.cc && ar r libdemo.a zip.o");
    project.fails("sdkpack pack", 1).says(&["link-failed", "zlibVersion", "`library.system`"]);

    project.pack("--strict --set 'library.system=[\"libz.so.1\"]'").says(&["passed   api", "passed   cmake"]);
    project.ok("mv ../sdk '../my sdk' && sdkpack release ../dist");
    // A C compiler adds no C++ runtime.
    project.write("main.c", "int demo_faults(void);\nint main(void) { return demo_faults(); }\n");
    project.ok("PKG_CONFIG_PATH='../my sdk/lib/pkgconfig' pkg-config --libs demo | xargs cc main.c && ./a.out");
    let flags = project.json("sdkpack fetch --index ../dist/index.json")["link_flags"].clone();
    let flags: Vec<String> = serde_json::from_value(flags).unwrap();
    project.ok(&format!("cc main.c {} && ./a.out", flags.join(" ")));
    let lists = "cmake_minimum_required(VERSION 3.21)\nproject(c C)\nadd_subdirectory(\"../my sdk\" sdk)\n\
        add_executable(main main.c)\ntarget_link_libraries(main demo::demo)\n";
    project.write("CMakeLists.txt", lists).ok("cmake -B build && cmake --build build && build/main");
    project.ok("cmake --install build --prefix installed");
    assert_eq!(project.listing("installed"), "share/licenses/demo/LICENSE");

    let absent = project.ok("sdkpack pack --set 'library.system=[\"libz.so.1\", \"libnowhere.so.1\"]'");
    absent.says(&["warning[not-run]", "nowhere"]);
}

#[test]
#[ignore = "needs libclang"]
fn the_api_step_and_diff_read_an_archive() {
    let project = built();
    project.ok("cp $(sdkpack pack --no-check) old.tar.gz");
    project.write("api.h", project.read("api.h") + "namespace demo { int promised(); }\n");
    project.ok("sdkpack pack").says(&["not-exported", "demo::promised()"]);

    project.ok("sed -i '/greet()/d; /promised/d' api.h library.cc");
    project.ok("c++ -std=c++17 -fPIC -DVERSION=1 -c library.cc && ar r libdemo.a library.o");
    let diff = project.json("sdkpack diff old.tar.gz $(sdkpack pack --no-check)");
    assert_eq!((&diff["exports"]["removed"], &diff["exports"]["added"]), (&json!(["demo::greet()"]), &json!([])));
}

#[test]
fn one_release_holds_both_kinds() {
    let project = Project::demo();
    project.build("cc -c", "demo.o", "int demo(void) { return 42; }", "").ok("ar rc libdemo.a demo.o");
    project.configure(
        "check.programs = ['smoke.c']\nlibrary.soversion = '1'\n\
         variants.static.library = { kind = 'static', path = 'libdemo.a' }",
    );
    let [shared, archive] = ["", "--variant static"].map(|variant| project.out(&format!("sdkpack pack {variant}")));
    project.ok(&format!("sdkpack verify {archive}")).says(&["passed   run smoke.c"]);
    project
        .ok(&format!("sdkpack inspect {archive}"))
        .says(&["libdemo.a", "1 export"])
        .never_says(&["dlopen", "stdc++"]);
    project.fails(&format!("sdkpack diff --check {shared} {archive}"), 1).says(&["static"]);

    // An older fetcher must go on reading the index and the shared SDK, and must refuse the static one.
    assert_eq!(project.json("sdkpack release dist")["archives"].as_array().unwrap().len(), 2);
    let version = |folder: &str| project.json_file(&format!("{folder}/sdkpack.json"))["format_version"].clone();
    let fetched =
        ["", "--variant static"].map(|it| project.out(&format!("sdkpack fetch --index dist/index.json {it}")));
    let versions =
        [project.json_file("dist/index.json")["format_version"].clone(), version(&fetched[0]), version(&fetched[1])];
    assert_eq!(versions, [1, 1, 2]);

    sdkpack::Sdk::open(&fetched[1]).unwrap().copy_runtime_to(project.path("app")).unwrap();
    assert_eq!(project.listing("app"), ".sdkpack-copies.json share/licenses/demo/LICENSE");
    project.ok("sdkpack link --variant static --out linked && cc smoke.c -I. linked/demo/lib/libdemo.a && ./a.out");
}

#[test]
fn the_bytes_depend_on_the_objects_alone() {
    let project = built();
    let first = project.out("sha256sum <$(sdkpack pack --no-check --jobs 1)");
    project.ok("mkdir objects && cd objects && ar x ../libdemo.a && rm ../libdemo.a
        ar rcTU ../libdemo.a library.o second.o first.o");
    // No tool is needed.
    assert_eq!(project.out("sha256sum <$(PATH= \"$(command -v sdkpack)\" pack --no-check --no-cache)"), first);
}

#[test]
#[ignore = "needs what scripts/get-apple makes"]
fn apples_linker_takes_it() {
    let tools = format!("{}/bin", std::env::var("APPLE_TOOLS").unwrap());
    // The stubs of the system's libraries are complete only for arm64.
    for flags in ["arm64-apple-macos13", "x86_64-apple-macos13 -Wl,-undefined,dynamic_lookup"] {
        let compiler = format!("{tools}/c++ -target {flags}");
        let project = built_with(&format!("{compiler} -O1 -g"), &format!("{tools}/libtool -static -o"));
        project.pack(&format!("--set 'check.compilers=[\"{compiler}\"]'")).says(&["passed   link use.cc"]);
        assert_eq!(project.json_file("../sdk/sdkpack.json")["floors"]["macos"]["version"], "13.0");
        project.ok(&format!("{tools}/libtool -static -o checked.a {ARCHIVE} && llvm-objdump -r {ARCHIVE}"));
        // Nothing can be run here, so the program's symbols must show both versions and each initialiser.
        let linked = project.ok(&format!("{compiler} use.o other.a {ARCHIVE} -Wl,-dead_strip && {tools}/nm a.out"));
        linked.says(&["_vendor_version\n", "_vendor_version.sdk.", "__ZL5firstv", "__ZL6secondv"]);
        linked.never_says(&["libdemo.a"]);
        project.ok(&format!("{tools}/nm -u a.out")).never_says(&[".sdk."]);
        let calls = project.out("llvm-objdump -d a.out | sed -n '/<_demo_faults>:/,/^$/p' | grep -o '<_.*vendor.*>'");
        assert!(
            !calls.is_empty() && calls.lines().all(|call| call.contains(".sdk.") || call.contains("L10mismatches")),
            "{calls}"
        );
    }
}
