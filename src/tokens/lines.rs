//! The first phases of translation: one kind of line end, and no line that ends in a backslash.

use std::borrow::Cow;

use memchr::{memchr_iter, memchr2_iter};

use super::{Token, TokenKind, Tokens};

/// A source whose lines all end in `\n`, and in which those that ended in a backslash are joined to the next.
pub(crate) struct JoinedText<'a> {
    text: Cow<'a, str>,
    /// The offsets in `text` at which a line was joined.
    joints: Vec<usize>,
}

pub(crate) struct Directive {
    /// The line of its `#`, from 1.
    pub line: usize,
    /// All that follows the `#`, with a space for each comment.
    pub text: String,
}

impl<'a> JoinedText<'a> {
    pub(crate) fn of(bytes: &'a [u8]) -> Self {
        let (source, _had_errors) = encoding_rs::UTF_8.decode_with_bom_removal(bytes);
        let bytes = source.as_bytes();
        let mut text = String::new();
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
            text.push_str(&source[copied_to..at]);
            if is_backslash {
                joints.push(text.len());
            } else {
                text.push('\n');
            }
            copied_to = line_end + newline_length;
        }
        if copied_to == 0 {
            return Self { text: source, joints };
        }
        text.push_str(&source[copied_to..]);
        Self { text: Cow::Owned(text), joints }
    }

    /// The tokens of each line that has any. A comment or a raw string does not end a line.
    pub(crate) fn lines(&self) -> impl Iterator<Item = Vec<Token<'_>>> {
        let mut tokens = Tokens::of(&self.text).peekable();
        std::iter::from_fn(move || {
            while tokens.next_if(|token| token.kind == TokenKind::Newline).is_some() {}
            let line: Vec<Token<'_>> = tokens.by_ref().take_while(|token| token.kind != TokenKind::Newline).collect();
            (!line.is_empty()).then_some(line)
        })
    }

    /// Much quicker than [`Self::lines`], since the code between them is skipped.
    pub(crate) fn directives(&self) -> Vec<Directive> {
        let mut tokens = Tokens::of(&self.text);
        let mut directives = Vec::new();
        let mut newlines = 0;
        let mut counted_to = 0;
        while let Some(start) = tokens.next_directive() {
            newlines += memchr_iter(b'\n', &self.text.as_bytes()[counted_to..start]).count();
            counted_to = start;
            let joined_away = self.joints.partition_point(|joint| *joint <= start);
            directives.push(Directive { line: 1 + newlines + joined_away, text: tokens.rest_of_directive() });
        }
        directives
    }
}

fn leading_blanks(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}
