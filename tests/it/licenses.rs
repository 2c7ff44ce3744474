//! The licences and the SBOM that an SDK carries.

use serde_json::json;

use crate::support::Project;

#[test]
fn licences_are_kept_apart_by_repository() {
    let project = Project::example();
    project.ok("cd workspace; touch license_key.txt LICENSE.pem LICENSE_KEY license_test.cxx COPYING.LESSER notice.md");
    project
        .write("workspace/docs/TERMS", "")
        .write("workspace/external/unused/LICENSE", "")
        .ok("rm workspace/external/rpc+/LICENSE");
    project.pack("--no-check").shows_finding("no-license");
    project.pack(r#"--no-check --set 'package.licenses=["docs/T*"]'"#).never_says(&["no-license"]);
    assert_eq!(
        project.listing("../sdk/share/licenses"),
        "calc/COPYING.LESSER calc/LICENSE calc/docs/TERMS calc/notice.md compiler/LICENSE wire/LICENSE"
    );
    assert_eq!(
        crate::support::column(&project.json_file("../sdk/share/sbom.cdx.json")["components"], "name"),
        ["compiler", "rpc", "wire", "libcalc.so.1", "libwire.so"]
    );
}

#[test]
#[ignore = "needs cyclonedx-python-lib"]
fn the_sbom_passes_the_cyclonedx_validator() {
    let project = wheel_with_a_module();
    project.pack("--no-check");
    let validate = "python3 -c 'import sys; from cyclonedx.schema import SchemaVersion as V; from cyclonedx.validation.json import JsonStrictValidator as J
sys.exit(J(V.V1_5).validate_str(sys.stdin.read()))'";
    project.ok(&format!("{validate} < ../sdk/share/sbom.cdx.json"));
    project.fails(&format!("sed s/library/shelf/ ../sdk/share/sbom.cdx.json | {validate}"), 1).says(&["shelf"]);
}

#[test]
fn the_advice_for_a_missing_licence_works() {
    let project = Project::demo();
    project.write("api.h", "#include <dep.h>\n").write("external/dep/dep.h", "").write("NOTICES.txt", "");
    let warning = project.pack("--no-check").finding("no-license").to_owned();
    project.configure(&format!("package.{}", warning.split("[package]: ").nth(1).unwrap()));
    project.pack("--no-check").never_says(&["warning"]);
}

fn wheel_with_a_module() -> Project {
    let project = Project::demo();
    project.write("api.h", "#include <dep.h>\n#include <old.h>\n").write("external/dep+/dep.h", "");
    project.write("external/old~1.2/old.h", "").write("external/old~1.2/COPYING", "Ours alone.");
    let module = "module(\n  name = \"dep\",\n  # version = \"0\" (was)\n  version = \"2.1\",\n)\nbazel_dep(name = \"x\", version = \"9\")";
    project.write("external/dep+/MODULE.bazel", module).ok(r#"cp "$REPO"/LICENSE-APACHE external/dep+/LICENSE"#);
    project
        .write("other-9.dist-info/RECORD", "other.py,,\n")
        .write("other-9.dist-info/METADATA", "Name: other\nVersion: 9\n");
    project.write("demo-3.dist-info/RECORD", "libdemo.so,sha256=x,1\n");
    project.write("demo-3.dist-info/METADATA", "Name: Demo\nVersion: 3.0+cpu\nLicense-Expression: MIT OR Zlib\n");
    project
}

#[test]
fn the_sbom_has_what_modules_and_wheels_state() {
    let project = wheel_with_a_module();
    project.pack("--no-check");
    let components = project.json_file("../sdk/share/sbom.cdx.json")["components"].clone();
    assert_eq!(components[3]["properties"], json!([{"name": "sdkpack:path", "value": "lib/libdemo.so"}]));
    let components = json!(components.as_array().unwrap()[..3]);
    let purls = ["pkg:bazel/dep@2.1", "pkg:bazel/old@1.2", "pkg:pypi/demo@3.0%2Bcpu"];
    assert_eq!(crate::support::column(&components, "purl"), purls);
    assert_eq!(crate::support::column(&components, "version"), ["2.1", "1.2", "3.0+cpu"]);
    assert_eq!(components[0]["licenses"][1], json!({"license": {"id": "Apache-2.0"}}));
    assert_eq!(components[1]["licenses"], json!([{"license": {"name": "share/licenses/old/COPYING"}}]));
    assert_eq!(components[2]["licenses"], json!([{"expression": "MIT OR Zlib"}]));
}

#[test]
fn files_of_one_name_from_outside_the_root_all_ship() {
    let project = Project::demo();
    project.write("../a/LICENSE", "a\n").write("../b/LICENSE", "b\n");
    project.configure("package.licenses = ['../a/LICENSE', '../b/LICENSE']").pack("--no-check");
    assert_eq!(project.out("cd ../sdk/share/licenses/demo; cat LICENSE LICENSE.2 LICENSE.3"), "Free.\na\nb");
}
