//! Finds who supplies each undefined symbol: the SDK, the system or the loading program.

use std::collections::{BTreeMap, BTreeSet};

use super::{Audit, Audited, Claims};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::{BinaryFormat, Libc, Os, Target};
use crate::library::mangling::{could_be_of_runtime, demangle};
use crate::library::resolve::{Import, Resolver, Suppliers, Unresolved};
use crate::library::{HostLibraries, HostSymbols, Library};

/// What depends on this host, and so stays out of the archive.
pub(crate) struct Linkage {
    pub findings: Vec<Finding>,
    /// The undefined symbols that `library.host-symbols` covers.
    pub host_symbols: Vec<String>,
    /// For each library, the declared system libraries that it needs and this host lacks.
    pub absent: BTreeMap<String, Vec<String>>,
}

pub(super) fn resolve(audit: &Audit<'_>, claims: Claims<'_>, host: &HostLibraries) -> Result<Linkage> {
    let of_host = HostSymbols::new(&claims.system.host_symbols);
    let mut findings = Vec::new();
    let mut host_symbols = BTreeSet::new();
    let mut absent = BTreeMap::new();
    for audited in &audit.libraries {
        let process = LoadedProcess::loading(audit, audited.library, host, claims.target);
        let (of_program, unsupplied): (Vec<&Import>, Vec<&Import>) =
            process.unresolved_imports(audited)?.into_iter().partition(|import| of_host.contains(&import.name));
        host_symbols.extend(of_program.iter().map(|import| import.name.clone()));
        let (unverified, undefined): (Vec<&Import>, Vec<&Import>) =
            unsupplied.into_iter().partition(|import| process.absent_library_may_supply(import));
        findings.extend(undefined_symbols(audited.library, &undefined));
        // The check's linker judges the rest of a static library's, and finds libraries in places that only it knows.
        if audited.library.format.is_static() {
            continue;
        }
        findings.extend(unverified_symbols(audited.library, &unverified, &process));
        absent.insert(audited.library.name.clone(), Vec::from_iter(process.suppliers.absent_declared));
    }
    Ok(Linkage { findings, host_symbols: Vec::from_iter(host_symbols), absent })
}

/// All that a consumer's process holds once it has loaded one library of the SDK.
struct LoadedProcess<'a> {
    audit: &'a Audit<'a>,
    subject: &'a Library,
    suppliers: Suppliers<'a>,
}

impl<'a> LoadedProcess<'a> {
    fn loading(audit: &'a Audit<'a>, subject: &'a Library, host: &HostLibraries, target: Target) -> Self {
        let mut needed: Vec<String> = audit.linked().map(|linked| linked.library.name.clone()).collect();
        needed.extend([subject.name.clone(), subject.format.c_library(target).to_owned()]);
        let sdk: Vec<&Library> = audit.libraries.iter().map(|audited| audited.library).collect();
        Self { audit, subject, suppliers: Suppliers::find(needed, &sdk, host, Resolver::Loader) }
    }

    /// The imports that no library of the process supplies.
    fn unresolved_imports<'i>(&self, audited: &'i Audited<'_>) -> Result<Vec<&'i Import>> {
        match self.subject.facts.os.binary_format() {
            BinaryFormat::Elf | BinaryFormat::MachO => {}
            // Each import is bound to one DLL, and `windows` looks it up there.
            BinaryFormat::Pe => return Ok(Vec::new()),
        }
        // A symbol that the linker bound to the base system was there at build time, and the floors cover the rest.
        let is_of_base_system =
            |import: &Import| import.from.as_ref().is_some_and(|from| self.subject.format.is_base_system(from));
        let required = || audited.survey.imports.iter().filter(|import| !import.weak && !is_of_base_system(import));
        let mut unresolved: Unresolved<'_> =
            required().map(|import| (import.name.as_str(), import.version.as_deref())).collect();
        self.suppliers.resolve(Resolver::Loader, &mut unresolved, |library| library.name == self.subject.name)?;
        Ok(required().filter(|import| unresolved.contains_key(import.name.as_str())).collect())
    }

    fn absent_library_may_supply(&self, import: &Import) -> bool {
        if import.from.as_ref().is_some_and(|from| self.audit.supplier_of(from).is_some()) {
            return false;
        }
        // glibc's symbols carry versions, so one without cannot be its own.
        let facts = &self.subject.facts;
        let uses_glibc = facts.os == Os::Linux(Libc::Gnu) && !facts.suits_any_libc;
        // Objects also get symbols from the linker itself, and from the compiler's own archives.
        let has_unseen_runtime =
            self.subject.format.is_static() || (!self.suppliers.absent_runtimes.is_empty() && !uses_glibc);
        (has_unseen_runtime && could_be_of_runtime(&import.name)) || !self.suppliers.absent_declared.is_empty()
    }
}

fn undefined_symbols(library: &Library, imports: &[&Import]) -> Option<Finding> {
    let spelled = |import: &&Import| match &import.version {
        Some(version) => format!("{}@{version}", demangle(&import.name)),
        None => demangle(&import.name),
    };
    let names: BTreeSet<String> = imports.iter().map(spelled).collect();
    if names.is_empty() {
        return None;
    }
    let message = format!("{} uses {} that nothing supplies", library.name, count(names.len(), "symbol"));
    let fix = "link the code that defines them; if the loading program does, list them in `library.host-symbols`";
    let subjects = imports.iter().map(|import| (import.name.clone(), demangle(&import.name), spelled(import)));
    Some(Finding::error(Code::UndefinedSymbol, message).about_symbols(subjects).some_notes(names).fix(fix))
}

fn unverified_symbols(library: &Library, imports: &[&Import], process: &LoadedProcess<'_>) -> Option<Finding> {
    let names: BTreeSet<String> = imports.iter().map(|import| demangle(&import.name)).collect();
    if names.is_empty() {
        return None;
    }
    let Suppliers { absent_declared, absent_runtimes, .. } = &process.suppliers;
    let absent = if absent_declared.is_empty() { absent_runtimes } else { absent_declared };
    let absent = absent.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let symbols = count(names.len(), "symbol");
    let message = format!("{} uses {symbols} that only {absent} could supply, which this host lacks", library.name);
    let fix = "run `sdkpack verify` on a host that has it, or add its folder to `check.flags` with -L";
    Some(Finding::warning(Code::UnverifiedSymbol, message).about(&names).some_notes(names).fix(fix))
}
