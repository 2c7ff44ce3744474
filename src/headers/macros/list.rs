//! Lists of tokens, as macro expansion holds them and takes them apart.

use std::rc::Rc;

use crate::tokens::{Tokens, is_word_byte};

/// A token's text.
pub(in crate::headers) type Spelling = Rc<str>;
pub(super) type Spellings = Vec<Spelling>;
/// One text that some tokens can expand to.
pub(super) type Alternative = Rc<[Spelling]>;

/// Blanks are dropped, since a computed header name holds none.
pub(super) fn tokenize(text: &str) -> Spellings {
    Tokens::of(text).map(|token| token.text.into()).collect()
}

pub(super) fn is_word(token: &str) -> bool {
    token.bytes().next().is_some_and(|first| is_word_byte(first) && !first.is_ascii_digit())
}

/// A list in parentheses, and what follows it.
pub(super) struct Call<'a> {
    pub inside: &'a [Spelling],
    pub after: &'a [Spelling],
}

impl<'a> Call<'a> {
    /// The list that `tokens` start with, if they start with one.
    pub(super) fn at_start_of(tokens: &'a [Spelling]) -> Option<Self> {
        if &**tokens.first()? != "(" {
            return None;
        }
        let mut depth = 0;
        for (index, token) in tokens.iter().enumerate() {
            match &**token {
                "(" => depth += 1,
                ")" if depth == 1 => return Some(Self { inside: &tokens[1..index], after: &tokens[index + 1..] }),
                ")" => depth -= 1,
                _ => {}
            }
        }
        None
    }
}

/// Splits a list at its own commas into at most `limit` parts, the last of which takes the rest.
pub(super) fn split_list(list: &[Spelling], limit: usize) -> Vec<&[Spelling]> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (index, token) in list.iter().enumerate() {
        match &**token {
            "(" => depth += 1,
            ")" => depth -= 1,
            "," if depth == 0 && parts.len() + 1 < limit => {
                parts.push(&list[start..index]);
                start = index + 1;
            }
            _ => {}
        }
    }
    parts.push(&list[start..]);
    parts
}
