//! The preprocessor's tokens, as far as a header name needs them.

use std::rc::Rc;

use crate::headers::lexer::is_word_byte;

pub(in crate::headers) type Token = Rc<str>;
pub(super) type Tokens = Vec<Token>;
/// One text that some tokens can expand to.
pub(super) type Reading = Rc<[Token]>;

/// Blanks are dropped, since a computed header name holds none.
pub(super) fn tokenize(text: &str) -> Tokens {
    let mut tokens = Tokens::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => rest[1..].find('"').map_or(rest.len(), |inside| inside + 2),
            '#' if rest.starts_with("##") => 2,
            _ => rest.bytes().take_while(|byte| is_word_byte(*byte)).count().max(1),
        };
        let (token, after) = rest.split_at(length);
        tokens.push(token.into());
        rest = after.trim_start();
    }
    tokens
}

pub(super) fn is_word(token: &str) -> bool {
    token.bytes().next().is_some_and(|first| is_word_byte(first) && !first.is_ascii_digit())
}

/// A list in parentheses, and what follows it.
pub(super) struct Call<'a> {
    pub inside: &'a [Token],
    pub after: &'a [Token],
}

impl<'a> Call<'a> {
    /// The list that `tokens` start with, if they start with one.
    pub(super) fn at_start_of(tokens: &'a [Token]) -> Option<Self> {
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
pub(super) fn split_list(list: &[Token], limit: usize) -> Vec<&[Token]> {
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
