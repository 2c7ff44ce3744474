//! What an archive needs that this machine lacks: its floors, and the libraries that it leaves to the system.

mod loader;

use std::path::Path;

use self::loader::LoaderAnswer;
use crate::format::{FloorKind, IndexEntry, version_numbers};

#[derive(PartialEq, Eq)]
pub(super) struct UnmetNeed {
    pub of: HostPart,
    /// It goes on from the SDK's name: `needs glibc 2.38, and this host has 2.36`.
    pub need: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HostPart {
    /// glibc or macOS, which no program can get around.
    System,
    /// libstdc++ or libgcc, of which a program can bring a newer one.
    CxxRuntime,
    Processor,
    Library,
}

pub(super) fn shortfalls(sdk: &IndexEntry) -> Vec<UnmetNeed> {
    let mut found: Vec<UnmetNeed> = Vec::new();
    let of_floors = sdk.floors.iter().filter_map(|(kind, floor)| unmet(kind, floor, &sdk.runpath));
    let of_libraries = sdk.system_libraries.iter().flatten().filter_map(|name| missing(name, &sdk.runpath));
    for shortfall in of_floors.chain(of_libraries) {
        if !found.contains(&shortfall) {
            found.push(shortfall);
        }
    }
    found
}

fn missing(name: &str, runpath: &[String]) -> Option<UnmetNeed> {
    match loader::find(name, runpath) {
        Some(LoaderAnswer::Found(_)) => None,
        Some(LoaderAnswer::Lacks(lacking)) => Some(lacks(name, &lacking)),
        None => Some(lacks(name, name)),
    }
}

fn lacks(name: &str, lacking: &str) -> UnmetNeed {
    let need = if name == lacking {
        format!("needs {name}, which this host lacks")
    } else {
        format!("needs {name}, and this host lacks its {lacking}")
    };
    UnmetNeed { of: HostPart::Library, need }
}

/// A floor that cannot be measured here counts as met.
fn unmet(kind: &FloorKind, floor: &str, runpath: &[String]) -> Option<UnmetNeed> {
    let if_older = |version: String, of: HostPart, label: &str, holder: &str| {
        let need = format!("needs {label}{floor}, and {holder} has {version}");
        (version_numbers(floor) > version_numbers(&version)).then_some(UnmetNeed { of, need })
    };
    let (library, prefix) = match kind {
        FloorKind::Glibc => ("libc.so.6", "release version "),
        FloorKind::Glibcxx => ("libstdc++.so.6", "GLIBCXX_"),
        FloorKind::Cxxabi => ("libstdc++.so.6", "CXXABI_"),
        FloorKind::Libgcc => ("libgcc_s.so.1", "GCC_"),
        FloorKind::Macos => return if_older(macos_version()?, HostPart::System, "macos ", "this host"),
        FloorKind::Cpu if lacks_processor_level(floor) => {
            let need = format!("needs an {floor} processor, which this host lacks");
            return Some(UnmetNeed { of: HostPart::Processor, need });
        }
        FloorKind::Cpu | FloorKind::Vcruntime | FloorKind::Other(_) => return None,
    };
    match loader::find(library, runpath)? {
        LoaderAnswer::Lacks(lacking) => Some(lacks(library, &lacking)),
        LoaderAnswer::Found(path) if *kind == FloorKind::Glibc => {
            if_older(newest_in(&path, prefix)?, HostPart::System, "glibc ", "this host")
        }
        LoaderAnswer::Found(path) => {
            if_older(newest_in(&path, prefix)?, HostPart::CxxRuntime, prefix, &path.to_string_lossy())
        }
    }
}

/// The highest of the versions that follow `prefix` in a library's file.
fn newest_in(library: &Path, prefix: &str) -> Option<String> {
    let bytes = std::fs::read(library).ok()?;
    let version_at = |start: usize| {
        let digits = bytes[start + prefix.len()..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.');
        let version = digits.map(|byte| char::from(*byte)).collect::<String>().trim_end_matches('.').to_owned();
        Some((version_numbers(&version)?, version))
    };
    memchr::memmem::find_iter(&bytes, prefix).filter_map(version_at).max().map(|(_, version)| version)
}

fn macos_version() -> Option<String> {
    let list = std::fs::read_to_string("/System/Library/CoreServices/SystemVersion.plist").ok()?;
    let (_, after_key) = list.split_once("<key>ProductVersion</key>")?;
    let (_, value) = after_key.split_once("<string>")?;
    let (version, _) = value.split_once('<')?;
    version_numbers(version).map(|_| version.to_owned())
}

#[cfg(target_arch = "x86_64")]
fn lacks_processor_level(floor: &str) -> bool {
    macro_rules! has {
        ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
    }
    let levels = [
        ("x86-64-v2", has!("cmpxchg16b" "popcnt" "sse3" "ssse3" "sse4.1" "sse4.2")),
        ("x86-64-v3", has!("avx" "avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe")),
        ("x86-64-v4", has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl")),
    ];
    floor.starts_with("x86-64-v") && levels.iter().any(|(level, is_there)| *level <= floor && !is_there)
}

#[cfg(not(target_arch = "x86_64"))]
fn lacks_processor_level(_floor: &str) -> bool {
    false
}
