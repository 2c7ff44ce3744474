//! The cache deletes only what is its own, and keeps to its limit.

use crate::fetch::{FETCH, released};
use crate::support::Project;
use crate::support::snapshot::snapshot;

const DIGEST: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

fn packing_bytes(project: &Project) -> u64 {
    project.json("sdkpack cache list")["packing_bytes"].as_u64().unwrap()
}

#[test]
fn files_of_others_outlive_eviction_sweeps_and_prune() {
    let project = Project::demo();
    let others = [
        "../cache/notes.txt".to_owned(),
        "../cache/work/thesis/one.tex".to_owned(),
        "../cache/work/notes.txt".to_owned(),
        format!("../cache/work/{DIGEST}"),
        format!("../cache/sdks/{DIGEST}/mine.txt"),
        "../cache/sdks/.sdkpack-tmp-backup/mine.txt".to_owned(),
        "../tmp/.sdkpack-tmp-0123456789abcdef/mine.txt".to_owned(),
        "dist/.sdkpack-tmp-notes/mine.txt".to_owned(),
    ];
    for path in &others {
        project.write(path, "mine, and longer than any checksum is".repeat(50));
    }
    project.ok("SDKPACK_CACHE_SIZE=1 sdkpack pack && sdkpack pack && sdkpack release dist");
    project.ok("sdkpack fetch --index dist/index.json && sdkpack cache prune --older-than 0").says(&["Removed 1 SDK "]);

    for path in &others {
        assert!(project.path(path).exists(), "{path}");
    }
    assert_eq!(project.listing("../cache/work"), format!("{DIGEST} notes.txt thesis/one.tex"));
    assert!(!project.path("../cache/CACHEDIR.TAG").exists(), "a tag would take the user's files out of backups");
}

#[test]
fn files_put_into_a_fetched_sdk_outlive_prune_and_repair() {
    let project = released();
    let sdk = project.out(&format!("{FETCH} --debug"));
    project.ok(&format!("echo mine >{sdk}/lib/notes.txt && echo mine >{sdk}/../beside.txt"));
    project.ok("sdkpack cache prune --older-than 0 --force").says(&["Removed 0 SDKs", "did not put there", ".txt"]);

    project.ok(&format!("rm {sdk}/include/api.h"));
    assert_eq!(project.out(&format!("{FETCH} --debug")), sdk);
    project.ok(&format!("test -f {sdk}/include/api.h && rm {sdk}/lib/notes.txt {sdk}/../beside.txt"));
    project.ok("sdkpack cache prune --older-than 0").says(&["Removed 1 SDK "]);
}

#[test]
fn prune_removes_no_sdk_unless_asked_to() {
    let project = released();
    let sdk = project.out(FETCH);
    project.ok("touch -d 2001-01-01 ../cache/sdks/*.used; sdkpack cache prune").says(&["Removed 0 SDKs"]);
    assert!(project.path(&sdk).exists());
    project.ok("sdkpack cache prune --older-than 30").says(&["Removed 1 SDK "]);
}

const FETCH_FOREIGN: &str = "sdkpack fetch --url other.tgz --sha256 $(sha256sum other.tgz | cut -c-64)";

fn with_foreign_archive() -> Project {
    let project = released();
    project.write("other/include/api.h", "int demo(void);\n").ok("tar czf other.tgz other");
    project
}

#[test]
fn an_edit_that_keeps_the_size_and_the_time_is_noticed() {
    let project = with_foreign_archive();
    for (fetch, file) in [(FETCH, "include/api.h"), (FETCH, "sdkpack.json"), (FETCH_FOREIGN, "include/api.h")] {
        let path = format!("{}/{file}", project.out(fetch));
        let original = project.read(&path);
        project.ok(&format!("cp -p {path} before"));
        project.write(&path, original.replace("demo", "dumb")).ok(&format!("touch -r before {path}"));
        project.ok("sdkpack cache prune --older-than 0").says(&["Kept 1 SDK", file]);
        project.ok(fetch).says(&["Restoring"]);
        assert_eq!(project.read(&path), original);
    }
}

#[test]
fn a_restored_cache_serves_without_its_archives() {
    let project = with_foreign_archive();
    let digest = project.out("sha256sum other.tgz | cut -c-64");
    project.ok(&format!("{FETCH}; {FETCH_FOREIGN}; rm dist/*.tar.* other.tgz"));
    project.ok("mv ../cache ../saved && cp -R ../saved ../cache");
    project.ok(&format!("{FETCH} && sdkpack fetch --url other.tgz --sha256 {digest}"));
    project.ok("sdkpack cache prune --older-than 0").says(&["Removed 2 SDKs"]);
}

#[test]
fn files_put_into_another_tools_sdk_outlive_prune() {
    // Release 0.2 kept no list of such an SDK's files.
    for as_release_0_2_left_it in ["", "rm ../cache/sdks/*.files;"] {
        let project = with_foreign_archive();
        let sdk = project.out(FETCH_FOREIGN);
        project.ok(&format!("{as_release_0_2_left_it} sleep 0.1; echo mine >{sdk}/notes.txt"));
        project.ok("sdkpack cache prune --older-than 0 --force").says(&["Removed 0 SDKs", "notes.txt"]);
        assert_eq!(project.out(FETCH_FOREIGN), sdk);
        project.ok(&format!("mv {sdk}/notes.txt {sdk}/..; sdkpack cache prune --older-than 0")).says(&["Removed 0"]);
        assert_eq!(project.out(FETCH_FOREIGN), sdk);
        project.ok(&format!("rm {sdk}/../notes.txt; sdkpack cache prune --older-than 0")).says(&["Removed 1 SDK "]);
    }
}

#[test]
fn the_cache_is_tagged_for_backup_programs() {
    let project = Project::demo();
    let is_tag = |path: &str| project.read(path).starts_with("Signature: 8a477f597d28d172789f06886806bc55\n");
    project.ok("sdkpack pack --no-check && sdkpack release dist");
    assert!(is_tag("../cache/CACHEDIR.TAG"));
    project.ok("SDKPACK_CACHE_DIR=../fetched sdkpack fetch --index dist/index.json");
    assert!(is_tag("../fetched/CACHEDIR.TAG"));
    project.ok("SDKPACK_CACHE_DIR=. sdkpack fetch --index dist/index.json");
    assert!(is_tag("sdks/CACHEDIR.TAG") && !project.path("CACHEDIR.TAG").exists());
}

#[test]
fn a_cache_of_the_first_release_is_used_and_pruned() {
    let project = Project::empty();
    project.ok(r#"old="$REPO"/fixtures/formats/1; entry=../cache/sdks/$(cut -c-64 "$old"/*.sha256)
        mkdir -p $entry ../cache/work && tar xf "$old"/*.tar.gz -C $entry && touch $entry.{filling,used}"#);
    let key = blake3::hash(b"key");
    let entry = [&b"work"[..], blake3::keyed_hash(key.as_bytes(), b"work").as_bytes()].concat();
    project.write(&format!("../cache/work/{key}"), entry);

    let fetch = r#"sdkpack fetch -v --index "$REPO"/fixtures/formats/1/index.json --target x86_64-linux-gnu --offline"#;
    project.ok(fetch).says(&["cache hit"]);
    project.ok("sdkpack cache prune --older-than 0").says(&["Removed 1 SDK and 36 B"]);
    assert_eq!(project.listing("../cache/work"), "");
}

#[test]
fn the_limit_is_obeyed_even_when_nothing_new_is_cached() {
    let project = Project::demo();
    project.ok("sdkpack pack --no-check -v").says(&["0 hits"]);
    assert!(packing_bytes(&project) > 1000);
    project.ok("SDKPACK_CACHE_SIZE=1K sdkpack pack --no-check -v").says(&["0 misses", "evicted"]);
    assert!(packing_bytes(&project) <= 1000);
}

#[test]
fn a_limit_that_is_no_size_is_reported() {
    let project = Project::demo().env("SDKPACK_CACHE_SIZE", "plenty");
    project.ok("sdkpack pack --no-check").says(&["SDKPACK_CACHE_SIZE is \"plenty\""]);
}

#[test]
fn what_fetch_and_cache_print() {
    let project = released();
    let sdk = project.out("sdkpack fetch --index dist/index.json --variant gpu");
    project.ok(&format!("echo demo-sys >$(dirname {sdk}).linked"));
    let run = project.ok(&format!("exec 2>&1; {FETCH}; sdkpack cache prune --older-than 0; sdkpack cache list"));
    snapshot("output", "fetch-and-cache", &run.stdout);
}
