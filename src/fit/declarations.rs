//! Three things that the words of a header do not tell, and its braces do: which classes it defines, which templates it
//! declares without a body, and which macros of other headers it calls.
//!
//! Each only adds to what is kept. What this misreads is therefore still kept for its words.

use super::passages::Term;

#[derive(Default)]
pub(super) struct Declarations<'a> {
    pub classes: Vec<&'a str>,
    /// The name of each function or static variable of a template that is declared without its definition.
    pub bodiless: Vec<&'a str>,
    /// The name of each member of a template that is defined after its class.
    pub defined_later: Vec<&'a str>,
    /// Calls at the start of a declaration, where only a macro can stand.
    pub declaring_calls: Vec<MacroCall<'a>>,
    /// Calls that stand for a function's name, as in `int JOIN(a, b)(int)`.
    pub naming_calls: Vec<MacroCall<'a>>,
}

pub(super) struct MacroCall<'a> {
    pub name: &'a str,
    pub arguments: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Namespace,
    Class,
    Template,
}

impl<'a> Declarations<'a> {
    pub(super) fn read(code: &[Term<'a>]) -> Self {
        let mut found = Self::default();
        let mut scopes = Vec::new();
        let mut rest = code;
        while let Some(end) = rest.iter().position(|term| matches!(term, Term::Mark(';' | '{' | '}'))) {
            let scope = scopes.last().copied().unwrap_or(Scope::Namespace);
            let (head, mark) = (&rest[..end], rest[end]);
            let is_template = scope == Scope::Template || head.contains(&Term::Word("template"));
            found.add_calls(head, scope);
            rest = &rest[end + 1..];
            if mark == Term::Mark('}') {
                scopes.pop();
            } else if mark == Term::Mark(';') {
                found.bodiless.extend(bodiless_names(head).into_iter().filter(|_| is_template));
            } else if head.contains(&Term::Word("namespace")) || head.ends_with(&[Term::Word("C")]) {
                scopes.push(Scope::Namespace);
            } else if let Some(names) = class_names(head) {
                found.classes.extend(names);
                scopes.push(if is_template { Scope::Template } else { Scope::Class });
            } else {
                found.defined_later.extend(qualified_function(head).filter(|_| is_template));
                rest = after_closing(rest, '{', '}');
            }
        }
        found.add_calls(rest, Scope::Namespace);
        found
    }

    fn add_calls(&mut self, mut head: &[Term<'a>], scope: Scope) {
        let mut is_at_start = scope == Scope::Namespace;
        while let [first, rest @ ..] = head {
            head = rest;
            let (Term::Word(name), [Term::Mark('('), inside @ ..]) = (first, rest) else {
                is_at_start = false;
                continue;
            };
            head = after_closing(inside, '(', ')');
            let inside = &inside[..inside.len() - head.len()];
            let call = MacroCall { name, arguments: inside.iter().filter_map(Term::word).collect() };
            if is_at_start {
                self.declaring_calls.push(call);
            } else if inside.contains(&Term::Mark(',')) && matches!(head.first(), None | Some(Term::Mark('('))) {
                // Without a list after it, it may be the name of a variable.
                self.naming_calls.push(call);
            }
        }
    }
}

/// What follows the bracket that closes one which was opened just before `terms`.
fn after_closing<'t, 'a>(terms: &'t [Term<'a>], open: char, close: char) -> &'t [Term<'a>] {
    let mut depth = 1;
    let end = terms.iter().position(|term| {
        depth += i32::from(*term == Term::Mark(open)) - i32::from(*term == Term::Mark(close));
        depth == 0
    });
    end.map_or(&[], |end| &terms[end + 1..])
}

/// The words that may be the name of the class that `head` opens. An export macro may stand before it.
fn class_names<'a>(head: &[Term<'a>]) -> Option<Vec<&'a str>> {
    let mut rest = head;
    while let [first, after @ ..] = rest {
        rest = match first {
            Term::Mark('<') => after_closing(after, '<', '>'),
            Term::Word("class" | "struct" | "union") if head.last() != Some(&Term::Mark(')')) => {
                let name_and_bases = after.split(|term| *term == Term::Mark('<')).next()?;
                return Some(name_and_bases.iter().filter_map(Term::word).collect());
            }
            _ => after,
        };
    }
    None
}

/// The names in a statement that a function or a static variable without a definition may have.
fn bodiless_names<'a>(statement: &[Term<'a>]) -> Vec<&'a str> {
    match statement {
        [.., Term::Mark('='), _] => Vec::new(),
        _ if statement.iter().any(|term| matches!(term, Term::Word("using" | "typedef" | "static_assert"))) => {
            Vec::new()
        }
        _ if statement.contains(&Term::Mark('(')) => called_names(statement).map(|(_, name)| name).collect(),
        _ if statement.contains(&Term::Mark('=')) => Vec::new(),
        _ if statement.iter().any(|term| matches!(term, Term::Word("static" | "extern"))) => {
            statement.iter().filter_map(Term::word).collect()
        }
        _ => Vec::new(),
    }
}

/// The `get` of `template <class T> T Box<T>::get()`.
fn qualified_function<'a>(head: &[Term<'a>]) -> Option<&'a str> {
    let (at, name) = called_names(head).next()?;
    let before = head[..at].strip_suffix(&[Term::Mark('~')]).unwrap_or(&head[..at]);
    before.ends_with(&[Term::Mark('>'), Term::Mark(':'), Term::Mark(':')]).then_some(name)
}

/// Each word before a `(`, with its index. All operators go by the one name.
fn called_names<'a>(terms: &[Term<'a>]) -> impl Iterator<Item = (usize, &'a str)> {
    terms.windows(2).enumerate().filter_map(|(at, pair)| match pair {
        [Term::Word(name), Term::Mark('(')] | [Term::Word(name @ "operator"), _] => Some((at, *name)),
        _ => None,
    })
}
