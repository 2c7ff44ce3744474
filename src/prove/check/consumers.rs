//! The step `resolve`: links a binding's own sources as one shared object, and finds a supplier for each symbol.
//!
//! A linker lets a shared object keep undefined symbols, and a loader stops at the first. So neither tells a binding's
//! author all that the SDK lacks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Options;
use super::compile::is_c_source;
use super::link::{DID_NOT_LINK, LinkerRun, missing_symbol};
use super::run::ABSENT_FIX;
use super::task::{Passed, StepResult, Stop, Task};
use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::Role;
use crate::input::glob::Pattern;
use crate::library::mangling::demangle;
use crate::library::resolve::{Resolver, Suppliers, Unresolved, hidden_among};
use crate::library::{HostSymbols, Library};
use crate::tools::threads::with_threads;

const SOURCE_EXTENSIONS: [&str; 6] = ["c", "cc", "cpp", "cxx", "c++", "C"];

pub(super) struct ConsumerSource {
    /// As the manifest spells it.
    pub name: String,
    pub path: PathBuf,
    /// The folder that the manifest's globs start from.
    project: PathBuf,
}

impl ConsumerSource {
    /// Whether a header belongs to the same project.
    pub(super) fn owns(&self, header: &Path) -> bool {
        header.starts_with(&self.project) || self.path.parent().is_some_and(|folder| header.starts_with(folder))
    }
}

/// The sources that `check.consumers` names, each once.
pub(super) fn find(options: &Options) -> Result<Vec<ConsumerSource>> {
    let project = std::path::absolute(options.folder.join(".")).context("find", &options.folder)?;
    let is_source = |name: &str| name.rsplit_once('.').is_some_and(|(_, end)| SOURCE_EXTENSIONS.contains(&end));
    let mut sources = Vec::new();
    let mut seen = BTreeSet::new();
    for pattern in &options.consumers {
        let mut matches = Pattern::new(pattern).files_in(&project)?;
        matches.retain(|(name, _)| is_source(name));
        if matches.is_empty() {
            let message = format!("the consumer \"{pattern}\" matches no C or C++ source in {}", project.display());
            return Err(Finding::error(Code::NoMatch, message)
                .fix("correct `check.consumers` or --consumer")
                .invalid());
        }
        for (name, path) in matches {
            if seen.insert(path.canonicalize().context("find", &path)?) {
                sources.push(ConsumerSource { name, path, project: project.clone() });
            }
        }
    }
    Ok(sources)
}

impl Task<'_> {
    pub(super) fn resolve_consumers(&self) -> StepResult {
        let libraries = self.check.libraries()?;
        let unresolved = match self.check.platform().undefined_flags {
            Some(flags) => self.link_and_look_up(flags, &libraries)?,
            None => self.excusing_other_cxx_abi(self.link_dll(), self.consumer_has_cxx())?,
        };
        // The demangler needs the deep stacks of our own threads.
        let missing = with_threads(1, || self.describe_missing(&unresolved, &libraries))?;
        if missing.is_empty() {
            return Ok(Passed::default());
        }
        if let Some(absent) = self.check.absent_for_main_library()
            && missing.iter().all(|symbol| !symbol.is_hidden)
        {
            let names: Vec<&str> = missing.iter().map(|symbol| symbol.name.as_str()).collect();
            let reason = format!("this host lacks {absent}, and nothing else supplies {}", names.join(", "));
            return Err(Stop::not_run(reason, ABSENT_FIX));
        }
        Err(Stop::Failed(vec![finding(&missing)]))
    }

    fn consumer_has_cxx(&self) -> bool {
        self.check.consumers.iter().any(|source| !is_c_source(&source.name))
    }

    fn shared_object(&self, output: &'static str, more_flags: &[&str]) -> LinkerRun {
        let mut flags = vec!["-shared".to_owned()];
        flags.extend(more_flags.iter().map(|flag| (*flag).to_owned()));
        flags.extend(self.sdk_link_flags());
        flags.extend(self.check.options.flags.iter().cloned());
        flags.extend(self.cxx_runtime(self.consumer_has_cxx()));
        LinkerRun { objects: self.compiled_objects(), flags, output, failure: DID_NOT_LINK }
    }

    /// The symbols that the shared object needs, and that no library which is loaded with it defines.
    fn link_and_look_up(&self, flags: &[&str], libraries: &[(Library, Role)]) -> StepResult<BTreeSet<String>> {
        let link = self.shared_object("consumer.so", flags);
        self.link(&link)?;
        let consumer = Library::open(&self.folder.join(link.output), link.output)?;

        let mut imports = Vec::new();
        consumer.each_symbol(|symbol| {
            // If the linker recorded where a symbol comes from, it found it there.
            if !symbol.defined && !symbol.weak && symbol.from.is_none() {
                imports.push(symbol.name.to_owned());
            }
        })?;
        let linked: Vec<&Library> =
            libraries.iter().filter(|(_, role)| *role != Role::Plugin).map(|(library, _)| library).collect();
        let needed = linked.iter().map(|library| &library.name).chain(&consumer.facts.needed).cloned().collect();
        let suppliers = Suppliers::find(needed, &linked, &self.check.host_libraries(), Resolver::Loader);
        let mut unresolved: Unresolved<'_> = imports.iter().map(|name| (name.as_str(), None)).collect();
        suppliers.resolve(Resolver::Linker, &mut unresolved, |_| false)?;
        Ok(unresolved.into_keys().map(str::to_owned).collect())
    }

    /// A DLL cannot keep undefined symbols, so here the linker's errors are the list.
    fn link_dll(&self) -> StepResult<BTreeSet<String>> {
        let link = self.shared_object("consumer.dll", &[]);
        let linker = self.compiler().args(&link.objects).args(["-o", link.output]).args(&link.flags);
        let command = linker.shown();
        let outcome = self.run_unless_cancelled(linker)?;
        let unresolved: BTreeSet<String> =
            outcome.stderr.lines().filter_map(missing_symbol).map(str::to_owned).collect();
        let names_are_comparable = !self.job.toolchain.has_other_cxx_abi_than(self.check.metadata.package.target);
        if outcome.succeeded() || (names_are_comparable && !unresolved.is_empty()) {
            return Ok(unresolved);
        }
        Err(self.failed(&command, &outcome, link.failure))
    }

    /// All of `unresolved` that `library.host-symbols` does not leave to the loading program, the hidden ones first.
    fn describe_missing(
        &self,
        unresolved: &BTreeSet<String>,
        libraries: &[(Library, Role)],
    ) -> Result<Vec<UnresolvedSymbol>> {
        let of_host = HostSymbols::new(&self.check.metadata.system.host_symbols);
        let names: Vec<&str> = unresolved.iter().map(String::as_str).filter(|name| !of_host.contains(name)).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let hidden = hidden_among(libraries.iter().map(|(library, _)| library), &names)?;
        let mut missing: Vec<UnresolvedSymbol> = names
            .iter()
            .map(|name| UnresolvedSymbol { name: demangle(name), is_hidden: hidden.contains(*name) })
            .collect();
        missing.sort_by_key(|symbol| (!symbol.is_hidden, symbol.name.clone()));
        Ok(missing)
    }
}

struct UnresolvedSymbol {
    /// Demangled.
    name: String,
    /// A library of the SDK has it, but does not export it.
    is_hidden: bool,
}

fn finding(missing: &[UnresolvedSymbol]) -> Finding {
    let message = format!("the consumer's sources use {} that nothing supplies", count(missing.len(), "symbol"));
    let mut finding = Finding::error(Code::LinkFailed, message);
    for symbol in missing {
        let state = if symbol.is_hidden { "hidden" } else { "absent" };
        finding = finding.note(format!("{state}  {}", symbol.name));
    }
    let mut fixes = Vec::new();
    if missing.iter().any(|symbol| symbol.is_hidden) {
        fixes.push("the library has the hidden ones, so export them, by its version script or their visibility");
    }
    if missing.iter().any(|symbol| !symbol.is_hidden) {
        fixes.push(
            "link the code of the absent ones into the library, or add their source to `check.consumers`; \
             if the loading program supplies them, list them in `library.host-symbols`",
        );
    }
    finding.fix(fixes.join("; "))
}
