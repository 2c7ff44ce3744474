//! Text for people.

/// Escapes control characters, so that a file name cannot steer a terminal or forge a line.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() && c != '\t' { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// A size in decimal units, such as `30.8 MB`.
pub(crate) fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).display().si().to_string()
}

/// A number with its noun, such as `1 file` or `3 files`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `text` as a TOML string, for a line that the user can paste into a manifest.
pub(crate) fn toml_string(text: &str) -> String {
    // TOML's basic strings have JSON's escapes, and forbid a raw DEL too.
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

/// A package's name as an identifier of C or CMake.
pub(crate) fn identifier(name: &str) -> String {
    let lead = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    format!("{lead}{}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
}

/// An environment variable, where empty counts as unset.
pub(crate) fn env(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// JSON has no way to hold a path that is not UTF-8.
pub(crate) fn lossy_path<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}
