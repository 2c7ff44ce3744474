//! Splits a header into words, literals and punctuation, without its comments.

pub(super) struct Lexeme<'h> {
    pub text: &'h str,
    pub line: usize,
    /// Whether it is the first on its line, where lines that end in a backslash count as one.
    pub starts_line: bool,
}

pub(super) struct Lexer<'h> {
    rest: &'h str,
    line: usize,
    at_line_start: bool,
}

pub(super) fn is_word(text: &str) -> bool {
    text.bytes().next().is_some_and(|first| is_word_byte(first) && !first.is_ascii_digit())
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || !byte.is_ascii()
}

impl<'h> Lexer<'h> {
    pub(super) fn new(text: &'h str) -> Self {
        Self { rest: text.trim_start_matches('\u{feff}'), line: 1, at_line_start: true }
    }

    /// Moves past `length` bytes that may span lines.
    fn take(&mut self, length: usize) -> &'h str {
        let (taken, rest) = self.rest.split_at(length);
        self.line += memchr::memchr_iter(b'\n', taken.as_bytes()).count();
        self.rest = rest;
        taken
    }

    fn skip_blanks_and_comments(&mut self) {
        loop {
            let length = match self.rest.as_bytes() {
                [b'\n', ..] => {
                    self.at_line_start = true;
                    1
                }
                [b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => {
                    self.rest = &self.rest[1..];
                    continue;
                }
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'/', b'/', ..] => self.rest.find('\n').unwrap_or(self.rest.len()),
                [b'/', b'*', ..] => self.rest[2..].find("*/").map_or(self.rest.len(), |end| end + 4),
                _ => return,
            };
            self.take(length);
        }
    }
}

impl<'h> Iterator for Lexer<'h> {
    type Item = Lexeme<'h>;

    fn next(&mut self) -> Option<Lexeme<'h>> {
        self.skip_blanks_and_comments();
        let length = match self.rest.as_bytes() {
            [] => return None,
            [b'R', b'"', ..] => raw_string_length(self.rest),
            // The prefix of a raw string is a word of its own.
            [b'L' | b'u' | b'U', b'R', b'"', ..] => 1,
            [b'u', b'8', b'R', b'"', ..] => 2,
            [b'"' | b'\'', ..] => quoted_length(self.rest),
            [b':', b':', ..] | [b'-', b'>', ..] => 2,
            bytes @ [b'0'..=b'9', ..] => {
                bytes.iter().take_while(|byte| is_word_byte(**byte) || **byte == b'\'').count()
            }
            bytes => bytes.iter().take_while(|byte| is_word_byte(**byte)).count().max(1),
        };
        let line = self.line;
        let starts_line = std::mem::take(&mut self.at_line_start);
        let (text, rest) = self.rest.split_at(length);
        if text.ends_with('"') {
            self.take(length);
        } else {
            // Only a string can span lines.
            self.rest = rest;
        }
        Some(Lexeme { text, line, starts_line })
    }
}

/// An apostrophe in prose never closes, and reaches only to the end of its line.
fn quoted_length(text: &str) -> usize {
    let quote = text.as_bytes()[0];
    let mut is_escaped = false;
    for (index, byte) in text.bytes().enumerate().skip(1) {
        if !is_escaped && byte == quote {
            return index + 1;
        }
        if !is_escaped && byte == b'\n' {
            return index;
        }
        is_escaped = !is_escaped && byte == b'\\';
    }
    text.len()
}

/// Of `R"tag(...)tag"`.
fn raw_string_length(text: &str) -> usize {
    const LONGEST_OPENING: usize = 19;
    let Some(open) = text.bytes().take(LONGEST_OPENING).position(|byte| byte == b'(') else { return 1 };
    let closing = format!("){}\"", &text[2..open]);
    text.find(&closing).map_or(text.len(), |start| start + closing.len())
}
