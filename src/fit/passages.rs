//! A header's code and its macros, as words and marks. Comments and `#include` lines are dropped.

use crate::tokens::{JoinedText, Token, TokenKind, is_word_byte};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term<'a> {
    /// A name or a number. Also a string that holds just a name, since `asm("name")` names a symbol.
    Word(&'a str),
    /// `##`.
    Paste,
    Mark(char),
}

impl<'a> Term<'a> {
    fn of(token: &Token<'a>) -> Option<Self> {
        match token.kind {
            TokenKind::Word | TokenKind::Number => Some(Self::Word(token.text)),
            TokenKind::Literal => {
                let contents = token.text.strip_prefix('"')?.strip_suffix('"')?;
                (!contents.is_empty() && contents.bytes().all(is_word_byte)).then_some(Self::Word(contents))
            }
            TokenKind::Punctuation if token.text == "##" => Some(Self::Paste),
            TokenKind::Punctuation | TokenKind::Newline => token.text.chars().next().map(Self::Mark),
        }
    }

    pub(super) fn word(&self) -> Option<&'a str> {
        match self {
            Self::Word(word) => Some(word),
            Self::Paste | Self::Mark(_) => None,
        }
    }
}

pub(super) struct Macro<'a> {
    pub name: &'a str,
    pub parameters: Vec<&'a str>,
    pub body: Vec<Term<'a>>,
}

/// One header, with all of its `#if` branches.
#[derive(Default)]
pub(super) struct Passages<'a> {
    pub code: Vec<Term<'a>>,
    pub macros: Vec<Macro<'a>>,
}

impl<'a> Passages<'a> {
    pub(super) fn read(text: &'a JoinedText<'_>) -> Self {
        let mut passages = Self::default();
        for line in text.lines() {
            match &line[..] {
                [Token { text: "#", .. }, Token { text: "define", .. }, name, definition @ ..] => {
                    passages.macros.push(Macro::new(name.text, definition));
                }
                // `#pragma weak` and `#pragma redefine_extname` name symbols.
                [Token { text: "#", .. }, keyword, ..] if keyword.text != "pragma" => {}
                _ => passages.code.extend(line.iter().filter_map(Term::of)),
            }
        }
        passages
    }

    /// The code, and then the body of each macro.
    pub(super) fn all(&self) -> impl Iterator<Item = &[Term<'a>]> {
        std::iter::once(&self.code[..]).chain(self.macros.iter().map(|definition| &definition.body[..]))
    }
}

impl<'a> Macro<'a> {
    /// `definition` is all that follows the name.
    fn new(name: &'a str, definition: &[Token<'a>]) -> Self {
        let has_parameters = definition.first().is_some_and(|first| first.text == "(" && !first.follows_blank);
        let close = definition.iter().position(|token| token.text == ")").filter(|_| has_parameters);
        let (head, body) = definition.split_at(close.map_or(0, |close| close + 1));
        let parameters = head.iter().filter_map(Token::word).collect();
        Self { name, parameters, body: body.iter().filter_map(Term::of).collect() }
    }
}
