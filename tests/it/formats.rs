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
