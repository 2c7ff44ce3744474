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
        (&sdk["name"], &sdk["compile_flags"][2], &sdk["link_flags"][1]),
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
