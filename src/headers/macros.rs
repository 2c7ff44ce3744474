//! Expands a computed include from the text alone, once for each definition that its macros have.

use std::cell::Cell;

use rustc_hash::FxHashMap;

use super::lexer::is_word_byte;
use super::scan::{self, Define, Operand, first_word};

/// Macros that double their text with each level must end in an answer too. The compiler is asked then.
const MAX_TOKENS: usize = 100_000;
const MAX_READINGS: usize = 256;
const MAX_DEPTH: usize = 64;

type Tokens = Vec<String>;

#[derive(Default)]
pub(crate) struct Macros {
    by_name: FxHashMap<String, Vec<Define>>,
}

#[derive(Default)]
pub(crate) struct Expansion {
    pub operands: Vec<Operand>,
    /// Whether the text leaves only one reading.
    pub certain: bool,
    /// Whether the first macro has a definition anywhere.
    pub defined: bool,
}

impl Macros {
    /// The macros that a compiler's `-D` flags define.
    pub(crate) fn of_flags(flags: &[String]) -> Self {
        let mut macros = Self::default();
        for define in flags.iter().filter_map(|flag| flag.strip_prefix("-D")) {
            macros.add(Define { text: define.replacen('=', " ", 1), conditional: false });
        }
        macros
    }

    pub(crate) fn add(&mut self, define: Define) {
        let known = self.by_name.entry(first_word(&define.text).0.to_owned()).or_default();
        if known.len() < MAX_READINGS && !known.contains(&define) {
            known.push(define);
        }
    }

    pub(crate) fn expand(&self, text: &str) -> Expansion {
        let expander = Expander { macros: self, fuel: Cell::new(MAX_TOKENS), conditional: Cell::new(false) };
        let readings = expander.expand(&tokenize(text), &mut Vec::new()).unwrap_or_default();
        let operands = readings.iter().filter_map(|tokens| scan::operand(&tokens.concat()));
        Expansion {
            operands: operands.filter(|operand| !matches!(operand, Operand::Computed(_))).collect(),
            certain: readings.len() == 1 && !expander.conditional.get(),
            defined: self.by_name.contains_key(first_word(text).0),
        }
    }
}

/// Blanks are dropped, since a computed header name holds none.
fn tokenize(text: &str) -> Tokens {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '"' => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
            '#' if rest.starts_with("##") => 2,
            _ => rest.bytes().take_while(|byte| is_word_byte(*byte)).count().max(1),
        };
        tokens.push(rest[..length].to_owned());
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The arguments of a call that starts at `tokens[0]`, and how many tokens the call takes.
fn arguments(tokens: &[String]) -> Option<(Vec<Tokens>, usize)> {
    let (mut arguments, mut depth) = (vec![Tokens::new()], 1);
    tokens.first().filter(|token| *token == "(")?;
    for (index, token) in tokens.iter().enumerate().skip(1) {
        depth += i32::from(token == "(") - i32::from(token == ")");
        match (depth, token.as_str()) {
            (0, _) => return Some((arguments, index + 1)),
            (1, ",") => arguments.push(Tokens::new()),
            _ => arguments.last_mut()?.push(token.clone()),
        }
    }
    None
}

/// Every method gives `None` when a limit is passed.
struct Expander<'a> {
    macros: &'a Macros,
    fuel: Cell<usize>,
    conditional: Cell<bool>,
}

impl Expander<'_> {
    /// Each of `readings`, followed by each of `choices`.
    fn append(&self, readings: Vec<Tokens>, choices: &[Tokens]) -> Option<Vec<Tokens>> {
        let mut longer = Vec::new();
        for reading in &readings {
            for choice in choices {
                let cost: usize = reading.iter().chain(choice).map(|token| 1 + token.len() / 16).sum();
                self.fuel.set(self.fuel.get().checked_sub(cost + 1)?);
                longer.push([&reading[..], choice].concat());
            }
        }
        (longer.len() <= MAX_READINGS).then_some(longer)
    }

    fn expand(&self, tokens: &[String], active: &mut Vec<String>) -> Option<Vec<Tokens>> {
        let mut readings = vec![Tokens::new()];
        let mut rest = tokens;
        while let Some((name, after)) = rest.split_first() {
            let defines =
                self.macros.by_name.get(name).filter(|_| !active.contains(name)).map_or(&[][..], Vec::as_slice);
            let takes_arguments = |define: &Define| first_word(&define.text).1.starts_with('(');
            let call = defines.iter().any(takes_arguments).then(|| arguments(after)).flatten();
            let mut choices = Vec::new();
            for define in defines.iter().filter(|define| takes_arguments(define) == call.is_some()) {
                self.conditional.set(self.conditional.get() || define.conditional);
                for body in self.substitute(define, call.as_ref().map(|(given, _)| &given[..]), active)? {
                    choices.extend(self.deeper(&body, name, active)?);
                }
            }
            if choices.is_empty() {
                choices.push(vec![name.clone()]);
            }
            readings = self.append(readings, &choices)?;
            rest = &after[call.map_or(0, |(_, length)| length)..];
        }
        Some(readings)
    }

    fn deeper(&self, tokens: &[String], inside: &str, active: &mut Vec<String>) -> Option<Vec<Tokens>> {
        active.push(inside.to_owned());
        let readings = (active.len() <= MAX_DEPTH).then(|| self.expand(tokens, active)).flatten();
        active.pop();
        readings
    }

    /// A macro's body with its arguments put in, and `#` and `##` applied.
    fn substitute(&self, define: &Define, given: Option<&[Tokens]>, active: &mut Vec<String>) -> Option<Vec<Tokens>> {
        let tokens = tokenize(first_word(&define.text).1);
        let (parameters, skip) = if given.is_some() { arguments(&tokens)? } else { (Vec::new(), 0) };
        let argument = |token: &String| given?.get(parameters.iter().position(|name| name.first() == Some(token))?);
        let body = &tokens[skip..];
        let mut readings = vec![Tokens::new()];
        for (index, token) in body.iter().enumerate() {
            let is = |offset: isize, text: &str| {
                index.checked_add_signed(offset).and_then(|at| body.get(at)).is_some_and(|t| t == text)
            };
            let choices = match argument(token) {
                None if token == "#" => continue,
                None => vec![vec![token.clone()]],
                Some(argument) if is(-1, "#") => vec![vec![format!("\"{}\"", argument.concat())]],
                Some(argument) if is(-1, "##") || is(1, "##") => vec![argument.clone()],
                Some(argument) => self.deeper(argument, "", active)?,
            };
            readings = self.append(readings, &choices)?;
        }
        Some(readings.iter().map(|reading| paste(reading)).collect())
    }
}

fn paste(tokens: &[String]) -> Tokens {
    let (mut pasted, mut glue) = (Tokens::new(), false);
    for token in tokens {
        match pasted.last_mut() {
            _ if token == "##" => {}
            Some(last) if glue => last.push_str(token),
            _ => pasted.push(token.clone()),
        }
        glue = token == "##";
    }
    pasted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(defines: &[&str], text: &str) -> Vec<Operand> {
        let mut macros = Macros::default();
        defines.iter().for_each(|text| macros.add(Define { text: text.to_string(), conditional: false }));
        macros.expand(text).operands
    }

    #[test]
    fn every_definition_gives_a_reading() {
        let defines = ["S(x) #x", "X(x) S(x)", "CAT(a, b) a##b", "OS mac", "OS win", "H X(os/OS/CAT(im, pl).h)"];
        assert_eq!(
            expand(&defines, "H"),
            [Operand::Quoted("os/mac/impl.h".into()), Operand::Quoted("os/win/impl.h".into())]
        );
        assert_eq!(expand(&["IN(f) <dir/f>"], "IN(a.h)"), [Operand::Angled("dir/a.h".into())]);
    }

    #[test]
    fn runaway_macros_give_nothing() {
        assert_eq!(expand(&["A B", "B A"], "A"), []);
        let doubling: Vec<String> = (0..60).map(|n| format!("M{n} M{0} M{0}", n + 1)).collect();
        assert_eq!(expand(&doubling.iter().map(String::as_str).collect::<Vec<_>>(), "M0"), []);
    }
}
