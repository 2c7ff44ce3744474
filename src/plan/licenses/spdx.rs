//! Tells the SPDX identifier of the common licences. A wrong one is worse than none, so any doubt gives none.

use std::path::Path;

struct KnownLicense {
    id: &'static str,
    /// Phrases that its text has, as [`words`] spells them.
    has: &'static [&'static str],
    /// A longer file holds further terms.
    max_words: usize,
}

const BSD_START: &str = "redistribution and use in source and binary forms with or without modification are permitted";
const BSD_NO_ENDORSEMENT: &str = "to endorse or promote products derived from this software";
const APACHE_2: [&str; 2] = ["apache license version 2 0 january 2004", "end of terms and conditions"];

/// Where one text extends another, the longer comes first.
const KNOWN: [KnownLicense; 8] = [
    KnownLicense { id: "Apache-2.0", has: &APACHE_2, max_words: 1640 },
    KnownLicense { id: "BSD-3-Clause", has: &[BSD_START, BSD_NO_ENDORSEMENT], max_words: 275 },
    KnownLicense { id: "BSD-2-Clause", has: &[BSD_START, "redistributions in binary form must"], max_words: 215 },
    KnownLicense {
        id: "BSL-1.0",
        has: &["boost software license version 1 0", "permission is hereby granted"],
        max_words: 235,
    },
    KnownLicense {
        id: "MIT",
        has: &[
            "permission is hereby granted free of charge",
            "shall be included in all copies or substantial portions",
        ],
        max_words: 195,
    },
    KnownLicense {
        id: "ISC",
        has: &["permission to use copy modify and or distribute", "this permission notice appear in all copies"],
        max_words: 140,
    },
    KnownLicense { id: "MPL-2.0", has: &["mozilla public license version 2 0", "exhibit b"], max_words: 2450 },
    KnownLicense {
        id: "Zlib",
        has: &[
            "the origin of this software must not be misrepresented",
            "altered source versions must be plainly marked",
        ],
        max_words: 175,
    },
];

/// Runs of letters and digits in lower case, so that line breaks and punctuation do not count.
fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Reads a name such as `MIT License` or `Apache 2.0`.
pub(crate) fn of_name(name: &str) -> Option<&'static str> {
    let mut name = words(name);
    name.retain(|word| !["the", "license", "version"].contains(&word.as_str()));
    KNOWN.iter().map(|known| known.id).find(|id| words(id) == name)
}

/// By its text, or by its name in the REUSE layout.
pub(crate) fn of_file(file: &Path) -> Option<&'static str> {
    if file.parent()?.ends_with("LICENSES") {
        return of_name(file.file_stem()?.to_str()?);
    }
    of_text(&String::from_utf8_lossy(&std::fs::read(file).ok()?))
}

fn of_text(text: &str) -> Option<&'static str> {
    let words = words(text);
    let text = words.join(" ");
    // The four-clause BSD licence is as short as some texts of the three-clause one.
    if text.contains("advertising materials") {
        return None;
    }
    let known = KNOWN.iter().find(|known| known.has.iter().all(|phrase| text.contains(phrase)))?;
    (words.len() <= known.max_words).then_some(known.id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_known_only_without_further_terms() {
        let (apache, mit) = (include_str!("../../../LICENSE-APACHE"), include_str!("../../../LICENSE-MIT"));
        assert_eq!(of_text(apache), Some("Apache-2.0"));
        assert_eq!(of_text(&mit.replace('\n', "\r\n * ")), Some("MIT"));
        assert_eq!(of_text(&format!("{apache}{mit}")), None);
        assert_eq!(["Apache License, Version 2.0", "BSD"].map(of_name), [Some("Apache-2.0"), None]);
    }
}
