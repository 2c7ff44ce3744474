//! Which part of the version should rise, by the rules of semantic versioning.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum VersionPart {
    Patch,
    Minor,
    Major,
}

#[derive(Serialize)]
pub(crate) struct VersionAdvice {
    /// `None` if no break was found, but the headers could not all be compared.
    pub should_rise: Option<VersionPart>,
    /// The lowest version that would do, if the new archive's is lower.
    pub suggested: Option<String>,
}

impl VersionAdvice {
    pub(super) fn new(should_rise: Option<VersionPart>, old: &str, new: &str) -> Self {
        Self { should_rise, suggested: should_rise.and_then(|part| suggestion(part, old, new)) }
    }
}

fn suggestion(part: VersionPart, old: &str, new: &str) -> Option<String> {
    let [major, minor, patch] = numbers(old)?.map(u64::from);
    // Before 1.0, each part stands one place further right.
    let lowest = match part {
        VersionPart::Major if major > 0 => [major + 1, 0, 0],
        VersionPart::Minor if major > 0 => [major, minor + 1, 0],
        VersionPart::Major => [0, minor + 1, 0],
        VersionPart::Minor | VersionPart::Patch => [major, minor, patch + 1],
    };
    let is_too_low = numbers(new)?.map(u64::from) < lowest;
    is_too_low.then(|| lowest.map(|number| number.to_string()).join("."))
}

/// 1, 2 and 0 for `v1.2-rc1`.
fn numbers(version: &str) -> Option<[u32; 3]> {
    let release = version.trim_start_matches('v').split(['-', '+']).next()?;
    let mut numbers = [0; 3];
    for (number, text) in numbers.iter_mut().zip(release.split('.')) {
        *number = text.parse().ok()?;
    }
    Some(numbers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_rose_too_little_gets_a_suggestion() {
        assert_eq!(suggestion(VersionPart::Major, "1.2.3", "1.3.0").as_deref(), Some("2.0.0"));
        assert_eq!(suggestion(VersionPart::Major, "v0.9", "0.9.1").as_deref(), Some("0.10.0"));
        assert_eq!(suggestion(VersionPart::Minor, "1.2.3", "1.2.4").as_deref(), Some("1.3.0"));
        assert_eq!(suggestion(VersionPart::Minor, "1.2.3", "2.0.0-rc1"), None);
        assert_eq!(suggestion(VersionPart::Major, "nightly", "nightly"), None);
    }
}
