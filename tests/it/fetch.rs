//! `fetch`: the choice of archive, the cache and the overrides.

mod variants;

use std::process::Stdio;

use crate::elixir::client::{Client, in_both_clients};
use crate::support::Project;
use crate::support::server::{Reply, Server, from_folder};

in_both_clients! {
    a_hit_makes_no_request,
    no_match_lists_what_exists_before_any_request,
    eight_fetches_at_once_make_one_download,
    the_environment_overrides_the_source,
    a_changed_file_is_restored_and_an_added_one_stays,
    what_each_kind_of_tar_writes_is_read,
    flags_name_only_folders_that_exist,
    a_folder_that_is_no_sdk_gets_advice,
    #[ignore = "needs clang and lld"]
    either_windows_compiler_gets_a_c_dll_and_only_its_own_a_cxx_one,
}

pub const FETCH: &str = "sdkpack fetch --index dist/index.json --variant cpu";

pub fn released() -> Project {
    let project = crate::release::packed();
    project.ok("sdkpack release dist");
    project
}

#[track_caller]
pub fn assert_nothing_cached(project: &Project) {
    let areas = ["../cache/sdks", "../cache/mix"].map(|area| std::fs::read_dir(project.path(area)));
    let entries = areas.into_iter().flatten().flatten().flatten();
    assert_eq!(entries.filter(|entry| entry.path().is_dir()).count(), 0);
}

fn a_hit_makes_no_request(client: Client) {
    let project = client.released();
    let server = Server::files(project.path("dist"));
    project.ok(&format!("sdkpack release dist --base-url {}/v1", server.url));
    project.fails(&format!("{FETCH} --offline"), 1).says(&["this build is offline"]);
    project.fails(&format!("SDKPACK_OFFLINE=1 {FETCH}"), 1).says(&["this build is offline"]);
    let folder = project.out(FETCH);
    assert_eq!(project.read(&format!("{folder}/include/api.h")), project.read("api.h"));
    assert_eq!([project.out(FETCH), project.out(&format!("{FETCH} --offline"))], [folder.as_str(); 2]);
    let requests = server.requests();
    assert!(
        requests.len() == 1 && requests[0].target.starts_with("/v1/") && requests[0].target.ends_with("-cpu.tar.zst"),
        "{requests:?}"
    );

    assert!(!project.path(&format!("{folder}/lib/libdemo.so.debug")).exists());
    project.ok(&format!("test -f $({FETCH} --debug)/lib/libdemo.so.debug"));
}

fn no_match_lists_what_exists_before_any_request(client: Client) {
    let project = client.released();
    let server = Server::files(project.path("dist"));
    let fetch = format!("sdkpack fetch --index dist/index.json --base-url {}", server.url);
    project.fails(&fetch, 1).says(&["without a variant", "-cpu, needs glibc", "-gpu, needs glibc"]);
    project.fails(&format!("{fetch} --variant tpu"), 1).says(&["the variant tpu"]);
    project
        .fails(&format!("{fetch} --target aarch64-apple-darwin --variant cpu"), 1)
        .says(&["no archive for aarch64-darwin"]);
    let mut index = project.json_file("dist/index.json");
    index["archives"].as_array_mut().unwrap().iter_mut().for_each(|entry| entry["floors"]["glibc"] = "2.999".into());
    project
        .write("dist/index.json", index.to_string())
        .fails(&format!("{fetch} --variant cpu"), 1)
        .says(&["needs glibc 2.999, and this host has"]);
    index["archives"][0]["file"] = "../../x.tar.gz".into();
    project.write("dist/index.json", index.to_string()).fails(&fetch, 2).says(&["bad name or digest"]);
    assert!(server.requests().is_empty());
}

fn eight_fetches_at_once_make_one_download(client: Client) {
    let project = client.released();
    let (dist, logs) = (project.path("dist"), project.path("logs"));
    let server = Server::start(move |request| {
        let waiting = || std::fs::read_to_string(&logs).unwrap().matches("Waiting for another").count();
        crate::support::wait_until("the other seven wait", || waiting() == 7);
        Reply::Send(from_folder(&dist, request))
    });
    let fetch = format!("{FETCH} --base-url {} 2>>logs", server.url);
    let children: Vec<_> = (0..8).map(|_| project.command(&fetch).stdout(Stdio::piped()).spawn().unwrap()).collect();
    let outputs: Vec<_> = children.into_iter().map(|child| child.wait_with_output().unwrap()).collect();
    assert!(outputs.iter().all(|output| output.status.success() && output.stdout == outputs[0].stdout));
    assert_eq!(server.requests().len(), 1);
}

fn the_environment_overrides_the_source(client: Client) {
    let project = client.released();
    let (recorded, mirror) = (Server::files(project.path("none")), Server::files(project.path("dist")));
    project.ok(&format!("sdkpack release dist --base-url {}", recorded.url));
    let fetch = "sdkpack fetch --index dist/index.json";
    assert_eq!(
        project.json(&format!("SDKPACK_VARIANT=gpu SDKPACK_DEMO_MIRROR={} {fetch}", mirror.url))["variant"],
        "gpu"
    );
    project.ok(&format!("cp dist/*-cpu.tar.gz local; SDKPACK_ARCHIVE=local {FETCH} --offline"));
    project.fails(&format!("rm -r ../cache; SDKPACK_ARCHIVE=api.h {FETCH}"), 1).says(&["wrong-digest"]);
    assert_eq!(
        project.out(&format!("tar xf local; SDKPACK_SDK_DIR=demo {FETCH}")),
        project.path("demo").to_str().unwrap()
    );
    assert!(recorded.requests().is_empty());
    project.ok(&format!("file=$(ls dist/*-gpu.tar.gz); test -f $(sdkpack fetch --url {}/$file --sha256 $(cut -c-64 $file.sha256))/sdkpack.json", mirror.url));
}

#[test]
fn prune_spares_what_is_in_use_and_a_damaged_entry_is_fetched_again() {
    let project = released();
    let gpu = project.out("sdkpack fetch --index dist/index.json --variant gpu");
    project.ok(&format!(
        "rm {gpu}/include/api.h; sdkpack fetch --index dist/index.json --variant gpu; test -f {gpu}/include/api.h"
    ));
    let held = sdkpack::Fetch::from_index(project.path("dist/index.json"))
        .variant("cpu")
        .cache_dir(project.path("../cache"))
        .run(&())
        .unwrap();
    project.ok("sdkpack cache prune; sdkpack cache list").says(&["Removed 0 SDKs", "holds 2 SDKs"]);
    project.ok("sdkpack cache prune --older-than 0").says(&["Removed 1 SDK ", "-gpu"]);
    assert!(held.include_dir().join("api.h").exists() && !project.path(&gpu).exists());
}

#[test]
fn what_a_refusal_looks_like() {
    let project = Project::empty();
    project.ok(r#"cp "$REPO"/fixtures/formats/1/index.json ."#);
    project.fails("TARGET=aarch64-apple-darwin sdkpack fetch --index index.json", 1).shows_finding("no-archive");
    project.write("sdk.tar.gz", "other bytes");
    project.fails(&format!("sdkpack fetch --url sdk.tar.gz --sha256 {:064}", 0), 1).shows_finding("wrong-digest");
}

#[test]
#[cfg_attr(not(all(target_os = "linux", target_env = "gnu")), ignore = "needs glibc")]
fn what_a_host_that_is_too_old_is_told() {
    let project = Project::empty();
    project.ok(r#"cp "$REPO"/fixtures/formats/1/index.json ."#);
    let mut index = project.json_file("index.json");
    index["archives"][0]["target"] = format!("{}-linux-gnu", std::env::consts::ARCH).into();
    index["archives"][0]["floors"]["glibc"] = "2.999".into();
    project.write("index.json", index.to_string());
    let fetch = "sdkpack fetch --index index.json 2>&1 | sed 's/host has .*/host has <version>/' >&2";
    project.fails(fetch, 1).shows_finding("host-too-old");
}

const FETCH_FILE: &str = "sdkpack fetch --url a.bin --sha256 $(sha256sum a.bin | cut -c-64)";

fn a_changed_file_is_restored_and_an_added_one_stays(client: Client) {
    let project = client.released();
    let sdk = project.out(FETCH);
    let header = format!("{sdk}/include/api.h");
    project.write(&format!("{sdk}/notes.txt"), "mine");
    let keeping_size_and_time = format!("cp -p {header} old; sed s/int/lnt/ old >{header}; touch -r old {header}");
    for damage in [keeping_size_and_time, format!("rm {header}"), format!("rm {sdk}/sdkpack.json")] {
        assert_eq!(project.out(&format!("{damage}; {FETCH}")), sdk);
        project.ok(&format!("cmp api.h {header}; test -f {sdk}/sdkpack.json; grep mine {sdk}/notes.txt"));
    }
}

fn what_each_kind_of_tar_writes_is_read(client: Client) {
    let project = client.of(Project::empty());
    let long = format!("{}é.h", "folder/".repeat(20));
    project
        .write(&format!("sdk/{long}"), crate::support::noise(2, 700_000))
        .write("sdk/empty", "")
        .write("sdk/tool", "#");
    project.ok("chmod +x sdk/tool; touch sdk/$'caf\\xe9'");
    let links = format!("ln -s {long} sdk/link; ln sdk/{long} sdk/hard");
    for pack in [
        "tar --format=ustar -cf a.bin ./sdk",
        &format!("{links}; tar --format=gnu -czf a.bin sdk"),
        "tar --format=pax -czf a.bin sdk; head -c 999 /dev/zero >>a.bin",
        "tar cf a.tar sdk; split -b 300k --filter=gzip a.tar >a.bin",
    ] {
        project.ok(&format!("{pack}; out=$({FETCH_FILE}); diff -r --no-dereference sdk $out; test -x $out/tool"));
    }
    project.fails(&format!("truncate -s -999 a.bin; {FETCH_FILE}"), 1).says(&["damaged", "its digest is right"]);
}

fn flags_name_only_folders_that_exist(client: Client) {
    let project = client.of(Project::empty());
    project.write("pkg/include/api.h", "").write("pkg/lib/a.txt", "").write("pkg-1.dist-info/RECORD", "");
    let sdk = project.json(&format!("tar czf a.bin pkg pkg-1.dist-info; {FETCH_FILE}"));
    assert_eq!([&sdk["compile_flags"], &sdk["link_flags"]], [&serde_json::json!([]); 2]);
    let sdk = project.json(&format!("tar czf a.bin pkg; {FETCH_FILE}"));
    assert_eq!(sdk["compile_flags"][0], format!("-I{}/include", sdk["path"].as_str().unwrap()));
}

#[test]
#[ignore = "needs xz and bzip2"]
fn xz_is_read_and_another_format_is_named() {
    let project = Project::empty();
    project.write("sdk/api.h", crate::support::noise(1, 900_000));
    project.ok(&format!("tar cJf a.bin sdk; cmp sdk/api.h $({FETCH_FILE})/api.h"));
    project.fails(&format!("truncate -s -30 a.bin; {FETCH_FILE}"), 1).says(&["damaged", "its digest is right"]);
    project.fails(&format!("tar cjf a.bin sdk; {FETCH_FILE}"), 1).says(&["bzip2"]).never_says(&["damaged"]);
}

#[test]
fn add_ons_are_inspected_whatever_their_names() {
    let project = Project::empty();
    for name in ["addon.node", "module.pyd", "Framework"] {
        project.library(&format!("package/{name}"), "int demo(void) { return 1; }", "");
    }
    project.build("cc", "package/program", "int main(void) {}", "");
    let run = project.ok("tar czf a.tgz package; sdkpack inspect a.tgz");
    run.says(&["addon.node", "module.pyd", "Framework"]).never_says(&["program"]);
}

fn a_folder_that_is_no_sdk_gets_advice(client: Client) {
    let project = client.released();
    project.ok("tar xf dist/*-cpu.tar.gz; mkdir empty");
    let inner = format!("set it to {}", project.path("demo").display());
    for (folder, advice) in
        [("empty", "sdkpack link"), ("gone", "does not exist"), ("api.h", "SDKPACK_ARCHIVE"), ("demo/lib", &inner)]
    {
        project.fails(&format!("SDKPACK_DEMO_SDK_DIR={folder} {FETCH}"), 2).says(&["SDKPACK_DEMO_SDK_DIR", advice]);
    }
}

fn either_windows_compiler_gets_a_c_dll_and_only_its_own_a_cxx_one(client: Client) {
    let project = client.of(Project::demo());
    let fetch = "sdkpack fetch --index dist/index.json --target x86_64-pc-windows-gnu";
    for (linkage, std, code) in [("extern \"C\"", "c++17", 0), ("", "c11", 0), ("", "c++17", 1)] {
        let source = format!("{linkage} __declspec(dllexport) int demo() {{ return 42; }}");
        let clang = "clang++ -target x86_64-pc-windows-msvc -fuse-ld=lld -nostdlib -shared -Wl,/noentry";
        project.write("demo.cc", source).ok(&format!("{clang} demo.cc -o demo.dll"));
        project.configure(&format!("library.path = 'demo.dll'\nconsumer.std = '{std}'"));
        project.ok("sdkpack pack --no-check && sdkpack release dist");
        project.fails(fetch, code);
    }
}
