//! `--elixir-make`: the checksum file that elixir_make reads, and the names that it asks a server for.

use super::Examined;
use crate::base::finding::{Code, Finding};
use crate::format::Index;

pub(super) fn checksums(index: &Index) -> String {
    let pairs = index.archives.iter().map(|entry| format!("  \"{}\" => \"sha256:{}\",\n", entry.file, entry.sha256));
    format!("%{{\n{}}}\n", pairs.collect::<String>())
}

/// elixir_make downloads `APP-nif-NIF_VERSION-TARGET-VERSION.tar.gz`, or `APP-port-TARGET-VERSION.tar.gz`.
pub(super) fn misnamed(archives: &[Examined]) -> Option<Finding> {
    let is_asked_for = |archive: &&Examined| {
        let Examined { entry, package, .. } = archive;
        let ending = format!("-{}-{}.tar.gz", package.target.elixir_make_name(), package.version);
        entry.file.strip_suffix(&ending).is_some_and(|start| start.contains("-nif-") || start.ends_with("-port"))
    };
    let is_served = |sdk: &Examined| archives.iter().filter(is_asked_for).any(|other| other.package == sdk.package);
    let unserved = archives.iter().filter(|archive| !archive.entry.debug && !is_served(archive));
    let files: Vec<String> = unserved.map(|archive| archive.entry.file.clone()).collect();
    if files.is_empty() {
        return None;
    }
    let fix = r#"pack them as tar.gz, with this under [archive]: name = "{name}-nif-2.17-{elixir-target}-{version}""#;
    Some(Finding::warning(Code::BadRelease, "elixir_make will not ask for these names").some_notes(files).fix(fix))
}
