//! Reads which version a target's own version script gives to each symbol, so that a fitted library keeps it.

use std::sync::LazyLock;

use globset::{Glob, GlobMatcher};
use regex::Regex;
use rustc_hash::FxHashMap;

use crate::library::mangling::demangle;

#[derive(Default)]
pub(crate) struct OwnVersions {
    /// In the script's order.
    pub names: Vec<String>,
    /// A symbol, mangled or not, and an index into `names`.
    exact: FxHashMap<String, usize>,
    patterns: Vec<VersionPattern>,
}

struct VersionPattern {
    glob: GlobMatcher,
    /// It stands in `extern "C++"`, and is for demangled names.
    is_cxx: bool,
    version: usize,
}

impl OwnVersions {
    pub(crate) fn read(&mut self, script: &str) {
        static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?s)/\*.*?\*/|#[^\n]*|"[^"]*"|[{};]|(?:global|local)\s*:|[^\s{};"]+"#)
                .expect("a valid pattern")
        });
        let tokens = TOKEN.find_iter(script).map(|token| token.as_str());
        let tokens: Vec<&str> = tokens.filter(|token| !token.starts_with("/*") && !token.starts_with('#')).collect();
        let mut version = None;
        let mut is_global = true;
        // For each open brace, whether it is that of `extern "C++"`.
        let mut blocks: Vec<bool> = Vec::new();
        for (at, &token) in tokens.iter().enumerate() {
            let previous = tokens[..at].last().copied().unwrap_or(";");
            match token {
                "{" if blocks.is_empty() => {
                    version = (previous != ";").then_some(self.names.len());
                    self.names.extend(version.map(|_| previous.to_owned()));
                    is_global = true;
                    blocks.push(false);
                }
                "{" => blocks.push(previous == "\"C++\""),
                "}" => drop(blocks.pop()),
                ";" | "extern" => {}
                _ if token.ends_with(':') => is_global = token.starts_with("global"),
                _ if previous == "extern" || !is_global => {}
                _ => {
                    if let Some((version, is_cxx)) = version.zip(blocks.last()) {
                        self.add(token, *is_cxx, version);
                    }
                }
            }
        }
    }

    fn add(&mut self, pattern: &str, is_cxx: bool, version: usize) {
        if pattern.starts_with('"') || !pattern.contains(['*', '?', '[']) {
            self.exact.entry(pattern.trim_matches('"').to_owned()).or_insert(version);
        } else if let Ok(glob) = Glob::new(pattern) {
            // The last match counts, and a lone `*` counts least.
            let at = if pattern == "*" { 0 } else { self.patterns.len() };
            self.patterns.insert(at, VersionPattern { glob: glob.compile_matcher(), is_cxx, version });
        }
    }

    pub(crate) fn of(&self, symbol: &str) -> Option<&str> {
        if self.names.is_empty() {
            return None;
        }
        let demangled = demangle(symbol);
        let by_pattern = || {
            let matches = |it: &&VersionPattern| it.glob.is_match(if it.is_cxx { &demangled } else { symbol });
            self.patterns.iter().rfind(matches).map(|pattern| &pattern.version)
        };
        let version = self.exact.get(symbol).or_else(|| self.exact.get(&demangled)).or_else(by_pattern)?;
        Some(&self.names[*version])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_beats_a_pattern_and_a_pattern_beats_a_star() {
        let mut versions = OwnVersions::default();
        versions.read(
            r#"/* first */ V1 { global: open_*; extern "C++" { ns::*; "f(int)"; }; local: secret; };
            # second
            V2 { open_new; } V1; V3 { global:*; } V2;"#,
        );
        let symbols = ["open_old", "open_new", "_ZN2ns1gEv", "_Z1fi", "other"];
        assert_eq!(symbols.map(|symbol| versions.of(symbol).unwrap()), ["V1", "V2", "V1", "V1", "V3"]);

        let mut unnamed = OwnVersions::default();
        unnamed.read("{ global: open; local: *; };");
        assert_eq!(unnamed.of("open"), None);
    }
}
