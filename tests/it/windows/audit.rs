//! Which DLLs ship, and what the audit says of them.

use serde_json::json;

use super::{DEMO, GXX, configure, mingw_dll, msvc_dll, project, stub_import_library};
use crate::support::column;

const PACK: &str = "sdkpack pack --no-check --out ../dist";
const DEP: &str = "__declspec(dllexport) int dep(void) { return 42; }";
const USES_DEP: &str = "int dep(void); __declspec(dllexport) int demo(void) { return dep(); }";

#[test]
#[ignore = "needs LLVM"]
fn needed_delayed_and_forwarded_dlls_ship_whatever_their_case() {
    let project = project();
    for (file, import, name) in
        [("a/dep.dll", "DEP.DLL", "dep"), ("late.dll", "Late.dll", "late"), ("b/Far.DLL", "far.dll", "far")]
    {
        msvc_dll(&project, "x86_64", file, &DEP.replace("dep", name), "/implib:../unused.lib");
        stub_import_library(&project, &format!("../{name}.lib"), import, name);
    }
    // Microsoft's runtime is the consumer's, even where the tree has a copy.
    project.ok("cp late.dll vcruntime140.dll");
    stub_import_library(&project, "../runtime.lib", "VCRUNTIME140.dll", "in_runtime");
    stub_import_library(&project, "../ucrt.lib", "api-ms-win-crt-heap-l1-1-0.dll", "in_ucrt");
    let source = "int dep(void), late(void), in_runtime(void), in_ucrt(void); void __delayLoadHelper2(void) {}
        __declspec(dllexport) int demo(void) { return dep() + late() + in_runtime() + in_ucrt(); }";
    let flags = "../dep.lib ../late.lib ../runtime.lib ../ucrt.lib /delayload:Late.dll /export:near=far.far /debug";
    msvc_dll(&project, "x86_64", "demo.dll", source, flags);

    project.pack("--no-check").never_says(&["error"]);
    assert_eq!(
        project.listing("../sdk/bin").to_lowercase().split(' ').collect::<std::collections::BTreeSet<_>>(),
        ["demo.dll", "dep.dll", "far.dll", "late.dll"].into()
    );
    assert_eq!(project.out("find ../sdk -type l"), "");
    let metadata = project.json_file("../sdk/sdkpack.json");
    assert_eq!(metadata["target"], "x86_64-windows-msvc");
    assert_eq!(metadata["floors"]["vcruntime"]["version"], "14.0");
    let dll = &metadata["libraries"][0]["dll"];
    assert_eq!((&dll["c_runtime"], &dll["delay_loaded"]), (&json!("ucrt"), &json!(["Late.dll"])));
    project.ok("sdkpack verify --no-check ../dist/*.tar.gz");
}

#[test]
#[ignore = "needs MinGW"]
fn the_trees_copy_of_a_dll_of_windows_ships_if_a_program_can_load_it() {
    let project = project();
    mingw_dll(&project, "third_party/DirectML.dll", DEP, "");
    mingw_dll(&project, "demo.dll", USES_DEP, "third_party/DirectML.dll");
    project.ok("cp third_party/DirectML.dll kernel32.dll");
    project.pack("--no-check");
    assert_eq!(project.listing("../sdk/bin"), "DirectML.dll demo.dll");
    configure(&project, "input.exclude = ['third_party']").pack("--no-check");
    assert_eq!(project.listing("../sdk/bin"), "demo.dll");
}

#[test]
#[ignore = "needs MinGW and LLVM"]
fn a_missing_dll_is_named_and_can_be_declared() {
    let project = project();
    stub_import_library(&project, "../dep.lib", "NVCUDA.dll", "dep");
    mingw_dll(&project, "demo.dll", USES_DEP, "../dep.lib");
    let run = project.fails(PACK, 1);
    run.says(&["missing-library", "system = [\"NVCUDA.dll\"]"]).never_says(&["KERNEL32", "msvcrt"]);
    for spelling in ["NVCUDA.dll", "nvcuda.dll"] {
        configure(&project, &format!("library.system = [\"{spelling}\"]")).pack("--no-check");
    }
}

#[test]
#[ignore = "needs MinGW and LLVM"]
fn an_import_that_a_bundled_dll_lacks_is_named() {
    let project = project();
    project.write("../dep.def", "EXPORTS\ndep @3\n");
    mingw_dll(&project, "dep.dll", DEP, "../dep.def");
    // `elsewhere` is in the SDK, but not in the DLL that the import names.
    stub_import_library(&project, "../dep.lib", "dep.dll", "dep @3 NONAME\nelsewhere\nnumbered @4 NONAME");
    let source = "int dep(void), elsewhere(void), numbered(void);
        __declspec(dllexport) int demo(void) { return dep() + elsewhere() + numbered(); }";
    mingw_dll(&project, "demo.dll", source, "../dep.lib");
    mingw_dll(&project, "other.dll", &DEP.replace("dep", "elsewhere"), "");
    configure(&project, "library.link-also = [\"other.dll\"]");
    let findings = &project.fails(&format!("{PACK} --json"), 1).json()["findings"];
    assert_eq!(column(findings, "message"), ["demo.dll imports 2 symbols that dep.dll lacks"]);
    assert_eq!(findings[0]["notes"], json!(["#4", "elsewhere"]));
}

#[test]
#[ignore = "needs LLVM"]
fn the_debug_runtime_is_a_warning() {
    let project = project();
    stub_import_library(&project, "../dep.lib", "VCRUNTIME140D.dll", "dep");
    msvc_dll(&project, "x86_64", "demo.dll", USES_DEP, "../dep.lib /debug");
    project.pack("--no-check").shows_finding("debug-runtime");
    assert_eq!(project.json_file("../sdk/sdkpack.json")["libraries"][0]["dll"]["debug_runtime"], true);
}

#[test]
#[ignore = "needs MinGW"]
fn paths_that_windows_cannot_hold_are_a_warning() {
    let project = project();
    mingw_dll(&project, "demo.dll", DEMO, "");
    for header in ["aux.h", "auxiliary.h", "com1/port.h", "dot./a.h", "what?.h", &format!("{}.h", "long".repeat(50))] {
        project.write(&format!("more/{header}"), "");
    }
    configure(&project, "headers.public = [\"api.h\", \"more/**\"]").pack("--no-check").shows_finding("windows-path");
    project.ok("sdkpack verify --no-check ../dist/*.tar.gz").says(&["windows-path"]);
}

#[test]
#[ignore = "needs MinGW"]
fn only_a_c_dll_may_be_packed_for_the_other_compiler() {
    let project = project();
    configure(&project, "package.target = \"x86_64-windows-msvc\"");
    mingw_dll(&project, "demo.dll", DEMO, "");
    project.pack("--no-check").says(&["x86_64-windows-msvc.tar.gz"]);
    project.build(&format!("{GXX} -shared"), "demo.dll", DEMO, "");
    project.fails(PACK, 1).says(&["wrong-target", "exports C++ for x86_64-windows-gnu"]);
}

#[test]
#[ignore = "needs MinGW and LLVM"]
fn other_pe_files_are_refused_by_what_they_are() {
    let project = project();
    project.build(super::GCC, "demo.dll", "int main(void) { return 0; }", "");
    project.fails(PACK, 1).says(&["is an executable"]);
    msvc_dll(&project, "i686", "demo.dll", DEMO, "");
    project.fails(PACK, 1).says(&["neither x86_64 nor aarch64"]);
    mingw_dll(&project, "../whole.dll", DEMO, "");
    project.fails(&format!("head -c 3000 ../whole.dll > demo.dll && {PACK}"), 1).says(&["truncated or damaged"]);
}

#[test]
#[ignore = "needs MinGW and LLVM"]
fn a_program_among_the_data_must_have_its_dlls() {
    let project = project();
    mingw_dll(&project, "demo.dll", DEMO, "");
    stub_import_library(&project, "../dep.lib", "Dep.dll", "dep");
    let source = "int demo(void), dep(void); int main(void) { return demo() + dep(); }";
    project.build(super::GCC, "tool.exe", source, "demo.dll ../dep.lib");
    let run = configure(&project, "data.bin = ['tool.exe']").fails(PACK, 1);
    run.says(&["bin/tool.exe of [data] needs Dep.dll"]).never_says(&["needs demo.dll"]);
    mingw_dll(&project, "dep.dll", DEP, "");
    configure(&project, "data.bin = ['tool.exe']\nlibrary.also = ['dep.dll']").pack("--no-check");
}
