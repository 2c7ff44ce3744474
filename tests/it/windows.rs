//! Windows SDKs, from DLLs that MinGW and LLVM build here. Programs run under Wine.

mod audit;
mod consumers;
mod import_libraries;
mod macros;
mod symbols;
pub mod wine;

use crate::support::Project;

const GCC: &str = "x86_64-w64-mingw32-gcc";
const GXX: &str = "x86_64-w64-mingw32-g++";

const DEMO: &str = "__declspec(dllexport) int demo(void) { return 42; }";

/// The demo project, with `demo.dll` in place of its library. The DLL is still to be built.
fn project() -> Project {
    let project = wine::with_wine(Project::demo());
    project.ok("rm libdemo.so");
    configure(&project, "");
    project
}

fn configure<'a>(project: &'a Project, lines: &str) -> &'a Project {
    let path = if lines.contains("library.path") { "" } else { "library.path = \"demo.dll\"\n" };
    project.configure(&format!("{path}{lines}"))
}

fn mingw_dll(project: &Project, output: &str, source: &str, flags: &str) {
    project.build(&format!("{GCC} -shared"), output, source, flags);
}

/// A DLL as MSVC would make it, but with no C runtime. `flags` are for the linker.
fn msvc_dll(project: &Project, arch: &str, output: &str, source: &str, flags: &str) {
    project.write("../source.c", source).ok(&format!(
        "mkdir -p \"$(dirname {output})\"
        clang -target {arch}-pc-windows-msvc -g -gcodeview -c ../source.c -o ../source.obj
        lld-link /dll /noentry ../source.obj /out:{output} {flags}"
    ));
}

/// An import library for a DLL that does not exist.
fn stub_import_library(project: &Project, output: &str, dll: &str, exports: &str) {
    project.write("../stub.def", format!("LIBRARY {dll}\nEXPORTS\n{exports}\n"));
    project.ok(&format!("llvm-dlltool -m i386:x86-64 -d ../stub.def -l {output}"));
}
