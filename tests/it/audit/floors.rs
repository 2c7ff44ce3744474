//! Floors that come from imports without a version, held against the loader of an old glibc.

use serde_json::{Value, json};

use super::PACK;
use crate::support::Project;

const CALLS_GETTID: &str = "int gettid(void); int demo(void) { return gettid() ? 42 : 0; }";

fn glibc_floor(project: &Project) -> Value {
    project.pack("--no-check");
    project.json_file("../sdk/sdkpack.json")["floors"]["glibc"].clone()
}

#[test]
fn an_import_without_a_version_counts() {
    let project = Project::demo();
    project.library("libdemo.so", CALLS_GETTID, "-nostdlib");
    assert_eq!(glibc_floor(&project), json!({"version": "2.30", "symbols": ["gettid"]}));
    assert_eq!(project.json("sdkpack inspect ../dist/*.gz")["floors"]["glibc"]["version"], "2.30");
    project.fails(&format!("{PACK} --set require.glibc=2.17"), 1).says(&["gettid needs 2.30"]);
}

#[test]
fn it_does_not_count_if_it_is_weak_or_has_another_supplier() {
    let project = Project::demo();
    project.library("libdemo.so", &format!("__attribute__((weak)) {CALLS_GETTID}"), "-nostdlib");
    assert_eq!(glibc_floor(&project), Value::Null);
    project.library("libdemo.so", CALLS_GETTID, "-nostdlib").configure(r#"library.host-symbols = ["gettid"]"#);
    assert_eq!(glibc_floor(&project), Value::Null);
    project.library("libcompat.so", "int gettid(void) { return 1; }", "-nostdlib");
    project.library("libdemo.so", CALLS_GETTID, "-nostdlib -L. -lcompat").configure("");
    assert_eq!(glibc_floor(&project), Value::Null);
}

/// The manual's recipe.
#[test]
#[ignore = "needs conda-forge's g++ and sysroot for glibc 2.17"]
fn the_check_runs_under_an_old_loader_which_agrees_with_the_floor() {
    let prefix = std::env::var("OLD_GLIBC").unwrap();
    let compiler = format!("{prefix}/bin/x86_64-conda-linux-gnu-g++");
    let system = format!("{prefix}/x86_64-conda-linux-gnu/sysroot/lib64");
    let project = Project::demo();
    project.write("api.h", "#include <string>\nstd::string demo();\n");
    project.write("smoke.cc", "#include <api.h>\nint main() { return demo() != \"42\"; }\n");
    let settings = "consumer.std = \"c++17\"\ncheck.programs = [\"smoke.cc\"]";
    let under_old_loader = format!(
        r#"{settings}
check.compilers = ["{compiler}"]
check.runner = ["{system}/ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", "{system}:{prefix}/lib"]"#
    );
    let source = "#include <pthread.h>\n#include <string>\n\
        std::string demo() { pthread_t t; pthread_create(&t, 0, [](void* p) { return p; }, 0); pthread_join(t, 0); return \"42\"; }";

    project.build(&format!("{compiler} -shared"), "libdemo.so", source, "-pthread").configure(&under_old_loader);
    project.pack("--set require.glibc=2.17").says(&["passed   load", "passed   run"]);

    // Linked without -pthread, it passes on this host, where libc has the threads.
    project.build(&format!("{compiler} -shared"), "libdemo.so", source, "");
    project.fails("sdkpack pack", 1).says(&["pthread_create"]);
    project.configure(settings).pack("").says(&["passed   load", "passed   run"]);
    let too_new = project.fails(&format!("{PACK} --set require.glibc=2.17"), 1);
    too_new.says(&["pthread_create (with no link to libpthread.so.0) needs 2.34"]);
}
