//! Names for declarations and types that are the same in two releases, wherever each was unpacked.

use std::sync::LazyLock;

use regex::Regex;

use crate::tools::libclang::{Cursor, Kind, Type};

/// Namespaces, folders and files with one of these among the words of their name are not meant for consumers.
const INTERNAL_WORDS: [&str; 7] = ["detail", "details", "impl", "internal", "internals", "priv", "private"];

/// The type with its typedefs resolved, and without `struct` and the like.
pub(super) fn of_type(ty: Type<'_>) -> String {
    static KEYWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u:\b)(struct|class|union|enum) ").expect("a valid pattern"));
    static UNNAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\((unnamed|anonymous|lambda) [^)]*?at .*?:\d+:\d+\)").expect("a valid pattern"));
    let spelling = ty.canonical().spelling();
    let without_paths = UNNAMED.replace_all(&spelling, "(unnamed)");
    KEYWORD.replace_all(&without_paths, "").into_owned()
}

/// The name after those of its scopes, without parameters of any kind.
pub(super) fn of_declaration(cursor: Cursor<'_>) -> String {
    let mut name = cursor.name();
    let mut inner = cursor;
    while let Some(scope) = inner.parent() {
        match scope.kind() {
            Kind::Class | Kind::Union | Kind::Enum if !scope.is_unnamed() => {
                return format!("{}::{name}", scope.ty().map(of_type).unwrap_or_default());
            }
            Kind::Namespace | Kind::ClassTemplate => name = format!("{}::{name}", scope.name()),
            _ => {}
        }
        inner = scope;
    }
    name
}

/// Whether the name of a namespace or the path of a header marks it as internal.
pub(super) fn is_internal(name: &str) -> bool {
    name.split(['/', '_', '-', '.']).any(|word| INTERNAL_WORDS.contains(&word))
}
