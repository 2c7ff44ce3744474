//! Applies a variant and `--set` to the manifest's raw TOML.

use std::path::PathBuf;

use serde_json::Value as Schema;
use toml::{Table, Value};

use super::{Source, shape};
use crate::base::error::{Error, Result};

/// What the command line adds to a manifest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Overrides {
    pub root: Option<PathBuf>,
    pub variant: Option<String>,
    /// `KEY=VALUE`.
    pub set: Vec<String>,
    /// Added to `bazel.flags`.
    pub bazel_flags: Vec<String>,
}

impl Overrides {
    /// Also tells `source` which keys now come from elsewhere, so that errors point to the right line.
    pub(super) fn apply(&self, table: &mut Table, schema: &Schema, source: &mut Source) -> Result<()> {
        let variants = table.remove("variants");
        if let Some(name) = &self.variant {
            merge(table, table_with(&["package", "variant"], name.as_str().into()));
            merge(table, choose_variant(variants, name, source)?);
            source.variant = Some(name.clone());
        }
        for assignment in &self.set {
            let (keys, value) = parse_assignment(assignment, schema)?;
            let change = table_with(&keys, value);
            shape::check(&change, schema, &Source::default())?;
            merge(table, change);
            source.overridden.push(keys.join("."));
        }
        Ok(())
    }
}

fn choose_variant(variants: Option<Value>, name: &str, source: &Source) -> Result<Table> {
    let Some(Value::Table(mut variants)) = variants else {
        return Err(Error::usage(
            format!("the manifest has no variants, so none called `{name}`"),
            format!("add [variants.{name}], or only name the archive with --set package.variant={name}"),
        ));
    };
    match variants.remove(name) {
        Some(Value::Table(variant)) => Ok(variant),
        _ => {
            let known = variants.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            let error = Error::usage(format!("the manifest has no variant `{name}`"), format!("use one of: {known}"));
            Err(error.at(source.place("variants")))
        }
    }
}

/// Tables merge, and everything else replaces.
fn merge(base: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(Value::Table(base)), Value::Table(changes)) => merge(base, changes),
            (_, change) => {
                base.insert(key, change);
            }
        }
    }
}

/// `{ a = { b = value } }` for the keys `a` and `b`.
fn table_with(keys: &[&str], value: Value) -> Table {
    match keys {
        [] => Table::new(),
        [last] => Table::from_iter([(last.to_string(), value)]),
        [first, rest @ ..] => Table::from_iter([(first.to_string(), Value::Table(table_with(rest, value)))]),
    }
}

/// Reads `--set KEY=VALUE`. The value is literal for a string key, and TOML otherwise.
fn parse_assignment<'a>(assignment: &'a str, schema: &Schema) -> Result<(Vec<&'a str>, Value)> {
    let Some((key, text)) = assignment.split_once('=') else {
        return Err(Error::usage(format!("--set {assignment} has no value"), "write --set KEY=VALUE"));
    };
    // The last part may be a folder or a package, which can have dots of its own.
    let most_parts = if key.trim().starts_with("data.") { 2 } else { 3 };
    let keys: Vec<&str> = key.trim().splitn(most_parts, '.').map(|part| part.trim_matches('"')).collect();
    let expected = keys.iter().try_fold(schema, |schema, name| shape::child(schema, name));
    let value = match expected.map(shape::kind) {
        Some("string") if expected.is_some_and(shape::takes_array) && text.starts_with('[') => {
            text.parse().map_err(|_| not_toml(key, "array", text))?
        }
        None | Some("string") => Value::from(text),
        Some(kind) => text.parse().map_err(|_| not_toml(key, kind, text))?,
    };
    Ok((keys, value))
}

fn not_toml(key: &str, kind: &str, text: &str) -> Error {
    let example = if kind == "array" { r#"'KEY=["a", "b"]'"# } else { "KEY=true or KEY=60" };
    Error::usage(format!("--set {key} takes a TOML {kind}, and `{text}` is none"), format!("write it as in {example}"))
}
