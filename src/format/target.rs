//! The platform that an SDK is for: an architecture and a system.
//!
//! Names are spelled as elixir-nx/xla spells them: `x86_64-linux-gnu`, `aarch64-darwin`. Code that differs by platform
//! matches on these types, so a new platform is a compile error until each place handles it.

use std::fmt;

use serde::{Deserialize, Serialize};
use target_lexicon::{Aarch64Architecture, Architecture, Environment, OperatingSystem, Triple};

use super::dll_stem;
use crate::base::logical::file_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Target {
    pub arch: Arch,
    pub os: Os,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Arch {
    X86_64,
    Aarch64,
    Riscv64,
    Powerpc64le,
    /// A Mach-O file that holds several.
    Universal,
}

/// The operating system, with the C library where it has more than one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Os {
    Linux(Libc),
    Macos,
    Windows(WindowsAbi),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Libc {
    Gnu,
    Musl,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WindowsAbi {
    Msvc,
    /// MinGW.
    Gnu,
}

/// How a system stores its shared libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BinaryFormat {
    Elf,
    MachO,
    Pe,
}

impl Arch {
    const ALL: [Self; 5] = [Self::X86_64, Self::Aarch64, Self::Riscv64, Self::Powerpc64le, Self::Universal];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
            Self::Riscv64 => "riscv64",
            Self::Powerpc64le => "powerpc64le",
            Self::Universal => "universal",
        }
    }
}

impl Os {
    pub(crate) fn mangles_as_msvc(self) -> bool {
        self == Self::Windows(WindowsAbi::Msvc)
    }

    const ALL: [Self; 5] = [
        Self::Linux(Libc::Gnu),
        Self::Linux(Libc::Musl),
        Self::Macos,
        Self::Windows(WindowsAbi::Msvc),
        Self::Windows(WindowsAbi::Gnu),
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Linux(Libc::Gnu) => "linux-gnu",
            Self::Linux(Libc::Musl) => "linux-musl",
            Self::Macos => "darwin",
            Self::Windows(WindowsAbi::Msvc) => "windows-msvc",
            Self::Windows(WindowsAbi::Gnu) => "windows-gnu",
        }
    }

    pub(crate) fn binary_format(self) -> BinaryFormat {
        match self {
            Self::Linux(_) => BinaryFormat::Elf,
            Self::Macos => BinaryFormat::MachO,
            Self::Windows(_) => BinaryFormat::Pe,
        }
    }
}

impl BinaryFormat {
    /// The folder of an SDK that holds the files which the loader opens.
    pub(crate) fn library_folder(self) -> &'static str {
        match self {
            Self::Elf | Self::MachO => "lib",
            Self::Pe => "bin",
        }
    }
}

impl Target {
    /// Reads one of our own names.
    pub(crate) fn of_name(name: &str) -> Option<Self> {
        let (arch_name, os_name) = name.split_once('-')?;
        let arch = Arch::ALL.into_iter().find(|arch| arch.name() == arch_name)?;
        let os = Os::ALL.into_iter().find(|os| os.name() == os_name)?;
        (arch != Arch::Universal || os == Os::Macos).then_some(Self { arch, os })
    }

    /// Reads a target of rustc or of a C compiler, or one of our own names.
    pub(crate) fn of_triple(triple: &str) -> Option<Self> {
        if let Some(target) = Self::of_name(triple) {
            return Some(target);
        }
        let triple: Triple = respelled(triple)?.parse().ok()?;
        let arch = match triple.architecture {
            Architecture::X86_64 => Arch::X86_64,
            Architecture::Aarch64(Aarch64Architecture::Aarch64) => Arch::Aarch64,
            Architecture::Riscv64(_) => Arch::Riscv64,
            Architecture::Powerpc64le => Arch::Powerpc64le,
            _ => return None,
        };
        let os = match (triple.operating_system, triple.environment) {
            (OperatingSystem::Linux, Environment::Gnu | Environment::Unknown) => Os::Linux(Libc::Gnu),
            (OperatingSystem::Linux, Environment::Musl) => Os::Linux(Libc::Musl),
            (OperatingSystem::Darwin(_), _) => Os::Macos,
            (OperatingSystem::Windows, Environment::Msvc) => Os::Windows(WindowsAbi::Msvc),
            (OperatingSystem::Windows, Environment::Gnu | Environment::GnuLlvm) => Os::Windows(WindowsAbi::Gnu),
            _ => return None,
        };
        Some(Self { arch, os })
    }

    /// `None` on a platform that sdkpack has no name for.
    pub(crate) fn host() -> Option<Self> {
        let mut host = Self::of_triple(&target_lexicon::HOST.to_string())?;
        // A static musl build of sdkpack runs on glibc systems too, so ask the system.
        let musl_loader = format!("/lib/ld-musl-{}.so.1", host.arch.name());
        if host.os == Os::Linux(Libc::Musl) && !std::path::Path::new(&musl_loader).exists() {
            host.os = Os::Linux(Libc::Gnu);
        }
        Some(host)
    }

    pub(crate) fn binary_format(self) -> BinaryFormat {
        self.os.binary_format()
    }

    /// The name in the archives that elixir_make downloads.
    pub(crate) fn elixir_make_name(self) -> String {
        match self.os {
            Os::Macos => format!("{}-apple-darwin", self.arch.name()),
            Os::Linux(_) | Os::Windows(_) => self.to_string(),
        }
    }

    /// Whether an SDK for this target works on `wanted`.
    pub(crate) fn serves(self, wanted: Self) -> bool {
        self.os == wanted.os && (self.arch == wanted.arch || self.arch == Arch::Universal)
    }

    /// MinGW's target for MSVC's, and the reverse. Each can call a C function in a DLL of the other.
    pub(crate) fn of_other_windows_compiler(self) -> Option<Self> {
        let other = match self.os {
            Os::Windows(WindowsAbi::Msvc) => WindowsAbi::Gnu,
            Os::Windows(WindowsAbi::Gnu) => WindowsAbi::Msvc,
            Os::Linux(_) | Os::Macos => return None,
        };
        Some(Self { os: Os::Windows(other), ..self })
    }

    /// Whether the two differ in their C library at most.
    pub(crate) fn is_same_machine(self, other: Self) -> bool {
        self.arch == other.arch && self.binary_format() == other.binary_format()
    }
}

/// A triple as target-lexicon knows it. Compilers name any vendor or none, and add versions: Arm's says
/// `aarch64-none-linux-gnu`, and zig's `x86_64-unknown-linux5.10.0-gnu2.31.0`.
fn respelled(triple: &str) -> Option<String> {
    let triple = triple.replace("mingw32", "windows-gnu").replace("amd64", "x86_64");
    let (arch, rest) = triple.split_once('-')?;
    let words = rest.split('-').map(|word| match word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "macos" | "macosx" => "darwin",
        word => word,
    });
    let is_system = |word: &str| {
        word.parse().is_ok_and(|system| !matches!(system, OperatingSystem::None_ | OperatingSystem::Unknown))
    };
    let from_system: Vec<&str> = words.skip_while(|word| !is_system(word)).collect();
    Some(format!("{arch}-unknown-{}", from_system.join("-")))
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.arch.name(), self.os.name())
    }
}

impl From<Target> for String {
    fn from(target: Target) -> Self {
        target.to_string()
    }
}

impl TryFrom<String> for Target {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Self::of_name(&name).ok_or_else(|| format!("this sdkpack does not know the target \"{name}\""))
    }
}

/// A target as a file spells it. A later sdkpack may have written a name that this one does not know.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct TargetName(String);

impl TargetName {
    /// Our name for a triple, or the triple itself if we have none.
    pub(crate) fn of_triple(triple: &str) -> Self {
        Target::of_triple(triple).map_or_else(|| Self(triple.to_owned()), Self::from)
    }

    pub(crate) fn host() -> Self {
        Target::host().map_or_else(|| Self(target_lexicon::HOST.to_string()), Self::from)
    }

    pub(crate) fn known(&self) -> Option<Target> {
        Target::of_name(&self.0)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// As [`Target::serves`]. An unknown name serves only itself.
    pub(crate) fn serves(&self, wanted: &Self) -> bool {
        match (self.known(), wanted.known()) {
            (Some(offered), Some(wanted)) => offered.serves(wanted),
            _ => self == wanted,
        }
    }
}

impl From<Target> for TargetName {
    fn from(target: Target) -> Self {
        Self(target.to_string())
    }
}

impl fmt::Display for TargetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(crate) fn is_shared_library_name(path: &str) -> bool {
    let name = file_name(path);
    let is_version = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '.');
    let is_versioned_so = name.split_once(".so.").is_some_and(|(_, rest)| is_version(rest));
    name.ends_with(".so") || name.ends_with(".dylib") || is_versioned_so || dll_stem(name).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triples_get_our_names() {
        for (triple, name) in [
            ("x86_64-unknown-linux-gnu", "x86_64-linux-gnu"),
            ("x86_64-redhat-linux", "x86_64-linux-gnu"),
            ("aarch64-none-linux-gnu", "aarch64-linux-gnu"),
            ("x86_64-openEuler-linux", "x86_64-linux-gnu"),
            ("x86_64-unknown-linux5.10.0-musl1.2", "x86_64-linux-musl"),
            ("x86_64-pc-windows-msvc19.33.0", "x86_64-windows-msvc"),
            ("x86_64-linux-gnux32", "x86_64-linux-gnux32"),
            ("aarch64-none-elf", "aarch64-none-elf"),
            ("aarch64-alpine-linux-musl", "aarch64-linux-musl"),
            ("riscv64gc-unknown-linux-gnu", "riscv64-linux-gnu"),
            ("arm64-apple-darwin23.1.0", "aarch64-darwin"),
            ("arm64-apple-macos11", "aarch64-darwin"),
            ("aarch64-darwin", "aarch64-darwin"),
            ("x86_64-w64-mingw32", "x86_64-windows-gnu"),
            ("aarch64-pc-windows-msvc", "aarch64-windows-msvc"),
            ("aarch64-linux-android", "aarch64-linux-android"),
        ] {
            assert_eq!(TargetName::of_triple(triple).as_str(), name);
        }
    }

    #[test]
    fn an_unknown_target_is_taken_for_no_other() {
        let [unknown, mac, universal] =
            ["aarch64-unknown-freebsd", "aarch64-darwin", "universal-darwin"].map(TargetName::of_triple);
        assert_eq!(unknown.known(), None);
        assert!(unknown.serves(&unknown) && universal.serves(&mac));
        assert!(!unknown.serves(&mac) && !universal.serves(&unknown));
    }
}
