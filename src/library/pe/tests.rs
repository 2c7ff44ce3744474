//! Damaged DLLs, import libraries and PDBs are refused or read, and never cause a panic.

use std::panic::catch_unwind;
use std::process::Command;

use super::link::{Dll, built, make};
use super::{pdb, runtime, strip};
use crate::library::{Library, exercise};

const SOURCE: &str = "__declspec(dllimport) int other(void); __declspec(dllexport) int value = 1;
    __declspec(dllexport) int f(void) { return other(); } int g(void) { return 2; }
    void* __delayLoadHelper2(void* a, void* b) { return 0; }";

struct DllBuild(tempfile::TempDir);

impl DllBuild {
    fn new(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.c"), SOURCE).unwrap();
        std::fs::write(folder.path().join("other.def"), "LIBRARY other.dll\nEXPORTS\nother\n").unwrap();
        let script = format!("llvm-dlltool -m i386:x86-64 -d other.def -l other.lib && {script}");
        assert!(Command::new("sh").args(["-c", &script]).current_dir(&folder).status().unwrap().success());
        Self(folder)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    /// `accepts` must take the file as it is, and refuse some but not all of its damaged copies.
    fn survives_damage(&self, name: &str, accepts: impl Fn(&[u8]) -> bool + std::panic::RefUnwindSafe) {
        const ROUNDS: u64 = 2000;
        let sound = self.read(name);
        assert!(accepts(&sound), "{name}");
        let used_words: Vec<usize> =
            (0..sound.len() - 8).step_by(2).filter(|at| sound[*at..at + 2] != [0; 2]).collect();
        let mut refused = 0;
        for seed in 0..ROUNDS {
            let bytes = damaged(&sound, &used_words, seed);
            let is_accepted = catch_unwind(|| accepts(&bytes)).unwrap_or_else(|_| panic!("{name}, seed {seed}"));
            refused += u64::from(!is_accepted);
        }
        assert!((20..ROUNDS).contains(&refused), "{refused} copies of {name} were refused");
    }

    fn dll_and_import_library_survive_damage(&self) {
        self.survives_damage("a.dll", is_packable);
        let library = Library::read(self.read("a.dll").into(), "a.dll").unwrap();
        let dll = Dll::of(&library, "a.dll").unwrap();
        self.survives_damage("a.lib", |bytes| built::mismatch(bytes, &dll).is_none());
        assert_eq!(built::mismatch(&make::import_library(&dll).unwrap(), &dll), None);
    }
}

fn damaged(sound: &[u8], places: &[usize], seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = sound.to_vec();
    for _ in 0..random.usize(1..4) {
        // The headers are a small part of the file, and deserve half of the damage.
        let reach = if random.bool() { places.len().min(250) } else { places.len() };
        let at = places[random.usize(..reach)];
        let values = [0, 1, u64::MAX, 1 << 31, sound.len() as u64, random.u64(..1 << 16), random.u64(..)];
        let value = values[random.usize(..values.len())];
        let width = 1 << random.usize(..4);
        bytes[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
    }
    if seed.is_multiple_of(20) {
        bytes.truncate(random.usize(..sound.len()));
    }
    bytes
}

fn is_packable(bytes: &[u8]) -> bool {
    let is_read = exercise::library(bytes);
    let Ok(library) = Library::read(bytes.to_vec().into(), "a.dll") else { return false };
    let is_split = strip::split(&library).is_ok();
    let import_library = Dll::of(&library, "a.dll").map(|dll| make::import_library(&dll));
    is_read && is_split && import_library.is_ok() && library.dll_record().is_ok()
}

#[test]
#[ignore = "needs MinGW and LLVM"]
fn damage_to_mingws_files_never_panics() {
    let build =
        DllBuild::new("x86_64-w64-mingw32-gcc -shared -nostdlib -e g -g a.c other.lib -o a.dll -Wl,--out-implib,a.lib");
    build.dll_and_import_library_survive_damage();
}

#[test]
#[ignore = "needs Clang and lld"]
fn damage_to_msvc_style_files_never_panics() {
    let build = DllBuild::new(
        "clang -target x86_64-pc-windows-msvc -g -gcodeview -c a.c -o a.obj && lld-link /dll /noentry /debug \
         /delayload:other.dll /export:g,@9,NONAME /export:h=other.other a.obj other.lib /out:a.dll",
    );
    build.dll_and_import_library_survive_damage();
    build.survives_damage("a.pdb", |bytes| pdb::guid_of(&bytes.to_vec().into()).is_ok());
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
