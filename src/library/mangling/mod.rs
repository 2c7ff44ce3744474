//! Mangled names, as GCC, Clang and MSVC write them.
//!
//! This file demangles for people. `path` reads the start of a name, which takes a small part of that time, and `name`
//! sorts all of its identifiers by the part that they play.

mod name;
mod path;

use std::sync::LazyLock;

use cpp_demangle::DemangleOptions;
use memchr::memmem::Finder;
use msvc_demangler::DemangleFlags;

pub(crate) use self::name::{Name, is_allocator, is_keyword};
pub(crate) use self::path::{
    TYPE_INFO, VIRTUAL_TABLE, class_of, could_be_of_runtime, counted_name, is_of_standard_library, outermost, path,
    thread_wrapper,
};
#[cfg(feature = "cli")]
pub(crate) use self::path::{namespace_of, nested_name};

pub(crate) fn is_cxx(symbol: &str) -> bool {
    is_itanium(symbol) || symbol.starts_with('?')
}

/// Whether it is mangled as GCC and Clang do.
pub(crate) fn is_itanium(symbol: &str) -> bool {
    symbol.starts_with("_Z")
}

/// Whether it is type info, or the name in that.
pub(crate) fn is_type_info(symbol: &str) -> bool {
    symbol.starts_with(TYPE_INFO) || symbol.starts_with("_ZTS")
}

/// Whether it is a static variable of a function, or the guard of one.
pub(crate) fn is_local_static(symbol: &str) -> bool {
    path::owner(symbol).is_some_and(|owner| owner.starts_with('Z'))
}

/// Whether it is one of the tables that the compiler makes for a class.
pub(crate) fn is_table(symbol: &str) -> bool {
    is_type_info(symbol) || [VIRTUAL_TABLE, "_ZTT", "_ZTC"].iter().any(|prefix| symbol.starts_with(prefix))
}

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

fn parse_itanium(name: &str) -> Option<cpp_demangle::BorrowedSymbol<'_>> {
    if is_itanium(name) { cpp_demangle::Symbol::new(name.as_bytes()).ok() } else { None }
}

/// Without `public:`, `__cdecl` and the like, so that MSVC's names read as GCC's do.
fn plain_msvc_flags() -> DemangleFlags {
    DemangleFlags::llvm()
        | DemangleFlags::NO_ACCESS_SPECIFIERS
        | DemangleFlags::NO_MEMBER_TYPE
        | DemangleFlags::NO_MS_KEYWORDS
        | DemangleFlags::NO_CLASS_TYPE
}

/// Whether a mangled name uses a type or a function of libc++, whose namespace is `std::__1`.
pub(crate) fn mentions_libcxx(name: &str) -> bool {
    static NAMESPACE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("St3__1"));
    NAMESPACE.find(name.as_bytes()).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn msvc_names_are_spelled_as_others_are() {
        let name = "?Size@Table@demo@@QEBAHH@Z";
        assert_eq!(demangle(name), "int demo::Table::Size(int) const");
        assert!(spellings(name).iter().any(|spelling| spelling == "demo::Table::Size"));
    }
}
