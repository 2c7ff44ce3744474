//! Suggestions for a name that the user mistyped.

/// The option that `typed` most likely meant, if any is close.
pub(crate) fn nearest<'a>(typed: &str, options: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = options.into_iter().map(|option| (strsim::jaro_winkler(typed, option), option));
    scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, option)| option)
}
