//! Reads the scopes and the name out of a symbol. That takes a small part of the time of demangling it.

use super::is_cxx;

pub(crate) const VIRTUAL_TABLE: &str = "_ZTV";
pub(crate) const TYPE_INFO: &str = "_ZTI";

/// One scope of a mangled name, or the name itself.
struct PathPart<'a> {
    /// With its length and its ABI tags, such as `4nameB5cxx11`.
    spelled: &'a str,
    /// Such as `name`. For an operator it is the two-letter code, and for a constructor or a destructor `C` or `D`.
    identifier: &'a str,
}

/// What follows `_Z`, and the prefix of a vtable, type info, thunk, guard variable or TLS wrapper: its owner's name.
pub(super) fn owner(symbol: &str) -> Option<&str> {
    let name = symbol.strip_prefix("_Z")?;
    let after_offsets = |mut rest| {
        while let Some(offset) = str::strip_prefix(rest, ['h', 'v'])
            && offset.starts_with(|c: char| c == 'n' || c.is_ascii_digit())
        {
            let numbers = if rest.starts_with('v') { 2 } else { 1 };
            rest = offset.splitn(numbers + 1, '_').nth(numbers).unwrap_or_default();
        }
        rest
    };
    Some(match name.as_bytes() {
        [b'T', b'V' | b'T' | b'I' | b'S' | b'C', ..] => name[2..].trim_start_matches(['P', 'K', 'V']),
        [b'T', b'H' | b'W', ..] | [b'G', b'V' | b'R', ..] => &name[2..],
        [b'G', b'T', b't' | b'n', ..] => &name[3..],
        [b'T', b'h' | b'v', ..] => after_offsets(&name[1..]),
        [b'T', b'c', ..] => after_offsets(&name[2..]),
        _ => name,
    })
}

/// The mangled name from its outermost namespace on: `4absl6StatusD1Ev` and the like.
pub(crate) fn outermost(symbol: &str) -> Option<&str> {
    // These open a local or a nested name, and qualify a method.
    Some(owner(symbol)?.trim_start_matches(['Z', 'N', 'K', 'V', 'R', 'O']))
}

/// Splits a name that follows its length from what comes after: `4abslREST` into `absl` and `REST`.
pub(crate) fn counted_name(mangled: &str) -> Option<(&str, &str)> {
    let (length, rest) = mangled.split_at(mangled.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// The function that gives the address of a `thread_local` variable.
pub(crate) fn thread_wrapper(variable: &str) -> String {
    match variable.strip_prefix("_Z") {
        Some(name) => format!("_ZTW{name}"),
        None => format!("_ZTW{}{variable}", variable.len()),
    }
}

/// The symbol of a variable in these scopes.
pub(crate) fn nested_name(path: &[&str]) -> String {
    let scopes: String = path.iter().map(|part| format!("{}{part}", part.len())).collect();
    format!("_ZN{scopes}E")
}

/// `std`, or a reserved namespace such as `__gnu_cxx`.
pub(crate) fn is_of_standard_library(name: &str) -> bool {
    let Some(scope) = outermost(name) else { return false };
    scope.starts_with('S') || scope.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with("__")
}

/// A C or C++ runtime has C names, operators, and the namespaces `std` and `__cxxabiv1`.
pub(crate) fn could_be_of_runtime(name: &str) -> bool {
    let Some(scope) = outermost(name) else { return true };
    let is_named_namespace = scope.starts_with(|c: char| c.is_ascii_digit());
    !is_named_namespace || scope.contains("__cxxabi")
}

/// The outermost namespace or class, or the common start of C names, such as `SSL_*`.
pub(crate) fn namespace_of(symbol: &str) -> String {
    const GLOBAL: &str = "(global)";
    if symbol.starts_with('?') {
        let outer = path(symbol).filter(|path| path.len() > 1).map(|path| path[0]);
        return outer.filter(|outer| outer.starts_with(char::is_alphabetic)).unwrap_or(GLOBAL).to_owned();
    }
    let Some(mangled) = outermost(symbol) else { return format!("{}*", c_prefix(symbol)) };
    if mangled.starts_with('S') {
        return "std".to_owned();
    }
    let is_free_name = symbol.len() - mangled.len() == "_Z".len();
    counted_name(mangled).filter(|_| !is_free_name).map_or(GLOBAL, |(scope, _)| scope).to_owned()
}

/// `SSL_` for `SSL_new`, `LLVM` for `LLVMAddGlobal`, and `xml` for `xmlFree`.
fn c_prefix(name: &str) -> &str {
    let bytes = name.as_bytes();
    let start = bytes.iter().take_while(|byte| **byte == b'_').count();
    for at in start + 1..bytes.len() {
        if bytes[at] == b'_' {
            return &name[..=at];
        }
        let is_beside_lowercase =
            bytes[at - 1].is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
        if bytes[at].is_ascii_uppercase() && is_beside_lowercase {
            return &name[..at];
        }
    }
    name
}

/// `["re2", "RE2", "Init"]` for `re2::RE2::Init`, whatever it takes. `None` if it is in a template or in `std`.
pub(crate) fn path(symbol: &str) -> Option<Vec<&str>> {
    if let Some(msvc) = symbol.strip_prefix('?') {
        // MSVC writes the scopes from the inside out: `?name@Class@outer@@...`.
        return Some(msvc.split_once("@@")?.0.rsplit('@').collect());
    }
    if !is_cxx(symbol) {
        return Some(vec![symbol]);
    }
    Some(parts(symbol)?.iter().map(|part| part.identifier).collect())
}

/// The class of a member function, as it follows [`VIRTUAL_TABLE`] or [`TYPE_INFO`].
pub(crate) fn class_of(member: &str) -> Option<String> {
    let mut scopes = parts(member)?;
    scopes.pop();
    let spelled: String = scopes.iter().map(|scope| scope.spelled).collect();
    Some(if scopes.len() == 1 { spelled } else { format!("N{spelled}E") })
}

fn parts(symbol: &str) -> Option<Vec<PathPart<'_>>> {
    let name = symbol.strip_prefix("_Z")?;
    let Some(nested) = name.strip_prefix('N') else {
        let only = first_part(name)?;
        let is_template = name[only.spelled.len()..].starts_with('I');
        return (!is_template).then(|| vec![only]);
    };
    let mut rest = nested.trim_start_matches(['V', 'K', 'R', 'O']);
    let mut parts = Vec::new();
    loop {
        let part = first_part(rest)?;
        let is_identifier = part.spelled.starts_with(|c: char| c.is_ascii_digit());
        rest = &rest[part.spelled.len()..];
        parts.push(part);
        if !is_identifier || rest.starts_with('E') {
            return Some(parts);
        }
    }
}

fn first_part(text: &str) -> Option<PathPart<'_>> {
    match text.as_bytes() {
        [b'C' | b'D', b'0'..=b'9', ..] => Some(PathPart { spelled: &text[..2], identifier: &text[..1] }),
        [b'a'..=b'z', second, ..] if second.is_ascii_alphabetic() => {
            Some(PathPart { spelled: &text[..2], identifier: &text[..2] })
        }
        _ => {
            let (identifier, mut rest) = counted_name(text)?;
            while let Some(tag) = rest.strip_prefix('B') {
                rest = counted_name(tag)?.1;
            }
            Some(PathPart { spelled: &text[..text.len() - rest.len()], identifier })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_ignores_types_qualifiers_and_tags() {
        assert_eq!(path("_ZNK3re23RE24nameB5cxx11Ev").unwrap(), ["re2", "RE2", "name"]);
        assert_eq!(path("_ZN3re23RE2C1EPKc").unwrap(), ["re2", "RE2", "C"]);
        assert_eq!(path("_Zeq1AS_").unwrap(), ["eq"]);
        assert_eq!(path("_Z7measure4Text").unwrap(), ["measure"]);
        assert_eq!(path("measure").unwrap(), ["measure"]);
        assert_eq!(path("?open@demo@@YAHXZ").unwrap(), ["demo", "open"]);
    }

    #[test]
    fn templates_and_damaged_names_have_no_path() {
        for symbol in ["_ZN3BoxIiE3getEv", "_Z3getIiEvv", "_ZNSt6vectorIiE5clearEv", "_Z", "_ZN", "_Z9ab", "_Z1é", "?"]
        {
            assert_eq!(path(symbol), None, "{symbol}");
        }
    }

    #[test]
    fn a_class_is_read_from_its_member() {
        assert_eq!(class_of("_ZN6WorkerD2Ev").unwrap(), "6Worker");
        assert_eq!(class_of("_ZNK4demo6WorkerB2v23runEv").unwrap(), "N4demo6WorkerB2v2E");
    }

    #[test]
    fn symbols_fall_under_their_outermost_name() {
        for (symbol, namespace) in [
            ("_ZNK4llvm5Value7getNameEv", "llvm"),
            ("_ZTVN3re23RE2E", "re2"),
            ("_ZTV6Widget", "Widget"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std"),
            ("_Z6answerv", "(global)"),
            ("_Znwm", "(global)"),
            ("?ToString@Status@arrow@@QEBAHXZ", "arrow"),
            ("?answer@@YAHXZ", "(global)"),
            ("SSL_new", "SSL_*"),
            ("LLVMAddGlobal", "LLVM*"),
            ("xmlFree", "xml*"),
            ("__cxa_throw", "__cxa_*"),
        ] {
            assert_eq!(namespace_of(symbol), namespace, "{symbol}");
        }
    }
}
