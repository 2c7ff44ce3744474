//! The ways in which the build's flags, or a consumer's, may differ from those that the SDK delivers.

use std::collections::BTreeMap;

use crate::api::arguments::that_affect_declarations;
use crate::api::build::BuildFacts;
use crate::api::parse::PublicHeaders;
use crate::format::{Arch, Flags, Os, year_of_standard};
use crate::input::bazel::setting_of;

pub(super) const LIBCXX: &str = "-stdlib=libc++";

pub(super) enum Deviation {
    /// Sources of the library have this flag, or none, where the SDK gives another or none.
    Build {
        has: Option<String>,
        sdk: Option<String>,
    },
    /// The rest are a consumer's own choices. The SDK's flags come after them, and so may undo them.
    Ndebug,
    NewerStandard(String),
    WiderVectors(&'static [&'static str]),
}

pub(super) fn of_build(headers: &PublicHeaders<'_>, build: &BuildFacts, uses_libcxx: bool) -> Vec<Deviation> {
    let mut sdk = by_setting(&headers.flags.compile());
    sdk.retain(|_, flag| !flag.starts_with("-U"));
    let mut built = build.flags.as_deref().map_or_else(|| sdk.clone(), by_setting);
    if uses_libcxx && !headers.flags.is_c() && headers.target.os != Os::Macos {
        built.insert("-stdlib".to_owned(), LIBCXX.to_owned());
    }
    // Where the build is silent on these, its compiler chooses. The last two are told by the library's symbols.
    for setting in ["-std", "-stdlib", "-D_GLIBCXX_USE_CXX11_ABI"] {
        let is_of_other_language =
            built.get(setting).is_some_and(|std| setting == "-std" && std.contains("++") == headers.flags.is_c());
        if let Some(flag) = sdk.get(setting).filter(|_| is_of_other_language || !built.contains_key(setting)) {
            built.insert(setting.to_owned(), flag.clone());
        }
    }
    let settings = built.keys().chain(sdk.keys().filter(|setting| !built.contains_key(*setting)));
    let differing = settings.filter(|setting| built.get(*setting) != sdk.get(*setting));
    differing
        .map(|setting| Deviation::Build { has: built.get(setting).cloned(), sdk: sdk.get(setting).cloned() })
        .collect()
}

fn by_setting(flags: &[String]) -> BTreeMap<String, String> {
    that_affect_declarations(flags).into_iter().filter_map(|flag| Some((setting_of(&flag)?, flag))).collect()
}

pub(super) fn of_some_sources(build: &BuildFacts) -> Vec<Deviation> {
    let deviation = |define| Deviation::Build { has: Some(format!("-D{define}")), sdk: None };
    build.macros_of_some_sources.iter().map(deviation).collect()
}

pub(super) fn of_consumers(headers: &PublicHeaders<'_>) -> Vec<Deviation> {
    let flags = headers.flags;
    let pinned = by_setting(&flags.without_std());
    let mut deviations = Vec::new();
    if !pinned.contains_key("-DNDEBUG") {
        deviations.push(Deviation::Ndebug);
    }
    if !flags.is_c() && !pinned.contains_key("-std") && year_of_standard(&flags.std) < Some(2023) {
        let dialect = if flags.std.starts_with("gnu") { "gnu" } else { "c" };
        deviations.push(Deviation::NewerStandard(format!("-std={dialect}++23")));
    }
    match headers.target.arch {
        Arch::X86_64 => deviations.push(Deviation::WiderVectors(&["-march=skylake-avx512", "-mavx512f"])),
        Arch::Aarch64 | Arch::Universal => {
            deviations.push(Deviation::WiderVectors(&["-march=armv8.2-a+sve+fp16+dotprod"]))
        }
        Arch::Riscv64 | Arch::Powerpc64le => {}
    }
    deviations
}

/// The flags of someone who deviates from `sdk` in all these ways.
pub(super) fn applied(sdk: &Flags, deviations: &[&Deviation]) -> Flags {
    let (mut before, mut own, mut after) = (Vec::new(), sdk.without_std(), Vec::new());
    for deviation in deviations {
        match deviation {
            Deviation::Build { has, sdk } => {
                own.retain(|flag| Some(flag) != sdk.as_ref());
                after.extend(has.clone());
            }
            _ => before.extend(deviation.flags()),
        }
    }
    Flags { defines: Vec::new(), cflags: [before, own, after].concat(), ..sdk.clone() }
}

impl Deviation {
    /// Those that the other side has and the SDK does not.
    pub(super) fn flags(&self) -> Vec<String> {
        match self {
            Self::Build { has, .. } => Vec::from_iter(has.clone()),
            Self::Ndebug => vec!["-DNDEBUG".to_owned()],
            Self::NewerStandard(flag) => vec![flag.clone()],
            Self::WiderVectors(flags) => flags.iter().map(|flag| (*flag).to_owned()).collect(),
        }
    }
}
