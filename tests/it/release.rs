//! `release`, and the workflow that runs it.

use serde_json::json;

use crate::support::server::Server;
use crate::support::snapshot::snapshot;
use crate::support::{Project, REPO, column};

/// `dist/` with the variants cpu and gpu, in both formats and with debug archives.
pub fn packed() -> Project {
    let project = Project::demo();
    project.write("../blob", crate::support::noise(3, 600_000));
    project.library(
        "libdemo.so",
        "#include <stdio.h>\nint demo(void) { return puts(\"\"); }\n__asm__(\".data\\n.incbin \\\"../blob\\\"\\n.text\");",
        "-g",
    );
    project.configure("archive.formats = [\"tar.gz\", \"tar.zst\"]\nlibrary.symbols = \"split\"\nvariants.cpu = {}\nvariants.gpu = {}");
    project.ok("for variant in cpu gpu; do sdkpack pack --no-check --no-cache --variant $variant; done");
    project
}

#[test]
fn a_release_has_checksums_and_an_index() {
    let project = packed();
    let target = project.json("sdkpack plan")["target"].as_str().unwrap().to_owned();
    project.ok(&format!(
        "sdkpack release dist --expect {target}-cpu --expect {target}-gpu --base-url https://example.com/v1"
    ));
    assert_eq!(project.out("cd dist && sha256sum -c checksum.txt").lines().count(), 6);
    let index = project.json_file("dist/index.json");
    assert_eq!(
        (&index["format_version"], &index["version"], &index["base_url"]),
        (&json!(1), &json!("1.0.0"), &json!("https://example.com/v1"))
    );
    assert_eq!(column(&index["archives"], "variant"), ["cpu", "cpu", "cpu", "gpu", "gpu", "gpu"]);
    assert!(index["archives"][1]["floors"]["glibc"].is_string());
}

#[test]
fn a_wrong_set_is_refused_and_nothing_is_written() {
    let project = packed();
    for (change, message) in [
        ("sdkpack pack --no-check --out set --set package.version=2", "do not agree on their version"),
        ("sdkpack pack --no-check --out set --set package.name=other", "do not agree on their name"),
        ("cp set/*-cpu.tar.gz set/demo-1.0.0-aarch64-darwin.tar.gz", "is not what its name says"),
        ("echo >> $(ls set/*-cpu.tar.zst)", "wrong-digest"),
        ("truncate -s 2G set/big.tar.gz", "under 2 GiB"),
        ("rm set/*-gpu.tar.*", "debug info without its SDK"),
        (
            r#"sdkpack pack --no-check --out set --variant cpu --set 'consumer.defines=["X"]' --set 'archive.formats=["tar.gz"]'"#,
            "does not hold the same files",
        ),
        (
            r#"file=$(ls set/*-cpu.tar.gz); rm $file.sha256; tar xf $file; sed -i 's/"version": "2[.0-9]*"/"version": "2"/' demo/sdkpack.json; tar czf $file demo"#,
            "which its sdkpack.json does not say",
        ),
        ("rm set/*", "holds no archive"),
    ] {
        project.fails(&format!("rm -rf set; cp -R dist set; {change}; sdkpack release set"), 1).says(&[message]);
        assert!(!project.path("set/index.json").exists() && !project.path("set/checksum.txt").exists());
    }
    project.fails("sdkpack release dist --expect aarch64-darwin", 1).shows_finding("bad-release");
    for url in
        ["https://me:hunter2@example.com", "https://me:a/hunter2@example.com/v1", "https://example.com?k=hunter2"]
    {
        project.fails(&format!("sdkpack release dist --base-url {url}"), 2).never_says(&["hunter2"]);
    }
}

#[test]
#[ignore = "needs git"]
fn archives_of_two_commits_are_no_release() {
    let project = Project::demo();
    let commit = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m next";
    project.ok(&format!(
        "git init -q; git add api.h; for v in a b; do {commit}; sdkpack pack --no-check --set package.variant=$v; done"
    ));
    project.fails("sdkpack release dist", 1).says(&["do not agree on their revision"]);
}

#[test]
#[ignore = "needs Elixir"]
fn elixir_reads_the_checksums_of_a_templated_name() {
    let project = Project::demo();
    project
        .configure(r#"archive.name = "{name}-nif-2.17-{elixir-target}-{version}""#)
        .ok("sdkpack pack --no-check && sdkpack release dist --elixir-make");
    let read = project.out(r#"elixir -e '{map, _} = Code.eval_file("dist/checksum.exs"); for {file, "sha256:" <> hex} <- map, do: IO.puts([hex, "  ", file])'"#);
    assert_eq!(read, project.out("cd dist && sha256sum demo-nif-2.17-*-1.0.0.tar.gz"));
}

#[test]
fn confirm_compares_what_a_url_serves() {
    let project = packed();
    let server = Server::files(project.path("served"));
    project.ok(&format!(
        "sdkpack release dist --base-url {} && cp -R dist served && sdkpack release dist --confirm",
        server.url
    ));
    project.ok("rm served/*-cpu.tar.gz; printf x | dd of=$(ls served/*-gpu.tar.gz) bs=1 seek=5 conv=notrunc");
    project
        .fails(&format!("sdkpack release dist --confirm {}", server.url), 1)
        .says(&["-cpu.tar.gz: the server answered 404", "-gpu.tar.gz has the digest"]);
}

#[test]
#[ignore = "needs actionlint, and compilers for the workflow's three targets"]
fn the_workflow_passes_actionlint_and_its_sdkpack_steps_work() {
    let project = Project::demo();
    let server = Server::files(project.path("dist"));
    let project = project.env("GITHUB_REF_NAME", "v3.1.0").env("BASE_URL", &server.url);
    project.ok(r#"actionlint "$REPO"/examples/github/release.yml"#);
    let workflow = std::fs::read_to_string(format!("{REPO}/examples/github/release.yml")).unwrap();
    let steps: Vec<&str> = workflow
        .lines()
        .filter_map(|line| line.trim().strip_prefix("- run: "))
        .filter(|run| run.starts_with("sdkpack "))
        .collect();
    let [pack, release, confirm] = steps[..] else { panic!("{steps:?}") };
    for (target, compiler) in [
        ("x86_64-linux-gnu", "x86_64-linux-gnu-gcc -shared"),
        ("aarch64-linux-gnu", "aarch64-linux-gnu-gcc -shared"),
        (
            "aarch64-darwin",
            "clang -target arm64-apple-macos11 -fuse-ld=lld -nostdlib -dynamiclib -Wl,-headerpad_max_install_names",
        ),
    ] {
        assert!(workflow.contains(&format!("target: {target} ")) && project.run(release).code != Some(0));
        project
            .build(compiler, "libdemo.so", "int demo(void) { return 42; }", "")
            .ok(&format!("SDK_TARGET={target}; {pack}"));
    }
    assert!(workflow.contains("SDKPACK_TOKEN: "));
    project.ok(&format!("{release}; SDKPACK_TOKEN=t {confirm}")).says(&["demo-3.1.0-aarch64-darwin.tar.gz"]);
    let tokens: Vec<bool> = server.requests().iter().map(|request| request.header("authorization").is_some()).collect();
    assert_eq!(tokens, [true; 3]);
}

#[test]
fn the_index_says_how_far_each_archive_was_checked() {
    let project = Project::demo();
    project.ok("for variant in a b c d e; do sdkpack pack --no-check --set package.variant=$variant; done
        sed -i s/skipped/passed/ dist/*-[ad].tar.gz.report.json
        sed -i s/skipped/incomplete/ dist/*-c.tar.gz.report.json
        sed -i 's/\"sha256\": \"/&0/' dist/*-d.tar.gz.report.json
        echo damaged > $(ls dist/*-e.tar.gz.report.json)");
    project.fails("sdkpack release dist --strict", 1).says(&["error[unchecked-archive]"]).never_says(&["-a.tar.gz:"]);
    assert!(!project.path("dist/index.json").exists());

    let run = project.ok("sdkpack release dist");
    snapshot("output", "release", &run.shows_finding("unchecked-archive").stdout);
    let verdicts = column(&project.json_file("dist/index.json")["archives"], "check");
    assert_eq!(verdicts, ["passed", "skipped", "incomplete", "unknown", "unknown"]);
    project.ok("rm dist/*-[b-e].tar.gz*; sdkpack release dist --strict").never_says(&["warning"]);
}

#[test]
#[ignore = "needs libclang and Python"]
fn a_checked_pack_makes_a_strict_release_beside_other_files() {
    let project = Project::demo();
    project.configure("archive.formats = ['tar.gz', 'zip']");
    project.ok("sdkpack pack && python3 -m zipfile -c dist/sources.zip api.h && sdkpack release dist --strict");
    assert_eq!(column(&project.json_file("dist/index.json")["archives"], "check"), ["passed", "passed"]);
}

#[test]
fn what_macos_leaves_in_a_folder_is_no_archive() {
    let project = Project::demo();
    project.ok("sdkpack pack --no-check; cd dist; for file in *; do printf '\\0\\5\\26\\7' > ._$file; done");
    assert_eq!(project.json("sdkpack release dist")["archives"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs Clang and lld"]
fn the_advice_for_elixir_make_gives_the_names_that_it_asks_for() {
    let project = Project::demo();
    let clang = "clang -target arm64-apple-macos11 -fuse-ld=lld -nostdlib -dynamiclib -Wl,-headerpad_max_install_names";
    project.build(clang, "libdemo.so", "int demo(void) { return 42; }", "");
    let release = "rm -rf dist; sdkpack pack --no-check; sdkpack release dist --elixir-make";
    let advice = project.ok(release).finding("bad-release").split("[archive]: ").nth(1).unwrap().to_owned();
    project.configure(&format!("archive.{advice}")).ok(release).never_says(&["bad-release"]);
    assert!(project.read("dist/checksum.exs").contains("\"demo-nif-2.17-aarch64-apple-darwin-1.0.0.tar.gz\" =>"));
}
