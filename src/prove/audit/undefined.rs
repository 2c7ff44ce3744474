//! Finds who supplies each undefined symbol: the SDK, the system or the loading program.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::survey::Undefined;
use super::{Audit, Audited, Claims, Linkage};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::{Libc, Os, Role, Target};
use crate::input::glob::symbol_pattern;
use crate::library::{HostLibraries, Library, Symbol, demangle, is_base_system, outermost};

/// All that is loaded along with one library.
#[derive(Default)]
struct Loaded<'a> {
    bundled: Vec<&'a Library>,
    on_host: Vec<Library>,
    /// Needed, but not on this host.
    absent: BTreeSet<String>,
}

fn loaded_with<'a>(audit: &Audit<'a>, subject: &Audited<'a>, host: &HostLibraries, target: Target) -> Loaded<'a> {
    let mut loaded = Loaded::default();
    let linked =
        audit.libraries.iter().filter(|other| other.role != Role::Plugin).map(|other| other.library.name.clone());
    let libc = subject.library.format.c_library(target);
    let mut queue: Vec<String> = linked.chain([subject.library.name.clone(), libc.to_owned()]).collect();
    let mut seen = BTreeSet::new();
    while let Some(needed) = queue.pop() {
        let bundled = audit.libraries.iter().find(|other| other.answers_to(&needed)).map(|other| other.library);
        if !seen.insert(bundled.map_or(&needed, |library| &library.name).clone()) {
            continue;
        }
        if let Some(library) = bundled {
            queue.extend(library.facts.needed.iter().cloned());
            loaded.bundled.push(library);
        } else if let Some(library) = host.find(&needed) {
            // Its own run path may lead to what we cannot find, so only the SDK's needs count as absent.
            queue.extend(library.facts.needed.iter().filter(|needed| host.find(needed).is_some()).cloned());
            loaded.on_host.push(library);
        } else {
            loaded.absent.insert(needed);
        }
    }
    loaded
}

/// Whether a C or C++ runtime could have a symbol of this name.
fn could_be_runtime(name: &str) -> bool {
    outermost(name).is_none_or(|scope| !scope.starts_with(|c: char| c.is_ascii_digit()) || scope.contains("__cxxabi"))
}

/// As in the loader, only two different versions keep a name from matching.
fn supplies(symbol: &Symbol<'_>, wanted: &Undefined) -> bool {
    symbol.defined && symbol.version.zip(wanted.version.as_deref()).is_none_or(|(has, wanted)| has == wanted)
}

pub(super) fn resolve(audit: &Audit<'_>, claims: Claims<'_>, host: &HostLibraries) -> Result<Linkage> {
    let of_host: Vec<regex::Regex> =
        claims.system.host_symbols.iter().filter_map(|pattern| symbol_pattern(pattern)).collect();
    let (mut findings, mut host_symbols, mut absent) = (Vec::new(), BTreeSet::new(), BTreeMap::new());
    for audited in &audit.libraries {
        let (name, loaded) = (&audited.library.name, loaded_with(audit, audited, host, claims.target));
        // A symbol that the linker bound to the base system was there at build time, and the floors cover the rest.
        let needed = audited
            .survey
            .undefined
            .iter()
            .filter(|symbol| !symbol.weak && !symbol.from.as_deref().is_some_and(is_base_system));
        let mut open: FxHashMap<&str, &Undefined> = needed.map(|symbol| (symbol.name.as_str(), symbol)).collect();
        for supplier in loaded.bundled.iter().copied().filter(|other| other.name != *name).chain(&loaded.on_host) {
            if !open.is_empty() {
                supplier.each_symbol(|symbol| {
                    let may_supply = |wanted: &Undefined| match &wanted.from {
                        Some(from) if supplier.format.binds_imports() => {
                            supplier.format.is_same_name(from, &supplier.name)
                        }
                        _ => true,
                    };
                    if open.get(symbol.name).is_some_and(|wanted| supplies(&symbol, wanted) && may_supply(wanted)) {
                        open.remove(symbol.name);
                    }
                })?;
            }
        }
        let (base_absent, declared_absent): (Vec<String>, Vec<String>) =
            loaded.absent.into_iter().partition(|needed| is_base_system(needed));
        // glibc's symbols carry versions, so one without cannot be its own.
        let runtime_unseen = !base_absent.is_empty()
            && (audited.library.facts.suits_any_libc || audited.library.facts.os != Os::Linux(Libc::Gnu));
        let (mut unsure, mut missing) = (BTreeSet::new(), BTreeSet::new());
        for (name, symbol) in open {
            let demangled = demangle(name);
            let is_bound = symbol.from.as_deref().is_some_and(|from| audit.bundles(from));
            if of_host.iter().any(|pattern| pattern.is_match(name) || pattern.is_match(&demangled)) {
                host_symbols.insert(name.to_owned());
            } else if !is_bound && (!declared_absent.is_empty() || (runtime_unseen && could_be_runtime(name))) {
                unsure.insert(demangled);
            } else {
                missing.insert(symbol.version.iter().fold(demangled, |name, version| format!("{name}@{version}")));
            }
        }
        if !missing.is_empty() {
            let message = format!("{name} uses {} that nothing supplies", count(missing.len(), "symbol"));
            let fix =
                "link the code that defines them; if the loading program does, list them in `library.host-symbols`";
            findings.push(Finding::error(Code::UndefinedSymbol, message).some_notes(missing).fix(fix));
        }
        if !unsure.is_empty() {
            let suspects = if declared_absent.is_empty() { &base_absent } else { &declared_absent }.join(", ");
            let message = format!(
                "{name} uses {} that only {suspects} could supply, which this host lacks",
                count(unsure.len(), "symbol")
            );
            let fix = "run `sdkpack verify` on a host that has it, or add its folder to `check.flags` with -L";
            findings.push(Finding::warning(Code::UnverifiedSymbol, message).some_notes(unsure).fix(fix));
        }
        absent.insert(name.clone(), declared_absent);
    }
    Ok(Linkage { findings, host_symbols: host_symbols.into_iter().collect(), absent })
}
