//! State that must exist once, and that a library keeps to itself. Each consumer then gets a second copy.

use std::collections::BTreeSet;

use super::needs::Needs;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::{Arch, CxxLibrary, Metadata, Os, Role};
use crate::library::Library;
use crate::library::mangling::is_type_info;
use crate::library::resolve::hidden_among;

/// Those of [`Needs::shared`] that a library has, and does not export.
pub(super) fn among(needs: &Needs, libraries: &[(Library, Role)], metadata: &Metadata) -> Result<BTreeSet<String>> {
    let target = metadata.package.target;
    // On Apple's own processors, libc++ compares hidden type info by name, as libstdc++ always does.
    let is_apple_silicon = target.os == Os::Macos && target.arch == Arch::Aarch64;
    let compares_addresses = metadata.abi.cxx_library == Some(CxxLibrary::Libcxx) && !is_apple_silicon;
    let symbols: Vec<&str> =
        needs.shared.keys().map(String::as_str).filter(|it| compares_addresses || !is_type_info(it)).collect();
    if symbols.is_empty() {
        return Ok(BTreeSet::new());
    }
    let linked = libraries.iter().filter(|(_, role)| *role != Role::Plugin);
    hidden_among(linked.map(|(library, _)| library), &symbols)
}

pub(crate) fn finding(needs: &Needs, symbols: &BTreeSet<String>) -> Option<Finding> {
    let copies = symbols.iter().filter_map(|symbol| needs.shared.get(symbol));
    let subjects: Vec<(String, String)> =
        copies.map(|it| (it.name.clone(), format!("{}:{}: {}", it.place.file, it.place.line, it.name))).collect();
    if subjects.is_empty() {
        return None;
    }
    let objects = count(subjects.len(), "object");
    let message = format!("the library hides {objects} that the headers define too, so consumers get a second copy");
    let fix = "export each, in the version script or with default visibility; if a second copy does no harm, run `sdkpack accept`";
    Some(Finding::warning(Code::DuplicateState, message).listing(subjects).fix(fix))
}
