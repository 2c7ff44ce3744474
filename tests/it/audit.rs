//! The audit, the requirements and the provenance. All of it holds with `--no-check`.

mod floors;
mod hazards;
mod state;
mod systems;

use serde_json::json;

use crate::support::{Project, column};

const PACK: &str = "sdkpack pack --no-check";
const STRINGS: &str =
    "#include <string>\nnamespace demo { std::string Name(const std::string& text) { return text + \"!\"; } }";

#[test]
fn a_floor_names_the_symbols_that_raise_it() {
    let project = Project::demo();
    project.library(
        "libdemo.so",
        "#include <sys/random.h>\nint demo(void) { char c; return getrandom(&c, 1, 0); }",
        "",
    );
    project.pack("--no-check --set require.glibc=2.25");
    assert_eq!(
        project.json_file("../sdk/sdkpack.json")["floors"]["glibc"],
        json!({"version": "2.25", "symbols": ["getrandom"]})
    );
    project.fails(&format!("{PACK} --set require.glibc=2.9"), 1).shows_finding("requirement");
}

#[test]
fn the_old_string_abi_reaches_the_consumer_by_itself() {
    let project = Project::demo();
    project.write("api.h", "#include <string>\nnamespace demo { std::string Name(const std::string&); }\n");
    project
        .write("smoke.cc", "#include <api.h>\nint main() { return demo::Name(\"a\") != \"a!\"; }")
        .configure("consumer.std = \"c++17\"\ncheck.programs = [\"smoke.cc\"]");
    for (value, abi, defines) in [(1, "cxx11", json!([])), (0, "old", json!(["_GLIBCXX_USE_CXX11_ABI=0"]))] {
        project.build("c++ -shared", "libdemo.so", STRINGS, &format!("-D_GLIBCXX_USE_CXX11_ABI={value}")).pack("");
        let metadata = project.json_file("../sdk/sdkpack.json");
        assert_eq!(
            (&metadata["abi"], &metadata["flags"]["defines"]),
            (&json!({"cxx_library": "libstdc++", "string_abi": abi}), &defines)
        );
    }
    project.fails(&format!("{PACK} --set require.cxx11-abi=true"), 1).says(&["uses the old string ABI"]);
    project
        .fails(&format!(r#"{PACK} --set 'consumer.defines=["_GLIBCXX_USE_CXX11_ABI=1"]'"#), 1)
        .shows_finding("abi-mismatch");
}

#[test]
fn undefined_symbols_need_a_supplier() {
    let project = Project::demo();
    let source = "namespace gone { int Lost(int); }\nextern \"C\" { int enif_alloc(); __attribute__((weak)) int maybe(); int demo() { return maybe ? gone::Lost(enif_alloc()) : 42; } }";
    project.build("c++ -shared", "libdemo.so", source, "");
    project.fails(PACK, 1).shows_finding("undefined-symbol").never_says(&["maybe"]);
    project
        .configure("library.host-symbols = [\"enif_*\", \"gone::*\"]\ncheck.programs = [\"smoke.c\"]")
        .pack("")
        .says(&["passed   run"]);
}

#[test]
fn each_requirement_can_fail_the_pack() {
    let project = Project::demo();
    project.build("c++ -shared", "libdemo.so", STRINGS, "");
    project.configure(r#"require.exports = ["demo::Name", "demo::*", "_ZN4demo*"]"#).pack("--no-check");
    for (line, message) in [
        (r#"require.exports = ["demo::Other*"]"#, "no export matches \"demo::Other*\""),
        (r#"require.glibcxx = "3.4""#, "needs glibcxx 3.4."),
        (r#"require.max-size = "1kB""#, "`require.max-size` is 1.0 kB"),
        (r#"require.debug-info = true"#, "without debug info"),
        (r#"require.revision = "abcdef0""#, "no files that git tracks"),
    ] {
        project.configure(line).fails(PACK, 1).says(&[message]);
    }
    project.configure(r#"package.target = "riscv64-linux-gnu""#).fails(PACK, 1).shows_finding("wrong-target");
    assert!(project.files("dist").is_empty());
}

#[test]
fn hazards_are_warnings_that_are_recorded_and_can_be_allowed() {
    let project = Project::demo();
    let source = "namespace absl { inline namespace lts_20240116 { void A() {} void B() {} } } namespace llvm { void C() {} }\n\
                  __thread int slot; int* Slot() { return &slot; }\nasm(\".text\\n.balign 8\\n.quad _Z4Slotv\");";
    project.build("c++ -shared", "libdemo.so", source, "-ftls-model=initial-exec -Wl,-z,execstack,-z,notext");
    let packed = project.pack("--no-check");
    packed.says(&["Abseil: 2 symbols, in the inline namespace lts_20240116", "LLVM: 1 symbol"]);
    packed.shows_finding("executable-stack").shows_finding("text-relocations").shows_finding("static-tls");
    let expected = ["executable-stack", "text-relocations", "static-tls", "exported-copy"];
    assert_eq!(column(&project.json_file("../sdk/sdkpack.json")["audit"], "code"), expected);
    assert_eq!(column(&project.json("sdkpack verify --no-check ../dist/*.gz")["findings"], "code"), expected);
    project.configure(&format!("findings.allow = {expected:?}")).pack("--no-check").never_says(&["warning"]);
}

#[test]
#[ignore = "needs g++-aarch64-linux-gnu"]
fn small_pages_and_static_tls_on_aarch64_are_warnings() {
    let project = Project::demo();
    project
        .build(
            "aarch64-linux-gnu-gcc -shared",
            "libdemo.so",
            "__thread int slot; int demo(void) { return slot; }",
            "-ftls-model=initial-exec -Wl,-z,max-page-size=4096",
        )
        .pack("--no-check")
        .shows_finding("page-alignment")
        .says(&["static-tls"]);
}

#[test]
#[ignore = "needs Clang and libc++"]
fn libcxx_is_told_from_libstdcxx() {
    let project = Project::demo();
    project.build("clang++ -stdlib=libc++ -shared", "libdemo.so", STRINGS, "");
    project.configure(r#"library.system = ["libc++*", "libunwind*"]"#).pack("--no-check");
    assert_eq!(project.json_file("../sdk/sdkpack.json")["abi"], json!({"cxx_library": "libc++", "string_abi": null}));
}

#[test]
#[ignore = "needs git"]
fn provenance_has_the_commit_and_the_patches_but_no_path() {
    let project = Project::demo();
    let commit = project.out("git init -q && git add api.h && git -c user.name=t -c user.email=t@example.com commit -qm one && git rev-parse HEAD");
    let provenance = |flags: &str| {
        project.pack(&format!("--no-check {flags}"));
        project.json_file("../sdk/sdkpack.json")["provenance"].clone()
    };
    let clean = provenance(&format!("--set require.revision={}", &commit[..7]));
    assert_eq!((&clean["revision"], &clean["local_changes"]), (&json!(commit), &json!(null)));
    assert!(!clean["compilers"].as_array().unwrap().is_empty());
    project.fails("grep -r sdkpack-test- ../sdk", 1);
    project.fails(&format!("{PACK} --set require.revision=0000000"), 1).says(&[&commit]);

    project.write("api.h", "// one patch\n");
    let patched = provenance("")["local_changes"].clone();
    project.write("api.h", "// another\n");
    assert!(patched.is_string() && patched != provenance("")["local_changes"]);
    project.ok("mkdir untracked && cp api.h libdemo.so untracked");
    assert_eq!(provenance("--root untracked")["revision"], json!(null));
}

#[test]
fn a_symbol_of_another_version_is_no_supplier() {
    let project = Project::demo();
    let dependency = |version: &str| {
        project.write("dep.map", format!("{version} {{ global: dep; }};"));
        project.library("libdep.so", "int dep(void) { return 42; }", "-Wl,--version-script=dep.map");
    };
    dependency("V2");
    project.library("libdemo.so", "int dep(void); int demo(void) { return dep(); }", "-L. -ldep").pack("--no-check");
    dependency("V1");
    project.fails(PACK, 1).says(&["undefined-symbol", "dep@V2"]);
    project.library("libdemo.so", "int dep(void); int demo(void) { return dep(); }", "-L. -ldep");
    project.fails(&format!("sdkpack diff --check ../dist/*.gz $({PACK})"), 1).says(&["Exports removed", "dep@V2"]);
}

#[test]
fn a_needed_library_counts_for_the_string_abi() {
    let project = Project::demo();
    project.build("c++ -shared", "libutil.so.2", STRINGS, "-D_GLIBCXX_USE_CXX11_ABI=0 -Wl,-soname,libutil.so.2");
    project.library("libdemo.so", "int demo;", "-Wl,--no-as-needed libutil.so.2").pack("--no-check");
    assert_eq!(project.json_file("../sdk/sdkpack.json")["flags"]["defines"], json!(["_GLIBCXX_USE_CXX11_ABI=0"]));
    project.build("c++ -shared", "libdemo.so", STRINGS, "-Wl,--no-as-needed libutil.so.2");
    project.fails(&format!("{PACK} --set require.cxx11-abi=true"), 1).says(&["libutil.so.2 uses the old string ABI"]);
}

#[test]
fn exports_match_templates_and_operators_by_name() {
    let project = Project::demo();
    let source = "namespace n { template <class T> T Twice(T t) { return t; } template int Twice(int); struct S { void operator()(); }; void S::operator()() {} }";
    project
        .build("c++ -shared", "libdemo.so", source, "")
        .pack(r#"--no-check --set 'require.exports=["n::Twice<int>", "n::S::operator()"]'"#);
    project.fails(&format!(r#"{PACK} --set 'require.exports=["n::Twice<char>"]'"#), 1);
}

#[test]
fn a_skeleton_is_no_debug_info() {
    let project = Project::demo();
    for version in [4, 5] {
        project.library("libdemo.so", "int demo(void) { return 42; }", &format!("-gdwarf-{version} -gsplit-dwarf"));
        let refused = project.fails(&format!("{PACK} --set require.debug-info=true"), 1);
        refused.shows_finding("incomplete-debug-info").says(&["requirement"]);
        project
            .library("libdemo.so", "int demo(void) { return 42; }", &format!("-gdwarf-{version}"))
            .pack("--no-check --set require.debug-info=true");
    }
}
