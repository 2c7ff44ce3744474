//! An SDK as a Rust crate gets it.

mod build_script;
mod windows;

use crate::support::server::Server;
use crate::support::{Project, REPO};

/// A copy of examples/rust in `../app`, whose SDK the server has.
fn three_crates() -> (Project, Server) {
    let project = Project::example().env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/rust-example"));
    let server = Server::files(project.path("dist"));
    project.ok(&format!("sdkpack pack --no-check && sdkpack release dist --base-url {}", server.url));
    project.ok(r#"mkdir ../app && cp -R "$REPO"/examples/rust/{Cargo.toml,calc*} "$REPO"/Cargo.lock ../app
        cp dist/index.json ../app/calc-sys && rm -rf workspace"#);
    let manifest = project.read("../app/calc-sys/Cargo.toml");
    project.write("../app/calc-sys/Cargo.toml", manifest.replace("../../..", REPO));
    (project, server)
}

#[test]
#[ignore = "builds other crates, which needs the registry and libclang"]
fn three_crates_run_test_install_and_are_handed_to_others() {
    let (project, server) = three_crates();
    let in_app = |script: &str| project.ok(&format!("cd ../app && {script}"));

    in_app("DOCS_RS=1 cargo doc --no-deps");
    assert!(server.requests().is_empty());

    assert_eq!(in_app("cargo run -- '2 + 3 * 4'").stdout, "20\n");
    in_app("cargo test").says(&["the_shim_reaches_the_library ... ok", "evaluate (line 7) ... ok"]);
    in_app("cargo tree -e normal,build").never_says(&["clap", "goblin", "rayon"]);
    in_app("cargo install --debug --locked --path calc-cli --root ../installed");
    project.ok("sdkpack cache prune --older-than 0").says(&["Removed 0 SDKs", "Kept 1 SDK", "linked by calc-sys"]);
    assert_eq!(project.out("../installed/bin/calc-cli '6 * 7'"), "42");
    assert_eq!(server.requests().len(), 1);

    // A build notices that its SDK is gone.
    project.ok("sdkpack cache prune --older-than 0 --force").says(&["Removed 1 SDK"]);
    assert_eq!(in_app("cargo run -- '1 + 1'").stdout, "2\n");

    // The recipe of docs/consuming.md.
    in_app(
        r#"SDKPACK_BUNDLE=$PWD/bundle cargo rustc -p calc-cli -- -C 'link-arg=-Wl,-rpath,$ORIGIN/../lib'
        mkdir -p bundle/bin && cp "$CARGO_TARGET_DIR"/debug/calc-cli bundle/bin"#,
    );
    project.ok("mv ../app/bundle ../moved && rm -rf ../cache");
    assert_eq!(project.out("../moved/bin/calc-cli '6 * 7'"), "42");
    project.fails("../moved/bin/calc-cli '6 *'", 1).says(&["no expression"]);
}
