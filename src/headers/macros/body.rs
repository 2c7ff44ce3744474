//! One definition of a macro, and how arguments go into it: `#`, `##` and `__VA_ARGS__`.

use super::list::{Alternative, Call, Spelling, Spellings, is_word, split_list, tokenize};

/// What follows a macro's name in its definition.
pub(super) struct Body {
    parameter_count: usize,
    /// Whether the last parameter takes all further arguments.
    is_variadic: bool,
    pieces: Vec<ReplacementPart>,
}

/// A part of the replacement. A number is the index of an argument.
enum ReplacementPart {
    Plain(Spelling),
    Expanded(usize),
    /// `#argument`.
    Quoted(usize),
    /// An argument beside `##`, which goes in as it was written.
    Pasted(usize),
    /// `__VA_OPT__(...)`.
    IfVariadic(Vec<ReplacementPart>),
}

impl Body {
    pub(super) fn parse(text: &str) -> Self {
        let tokens = tokenize(text);
        let list = if text.starts_with('(') { Call::at_start_of(&tokens) } else { None };
        let Some(list) = list else {
            return Self { parameter_count: 0, is_variadic: false, pieces: pieces(&tokens, &[]) };
        };
        let declared = if list.inside.is_empty() { Vec::new() } else { split_list(list.inside, usize::MAX) };
        let name_of = |parameter: &[Spelling]| match parameter.first() {
            Some(name) if is_word(name) => name.clone(),
            _ => "__VA_ARGS__".into(),
        };
        let parameters: Spellings = declared.into_iter().map(name_of).collect();
        Self {
            parameter_count: parameters.len(),
            is_variadic: list.inside.last().is_some_and(|last| &**last == "."),
            pieces: pieces(list.after, &parameters),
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
        self.pieces.iter().any(|piece| piece.expands(index))
    }

    /// The replacement, given each argument as it was `written` and as it was `expanded`.
    pub(super) fn replaced(&self, written: &[&[Spelling]], expanded: &[Alternative]) -> Spellings {
        let mut tokens = Spellings::new();
        put_in(&self.pieces, written, expanded, &mut tokens);
        paste(&tokens)
    }
}

impl ReplacementPart {
    fn expands(&self, argument: usize) -> bool {
        match self {
            Self::Expanded(index) => *index == argument,
            Self::IfVariadic(pieces) => pieces.iter().any(|piece| piece.expands(argument)),
            Self::Plain(_) | Self::Quoted(_) | Self::Pasted(_) => false,
        }
    }
}

fn pieces(replacement: &[Spelling], parameters: &[Spelling]) -> Vec<ReplacementPart> {
    let mut pieces = Vec::new();
    let mut rest = replacement;
    while let Some(start) = rest.iter().position(|token| &**token == "__VA_OPT__")
        && let Some(optional) = Call::at_start_of(&rest[start + 1..])
    {
        pieces.extend(plain_pieces(&rest[..start], parameters));
        pieces.push(ReplacementPart::IfVariadic(plain_pieces(optional.inside, parameters)));
        rest = optional.after;
    }
    pieces.extend(plain_pieces(rest, parameters));
    pieces
}

/// The pieces of a text that has no `__VA_OPT__`.
fn plain_pieces(tokens: &[Spelling], parameters: &[Spelling]) -> Vec<ReplacementPart> {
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

fn put_in(pieces: &[ReplacementPart], written: &[&[Spelling]], expanded: &[Alternative], tokens: &mut Spellings) {
    for piece in pieces {
        match piece {
            ReplacementPart::Plain(token) => tokens.push(token.clone()),
            ReplacementPart::Expanded(index) => tokens.extend_from_slice(&expanded[*index]),
            ReplacementPart::Quoted(index) => tokens.push(format!("\"{}\"", written[*index].concat()).into()),
            // An empty token holds the place, so that `##` does not take its neighbour.
            ReplacementPart::Pasted(index) if written[*index].is_empty() => tokens.push("".into()),
            ReplacementPart::Pasted(index) => tokens.extend_from_slice(written[*index]),
            ReplacementPart::IfVariadic(inner) if written.last().is_some_and(|rest| !rest.is_empty()) => {
                put_in(inner, written, expanded, tokens);
            }
            ReplacementPart::IfVariadic(_) => {}
        }
    }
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
