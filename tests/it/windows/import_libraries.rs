//! Where an SDK's import libraries come from, and that every linker takes those that sdkpack makes.

use super::{DEMO, GCC, configure, mingw_dll, msvc_dll, project, wine};
use crate::support::Project;

/// A function, data, and a name too long for an archive member's header.
const EXPORTS: &str = "__declspec(dllexport) int demo(void) { return 40; } __declspec(dllexport) int offset = 2;";
const LONG_NAME: &str = "A_Rather.Long-Name.DLL";
const USES_BOTH: &str = "int demo(void); __declspec(dllimport) extern int offset;
    int main(void) { return demo() + offset != 42; }";

fn link_as_msvc(project: &Project, arch: &str) {
    project.ok(&format!(
        "clang -target {arch}-pc-windows-msvc -c use.c -o use.obj
        lld-link /entry:main /subsystem:console /libpath:../sdk/lib use.obj demo.lib /out:use.exe"
    ));
}

#[test]
#[ignore = "needs MinGW, Wine and LLVM"]
fn one_is_made_from_the_exports_and_works_with_both_linkers() {
    let project = project();
    project.write("use.c", USES_BOTH);
    for file in ["demo.dll", LONG_NAME] {
        mingw_dll(&project, file, EXPORTS, "");
        configure(&project, &format!("library.path = \"{file}\"\nlibrary.link-name = \"demo\"")).pack("--no-check");
        project.ok(&format!("rm {file}"));
        project.ok(&format!("{GCC} use.c -L../sdk/lib -ldemo -o use.exe"));
        wine::run(&project, "use.exe", "../sdk/bin");
        link_as_msvc(&project, "x86_64");
        wine::run(&project, "use.exe", "../sdk/bin");
    }
    // Data has no stub. MinGW's linker can still import it for a header that lacks dllimport.
    project.ok("llvm-nm ../sdk/lib/demo.lib").says(&[" __imp_offset", " demo\n"]).never_says(&[" offset\n"]);
    project.write("use.c", USES_BOTH.replace("__declspec(dllimport)", ""));
    project.ok(&format!("{GCC} use.c -L../sdk/lib -ldemo -o use.exe"));
    wine::run(&project, "use.exe", "../sdk/bin");
}

#[test]
#[ignore = "needs LLVM"]
fn one_is_made_for_aarch64() {
    let project = project();
    msvc_dll(&project, "aarch64", "demo.dll", EXPORTS, "/implib:../elsewhere.lib");
    project.pack("--no-check").says(&["demo-1.0.0-aarch64-windows-msvc.tar.gz"]);
    link_as_msvc(project.write("use.c", USES_BOTH), "aarch64");
    project.ok("llvm-readobj --coff-imports use.exe").says(&["aarch64", "demo.dll", "Symbol: demo", "Symbol: offset"]);
}

#[test]
#[ignore = "needs MinGW, Wine and LLVM"]
fn the_builds_own_is_taken_and_knows_exports_without_a_name() {
    let project = project();
    project
        .write("../demo.def", "EXPORTS\ndemo @7 NONAME\n")
        .write("use.c", project.read("smoke.c").replace("<api.h>", "\"api.h\""));
    for own in ["demo.lib", "demo.if.lib", "demo.dll.if.lib", "elsewhere/libdemo.dll.a"] {
        project.ok("rm -rf *.lib && mkdir -p elsewhere");
        let source = "int demo(void) { return 42; }";
        if own.ends_with(".a") {
            mingw_dll(&project, "demo.dll", source, &format!("../demo.def -Wl,--out-implib,{own}"));
        } else {
            msvc_dll(&project, "x86_64", "demo.dll", source, &format!("/def:../demo.def /implib:{own}"));
        }
        project.pack("--no-check");
        project.ok(&format!("cmp {own} ../sdk/lib/demo.lib && rm demo.dll"));
    }
    project.ok(&format!("{GCC} use.c -L../sdk/lib -ldemo -o use.exe"));
    wine::run(&project, "use.exe", "../sdk/bin");
    link_as_msvc(&project, "x86_64");
    wine::run(&project, "use.exe", "../sdk/bin");
}

#[test]
#[ignore = "needs MinGW and LLVM"]
fn a_file_that_only_has_the_name_of_one_is_passed_over() {
    let project = project();
    mingw_dll(&project, "demo.dll", EXPORTS, "");
    project.pack("--no-check");
    project.ok("cp ../sdk/lib/demo.lib ../made.lib");
    let is_passed_over = |reason: &str| {
        project.pack("--no-check -v").says(&[reason]);
        project.ok("cmp ../made.lib ../sdk/lib/demo.lib && rm demo.lib");
    };
    let more_exports = format!("{EXPORTS} __declspec(dllexport) int gone;");

    project.ok(&format!("{GCC} -c ../source.c -o ../static.o && llvm-ar rc demo.lib ../static.o"));
    is_passed_over("it imports nothing from a DLL of that name");
    mingw_dll(&project, "../libdemo.dll", EXPORTS, "-Wl,--out-implib,demo.lib");
    is_passed_over("it imports nothing from a DLL of that name");
    mingw_dll(&project, "../demo.dll", &more_exports, "-Wl,--out-implib,demo.lib");
    is_passed_over("it imports gone, which the DLL lacks");
    msvc_dll(&project, "x86_64", "../demo.dll", DEMO, "/implib:demo.lib");
    is_passed_over("it lacks offset");
    msvc_dll(&project, "aarch64", "../demo.dll", EXPORTS, "/implib:demo.lib");
    is_passed_over("it is for another architecture");
}
