//! All in which the check differs between Linux, macOS and Windows.

use crate::format::{Os, Target};

pub(super) struct Platform {
    /// The file name of each program that the check links.
    pub program: &'static str,
    /// What an object needs in order to go into a shared library.
    pub object_flags: &'static [&'static str],
    /// What a program that calls `dlopen` must link.
    pub loader_libraries: &'static [&'static str],
    /// What a program needs in order to supply `library.host-symbols`.
    pub export_flags: &'static [&'static str],
    /// What lets a shared object keep undefined symbols. `None` where it cannot.
    pub undefined_flags: Option<&'static [&'static str]>,
    /// Each goes before the path from a program to the SDK's lib/.
    pub run_path_flags: &'static [&'static str],
    /// Whether its linkers take GNU ld's options, such as `-rpath-link` and `--trace`.
    pub has_gnu_linkers: bool,
    /// What stands before and after an archive whose every object is to be linked.
    pub whole_archive: (&'static str, Option<&'static str>),
    /// What stands before each name in an object.
    pub symbol_prefix: &'static str,
    pub loader: Loader,
    /// The folders of the libraries that the system loads by itself, whatever their names.
    pub system_folders: &'static [&'static str],
    /// The shared libraries of a compiler's own that its programs may need.
    pub compiler_runtimes: &'static [&'static str],
    /// `CMAKE_SYSTEM_NAME`.
    pub cmake_name: &'static str,
    /// How to have its programs run on another host.
    pub runner_fix: fn(Target) -> String,
}

/// How a program is told where the system's libraries are.
#[derive(Clone, Copy)]
pub(super) enum Loader {
    /// By this variable.
    Unix(&'static str),
    Wine,
}

const LINUX: Platform = Platform {
    program: "program",
    object_flags: &["-fPIC"],
    loader_libraries: &["-ldl"],
    export_flags: &["-rdynamic"],
    undefined_flags: Some(&[]),
    // The second is for the linker, which looks there for what the libraries need.
    run_path_flags: &["-Wl,-rpath,$ORIGIN/", "-Wl,-rpath,"],
    has_gnu_linkers: true,
    whole_archive: ("-Wl,--whole-archive", Some("-Wl,--no-whole-archive")),
    symbol_prefix: "",
    loader: Loader::Unix("LD_LIBRARY_PATH"),
    system_folders: &[],
    compiler_runtimes: &["libstdc++.so.6", "libgcc_s.so.1", "libc++.so.1"],
    cmake_name: "Linux",
    runner_fix: |target| {
        format!(
            r#"install qemu-user, or set `check.runner`, as in ["qemu-{}", "-L", "/usr/{target}"]"#,
            target.arch.name()
        )
    },
};

const MACOS: Platform = Platform {
    loader_libraries: &[],
    undefined_flags: Some(&["-undefined", "dynamic_lookup"]),
    run_path_flags: &["-Wl,-rpath,@loader_path/"],
    has_gnu_linkers: false,
    whole_archive: ("-force_load", None),
    symbol_prefix: "_",
    loader: Loader::Unix("DYLD_FALLBACK_LIBRARY_PATH"),
    // It loads hundreds from the dyld shared cache, and one may have the name of a library of the SDK.
    system_folders: &["/System/", "/usr/lib/"],
    compiler_runtimes: &[],
    cmake_name: "Darwin",
    runner_fix: |_| "run `sdkpack verify` on a Mac, or set `check.runner` to what runs its programs".to_owned(),
    ..LINUX
};

const WINDOWS: Platform = Platform {
    program: "program.exe",
    object_flags: &[],
    loader_libraries: &[],
    export_flags: &[],
    undefined_flags: None,
    run_path_flags: &[],
    has_gnu_linkers: false,
    whole_archive: LINUX.whole_archive,
    symbol_prefix: "",
    loader: Loader::Wine,
    system_folders: &[],
    compiler_runtimes: &["libstdc++-6.dll", "libgcc_s_seh-1.dll", "libwinpthread-1.dll"],
    cmake_name: "Windows",
    runner_fix: |_| "install Wine, or set `check.runner` to what runs its programs".to_owned(),
};

impl Platform {
    pub(super) fn of(os: Os) -> &'static Self {
        match os {
            Os::Linux(_) => &LINUX,
            Os::Macos => &MACOS,
            Os::Windows(_) => &WINDOWS,
        }
    }
}

pub(super) fn owned(flags: &[&str]) -> Vec<String> {
    flags.iter().map(|flag| (*flag).to_owned()).collect()
}
