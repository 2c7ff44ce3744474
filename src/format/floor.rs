//! Floors: the oldest version of each part of a system that an SDK runs on.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a floor is a version of. The variants are in the order of their names, which is their order in JSON.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum FloorKind {
    /// The processor: `x86-64-v3`, `armv8.2-a`, or `native` for whichever one built the library.
    Cpu,
    Cxxabi,
    Glibc,
    Glibcxx,
    Libgcc,
    Macos,
    /// Microsoft's redistributable C++ runtime.
    Vcruntime,
    /// One that a later sdkpack recorded.
    #[serde(untagged)]
    Other(String),
}

impl FloorKind {
    /// Puts the versions of this kind in order. `None` for a text that is no version.
    pub(crate) fn rank(&self, version: &str) -> Option<Vec<u32>> {
        match (self, version) {
            (Self::Cpu, "native") => Some(vec![u32::MAX]),
            (Self::Cpu, _) => version_numbers(version.rsplit_once('v')?.1.trim_end_matches("-a")),
            _ => version_numbers(version),
        }
    }
}

/// As JSON spells it.
impl fmt::Display for FloorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Floor {
    pub version: String,
    /// Some of the symbols that need this version, with the shortest first, or else what sets it.
    pub symbols: Vec<String>,
}

impl Floor {
    /// A floor that something other than a symbol sets.
    pub(crate) fn because(version: &str, cause: &str) -> Self {
        Self { version: version.to_owned(), symbols: vec![cause.to_owned()] }
    }
}

/// A dotted version as numbers that compare properly: 2.9 is below 2.27, and 11 equals 11.0.
pub(crate) fn version_numbers(text: &str) -> Option<Vec<u32>> {
    let mut numbers: Vec<u32> = text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?;
    while numbers.last() == Some(&0) {
        numbers.pop();
    }
    Some(numbers)
}
