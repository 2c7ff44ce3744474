//! The macros of all shipped headers together, sorted by what they can do to a declaration or to an `#if`.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::lexer::is_word;
use super::outline::Outline;
use super::source::Macro;
use super::statement::{after_group, significant};

/// A chain of definitions is followed for so many passes over the headers.
const MAX_PASSES: usize = 12;

/// Parentheses in an `#if` are looked into no deeper.
const MAX_DEPTH: usize = 16;

/// A macro that expands to no more than these adapts a declaration to a compiler, and leaves it the same.
const ADAPTING_WORDS: [&str; 8] = ["override", "final", "const", "extern", "static", "=", "delete", "default"];

/// One `#define`.
pub(super) struct Definition<'s, 'h> {
    pub header: usize,
    pub source: &'s Macro<'h>,
    /// The words that can bear on a layout or a symbol.
    pub body: Vec<&'h str>,
}

pub(super) struct Macros<'s, 'h> {
    pub definitions: BTreeMap<&'h str, Vec<Definition<'s, 'h>>>,
    /// For each word, the macros that have it in their body.
    users: FxHashMap<&'h str, Vec<&'h str>>,
    /// Those that expand to nothing but attributes and the like, whichever definition holds.
    idle: FxHashSet<&'h str>,
    /// `__cplusplus`, and those that are defined as just that.
    versions: FxHashSet<&'h str>,
    /// Those that are one number under no condition, such as the options that a build fixed.
    constants: FxHashMap<&'h str, &'h str>,
}

/// A part of an `#if`'s test.
enum Verdict<'h> {
    Fixed(bool),
    DependsOn(Vec<&'h str>),
}

/// Runs `pass` until it finds nothing new.
pub(super) fn repeat(mut pass: impl FnMut() -> bool) {
    for _ in 0..MAX_PASSES {
        if !pass() {
            break;
        }
    }
}

impl<'s, 'h> Macros<'s, 'h> {
    pub(super) fn of(outlines: &'s [Outline<'h>]) -> Self {
        let mut definitions: BTreeMap<&str, Vec<Definition<'_, '_>>> = BTreeMap::new();
        for (header, outline) in outlines.iter().enumerate() {
            for source in &outline.macros {
                let body = significant(&source.body).into_iter().map(|index| source.body[index]).collect();
                definitions.entry(source.name).or_default().push(Definition { header, source, body });
            }
        }
        let mut versions = FxHashSet::from_iter(["__cplusplus"]);
        let mut constants = FxHashMap::default();
        for (name, readings) in &definitions {
            if readings.iter().any(|reading| matches!(reading.body[..], ["__cplusplus"] | ["(", "__cplusplus", ")"])) {
                versions.insert(*name);
            }
            if let [only] = &readings[..]
                && let [number] = only.body[..]
                && is_number(number)
                && is_unconditional(only.source, &outlines[only.header])
            {
                constants.insert(*name, number);
            }
        }
        Self { users: users(&definitions), idle: idle(&definitions), definitions, versions, constants }
    }

    pub(super) fn users_of(&self, word: &str) -> &[&'h str] {
        self.users.get(word).map_or(&[], Vec::as_slice)
    }

    /// Whether a macro that stands alone in a class could add a field to it. Most declare methods or friends.
    pub(super) fn may_declare_field(&self, name: &str) -> bool {
        let is_other = |word: &&str| ["(", "static", "friend", "using", "typedef"].contains(word);
        let may_declare = |reading: &Definition<'_, '_>| !reading.body.is_empty() && !reading.body.iter().any(is_other);
        self.definitions.get(name).is_none_or(|readings| readings.iter().any(may_declare))
    }

    pub(super) fn is_version(&self, name: &str) -> bool {
        self.versions.contains(name)
    }

    /// Whether its definitions expand to different code.
    pub(super) fn has_several_readings(&self, name: &str) -> bool {
        let readings = &self.definitions[name];
        let first = self.without_idle(&readings[0].body);
        !self.idle.contains(name) && readings.iter().any(|reading| self.without_idle(&reading.body) != first)
    }

    pub(super) fn without_idle(&self, words: &[&'h str]) -> Vec<&'h str> {
        words.iter().copied().filter(|word| !self.idle.contains(word)).collect()
    }

    /// The words of a test that can change its answer. With `MODE` fixed at 1, `MODE == 2 && defined(X)` has none.
    pub(super) fn deciding_words(&self, test: &[&'h str]) -> Vec<&'h str> {
        match self.judge(test, MAX_DEPTH) {
            Verdict::Fixed(_) => Vec::new(),
            Verdict::DependsOn(words) => words,
        }
    }

    fn judge(&self, test: &[&'h str], depth: usize) -> Verdict<'h> {
        for (operator, settling) in [("|", true), ("&", false)] {
            let operands = split_at_doubled(test, operator);
            if operands.len() > 1 {
                return combine(operands.into_iter().map(|operand| self.judge(operand, depth)), settling);
            }
        }
        match test {
            ["(", inner @ .., ")"] if depth > 0 && after_group(test, 0) == test.len() => self.judge(inner, depth - 1),
            [name, sign @ ("=" | "!"), "=", number] if is_number(number) && self.constants.contains_key(name) => {
                Verdict::Fixed((self.constants[name] == *number) == (*sign == "="))
            }
            [name] if self.constants.contains_key(name) => Verdict::Fixed(self.constants[name] != "0"),
            _ => Verdict::DependsOn(test.to_vec()),
        }
    }
}

/// One operand that is `settling` decides the whole: `true` for `||`, and `false` for `&&`.
fn combine<'h>(operands: impl Iterator<Item = Verdict<'h>>, settling: bool) -> Verdict<'h> {
    let mut words = Vec::new();
    for operand in operands {
        match operand {
            Verdict::Fixed(value) if value == settling => return Verdict::Fixed(settling),
            Verdict::Fixed(_) => {}
            Verdict::DependsOn(more) => words.extend(more),
        }
    }
    if words.is_empty() { Verdict::Fixed(!settling) } else { Verdict::DependsOn(words) }
}

/// Splits at `||` or `&&` outside parentheses.
fn split_at_doubled<'t, 'h>(test: &'t [&'h str], sign: &str) -> Vec<&'t [&'h str]> {
    let mut operands = Vec::new();
    let mut start = 0;
    let mut index = 0;
    while index < test.len() {
        if test[index..].starts_with(&[sign, sign]) {
            operands.push(&test[start..index]);
            start = index + 2;
            index = start;
        } else if test[index] == "(" {
            index = after_group(test, index);
        } else {
            index += 1;
        }
    }
    operands.push(&test[start..]);
    operands
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether it stands under no condition but the include guard, which the header's first macro defines.
fn is_unconditional(definition: &Macro<'_>, outline: &Outline<'_>) -> bool {
    let guard = outline.macros[0].name;
    let mut enclosing = outline.branches.enclosing(definition.branch);
    enclosing.all(|branch| outline.branches.all()[branch].test == [guard] && guard != definition.name)
}

fn users<'h>(definitions: &BTreeMap<&'h str, Vec<Definition<'_, 'h>>>) -> FxHashMap<&'h str, Vec<&'h str>> {
    let mut users: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for (name, readings) in definitions {
        for word in readings.iter().flat_map(|reading| &reading.source.body).filter(|word| is_word(word)) {
            users.entry(word).or_default().push(name);
        }
    }
    users
}

fn idle<'h>(definitions: &BTreeMap<&'h str, Vec<Definition<'_, 'h>>>) -> FxHashSet<&'h str> {
    let mut idle = FxHashSet::default();
    repeat(|| {
        let before = idle.len();
        for (name, readings) in definitions {
            let mut words = readings.iter().flat_map(|reading| &reading.body);
            if words.all(|word| idle.contains(word) || ADAPTING_WORDS.contains(word)) {
                idle.insert(*name);
            }
        }
        idle.len() > before
    });
    idle
}
