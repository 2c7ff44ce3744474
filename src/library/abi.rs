//! C++ names, and what they tell of the string ABI.

use std::sync::LazyLock;

use cpp_demangle::DemangleOptions;
use memchr::memmem::Finder;
use msvc_demangler::DemangleFlags;

use super::{Library, Symbol, SymbolSet};
use crate::base::error::Result;
use crate::format::StringAbi;

/// Demangling is slow, so only so many names of a library are tried for the old string ABI.
const MAX_TRIES: usize = 2000;

/// The name as C++ spells it. About 1% of XLA's names defeat the demangler, and those stay raw.
pub(crate) fn demangle(name: &str) -> String {
    let demangled = if name.starts_with('?') {
        msvc_demangler::demangle(name, plain_msvc_flags()).ok()
    } else {
        parse_itanium(name).and_then(|symbol| symbol.demangle().ok())
    };
    demangled.unwrap_or_else(|| name.to_owned())
}

/// The ways in which a person may write a symbol: as it is, demangled, and without its types or ABI tags.
pub(crate) fn spellings(name: &str) -> Vec<String> {
    let mut spellings = Vec::new();
    if name.starts_with('?') {
        let full = plain_msvc_flags();
        for flags in [full, full | DemangleFlags::NO_FUNCTION_RETURNS, full | DemangleFlags::NAME_ONLY] {
            spellings.extend(msvc_demangler::demangle(name, flags));
        }
    } else if let Some(symbol) = parse_itanium(name) {
        let full = DemangleOptions::new();
        for options in [full, full.no_return_type(), full.no_return_type().no_params()] {
            if let Ok(demangled) = symbol.demangle_with_options(&options) {
                spellings.extend([demangled.replace("[abi:cxx11]", ""), demangled]);
            }
        }
    }
    spellings.push(name.to_owned());
    spellings
}

/// The mangling of GCC and Clang.
fn parse_itanium(name: &str) -> Option<cpp_demangle::BorrowedSymbol<'_>> {
    if name.starts_with("_Z") { cpp_demangle::Symbol::new(name.as_bytes()).ok() } else { None }
}

/// Without `public:`, `__cdecl` and the like, so that MSVC's names read as GCC's do.
fn plain_msvc_flags() -> DemangleFlags {
    DemangleFlags::llvm()
        | DemangleFlags::NO_ACCESS_SPECIFIERS
        | DemangleFlags::NO_MEMBER_TYPE
        | DemangleFlags::NO_MS_KEYWORDS
        | DemangleFlags::NO_CLASS_TYPE
}

/// The mangled name from its outermost namespace on: `4absl6StatusD1Ev` and the like.
pub(crate) fn outermost(name: &str) -> Option<&str> {
    // Vtables, type info and its name, tables for construction, guard variables and transaction clones.
    const TABLES: [&str; 7] = ["TV", "TI", "TS", "TT", "TC", "GV", "GTt"];
    let mut rest = name.strip_prefix("_Z")?;
    if let Some(owner) = TABLES.iter().find_map(|prefix| rest.strip_prefix(prefix)) {
        rest = owner;
    } else if let Some(thunk) = rest.strip_prefix("Th").or(rest.strip_prefix("Tv")) {
        rest = thunk.trim_start_matches(|c: char| c == 'n' || c == '_' || c.is_ascii_digit());
    }
    // These open a local or a nested name, and qualify a method.
    Some(rest.trim_start_matches(['Z', 'N', 'K', 'V', 'R', 'O']))
}

/// Splits a name that follows its length from what comes after: `4abslREST` into `absl` and `REST`.
pub(crate) fn counted_name(mangled: &str) -> Option<(&str, &str)> {
    let (length, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// Whether a mangled name uses a type or a function of libc++, whose namespace is `std::__1`.
pub(crate) fn mentions_libcxx(name: &str) -> bool {
    static NAMESPACE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("St3__1"));
    NAMESPACE.find(name.as_bytes()).is_some()
}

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
        let tells_nothing = !name.starts_with("_Z") || (defined && is_of_standard_library(name));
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

/// `std`, or a reserved namespace such as `__gnu_cxx`.
fn is_of_standard_library(name: &str) -> bool {
    let Some(scope) = outermost(name) else { return false };
    scope.starts_with('S') || scope.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with("__")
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

    #[test]
    fn msvc_names_are_spelled_as_others_are() {
        let name = "?Size@Table@demo@@QEBAHH@Z";
        assert_eq!(demangle(name), "int demo::Table::Size(int) const");
        assert!(spellings(name).iter().any(|spelling| spelling == "demo::Table::Size"));
    }
}
