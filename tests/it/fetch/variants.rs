//! A list of variants, and what this host lacks for each.

use serde_json::{Value, json};

use crate::elixir::client::{Client, in_both_clients};
use crate::support::Project;

in_both_clients! {
    the_first_variant_that_this_host_can_load_is_taken,
    each_floor_counts_and_an_older_index_still_works,
    another_target_gets_a_variant_that_needs_no_system_library,
    an_old_libstdcxx_is_told,
}

const FETCH: &str = "sdkpack fetch --index dist/index.json";

/// `gpu` needs the system's `libgpu.so.1`, which is in `gpu/` and needs the `libdriver.so.1` in `driver/`.
fn released(client: Client) -> Project {
    let project = client.of(Project::demo());
    let runs_code = r#"#include <stdio.h>
        __attribute__((constructor)) static void start(void) { fopen("ran", "w"); }"#;
    project.library("driver/libdriver.so.1", "int driver(void) { return 42; }", "-Wl,-soname,libdriver.so.1");
    let source = format!("{runs_code}\nint driver(void); int gpu(void) {{ return driver(); }}");
    project.library("gpu/libgpu.so.1", &source, "-Wl,-soname,libgpu.so.1 driver/libdriver.so.1");
    project.library("libdemo-gpu.so", "int gpu(void); int demo(void) { return gpu(); }", "gpu/libgpu.so.1");
    project.configure(
        r#"variants.cpu = {}
variants.gpu = { library = { path = "libdemo-gpu.so", system = ["libgpu.so.*"] } }"#,
    );
    project.ok("for variant in cpu gpu; do sdkpack pack --no-check --variant $variant; done; sdkpack release dist");
    project
}

/// Changes the index's entry for `gpu`.
fn edit(project: &Project, change: impl FnOnce(&mut Value)) {
    let mut index = project.json_file("dist/index.json");
    change(&mut index["archives"][1]);
    project.write("dist/index.json", index.to_string());
}

#[track_caller]
fn takes(project: &Project, command: &str, variant: &str, said: &[&str]) {
    assert_eq!(project.ok(&format!("{command} -v --json")).says(said).json()["variant"], variant);
}

fn the_first_variant_that_this_host_can_load_is_taken(client: Client) {
    let project = released(client);
    let index = project.json_file("dist/index.json");
    let needs = [0, 1].map(|at| &index["archives"][at]["system_libraries"]);
    assert_eq!(needs, [&json!([]), &json!(["libgpu.so.1"])]);

    let fetch = format!("{FETCH} --variant tpu,gpu,cpu");
    let no_archive = "the variant tpu is not taken: it has no archive for";
    takes(&project, &fetch, "cpu", &[no_archive, "gpu is not taken: it needs libgpu.so.1, which this host lacks"]);
    takes(&project, &format!("LD_LIBRARY_PATH=gpu {fetch}"), "cpu", &["this host lacks its libdriver.so.1"]);
    takes(&project, &format!("LD_LIBRARY_PATH=gpu:driver SDKPACK_VARIANT='gpu, cpu' {FETCH}"), "gpu", &[]);
    assert!(!project.path("ran").exists(), "looking for a library ran its code");
    project.write("broken/libgpu.so.1", "no library");
    takes(&project, &format!("LD_LIBRARY_PATH=broken:driver {fetch}"), "cpu", &[]);

    project.fails(&format!("{FETCH} --variant gpu,tpu"), 1).says(&["no-archive", "needs libgpu.so.1", no_archive]);
    // An image for a GPU is often built without one.
    project.ok(&format!("{FETCH} --variant gpu")).never_says(&["warning"]);
    let local = "export LD_LIBRARY_PATH=gpu:driver SDKPACK_ARCHIVE=$(ls dist/*-cpu.tar.gz)";
    takes(&project, &format!("rm -r ../cache; {local}; {fetch}"), "cpu", &[]);
    edit(&project, |gpu| gpu["runpath"] = json!([project.path("gpu"), project.path("driver")]));
    takes(&project, &fetch, "gpu", &[]);
}

fn each_floor_counts_and_an_older_index_still_works(client: Client) {
    let project = released(client);
    let fetch = format!("{FETCH} --variant gpu,cpu");
    edit(&project, |gpu| drop(gpu.as_object_mut().unwrap().remove("system_libraries")));
    for (kind, floor, said) in [
        ("glibc", "2.999", "needs glibc 2.999, and this host has 2."),
        ("glibcxx", "3.4.99", "needs GLIBCXX_3.4.99, and /"),
        ("cxxabi", "1.3.99", "needs CXXABI_1.3.99, and /"),
        ("libgcc", "99.0.0", "needs GCC_99.0.0, and /"),
    ] {
        edit(&project, |gpu| gpu["floors"] = json!({ kind: floor }));
        takes(&project, &fetch, "cpu", &[said]);
    }
    edit(&project, |gpu| {
        gpu["floors"] = json!({ "glibc": "2.9", "glibcxx": "3.4.9", "cpu": "x86-64-v2", "of-the-future": "9" });
    });
    takes(&project, &fetch, "gpu", &["the index does not say which libraries gpu needs"]);
}

fn another_target_gets_a_variant_that_needs_no_system_library(client: Client) {
    let project = released(client);
    let index = project.read("dist/index.json");
    let target = &project.json_file("dist/index.json")["archives"][0]["target"];
    project.write("dist/index.json", index.replace(&target.to_string(), r#""riscv64-linux-musl""#));
    let fetch = format!("LD_LIBRARY_PATH=gpu:driver {FETCH} --target riscv64gc-unknown-linux-musl --variant gpu,cpu");
    takes(&project, &fetch, "cpu", &["needs libgpu.so.1, which the target may lack"]);
}

fn an_old_libstdcxx_is_told(client: Client) {
    let project = client.of(Project::demo());
    project.write("new.map", "GLIBCXX_3.4.99 { global: *; };");
    let as_libstdcxx = "-nostdlib -Wl,-soname,libstdc++.so.6,--version-script=new.map";
    project.library("new/libstdc++.so.6", "int from_the_future(void) { return 42; }", as_libstdcxx);
    let source = "int from_the_future(void); int demo(void) { return from_the_future(); }";
    project.library("libdemo.so", source, "new/libstdc++.so.6").configure(r#"findings.allow = ["undefined-symbol"]"#);
    project.ok("sdkpack pack --no-check && sdkpack release dist");

    // A program can bring a newer one. A NIF cannot, since the VM has loaded its own.
    let told = project.fails(FETCH, if client == Client::Elixir { 1 } else { 0 });
    told.says(&["host-too-old", "needs GLIBCXX_3.4.99", "libstdc++.so.6 has 3.4."]);
    if client == Client::Command {
        assert_eq!(project.json(FETCH)["findings"][0]["code"], "host-too-old");
        project.ok(&format!("LD_LIBRARY_PATH=new {FETCH}")).never_says(&["warning"]);
    }
}
