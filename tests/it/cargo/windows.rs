//! `Fetch` as a Windows program, under Wine. scripts/get-cross-rust sets up the toolchain.

use std::process::Stdio;

use super::build_script::Printed;
use crate::support::server::{Reply, Server, from_folder};
use crate::support::{Project, REPO, wait_until};
use crate::unsafe_archives::archive;
use crate::windows::wine;

const TARGET_DIR: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/windows-rust");
const PROGRAM: &str = "wine-for-rust ../on-windows.exe";

/// A released SDK with a DLL that needs another, and beside the project the program that fetches it.
fn released_for_windows() -> Project {
    let project = wine::with_wine(Project::demo());
    project.ok(r#"cp -R "$REPO"/tests/it/cargo/on-windows ../app && cp "$REPO"/Cargo.lock ../app"#);
    project.write("../app/Cargo.toml", project.read("../app/Cargo.toml").replace("../../../..", REPO));
    project.ok(&format!(
        "cd ../app && cargo-for-windows build --target-dir '{TARGET_DIR}'
        cp '{TARGET_DIR}'/x86_64-pc-windows-gnu/debug/on-windows.exe .."
    ));

    let mingw = "x86_64-w64-mingw32-gcc -shared";
    project.build(mingw, "base.dll", "int base(void) { return 42; }", "");
    project.build(mingw, "demo.dll", "int base(void); int demo(void) { return base(); }", "base.dll");
    project.configure("library.path = \"demo.dll\"\narchive.formats = [\"tar.zst\", \"zip\"]");
    project.ok("sdkpack pack --no-check && sdkpack release dist && rm *.dll");
    wine::start();
    project
}

/// Wine's drive Z: is the root folder.
fn from_wine(path: &str) -> String {
    path.trim().trim_start_matches("Z:").replace('\\', "/")
}

#[test]
#[ignore = "needs Rust for Windows, MinGW and Wine"]
fn fetch_works_on_windows() {
    let project = released_for_windows();
    three_fetches_make_one_download(&project);
    a_killed_fetch_is_swept_up_and_a_damaged_sdk_is_mended(&project);
    an_edit_that_keeps_size_and_time_is_undone(&project);
    archives_unpack_without_symlinks(&project);
    for_cargo_makes_the_dlls_found(&project);
}

fn three_fetches_make_one_download(project: &Project) {
    let dist = project.path("dist");
    let log = project.path("log");
    let server = Server::start(move |request| {
        let waiting = || std::fs::read_to_string(&log).unwrap().matches("Waiting for another").count();
        wait_until("the other two wait", || waiting() == 2);
        Reply::Send(from_folder(&dist, request))
    });
    let fetch =
        format!("SDKPACK_TIMEOUT=200 SDKPACK_MIRROR={} {PROGRAM} index dist/index.json 2> >(cat >>log)", server.url);
    project.write("log", "");
    let children: Vec<_> = (0..3).map(|_| project.command(&fetch).stdout(Stdio::piped()).spawn().unwrap()).collect();
    for child in children {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "{}", project.read("log"));
        let sdk = from_wine(&String::from_utf8_lossy(&output.stdout));
        assert_eq!(project.listing(&format!("{sdk}/bin")), "base.dll demo.dll");
    }
    assert_eq!(server.requests().len(), 1);
}

fn a_killed_fetch_is_swept_up_and_a_damaged_sdk_is_mended(project: &Project) {
    let fetch = format!("{PROGRAM} index dist/index.json");
    let sdk = from_wine(&project.out(&fetch));
    project.ok(&format!("rm {sdk}/bin/base.dll"));
    let drafts = || project.out("ls -A ../cache/sdks").matches(".sdkpack-tmp-").count();

    let silent = Server::start(|_| Reply::Stall(Vec::new()));
    let mut child = project.command(&format!("SDKPACK_MIRROR={} exec {fetch}", silent.url)).spawn().unwrap();
    wait_until("it asks", || !silent.requests().is_empty());
    // This fetch sweeps too, and must spare the folder of the one that is running.
    let zip = project.out("ls dist/*.zip");
    let of_zip = from_wine(&project.out(&format!("{PROGRAM} url {zip} $(cut -c-64 {zip}.sha256)")));
    assert_eq!(project.files(&of_zip), project.files(&sdk).into_iter().chain(["bin/base.dll".to_owned()]).collect());
    assert_eq!(drafts(), 1);

    child.kill().and_then(|()| child.wait()).unwrap();
    project.ok(&format!("{fetch} && test -f {sdk}/bin/base.dll"));
    assert_eq!(drafts(), 0);
}

fn an_edit_that_keeps_size_and_time_is_undone(project: &Project) {
    let fetch = format!("{PROGRAM} index dist/index.json");
    let header = format!("{}/include/api.h", from_wine(&project.out(&fetch)));
    project.ok(&format!("touch -r {header} ../time && printf X 1<>{header} && touch -r ../time {header}"));
    project.ok(&format!("{fetch} && cmp api.h {header}"));
}

fn archives_unpack_without_symlinks(project: &Project) {
    use tar::EntryType::{Regular, Symlink};
    let fetch = format!("{PROGRAM} url a.tar.gz $(sha256sum a.tar.gz | cut -c-64)");
    project.write(
        "a.tar.gz",
        archive(&[(Symlink, "sdk/a", "b"), (Symlink, "sdk/b", "lib/c"), (Regular, "sdk/lib/c", "")]),
    );
    let sdk = from_wine(&project.out(&format!("env -u SDKPACK_CACHE_DIR {fetch}")));
    assert!(sdk.contains("/AppData/Local/sdkpack/sdks/"), "{sdk}");
    let sdk = from_wine(&project.out(&fetch));
    project.ok(&format!("test ! -L {sdk}/a && cmp {sdk}/a {sdk}/lib/c"));

    for (name, message) in [
        (r"sdk\..\..\escaped", "leaves the folder"),
        ("C:escaped", "leaves the folder"),
        ("sdk/a:stream", "Windows cannot hold"),
        ("sdk/aux.h", "Windows cannot hold"),
        ("sdk/API.h", "is there twice"),
    ] {
        project.write("a.tar.gz", archive(&[(Regular, "sdk/api.h", ""), (Regular, name, "")]));
        project.fails(&fetch, 1).says(&[message]);
    }
}

fn for_cargo_makes_the_dlls_found(project: &Project) {
    // What Cargo puts before the user's PATH. Wine takes WINEPATH for the start of PATH.
    let as_cargo = r#"mkdir -p target/debug/examples; shim=$(dirname "$(command -v wine-for-rust)")/../wine
        WINEPATH="Z:$PWD/target/debug;Z:/rust/lib/rustlib/lib;$shim" HOST=x86_64-pc-windows-gnu \
        TARGET=x86_64-pc-windows-gnu OUT_DIR=Z:$PWD/elsewhere/out wine ../on-windows.exe"#;
    let printed = Printed::of(&project.out(&format!("{as_cargo} for-cargo dist/index.json")));
    let flags = printed.link_flags().replace("Z:", "").replace('\\', "/");
    project.ok(&format!("x86_64-w64-mingw32-gcc smoke.c -I. {flags} -o smoke.exe && cp smoke.exe target/debug"));

    project.ok("wine target/debug/smoke.exe && WINEPATH=Z:$PWD/target/debug wine smoke.exe");
    assert_ne!(project.run("wine smoke.exe").code, Some(0));
}
