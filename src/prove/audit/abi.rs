//! Which C++ library an SDK uses, with which string ABI, and whether the consumer's flags agree.

use super::Audit;
use crate::base::finding::{Code, Finding};
use crate::base::logical::file_name;
use crate::format::{Abi, CxxLibrary, Flags, StringAbi};

/// How the files of each C++ library start, in lower case.
const FILES: [(&str, CxxLibrary); 4] = [
    ("libc++.", CxxLibrary::Libcxx),
    ("libstdc++.", CxxLibrary::Libstdcxx),
    ("libstdc++-", CxxLibrary::Libstdcxx),
    ("msvcp", CxxLibrary::Msvc),
];

/// Plug-ins do not count, since no consumer links them.
pub(super) fn of(audit: &Audit<'_>) -> Abi {
    let needed = audit.linked().flat_map(|audited| &audited.library.facts.needed);
    let needed: Vec<String> = needed.map(|name| file_name(name).to_lowercase()).collect();
    let by_file = FILES.iter().find(|(start, _)| needed.iter().any(|file| file.starts_with(start)));
    let by_file = by_file.map(|(_, library)| *library);
    if by_file == Some(CxxLibrary::Libcxx) || audit.linked().any(|audited| audited.survey.uses_libcxx) {
        return Abi { cxx_library: Some(CxxLibrary::Libcxx), string_abi: None };
    }
    // libstdc++ may be linked in, and then only the strings tell of it.
    let string_abi = audit.linked().find_map(|audited| audited.survey.string_abi);
    Abi { cxx_library: if string_abi.is_some() { Some(CxxLibrary::Libstdcxx) } else { by_file }, string_abi }
}

pub(super) fn check(audit: &Audit<'_>, flags: &Flags) -> Option<Finding> {
    let define = flags.defines.iter().rev().find(|define| define.starts_with("_GLIBCXX_USE_CXX11_ABI="))?;
    let chosen = if define.ends_with("=0") { StringAbi::Old } else { StringAbi::Cxx11 };
    let actual = of(audit).string_abi.filter(|actual| *actual != chosen)?.name();
    let message = format!("consumers would compile with {define}, but the library uses the {actual} string ABI");
    Some(Finding::error(Code::AbiMismatch, message).fix("remove that define; sdkpack adds the right one by itself"))
}
