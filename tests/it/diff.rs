//! `diff`, and `inspect` on the archives of other tools.

mod api;

use serde_json::json;

use crate::support::snapshot::snapshot;
use crate::support::{Project, column};

/// `old.tgz` and `new.tgz`, between which a header and an export go, others come, and the glibc floor rises.
fn two_versions() -> Project {
    let project = Project::demo();
    project.write("api.h", "#include <gone`|.h>\n").write("gone`|.h", "").write("new.h", "");
    project
        .build("c++ -shared", "libdemo.so", "namespace n { void Kept() {} void Gone(int) {} }", "")
        .pack("--no-check");
    project.ok("cp ../dist/*.gz old.tgz");
    project.write("api.h", "#include <new.h>\n").configure("package.version = \"1.1.0\"\nconsumer.defines = [\"NEW\"]");
    let source =
        "#include <sys/random.h>\nnamespace n { void Kept() {} long Added(char* c) { return getrandom(c, 1, 0); } }";
    project.build("c++ -shared", "libdemo.so", source, "").pack("--no-check");
    project.ok("cp ../dist/*.gz new.tgz");
    project
}

#[test]
fn a_diff_lists_changes_and_check_fails_on_a_break() {
    let project = two_versions();
    let diff = project.json("sdkpack diff old.tgz new.tgz");
    assert_eq!(diff["headers"], json!({"added": ["new.h"], "removed": ["gone`|.h"]}));
    assert_eq!(diff["exports"], json!({"added": ["n::Added(char*)"], "removed": ["n::Gone(int)"], "changed": []}));
    assert_eq!(diff["breaks"], json!(["1 header removed", "1 export removed", "glibc changed", "defines changed"]));
    let glibc = &diff["facts"][0];
    assert_eq!((&glibc["name"], &glibc["new"], &glibc["breaks"]), (&json!("glibc"), &json!("2.25"), &json!(true)));
    project.fails("sdkpack diff --check old.tgz new.tgz", 1).says(&["Exports removed (1)\n  n::Gone(int)\n"]);
    project.ok("sdkpack diff --markdown old.tgz new.tgz").says(&["### Headers removed (1)\n\n- `` gone`|.h ``\n"]);
}

#[test]
#[ignore = "needs libclang"]
fn check_passes_when_a_header_is_only_added() {
    let project = two_versions();
    project.write("new.h", "#include <more.h>\n").write("more.h", "").pack("--no-check --set package.version=1.2.0");
    let diff = project.json("sdkpack diff --check new.tgz ../dist/*.gz");
    assert_eq!(diff["headers"], json!({"added": ["more.h"], "removed": []}));
    assert_eq!(diff["changed_headers"], json!(["new.h"]));
    assert_eq!(diff["breaks"], json!([]));
    project.fails("sdkpack diff --check ../dist/*.gz new.tgz", 1).says(&["Headers removed (1)\n  more.h\n"]);
}

#[test]
fn a_long_list_stays_readable() {
    let project = two_versions();
    let source: String = (0..3000).map(|index| format!("namespace big {{ int v{index}; }}\n")).collect();
    project.build("c++ -shared", "libdemo.so", &source, "").pack("--no-check");
    let text = project.ok("sdkpack diff new.tgz ../dist/*.gz");
    assert!(text.says(&["3000 in big", "and 2980 more"]).stdout.lines().count() < 60);
}

#[test]
fn readable_names_come_before_those_of_templates() {
    let project = Project::demo();
    project.pack("--no-check");
    let instances: String = (0..30).map(|index| format!("template int Get<{index}>();\n")).collect();
    let source = format!("template <int N> int Get() {{ return N; }}\n{instances}void Written(long, long, long) {{}}");
    project.write("api.h", "template <int N> int Get();").build("c++ -shared", "libdemo.so", &source, "");
    project
        .ok("sdkpack diff ../dist/*.gz $(sdkpack pack --no-check)")
        .says(&["(global)\n  Written(long, long, long)\n"]);
}

#[test]
fn a_lost_licence_is_reported_and_a_moved_one_is_not() {
    let project = Project::demo();
    project.write("NOTICE", "Thanks.\n").pack("--no-check");
    project.ok("rm NOTICE && mv LICENSE LICENSE.txt && cp $(sdkpack pack --no-check) new.tgz");
    let diff = project.json("sdkpack diff --check ../dist/*.gz new.tgz");
    assert_eq!(diff["lost_licenses"], json!(["share/licenses/demo/NOTICE"]));
    project.ok("sdkpack diff ../dist/*.gz new.tgz").says(&["Licence files lost (1)"]);
}

#[test]
fn inspect_is_brief_and_names_the_file_to_dlopen() {
    let project = Project::empty();
    project.ok(r#"cp "$REPO"/fixtures/formats/1/*.tar.gz calc.tgz"#);
    snapshot("output", "inspect", &project.out("sdkpack inspect calc.tgz"));
    assert_eq!(project.json("sdkpack inspect calc.tgz")["dlopen"], "lib/libcalc.so.1");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_cpu_floor_that_was_only_not_recorded_is_no_break() {
    let project = Project::demo();
    project.pack("--no-check");
    for (name, cpu_flags) in [("unrecorded", None), ("plain", Some(json!([]))), ("avx2", Some(json!(["-mavx2"])))] {
        let mut metadata = project.json_file("../sdk/sdkpack.json");
        let provenance = metadata["provenance"].as_object_mut().unwrap();
        provenance.remove("cpu_flags");
        provenance.extend(cpu_flags.map(|flags| ("cpu_flags".to_owned(), flags)));
        project.ok("rm -rf demo && cp -R ../sdk demo");
        project.write("demo/sdkpack.json", metadata.to_string()).ok(&format!("tar czf {name}.tgz demo"));
    }
    project.ok("sdkpack diff --check unrecorded.tgz avx2.tgz").says(&["x86-64-v3"]);
    project.fails("sdkpack diff --check plain.tgz avx2.tgz", 1).says(&["cpu changed"]);
    project.ok("sdkpack diff --check avx2.tgz plain.tgz");
}

#[test]
#[ignore = "needs MinGW and libclang"]
fn windows_sdks_in_zip_files_are_inspected_and_compared() {
    let project = Project::demo();
    let release = |version: &str, helper: &str, field: &str| {
        let mingw = "x86_64-w64-mingw32-gcc -shared";
        project.ok("rm -f *.dll *.DLL");
        project.build(mingw, helper, "int help(void) { return 42; }", "");
        project.build(mingw, "demo.dll", "int help(void); int demo(void) { return help(); }", helper);
        project.write("api.h", format!("struct Row {{ {field} id; }};\nint demo(void);\n"));
        project
            .configure(&format!("package.version = '{version}'\nlibrary.path = 'demo.dll'\narchive.formats = ['zip']"));
        project.ok(&format!("cp $(sdkpack pack --no-check --out ../{version}) {version}.zip"));
    };
    release("1.0.0", "helper.dll", "int");
    release("1.0.1", "Helper.dll", "long");
    let run = project.ok("sdkpack inspect 1.0.0.zip");
    run.says(&["For dlopen  bin/demo.dll", "C runtime     msvcrt", "\nhelper.dll\n"]).never_says(&["rpath"]);

    let diff = project.json("sdkpack diff 1.0.0.zip 1.0.1.zip");
    assert_eq!(diff["libraries"], json!({"added": [], "removed": []}));
    assert_eq!(diff["needed"], json!({"added": [], "removed": []}));
    // A long has four bytes on Windows, so the size stays.
    assert_eq!(column(&diff["api"]["changes"], "change"), ["field id is now long, was int"]);
}

#[test]
fn a_hand_made_tarball_can_be_compared() {
    let project = two_versions();
    project.ok("mkdir -p hand/include hand/lib; cp api.h new.h hand/include; ln hand/include/new.h hand/include/extra.h; cp libdemo.so hand/lib; tar czf hand.tgz ./hand");
    let inspected = project.json("sdkpack inspect hand.tgz");
    assert_eq!((&inspected["made_by_sdkpack"], &inspected["headers"]["files"]), (&json!(false), &json!(3)));
    assert_eq!(inspected["floors"]["glibc"]["version"], "2.25");
    assert_eq!(project.json("sdkpack diff hand.tgz new.tgz")["breaks"], json!(["1 header removed"]));
    project.fails("sdkpack verify hand.tgz", 1).says(&["has no sdkpack.json"]);
}

#[test]
fn an_export_that_moves_into_a_plugin_is_removed() {
    let project = Project::demo();
    project.pack("--no-check");
    project.ok("mv libdemo.so libplug.so");
    project.library("libdemo.so", "int other;", "").configure(r#"library.also = ["libplug.so"]"#);
    assert_eq!(
        project.json("sdkpack diff ../dist/*.gz $(sdkpack pack --no-check)")["exports"]["removed"],
        json!(["demo"])
    );
}

#[test]
#[ignore = "needs zstd"]
fn other_compressors_habits_are_read() {
    let project = Project::demo();
    project.ok("head -c 999 libdemo.so > libcut.so; tar cf plain.tar api.h *.so");
    let two_members = "(head -c 999 plain.tar | gzip; tail -c +1000 plain.tar | gzip; head -c 512 /dev/zero)";
    for compress in ["cat", "pzstd", "zstd --long=30", two_members] {
        project
            .ok(&format!("{compress} < plain.tar > x; sdkpack inspect x"))
            .says(&["\nlibdemo.so\n", "left out: libcut.so is truncated"]);
    }
}

#[test]
fn an_export_that_keeps_only_an_old_version_is_removed() {
    let project = Project::demo();
    project.write("v.map", "V1 { global: demo; local: *; };");
    project.library("libdemo.so", "int demo(void) { return 42; }", "-Wl,--version-script=v.map").pack("--no-check");
    let only_old = "int old(void) { return 42; }\n__asm__(\".symver old,demo@V1\");";
    project.library("libdemo.so", only_old, "-Wl,--version-script=v.map");
    let run = project.run("sdkpack diff --json ../dist/*.gz $(sdkpack pack --no-check)");
    assert_eq!(run.json()["exports"]["removed"], json!(["demo"]));
}
