//! Which part of the version should rise, by the rules of semantic versioning.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::api::layout::{Aspect, Change};

const VERSION_WORDS: &str = "VERSION VER VERNUM MAJOR MINOR PATCH PATCHLEVEL MICRO RELEASE";
/// A word of `DEMO_VERSION` or of `kDemoVersion`.
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("a valid pattern"));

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
    /// `needed` is the part that would rise from 1.0 on.
    pub(super) fn new(needed: Option<VersionPart>, old: &str, new: &str) -> Self {
        // Before 1.0, each part stands one place further right.
        let is_before_one = numbers(old).is_some_and(|[major, ..]| major == 0);
        let should_rise = needed.map(|part| match part {
            VersionPart::Major if is_before_one => VersionPart::Minor,
            VersionPart::Minor if is_before_one => VersionPart::Patch,
            part => part,
        });
        Self { should_rise, suggested: should_rise.and_then(|part| suggestion(part, old, new)) }
    }
}

fn suggestion(part: VersionPart, old: &str, new: &str) -> Option<String> {
    let [major, minor, patch] = numbers(old)?.map(u64::from);
    let lowest = match part {
        VersionPart::Major => [major + 1, 0, 0],
        VersionPart::Minor => [major, minor + 1, 0],
        VersionPart::Patch => [major, minor, patch + 1],
    };
    let is_too_low = numbers(new)?.map(u64::from) < lowest;
    is_too_low.then(|| lowest.map(|number| number.to_string()).join("."))
}

/// Whether a constant holds the old archive's version in the old headers and the new one's in the new, in one form.
/// Such a constant is there to change.
pub(super) fn is_stated_by(change: &Change, [old, new]: [&str; 2]) -> bool {
    let Some([before, after]) = change.values.as_ref().filter(|_| change.kind == Aspect::Constant && old != new) else {
        return false;
    };
    if before.starts_with('"') {
        return before.replace(old.trim_start_matches('v'), new.trim_start_matches('v')) == *after;
    }
    // Any flag may go from 0 to 1 along with a part of the version, so a number must also say what it is.
    let mut words = WORD.find_iter(&change.name).map(|word| word.as_str().to_uppercase());
    let says_so = words.any(|word| VERSION_WORDS.split(' ').any(|known| known == word));
    let forms = |version: &str| {
        let [major, minor, patch] = numbers(version).unwrap_or_default().map(u64::from);
        let bases = [10, 100, 256, 1000, 10_000, 65_536].into_iter();
        let joined = bases
            .clone()
            .flat_map(move |outer| bases.clone().map(move |inner| (major * outer + minor) * inner + patch));
        // Some keep a last byte for a fourth part.
        let with_fourth = ((major * 256 + minor) * 256 + patch) * 256;
        [major, minor, patch, with_fourth].into_iter().chain(joined).map(|number| number.to_string())
    };
    says_so && forms(old).zip(forms(new)).any(|(was, is)| was == *before && is == *after)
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
        assert_eq!(suggestion(VersionPart::Minor, "1.2.3", "1.2.4").as_deref(), Some("1.3.0"));
        assert_eq!(suggestion(VersionPart::Minor, "1.2.3", "2.0.0-rc1"), None);
        assert_eq!(suggestion(VersionPart::Major, "nightly", "nightly"), None);
    }

    #[test]
    fn before_one_each_part_stands_further_right() {
        let broken = VersionAdvice::new(Some(VersionPart::Major), "v0.9", "0.9.1");
        assert!(broken.should_rise == Some(VersionPart::Minor) && broken.suggested.as_deref() == Some("0.10.0"));
        let extended = VersionAdvice::new(Some(VersionPart::Minor), "0.9.0", "0.9.1");
        assert!(extended.should_rise == Some(VersionPart::Patch) && extended.suggested.is_none());
    }
}
