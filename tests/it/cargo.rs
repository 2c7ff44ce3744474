//! An SDK as a Rust crate gets it.

use crate::support::server::Server;
use crate::support::{Project, REPO};

#[test]
#[ignore = "builds a second crate, which needs the registry"]
fn from_pack_through_http_to_cargo_run() {
    let project = Project::example().env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/rust-example"));
    let server = Server::files(project.path("dist"));
    project.ok(&format!("sdkpack pack && sdkpack release dist --base-url {}", server.url));
    project.ok(r#"mkdir ../app && cp -R "$REPO"/examples/rust/{Cargo.toml,build.rs,src} "$REPO"/Cargo.lock dist/index.json ../app"#);
    project.write("../app/Cargo.toml", project.read("../app/Cargo.toml").replace("../..", REPO));
    assert_eq!(project.out("cd ../app && cargo run -- '2 + 3 * 4'"), "20");
    assert_eq!(server.requests().len(), 1);
    project
        .ok("cd ../app && cargo clippy -- -D warnings && cargo tree -e normal,build")
        .never_says(&["clap", "goblin", "rayon"]);

    project.ok(
        r#"mkdir ../moved && cp -P "$CARGO_TARGET_DIR"/debug/{calc,lib*.so*} ../moved && rm -rf ../cache workspace"#,
    );
    assert_eq!(project.out("../moved/calc '6 * 7'"), "42");
    project.fails("../moved/calc '6 *'", 1).says(&["no expression"]);
}
