//! Names for declarations and types that are the same in two readings, wherever each was unpacked.

use std::sync::LazyLock;

use regex::Regex;

use crate::tools::libclang::{Cursor, Kind, Type};

/// The type with its typedefs resolved, and without `struct` and the like. `noexcept` changes no layout and no call.
pub(super) fn of_type(ty: Type<'_>) -> String {
    static KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u:\b)(struct|class|union|enum) | noexcept(?-u:\b)| throw\(\)").expect("a valid pattern")
    });
    static UNNAMED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\((unnamed|anonymous|lambda) [^)]*?at .*?:\d+:\d+\)").expect("a valid pattern"));
    let spelling = ty.canonical().spelling();
    let without_paths = UNNAMED.replace_all(&spelling, "(unnamed)");
    KEYWORD.replace_all(&without_paths, "").into_owned()
}

/// The name after those of its scopes, without parameters of any kind.
pub(super) fn of_declaration(cursor: Cursor<'_>) -> String {
    in_scope_of(cursor, cursor.name())
}

/// `name`, as if it were declared beside `neighbour`. Consumers do not write an inline or an unnamed namespace.
pub(super) fn in_scope_of(neighbour: Cursor<'_>, mut name: String) -> String {
    let mut inner = neighbour;
    while let Some(scope) = inner.parent() {
        match scope.kind() {
            Kind::Class | Kind::Union | Kind::Enum if !scope.is_unnamed() => {
                return format!("{}::{name}", scope.ty().map(of_type).unwrap_or_default());
            }
            Kind::Namespace if scope.is_inline_namespace() || scope.is_unnamed() => {}
            Kind::Namespace | Kind::ClassTemplate => name = format!("{}::{name}", scope.name()),
            _ => {}
        }
        inner = scope;
    }
    name
}
