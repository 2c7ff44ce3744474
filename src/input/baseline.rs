//! `sdkpack.baseline`: the warnings that a project has accepted, as a code and one subject on each line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::base::files::text_if_there;
use crate::base::finding::{Code, Finding, Place, Severity, Subject};
use crate::base::text::printable;

const FILE: &str = "sdkpack.baseline";
const HEADING: &str =
    "# These no longer warn. `sdkpack accept` writes this file. Delete a line to get its warning back.\n";

#[derive(Clone, Debug, Default)]
pub(crate) struct Baseline {
    pub entries: BTreeSet<String>,
}

impl Baseline {
    /// Where it is for a manifest in `folder`.
    pub(crate) fn path_in(folder: &Path) -> PathBuf {
        folder.join(FILE)
    }

    /// It is empty if there is no file.
    pub(crate) fn read_in(folder: &Path) -> Result<Self> {
        let path = Self::path_in(folder);
        let text = text_if_there(&path)?.unwrap_or_default();
        let mut entries = BTreeSet::new();
        for (index, line) in text.lines().map(str::trim).enumerate() {
            let is_code = |word: &str| word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
            if let Some((code, subject)) = line.split_once(char::is_whitespace).filter(|(code, _)| is_code(code)) {
                entries.insert(entry(code, subject));
            } else if !line.is_empty() && !line.starts_with('#') {
                let text = Some(line.chars().take(160).collect());
                return Err(Finding::error(Code::BadManifest, "a line of the baseline is not a code and a subject")
                    .at(Some(Place { file: path.display().to_string(), line: index + 1, text }))
                    .fix("delete the line, or delete the file and run `sdkpack accept`")
                    .invalid());
            }
        }
        Ok(Self { entries })
    }

    /// The baseline that accepts all of these warnings.
    pub(crate) fn accepting(findings: &[Finding]) -> Self {
        Self { entries: findings.iter().filter(|finding| can_accept(finding)).flat_map(entries_of).collect() }
    }

    pub(crate) fn text(&self) -> String {
        self.entries.iter().fold(HEADING.to_owned(), |text, entry| text + entry + "\n")
    }

    /// Allows each warning whose subjects are all listed, and cuts the others down to what is new.
    pub(crate) fn apply(&self, findings: &mut [Finding]) {
        for finding in findings.iter_mut().filter(|finding| can_accept(finding)) {
            let listed = entries_of(finding).filter(|entry| self.entries.contains(entry)).count();
            if listed == finding.subjects.len().max(1) {
                finding.severity = Severity::Allowed;
            } else if listed > 0 {
                *finding = self.with_only_new_notes(finding, listed);
            }
        }
    }

    fn with_only_new_notes(&self, finding: &Finding, listed: usize) -> Finding {
        let is_new = |subject: &&Subject| !self.entries.contains(&entry(&finding.code, &subject.name));
        let note = |subject: &Subject| subject.note.as_ref().unwrap_or(&subject.name).trim().to_owned();
        let new: Vec<String> = finding.subjects.iter().filter(is_new).map(note).collect();
        let notes = vec![format!("the baseline lists {listed} of them, but not:")];
        // The place is that of the first subject, which may be an old one.
        let place = finding.place.clone().filter(|_| finding.subjects.first().is_some_and(|first| is_new(&first)));
        Finding { notes, place, ..finding.clone() }.some_notes(new.clone()).all_notes(new)
    }

    /// The entries that stand for none of `findings`.
    pub(crate) fn obsolete(&self, findings: &[Finding]) -> Vec<String> {
        let current: BTreeSet<String> = findings.iter().flat_map(entries_of).collect();
        self.entries.difference(&current).cloned().collect()
    }
}

/// A step that did not run has proved nothing, whatever the project thinks of that.
fn can_accept(finding: &Finding) -> bool {
    let is_allowable = Code::allowable().any(|code| code == finding.code);
    finding.severity == Severity::Warning && is_allowable && finding.code != Code::NotRun.as_str()
}

fn entries_of(finding: &Finding) -> impl Iterator<Item = String> {
    finding.subject_names().into_iter().map(|name| entry(&finding.code, &name))
}

fn entry(code: &str, subject: &str) -> String {
    printable(&format!("{code} {}", subject.split_whitespace().collect::<Vec<_>>().join(" ")))
}
