//! Libraries that are fitted after their link, held against the loader, the linkers and strip.

use crate::support::Project;

const FITTED: &str = "library.exports = \"headers\"";
/// Another release of the same code, as a process may hold one.
const STRANGER: &str = "int edition() { return 14; } int secret_sum(int, int) { return 0; } int secret_rate = 0;";

struct Toolchain<'a> {
    compiler: &'a str,
    /// How the libraries are linked.
    flags: &'a str,
    /// Each way in which a consumer links.
    linkers: &'a [&'a str],
    /// Sets variables for a program, and runs it.
    runner: &'a str,
    strips: &'a [&'a str],
}

const PLAIN: Toolchain = Toolchain { compiler: "c++", flags: "", linkers: &[""], runner: "env", strips: &["strip"] };

fn prove(Toolchain { compiler, flags, linkers, runner, strips }: Toolchain) {
    let project = Project::demo();
    project.write("../stranger.map", "STRANGER_14 { global: *; };").write("../own.map", "OWN_1 { global: *; };");
    project.build(
        &format!("{compiler} -shared"),
        "../libstranger.so",
        STRANGER,
        "-Wl,--version-script=../stranger.map",
    );
    project.ok(&format!(
        r#"cp "$REPO"/tests/it/elf/in_place/* .; {compiler} -fPIC -I. -c s*.cc; {compiler} -I. -c use.cc"#
    ));
    project.configure(&format!("{FITTED}\nconsumer.std = \"c++17\""));
    let own_versions = "-Wl,--version-script=../own.map";
    for (main_flags, sibling_flags, symbols) in
        [("", "", "keep"), (own_versions, "", "split"), ("", own_versions, "strip")]
    {
        let context = format!("# {compiler} {flags}: {symbols}");
        project.ok(&format!(
            "{compiler} -shared {flags} {sibling_flags} stock.o -o libstock.so
             {compiler} -shared {flags} {main_flags} shop.o -o libdemo.so -L. -lstock
             {compiler} use.o -o ../earlier -L. -ldemo -lstock '-Wl,-rpath,$ORIGIN/sdk/lib'"
        ));
        project.pack(&format!("--no-check --no-cache --set library.symbols={symbols}")).never_says(&["warning"]);
        let exports = project.ok(&format!("readelf --dyn-syms -W ../sdk/lib/lib{{demo,stock}}.so {context}"));
        exports.says(&["_ZN4shop8checkoutEv@@", "_Z7editionv@@"]);
        // The type info of `SecretTill` stays, since a header of the system may declare a class outside any namespace.
        exports.never_says(&["secret_", "_ZTV10SecretTill", "_ZNK10SecretTill", "unused_by_all"]);

        // Lazily and at once, since the loader binds a call in another way then.
        let run = |program: &str| {
            project.ok(&format!("{runner} LD_PRELOAD=../libstranger.so {program} {context}"));
            project.ok(&format!("{runner} LD_BIND_NOW=1 {program} {context}"));
        };
        run("../earlier");
        for strip in ["true"].iter().chain(strips) {
            let stripped = format!("rm -rf ../copy; cp -R ../sdk ../copy; {strip} ../copy/lib/lib{{demo,stock}}.so");
            let checked =
                project.ok(&format!("{stripped}; readelf -aW ../copy/lib/lib{{demo,stock}}.so >/dev/null {context}"));
            assert!(checked.stderr.is_empty(), "{checked}");
            for linker in linkers {
                let libraries = "-L../copy/lib -ldemo -lstock '-Wl,-rpath,$ORIGIN/copy/lib'";
                project
                    .ok(&format!("{compiler} {linker} use.o -o ../later -Wl,--fatal-warnings {libraries} {context}"));
                run("../later");
            }
        }
    }
}

#[test]
fn the_default_linkers_output_is_fitted() {
    prove(PLAIN);
}

#[test]
#[ignore = "needs gold, lld, mold and llvm-strip"]
fn every_linkers_output_is_fitted_and_every_linker_takes_it() {
    let linkers = ["-fuse-ld=bfd", "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold"];
    let strips = ["strip", "llvm-strip"];
    for flags in [
        "-fuse-ld=bfd -Wl,--hash-style=both,--spare-dynamic-tags=1,-z,pack-relative-relocs",
        "-fuse-ld=gold -Wl,--hash-style=sysv",
        "-fuse-ld=lld",
        "-fuse-ld=mold",
    ] {
        prove(Toolchain { flags, linkers: &linkers, strips: &strips, ..PLAIN });
    }
}

#[test]
#[ignore = "needs g++-aarch64-linux-gnu, qemu-user and llvm-strip"]
fn an_aarch64_library_is_fitted() {
    let runner = "qemu-aarch64 -L /usr/aarch64-linux-gnu -E";
    prove(Toolchain {
        compiler: "aarch64-linux-gnu-g++",
        runner,
        strips: &["aarch64-linux-gnu-strip", "llvm-strip"],
        ..PLAIN
    });
}

#[test]
#[ignore = "needs patchelf, gold, lld and llvm-strip"]
fn what_patchelf_has_edited_survives_renaming_fitting_and_strip() {
    let project = Project::demo();
    for linker in ["bfd", "gold", "lld"] {
        project.library("libdep.so", "int dep(void) { return 42; }", &format!("-fuse-ld={linker}"));
        project.library(
            "libdemo.so",
            "int dep(void); int demo(void) { return dep(); }",
            &format!("-fuse-ld={linker} -L. -ldep"),
        );
        // As auditwheel does.
        project.ok("mv libdep.so libdep-1a2b.so; patchelf --set-soname libdep-1a2b.so libdep-1a2b.so
            patchelf --replace-needed libdep.so libdep-1a2b.so libdemo.so; patchelf --set-rpath '$ORIGIN' libdemo.so");
        for exports in ["as-built", "headers"] {
            for strip in ["true", "strip", "llvm-strip"] {
                project.pack(&format!("--no-check --set library.exports={exports}"));
                project.ok(&format!(
                    "{strip} ../sdk/lib/lib{{demo,dep-1a2b}}.so
                     cc smoke.c -I. -L../sdk/lib -ldemo -Wl,-rpath,../sdk/lib; ./a.out # {linker} {exports}"
                ));
            }
        }
    }
}

#[test]
#[ignore = "needs musl-tools"]
fn musls_loader_takes_a_fitted_library() {
    let project = Project::demo();
    let source =
        "int base = 40; __thread int more = 2; int sum(void) { return base + more; } int demo(void) { return sum(); }";
    project.build("musl-gcc -shared", "libdemo.so", source, "").configure(FITTED).pack("--no-check");
    project.ok("nm -D ../sdk/lib/libdemo.so").never_says(&[" sum", " base", " more"]);
    project.ok("musl-gcc smoke.c -I. -L../sdk/lib -ldemo -Wl,-rpath,../sdk/lib && ./a.out");
}

fn exports(project: &Project, library: &str) -> String {
    project.out(&format!("nm -D --defined-only -j ../sdk/lib/{library} | sed 's/@@.*/@/' | LC_ALL=C sort | xargs"))
}

#[test]
fn an_allocator_gets_no_version_so_that_libc_uses_it_too() {
    let project = Project::demo();
    let source = "#include <string.h>\nstatic char heap[1 << 16], *top = heap;\n\
        void* malloc(size_t size) { return (top += size + 15 & ~15) - (size + 15 & ~15); }\nvoid free(void* block) {}\n\
        int demo(void) { char* copy = strdup(\"a\"); return copy >= heap && copy < top ? 42 : 0; }";
    project.library("libdemo.so", source, "-fno-builtin");
    project.configure(&format!("{FITTED}\ncheck.programs = [\"smoke.c\"]")).pack("").says(&["passed   run"]);
    assert_eq!(exports(&project, "libdemo.so"), "demo@ free malloc");
}

#[test]
fn a_plugin_keeps_its_c_names_and_a_library_that_keeps_its_name_keeps_all() {
    let project = Project::demo();
    project.library(
        "libgomp.so.1",
        "int one(void) { return 1; } int two(void) { return 2; }",
        "-Wl,-soname,libgomp.so.1",
    );
    let main =
        "int one(void); int asked_for, other; int for_plugins(void) { return one(); } int demo(void) { return 42; }";
    project.library("libdemo.so", main, "libgomp.so.1");
    let plugin = r#"extern "C" int for_plugins(); int inner() { return for_plugins(); } extern "C" int entry() { return inner(); }"#;
    project.build("c++ -shared", "libplug.so", plugin, "");
    project.configure(&format!(
        "{FITTED}\nlibrary.also = [\"libplug.so\"]\nlibrary.keep-exports = [\"asked_*\", \"absent\"]"
    ));
    project.pack("").says(&["passed   load", "\"absent\" matches no symbol"]).never_says(&["asked_*\" matches"]);
    assert_eq!(exports(&project, "libdemo.so"), "asked_for@ demo@ for_plugins@");
    assert_eq!(exports(&project, "libplug.so"), "entry@");
    assert_eq!(exports(&project, "libgomp.so.1"), "one two");
    project.ok("sdkpack plan").says(&["exports 3 of 4 symbols"]);
    project.ok("sdkpack why other").says(&["no shipped header has the name other"]);
}

#[test]
fn what_cannot_be_fitted_is_refused() {
    let project = Project::demo();
    let mut library = std::fs::read(project.path("libdemo.so")).unwrap();
    // e_shoff, and then e_shnum with e_shstrndx.
    library[40..48].fill(0);
    library[60..64].fill(0);
    project.write("libdemo.so", library).configure(FITTED);
    project.fails("sdkpack pack", 1).says(&["libdemo.so cannot be fitted", "no section headers"]);
}

#[test]
#[ignore = "needs Clang, lld and MinGW"]
fn other_formats_are_refused() {
    let project = Project::demo();
    let source = "int demo(void) { return 42; }";
    project.build("clang -target arm64-apple-macos11 -fuse-ld=lld -nostdlib -dynamiclib", "libdemo.dylib", source, "");
    project.build("x86_64-w64-mingw32-gcc-posix -shared", "demo.dll", source, "");
    for library in ["libdemo.dylib", "demo.dll"] {
        project.configure(&format!("{FITTED}\nlibrary.path = \"{library}\""));
        project.fails("sdkpack pack --no-check", 2).says(&["only a Linux library", "sdkpack exports"]);
    }
}
