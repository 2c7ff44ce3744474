//! Cuts a header into words and marks, with its macros set apart. Comments and `#include` lines are dropped.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A name or a number. Also a string that holds just a name, since `asm("name")` names a symbol.
    Word(&'a str),
    /// `##`.
    Paste,
    Mark(char),
}

impl<'a> Token<'a> {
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
    pub body: Vec<Token<'a>>,
}

/// One header, with all of its `#if` branches.
#[derive(Default)]
pub(super) struct Source<'a> {
    pub code: Vec<Token<'a>>,
    pub macros: Vec<Macro<'a>>,
}

/// Joins each line that ends in a backslash to the next.
pub(super) fn join_lines(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n").replace("\\\n", "")
}

impl<'a> Source<'a> {
    /// `text` comes from [`join_lines`].
    pub(super) fn read(text: &'a str) -> Self {
        let mut source = Self::default();
        let mut rest = text;
        while !rest.is_empty() {
            let line = take_line(&mut rest);
            match line[..] {
                [Token::Mark('#'), Token::Word("define"), Token::Word(name), ref definition @ ..] => {
                    source.macros.push(Macro::new(name, definition, text));
                }
                // `#pragma weak` and `#pragma redefine_extname` name symbols.
                [Token::Mark('#'), Token::Word("pragma"), ..] => source.code.extend(line),
                [Token::Mark('#'), ..] => {}
                _ => source.code.extend(line),
            }
        }
        source
    }

    /// The code, and then the body of each macro.
    pub(super) fn passages(&self) -> impl Iterator<Item = &[Token<'a>]> {
        std::iter::once(&self.code[..]).chain(self.macros.iter().map(|definition| &definition.body[..]))
    }
}

impl<'a> Macro<'a> {
    /// `name` is a slice of `text`, and `definition` is all that follows it.
    fn new(name: &'a str, definition: &[Token<'a>], text: &str) -> Self {
        let name_end = name.as_ptr().addr() - text.as_ptr().addr() + name.len();
        let has_parameters = text[name_end..].starts_with('(');
        let close = definition.iter().position(|token| *token == Token::Mark(')')).filter(|_| has_parameters);
        let (head, body) = definition.split_at(close.map_or(0, |close| close + 1));
        Self { name, parameters: head.iter().filter_map(Token::word).collect(), body: body.to_vec() }
    }
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The tokens up to the next line break that is in no comment and no raw string.
fn take_line<'a>(rest: &mut &'a str) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (token, length) = next_token(rest, first);
        tokens.extend(token);
        *rest = &rest[length..];
        if first == '\n' {
            break;
        }
    }
    tokens
}

/// The token at the start of `text`, if it is one that counts, and its length.
fn next_token(text: &str, first: char) -> (Option<Token<'_>>, usize) {
    match first {
        '/' if text.starts_with("//") => (None, text.find('\n').unwrap_or(text.len())),
        '/' if text.starts_with("/*") => (None, text[2..].find("*/").map_or(text.len(), |end| end + 4)),
        '#' if text.starts_with("##") => (Some(Token::Paste), 2),
        '"' | '\'' => literal(text, first),
        _ if is_word_char(first) => word(text, first),
        _ if first.is_whitespace() || first == '\u{feff}' => (None, first.len_utf8()),
        _ => (Some(Token::Mark(first)), first.len_utf8()),
    }
}

fn word(text: &str, first: char) -> (Option<Token<'_>>, usize) {
    let is_digit_separator = |c: char| c == '\'' && first.is_ascii_digit();
    let length = text.find(|c| !is_word_char(c) && !is_digit_separator(c)).unwrap_or(text.len());
    let (word, after) = text.split_at(length);
    if matches!(word, "R" | "LR" | "uR" | "UR" | "u8R")
        && let Some(raw_length) = raw_string_length(after)
    {
        return (None, length + raw_length);
    }
    (Some(Token::Word(word)), length)
}

fn raw_string_length(text: &str) -> Option<usize> {
    let (delimiter, _) = text.strip_prefix('"')?.split_once('(')?;
    if delimiter.contains(char::is_whitespace) {
        return None;
    }
    let closer = format!("){delimiter}\"");
    Some(text.find(&closer)? + closer.len())
}

/// A quote that its line does not close, as in prose under `#if 0`, is skipped alone.
fn literal(text: &str, quote: char) -> (Option<Token<'_>>, usize) {
    let mut is_escaped = false;
    for (at, c) in text.char_indices().skip(1).take_while(|(_, c)| *c != '\n') {
        if c == quote && !is_escaped {
            let contents = &text[1..at];
            let is_name = quote == '"' && !contents.is_empty() && contents.chars().all(is_word_char);
            return (is_name.then_some(Token::Word(contents)), at + 1);
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    (None, 1)
}
