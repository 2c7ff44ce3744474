//! The manifest's `[require]` table.

use super::{Audit, Audited, Claims};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::size;
use crate::format::{Arch, CxxLibrary, FloorKind, Provenance, Requirements, Role, StringAbi, Target, version_numbers};
use crate::input::glob::symbol_pattern;
use crate::library::spellings;

fn miss(message: String, fix: &str) -> Finding {
    Finding::error(Code::Requirement, message).fix(fix)
}

pub(super) fn check(audit: &Audit<'_>, claims: Claims<'_>) -> Result<Vec<Finding>> {
    let require = claims.require;
    let mut findings = Vec::new();
    let needs = audit.version_needs();
    for (name, allowed) in &require.floors {
        let limit = version_numbers(allowed).unwrap_or_default();
        let above: Vec<_> = needs
            .get(name)
            .into_iter()
            .flatten()
            .rev()
            .filter(|(numbers, _)| **numbers > limit)
            .map(|(_, floor)| floor)
            .collect();
        if let Some(highest) = above.first() {
            let fix = if *name == FloorKind::Macos {
                "build with a lower --macos_minimum_os"
            } else {
                "build on an older system, or with an older sysroot"
            };
            let symbols = above
                .iter()
                .flat_map(|floor| floor.symbols.iter().map(|symbol| format!("{symbol} needs {}", floor.version)));
            findings.push(
                miss(format!("the SDK needs {name} {}, but `require.{name}` is {allowed}", highest.version), fix)
                    .some_notes(symbols),
            );
        }
    }
    let uses_libcxx = audit.abi().cxx_library == Some(CxxLibrary::Libcxx);
    for Audited { library, survey, .. } in audit.libraries.iter().filter(|audited| audited.role != Role::Plugin) {
        let actual = if uses_libcxx { Some("libc++") } else { survey.string_abi.map(StringAbi::name) };
        if let Some((wanted, actual)) = require.cxx11_abi.zip(actual)
            && actual != if wanted { "cxx11" } else { "old" }
        {
            let fix = format!("build with libstdc++ and --cxxopt=-D_GLIBCXX_USE_CXX11_ABI={}", u8::from(wanted));
            let message = format!("{} uses the {actual} string ABI, but `require.cxx11-abi` is {wanted}", library.name);
            findings.push(miss(message, &fix));
        }
    }
    for pattern in &require.exports {
        if !is_exported(audit, pattern, claims.target)? {
            let fix =
                "check that its code is linked in (alwayslink), and that no version script or -fvisibility hides it";
            findings.push(miss(format!("no export matches \"{pattern}\" of `require.exports`"), fix));
        }
    }
    let ships = claims.provenance.symbols == "split"
        || audit.libraries.first().is_some_and(|main| main.library.facts.debug_info.is_in_file());
    if require.debug_info && !(ships && claims.provenance.built_with_debug_info) {
        let fix = "build with --copt=-g --strip=never, and set `library.symbols` to \"keep\" or \"split\" (for Mach-O, \"split\")";
        findings.push(miss("the library ships without debug info, but `require.debug-info` is true".to_owned(), fix));
    }
    findings.extend(check_revision(require, claims.provenance));
    Ok(findings)
}

/// Whether each architecture of the target has such an export, in any library of the SDK.
fn is_exported(audit: &Audit<'_>, pattern: &str, target: Target) -> Result<bool> {
    let Some(expression) = symbol_pattern(pattern) else { return Ok(false) };
    let mut lacking = audit.libraries.first().map(|main| main.library.facts.archs.clone()).unwrap_or_default();
    lacking.retain(|arch| [*arch, Arch::Universal].contains(&target.arch));
    // Demangling all of XLA takes seconds, so first try the names that hold the pattern's longest word.
    let word =
        pattern.split(|c: char| !c.is_alphanumeric() && c != '_').max_by_key(|word| word.len()).unwrap_or_default();
    for holds_word in [true, false] {
        for Audited { library, .. } in &audit.libraries {
            if lacking.is_empty() {
                return Ok(true);
            }
            library.each_symbol(|symbol| {
                let arch = library.facts.archs[symbol.slice];
                let is_candidate =
                    symbol.defined && lacking.contains(&arch) && symbol.name.contains(word) == holds_word;
                if is_candidate && spellings(symbol.name).iter().any(|name| expression.is_match(name)) {
                    lacking.retain(|other| *other != arch);
                }
            })?;
        }
    }
    Ok(lacking.is_empty())
}

fn check_revision(require: &Requirements, provenance: &Provenance) -> Option<Finding> {
    let wanted = require.revision.as_ref()?;
    let actual = match &provenance.revision {
        Some(actual) if actual.starts_with(&wanted.to_lowercase()) => return None,
        Some(actual) => format!("is at commit {actual}"),
        None => "holds no files that git tracks, or git is not installed".to_owned(),
    };
    Some(miss(
        format!("the root {actual}, but `require.revision` is {wanted}"),
        "check that commit out in `input.root` and build again",
    ))
}

pub(crate) fn check_size(require: &Requirements, file: &str, bytes: u64) -> Option<Finding> {
    let limit = require.max_size.filter(|limit| bytes > *limit)?;
    let message = format!("{file} takes {} ({bytes} bytes), but `require.max-size` is {}", size(bytes), size(limit));
    Some(miss(message, "set `library.symbols` to \"split\", or `archive.formats` to [\"tar.zst\"]"))
}
