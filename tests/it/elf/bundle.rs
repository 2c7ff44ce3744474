//! Which libraries ship, and whether they find each other once the build is gone.

use crate::support::Project;

const CALLS_DEP: &str = "int dep(void); int demo(void) { return dep(); }";

/// Links and runs `smoke.c` with no help from the environment.
#[track_caller]
fn run_consumer(project: &Project, flags: &str) {
    project.ok(&format!("cc smoke.c -I../sdk/include -L../sdk/lib {flags} -Wl,-rpath,$PWD/../sdk/lib && ./a.out"));
}

fn shipped(project: &Project) -> String {
    project.out("cd ../sdk/lib && echo *.so*")
}

#[test]
fn an_rpath_that_a_system_library_inherits_stays_one() {
    let project = Project::demo();
    project.library("../vendor/libhelper.so", "int helper(void) { return 42; }", "");
    project.library(
        "../vendor/libdep.so",
        "int helper(void); int dep(void) { return helper(); }",
        "-L../vendor -lhelper",
    );
    project.library("libdemo.so", CALLS_DEP, "-L../vendor -ldep -Wl,--disable-new-dtags,-rpath,/build:$PWD/../vendor");
    let vendor = project.out("realpath ../vendor");
    project
        .configure(&format!("library.system = [\"libdep.so\"]\nlibrary.runpath = [\"{vendor}\"]"))
        .pack("--no-check");
    project
        .ok("readelf -d ../sdk/lib/libdemo.so")
        .says(&[&format!("rpath: [$ORIGIN:{vendor}]")])
        .never_says(&["RUNPATH"]);
    // The linker, unlike the loader, passes no run path on.
    run_consumer(&project, "-ldemo -Wl,--allow-shlib-undefined");
}

#[test]
fn a_needed_library_that_opens_a_plugin_gets_a_run_path_of_its_own() {
    let project = Project::demo();
    let opener = "#include <dlfcn.h>\nint dep(void) { return dlopen(\"libplug.so\", RTLD_NOW) ? 42 : 0; }";
    project.library("libplug.so", "int plug;", "").library("libdep.so", opener, "-ldl -Wl,-soname,libdep.so");
    project.library("libdemo.so", CALLS_DEP, "-L. -ldep -Wl,--disable-new-dtags,-rpath,'$ORIGIN'");
    project.configure(r#"library.also = ["libplug.so"]"#).pack("--no-check");
    run_consumer(&project, "-ldemo");
}

#[test]
fn a_relative_run_path_starts_at_the_library() {
    let project = Project::demo();
    project.library("../nvidia/lib/libdep.so", "int dep(void) { return 42; }", "");
    project.library("libdemo.so", CALLS_DEP, "-L../nvidia/lib -ldep");
    project.configure("library.system = [\"libdep.so\"]\nlibrary.runpath = [\"../../nvidia/lib\", \"$ORIGIN/more\"]");
    project.pack("--no-check").never_says(&["foreign-runpath"]);
    project.ok("readelf -d ../sdk/lib/libdemo.so").says(&["[$ORIGIN:$ORIGIN/../../nvidia/lib:$ORIGIN/more]"]);
    project.ok("sdkpack verify --no-check ../dist/*.gz");
    run_consumer(&project, "-ldemo");
}

#[test]
fn an_excluded_library_does_not_ship_under_any_name() {
    let project = Project::demo();
    project.library("stubs/libdep.so", "int dep(void) { return 0; }", "-Wl,-soname,libdep.so");
    project.library("real/libdep.so", "int dep(void) { return 42; }", "-Wl,-soname,libdep.so");
    project.ok("mkdir _solib && ln -s ../stubs/libdep.so _solib");
    project.library("libdemo.so", CALLS_DEP, "-Lstubs -ldep -Wl,-rpath,'$ORIGIN/_solib:$ORIGIN/stubs:$ORIGIN/real'");
    project.configure(r#"input.exclude = ["stubs"]"#).pack("--no-check");
    run_consumer(&project, "-ldemo");
    project.configure(r#"input.exclude = ["**/libdep.so"]"#);
    project.fails("sdkpack pack --no-check", 1).says(&["missing-library"]);
}

#[test]
fn a_library_that_is_opened_by_name_ships_with_the_suggested_line() {
    let project = Project::demo();
    project.library("backends/libdemo_cpu.so", "int backend;", "").library("libunrelated.so", "int other;", "");
    let source = "#include <dlfcn.h>\nconst char* text = \"libunrelated.so is not used\";\n\
                  int demo(void) { dlopen(\"libcuda.so.1\", RTLD_NOW); return dlopen(\"libdemo_cpu.so\", RTLD_NOW) ? 42 : 0; }";
    project.library("libdemo.so", source, "-ldl");
    project.pack("--no-check").shows_finding("unshipped-plugin").never_says(&["libunrelated", "libcuda"]);
    project.configure(r#"library.system = ["libdemo_cpu.so"]"#).pack("--no-check").never_says(&["warning"]);
    project.configure(r#"library.also = ["backends/libdemo_cpu.so"]"#).pack("--no-check").never_says(&["warning"]);
    run_consumer(&project, "-ldemo");
}

/// As in a wheel: copies in place of symlinks, and a sibling that the main library does not need.
fn with_sibling() -> Project {
    let project = Project::demo();
    project.ok("rm libdemo.so");
    project.library("libdemo.so.3", "int demo(void) { return 40; }", "-Wl,-soname,libdemo.so.3");
    let more = "int demo(void); int more(void) { return demo() + 2; }";
    project.library("libmore.so.3", more, "-Wl,-soname,libmore.so.3 libdemo.so.3");
    project.ok("cp libdemo.so.3 libdemo.so; cp libmore.so.3 libmore.so.3.1; echo x > libmore.so-2.params");
    project.write("smoke.c", "int more(void);\nint main(void) { return more() != 42; }\n");
    project.configure("library.path = \"libdemo.so*\"\nlibrary.link-also = [\"libmore.so*\"]");
    project
}

#[test]
fn link_also_puts_a_sibling_into_the_link_line() {
    let project = with_sibling();
    project.pack(r#"--set 'check.programs=["smoke.c"]'"#).says(&["passed   run"]);
    assert_eq!(shipped(&project), "libdemo.so libdemo.so.3 libmore-in-demo.so.3 libmore.so libmore.so.3");
    project.ok("rm lib*");
    run_consumer(&project, "-ldemo");
    run_consumer(&project, "-lmore -ldemo");
}

#[test]
fn a_glob_must_match_and_must_be_clear_about_the_main_library() {
    let project = with_sibling();
    project.fails("sdkpack plan --set 'library.path=lib*.so.3'", 2).says(&["matches libraries that differ"]);
    project
        .fails(r#"sdkpack plan --set 'library.link-also=["*.params"]'"#, 2)
        .says(&["`library.link-also`", "matches no shared library"]);
    project.fails("truncate -s 900 libmore.so.3.1; sdkpack plan", 1).says(&["libmore.so.3.1 is truncated"]);
}
