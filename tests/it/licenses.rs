//! The licences and the SBOM that an SDK carries.

use crate::support::Project;

#[test]
fn licences_are_kept_apart_by_repository() {
    let project = Project::example();
    project.ok("cd workspace; touch license_key.txt LICENSE.pem LICENSE_KEY license_test.cxx COPYING.LESSER notice.md");
    project
        .write("workspace/docs/TERMS", "")
        .write("workspace/external/unused/LICENSE", "")
        .ok("rm workspace/external/rpc+/LICENSE");
    project.pack(r#"--no-check --set 'package.licenses=["docs/TERMS"]'"#).says(&["no licence file was found for rpc"]);
    assert_eq!(
        project.listing("../sdk/share/licenses"),
        "calc/COPYING.LESSER calc/LICENSE calc/docs/TERMS calc/notice.md compiler/LICENSE wire/LICENSE"
    );
    assert_eq!(
        crate::support::column(&project.json_file("../sdk/share/sbom.cdx.json")["components"], "name"),
        ["compiler", "rpc", "wire"]
    );
}

#[test]
#[ignore = "needs cyclonedx-python-lib"]
fn the_sbom_passes_the_cyclonedx_validator() {
    let project = Project::example();
    project.pack("--no-check");
    let validate = "python3 -c 'import sys; from cyclonedx.schema import SchemaVersion as V; from cyclonedx.validation.json import JsonStrictValidator as J
sys.exit(J(V.V1_5).validate_str(sys.stdin.read()))'";
    project.ok(&format!("{validate} < ../sdk/share/sbom.cdx.json"));
    project.fails(&format!("sed s/library/shelf/ ../sdk/share/sbom.cdx.json | {validate}"), 1).says(&["shelf"]);
}
