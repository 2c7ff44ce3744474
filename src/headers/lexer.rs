//! Finds the preprocessor's directives among comments, literals and joined lines.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memchr2_iter, memmem};

/// A raw string's delimiter has at most 16 characters, which stand between `"` and `(`.
const MAX_RAW_OPENING: usize = 18;
/// How far to look back from a quote for a prefix or a number.
const MAX_WORD: usize = 64;

pub(super) struct Directive {
    /// The line of its `#`, from 1.
    pub line: usize,
    /// All that follows the `#`, with a space for each comment.
    pub text: String,
}

pub(super) fn directives(bytes: &[u8]) -> Vec<Directive> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let Joined { text, joints } = join_lines(bytes);
    let mut lexer = Lexer { text: &text, at: 0 };
    let mut directives = Vec::new();
    let mut newlines = 0;
    let mut counted_to = 0;
    while let Some(start) = lexer.next_directive() {
        newlines += memchr_iter(b'\n', &text[counted_to..start]).count();
        counted_to = start;
        let joined_away = joints.partition_point(|joint| *joint <= start);
        directives.push(Directive { line: 1 + newlines + joined_away, text: lexer.rest_of_directive() });
    }
    directives
}

/// A text whose lines all end in `\n`, and in which those that ended in a backslash are joined to the next.
struct Joined<'a> {
    text: Cow<'a, [u8]>,
    /// The offsets in `text` at which a line was joined.
    joints: Vec<usize>,
}

fn join_lines(bytes: &[u8]) -> Joined<'_> {
    let mut text = Vec::new();
    let mut joints = Vec::new();
    let mut copied_to = 0;
    for at in memchr2_iter(b'\\', b'\r', bytes) {
        if at < copied_to {
            continue;
        }
        let is_backslash = bytes[at] == b'\\';
        // Compilers allow blanks between the backslash and the end of the line.
        let line_end = if is_backslash { at + 1 + leading_blanks(&bytes[at + 1..]) } else { at };
        let newline_length = match bytes[line_end..] {
            [b'\r', b'\n', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            _ => continue,
        };
        text.extend_from_slice(&bytes[copied_to..at]);
        if is_backslash {
            joints.push(text.len());
        } else {
            text.push(b'\n');
        }
        copied_to = line_end + newline_length;
    }
    if copied_to == 0 {
        return Joined { text: Cow::Borrowed(bytes), joints };
    }
    text.extend_from_slice(&bytes[copied_to..]);
    Joined { text: Cow::Owned(text), joints }
}

fn leading_blanks(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

pub(super) fn is_word_byte(byte: u8) -> bool {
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

struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// From the start of a line, moves to just after the next `#` that starts one. Gives the offset of that `#`.
    fn next_directive(&mut self) -> Option<usize> {
        loop {
            let start = self.at;
            match self.rest() {
                [] => return None,
                [b' ' | b'\t' | b'\n' | 0x0b | 0x0c | 0, ..] => self.at += 1,
                [b'#', ..] => {
                    self.at += 1;
                    return Some(start);
                }
                // The digraph for `#`.
                [b'%', b':', ..] => {
                    self.at += 2;
                    return Some(start);
                }
                rest => match comment_length(rest) {
                    Some(length) => self.at += length,
                    None => self.skip_line(),
                },
            }
        }
    }

    fn skip_line(&mut self) {
        while let Some(plain) = self.rest().iter().position(|byte| SPECIAL[*byte as usize]) {
            self.at += plain;
            match self.text[self.at] {
                b'\n' => return,
                b'/' => self.at += comment_length(self.rest()).unwrap_or(1),
                _ => self.at += self.literal_length(),
            }
        }
        self.at = self.text.len();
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
        let before = &self.text[..self.at];
        let at_apostrophe = self.text[self.at] == b'\'';
        let is_in_word = |byte: u8| is_word_byte(byte) || (at_apostrophe && byte == b'\'');
        let length = before.iter().rev().take(MAX_WORD).take_while(|byte| is_in_word(**byte)).count();
        &before[before.len() - length..]
    }

    fn rest_of_directive(&mut self) -> String {
        let mut text = Vec::new();
        loop {
            let rest = self.rest();
            if let Some(length) = comment_length(rest) {
                text.push(b' ');
                self.at += length;
                continue;
            }
            let length = match rest {
                [] | [b'\n', ..] => return String::from_utf8_lossy(&text).into_owned(),
                [b'<' | b'"', ..] if expects_header_name(&text) => header_name_length(rest),
                [b'"' | b'\'', ..] => self.literal_length(),
                [_, after @ ..] => 1 + plain_length(after),
            };
            text.extend_from_slice(&rest[..length]);
            self.at += length;
        }
    }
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
    so_far.ends_with(b"include") || so_far.ends_with(b"include_next") || so_far.ends_with(b"import")
}
