//! The processor that a library needs, as far as the flags of its build tell.
//!
//! On x86-64, a flag counts as the lowest level that has all of its instructions. So `-mavx` counts as `x86-64-v3`,
//! though a few processors have AVX and not the rest of that level.

use crate::format::{Floor, Provenance};

/// Bazel's options that pass a flag to every compile of the library.
const COMPILE_OPTIONS: [&str; 3] = ["--copt=", "--cxxopt=", "--conlyopt="];

struct CpuLevel {
    name: &'static str,
    /// How the values of `-march=` start that need this level.
    processors: &'static [&'static str],
    /// How the features start that need it, as in `-mavx2`.
    features: &'static [&'static str],
}

/// From the highest down, since `avx512f` also starts with `avx`.
#[rustfmt::skip]
const LEVELS: [CpuLevel; 3] = [
    CpuLevel {
        name: "x86-64-v4",
        processors: &[
            "x86-64-v4", "skylake-avx512", "skx", "cascadelake", "cooperlake", "cannonlake", "icelake", "tigerlake",
            "rocketlake", "sapphirerapids", "emeraldrapids", "graniterapids", "diamondrapids", "znver4", "znver5",
        ],
        features: &["avx512", "avx10", "amx"],
    },
    CpuLevel {
        name: "x86-64-v3",
        processors: &[
            "x86-64-v3", "sandybridge", "corei7-avx", "ivybridge", "core-avx", "haswell", "broadwell", "skylake",
            "alderlake", "raptorlake", "meteorlake", "arrowlake", "lunarlake", "pantherlake", "sierraforest", "bdver",
            "btver2", "znver",
        ],
        features: &["avx", "bmi", "f16c", "fma", "lzcnt", "movbe", "xsave"],
    },
    CpuLevel {
        name: "x86-64-v2",
        processors: &[
            "x86-64-v2", "nocona", "core2", "nehalem", "corei7", "westmere", "silvermont", "goldmont", "tremont",
        ],
        features: &["sse3", "ssse3", "sse4", "popcnt", "cx16", "sahf"],
    },
];

/// One floor for each flag that asks for more than any processor of its architecture has.
pub(super) fn floors(provenance: &Provenance) -> Vec<Floor> {
    // What Bazel says that it compiled with also covers .bazelrc and BUILD files.
    let flags: Vec<&str> = if provenance.cpu_flags.is_empty() {
        provenance.bazel_flags.iter().filter_map(|flag| compiler_flag(flag)).collect()
    } else {
        provenance.cpu_flags.iter().map(String::as_str).collect()
    };
    let mut floors = Vec::new();
    for (index, flag) in flags.iter().enumerate() {
        let is_cancelled = flags[index + 1..].iter().any(|later| cancels(later, flag));
        if !is_cancelled && let Some(version) = version_for(flag) {
            floors.push(Floor::because(version, flag));
        }
    }
    floors
}

fn compiler_flag(bazel_flag: &str) -> Option<&str> {
    COMPILE_OPTIONS.iter().find_map(|option| bazel_flag.strip_prefix(option))
}

fn cancels(later: &str, earlier: &str) -> bool {
    match later.strip_prefix("-mno-") {
        // Tuning flags such as -mno-avx256-split-unaligned-load are longer than any feature that they start with.
        Some(feature) => earlier.strip_prefix("-m").is_some_and(|own| own.starts_with(feature)),
        None => later.starts_with("-march=") && earlier.starts_with("-march="),
    }
}

fn version_for(flag: &str) -> Option<&str> {
    let starts_with_any = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    if flag == "-march=native" || flag == "-mcpu=native" {
        return Some("native");
    }
    let level = match flag.strip_prefix("-march=") {
        // Such as armv8.2-a+fp16. Every aarch64 processor has armv8-a.
        Some(arm) if arm.starts_with("armv") => return arm.split('+').next().filter(|version| *version != "armv8-a"),
        Some(processor) => LEVELS.iter().find(|level| starts_with_any(processor, level.processors)),
        None => {
            let feature = flag.strip_prefix("-m").filter(|feature| !feature.contains("-split-"))?;
            LEVELS.iter().find(|level| starts_with_any(feature, level.features))
        }
    };
    level.map(|level| level.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_give_the_level_that_has_their_instructions() {
        for (flags, expected) in [
            ("--copt=-mavx2 --cxxopt=-msse4.2", "x86-64-v3 x86-64-v2"),
            ("--copt=-march=skylake-avx512", "x86-64-v4"),
            ("--copt=-march=haswell --copt=-march=x86-64", ""),
            ("--copt=-mavx512f --copt=-mno-avx", ""),
            ("--host_copt=-mavx --copt=-mtune=haswell --copt=-mavx256-split-unaligned-load", ""),
            ("--copt=-march=armv8.2-a+fp16", "armv8.2-a"),
            ("--copt=-march=armv8-a", ""),
            ("--copt=-march=native", "native"),
        ] {
            let bazel_flags = flags.split(' ').map(str::to_owned).collect();
            let floors = floors(&Provenance { bazel_flags, ..Provenance::default() });
            let versions: Vec<String> = floors.into_iter().map(|floor| floor.version).collect();
            assert_eq!(versions.join(" "), expected, "{flags}");
        }
    }
}
