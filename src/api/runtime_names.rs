//! Asks libclang which names are the C library's, for a target whose C library this host cannot look into.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::parse::{Bodies, ParseOptions, PublicHeaders};
use crate::headers::standard_c_headers;
use crate::tools::libclang::{Kind, Next};

/// Those of `names` that the target's standard headers declare, or that the compiler knows without a header.
pub(crate) fn among(names: &[&str], headers: &PublicHeaders<'_>) -> BTreeSet<String> {
    let mut text = String::new();
    for name in names.iter().filter(|name| name.bytes().all(crate::tokens::is_word_byte)) {
        let _ = writeln!(text, "#if __has_builtin({name})\nint sdkpack_{name};\n#endif");
    }
    for header in standard_c_headers() {
        let _ = writeln!(text, "#if __has_include(<{header}>)\n#include <{header}>\n#endif");
    }
    let options = ParseOptions { after: &text, bodies: Bodies::Skip, ..ParseOptions::default() };
    let Ok(tree) = PublicHeaders { public: &[], ..*headers }.parse(&options) else { return BTreeSet::new() };
    let shipped = tree.shipped();
    let mut declared = BTreeSet::new();
    tree.unit.root().walk(|cursor| {
        if matches!(cursor.kind(), Kind::Function | Kind::Variable) && shipped.header_of(cursor).is_none() {
            declared.insert(cursor.name().trim_start_matches("sdkpack_").to_owned());
        }
        if cursor.kind() == Kind::LinkageBlock { Next::Children } else { Next::Sibling }
    });
    declared.retain(|name| names.contains(&name.as_str()));
    declared
}
