//! The manifest's text, and on which line each key and value stands.

use std::collections::HashMap;
use std::path::Path;

use toml::de::{DeTable, DeValue};

use crate::base::error::{Error, Result};
use crate::base::files::text_if_there;
use crate::base::finding::{Code, Finding, Place};

#[derive(Debug, Default)]
pub(crate) struct Source {
    file: String,
    text: String,
    /// By dotted key. A string in an array is the last part of its own key.
    offsets: HashMap<String, usize>,
    pub(super) variant: Option<String>,
    /// The keys that `--set` gave, which have no line.
    pub(super) overridden: Vec<String>,
}

impl Source {
    pub(super) fn read(path: &Path) -> Result<(Self, toml::Table)> {
        // Bytes that are not UTF-8 survive in comments, and `shape` refuses them in values.
        let Some(text) = text_if_there(path)? else {
            let message = format!("there is no manifest at {}", path.display());
            return Err(Finding::error(Code::BadManifest, message)
                .fix("name one, or write one with `sdkpack init`")
                .invalid());
        };
        let mut source = Self { file: path.display().to_string(), text, ..Self::default() };
        let spanned = DeTable::parse(&source.text).map_err(|error| source.syntax_error(&error))?;
        let table = source.text.parse().map_err(|error| source.syntax_error(&error))?;
        let mut offsets = HashMap::new();
        record(spanned.get_ref(), "", &mut offsets);
        source.offsets = offsets;
        Ok((source, table))
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let place = error.span().map(|span| self.place_at(span.start));
        let line = place.as_ref().and_then(|place| place.text.as_deref()).unwrap_or_default();
        let fix = match line.chars().find(|c| c.is_whitespace() && !c.is_ascii()) {
            Some(space) => {
                format!("replace the special space U+{:04X} in that line with a plain one", u32::from(space))
            }
            None => r"correct that line; strings need straight quotes, and `\` in them is written `\\`".to_owned(),
        };
        let message = format!("the manifest is not valid TOML: {}", error.message());
        Finding::error(Code::BadManifest, message).at(place).fix(fix).invalid()
    }

    fn place_at(&self, offset: usize) -> Place {
        let line = self.text.bytes().take(offset).filter(|byte| *byte == b'\n').count();
        let text = self.text.lines().nth(line).map(|text| text.chars().take(160).collect());
        Place { file: self.file.clone(), line: line + 1, text }
    }

    /// The line that gave `key` its value, or else the line of its table.
    pub(crate) fn place(&self, key: &str) -> Option<Place> {
        let within =
            |table: &String| key.strip_prefix(table).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        if self.overridden.iter().any(within) {
            return None;
        }
        let in_variant =
            self.variant.as_ref().and_then(|variant| self.offsets.get(&format!("variants.{variant}.{key}")));
        match in_variant.or_else(|| self.offsets.get(key)) {
            Some(offset) => Some(self.place_at(*offset)),
            None => self.place(key.rsplit_once('.')?.0),
        }
    }

    /// The line of one string in the array or table at `key`.
    pub(crate) fn place_of(&self, key: &str, item: &str) -> Option<Place> {
        self.place(&format!("{key}.{item}"))
    }
}

/// Notes where each key, and each string in an array, starts.
fn record(table: &DeTable<'_>, prefix: &str, offsets: &mut HashMap<String, usize>) {
    for (key, value) in table {
        let path = format!("{prefix}{}", key.get_ref());
        match value.get_ref() {
            DeValue::Table(inner) => record(inner, &format!("{path}."), offsets),
            DeValue::Array(items) => {
                for item in items {
                    if let Some(text) = item.get_ref().as_str() {
                        offsets.insert(format!("{path}.{text}"), item.span().start);
                    }
                }
            }
            _ => {}
        }
        offsets.insert(path, key.span().start);
    }
}
