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
