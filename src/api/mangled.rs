//! Reads the scopes and the name out of a symbol. That takes a small part of the time of demangling it.

use crate::library::counted_name;

pub(super) const VIRTUAL_TABLE: &str = "_ZTV";
pub(super) const TYPE_INFO: &str = "_ZTI";

/// One scope of a mangled name, or the name itself.
struct Part<'a> {
    /// With its length and its ABI tags, such as `4nameB5cxx11`.
    spelled: &'a str,
    /// Such as `name`. For an operator it is the two-letter code, and for a constructor or a destructor `C` or `D`.
    identifier: &'a str,
}

pub(super) fn is_cxx(symbol: &str) -> bool {
    symbol.starts_with("_Z") || symbol.starts_with('?')
}

/// `["re2", "RE2", "Init"]` for `re2::RE2::Init`, whatever it takes. `None` if it is in a template or in `std`.
pub(super) fn path(symbol: &str) -> Option<Vec<&str>> {
    if let Some(msvc) = symbol.strip_prefix('?') {
        return Some(msvc.split_once("@@")?.0.rsplit('@').collect());
    }
    if !is_cxx(symbol) {
        return Some(vec![symbol]);
    }
    Some(parts(symbol)?.iter().map(|part| part.identifier).collect())
}

/// The class of a member function, as it follows [`VIRTUAL_TABLE`] or [`TYPE_INFO`].
pub(super) fn class_of(member: &str) -> Option<String> {
    let mut scopes = parts(member)?;
    scopes.pop();
    let spelled: String = scopes.iter().map(|scope| scope.spelled).collect();
    Some(if scopes.len() == 1 { spelled } else { format!("N{spelled}E") })
}

fn parts(symbol: &str) -> Option<Vec<Part<'_>>> {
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

fn first_part(text: &str) -> Option<Part<'_>> {
    match text.as_bytes() {
        [b'C' | b'D', b'0'..=b'9', ..] => Some(Part { spelled: &text[..2], identifier: &text[..1] }),
        [b'a'..=b'z', second, ..] if second.is_ascii_alphabetic() => {
            Some(Part { spelled: &text[..2], identifier: &text[..2] })
        }
        _ => {
            let (identifier, mut rest) = counted_name(text)?;
            while let Some(tag) = rest.strip_prefix('B') {
                rest = counted_name(tag)?.1;
            }
            Some(Part { spelled: &text[..text.len() - rest.len()], identifier })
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
}
