//! Which macros the shipped headers test or expand, in any `#if` branch.

use rayon::prelude::*;
use regex::bytes::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::error::{IoContext, Result};
use crate::headers::Headers;
use crate::input::tree::Tree;
use crate::tokens::{JoinedText, Token};

/// How the names of x86's extensions start. `-mavx2` defines `__AVX2__`, and the macros of all that it builds on.
const X86_EXTENSIONS: [&str; 15] = [
    "aes", "amx", "avx", "bmi", "f16c", "fma", "gfni", "lzcnt", "pclmul", "popcnt", "sha", "sse3", "sse4", "ssse3",
    "vaes",
];
const ARM_MACROS: &str = "__ARM_FEATURE_";

/// What is to be looked for. A header that has none of it is not cut into tokens.
pub(super) struct UsageQuestion<'a> {
    pub words: FxHashSet<&'a str>,
    pub standard: bool,
    pub processor: bool,
}

#[derive(Default)]
pub(super) struct Usage {
    words: FxHashMap<String, WordUsage>,
    /// Whether a header looks at the value of `__cplusplus`, or at a feature that comes with a standard.
    pub compares_standard: bool,
    /// Whether a header tests a macro that `-march` and the like define.
    pub tests_processor: bool,
}

#[derive(Clone, Copy, Default)]
struct WordUsage {
    uses: usize,
    /// Those of the uses that choose `dllexport`.
    choices_of_export: usize,
    is_defined: bool,
}

/// One branch of an `#if`.
#[derive(Default)]
struct ExportBranch<'a> {
    condition: Vec<&'a str>,
    exports: bool,
    imports: bool,
}

/// Whether a `-m` flag chooses instructions, and means the same on a consumer's machine.
pub(super) fn is_processor_extension(flag: &str) -> bool {
    let name = flag.trim_start_matches("-m").trim_start_matches("no-");
    let names_a_processor = (name.starts_with("arch=") || name.starts_with("cpu=")) && !name.ends_with("=native");
    names_a_processor || X86_EXTENSIONS.iter().any(|extension| name.starts_with(extension))
}

fn is_processor_macro(word: &str) -> bool {
    let x86 = word.strip_prefix("__").filter(|name| name.ends_with("__"));
    word.starts_with(ARM_MACROS)
        || x86.is_some_and(|name| X86_EXTENSIONS.iter().any(|extension| name.starts_with(&extension.to_uppercase())))
}

impl Usage {
    pub(super) fn of(tree: &Tree, headers: &Headers, question: &UsageQuestion<'_>) -> Result<Self> {
        let mut starts: Vec<String> = question.words.iter().map(|word| regex::escape(word)).collect();
        starts.extend(question.standard.then(|| "__cplusplus|__cpp_".to_owned()));
        starts.extend(
            question.processor.then(|| format!("{ARM_MACROS}|__({})", X86_EXTENSIONS.join("|").to_uppercase())),
        );
        if starts.is_empty() {
            return Ok(Self::default());
        }
        // A backslash may join a word's two halves.
        let may_answer = Regex::new(&format!(r"{}|(?-u:\w)\\[\r\n]", starts.join("|"))).ok();
        let read = |file: usize| {
            let real = &tree.files()[file].real;
            let bytes = std::fs::read(real).context("read", real)?;
            let mut usage = Self::default();
            if may_answer.as_ref().is_none_or(|pattern| pattern.is_match(&bytes)) {
                usage.read(&JoinedText::of(&bytes), question);
            }
            Ok(usage)
        };
        let of_each = headers.graph.nodes.par_iter().map(|node| read(node.file));
        of_each.try_reduce(Self::default, |all, more| Ok(all.joined(more)))
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.of_word(word).uses > 0
    }

    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.of_word(name).is_defined
    }

    /// A macro that chooses `dllexport` tells the library's own code from a consumer's. Outside Windows that choice has
    /// no effect, so there its other uses decide.
    pub(super) fn consumers_need(&self, name: &str, is_windows: bool) -> bool {
        let WordUsage { uses, choices_of_export, .. } = self.of_word(name);
        uses > choices_of_export && !(is_windows && choices_of_export > 0)
    }

    fn of_word(&self, word: &str) -> WordUsage {
        self.words.get(word).copied().unwrap_or_default()
    }

    fn joined(mut self, more: Self) -> Self {
        for (word, usage) in more.words {
            let sum = self.words.entry(word).or_default();
            sum.uses += usage.uses;
            sum.choices_of_export += usage.choices_of_export;
            sum.is_defined |= usage.is_defined;
        }
        self.compares_standard |= more.compares_standard;
        self.tests_processor |= more.tests_processor;
        self
    }

    fn read(&mut self, text: &JoinedText<'_>, question: &UsageQuestion<'_>) {
        // The branches so far of each open `#if`.
        let mut open: Vec<Vec<ExportBranch<'_>>> = Vec::new();
        for line in text.lines() {
            let line: Vec<&str> = line.iter().map(|Token { text, .. }| *text).collect();
            let used = match line[..] {
                ["#", "define", name, ref body @ ..] => {
                    if question.words.contains(name) {
                        self.words.entry(name.to_owned()).or_default().is_defined = true;
                    }
                    if let Some(branch) = open.last_mut().and_then(|branches| branches.last_mut()) {
                        branch.exports |= body.contains(&"dllexport");
                        branch.imports |= body.contains(&"dllimport");
                    }
                    body
                }
                ["#", "undef" | "error" | "warning", ..] | ["#", "include", "<", ..] => &[],
                ["#", keyword, ref condition @ ..] if is_condition(&line) => {
                    if keyword.starts_with("if") {
                        open.push(Vec::new());
                    }
                    if let Some(branches) = open.last_mut() {
                        branches.push(ExportBranch { condition: condition.to_vec(), ..ExportBranch::default() });
                    }
                    condition
                }
                ["#", "endif", ..] => {
                    let choosing = choosing_export(&open.pop().unwrap_or_default());
                    for word in choosing.into_iter().filter(|word| question.words.contains(word)) {
                        self.words.entry(word.to_owned()).or_default().choices_of_export += 1;
                    }
                    &[]
                }
                _ => &line[..],
            };
            self.count(used, question);
            self.compares_standard |= question.standard && looks_at_standard(&line);
        }
    }

    fn count(&mut self, used: &[&str], question: &UsageQuestion<'_>) {
        for word in used {
            if question.words.contains(word) {
                self.words.entry((*word).to_owned()).or_default().uses += 1;
            }
            self.tests_processor |= question.processor && is_processor_macro(word);
        }
    }
}

/// The words that choose the branch with `dllexport` over the others.
fn choosing_export<'a>(branches: &[ExportBranch<'a>]) -> Vec<&'a str> {
    let Some(exporting) = branches.iter().find(|branch| branch.exports) else { return Vec::new() };
    let of_import = branches.iter().find(|branch| branch.imports).map_or(&[][..], |branch| &branch.condition);
    let is_else = exporting.condition.is_empty();
    if is_else {
        of_import.to_vec()
    } else {
        exporting.condition.iter().copied().filter(|word| !of_import.contains(word)).collect()
    }
}

fn is_condition(line: &[&str]) -> bool {
    matches!(line, ["#", keyword, ..] if keyword.starts_with("if") || keyword.starts_with("el"))
}

/// Whether a line does more with `__cplusplus` than to tell C++ from C.
fn looks_at_standard(line: &[&str]) -> bool {
    let is_comparison = |mark: Option<&&str>| matches!(mark, Some(&("<" | ">" | "=" | "-" | "+" | "/" | "!")));
    line.iter().enumerate().any(|(at, word)| {
        let is_compared =
            is_comparison(line.get(at + 1)) || matches!(line[..at].last(), Some(&("<" | ">" | "=" | ",")));
        word.starts_with("__cpp_") || (*word == "__cplusplus" && (is_compared || !is_condition(line)))
    })
}
