//! A header with its directives taken out: each token knows the `#if` branch that it is in.

use super::lexer::{Lexeme, Lexer};

/// An index into [`Branches`]. A branch's is greater than that of the branch around it.
pub(super) type BranchId = usize;

/// What is under no condition.
const TOP: BranchId = 0;

/// Stands in the tokens for `#pragma pack`, which changes layouts.
pub(super) const PRAGMA_PACK: &str = "#pragma pack";
/// Stands in the tokens for `#include`, which may bring in fields.
pub(super) const INCLUDE: &str = "#include";

/// Where a token stands.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub line: usize,
    pub branch: BranchId,
}

/// The code from an `#if`, `#elif` or `#else` to the next of these.
#[derive(Default)]
pub(super) struct Branch<'h> {
    pub outer: BranchId,
    /// The branch that the `#if` opened. Branches that share this exclude each other.
    pub first: BranchId,
    /// The branch before it in the same `#if`. That one's test also decides whether this is taken.
    pub previous: Option<BranchId>,
    /// Empty for an `#else`.
    pub test: Vec<&'h str>,
    /// Of the `#if`.
    pub line: usize,
}

pub(super) struct Branches<'h>(Vec<Branch<'h>>);

pub(super) struct Macro<'h> {
    pub name: &'h str,
    /// Without the parameters.
    pub body: Vec<&'h str>,
    pub branch: BranchId,
}

pub(super) struct Source<'h> {
    /// The text of each token.
    pub words: Vec<&'h str>,
    /// One for each word.
    pub positions: Vec<Position>,
    pub branches: Branches<'h>,
    pub macros: Vec<Macro<'h>>,
}

impl<'h> Branches<'h> {
    pub(super) fn all(&self) -> &[Branch<'h>] {
        &self.0
    }

    /// The innermost branch that holds both.
    pub(super) fn around(&self, mut one: BranchId, mut other: BranchId) -> BranchId {
        while one != other {
            if one > other {
                one = self.0[one].outer;
            } else {
                other = self.0[other].outer;
            }
        }
        one
    }

    /// `inner` and the branches around it, without those that also hold `outer`.
    pub(super) fn between(&self, outer: BranchId, inner: BranchId) -> impl Iterator<Item = BranchId> {
        let shared = self.around(outer, inner);
        std::iter::successors(Some(inner), |branch| Some(self.0[*branch].outer)).take_while(move |id| *id != shared)
    }

    /// `branch` and all those around it.
    pub(super) fn enclosing(&self, branch: BranchId) -> impl Iterator<Item = BranchId> {
        self.between(TOP, branch)
    }
}

/// An `#if` whose `#endif` has not come yet.
struct Open {
    branch: BranchId,
    first_token: usize,
    /// How many more braces the branch has opened than closed.
    brace_balance: isize,
    /// That of the first branch which was not balanced.
    earlier_balance: isize,
    is_if_zero: bool,
}

struct Reader<'h> {
    source: Source<'h>,
    open: Vec<Open>,
}

impl<'h> Source<'h> {
    pub(super) fn read(text: &'h str) -> Self {
        let branches = Branches(vec![Branch::default()]);
        let source = Self { words: Vec::new(), positions: Vec::new(), branches, macros: Vec::new() };
        let mut reader = Reader { source, open: Vec::new() };
        let mut lexemes = Lexer::new(text).peekable();
        while let Some(Lexeme { text, line, starts_line }) = lexemes.next() {
            if starts_line && text == "#" {
                let rest_of_line = std::iter::from_fn(|| lexemes.next_if(|next| !next.starts_line));
                let words: Vec<&str> = rest_of_line.map(|lexeme| lexeme.text).collect();
                reader.directive(&words, line);
            } else {
                reader.token(text, line);
            }
        }
        reader.source
    }
}

impl<'h> Reader<'h> {
    fn current(&self) -> BranchId {
        self.open.last().map_or(TOP, |open| open.branch)
    }

    fn token(&mut self, text: &'h str, line: usize) {
        match text {
            "{" => self.count_braces(1),
            "}" => self.count_braces(-1),
            _ => {}
        }
        self.source.words.push(text);
        self.source.positions.push(Position { line, branch: self.current() });
    }

    fn count_braces(&mut self, opened: isize) {
        if let Some(open) = self.open.last_mut() {
            open.brace_balance += opened;
        }
    }

    fn directive(&mut self, words: &[&'h str], line: usize) {
        match words {
            ["if" | "ifdef" | "ifndef", test @ ..] => {
                let first = self.source.branches.0.len();
                self.enter(Branch { outer: self.current(), first, previous: None, test: test.to_vec(), line }, 0);
            }
            ["else" | "elif" | "elifdef" | "elifndef", test @ ..] => {
                let Some(ended) = self.leave() else { return };
                let before = &self.source.branches.0[ended.branch];
                let branch = Branch { previous: Some(ended.branch), test: test.to_vec(), ..*before };
                self.enter(branch, ended.earlier_balance);
            }
            ["endif", ..] => {
                let opened = self.leave().map_or(0, |ended| ended.earlier_balance);
                self.count_braces(opened);
            }
            ["define", name, rest @ ..] => {
                self.source.macros.push(Macro { name, body: macro_body(name, rest).to_vec(), branch: self.current() });
            }
            ["pragma", "pack", ..] => self.stand_in(PRAGMA_PACK, line),
            ["include" | "include_next" | "import", ..] => self.stand_in(INCLUDE, line),
            _ => {}
        }
    }

    fn stand_in(&mut self, text: &'static str, line: usize) {
        self.token(text, line);
        self.token(";", line);
    }

    fn enter(&mut self, branch: Branch<'h>, earlier_balance: isize) {
        self.open.push(Open {
            branch: self.source.branches.0.len(),
            first_token: self.source.words.len(),
            brace_balance: 0,
            earlier_balance,
            is_if_zero: branch.test == ["0"],
        });
        self.source.branches.0.push(branch);
    }

    /// Ends the current branch, and drops its tokens if it is under `#if 0`. `None` if no `#if` is open.
    ///
    /// Where several branches each open the same class, only the first is kept, so that the braces still match.
    fn leave(&mut self) -> Option<Open> {
        let mut ended = self.open.pop()?;
        let repeats_an_opening = ended.brace_balance != 0 && ended.earlier_balance != 0;
        if ended.is_if_zero || repeats_an_opening {
            self.source.words.truncate(ended.first_token);
            self.source.positions.truncate(ended.first_token);
        } else if ended.brace_balance != 0 {
            // The next branch of this `#if` starts from this value.
            ended.earlier_balance = ended.brace_balance;
        }
        Some(ended)
    }
}

/// A macro has parameters if a parenthesis follows its name with no space between.
fn macro_body<'w, 'h>(name: &str, rest: &'w [&'h str]) -> &'w [&'h str] {
    let name_end = name.as_bytes().as_ptr_range().end;
    let has_parameters = rest.first().is_some_and(|next| *next == "(" && next.as_ptr() == name_end);
    match rest.iter().position(|word| *word == ")") {
        Some(close) if has_parameters => &rest[close + 1..],
        _ => rest,
    }
}
