//! C++ names, and what they tell of the string ABI.

use memchr::memmem::Finder;

use super::{Library, Symbol, SymbolSet};
use crate::base::error::Result;
use crate::format::StringAbi;

/// The name as C++ spells it. About 1% of XLA's names defeat the demangler, and those stay raw.
pub(crate) fn demangle(name: &str) -> String {
    let parsed = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    parsed.and_then(|symbol| symbol.demangle().ok()).unwrap_or_else(|| name.to_owned())
}

/// The ways in which a person may write a symbol: as it is, demangled, and without its types or ABI tags.
pub(crate) fn spellings(name: &str) -> Vec<String> {
    let parsed = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()).flatten();
    let full = cpp_demangle::DemangleOptions::new();
    let options = [full, full.no_return_type(), full.no_return_type().no_params()];
    let demangled = parsed
        .iter()
        .flat_map(|symbol| options.iter().filter_map(|options| symbol.demangle_with_options(options).ok()));
    demangled.flat_map(|name| [name.replace("[abi:cxx11]", ""), name]).chain([name.to_owned()]).collect()
}

/// Gathers the evidence for libstdc++'s two string ABIs.
pub(crate) struct StringAbiEvidence {
    finders: [Finder<'static>; 2],
    cxx11: bool,
    old: bool,
    /// Demangling is slow, so only so many names are tried.
    tries_left: usize,
}

impl StringAbiEvidence {
    pub(crate) fn new() -> Self {
        Self { finders: [Finder::new("cxx11"), Finder::new("Ss")], cxx11: false, old: false, tries_left: 2000 }
    }

    pub(crate) fn of(library: &Library) -> Result<Option<StringAbi>> {
        let mut evidence = Self::new();
        library.each_symbol_in(SymbolSet::Imports, |symbol| evidence.see(&symbol))?;
        if !evidence.cxx11 {
            library.each_symbol(|symbol| evidence.see(&symbol))?;
        }
        Ok(evidence.verdict())
    }

    pub(crate) fn see(&mut self, symbol: &Symbol<'_>) {
        // A libstdc++ that is linked in exports both kinds, so its own symbols tell nothing.
        if self.cxx11 || !symbol.name.starts_with("_Z") || (symbol.defined && is_of_standard_library(symbol.name)) {
            return;
        }
        let has = |finder: usize| self.finders[finder].find(symbol.name.as_bytes()).is_some();
        self.cxx11 = has(0) && (symbol.name.contains("__cxx11") || symbol.name.contains("B5cxx11"));
        if !self.old && self.tries_left > 0 && has(1) {
            self.tries_left -= 1;
            self.old = symbol.name.starts_with("_ZNSs")
                || symbol.name.starts_with("_ZNKSs")
                || demangle(symbol.name).contains("std::string");
        }
    }

    pub(crate) fn verdict(&self) -> Option<StringAbi> {
        if self.cxx11 { Some(StringAbi::Cxx11) } else { self.old.then_some(StringAbi::Old) }
    }
}

/// The mangled name from its outermost namespace on.
pub(crate) fn outermost(name: &str) -> Option<&str> {
    let name = name.strip_prefix("_Z")?;
    let special = ["TV", "TI", "TS", "TT", "TC", "GV", "GTt"].iter().find_map(|prefix| name.strip_prefix(prefix));
    let thunk = || {
        name.strip_prefix("Th")
            .or(name.strip_prefix("Tv"))
            .map(|rest| rest.trim_start_matches(|c: char| c == 'n' || c == '_' || c.is_ascii_digit()))
    };
    Some(special.or_else(thunk).unwrap_or(name).trim_start_matches(['Z', 'N', 'K', 'V', 'R', 'O']))
}

fn is_of_standard_library(name: &str) -> bool {
    outermost(name).is_some_and(|rest| {
        rest.starts_with('S') || rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with("__")
    })
}
