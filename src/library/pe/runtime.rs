//! The C and C++ runtimes of MSVC and MinGW, and what a DLL's choice among them tells.
//!
//! They come with the consumer's compiler or with Microsoft's redistributable, so an SDK never bundles them.

use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::exports::DllExport;
use super::image::Image;
use crate::base::finding::{Code, Finding};
use crate::format::{Floor, WindowsAbi, dll_stem};
use crate::library::Library;

/// Microsoft's. A `d` after the version marks a debug build, as in `msvcp140d_atomic_wait` and `vcruntime140_1d`.
const MSVC: &str = r"(vcruntime|msvcp|msvcr|concrt|vcomp|vccorlib|vcamp|mfcm?)\d{2,3}u?(_\d)?(?<debug>d)?(_atomic_wait|_codecvt_ids|_threads)?";
const MINGW: &str =
    r"libgcc_s_seh-1|libstdc\+\+-6|libwinpthread-1|libatomic-1|libssp-0|libmcfgthread-\d|libc\+\+|libunwind";

static IS_MSVC: LazyLock<Regex> = LazyLock::new(|| ignoring_case(&format!(r"^(?:{MSVC})\.dll$")));
static IS_MINGW: LazyLock<Regex> = LazyLock::new(|| ignoring_case(&format!(r"^(?:{MINGW})\.dll$")));
static IS_RENAMED: LazyLock<Regex> = LazyLock::new(|| ignoring_case(&format!(r"^(?:{MSVC}|{MINGW})(-\w+)?\.dll$")));

fn ignoring_case(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).case_insensitive(true).build().expect("the patterns above are valid")
}

pub(super) fn is_runtime(dll: &str) -> bool {
    IS_MSVC.is_match(dll) || IS_MINGW.is_match(dll) || is_debug_runtime(dll)
}

/// Whether this is a runtime or a private copy of one. Wheels hold such copies, with a digest added to the name.
pub(super) fn is_runtime_or_copy(dll: &str) -> bool {
    IS_RENAMED.is_match(dll)
}

pub(super) fn is_debug_runtime(dll: &str) -> bool {
    let has_debug_mark = IS_MSVC.captures(dll).is_some_and(|parts| parts.name("debug").is_some());
    has_debug_mark || dll.eq_ignore_ascii_case("ucrtbased.dll")
}

/// The name of the C runtime that this DLL is, or is a part of.
pub(super) fn c_runtime_of(dll: &str) -> Option<String> {
    let stem = dll_stem(dll)?.to_ascii_lowercase();
    if stem.starts_with("api-ms-win-crt-") || stem.starts_with("ucrtbase") {
        return Some("ucrt".to_owned());
    }
    stem.starts_with("msvcr").then(|| stem.trim_end_matches('d').to_owned())
}

/// No field says which compiler a DLL is from, so this goes by the evidence, the strongest first.
pub(super) fn abi(image: &Image<'_>, needed: &[String], exports: &[DllExport]) -> WindowsAbi {
    let exports_with =
        |prefix: &str| exports.iter().flat_map(|export| &export.name).any(|name| name.starts_with(prefix));
    if exports_with("?") {
        return WindowsAbi::Msvc;
    }
    if exports_with("_Z") || needed.iter().any(|dll| IS_MINGW.is_match(dll)) {
        return WindowsAbi::Gnu;
    }
    // GNU ld gives the version of binutils. lld passes for Microsoft's 14, but for MinGW it adds sections of its own.
    let is_gnu_ld = image.standard.major_linker_version == 2;
    let is_lld_for_mingw = image.sections.iter().any(|section| section.name == ".buildid");
    if is_gnu_ld || is_lld_for_mingw { WindowsAbi::Gnu } else { WindowsAbi::Msvc }
}

/// Microsoft's redistributable must be at least as new as the tools that built the DLL. Nothing checks that at load.
pub(super) fn redistributable_floor(image: &Image<'_>, library: &Library) -> Option<Floor> {
    let major = image.standard.major_linker_version;
    let minor = image.standard.minor_linker_version;
    let needs_redistributable = library.facts.needed.iter().any(|dll| IS_MSVC.is_match(dll));
    let cause = format!("the linker of {}", library.name);
    (needs_redistributable && major == 14).then(|| Floor::because(&format!("{major}.{minor}"), &cause))
}

pub(super) fn debug_runtime_finding(library: &Library) -> Option<Finding> {
    let needed = library.facts.needed.iter().map(String::as_str);
    let debug_dlls: Vec<&str> = needed.filter(|dll| is_debug_runtime(dll)).collect();
    if debug_dlls.is_empty() {
        return None;
    }
    let message = format!("{} needs the debug runtime ({})", library.name, debug_dlls.join(", "));
    let finding = Finding::warning(Code::DebugRuntime, message)
        .about([library.subject()])
        .note("only Visual Studio installs it, and its C++ containers are laid out unlike those of a release build");
    Some(finding.fix("build with /MD in place of /MDd; with Bazel, use -c opt"))
}
