//! Tells the SPDX identifier of the common licences. A wrong one is worse than none, so any doubt gives none.
//!
//! A text must be SPDX's own from its first word to its last. Only its title, its copyright notices, its layout and
//! the names of the holders may differ.

use std::path::Path;

struct KnownLicense {
    id: &'static str,
    /// The phrases of SPDX's text that stand for a name, as [`terms_of`] spells them.
    names: &'static [&'static str],
    /// The phrase after which a copy may end.
    optional_after: Option<&'static str>,
}

const BSD_NAMES: [&str; 4] = [
    "the copyright holders and contributors",
    "the copyright holder or contributors",
    "the copyright holder",
    "its contributors",
];

const KNOWN: [KnownLicense; 8] = [
    KnownLicense {
        id: "Apache-2.0",
        names: &["yyyy name of copyright owner"],
        optional_after: Some("end of terms and conditions"),
    },
    KnownLicense { id: "BSD-3-Clause", names: &BSD_NAMES, optional_after: None },
    KnownLicense { id: "BSD-2-Clause", names: &BSD_NAMES, optional_after: None },
    KnownLicense { id: "BSL-1.0", names: &[], optional_after: None },
    KnownLicense { id: "MIT", names: &["the authors or copyright holders"], optional_after: None },
    KnownLicense { id: "ISC", names: &["the author"], optional_after: None },
    KnownLicense { id: "MPL-2.0", names: &[], optional_after: None },
    KnownLicense { id: "Zlib", names: &[], optional_after: None },
];

const LONGEST_NAME: usize = 12;
/// Words that make a sentence of what should be a name.
const OF_A_CONDITION: &str = "not no non only may must shall use used except unless without forbidden prohibited \
    commercial noncommercial evaluation confidential proprietary restricted subject is are";
/// What a name or a notice may have in lower case.
const OF_A_NOTICE: &str = "c copyright and or of the by its all rights reserved present authors contributors \
    developers affiliates project et al";
const OF_A_TITLE: &str = "the license licence version clause new simplified expat";

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Runs of letters and digits, so that line breaks and punctuation do not count.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Reads a name such as `MIT License` or `Apache 2.0`.
pub(crate) fn of_name(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase();
    let name: Vec<&str> = words(&name).filter(|word| !is_among("the license version", word)).collect();
    KNOWN.iter().map(|known| known.id).find(|id| words(&id.to_lowercase()).eq(name.iter().copied()))
}

/// By its text, or by the name that declares it in the REUSE layout.
pub(crate) fn of_file(file: &Path) -> Option<&'static str> {
    if file.parent()?.ends_with("LICENSES") {
        return of_name(file.file_stem()?.to_str()?);
    }
    of_text(&String::from_utf8_lossy(&std::fs::read(file).ok()?))
}

fn of_text(text: &str) -> Option<&'static str> {
    KNOWN.iter().find(|known| known.is_all_of(text)).map(|known| known.id)
}

impl KnownLicense {
    fn is_all_of(&self, text: &str) -> bool {
        let Some(license) = spdx::license_id(self.id) else { return false };
        let mut whole = self.terms_of(license.text());
        for name in self.names {
            whole = whole.replace(&format!(" {name} "), " * ");
        }
        let shortened = self.optional_after.and_then(|end| Some(&whole[..whole.find(end)? + end.len()]));
        let terms = self.terms_of(text);
        let terms: Vec<&str> = terms.split(' ').collect();
        [Some(&*whole), shortened].into_iter().flatten().any(|own| fits(&own.split(' ').collect::<Vec<_>>(), &terms))
    }

    /// What follows the title and the notices, as words in lower case. The letters and digits that number a list go.
    fn terms_of(&self, text: &str) -> String {
        let lines = text.lines().skip_while(|line| self.is_title(line) || is_copyright_notice(line));
        let terms: Vec<&str> = lines.flat_map(words).filter(|word| word.len() > 1).collect();
        terms.join(" ").to_lowercase().replace("https", "http").replace("acknowledgement", "acknowledgment")
    }

    fn is_title(&self, line: &str) -> bool {
        let id = self.id.replace(['-', '.'], " ");
        words(line).all(|word| is_among(OF_A_TITLE, word) || is_among(&id, word))
    }
}

fn is_copyright_notice(line: &str) -> bool {
    let without_addresses = line.split_whitespace().filter(|part| !part.contains('@') && !part.contains("://"));
    let line: Vec<&str> = without_addresses.flat_map(words).collect();
    let is_ordinary = |word: &&&str| word.starts_with(char::is_lowercase) && !is_among(OF_A_NOTICE, word);
    // Two, for the likes of `<year> <owner>` and for a name in lower case.
    line.first().is_some_and(|first| is_among("copyright c all", first))
        && line.iter().filter(is_ordinary).count() <= 2
        && could_be_name(&line)
}

fn could_be_name(words: &[&str]) -> bool {
    !words.iter().any(|word| is_among(OF_A_CONDITION, word))
}

/// Whether `terms` are the words of `pattern`, in which each `*` stands for a name.
fn fits(pattern: &[&str], terms: &[&str]) -> bool {
    let Some(name_at) = pattern.iter().position(|word| *word == "*") else { return pattern == terms };
    let Some(from_name) = terms.strip_prefix(&pattern[..name_at]) else { return false };
    let mut splits = (1..=LONGEST_NAME).map_while(|length| from_name.split_at_checked(length));
    splits.any(|(name, rest)| could_be_name(name) && fits(&pattern[name_at + 1..], rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_known_only_without_further_terms() {
        let (apache, mit) = (include_str!("../../../LICENSE-APACHE"), include_str!("../../../LICENSE-MIT"));
        assert_eq!(of_text(apache), Some("Apache-2.0"));
        assert_eq!(of_text(apache.split("APPENDIX").next().unwrap()), Some("Apache-2.0"));
        assert_eq!(of_text(&mit.replace('\n', "\r\n * ")), Some("MIT"));
        assert_eq!(of_text(&format!("{apache}{mit}")), None);
        assert_eq!(["Apache License, Version 2.0", "BSD"].map(of_name), [Some("Apache-2.0"), None]);
    }

    #[test]
    fn a_restriction_counts_wherever_it_stands() {
        for KnownLicense { id, .. } in KNOWN {
            let text = spdx::license_id(id).unwrap().text();
            assert_eq!(of_text(&format!("Copyright (c) 2020 Acme Inc. <a@acme.test>\n\n{text}")), Some(id));
            let (start, end) =
                text.split_at(text.rfind(" this ").or(text.rfind(" THIS ")).or(text.rfind(" THE ")).unwrap());
            for changed in [
                format!("{text}\nFor research."),
                format!("For research.\n{text}"),
                format!("Copyright 2020 Acme. NOT FOR SALE.\n{text}"),
                format!("{start} for research{end}"),
                start.to_owned(),
            ] {
                assert_eq!(of_text(&changed), None, "{changed}");
            }
        }
        let bsd = spdx::license_id("BSD-3-Clause").unwrap().text();
        assert_eq!(of_text(&bsd.replace("the copyright holder nor", "Acme Inc. nor")), Some("BSD-3-Clause"));
    }
}
