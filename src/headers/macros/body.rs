//! One definition of a macro, and how arguments go into it: `#`, `##` and `__VA_ARGS__`.

use super::list::{Alternative, Call, Spelling, Spellings, is_word, split_list, tokenize};

/// What follows a macro's name in its definition.
pub(super) struct Body {
    parameter_count: usize,
    /// Whether the last parameter takes all further arguments.
    is_variadic: bool,
    /// The replacement with what `__VA_OPT__` holds, and without it.
    pieces: Vec<ReplacementPart>,
    pieces_without_optional: Vec<ReplacementPart>,
}

/// A part of the replacement. A number is the index of an argument.
enum ReplacementPart {
    Plain(Spelling),
    Expanded(usize),
    /// `#argument`.
    Quoted(usize),
    /// An argument beside `##`, which goes in as it was written.
    Pasted(usize),
}

impl Body {
    pub(super) fn parse(text: &str) -> Self {
        let tokens = tokenize(text);
        let list = if text.starts_with('(') { Call::at_start_of(&tokens) } else { None };
        let list = list.unwrap_or(Call { inside: &[], after: &tokens });
        let declared = if list.inside.is_empty() { Vec::new() } else { split_list(list.inside, usize::MAX) };
        let name_of = |parameter: &[Spelling]| match parameter.first() {
            Some(name) if is_word(name) => name.clone(),
            _ => "__VA_ARGS__".into(),
        };
        let parameters: Spellings = declared.into_iter().map(name_of).collect();
        Self {
            parameter_count: parameters.len(),
            is_variadic: list.inside.last().is_some_and(|last| &**last == "."),
            pieces: pieces(&with_optional(list.after, true), &parameters),
            pieces_without_optional: pieces(&with_optional(list.after, false), &parameters),
        }
    }

    /// One argument for each parameter. `None` if their numbers differ, which no compiler accepts.
    pub(super) fn arguments_in<'a>(&self, list: &'a [Spelling]) -> Option<Vec<&'a [Spelling]>> {
        if self.parameter_count == 0 {
            return list.is_empty().then(Vec::new);
        }
        let mut arguments = split_list(list, if self.is_variadic { self.parameter_count } else { usize::MAX });
        if self.is_variadic && arguments.len() + 1 == self.parameter_count {
            arguments.push(&[]);
        }
        (arguments.len() == self.parameter_count).then_some(arguments)
    }

    pub(super) fn expands_argument(&self, index: usize) -> bool {
        let mut pieces = self.pieces.iter().chain(&self.pieces_without_optional);
        pieces.any(|piece| matches!(piece, ReplacementPart::Expanded(own) if *own == index))
    }

    /// The replacement, given each argument as it was `written` and as it was `expanded`.
    pub(super) fn replaced(&self, written: &[&[Spelling]], expanded: &[Alternative]) -> Spellings {
        let has_optional = written.last().is_some_and(|rest| !rest.is_empty());
        let mut tokens = Spellings::new();
        for piece in if has_optional { &self.pieces } else { &self.pieces_without_optional } {
            match piece {
                ReplacementPart::Plain(token) => tokens.push(token.clone()),
                ReplacementPart::Expanded(index) => tokens.extend_from_slice(&expanded[*index]),
                ReplacementPart::Quoted(index) => tokens.push(format!("\"{}\"", written[*index].concat()).into()),
                // An empty token holds the place, so that `##` does not take its neighbour.
                ReplacementPart::Pasted(index) if written[*index].is_empty() => tokens.push("".into()),
                ReplacementPart::Pasted(index) => tokens.extend_from_slice(written[*index]),
            }
        }
        paste(&tokens)
    }
}

/// Each `__VA_OPT__(...)` becomes what it holds, or else an empty token.
fn with_optional(mut rest: &[Spelling], is_kept: bool) -> Spellings {
    let mut tokens = Spellings::new();
    while let Some(start) = rest.iter().position(|token| &**token == "__VA_OPT__")
        && let Some(optional) = Call::at_start_of(&rest[start + 1..])
    {
        tokens.extend_from_slice(&rest[..start]);
        tokens.extend(if is_kept { optional.inside.to_vec() } else { vec!["".into()] });
        rest = optional.after;
    }
    [&tokens, rest].concat()
}

fn pieces(tokens: &[Spelling], parameters: &[Spelling]) -> Vec<ReplacementPart> {
    let mut pieces = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let previous = tokens[..at].last().map(|token| &**token);
        let next = tokens.get(at + 1).map(|token| &**token);
        pieces.push(match parameters.iter().position(|parameter| parameter == token) {
            None if &**token == "#" => continue,
            None => ReplacementPart::Plain(token.clone()),
            Some(index) if previous == Some("#") => ReplacementPart::Quoted(index),
            Some(index) if previous == Some("##") || next == Some("##") => ReplacementPart::Pasted(index),
            Some(index) => ReplacementPart::Expanded(index),
        });
    }
    pieces
}

/// Applies each `##`.
fn paste(tokens: &[Spelling]) -> Spellings {
    let mut pasted = Spellings::new();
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
