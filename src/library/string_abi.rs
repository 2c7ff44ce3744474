//! What a library's symbols tell of libstdc++'s string ABI.

use memchr::memmem::Finder;

use super::mangling::{demangle, is_itanium, is_of_standard_library};
use super::{Library, Symbol, SymbolSet};
use crate::base::error::Result;
use crate::format::StringAbi;

/// Demangling is slow, so only so many names of a library are tried for the old string ABI.
const MAX_TRIES: usize = 2000;

/// Gathers the evidence for libstdc++'s two string ABIs. One name of the newer settles it.
pub(crate) struct StringAbiEvidence {
    /// The newer shows as a namespace or a tag of this name.
    cxx11_mark: Finder<'static>,
    /// The older `std::string` is mangled so, but these letters also occur in names such as `SetSsl`.
    old_mark: Finder<'static>,
    verdict: Option<StringAbi>,
    tries_left: usize,
}

impl StringAbiEvidence {
    pub(crate) fn new() -> Self {
        Self { cxx11_mark: Finder::new("cxx11"), old_mark: Finder::new("Ss"), verdict: None, tries_left: MAX_TRIES }
    }

    pub(crate) fn of(library: &Library) -> Result<Option<StringAbi>> {
        let mut evidence = Self::new();
        // The imports are few, and mostly enough.
        library.each_symbol_in(SymbolSet::Imports, |symbol| evidence.see(&symbol))?;
        if evidence.verdict != Some(StringAbi::Cxx11) {
            library.each_symbol(|symbol| evidence.see(&symbol))?;
        }
        Ok(evidence.verdict)
    }

    pub(crate) fn see(&mut self, &Symbol { name, defined, .. }: &Symbol<'_>) {
        // A libstdc++ that is linked in exports both kinds, so its own symbols tell nothing.
        let tells_nothing = !is_itanium(name) || (defined && is_of_standard_library(name));
        if tells_nothing || self.verdict == Some(StringAbi::Cxx11) {
            return;
        }
        let has = |mark: &Finder<'_>| mark.find(name.as_bytes()).is_some();
        if has(&self.cxx11_mark) && (name.contains("7__cxx11") || name.contains("B5cxx11")) {
            self.verdict = Some(StringAbi::Cxx11);
        } else if self.verdict.is_none() && self.tries_left > 0 && has(&self.old_mark) {
            self.tries_left -= 1;
            if has_old_string(name) {
                self.verdict = Some(StringAbi::Old);
            }
        }
    }

    pub(crate) fn verdict(&self) -> Option<StringAbi> {
        self.verdict
    }
}

/// Only the older string is demangled as `std::string`. `nostd::string_view` and `my::std::string` are other names.
fn has_old_string(name: &str) -> bool {
    if name.starts_with("_ZNSs") || name.starts_with("_ZNKSs") {
        return true;
    }
    let demangled = demangle(name);
    let mut qualified_names = demangled.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    qualified_names.any(|name| name == "std::string" || name.starts_with("std::string::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_standard_string_counts_as_the_old_one() {
        assert!(has_old_string("_ZN4demo4NameERKSs"));
        assert!(has_old_string("_Z1fSt6vectorISsSaISsEE"));
        for other in ["_Z6SetSslN5nostd11string_viewE", "_Z6SetSslN2my3std6stringE", "_Z6SetSslN5mystd6stringE"] {
            assert!(!has_old_string(other), "{}", demangle(other));
        }
    }
}
