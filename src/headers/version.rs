//! The version that a package's own macros state, such as `DEMO_VERSION` or `DEMO_VERSION_MAJOR` and its kin.
//!
//! Only macros that start with the package's name count, so a third party's headers in the SDK say nothing.

use std::path::PathBuf;

use super::scan::{Define, read_header, scan};

/// Words that mark a version as coming before the release of the same number.
const PRERELEASES: [&str; 6] = ["dev", "snapshot", "alpha", "beta", "rc", "pre"];
const WHOLE: [&str; 3] = ["VERSION", "VERSION_STRING", "VERSION_STR"];
/// The names of the first, the second and the third number.
const PARTS: [&[&str]; 3] = [&["MAJOR"], &["MINOR"], &["PATCH", "MICRO", "PATCHLEVEL"]];

/// What one macro says of the version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum VersionClaim {
    Whole(String),
    /// The number at this position, from 0.
    Part {
        position: usize,
        number: u64,
    },
}

/// The name of a macro that may state the version.
pub(super) struct VersionMacro {
    pub name: String,
    /// Which number it gives, if not the whole version.
    position: Option<usize>,
}

impl VersionMacro {
    /// The whole versions first, then the numbers in their order.
    pub(super) fn all_of(package: &str) -> Vec<Self> {
        let prefixes = prefixes(package);
        let mut macros = Vec::new();
        for prefix in &prefixes {
            macros.extend(WHOLE.iter().map(|whole| Self { name: format!("{prefix}_{whole}"), position: None }));
        }
        for (position, parts) in PARTS.iter().enumerate() {
            for prefix in &prefixes {
                for part in *parts {
                    let names = [format!("{prefix}_VERSION_{part}"), format!("{prefix}_{part}_VERSION")];
                    macros.extend(names.map(|name| Self { name, position: Some(position) }));
                }
            }
        }
        macros
    }

    /// `None` unless the value is a plain literal. A whole version as one number, such as 10203, has no sure meaning.
    pub(super) fn claim(&self, define: &Define) -> Option<VersionClaim> {
        let value = define.rest().trim().trim_start_matches('(').trim_end_matches(')').trim();
        let Some(position) = self.position else {
            let text = value.strip_prefix('"')?.strip_suffix('"')?;
            let is_version = DottedVersion::parse(text).is_some() && !text.contains('"');
            return is_version.then(|| VersionClaim::Whole(text.to_owned()));
        };
        Some(VersionClaim::Part { position, number: value.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok()? })
    }
}

/// `MY_LIB`, `LIBMY_LIB` and `my_lib` for the package `my-lib`.
fn prefixes(package: &str) -> Vec<String> {
    let as_written = package.replace(['-', '.', '+'], "_");
    let upper = as_written.to_uppercase();
    let other_form = upper.strip_prefix("LIB").map_or_else(|| format!("LIB{upper}"), str::to_owned);
    let mut prefixes = vec![other_form, upper, as_written];
    prefixes.dedup();
    prefixes
}

pub(super) struct DottedVersion {
    numbers: Vec<u64>,
    /// What follows the numbers, such as `-dev`.
    suffix: String,
}

impl DottedVersion {
    /// `None` for a version that does not start with a number and a dot, such as a commit or a date.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (dotted, suffix) = text.split_at(end);
        let numbers: Vec<u64> = dotted.split('.').map_while(|number| number.parse().ok()).collect();
        (numbers.len() > 1).then(|| Self { numbers, suffix: suffix.to_lowercase() })
    }

    /// Numbers that only one of the two has do not count, so 1.2 allows 1.2.3.
    pub(super) fn allows(&self, claim: &VersionClaim) -> bool {
        match claim {
            VersionClaim::Part { position, number } => self.numbers.get(*position).is_none_or(|own| own == number),
            VersionClaim::Whole(text) => Self::parse(text).is_none_or(|claimed| {
                let same_numbers = self.numbers.iter().zip(&claimed.numbers).all(|(own, other)| own == other);
                same_numbers && (!self.suffix.is_empty() || !claimed.is_prerelease())
            }),
        }
    }

    fn is_prerelease(&self) -> bool {
        let word = self.suffix.trim_start_matches(['-', '_', '~', '+', ' ']);
        PRERELEASES.iter().any(|prerelease| word.starts_with(prerelease))
    }
}

/// The version that `claims` state together: the first whole one, or else the numbers joined.
pub(super) fn stated_by(claims: &[VersionClaim]) -> Option<String> {
    let mut numbers = Vec::new();
    for claim in claims {
        match claim {
            VersionClaim::Whole(text) => return Some(text.clone()),
            VersionClaim::Part { position, number } if *position == numbers.len() => numbers.push(number.to_string()),
            VersionClaim::Part { .. } => {}
        }
    }
    (numbers.len() > 1).then(|| numbers.join("."))
}

/// The version that the macros in `headers` state for `package`. A file that cannot be read states nothing.
pub(crate) fn stated_in(package: &str, headers: &[PathBuf]) -> Option<String> {
    let texts = headers.iter().filter_map(|header| read_header(header).ok());
    let all_defines = texts.flat_map(|text| scan(&text).defines);
    let defines: Vec<Define> = all_defines.filter(|define| define.text.contains("VERSION")).collect();
    let mut claims = Vec::new();
    for version_macro in VersionMacro::all_of(package) {
        let own = defines.iter().filter(|define| define.name() == version_macro.name);
        claims.extend(own.filter_map(|define| version_macro.claim(define)));
    }
    stated_by(&claims)
}
