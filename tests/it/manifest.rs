//! The manifest, its variants and `--set`.

use serde_json::json;

use crate::support::{MANIFEST, Project};

#[test]
fn an_error_shows_its_line_and_its_fix() {
    let project = Project::demo();
    project.write("sdkpack.toml", "[package]\nname = \"demo\"\nversion = 1.0\n\n[headers]\npubilc = [\"api.h\"]\n");
    let run = project.fails("sdkpack plan", 2);
    run.shows_finding("bad-manifest");
    run.says(&[
        "unknown key `headers.pubilc`",
        "sdkpack.toml:6",
        "6 | pubilc = [\"api.h\"]",
        "fix: did you mean `public`?",
    ]);
}

#[test]
fn each_bad_value_is_named() {
    let project = Project::demo();
    for (line, message) in [
        (r#"package.name = "../up""#, "`package.name` cannot be"),
        (r#"package.target = "linux""#, "ARCH-linux-gnu"),
        (r#"headers.public = "api.h""#, r#"write ["api.h"]"#),
        (r#"library.soversion = "v1""#, "write numbers and dots"),
        (r#"bazel.target = []"#, "list one or more labels"),
        (r#"headers.public = ["a/[b"]"#, "needs its ]"),
        (r#"headers.defines = ["A"]"#, "belongs in [consumer]"),
        (r#"headers.overlay = ["none"]"#, "is not a folder"),
        (r#"headers.include-dirs = ["none"]"#, "is no folder of the tree"),
        (r#"headers.used-by = ["none/*.c"]"#, "matches no file"),
        (r#"headers.remap = { "." = "../out" }"#, "inside include/"),
        (r#"library.path = "libnone.so""#, "does not exist"),
        (r#"library.symbols = "drop""#, "keep, strip, split"),
        (r#"consumer.defines = ["-DA"]"#, "without -D"),
        (r#"require.max-size = "big""#, "2GiB"),
        (r#"check.programs = ["none.c"]"#, "is not a file"),
        (r#"findings.allow = ["exported-copies"]"#, r#"did you mean "exported-copy""#),
        (r#"input.root = "none""#, "is not a folder"),
        (r#"input.prepare = ["false"]"#, "`false` failed"),
        (r#"input.prepare = ["no-such-program"]"#, "cannot run"),
        (r#"variants.gpu.library.sytem = []"#, "did you mean `system`?"),
        ("package.version = “1”", "straight quotes"),
        ("package.version\u{a0}= \"1\"", "special space U+00A0"),
    ] {
        let number = project.configure(line).read("sdkpack.toml").lines().count();
        project.fails("sdkpack pack --no-check", 2).says(&[message, &format!("sdkpack.toml:{number}"), "fix: "]);
    }
    assert!(project.files("dist").is_empty());
    project.fails("sdkpack pack none.toml", 2).says(&["there is no manifest at none.toml"]);
    project.configure("").fails("sdkpack plan --variant gpu", 2).shows_finding("usage");
    project.fails("sdkpack inspect none.tar.gz", 2).shows_finding("io");
}

#[test]
fn a_variant_merges_tables_and_set_comes_last() {
    let project = Project::demo();
    project.configure("consumer.defines = [\"A\", \"B\"]\nvariants.gpu.consumer.defines = [\"C\"]\nvariants.gpu.package.version = \"2\"");
    let plan = project.json("sdkpack plan --variant gpu --set package.version=3.10");
    assert_eq!((&plan["variant"], &plan["version"]), (&json!("gpu"), &json!("3.10")));
    assert_eq!((&plan["flags"]["defines"], &plan["flags"]["std"]), (&json!(["C"]), &json!("c11")));
    let plan = project.json(r#"sdkpack plan --set 'consumer.defines=["D=a=b"]'"#);
    assert_eq!(plan["flags"]["defines"], json!(["D=a=b"]));
    assert!(project.pack("--no-check --variant gpu").stdout.ends_with("-gpu.tar.gz\n"));

    project.fails("sdkpack plan --variant tpu", 2).says(&["use one of: gpu"]);
    project.fails("sdkpack plan --set consumer.defines=A", 2).says(&["takes a TOML array"]);
    project.fails("sdkpack plan --set package.verson=1", 2).says(&["did you mean `version`?"]);
}

#[test]
fn paths_start_at_the_manifest_the_root_or_the_current_folder() {
    let project = Project::demo();
    project.configure("input.root = \"wrong\"\ninput.prepare = [\"touch\", \"a; $b\"]\ncheck.programs = [\"smoke.c\"]");
    project
        .ok("mkdir conf here && mv sdkpack.toml smoke.c conf && cd here && sdkpack pack ../conf --root .. --no-check");
    assert_eq!(project.listing("conf"), "a; $b sdkpack.toml smoke.c");
    assert_eq!(project.files("here/dist").len(), 3);
}

#[test]
fn a_manifest_means_the_same_however_it_was_saved() {
    let project = Project::demo();
    let clean = project.out("sdkpack plan --json");
    let utf16: Vec<u8> = format!("\u{feff}{MANIFEST}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n")).into_bytes();
    for saved in [windows, utf16, [b"# caf\xe9\n", MANIFEST.as_bytes()].concat()] {
        assert_eq!(project.write("sdkpack.toml", saved).out("sdkpack plan --json"), clean);
    }
    project.write("sdkpack.toml", [MANIFEST.as_bytes(), b"headers.keep = [\"caf\xe9.h\"]\n"].concat());
    project.fails("sdkpack plan", 2).says(&["save the manifest as UTF-8"]);
}

#[test]
fn errors_are_json_too() {
    let answer = Project::empty().fails("sdkpack pack --json", 2).json();
    assert_eq!((&answer["ok"], &answer["findings"][0]["code"]), (&json!(false), &json!("bad-manifest")));
}

#[test]
fn sizes_may_be_written_in_any_usual_way() {
    let project = Project::demo();
    for (size, bytes) in
        [("1G", 1_000_000_000), ("2GiB", 2u64 << 30), ("1.5 mb", 1_500_000), ("64Mi", 64 << 20), ("90000", 90_000)]
    {
        project.configure(&format!("require.max-size = '{size}'")).pack("--no-check");
        assert_eq!(project.json_file("../sdk/sdkpack.json")["require"]["max_size"], bytes, "{size}");
    }
}
