//! Both ways to install give a command that packs the example outside the checkout.

use crate::support::Project;

#[test]
#[ignore = "builds sdkpack twice; needs git and the registry"]
fn from_the_package_and_from_git() {
    let project = Project::empty().env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/install"));
    project.ok(r#"cargo package --no-verify --allow-dirty --manifest-path "$REPO"/Cargo.toml
        mkdir crate && tar xf "$CARGO_TARGET_DIR"/package/sdkpack-*.crate -C crate --strip-components=1
        cargo install --locked --debug --path crate --root packaged
        cargo install --locked --debug --git "file://$REPO" --root cloned sdkpack"#);
    for root in ["packaged", "cloned"] {
        project.ok(&format!("{root}/bin/sdkpack pack crate/fixtures/example")).says(&["passed   run smoke.cc"]);
    }
}
