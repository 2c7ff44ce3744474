//! Checks raw TOML against the schema, so that every wrong key and type is reported at once.

use serde_json::Value as Schema;
use toml::{Table, Value};

use super::{Source, fail_on};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::input::typo::nearest;

/// The schema of the key `name` in a table.
pub(super) fn child<'a>(table: &'a Schema, name: &str) -> Option<&'a Schema> {
    table["properties"].get(name).or(table.get("additionalProperties").filter(|other| other.is_object()))
}

/// The JSON type, less the `null` of an optional key.
pub(super) fn kind(schema: &Schema) -> &str {
    schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or_default()
}

/// Whether the key takes an array, perhaps as well as a single value.
pub(super) fn takes_array(schema: &Schema) -> bool {
    schema.get("items").is_some()
}

fn keys(table: &Schema) -> impl Iterator<Item = &str> {
    table["properties"].as_object().into_iter().flat_map(|map| map.keys().map(String::as_str))
}

pub(super) fn check(table: &Table, schema: &Schema, source: &Source) -> Result<()> {
    let mut shape = Shape { whole: schema, source, findings: Vec::new() };
    shape.check(&Value::Table(table.clone()), schema, "");
    fail_on(shape.findings)
}

struct Shape<'a> {
    whole: &'a Schema,
    source: &'a Source,
    findings: Vec<Finding>,
}

impl Shape<'_> {
    fn report(&mut self, key: &str, message: String, fix: impl Into<String>) {
        self.findings.push(Finding::error(Code::BadManifest, message).at(self.source.place(key)).fix(fix));
    }

    fn check(&mut self, value: &Value, schema: &Schema, key: &str) {
        match (kind(schema), value) {
            ("object", Value::Table(table)) => {
                for (name, value) in table {
                    let key = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
                    match child(schema, name) {
                        Some(schema) => self.check(value, schema, &key),
                        None => self.report(&key, format!("unknown key `{key}`"), self.suggest(name, schema)),
                    }
                }
            }
            (_, Value::Array(items)) if takes_array(schema) => {
                for item in items {
                    self.check(item, &schema["items"], key);
                }
            }
            ("string", Value::String(text)) => self.check_text(text, schema, key),
            ("boolean", Value::Boolean(_)) => {}
            ("integer", Value::Integer(number)) if u32::try_from(*number).is_ok_and(|number| number > 0) => {}
            (expected, _) => self.report_wrong_type(value, expected, key),
        }
    }

    fn report_wrong_type(&mut self, value: &Value, expected: &str, key: &str) {
        let (expected, fix) = match (expected, value) {
            ("array", Value::String(_)) => ("an array", format!("write [{value}], with one string per item")),
            ("array", _) => ("an array", "write [\"…\", \"…\"]".to_owned()),
            ("string", _) => ("a string", "write one value, in quotes".to_owned()),
            ("boolean", _) => ("true or false", "write true or false, without quotes".to_owned()),
            ("integer", _) => ("a whole number above 0", "write the number without quotes".to_owned()),
            _ => ("a table", format!("write [{key}] on a line of its own, and its keys below it")),
        };
        self.report(key, format!("`{key}` must be {expected}, but it is the {} {value}", value.type_str()), fix);
    }

    fn check_text(&mut self, text: &str, schema: &Schema, key: &str) {
        let choices: Vec<&str> = schema["enum"].as_array().into_iter().flatten().filter_map(Schema::as_str).collect();
        if text.contains(char::REPLACEMENT_CHARACTER) {
            self.report(key, format!("`{key}` holds bytes that are not UTF-8"), "save the manifest as UTF-8");
        } else if text.contains('\0') {
            self.report(key, format!("`{key}` holds a NUL character"), "remove it");
        } else if !choices.is_empty() && !choices.contains(&text) {
            self.report(key, format!("`{key}` cannot be \"{text}\""), format!("use one of: {}", choices.join(", ")));
        }
    }

    fn suggest(&self, name: &str, table: &Schema) -> String {
        let mut tables =
            keys(self.whole).filter(|other| self.whole["properties"][other]["properties"].get(name).is_some());
        match (tables.next(), nearest(name, keys(table))) {
            (Some(home), _) => format!("`{name}` belongs in [{home}]"),
            (None, Some(near)) => format!("did you mean `{near}`?"),
            (None, None) => format!("the keys here are: {}", keys(table).collect::<Vec<_>>().join(", ")),
        }
    }
}
