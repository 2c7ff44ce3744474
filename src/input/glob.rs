//! Globs. In paths, `*` stays in one folder and wildcards skip names that start with a dot.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::base::logical;

fn compile(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build()?.compile_matcher())
}

pub(crate) fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '[', '{'])
}

pub(crate) fn is_valid(pattern: &str) -> bool {
    !is_glob(pattern) || compile(pattern).is_ok()
}

/// A path or a glob over paths. One that is not valid matches only itself.
#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub text: String,
    matcher: Option<GlobMatcher>,
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        Self { text: text.to_owned(), matcher: is_glob(text).then(|| compile(text).ok()).flatten() }
    }

    pub(crate) fn all(texts: &[String]) -> Vec<Self> {
        texts.iter().map(|text| Self::new(text)).collect()
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        let dots = |path: &str| path.split('/').filter(|part| part.starts_with('.')).count();
        path == self.text || self.matcher.as_ref().is_some_and(|m| m.is_match(path) && dots(path) <= dots(&self.text))
    }

    /// The folder before the first wildcard.
    pub(crate) fn fixed_folder(&self) -> &str {
        logical::parent(self.text.split(['*', '?', '[', '{']).next().unwrap_or_default())
    }

    /// The files on disk that match, from `base`, as spelled from there and as real paths.
    pub(crate) fn files_in(&self, base: &Path) -> Vec<(String, PathBuf)> {
        if base.join(&self.text).is_file() {
            return vec![(self.text.clone(), base.join(&self.text))];
        }
        if self.matcher.is_none() {
            return Vec::new();
        }
        let folder = self.fixed_folder();
        let start = base.join(folder);
        let depth = if self.text.contains("**") { usize::MAX } else { self.text[folder.len()..].split('/').count() };
        let walk = walkdir::WalkDir::new(&start).max_depth(depth).sort_by_file_name().into_iter().flatten();
        walk.filter_map(|entry| {
            let spelled = logical::concat(folder, entry.path().strip_prefix(&start).ok()?.to_str()?);
            (self.matches(&spelled) && entry.path().is_file()).then(|| (spelled, entry.into_path()))
        })
        .collect()
    }
}

pub(crate) fn any_matches(patterns: &[Pattern], path: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(path))
}

/// A glob over symbol names. Only `*` and `?` are special, since C++ names are full of brackets.
pub(crate) fn symbol_pattern(pattern: &str) -> Option<regex::Regex> {
    let expression = regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".");
    regex::Regex::new(&format!("^(?s:{expression})$")).ok()
}
