//! What a consumer's C++ must agree with the library on.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Abi {
    pub cxx_library: Option<CxxLibrary>,
    /// Known where libstdc++'s strings show in the symbols.
    pub string_abi: Option<StringAbi>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum CxxLibrary {
    #[serde(rename = "libstdc++")]
    Libstdcxx,
    #[serde(rename = "libc++")]
    Libcxx,
    #[serde(rename = "msvc")]
    Msvc,
}

/// libstdc++ has two kinds of `std::string`, and `_GLIBCXX_USE_CXX11_ABI` chooses between them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StringAbi {
    Cxx11,
    Old,
}

impl CxxLibrary {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Libstdcxx => "libstdc++",
            Self::Libcxx => "libc++",
            Self::Msvc => "msvc",
        }
    }
}

impl StringAbi {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Cxx11 => "cxx11",
            Self::Old => "old",
        }
    }
}
