//! The things that a build and a consumer may set differently: a macro, or the language standard.

use crate::format::standard_year;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Switch<'h> {
    Macro(&'h str),
    /// Whether C++ is at least that of this year.
    Standard(u32),
}

/// Each standard's year, with its `__cplusplus`. C++11 comes first, and is taken for granted.
const STANDARDS: [(u32, u32); 6] =
    [(2011, 201103), (2014, 201402), (2017, 201703), (2020, 202002), (2023, 202302), (2026, 202700)];

/// The feature macros of the types that headers are seen to swap for their own, by the year that brought them.
const FEATURES: [(&str, u32); 15] = [
    ("__cpp_lib_any", 2017),
    ("__cpp_lib_byte", 2017),
    ("__cpp_lib_filesystem", 2017),
    ("__cpp_lib_memory_resource", 2017),
    ("__cpp_lib_optional", 2017),
    ("__cpp_lib_shared_mutex", 2017),
    ("__cpp_lib_string_view", 2017),
    ("__cpp_lib_variant", 2017),
    ("__cpp_char8_t", 2020),
    ("__cpp_lib_char8_t", 2020),
    ("__cpp_lib_jthread", 2020),
    ("__cpp_lib_source_location", 2020),
    ("__cpp_lib_span", 2020),
    ("__cpp_lib_expected", 2023),
    ("__cpp_lib_move_only_function", 2023),
];

/// 2017 for `gnu++17`.
pub(crate) fn year_of_standard(std: &str) -> Option<u32> {
    let year: u32 = standard_year(std)?.parse().ok()?;
    Some(if year >= 89 { 1900 + year } else { 2000 + year })
}

/// The years at which a test such as `__cplusplus >= 201703L` changes its answer.
/// `is_version` knows `__cplusplus` and the macros that stand for it.
pub(super) fn standards_tested(test: &[&str], is_version: impl Fn(&str) -> bool) -> Vec<u32> {
    let mut years = Vec::new();
    for (index, word) in test.iter().enumerate() {
        if let Some((_, year)) = FEATURES.iter().find(|(feature, _)| feature == word) {
            years.push(*year);
        } else if is_version(word) {
            years.extend(threshold(&test[index + 1..]));
        }
    }
    years.retain(|year| *year > STANDARDS[0].0);
    years
}

/// The first standard on the upper side of a comparison such as `>= 201703L`.
fn threshold(comparison: &[&str]) -> Option<u32> {
    let lowest_above = match comparison {
        [">" | "=" | "!", "=", number, ..] => version_number(number)?,
        ["<", "=", number, ..] | [">", number, ..] => version_number(number)?.saturating_add(1),
        ["<", number, ..] => version_number(number)?,
        _ => return None,
    };
    let (year, _) = STANDARDS.iter().find(|(_, version)| *version >= lowest_above)?;
    Some(*year)
}

fn version_number(literal: &str) -> Option<u32> {
    literal.trim_end_matches(['L', 'l', 'U', 'u']).parse().ok()
}
