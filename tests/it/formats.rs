//! What earlier versions wrote must still open. The files in fixtures/formats are never changed.

use serde_json::json;

use crate::support::Project;

#[test]
fn version_1_opens() {
    let project = Project::empty();
    let fetch = r#"sdkpack fetch --index "$REPO"/fixtures/formats/1/index.json --offline --target"#;
    project
        .fails(&format!("{fetch} aarch64-darwin"), 1)
        .says(&["calc 1.2.0", "there is: x86_64-linux-gnu, needs glibc"]);
    let sdk = project.json(&format!(r#"SDKPACK_SDK_DIR="$REPO"/fixtures/formats/1 {fetch} x86_64-linux-gnu"#));
    assert_eq!(
        (&sdk["name"], &sdk["compile_flags"][2], &sdk["link_flags"][2]),
        (&json!("calc"), &json!("-DNDEBUG"), &json!("-lcalc"))
    );
}

/// The example, as the first release packed it on Debian 12.
#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "the archive is for x86_64-linux-gnu")]
fn an_archive_of_version_1_is_verified_fetched_and_used() {
    let project = Project::empty();
    project.ok(r#"cp -R "$REPO"/fixtures/formats/1 old"#);
    project.ok("sdkpack verify old/*.tar.gz").says(&["passed   run smoke.cc", "passed   load the public headers"]);
    assert_eq!(project.json("sdkpack inspect old/*.tar.gz")["headers"]["files"], 10);

    project.ok(r#"sdk=$(sdkpack fetch --index old/index.json --base-url old)
        c++ -std=c++17 -DNDEBUG $sdk/share/check/smoke.cc -I$sdk/include -L$sdk/lib -lcalc -Wl,-rpath,$sdk/lib
        ./a.out"#);

    let pinned = project.json_file("old/index.json");
    let released_again = project.json("sdkpack release old");
    assert_eq!(released_again["archives"][0]["sha256"], pinned["archives"][0]["sha256"]);
}

#[test]
fn an_index_may_name_targets_and_floors_of_a_later_version() {
    let project = Project::empty();
    project.ok(r#"cp -R "$REPO"/fixtures/formats/1 old
        sed 's/"target": "x86_64-linux-gnu"/"target": "riscv128-plan9"/; s/"cxxabi"/"kernel"/' old/index.json > later.json"#);
    let fetch = "sdkpack fetch --index later.json --base-url old --target";
    project.ok(&format!("test -f $({fetch} riscv128-plan9)/include/calc/calc.h"));
    project.fails(&format!("{fetch} aarch64-darwin"), 1).says(&["there is: riscv128-plan9"]);
}

/// Release 0.2 packed these on Debian 12, each with `library.link-also` and `[data]`.
fn fetched_of_release_0_2(system: &str, target: &str) -> (Project, serde_json::Value) {
    let project = Project::empty();
    project.ok(&format!(r#"cp -R "$REPO"/fixtures/formats/0.2/{system} old"#));
    project.ok("for archive in old/*.{zip,tar.gz,tar.zst}; do if test -f $archive; then sdkpack verify --no-check $archive; fi; done");
    let sdk = project.json(&format!("sdkpack fetch --index old/index.json --target {target}"));
    let pinned = crate::support::column(&project.json_file("old/index.json")["archives"], "sha256");
    assert_eq!(crate::support::column(&project.json("sdkpack release old")["archives"], "sha256"), pinned);
    sdkpack::Sdk::open(sdk["path"].as_str().unwrap()).unwrap().copy_runtime_to(project.path("app")).unwrap();
    assert_eq!(project.read("app/share/demo/answer.txt"), "42\n");
    (project, sdk)
}

#[test]
fn a_zip_of_release_0_2_with_dlls_opens() {
    let (project, _) = fetched_of_release_0_2("windows", "x86_64-pc-windows-gnu");
    assert_eq!(project.listing("app/bin"), "base.dll demo.dll");
    assert_eq!(project.json("sdkpack inspect old/*.zip")["libraries"][1]["file"], "base.dll");
}

#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "the archive is for x86_64-linux-gnu")]
fn archives_of_release_0_2_are_verified_fetched_and_used() {
    let (project, sdk) = fetched_of_release_0_2("linux", "x86_64-linux-gnu");
    project.ok("sdkpack verify old/*.zip").says(&["passed   run smoke.c"]);
    let flags: Vec<String> = serde_json::from_value(sdk["link_flags"].clone()).unwrap();
    let folder = sdk["path"].as_str().unwrap();
    project.ok(&format!("cc {folder}/share/check/smoke.c -I{folder}/include {}", flags.join(" ")));
    project.ok("LD_LIBRARY_PATH=app/lib ./a.out");
}

/// A static SDK, as release 0.3 packed it on Debian 12.
#[test]
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64")), ignore = "the archive is for x86_64-linux-gnu")]
fn an_archive_of_version_2_is_verified_fetched_and_used() {
    let project = Project::empty();
    project.ok(r#"cp -R "$REPO"/fixtures/formats/2 old && sdkpack verify --no-check old/*.tar.gz"#);
    let sdk = project.json("sdkpack fetch --index old/index.json");
    let flags: Vec<String> = serde_json::from_value(sdk["link_flags"].clone()).unwrap();
    let folder = sdk["path"].as_str().unwrap();
    project.ok(&format!("c++ {folder}/share/check/calls_nothing.cc -I{folder}/include {} && ./a.out", flags.join(" ")));
}
