//! What a run has to say about its input: a stable code, a severity, a place, a cause and a fix.

use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use super::code::Code;
use crate::base::text::printable;

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The manifest allows it.
    Allowed,
    /// Worth a look; the run goes on.
    Warning,
    /// The run fails.
    Error,
}

/// A line of a file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// The file's name.
    pub file: String,
    /// The line's number, from 1.
    pub line: usize,
    /// The line itself, where it helps.
    pub text: Option<String>,
}

/// One of the things that a finding is about, such as a symbol. A baseline lists these.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Subject {
    /// A name that stays the same when lines move, and on other targets.
    pub name: String,
    /// The line of evidence for this one alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The mangled name, if it is a symbol that a library lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
}

/// A change to one key of the manifest, such as `consumer.defines`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ManifestEdit {
    /// What to do with the value.
    pub action: EditAction,
    /// The table and the key, with a dot between them.
    pub key: String,
    /// One item of a list, or the whole of a string.
    pub value: String,
}

/// What a [`ManifestEdit`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EditAction {
    /// Adds an item to a list.
    Add,
    /// Takes an item from a list.
    Remove,
    /// Sets a string.
    Set,
}

/// One thing that a run found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// The stable name of this kind of finding, such as `lost-header`.
    pub code: String,
    /// How much it matters.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// Where it is.
    pub place: Option<Place>,
    /// Evidence: an include chain, candidates, a tool's output.
    pub notes: Vec<String>,
    /// The whole list, where the notes give only a screenful of it. It is in JSON and in the report, and is not printed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub all_notes: Vec<String>,
    /// What to do.
    pub fix: Option<String>,
    /// The symbols, headers or libraries that it is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub subjects: Vec<Subject>,
    /// The fix as data, where changes to the manifest mend the finding. They apply together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<ManifestEdit>,
}

impl Finding {
    pub(crate) fn error(code: Code, message: impl Into<String>) -> Self {
        Self {
            code: code.as_str().to_owned(),
            severity: Severity::Error,
            message: message.into(),
            place: None,
            notes: Vec::new(),
            all_notes: Vec::new(),
            fix: None,
            subjects: Vec::new(),
            edits: Vec::new(),
        }
    }

    pub(crate) fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub(crate) fn at(self, place: Option<Place>) -> Self {
        Self { place, ..self }
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Adds the first few of `notes`, and says how many more there are.
    pub(crate) fn some_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        let mut notes = notes.into_iter();
        self.notes.extend(notes.by_ref().take(12));
        match notes.count() {
            0 => self,
            more => self.note(format!("and {more} more")),
        }
    }

    pub(crate) fn all_notes(self, all_notes: Vec<String>) -> Self {
        Self { all_notes, ..self }
    }

    pub(crate) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    /// Adds subjects. A name holds no line number, count, version or path of the host, and a symbol is demangled.
    pub(crate) fn about(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.subjects.extend(names.into_iter().map(|name| Subject { name: name.into(), note: None, symbol: None }));
        self
    }

    /// Adds subjects, each with the note to show for it when a baseline lists the others.
    pub(crate) fn about_noted(mut self, subjects: impl IntoIterator<Item = (String, String)>) -> Self {
        self.subjects.extend(subjects.into_iter().map(|(name, note)| Subject { name, note: Some(note), symbol: None }));
        self
    }

    /// As [`Self::about_noted`], and those notes are the finding's too.
    pub(crate) fn listing(self, subjects: Vec<(String, String)>) -> Self {
        let notes: Vec<String> = subjects.iter().map(|(_, note)| note.clone()).collect();
        self.some_notes(notes.clone()).all_notes(notes).about_noted(subjects)
    }

    /// Adds missing symbols, each as its mangled name, its name in a baseline and its note.
    pub(crate) fn about_symbols(mut self, symbols: impl IntoIterator<Item = (String, String, String)>) -> Self {
        let subject = |(symbol, name, note)| Subject { name, note: Some(note), symbol: Some(symbol) };
        self.subjects.extend(symbols.into_iter().map(subject));
        self
    }

    /// The names that a baseline must list to accept this. A finding that names none stands for itself, by its file and cause.
    pub(crate) fn subject_names(&self) -> Vec<String> {
        match (&self.subjects[..], &self.place) {
            ([], Some(place)) => vec![format!("{}: {}", place.file, self.message)],
            ([], None) => vec![self.message.clone()],
            (subjects, _) => subjects.iter().map(|subject| subject.name.clone()).collect(),
        }
    }

    /// Adds one edit of `key` for each value. `init` applies these, so they must be safe without a person's judgement.
    pub(crate) fn edit(mut self, action: EditAction, key: &str, values: impl IntoIterator<Item: Into<String>>) -> Self {
        let edit = |value: String| ManifestEdit { action, key: key.to_owned(), value };
        self.edits.extend(values.into_iter().map(|value| edit(value.into())));
        self
    }
}

/// Makes one warning of those that differ only in their subjects, as when each library of a bundle gets the same.
pub(crate) fn grouped(findings: Vec<Finding>) -> Vec<Finding> {
    let is_alike = |a: &Finding, b: &Finding| {
        let can_join = |it: &Finding| it.severity == Severity::Warning && it.place.is_none() && !it.subjects.is_empty();
        can_join(a) && can_join(b) && (&a.code, &a.fix, &a.edits) == (&b.code, &b.fix, &b.edits)
    };
    let mut groups: Vec<(Finding, Vec<Finding>)> = Vec::new();
    for finding in findings {
        match groups.iter_mut().find(|(first, _)| is_alike(first, &finding)) {
            Some((_, others)) => others.push(finding),
            None => groups.push((finding, Vec::new())),
        }
    }
    groups.into_iter().map(|(first, others)| if others.is_empty() { first } else { first.joined_by(others) }).collect()
}

impl Finding {
    fn joined_by(mut self, others: Vec<Self>) -> Self {
        let whole_notes = |it: &Self| if it.all_notes.is_empty() { it.notes.clone() } else { it.all_notes.clone() };
        self.message += &format!(" (and {} more like it)", others.len());
        self.all_notes = whole_notes(&self);
        let mut shown = Vec::new();
        for other in others {
            let indented = |notes: Vec<String>| notes.into_iter().map(|note| format!("  {note}"));
            shown.extend([other.message.clone()].into_iter().chain(indented(other.notes.clone())));
            self.all_notes.extend([other.message.clone()].into_iter().chain(indented(whole_notes(&other))));
            self.subjects.extend(other.subjects);
        }
        self.some_notes(shown)
    }
}

impl Severity {
    fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

impl Finding {
    /// The notes and the fix, each on a new line.
    pub(crate) fn details(&self) -> String {
        let mut text = String::new();
        for line in self.notes.iter().flat_map(|note| note.lines()) {
            text += &format!("\n    {}", printable(line));
        }
        if let Some(fix) = &self.fix {
            text += &format!("\n  fix: {}", printable(fix));
        }
        text
    }
}

/// Plain text, as a build script shows it. The command line adds colour and an excerpt of the source.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}]: {}", self.severity.name(), printable(&self.code), printable(&self.message))?;
        if let Some(place) = &self.place {
            write!(f, "\n  --> {}:{}", printable(&place.file), place.line)?;
        }
        f.write_str(&self.details())
    }
}
