//! Globs. In paths, `*` stays in one folder and wildcards skip names that start with a dot.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::{DirEntry, WalkDir};

use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::base::logical;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

fn compile(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).backslash_escape(true).build()?;
    Ok(glob.compile_matcher())
}

pub(crate) fn is_glob(pattern: &str) -> bool {
    pattern.contains(WILDCARDS)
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
        let matcher = if is_glob(text) { compile(text).ok() } else { None };
        Self { text: text.to_owned(), matcher }
    }

    pub(crate) fn all(texts: &[String]) -> Vec<Self> {
        texts.iter().map(|text| Self::new(text)).collect()
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        self.matches_even_hidden(path) && hidden_parts(path) <= hidden_parts(&self.text)
    }

    /// As [`Self::matches`], if wildcards took names that start with a dot too.
    pub(crate) fn matches_even_hidden(&self, path: &str) -> bool {
        path == self.text || self.matcher.as_ref().is_some_and(|matcher| matcher.is_match(path))
    }

    /// How many folders below its [`Self::fixed_folder`] a match can lie, counting that one.
    pub(crate) fn depth(&self) -> usize {
        if self.text.contains("**") { usize::MAX } else { self.text[self.fixed_folder().len()..].split('/').count() }
    }

    /// Whether it matches a folder, or all that is in the folder, hidden files too.
    pub(crate) fn covers_folder(&self, folder: &str) -> bool {
        self.matches(folder) || (self.text.ends_with("/**") && self.matches(&logical::concat(folder, "any")))
    }

    /// The folder before the first wildcard.
    pub(crate) fn fixed_folder(&self) -> &str {
        let before_wildcards = self.text.split(WILDCARDS).next().unwrap_or_default();
        logical::parent(before_wildcards)
    }

    /// What it asks of a path from its [`Self::fixed_folder`].
    pub(crate) fn below_fixed_folder(&self) -> Self {
        Self::new(self.text[self.fixed_folder().len()..].trim_start_matches('/'))
    }

    /// As [`Self::files_in`], for a guess or a message, which can do without a folder that cannot be read.
    pub(crate) fn readable_files_in(&self, base: &Path) -> Vec<(String, PathBuf)> {
        self.files_in(base).unwrap_or_default()
    }

    /// The files on disk that match, from `base`, as spelled from there and as real paths.
    pub(crate) fn files_in(&self, base: &Path) -> Result<Vec<(String, PathBuf)>> {
        let literal = base.join(&self.text);
        if literal.is_file() {
            return Ok(vec![(self.text.clone(), literal)]);
        }
        if self.matcher.is_none() {
            return Ok(Vec::new());
        }
        let folder = self.fixed_folder();
        let start = base.join(folder);
        let mut files = Vec::new();
        for entry in WalkDir::new(&start).max_depth(self.depth()).sort_by_file_name() {
            let Some(entry) = unless_gone(entry)? else { continue };
            let Some(rest) = entry.path().strip_prefix(&start).ok().and_then(Path::to_str) else { continue };
            let spelled = logical::concat(folder, rest);
            if self.matches(&spelled) && entry.path().is_file() {
                files.push((spelled, entry.into_path()));
            }
        }
        Ok(files)
    }
}

/// One step of a walk. What is not there is no fault, but a folder that cannot be read may hold what is looked for.
pub(crate) fn unless_gone(step: walkdir::Result<DirEntry>) -> Result<Option<DirEntry>> {
    let error = match step {
        Ok(entry) => return Ok(Some(entry)),
        Err(error) => error,
    };
    let path = error.path().unwrap_or(Path::new("a folder")).to_owned();
    let cause = error.into_io_error().unwrap_or_else(|| io::Error::other("it leads back to itself"));
    match cause.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(None),
        ErrorKind::PermissionDenied => {
            Err(Finding::error(Code::Io, format!("cannot read {}: {cause}", path.display()))
                .fix("make it readable, or leave it out with `input.exclude`")
                .invalid())
        }
        _ => Err(cause).context("read", path),
    }
}

fn hidden_parts(path: &str) -> usize {
    path.split('/').filter(|part| part.starts_with('.')).count()
}

pub(crate) fn any_matches(patterns: &[Pattern], path: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(path))
}

/// A glob over symbol names. Only `*` and `?` are special, since C++ names are full of brackets.
pub(crate) fn symbol_pattern(pattern: &str) -> Option<regex::Regex> {
    let expression = regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".");
    regex::Regex::new(&format!("^(?s:{expression})$")).ok()
}
