//! Damaged DLLs, import libraries and PDBs are refused or read, and never cause a panic.

use super::link::{Dll, built, make};
use super::{pdb, runtime};
use crate::library::exercise::tests::DamagedBuild;
use crate::library::{Library, exercise};

const SOURCE: &str = "__declspec(dllimport) int other(void); __declspec(dllexport) int value = 1;
    __declspec(dllexport) int f(void) { return other(); } int g(void) { return 2; }
    void* __delayLoadHelper2(void* a, void* b) { return 0; }";

/// `script` makes a.dll and a.lib.
fn dll_and_import_library_survive_damage(script: &str) -> DamagedBuild {
    let other = r"printf 'LIBRARY other.dll\nEXPORTS\nother\n' > other.def";
    let script = format!("{other} && llvm-dlltool -m i386:x86-64 -d other.def -l other.lib && {script}");
    let build = DamagedBuild::new(SOURCE, &script);
    build.survives("a.dll", is_packable);
    let library = Library::read(build.read("a.dll").into(), "a.dll").unwrap();
    let dll = Dll::of(&library, "a.dll").unwrap();
    build.survives("a.lib", |bytes| built::mismatch(bytes, &dll).is_none());
    assert_eq!(built::mismatch(&make::import_library(&dll).unwrap(), &dll), None);
    build
}

fn is_packable(bytes: &[u8]) -> bool {
    let is_read = exercise::library(bytes);
    let Ok(library) = Library::read(bytes.to_vec().into(), "a.dll") else { return false };
    let import_library = Dll::of(&library, "a.dll").map(|dll| make::import_library(&dll));
    is_read && import_library.is_ok() && library.dll_record().is_ok()
}

#[test]
#[ignore = "needs MinGW and LLVM"]
fn damage_to_mingws_files_never_panics() {
    dll_and_import_library_survive_damage(
        "x86_64-w64-mingw32-gcc -shared -nostdlib -e g -g a.c other.lib -o a.dll -Wl,--out-implib,a.lib",
    );
}

#[test]
#[ignore = "needs Clang and lld"]
fn damage_to_msvc_style_files_never_panics() {
    let build = dll_and_import_library_survive_damage(
        "clang -target x86_64-pc-windows-msvc -g -gcodeview -c a.c -o a.obj && lld-link /dll /noentry /debug \
         /delayload:other.dll /export:g,@9,NONAME /export:h=other.other a.obj other.lib /out:a.dll",
    );
    build.survives("a.pdb", |bytes| pdb::guid_of(&bytes.to_vec().into()).is_ok());
}

#[test]
fn runtimes_are_known_by_name() {
    for release in ["MSVCP140.dll", "vcruntime140_1.dll", "msvcp140_atomic_wait.dll", "libstdc++-6.dll"] {
        assert!(runtime::is_runtime(release) && !runtime::is_debug_runtime(release), "{release}");
    }
    for debug in ["MSVCP140D.dll", "VCRUNTIME140_1D.dll", "msvcp140d_atomic_wait.dll", "ucrtbased.dll"] {
        assert!(runtime::is_runtime(debug) && runtime::is_debug_runtime(debug), "{debug}");
    }
    let private_copy = "msvcp140-19e7201c25bff372.dll";
    assert!(!runtime::is_runtime(private_copy) && runtime::is_runtime_or_copy(private_copy));
    assert!(!runtime::is_runtime_or_copy("msvcparser.dll"));
}
