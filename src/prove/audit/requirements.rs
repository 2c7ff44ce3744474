//! The manifest's `[require]` table. Each miss is an error.

use super::{Audit, Claims, abi, floors};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::size;
use crate::format::{Arch, CxxLibrary, Floor, FloorKind, Requirements, StringAbi, Target};
use crate::input::glob::symbol_pattern;
use crate::library::mangling::spellings;

fn miss(message: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::error(Code::Requirement, message).fix(fix)
}

pub(super) fn check(audit: &Audit<'_>, claims: Claims<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for (kind, needed) in floors::all(audit, claims.provenance) {
        if let Some(allowed) = claims.require.floors.get(&kind) {
            findings.extend(check_floor(&kind, &needed, allowed));
        }
    }
    findings.extend(unknown_libstdcxx(audit, claims));
    if let Some(wants_cxx11) = claims.require.cxx11_abi {
        findings.extend(check_string_abi(audit, wants_cxx11));
    }
    for pattern in &claims.require.exports {
        findings.extend(check_export(audit, pattern, claims.target)?);
    }
    findings.extend(check_debug_info(audit, claims));
    findings.extend(check_revision(claims));
    Ok(findings)
}

/// Objects name no symbol versions, so only the compiler's version can tell, and only GCC's does.
fn unknown_libstdcxx(audit: &Audit<'_>, claims: Claims<'_>) -> Option<Finding> {
    let library = audit.libraries.first().map(|main| main.library).filter(|main| main.format.is_static())?;
    let is_unknown = abi::of(audit).cxx_library == Some(CxxLibrary::Libstdcxx)
        && !floors::all(audit, claims.provenance).contains_key(&FloorKind::Glibcxx);
    let message =
        format!("`require.glibcxx` went unchecked, since {} does not say which libstdc++ it needs", library.name);
    let fix = "run `sdkpack verify` on the oldest system that you support, which links it there";
    (is_unknown && claims.require.floors.contains_key(&FloorKind::Glibcxx))
        .then(|| Finding::warning(Code::NotRun, message).fix(fix))
}

/// `needed` starts with the highest version.
fn check_floor(kind: &FloorKind, needed: &[Floor], allowed: &str) -> Option<Finding> {
    let too_new: Vec<&Floor> = needed.iter().filter(|floor| kind.rank(&floor.version) > kind.rank(allowed)).collect();
    let message = format!("the SDK needs {kind} {}, but `require.{kind}` is {allowed}", too_new.first()?.version);
    let mut causes = Vec::new();
    for Floor { version, symbols } in too_new {
        causes.extend(symbols.iter().map(|symbol| format!("{symbol} needs {version}")));
    }
    let fix = match kind {
        FloorKind::Macos => "build with a lower --macos_minimum_os",
        _ => {
            "build with the compiler and the libraries of an older system, as a manylinux image or conda-forge has them, \
              and link with each library that the code calls"
        }
    };
    Some(miss(message, fix).some_notes(causes))
}

fn check_string_abi(audit: &Audit<'_>, wants_cxx11: bool) -> Vec<Finding> {
    let wanted = if wants_cxx11 { StringAbi::Cxx11 } else { StringAbi::Old };
    let uses_libcxx = abi::of(audit).cxx_library == Some(CxxLibrary::Libcxx);
    let mut findings = Vec::new();
    for audited in audit.linked() {
        let actual = match audited.survey.string_abi {
            _ if uses_libcxx => "libc++",
            Some(actual) if actual != wanted => actual.name(),
            _ => continue,
        };
        let name = &audited.library.name;
        findings.push(miss(
            format!("{name} uses the {actual} string ABI, but `require.cxx11-abi` is {wants_cxx11}"),
            format!("build with libstdc++ and --cxxopt=-D_GLIBCXX_USE_CXX11_ABI={}", u8::from(wants_cxx11)),
        ));
    }
    findings
}

fn check_export(audit: &Audit<'_>, pattern: &str, target: Target) -> Result<Option<Finding>> {
    if is_exported(audit, pattern, target)? {
        return Ok(None);
    }
    let fix = "check that its code is linked in (alwayslink), and that no version script or -fvisibility hides it";
    Ok(Some(miss(format!("no export matches \"{pattern}\" of `require.exports`"), fix)))
}

/// Whether each architecture of the target has such an export, in any library of the SDK.
fn is_exported(audit: &Audit<'_>, pattern: &str, target: Target) -> Result<bool> {
    let Some(expression) = symbol_pattern(pattern) else { return Ok(false) };
    let matches = |name: &str| spellings(name).iter().any(|spelling| expression.is_match(spelling));
    let mut lacking = audit.libraries.first().map(|main| main.library.facts.archs.clone()).unwrap_or_default();
    lacking.retain(|arch| *arch == target.arch || target.arch == Arch::Universal);

    let mut search_among = |is_chosen: &dyn Fn(&str) -> bool| -> Result<()> {
        for library in audit.libraries.iter().map(|audited| audited.library) {
            if lacking.is_empty() {
                break;
            }
            library.each_symbol(|symbol| {
                let arch = library.facts.archs[symbol.slice];
                if symbol.defined && is_chosen(symbol.name) && lacking.contains(&arch) && matches(symbol.name) {
                    lacking.retain(|other| *other != arch);
                }
            })?;
        }
        Ok(())
    };
    // Demangling all of XLA takes seconds, so first try the names that hold the pattern's longest word.
    let words = pattern.split(|c: char| !c.is_alphanumeric() && c != '_');
    let longest_word = words.max_by_key(|word| word.len()).unwrap_or_default();
    search_among(&|name| name.contains(longest_word))?;
    search_among(&|name| !name.contains(longest_word))?;
    Ok(lacking.is_empty())
}

fn check_debug_info(audit: &Audit<'_>, Claims { require, provenance, .. }: Claims<'_>) -> Option<Finding> {
    let is_in_library = audit.libraries.first().is_some_and(|main| main.library.facts.debug_info.is_in_file());
    let ships = provenance.built_with_debug_info && (is_in_library || provenance.symbols == "split");
    if ships || !require.debug_info {
        return None;
    }
    Some(miss(
        "the library ships without debug info, but `require.debug-info` is true",
        "build with --copt=-g --strip=never, \
         and set `library.symbols` to \"keep\" or \"split\" (for Mach-O, \"split\")",
    ))
}

fn check_revision(Claims { require, provenance, .. }: Claims<'_>) -> Option<Finding> {
    let wanted = require.revision.as_ref()?;
    let actual = match &provenance.revision {
        Some(actual) if actual.starts_with(&wanted.to_lowercase()) => return None,
        Some(actual) => format!("is at commit {actual}"),
        None => "holds no files that git tracks, or git is not installed".to_owned(),
    };
    let message = format!("the root {actual}, but `require.revision` is {wanted}");
    Some(miss(message, "check that commit out in `input.root` and build again"))
}

/// This one stands apart, since an archive's size is known only once it is written.
pub(crate) fn check_size(require: &Requirements, file: &str, bytes: u64) -> Option<Finding> {
    let limit = require.max_size.filter(|limit| bytes > *limit)?;
    let message = format!("{file} takes {} ({bytes} bytes), but `require.max-size` is {}", size(bytes), size(limit));
    Some(miss(message, "set `library.symbols` to \"split\", or `archive.formats` to [\"tar.zst\"]"))
}
