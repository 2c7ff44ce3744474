//! The files that sdkpack generates for consumers. All come from the one record of the flags.

mod bazel;
mod cmake;
mod pkg_config;
mod sbom;

use crate::format::Provenance;
use crate::plan::{Plan, Repository};

/// Each file's text, by its path in the SDK.
pub(crate) fn files(plan: &Plan<'_>, provenance: &Provenance, repositories: &[Repository]) -> Vec<(String, String)> {
    let name = &plan.package.name;
    vec![
        (format!("lib/pkgconfig/{name}.pc"), pkg_config::file(plan)),
        (format!("lib/cmake/{name}/{name}Config.cmake"), cmake::config(plan)),
        (format!("lib/cmake/{name}/{name}ConfigVersion.cmake"), cmake::version(plan)),
        ("BUILD.bazel".to_owned(), bazel::build_file(plan)),
        ("MODULE.bazel".to_owned(), bazel::module_file(plan)),
        ("WORKSPACE".to_owned(), "# Bazel 6 needs this file to take the folder as a repository.\n".to_owned()),
        ("share/sbom.cdx.json".to_owned(), sbom::file(plan, provenance, repositories)),
    ]
}

/// `text` with a backslash before each of the `special` characters.
fn backslashed(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
