//! The declarations of one header, each with its scope and the `#if` branches that bear on it.
//!
//! All branches are read, one after the other. The bodies of functions are passed over.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::lexer::is_word;
use super::source::{BranchId, Branches, Macro, Position, Source};
use super::statement::{self, Declared, Kind, after_group, looks_like_macro};

pub(super) struct Outline<'h> {
    pub branches: Branches<'h>,
    pub macros: Vec<Macro<'h>>,
    pub declarations: Vec<Declaration<'h>>,
    /// The names that the bodies of functions call under a condition.
    pub called: FxHashSet<&'h str>,
}

pub(super) struct Declaration<'h> {
    pub kind: Kind,
    pub name: &'h str,
    /// The namespaces and classes around it, outermost first.
    pub scope: Arc<[&'h str]>,
    pub is_template: bool,
    pub has_body: bool,
    /// Those that can bear on a layout or a symbol. An inline function has none.
    pub words: Box<[&'h str]>,
    pub line: usize,
    /// The innermost branch that holds all of it.
    pub branch: BranchId,
    /// The branches that hold only a part of it or, for a field or a virtual, only a part of its class.
    pub cuts: Box<[BranchId]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Body {
    /// Also a whole file, and `extern "C"`.
    Namespace,
    Class,
    Enum,
}

/// A `{` whose `}` has not come yet.
#[derive(Clone)]
struct Scope<'h> {
    body: Body,
    path: Arc<[&'h str]>,
    is_template: bool,
    branch: BranchId,
}

struct Parser<'s, 'h> {
    words: &'s [&'h str],
    positions: &'s [Position],
    branches: &'s Branches<'h>,
    /// The include guard, or else the top. Every later branch is a real condition.
    last_plain_branch: BranchId,
    scope: Scope<'h>,
    outer_scopes: Vec<Scope<'h>>,
    declarations: Vec<Declaration<'h>>,
    called: FxHashSet<&'h str>,
}

/// Scopes that lie deeper are passed over, so that no header can make this slow.
const MAX_DEPTH: usize = 64;

impl<'h> Outline<'h> {
    pub(super) fn of(text: &'h str) -> Self {
        let Source { words, positions, branches, macros } = Source::read(text);
        let first_test = branches.all().get(1).map(|first| &first.test[..]);
        let has_guard = macros.first().is_some_and(|first| first_test == Some(&[first.name]));
        let mut parser = Parser {
            words: &words,
            positions: &positions,
            branches: &branches,
            last_plain_branch: BranchId::from(has_guard),
            scope: Scope { body: Body::Namespace, path: Arc::new([]), is_template: false, branch: 0 },
            outer_scopes: Vec::new(),
            declarations: Vec::new(),
            called: FxHashSet::default(),
        };
        let mut start = 0;
        while start < words.len() {
            start = parser.statement(start);
        }
        parser.declarations.shrink_to_fit();
        Self { declarations: parser.declarations, called: parser.called, branches, macros }
    }
}

impl Declaration<'_> {
    pub(super) fn qualified_name(&self) -> String {
        [&self.scope[..], &[self.name]].concat().join("::")
    }

    /// Whether it is a virtual that the library defines.
    pub(super) fn is_virtual_without_body(&self) -> bool {
        let is_virtual = self.kind == Kind::Virtual || self.words.contains(&"override");
        is_virtual && !self.has_body && !matches!(self.words[..], [.., "=", _])
    }
}

impl<'h> Parser<'_, 'h> {
    /// Reads the statement that begins at `start`, and gives where the next one begins.
    fn statement(&mut self, start: usize) -> usize {
        let mut end = start;
        loop {
            match self.words[end..] {
                [] => return end,
                ["(", ..] => end = after_group(self.words, end),
                [",", ..] if self.scope.body == Body::Enum => break,
                [";" | "}", ..] => break,
                ["public" | "protected" | "private", ":", ..] => {
                    self.simple_statement(start..end);
                    return end + 2;
                }
                ["{", ..] => match self.block(start..end) {
                    Some(next) => return next,
                    None => end = after_group(self.words, end),
                },
                _ => end += 1,
            }
        }
        self.simple_statement(start..end);
        if self.words[end] == "}"
            && let Some(outer) = self.outer_scopes.pop()
        {
            self.scope = outer;
        }
        end + 1
    }

    /// Reads what `head` opens, and gives where to go on. `None` if the braces are only an initializer.
    fn block(&mut self, head: Range<usize>) -> Option<usize> {
        let brace = head.end;
        let all_words = &self.words[head.clone()];
        let outer = statement::outermost(&self.significant_words(head.clone()));
        if self.outer_scopes.len() >= MAX_DEPTH {
            return Some(after_group(self.words, brace));
        }
        if let Some(keyword) = outer.iter().position(|word| *word == "namespace") {
            let names: Vec<&str> = outer[keyword + 1..].iter().copied().filter(|word| is_word(word)).collect();
            let name = names.last().copied().unwrap_or_default();
            // A macro call that stands before it, with no semicolon, is no part of it.
            let before_keyword = all_words.iter().take_while(|word| **word != "namespace");
            let ends_of_calls = before_keyword.enumerate().filter(|(_, word)| **word == ")").map(|(at, _)| at + 1);
            let start = head.start + ends_of_calls.last().unwrap_or(0);
            self.declare(Declared { kind: Kind::Namespace, name }, start..brace);
            self.enter(Body::Namespace, if all_words.contains(&"inline") { &[] } else { &names }, brace);
        } else if matches!(outer[..], [.., "extern", _]) {
            self.enter(Body::Namespace, &[], brace);
        } else if let Some(name) = statement::type_name(&outer) {
            let name = if name.is_empty() && outer.contains(&"typedef") { self.name_after_body(brace) } else { name };
            self.declare(Declared { kind: Kind::Type, name }, head);
            let body = if outer.contains(&"enum") { Body::Enum } else { Body::Class };
            self.enter(body, &[name], brace);
            self.scope.is_template |= outer.contains(&"template");
        } else {
            return self.function_body(head, &outer);
        }
        Some(brace + 1)
    }

    fn function_body(&mut self, head: Range<usize>, outer: &[&'h str]) -> Option<usize> {
        let brace = head.end;
        // After `Foo() : a{1}` come `, b{2}` and `{}`.
        let is_rest_of_constructor = matches!(outer, [] | [",", ..]);
        if !is_rest_of_constructor {
            let name = statement::function_name(outer)?;
            let is_virtual = outer.contains(&"virtual") && !outer.contains(&"override");
            if is_virtual {
                self.declare(Declared { kind: Kind::Virtual, name }, head);
            } else if self.is_conditional(brace) {
                self.declare(Declared { kind: Kind::Inline, name }, head);
            }
        }
        let end = after_group(self.words, brace);
        for index in brace + 1..end {
            if self.is_conditional(index) && self.words[index] == "(" {
                self.called.insert(self.words[index - 1]);
            }
        }
        Some(end)
    }

    fn is_conditional(&self, token: usize) -> bool {
        self.positions[token].branch > self.last_plain_branch
    }

    fn name_after_body(&self, brace: usize) -> &'h str {
        let mut declarators = self.words[after_group(self.words, brace)..].iter().copied();
        declarators.find(|word| is_word(word) && !word.starts_with("__")).unwrap_or_default()
    }

    fn simple_statement(&mut self, range: Range<usize>) {
        let words = self.significant_words(range.clone());
        let declared = match self.scope.body {
            _ if words.is_empty() => None,
            Body::Enum => Some(self.enumerator(range.clone())),
            body => statement::declared(&statement::outermost(&words), &self.words[range.clone()], body == Body::Class),
        };
        let Some(declared) = declared else { return };
        // Most declarations are of these two kinds, which no switch can set against the library.
        let is_harmless = match declared.kind {
            Kind::Inline => !self.is_conditional(range.start),
            Kind::Prototype => self.scope.is_template,
            _ => false,
        };
        if !is_harmless {
            self.declare(declared, range);
        }
    }

    /// An enumerator under a condition moves the next one, unless that has a value of its own or the same condition.
    fn enumerator(&self, range: Range<usize>) -> Declared<'h> {
        let moves_next = match self.words[range.end..] {
            [",", next, after, ..] if is_word(next) && after != "=" => {
                self.positions[range.end + 1].branch != self.positions[range.start].branch
            }
            _ => false,
        };
        Declared { kind: if moves_next { Kind::Field } else { Kind::Constant }, name: self.words[range.start] }
    }

    fn enter(&mut self, body: Body, names: &[&'h str], brace: usize) {
        let path = self.scope.path.iter().chain(names).copied().filter(|name| !name.is_empty()).collect();
        let inner = Scope { body, path, is_template: self.scope.is_template, branch: self.positions[brace].branch };
        self.outer_scopes.push(std::mem::replace(&mut self.scope, inner));
    }

    fn significant_words(&self, range: Range<usize>) -> Vec<&'h str> {
        let words = &self.words[range];
        statement::significant(words).into_iter().map(|index| words[index]).collect()
    }

    /// `range` ends before the `;` or the `{`.
    fn declare(&mut self, Declared { kind, name }: Declared<'h>, range: Range<usize>) {
        let offsets =
            if kind == Kind::Inline { Vec::new() } else { statement::significant(&self.words[range.clone()]) };
        let words: Box<[&str]> = offsets.iter().map(|offset| self.words[range.start + offset]).collect();
        // Only the head of a namespace or a class may be under the condition, so its body's end counts too.
        let last = match kind {
            Kind::Namespace | Kind::Type => after_group(self.words, range.end) - 1,
            _ => range.end - 1,
        };
        let own_positions =
            || offsets[leading_macros(&words)..].iter().map(|offset| self.positions[range.start + offset]);
        let branch = own_positions()
            .fold(self.positions[last].branch, |branch, position| self.branches.around(branch, position.branch));
        let line = own_positions().next().unwrap_or(self.positions[range.start]).line;
        let whole = match kind {
            Kind::Field | Kind::Virtual => self.scope.branch,
            _ => branch,
        };
        let mut cuts: Vec<BranchId> =
            own_positions().flat_map(|position| self.branches.between(whole, position.branch)).collect();
        cuts.sort_unstable();
        cuts.dedup();
        // An enum's constants are also known by the scope around it.
        let scope = match self.outer_scopes.last() {
            Some(outer) if self.scope.body == Body::Enum && kind == Kind::Constant => &outer.path,
            _ => &self.scope.path,
        };
        self.declarations.push(Declaration {
            kind,
            name,
            scope: Arc::clone(scope),
            is_template: self.scope.is_template || words.contains(&"template"),
            has_body: self.words[range.end] == "{",
            line,
            words,
            branch,
            cuts: cuts.into(),
        });
    }
}

/// How many words at the start are macros. One such as `DEMO_PUSH_WARNINGS` needs no `;`, and so runs into what follows.
fn leading_macros(words: &[&str]) -> usize {
    let mut length = 0;
    while words.get(length).is_some_and(|word| looks_like_macro(word)) {
        length = if words.get(length + 1) == Some(&"(") { after_group(words, length + 1) } else { length + 1 };
    }
    if length == words.len() { 0 } else { length }
}
