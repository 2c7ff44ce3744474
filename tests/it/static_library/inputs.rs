//! Unusual objects and archives.

use super::{ARCHIVE, built, built_with};
use crate::support::Project;

const STATIC: &str = "library.kind = 'static'\nlibrary.path = 'libdemo.a'\ncheck.programs = ['smoke.c']";

fn of_c(source: &str, flags: &str) -> Project {
    let project = Project::demo();
    project.write("demo.c", source).configure(STATIC).ok(&format!("cc {flags} -c demo.c && ar rc libdemo.a demo.o"));
    project
}

#[test]
fn the_audit_agrees_with_the_linker_on_what_is_position_independent() {
    let sources = [
        "static int value = 42; int demo(void) { int* volatile at = &value; return *at; }",
        "static _Thread_local int value = 42; int demo(void) { return value++; }",
        "extern char** environ; int demo(void) { return environ ? 42 : 0; }",
        // This one becomes private, and then its own library may address it directly.
        "int value = 42; int demo(void) { return value++; }",
    ];
    let mut verdicts = std::collections::BTreeSet::new();
    for source in sources {
        for flags in ["-fno-pic", "-fPIE", "-fPIC"] {
            let project = of_c(source, flags);
            let said = project.pack("--no-check").stderr;
            let links = |flags: &str| {
                project.run(&format!("cc -fPIC -I. smoke.c {ARCHIVE} {flags} -Wl,-z,text")).code == Some(0)
            };
            let verdict = (links("-pie"), links("-shared"));
            assert_eq!((!said.contains("-no-pie"), !said.contains("not-pic")), verdict, "{flags} {source}\n{said}");
            verdicts.insert(verdict);
        }
    }
    assert!(verdicts.len() == 3 || !cfg!(target_arch = "x86_64"));
    of_c(sources[1], "-fPIE").pack("--no-check").shows_finding("not-pic");
}

#[test]
fn floors_come_from_the_imports_and_the_compiler() {
    let source = "#include <sys/random.h>\nint demo(void) { char byte; return 41 + getrandom(&byte, 1, 0); }";
    let project = of_c(source, "-fPIC");
    project.pack("");
    assert_eq!(project.json_file("../sdk/sdkpack.json")["floors"]["glibc"]["version"], "2.25");
    project.fails("sdkpack pack --set require.glibc=2.17", 1).says(&["getrandom needs 2.25"]);
    built().fails("sdkpack pack --no-check --set require.glibcxx=3.4.19", 1).says(&["objects from GCC"]);
}

#[test]
fn symbol_versions_and_repeated_names_do_no_harm() {
    let source = r#"int part(void); int old_demo(void) { return 1; } int new_demo(void) { return part(); }
        __asm__(".symver old_demo, demo@V1\n.symver new_demo, demo@@V2");"#;
    let project = of_c(source, "-fPIC");
    project.build("cc -c", "other/demo.o", "int part(void) { return 42; }", "");
    let program = "__attribute__((constructor)) static void start(void) {} int main(void) { return 1; }";
    project.build("cc -c", "tool/demo.o", program, "").write("notes.txt", "Not an object.");
    project.ok("ar q libdemo.a other/demo.o tool/demo.o notes.txt && ar s libdemo.a");
    project.pack("").says(&["passed   run smoke.c"]);
    assert_eq!(project.out(&format!("ar t {ARCHIVE} | xargs")), "demo.o 1-demo.o");
    project.ok(&format!("cc -shared -fPIC -I. smoke.c {ARCHIVE}"));
}

#[test]
fn a_registrar_is_left_out_only_if_it_repeats_one_that_is_linked() {
    let project = of_c("int base; int demo(void) { return base; }", "-fPIC");
    let registrar = "extern int base; int helper(void) { return 0; }\n\
        __attribute__((constructor)) static void start(void) { base += 42; }";
    project.build("cc -c", "test.o", "int helper(void) { return 1; } int main(void) { return 0; }", "");
    project.build("cc -c", "registrar.o", registrar, "").ok("ar q libdemo.a test.o registrar.o registrar.o");
    project.pack("").says(&["passed   run smoke.c"]);

    project.build("cc -c", "rival.o", &format!("{registrar} int more;"), "").ok("ar q libdemo.a rival.o");
    project.fails("sdkpack pack --no-check", 1).says(&["define 1 symbol twice", "helper: ", "libdemo.a(rival.o)"]);
}

#[test]
fn an_object_may_have_more_sections_than_a_symbol_can_count() {
    let variable = |index| {
        format!(".section .data.{index},\"awG\",%progbits,v{index},comdat\n.weak v{index}\nv{index}: .long 42\n")
    };
    let project = of_c("extern int v39999; int demo(void) { return v39999; }", "-fPIC");
    project.write("many.s", String::from_iter((0..40_000).map(variable))).ok("cc -c many.s && ar r libdemo.a many.o");
    project.pack("--no-check").says(&["executable-stack", "many.o"]);
    project.write("own.c", "int v39999 = 1;").ok(&format!("cc -I. smoke.c own.c {ARCHIVE} && ./a.out"));
}

#[test]
fn a_library_as_built_keeps_its_names() {
    let project = of_c("int demo(void) { return 42; }", "-fPIC");
    project.build("cc -c", "more.o", "int more(void) { return 1; } int main(void) { return 1; }", "");
    project.ok("ar r libdemo.a more.o");
    project.pack("--set library.exports=as-built");
    project.ok(&format!("nm {ARCHIVE}")).says(&["T more\n"]);
}

#[test]
#[ignore = "needs GNU time"]
fn memory_does_not_grow_with_the_archive() {
    let project = of_c("char table[400 << 20] = {42}; int demo(void) { return table[0]; }", "-fPIC");
    project.ok("env time -f %M -o peak sdkpack pack --no-check --no-cache");
    let peak_mib = project.read("peak").trim().parse::<u64>().unwrap() >> 10;
    assert!(peak_mib < 128, "{peak_mib} MiB");
}

#[test]
fn what_cannot_be_static_is_refused() {
    let project = of_c("int demo(void) { return 42; }", "-fPIC");
    let refuses = |flags: &str, code, says: &[&str]| {
        project.fails(&format!("sdkpack pack {flags}"), code).says(says);
    };
    refuses("--set library.kind=shared", 1, &["is a static archive", "kind = \"static\""]);
    refuses("--set library.path=libdemo.so", 2, &["names no static archive"]);
    refuses("--set library.symbols=split", 2, &["cannot be split off"]);
    refuses("--set 'library.also=[\"libdemo.so\"]'", 2, &["cannot ship the plug-ins"]);
    project.ok("cp libdemo.a whole.a && ar q libdemo.a libdemo.so");
    refuses("", 2, &["libdemo.a(libdemo.so): it is an ELF file that is linked already"]);
    project.ok("mv whole.a libdemo.a && truncate -s -200 libdemo.a");
    refuses("", 1, &["libdemo.a(demo.o) is truncated or damaged"]);
    project.ok("rm libdemo.a && cc -flto -c demo.c && gcc-ar rc libdemo.a demo.o");
    refuses("", 2, &["libdemo.a(demo.o): it holds only bitcode", "-ffat-lto-objects"]);

    let project = built();
    project.ok("sdkpack pack --no-check");
    project
        .fails("sdkpack pack --no-check --set 'library.link-also=[]'", 1)
        .says(&["undefined-symbol", "vendor::stumble()"]);
}

#[test]
#[ignore = "needs clang and MinGW"]
fn windows_and_llvms_bitcode_are_refused() {
    let windows = built_with("x86_64-w64-mingw32-g++-posix", "x86_64-w64-mingw32-ar rc");
    windows.fails("sdkpack pack", 2).says(&["it is for Windows", "remove `library.kind`"]);
    built_with("clang++ -flto", "llvm-ar rc").fails("sdkpack pack", 2).says(&["holds only bitcode"]);
}
