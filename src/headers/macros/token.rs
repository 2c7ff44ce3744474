//! The preprocessor's tokens, as far as a header name needs them.

use std::rc::Rc;

use crate::headers::lexer::is_word_byte;

pub(in crate::headers) type Token = Rc<str>;
pub(super) type Tokens = Vec<Token>;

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

/// What follows a macro's name in its definition.
pub(super) struct Body {
    pub parameters: Tokens,
    /// Whether the last parameter takes all further arguments.
    pub is_variadic: bool,
    pub replacement: Tokens,
}

impl Body {
    pub(super) fn parse(text: &str) -> Self {
        let tokens = tokenize(text);
        let list = if text.starts_with('(') { Call::at_start_of(&tokens) } else { None };
        let Some(list) = list else {
            return Self { parameters: Tokens::new(), is_variadic: false, replacement: tokens };
        };
        let name_of = |parameter: &[Token]| match parameter.first() {
            Some(name) if is_word(name) => name.clone(),
            _ => "__VA_ARGS__".into(),
        };
        Self {
            parameters: split_list(list.inside, usize::MAX).into_iter().map(name_of).collect(),
            is_variadic: list.inside.last().is_some_and(|last| &**last == "."),
            replacement: list.after.to_vec(),
        }
    }

    /// The replacement, with each `__VA_OPT__(...)` opened or removed.
    pub(super) fn replacement_for(&self, has_variadic_arguments: bool) -> Tokens {
        let mut replacement = Tokens::new();
        let mut rest = &self.replacement[..];
        while let Some((token, after)) = rest.split_first() {
            let optional = if &**token == "__VA_OPT__" { Call::at_start_of(after) } else { None };
            match optional {
                Some(optional) => {
                    if has_variadic_arguments {
                        replacement.extend_from_slice(optional.inside);
                    }
                    rest = optional.after;
                }
                None => {
                    replacement.push(token.clone());
                    rest = after;
                }
            }
        }
        replacement
    }
}

/// Applies each `##`. An empty token stands for an empty argument beside one, and is dropped.
pub(super) fn paste(tokens: &[Token]) -> Tokens {
    let mut pasted = Tokens::new();
    let mut tokens = tokens.iter();
    while let Some(token) = tokens.next() {
        if &**token != "##" {
            pasted.push(token.clone());
            continue;
        }
        let (Some(left), Some(right)) = (pasted.pop(), tokens.next()) else { break };
        // Old compilers let `a ## (` stand as two tokens, and code that is written for them relies on it.
        let joined = tokenize(&format!("{left}{right}"));
        if joined.is_empty() {
            pasted.push(left);
        }
        pasted.extend(joined);
    }
    pasted.retain(|token| !token.is_empty());
    pasted
}
