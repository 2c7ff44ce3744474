//! ELF repair and symbols, held against the loader, binutils and gdb.

mod bundle;
mod in_place;
mod process;

use crate::support::Project;

const DEPENDENCY: &str = r#"#include <stdexcept>
extern "C" { int lib = 2; void fail() { throw std::runtime_error("thrown"); } }"#;
const LIBRARY: &str = r#"#include <string>
extern "C" { extern int lib; void fail(); }
static int numbers[] = {40, 1};
static int* pointers[] = {numbers, numbers + 1, numbers};
thread_local int calls;
extern "C" int demo(int at) { std::string cleanup(99, 'x'); if (calls++) fail(); return *pointers[at] + lib; }"#;
const PROGRAM: &str = r#"#include <stdexcept>
#include <string>
extern "C" int demo(int);
int main() { if (demo(0) != 42) return 1; try { demo(0); } catch (const std::runtime_error& e) { return e.what() != std::string("thrown"); } return 2; }"#;

/// Builds as Bazel would, packs, deletes the build, and runs a program before and after each of `strips`.
fn prove(compiler: &str, flags: &str, runner: &str, strips: &[&str]) {
    let project = Project::demo();
    let shared = format!("{compiler} -shared -g");
    project
        .write("../dep.map", "DEP_1 { global: *; };")
        .write("../demo.map", "DEMO_1 { global: demo; local: *; };")
        .write("../main.cc", PROGRAM);
    project.ok(&format!("{compiler} -c ../main.cc -o ../main.o"));
    for case in 0..8 {
        let [soname, runpath, versions] = [1, 2, 4].map(|bit| case & bit != 0);
        let only = |wanted: bool, flag: &'static str| if wanted { flag } else { "" };
        let dependency_flags = format!("{flags} {}", only(versions, "-Wl,--version-script=../dep.map"));
        project.build(&shared, "_solib/lib/libexternal_Sdep_Slibdep.so", DEPENDENCY, &dependency_flags);
        let own = [
            only(soname, "-Wl,-soname,libdemo.so.1"),
            only(runpath, "'-Wl,-rpath,$ORIGIN/_solib/lib'"),
            only(versions, "-Wl,--version-script=../demo.map"),
        ];
        project.build(
            &shared,
            "libdemo.so",
            LIBRARY,
            &format!("{flags} {} -L_solib/lib -lexternal_Sdep_Slibdep", own.join(" ")),
        );
        project.pack(&format!("--no-check --no-cache --set library.symbols={}", ["keep", "strip", "split"][case % 3]));
        let context = format!("# {compiler} {flags} case {case}");
        let dynamic = project.ok(&format!("rm -r _solib libdemo.so; readelf -dVlW ../sdk/lib/libdemo.so {context}"));
        dynamic
            .says(&["Library soname: [libdemo.so", "Library runpath: [$ORIGIN]", "[libdep-in-demo.so]"])
            .never_says(&["_solib", "_Sdep", "Warning", "Error"]);
        project.ok(&format!(
            "{compiler} ../main.o -o ../program -L../sdk/lib -ldemo '-Wl,-rpath,$ORIGIN/sdk/lib' {context}"
        ));
        project.ok(&format!("LD_BIND_NOW=1 {runner} ../program {context}"));
        for strip in strips {
            let stripped = format!(
                "rm -rf ../copy; mkdir ../copy; cp -R ../program ../sdk ../copy; {strip} ../copy/sdk/lib/lib{{demo,dep}}.so"
            );
            project
                .ok(&format!("{stripped}; LD_BIND_NOW=1 {runner} ../copy/program {context}"))
                .never_says(&["warning"]);
        }
    }
}

#[test]
fn the_default_linkers_output_is_repaired() {
    prove("c++", "", "", &["strip"]);
}

macro_rules! matrix {
    ($($name:ident: $flags:literal,)*) => {$(
        #[test]
        #[ignore = "needs gold, lld and llvm-strip"]
        fn $name() {
            prove("g++", $flags, "", &["strip", "llvm-strip"]);
        }
    )*};
}

matrix! {
    bfd: "-fuse-ld=bfd -Wl,--disable-new-dtags,--spare-dynamic-tags=1,--hash-style=both",
    bfd_with_relr: "-fuse-ld=bfd -Wl,-z,pack-relative-relocs",
    gold: "-fuse-ld=gold",
    lld: "-fuse-ld=lld",
    lld_with_relr: "-fuse-ld=lld -Wl,-z,pack-relative-relocs,-z,now",
}

#[test]
#[ignore = "needs g++-aarch64-linux-gnu, qemu-user, lld and llvm-strip"]
fn aarch64_with_large_pages() {
    for linker in ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld -B$(dirname $(command -v ld.lld))"] {
        let flags = format!("{linker} -Wl,-z,max-page-size=65536");
        prove(
            "aarch64-linux-gnu-g++",
            &flags,
            "qemu-aarch64 -L /usr/aarch64-linux-gnu",
            &["aarch64-linux-gnu-strip", "llvm-strip"],
        );
    }
}

#[test]
fn a_runpath_that_holds_a_symbols_name_is_not_overwritten() {
    let project = Project::demo();
    project.library("libdemo.so", "int lib = 42; int demo(void) { return lib; }", "-Wl,-rpath,/a/long/way/to/lib");
    project.configure("check.programs = [\"smoke.c\"]\nlibrary.runpath = [\"/opt/rocm/lib\"]").pack("");
    project
        .ok("readelf -d ../sdk/lib/libdemo.so; nm -D ../sdk/lib/libdemo.so")
        .says(&["[$ORIGIN:/opt/rocm/lib]", " D lib\n"]);
}

#[test]
fn needs_are_bundled_transitively_and_plugins_too() {
    let project = Project::demo();
    project
        .library("deep/libb.so.2.1", "int b(void) { return 40; }", "-Wl,-soname,libb.so.2")
        .ok("ln -s libb.so.2.1 deep/libb.so.2");
    project.library("mid/liba.so", "int b(void); int a(void) { return b() + 1; }", "deep/libb.so.2");
    project.library("libdemo.so", "int a(void); int demo(void) { return a() + 1; }", "-Lmid -la");
    project.library("libplug.so", "int demo(void); int plug(void) { return demo(); }", "");
    project.write("smoke.c", "int demo(void), b(void); int main(void) { return demo() != b() + 2; }");
    project
        .configure("library.link-name = \"all\"\nlibrary.also = [\"libplug.so\"]\ncheck.programs = [\"smoke.c\"]")
        .pack("");
    let libraries: Vec<String> = project.files("../sdk/lib").into_iter().filter(|name| !name.contains('/')).collect();
    assert_eq!(
        libraries.join(" "),
        "liba-in-demo.so liba.so liball.so libb-in-demo.so.2 libb.so.2 libb.so.2.1 libdemo.so libplug-in-demo.so libplug.so"
    );
    project.ok("rm -r deep mid *.so; cc smoke.c -L../sdk/lib -lall -Wl,-rpath,$PWD/../sdk/lib && ./a.out");
}

#[test]
fn what_is_not_a_library_is_named() {
    let project = Project::demo();
    project.ok("mv libdemo.so good.so; echo 'int main(void) { return 0; }' > x.c; cc -c x.c");
    for (make, message) in [
        ("head -c 9000 good.so > libdemo.so", "truncated or damaged"),
        ("ar rc libdemo.so x.o", "a static archive"),
        ("cc x.o -o libdemo.so", "an executable"),
        ("cp x.o libdemo.so", "an object file"),
        ("printf 'MZ\\220\\0' > libdemo.so", "a Windows DLL"),
        ("echo 'INPUT(good.so)' > libdemo.so", "a linker script"),
        ("touch libdemo.so", "an empty file"),
    ] {
        project.fails(&format!("rm -f libdemo.so; {make}; sdkpack pack"), 1).says(&["libdemo.so is", message]);
    }
    project.fails("sdkpack pack", 1).shows_finding("bad-library");
}

fn with_debug_info() -> Project {
    let project = Project::demo();
    project.library(
        "libdemo.so",
        "static int hidden(void) {\n  return 42;\n}\nint demo(void) { return hidden(); }",
        "-g",
    );
    project
}

#[test]
fn inspect_tells_the_truth_about_each_symbols_mode() {
    let project = with_debug_info();
    for (mode, kept, archives) in [("keep", true, 1), ("strip", false, 1), ("split", false, 2)] {
        let packed = project.pack(&format!("--set library.symbols={mode}"));
        assert_eq!(packed.stdout.lines().count(), archives);
        let library =
            &project.json(&format!("sdkpack inspect {}", packed.stdout.lines().next().unwrap()))["libraries"][0];
        let sections = project.out("readelf -SW ../sdk/lib/libdemo.so");
        assert_eq!(
            [
                library["symbol_table"] == true,
                library["debug_info"] == true,
                sections.contains(".symtab"),
                sections.contains(".debug_info")
            ],
            [kept; 4]
        );
    }
    project.ok("strip libdemo.so");
    project.pack("--no-check").shows_finding("already-stripped");
    project.configure(r#"library.symbols = "strip""#).pack("--no-check").never_says(&["already-stripped"]);
}

#[test]
fn a_library_with_symbols_is_not_called_stripped() {
    Project::demo().pack("--no-check --set library.symbols=split").never_says(&["already-stripped"]);
}

#[test]
#[ignore = "needs gdb"]
fn gdb_finds_split_debug_info_by_itself() {
    let project = with_debug_info();
    project.pack("--set library.symbols=split --set require.debug-info=true");
    project.ok("rm libdemo.so; cc smoke.c -I../sdk/include -L../sdk/lib -ldemo -Wl,-rpath,$PWD/../sdk/lib");
    let gdb = "gdb -nx -batch -ex 'set breakpoint pending on' -ex 'break hidden' -ex run ./a.out";
    project.ok(gdb).never_says(&["source.c"]);
    project
        .ok(&format!("tar xf ../dist/*.debug.tar.gz -C ../sdk --strip-components=1; {gdb}"))
        .says(&["hidden () at ../source.c:2", "return 42;"]);
}

#[test]
fn a_system_library_loses_its_build_path() {
    let project = Project::demo();
    project.library("../gpu/libdriver.so", "int launch(void) { return 42; }", "");
    project.library("libdemo.so", "int launch(void); int demo(void) { return launch(); }", "$PWD/../gpu/libdriver.so");
    project
        .configure("library.system = [\"libdriver.so\"]\ncheck.flags = [\"-L../gpu\"]")
        .pack("")
        .says(&["passed   load"]);
    project.ok("readelf -d ../sdk/lib/libdemo.so").says(&["[libdriver.so]"]);
    project.fails("grep -r sdkpack-test- ../sdk", 1);
}

#[test]
fn a_link_name_that_differs_from_the_file_only_in_case_is_refused() {
    let project = Project::demo();
    project.configure("library.link-name = 'DEMO'").fails("sdkpack pack --no-check", 2).says(&["would clash with"]);
}
