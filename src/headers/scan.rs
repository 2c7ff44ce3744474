//! A lexer that finds the preprocessor's directives, in every `#if` branch.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memmem};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Quoted(String),
    Angled(String),
    /// Macros that must expand to one of the others.
    Computed(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Include {
    pub operand: Operand,
    /// `#include_next` or `__has_include_next`.
    pub next: bool,
    /// `__has_include`: only a question.
    pub probe: bool,
    /// Under a condition other than the include guard.
    pub conditional: bool,
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Define {
    /// All that follows `#define`.
    pub text: String,
    pub conditional: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Scan {
    pub includes: Vec<Include>,
    pub defines: Vec<Define>,
    pub pragma_once: bool,
}

pub(crate) fn scan(bytes: &[u8]) -> Scan {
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
    let mut scan = interpret(&directives);
    scan.pragma_once |= memmem::find(&text, b"_Pragma(\"once\")").is_some();
    scan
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

/// Splits off the identifier at the start, after any blanks.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.bytes().take_while(|byte| is_word_byte(*byte)).count())
}

pub(super) fn operand(text: &str) -> Option<Operand> {
    let text = text.trim();
    let between =
        |close: char| text[1..].split_once(close).map(|(name, _)| name.to_owned()).filter(|name| !name.is_empty());
    match text.as_bytes().first()? {
        b'"' => between('"').map(Operand::Quoted),
        b'<' => between('>').map(Operand::Angled),
        _ => Some(Operand::Computed(text.to_owned())),
    }
}

/// The index of the directive that opens the include guard: the first condition, if it is
/// `#ifndef X` and either defines X at once as a mere mark, or holds the rest of the file and defines X.
fn find_guard(directives: &[(usize, String)]) -> Option<usize> {
    let words = |index: usize| first_word(&directives[index].1);
    let open = (0..directives.len()).find(|index| words(*index).0.starts_with("if"))?;
    let name = match words(open) {
        ("ifndef", rest) => first_word(rest).0,
        ("if", rest) => {
            let ("defined", rest) = first_word(rest.trim_start().strip_prefix('!')?) else { return None };
            let (name, rest) = first_word(rest.trim_start().trim_start_matches('('));
            rest.trim().trim_start_matches(')').is_empty().then_some(name)?
        }
        _ => return None,
    };
    let (mut depth, mut defined) = (0, false);
    for index in open..directives.len() {
        match words(index) {
            ("if" | "ifdef" | "ifndef", _) => depth += 1,
            ("endif", _) if depth == 1 => return (defined && index + 1 == directives.len()).then_some(open),
            ("endif", _) => depth -= 1,
            ("define", rest) if depth == 1 && first_word(rest).0 == name => {
                if index == open + 1 && matches!(first_word(rest).1.trim(), "" | "1") {
                    return Some(open);
                }
                defined = true;
            }
            _ => {}
        }
    }
    None
}

fn interpret(directives: &[(usize, String)]) -> Scan {
    let guard = find_guard(directives);
    let mut scan = Scan::default();
    let (mut depth, mut in_guard) = (0usize, false);
    for (index, (line, text)) in directives.iter().enumerate() {
        let (name, rest) = first_word(text);
        let conditional = depth > usize::from(in_guard);
        match name {
            "if" | "ifdef" | "ifndef" => {
                depth += 1;
                in_guard |= guard == Some(index);
            }
            "else" | "elif" | "elifdef" | "elifndef" => in_guard &= depth > 1,
            "endif" => {
                in_guard &= depth > 1;
                depth = depth.saturating_sub(1);
            }
            "include" | "include_next" | "import" => {
                let next = name == "include_next";
                scan.includes.extend(operand(rest).map(|operand| Include {
                    operand,
                    next,
                    probe: false,
                    conditional,
                    line: *line,
                }));
            }
            "define" => scan.defines.push(Define { text: rest.to_owned(), conditional }),
            "pragma" => scan.pragma_once |= first_word(rest).0 == "once",
            _ => {}
        }
        if matches!(name, "if" | "elif" | "define") {
            scan.includes.extend(
                probes(rest, *line).filter(|probe| name != "define" || !matches!(probe.operand, Operand::Computed(_))),
            );
        }
    }
    scan
}

fn probes(text: &str, line: usize) -> impl Iterator<Item = Include> {
    text.split("__has_include").skip(1).filter_map(move |after| {
        let (suffix, rest) = first_word(after);
        let inside = rest.trim_start().strip_prefix('(').filter(|_| matches!(suffix, "" | "_next"))?;
        let mut depth = 1;
        let close = inside.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        })?;
        Some(Include {
            operand: operand(&inside[..close])?,
            next: !suffix.is_empty(),
            probe: true,
            conditional: true,
            line,
        })
    })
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
