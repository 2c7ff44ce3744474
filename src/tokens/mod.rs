//! The preprocessor's tokens. All that reads C or C++ without a compiler reads it through this.
//!
//! [`JoinedText`] takes a file's bytes, and gives its lines of tokens or only its directives. [`Tokens`] is the iterator
//! behind both. No `#if` is evaluated and no macro is expanded.

mod lines;

use memchr::{memchr, memchr_iter, memmem};

pub(crate) use self::lines::{Directive, JoinedText};

/// A raw string's delimiter has at most 16 characters, which stand between `"` and `(`.
const MAX_RAW_OPENING: usize = 18;
/// How far to look back from a quote for a prefix or a number.
const MAX_WORD: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    /// An identifier or a keyword.
    Word,
    Number,
    /// A string or a character, with its quotes. A prefix such as `u8` is a word of its own.
    Literal,
    /// `##`, or one character.
    Punctuation,
    Newline,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// Whether a blank or a comment stands before it. That tells `#define A (1)` from `#define A(x)`.
    pub follows_blank: bool,
}

impl<'a> Token<'a> {
    pub(crate) fn word(&self) -> Option<&'a str> {
        (self.kind == TokenKind::Word).then_some(self.text)
    }
}

pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// The bytes at which something other than plain code can start. Most of a scan's time goes into looking them up.
const SPECIAL: [bool; 256] = {
    let mut table = [false; 256];
    table[b'\n' as usize] = true;
    table[b'/' as usize] = true;
    table[b'"' as usize] = true;
    table[b'\'' as usize] = true;
    table
};

/// The tokens of a text whose lines are joined. Blanks and comments are dropped.
pub(crate) struct Tokens<'a> {
    source: &'a str,
    at: usize,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let follows_blank = self.skip_blanks();
        let rest = self.rest();
        let (kind, length) = match rest {
            [] => return None,
            [b'\n', ..] => (TokenKind::Newline, 1),
            [b'"' | b'\'', ..] => (TokenKind::Literal, self.literal_length()),
            [b'0'..=b'9', ..] => (TokenKind::Number, number_length(rest)),
            [first, ..] if is_word_byte(*first) => (TokenKind::Word, word_length(rest)),
            [b'#', b'#', ..] => (TokenKind::Punctuation, 2),
            // The digraph for `#`.
            [b'%', b':', ..] => {
                self.at += 2;
                return Some(Token { kind: TokenKind::Punctuation, text: "#", follows_blank });
            }
            _ => (TokenKind::Punctuation, 1),
        };
        Some(Token { kind, text: self.take_text(length), follows_blank })
    }
}

impl<'a> Tokens<'a> {
    pub(crate) fn of(source: &'a str) -> Self {
        Self { source, at: 0 }
    }

    fn rest(&self) -> &'a [u8] {
        &self.source.as_bytes()[self.at..]
    }

    fn take_text(&mut self, length: usize) -> &'a str {
        self.at += length;
        &self.source[self.at - length..self.at]
    }

    /// Moves past blanks and comments, and says whether there were any.
    fn skip_blanks(&mut self) -> bool {
        let start = self.at;
        loop {
            match self.rest() {
                [b' ' | b'\t' | 0x0b | 0x0c | 0, ..] => self.at += 1,
                rest => match comment_length(rest) {
                    Some(length) => self.at += length,
                    None => return self.at > start,
                },
            }
        }
    }

    /// From the start of a line, moves to just after the next `#` that starts one. Gives the offset of that `#`.
    fn next_directive(&mut self) -> Option<usize> {
        loop {
            self.skip_blanks();
            let start = self.at;
            self.at += match self.rest() {
                [] => return None,
                [b'#', ..] => 1,
                [b'%', b':', ..] => 2,
                _ => {
                    self.skip_line();
                    continue;
                }
            };
            return Some(start);
        }
    }

    fn skip_line(&mut self) {
        while let Some(plain) = self.rest().iter().position(|byte| SPECIAL[*byte as usize]) {
            self.at += plain;
            match self.rest()[0] {
                b'\n' => return self.at += 1,
                b'/' => self.at += comment_length(self.rest()).unwrap_or(1),
                _ => self.at += self.literal_length(),
            }
        }
        self.at = self.source.len();
    }

    /// At a quote: the length of the string, raw string, character or digit separator that it starts.
    fn literal_length(&self) -> usize {
        let rest = self.rest();
        let word = self.word_before_quote();
        let special = match rest {
            [b'\'', next, ..] if word.first().is_some_and(u8::is_ascii_digit) && is_word_byte(*next) => Some(1),
            [b'"', ..] if matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R") => raw_string_length(rest),
            _ => None,
        };
        special.unwrap_or_else(|| quoted_length(rest))
    }

    /// A literal's prefix, or the start of a number such as `1'000'000`.
    fn word_before_quote(&self) -> &'a [u8] {
        let before = &self.source.as_bytes()[..self.at];
        let at_apostrophe = self.rest()[0] == b'\'';
        let is_in_word = |byte: u8| is_word_byte(byte) || (at_apostrophe && byte == b'\'');
        let length = before.iter().rev().take(MAX_WORD).take_while(|byte| is_in_word(**byte)).count();
        &before[before.len() - length..]
    }

    fn rest_of_directive(&mut self) -> String {
        let mut text = String::new();
        loop {
            let rest = self.rest();
            if let Some(length) = comment_length(rest) {
                text.push(' ');
                self.at += length;
                continue;
            }
            let length = match rest {
                [] | [b'\n', ..] => return text,
                [b'<' | b'"', ..] if expects_header_name(text.as_bytes()) => header_name_length(rest),
                [b'"' | b'\'', ..] => self.literal_length(),
                [_, after @ ..] => 1 + plain_length(after),
            };
            text.push_str(self.take_text(length));
        }
    }
}

fn word_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| is_word_byte(**byte)).count()
}

/// With its suffix and its digit separators, as in `1'000L`.
fn number_length(text: &[u8]) -> usize {
    let mut length = word_length(text);
    while let [b'\'', next, ..] = text[length..]
        && is_word_byte(next)
    {
        length += 1 + word_length(&text[length + 1..]);
    }
    length
}

/// How many bytes at the start of `text` can neither end a directive nor start a comment, a literal or a header name.
fn plain_length(text: &[u8]) -> usize {
    text.iter().take_while(|byte| !SPECIAL[**byte as usize] && **byte != b'<').count()
}

/// The length of the comment that `text` starts with, if it starts with one.
fn comment_length(text: &[u8]) -> Option<usize> {
    match text {
        [b'/', b'/', ..] => Some(memchr(b'\n', text).unwrap_or(text.len())),
        [b'/', b'*', body @ ..] => {
            let last_slash = memchr_iter(b'/', body).find(|slash| body[..*slash].ends_with(b"*"));
            Some(last_slash.map_or(text.len(), |slash| "/*".len() + slash + 1))
        }
        _ => None,
    }
}

/// `text` starts at the quote of `R"delimiter(...)delimiter"`.
fn raw_string_length(text: &[u8]) -> Option<usize> {
    let open = text.iter().take(MAX_RAW_OPENING).position(|byte| matches!(byte, b'(' | b' ' | b'\n'))?;
    if text[open] != b'(' {
        return None;
    }
    let closer = [b")", &text[1..open], b"\""].concat();
    Some(memmem::find(&text[open..], &closer).map_or(text.len(), |body| open + body + closer.len()))
}

/// An apostrophe in prose under `#if 0` never closes, so a literal reaches at most to the end of its line.
fn quoted_length(text: &[u8]) -> usize {
    let quote = text[0];
    let mut length = 1;
    loop {
        match text[length..] {
            [] | [b'\n', ..] => return length,
            [b'\\', escaped, ..] if escaped != b'\n' => length += 2,
            [byte, ..] if byte == quote => return length + 1,
            _ => length += 1,
        }
    }
}

/// Inside a header name, `//`, `\` and `'` mean nothing.
fn header_name_length(text: &[u8]) -> usize {
    let close = if text[0] == b'<' { b'>' } else { b'"' };
    let name = text[1..].iter().take_while(|byte| **byte != close && **byte != b'\n').count();
    if text.get(1 + name) == Some(&close) { name + 2 } else { name + 1 }
}

fn expects_header_name(so_far: &[u8]) -> bool {
    let so_far = so_far.trim_ascii_end();
    let so_far = so_far.strip_suffix(b"(").unwrap_or(so_far).trim_ascii_end();
    ["include", "include_next", "import", "embed"].iter().any(|word| so_far.ends_with(word.as_bytes()))
}
