//! Whether a library is for the SDK's target, and will find the libraries that it needs.

use super::{Audit, Audited, Claims};
use crate::base::finding::{Code, EditAction, Finding};
use crate::base::logical::file_name;
use crate::base::text::toml_string;
use crate::input::glob::Pattern;
use crate::library::{Library, is_declared};

pub(super) fn check(audit: &Audit<'_>, audited: &Audited<'_>, claims: Claims<'_>) -> Vec<Finding> {
    let Library { name, format, facts, .. } = audited.library;
    let mut findings = Vec::new();
    if !facts.runs_on(claims.target) {
        let message = format!("{name} is built for {}, but the SDK is for {}", facts.target(), claims.target);
        let fix = "build it for that target, or correct `package.target`";
        findings.push(Finding::error(Code::WrongTarget, message).fix(fix));
    }

    let declared = Pattern::all(&claims.system.libraries);
    // A static library needs what its link's options name, and those are its declaration.
    for needed in facts.needed.iter().filter(|_| !format.is_static()) {
        if !format.is_base_system(needed) && !is_declared(&declared, needed) && audit.supplier_of(needed).is_none() {
            findings.push(missing_library(name, needed));
        }
    }
    // Where the library itself is for another target, that has been said.
    let mut of_base_system = facts.needed.iter().filter(|needed| format.is_base_system(needed));
    if facts.runs_on(claims.target)
        && let Some(needed) = of_base_system.find(|needed| !format.is_on_target(needed, claims.target))
    {
        let message =
            format!("{name} needs {needed}, which belongs to another C library than that of {}", claims.target);
        let fix = "link it with that target's own compiler and libraries, and with none of the host's";
        findings.push(Finding::error(Code::WrongTarget, message).fix(fix));
    }

    let allowed = audited.library.runpath_with(&claims.system.runpath);
    for folder in facts.runpath.iter().filter(|folder| !allowed.contains(folder)) {
        let message = format!("{name} searches {folder} for libraries, which the manifest does not allow");
        let fix = "pack it again, or add the folder to `library.runpath`";
        findings.push(Finding::error(Code::ForeignRunpath, message).fix(fix));
    }
    findings
}

fn missing_library(name: &str, needed: &str) -> Finding {
    let message =
        format!("{name} needs {needed}, which does not ship, is not part of the base system and is not declared");
    let file = toml_string(file_name(needed));
    let fix = format!("if the consumer supplies it, add under [library]: system = [{file}]; or build it into the tree");
    Finding::error(Code::MissingLibrary, message).fix(fix).edit(EditAction::Add, "library.system", [file_name(needed)])
}
