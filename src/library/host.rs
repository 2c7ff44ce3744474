//! The libraries and symbols that an SDK leaves to the consumer, and where this host has them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

use super::Library;
use super::elf::is_musl;
use super::resolve::library_called;
use crate::base::error::Result;
use crate::base::logical::file_name;
use crate::format::Target;
use crate::input::glob::{Pattern, symbol_pattern};
use crate::library::mangling::demangle;

/// Whether `library.system` leaves a needed library to the consumer.
pub(crate) fn is_declared(system: &[Pattern], needed: &str) -> bool {
    let is_dll = needed.to_lowercase().ends_with(".dll");
    system.iter().any(|pattern| {
        let matches_in_any_case = || Pattern::new(&pattern.text.to_lowercase()).matches(&needed.to_lowercase());
        pattern.matches(needed) || pattern.matches(file_name(needed)) || (is_dll && matches_in_any_case())
    })
}

/// `library.host-symbols`: those that the loading program supplies.
pub(crate) struct HostSymbols(Vec<Regex>);

impl HostSymbols {
    pub(crate) fn new(patterns: &[String]) -> Self {
        Self(patterns.iter().filter_map(|pattern| symbol_pattern(pattern)).collect())
    }

    /// A pattern may spell a C++ name mangled or not.
    pub(crate) fn contains(&self, symbol: &str) -> bool {
        let matches = |name: &str| self.0.iter().any(|pattern| pattern.is_match(name));
        !self.0.is_empty() && (matches(symbol) || matches(&demangle(symbol)))
    }
}

/// Finds the libraries that an SDK leaves to the system, for one target.
pub(crate) struct HostLibraries {
    target: Target,
    /// The folders that the user named, which the loader must be told of.
    pub named: Vec<PathBuf>,
    usual: Vec<PathBuf>,
}

impl HostLibraries {
    pub(crate) fn new(target: Target, runpath: &[String], check_flags: &[String], runner: &[String]) -> Self {
        let mut named = folders_after_l(check_flags);
        named.extend(runpath.iter().map(PathBuf::from).filter(|folder| folder.is_absolute()));

        let mut usual = Vec::new();
        // qemu takes the target's root folder after -L.
        for sysroot in folders_after_l(runner) {
            usual.extend(["lib", "lib64", "usr/lib"].map(|folder| sysroot.join(folder)));
        }
        let multiarch = [format!("/lib/{target}"), format!("/usr/lib/{target}"), format!("/usr/{target}/lib")];
        usual.extend(multiarch.map(PathBuf::from));
        usual.extend(configured_folders());
        usual.extend(["/lib64", "/usr/lib64", "/lib", "/usr/lib", "/usr/local/lib"].map(PathBuf::from));
        Self { target, named, usual }
    }

    pub(crate) fn find(&self, needed: &str) -> Option<Library> {
        let name = self.path_for(needed);
        let paths = self.named.iter().chain(&self.usual).map(|folder| folder.join(&name));
        let mut libraries = paths.filter(|path| path.is_file()).filter_map(|path| Library::open(&path, needed).ok());
        libraries.find(|library| library.facts.runs_on(self.target))
    }

    /// For each library of this host that is too old for `sdk`, the symbol versions that it lacks.
    pub(crate) fn missing_versions(&self, sdk: &[&Library]) -> Result<BTreeMap<String, BTreeSet<String>>> {
        let mut missing: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for library in sdk {
            for (from, version) in library.imports()?.into_iter().filter_map(|it| it.from.zip(it.version)) {
                missing.entry(from).or_default().insert(version);
            }
        }
        for (needed, versions) in &mut missing {
            match self.find(needed).filter(|_| library_called(needed, sdk.iter().copied()).is_none()) {
                Some(on_host) => on_host.each_symbol(|symbol| {
                    // A version may have only the symbol that bears its name.
                    if symbol.defined {
                        versions.remove(symbol.version.unwrap_or(symbol.name));
                    }
                })?,
                None => versions.clear(),
            }
        }
        missing.retain(|_, versions| !versions.is_empty());
        Ok(missing)
    }

    /// The file that a needed name stands for: absolute, or relative to each searched folder.
    fn path_for(&self, needed: &str) -> String {
        // musl's C library is its loader.
        if is_musl(needed) {
            return format!("/lib/ld-musl-{}.so.1", self.target.arch.name());
        }
        if needed.starts_with('@') { file_name(needed).to_owned() } else { needed.to_owned() }
    }
}

/// The value of each `-L` in `arguments`, joined to it or following it.
pub(crate) fn folders_after_l(arguments: &[String]) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.strip_prefix("-L") {
            Some("") => folders.extend(arguments.next().map(PathBuf::from)),
            Some(joined) => folders.push(joined.into()),
            None => {}
        }
    }
    folders
}

/// The folders that this host's loader is told to search.
fn configured_folders() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for (_, file) in Pattern::new("*.conf").readable_files_in(Path::new("/etc/ld.so.conf.d")) {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        folders.extend(text.lines().filter(|line| line.starts_with('/')).map(|line| PathBuf::from(line.trim())));
    }
    folders
}
