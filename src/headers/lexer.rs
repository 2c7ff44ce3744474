//! Finds the preprocessor's directives among comments, literals and joined lines.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memmem};

/// Each directive's line, and its text after the `#`.
pub(super) fn directives(bytes: &[u8]) -> Vec<(usize, String)> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let (text, splices) = splice_lines(bytes);
    let mut lexer = Lexer { text: &text, at: 0 };
    let mut directives = Vec::new();
    let (mut line, mut counted) = (1, 0);
    while let Some(start) = lexer.next_directive() {
        line += memchr_iter(b'\n', &text[counted..start]).count();
        counted = start;
        directives.push((line + splices.partition_point(|splice| *splice <= start), lexer.rest_of_directive()));
    }
    directives
}

/// Makes every line end in `\n`, and joins those that end in a backslash. Also gives where they were joined.
fn splice_lines(bytes: &[u8]) -> (Cow<'_, [u8]>, Vec<usize>) {
    let (mut text, mut splices, mut copied) = (Vec::new(), Vec::new(), 0);
    for at in memchr::memchr2_iter(b'\\', b'\r', bytes) {
        if at < copied {
            continue;
        }
        let is_backslash = bytes[at] == b'\\';
        let blanks = |from: usize| bytes[from..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let end = if is_backslash { at + 1 + blanks(at + 1) } else { at };
        let newline = match bytes[end..] {
            [b'\r', b'\n', ..] => 2,
            [b'\r' | b'\n', ..] => 1,
            _ => continue,
        };
        text.extend_from_slice(&bytes[copied..at]);
        if is_backslash {
            splices.push(text.len())
        } else {
            text.push(b'\n')
        }
        copied = end + newline;
    }
    if copied == 0 {
        return (Cow::Borrowed(bytes), splices);
    }
    text.extend_from_slice(&bytes[copied..]);
    (Cow::Owned(text), splices)
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// The bytes at which something other than plain code can start.
const SPECIAL: [bool; 256] = {
    let mut table = [false; 256];
    (table[b'\n' as usize], table[b'/' as usize], table[b'"' as usize], table[b'\'' as usize]) =
        (true, true, true, true);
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

    /// From the start of a line, moves to just after the next `#` that starts one. Gives where that is.
    fn next_directive(&mut self) -> Option<usize> {
        loop {
            match self.rest() {
                [] => return None,
                [b' ' | b'\t' | b'\n' | 0x0b | 0x0c | 0, ..] => self.at += 1,
                [b'#', ..] | [b'%', b':', ..] => {
                    let start = self.at;
                    self.at += if self.text[start] == b'#' { 1 } else { 2 };
                    return Some(start);
                }
                _ if self.skip_comment() => {}
                _ => self.skip_line(),
            }
        }
    }

    fn skip_line(&mut self) {
        while let Some(plain) = self.rest().iter().position(|byte| SPECIAL[*byte as usize]) {
            self.at += plain;
            match self.text[self.at] {
                b'\n' => return,
                b'/' => self.at += usize::from(!self.skip_comment()),
                _ => self.skip_literal(),
            }
        }
        self.at = self.text.len();
    }

    fn skip_comment(&mut self) -> bool {
        let rest = self.rest();
        self.at += match rest {
            [b'/', b'/', ..] => memchr(b'\n', rest).unwrap_or(rest.len()),
            [b'/', b'*', body @ ..] => {
                let end = memchr_iter(b'/', body).find(|slash| *slash > 0 && body[slash - 1] == b'*');
                end.map_or(rest.len(), |slash| slash + 3)
            }
            _ => return false,
        };
        true
    }

    /// At a quote: skips a string, a raw string, a character or a digit separator.
    fn skip_literal(&mut self) {
        let (before, rest) = self.text.split_at(self.at);
        let quote = rest[0];
        let length =
            before.iter().rev().take(64).take_while(|b| is_word_byte(**b) || (quote == b'\'' && **b == b'\'')).count();
        let word = &before[before.len() - length..];
        let in_number = word.first().is_some_and(u8::is_ascii_digit) && rest.get(1).is_some_and(|b| is_word_byte(*b));
        if quote == b'\'' && in_number {
            self.at += 1;
            return;
        }
        if quote == b'"'
            && matches!(word, b"R" | b"LR" | b"uR" | b"UR" | b"u8R")
            && let Some(open) = rest.iter().take(18).position(|byte| matches!(byte, b'(' | b' ' | b'\n'))
            && rest[open] == b'('
        {
            let closer = [b")", &rest[1..open], b"\""].concat();
            self.at += memmem::find(&rest[open..], &closer).map_or(rest.len(), |end| open + end + closer.len());
            return;
        }
        let mut length = 1;
        // An apostrophe in prose under `#if 0` never closes, and reaches only to the end of its line.
        while let Some(byte) = rest.get(length).filter(|byte| **byte != b'\n') {
            length += if *byte == b'\\' && rest.get(length + 1).is_some_and(|next| *next != b'\n') { 2 } else { 1 };
            if *byte == quote {
                break;
            }
        }
        self.at += length;
    }

    /// The directive's text, with a space for each comment.
    fn rest_of_directive(&mut self) -> String {
        let mut text = Vec::new();
        while let Some(byte) = self.rest().first().copied().filter(|byte| *byte != b'\n') {
            let start = self.at;
            if self.skip_comment() {
                text.push(b' ');
                continue;
            }
            match byte {
                // Inside a header name, `//`, `\` and `'` mean nothing.
                b'<' | b'"' if expects_header_name(&text) => {
                    let close = if byte == b'<' { b'>' } else { b'"' };
                    self.at += 1 + self.rest()[1..].iter().take_while(|b| **b != close && **b != b'\n').count();
                    self.at += usize::from(self.rest().first() == Some(&close));
                }
                b'"' | b'\'' => self.skip_literal(),
                _ => self.at += 1,
            }
            text.extend_from_slice(&self.text[start..self.at]);
        }
        String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

fn expects_header_name(so_far: &[u8]) -> bool {
    let so_far = so_far.trim_ascii_end();
    let so_far = so_far.strip_suffix(b"(").unwrap_or(so_far).trim_ascii_end();
    [&b"include"[..], b"include_next", b"import"].iter().any(|word| so_far.ends_with(word))
}
