//! What a header's directives say, in every `#if` branch.

use std::io::Read;
use std::path::Path;

use memchr::memmem;

use crate::base::error::{IoContext, Result};
use crate::base::finding::{Code, Finding};
use crate::tokens::{Directive, JoinedText, Token, Tokens, is_word_byte};

const MAX_HEADER_SIZE: u64 = 256 << 20;
/// How many of the definitions directly above a computed include are remembered with it.
const MAX_JUST_DEFINED: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Quoted(String),
    Angled(String),
    /// Macros that must expand to one of the others.
    Computed(String),
}

impl Operand {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let name_up_to = |close: char| {
            let (name, _) = text[1..].split_once(close)?;
            if name.is_empty() { None } else { Some(name.to_owned()) }
        };
        match text.as_bytes().first()? {
            b'"' => name_up_to('"').map(Self::Quoted),
            b'<' => name_up_to('>').map(Self::Angled),
            _ => Some(Self::Computed(text.to_owned())),
        }
    }

    /// The header's name, unless macros compute it.
    pub(crate) fn spelling(&self) -> Option<&str> {
        match self {
            Self::Quoted(spelling) | Self::Angled(spelling) => Some(spelling),
            Self::Computed(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Include {
    pub operand: Operand,
    /// `#include_next` or `__has_include_next`.
    pub next: bool,
    /// `__has_include`: only a question.
    pub probe: bool,
    /// `#embed` or `__has_embed`: the file is taken as bytes.
    pub embed: bool,
    /// Under a condition other than the include guard.
    pub conditional: bool,
    /// Under no condition but `#ifdef __cplusplus`.
    pub always_in_cplusplus: bool,
    pub line: usize,
    /// For a computed include: those of its macros that are defined directly above it, and so have no rival.
    pub just_defined: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Define {
    /// All that follows `#define`.
    pub text: String,
    pub conditional: bool,
    pub line: usize,
}

impl Define {
    pub(super) fn name(&self) -> &str {
        first_word(&self.text).0
    }

    /// All that follows the name: any parameters, and the replacement.
    pub(super) fn rest(&self) -> &str {
        first_word(&self.text).1
    }
}

#[derive(Debug, Default)]
pub(crate) struct Scan {
    pub includes: Vec<Include>,
    pub embeds: Vec<Include>,
    pub defines: Vec<Define>,
    pub pragma_once: bool,
    /// The macro of its include guard.
    pub guard: Option<String>,
}

pub(super) fn read_header(path: &Path) -> Result<Vec<u8>> {
    let file = std::fs::File::open(path).context("read", path)?;
    let size = file.metadata().context("read", path)?.len();
    if size > MAX_HEADER_SIZE {
        let message = format!("{} is over 256 MiB, which is too large for a header", path.display());
        return Err(Finding::error(Code::Limit, message).fix("leave it out with `input.exclude`").invalid());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(MAX_HEADER_SIZE).read_to_end(&mut bytes).context("read", path)?;
    Ok(bytes)
}

pub(crate) fn scan(bytes: &[u8]) -> Scan {
    let directives = JoinedText::of(bytes).directives();
    let guard = find_guard(&directives);
    let mut scanner = Scanner::default();
    for (index, directive) in directives.iter().enumerate() {
        if guard == Some(index) {
            scanner.enter(Branch::Guard);
        } else {
            scanner.read(directive);
        }
    }
    let guard = guard.and_then(|index| tested_as_undefined(&directives[index].text)).map(str::to_owned);
    Scan { guard, pragma_once: scanner.found.pragma_once || has_once_operator(bytes), ..scanner.found }
}

/// Whether a header says `#pragma once` in the form that is no directive.
pub(super) fn has_once_operator(bytes: &[u8]) -> bool {
    let is_operator = |four: &[Token<'_>]| four.iter().map(|token| token.text).eq(["_Pragma", "(", "\"once\"", ")"]);
    let has_it = |line: Vec<Token<'_>>| line.windows(4).any(is_operator);
    memmem::find(bytes, b"\"once\"").is_some() && JoinedText::of(bytes).lines().any(has_it)
}

/// Splits off the identifier at the start, after any blanks.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.bytes().take_while(|byte| is_word_byte(*byte)).count())
}

fn has_word(text: &str, word: &str) -> bool {
    Tokens::of(text).any(|token| token.text == word)
}

/// The index of the directive that opens the include guard: the first condition, if it is
/// `#ifndef X` and either defines X at once as a mere mark, or holds the rest of the file and defines X.
fn find_guard(directives: &[Directive]) -> Option<usize> {
    let open = directives.iter().position(|directive| directive.text.trim_start().starts_with("if"))?;
    let guard_name = tested_as_undefined(&directives[open].text)?;
    let mut depth = 0;
    let mut is_defined = false;
    for (index, directive) in directives.iter().enumerate().skip(open) {
        match first_word(&directive.text) {
            ("if" | "ifdef" | "ifndef", _) => depth += 1,
            ("endif", _) if depth > 1 => depth -= 1,
            ("endif", _) => {
                let holds_the_rest = index + 1 == directives.len();
                return (is_defined && holds_the_rest).then_some(open);
            }
            ("define", definition) if depth == 1 => {
                let (name, value) = first_word(definition);
                if name == guard_name && index == open + 1 && matches!(value.trim(), "" | "1") {
                    return Some(open);
                }
                is_defined |= name == guard_name;
            }
            _ => {}
        }
    }
    None
}

/// The `X` of `ifndef X` or `if !defined(X)`.
fn tested_as_undefined(directive: &str) -> Option<&str> {
    match Tokens::of(directive).map(|token| token.text).collect::<Vec<_>>()[..] {
        ["ifndef", name, ..] | ["if", "!", "defined", name] | ["if", "!", "defined", "(", name, ")"] => Some(name),
        _ => None,
    }
}

fn tests_for_cplusplus(directive: &str) -> bool {
    if !directive.contains("__cplusplus") {
        return false;
    }
    let bare = directive.replace([' ', '\t', '(', ')'], "");
    matches!(&*bare, "ifdef__cplusplus" | "ifdefined__cplusplus" | "if__cplusplus")
}

/// What a branch depends on, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Branch {
    Guard,
    Cplusplus,
    Other,
}

#[derive(Default)]
struct Scanner<'a> {
    found: Scan,
    /// For each open `#if`: the most that it, or one around it, depends on.
    open: Vec<Branch>,
    /// The definitions since the last include or the last end of a branch.
    just_defined: Vec<&'a str>,
}

impl<'a> Scanner<'a> {
    fn read(&mut self, directive: &'a Directive) {
        let line = directive.line;
        let (keyword, rest) = first_word(&directive.text);
        match keyword {
            "if" | "ifdef" if tests_for_cplusplus(&directive.text) => self.enter(Branch::Cplusplus),
            "if" | "ifdef" | "ifndef" => self.enter(Branch::Other),
            "else" | "elif" | "elifdef" | "elifndef" => {
                self.leave();
                self.enter(Branch::Other);
            }
            "endif" => self.leave(),
            "include" | "import" | "include_next" | "embed" => self.include(keyword, rest, line),
            "define" => self.define(rest, line),
            "pragma" if first_word(rest).0 == "once" => self.found.pragma_once = true,
            // It may be `pop_macro`.
            "pragma" => self.just_defined.clear(),
            _ => {}
        }
        if matches!(keyword, "if" | "elif") {
            probes(rest, line).for_each(|probe| self.add(probe));
        }
    }

    fn branch(&self) -> Branch {
        self.open.last().copied().unwrap_or(Branch::Guard)
    }

    fn enter(&mut self, branch: Branch) {
        self.open.push(branch.max(self.branch()));
    }

    fn leave(&mut self) {
        self.open.pop();
        self.just_defined.clear();
    }

    fn include(&mut self, keyword: &str, text: &str, line: usize) {
        let Some(operand) = Operand::parse(text) else { return };
        let just_defined = if operand.spelling().is_none() { self.just_defined_for(text) } else { Vec::new() };
        self.just_defined.clear();
        let conditional = self.branch() != Branch::Guard;
        let always_in_cplusplus = self.branch() != Branch::Other;
        let (next, embed) = (keyword == "include_next", keyword == "embed");
        self.add(Include { operand, next, probe: false, embed, conditional, always_in_cplusplus, line, just_defined });
    }

    fn add(&mut self, include: Include) {
        let list = if include.embed { &mut self.found.embeds } else { &mut self.found.includes };
        list.push(include);
    }

    /// Those that `operand` names, itself or through one another, the latest first. The others would only keep
    /// equal operands apart: Boost sets a counter before each of 256 equal includes.
    fn just_defined_for(&self, operand: &str) -> Vec<String> {
        let mut used: Vec<String> = Vec::new();
        for definition in self.just_defined.iter().rev().take(MAX_JUST_DEFINED) {
            let name = first_word(definition).0;
            if has_word(operand, name) || used.iter().any(|later| has_word(later, name)) {
                used.push((*definition).to_owned());
            }
        }
        used
    }

    fn define(&mut self, text: &'a str, line: usize) {
        self.found.defines.push(Define { text: text.to_owned(), conditional: self.branch() != Branch::Guard, line });
        self.just_defined.push(text);
        // A computed operand here is a parameter, as in `#define HAS(x) __has_include(x)`.
        probes(text, line).filter(|probe| probe.operand.spelling().is_some()).for_each(|probe| self.add(probe));
    }
}

/// Each `__has_include(...)` and `__has_embed(...)` in a directive.
fn probes(text: &str, line: usize) -> impl Iterator<Item = Include> {
    text.split("__has_").skip(1).filter_map(move |after| {
        let (keyword @ ("include" | "include_next" | "embed"), call) = first_word(after) else { return None };
        Some(Include {
            operand: Operand::parse(in_parentheses(call)?)?,
            next: keyword == "include_next",
            probe: true,
            embed: keyword == "embed",
            conditional: true,
            always_in_cplusplus: false,
            line,
            just_defined: Vec::new(),
        })
    })
}

/// What stands between the `(` that `text` starts with and its `)`.
fn in_parentheses(text: &str) -> Option<&str> {
    let inside = text.trim_start().strip_prefix('(')?;
    let mut depth = 0;
    for (at, character) in inside.char_indices() {
        match character {
            ')' if depth == 0 => return Some(&inside[..at]),
            ')' => depth -= 1,
            '(' => depth += 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each include as `line:name`, with `?` after a conditional one.
    fn found(text: impl AsRef<[u8]>) -> String {
        let shown = |include: Include| {
            let (Operand::Quoted(name) | Operand::Angled(name) | Operand::Computed(name)) = include.operand;
            format!("{}:{name}{}", include.line, if include.conditional { "?" } else { "" })
        };
        scan(text.as_ref()).includes.into_iter().map(shown).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn comments_and_literals_hide_directives() {
        assert_eq!(found("/*\n#include <a>\n*/ #include <b>\n// \\\n#include <c>\n"), "3:b");
        assert_eq!(found("auto s = R\"x(\n#include <a>\n)\"\n)x\";\n#include <b>"), "5:b");
        assert_eq!(found("char* s = \"/*\";\n#include <a>\nchar q = '\"'; /*\n#include <b>\n*/"), "2:a");
        assert_eq!(found("int n = 1'000; /*\n#include <a>\n*/\n#include <b>"), "4:b");
        assert_eq!(found("#if 0\ndon't\n#endif\n#include <a>\nint x; #include <b>\n/*/\n#include <c>"), "4:a");
    }

    #[test]
    fn the_once_operator_does_not_count_in_a_comment() {
        assert!(scan(b"int x; _Pragma ( /**/ \"once\" )").pragma_once);
        assert!(!scan(b"// _Pragma(\"once\")").pragma_once);
    }

    #[test]
    fn directives_take_every_legal_form() {
        assert_eq!(
            found("#/**/inc\\\nlude/**/<a//b.h>\n%:include\"it's.h\"// c\n  #  import <d>"),
            "1:a//b.h 3:it's.h 4:d"
        );
        assert_eq!(found(b"\xef\xbb\xbf#include <a>\r\n// caf\xe9\r#include \\\r\n <b>\r\n"), "1:a 3:b");
        assert_eq!(
            found("#if __has_include(<a>) && __has_include_next (\"b\")\n#include X(y)\n#endif"),
            "1:a? 1:b? 2:X(y)?"
        );
    }

    #[test]
    fn only_the_guard_is_no_condition() {
        assert_eq!(
            found("#ifndef G\n#define G\n#include <a>\n#if X\n#include <b>\n#endif\n#include <c>\n#endif"),
            "3:a 5:b? 7:c"
        );
        assert_eq!(found("#if !defined(G)\n#include <a>\n#define G\n#endif"), "2:a");
        assert_eq!(found("#ifndef G\n#define G\n#else\n#include <a>\n#endif\n#include <b>"), "4:a? 6:b");
        assert_eq!(found("#ifndef NO_X\n#include <a>\n#endif"), "2:a?");
        assert_eq!(found("#ifndef PI\n#define PI 3\n#include <a>\n#endif\n#include <b>"), "3:a? 5:b");
    }
}
