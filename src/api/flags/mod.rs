//! Which compiler flags change what the headers mean, so that a consumer must match the build.
//!
//! `plan` asks this before it decides which flags an SDK delivers. Those go into the archive, so no compiler is asked:
//! the answer comes from the headers' text, in every `#if` branch, and from the libraries' symbols.
//!
//! 1. `lexer`, `source`, `statement` and `outline` turn each header into its branches, macros and declarations.
//! 2. `macros` and `conditions` follow each [`Switch`] through the preprocessor, and `influence` through the declarations.
//! 3. `dependence` names what it changes in the end: a layout, a symbol, or something less.
//!
//! `symbols` adds what only the libraries can tell, such as a vtable without type info.

mod conditions;
mod dependence;
mod influence;
mod lexer;
mod macros;
mod outline;
mod source;
mod statement;
mod switch;
pub(crate) mod symbols;

use rayon::prelude::*;

pub(crate) use self::dependence::{Dependence, Effect};
use self::outline::{Declaration, Outline};
use self::statement::Kind;
pub(crate) use self::switch::{Switch, year_of_standard};
use crate::base::finding::Place;

/// A header that ships.
pub(crate) struct Header {
    /// Its path below include/.
    pub name: String,
    pub text: String,
    /// Whether it comes from the same repository as a public header.
    pub is_own: bool,
    /// Empty for a public header.
    pub included_from: Vec<Inclusion>,
}

/// An `#include` in another header.
pub(crate) struct Inclusion {
    /// An index into the headers.
    pub header: usize,
    pub line: usize,
}

/// A type or a function of the headers.
pub(crate) struct Named {
    pub name: String,
    pub place: Place,
}

impl Header {
    fn place(&self, line: usize) -> Place {
        let text = self.text.lines().nth(line - 1).map(|text| text.trim_end().chars().take(200).collect());
        Place { file: self.name.clone(), line, text }
    }
}

/// What the shipped headers declare, as far as their text shows it.
pub(crate) struct Survey<'h> {
    headers: &'h [Header],
    /// One for each header.
    outlines: Vec<Outline<'h>>,
}

impl<'h> Survey<'h> {
    pub(crate) fn of(headers: &'h [Header]) -> Self {
        // The largest headers often stand together, and would otherwise all go to one thread.
        let outlines = headers.par_iter().with_max_len(1).map(|header| Outline::of(&header.text)).collect();
        Self { headers, outlines }
    }

    /// Everything that depends on the language standard or on one of `macros`, the gravest first.
    pub(crate) fn dependences(&self, macros: &[&'h str]) -> Vec<Dependence<'h>> {
        dependence::find(self, macros)
    }

    /// Whether `word` is anywhere in the headers.
    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.headers.iter().any(|header| header.text.contains(word))
    }

    /// Whether inline code or a macro calls a function of this name.
    pub(crate) fn calls(&self, name: &str) -> bool {
        let in_macros = |outline: &Outline<'_>| outline.macros.iter().any(|defined| defined.body.contains(&name));
        self.outlines.iter().any(|outline| outline.called.contains(name) || in_macros(outline))
    }

    /// Whether a field, a typedef or a function that the library defines is declared with one of `words`.
    pub(crate) fn declares_with(&self, words: &[&str]) -> bool {
        self.interface().any(|(_, declaration)| declaration.words.iter().any(|word| words.contains(word)))
    }

    /// The first field, typedef or function with a type such as `std::string`, which differs between C++ libraries.
    pub(crate) fn first_user_of_standard_library(&self) -> Option<Named> {
        let is_library_type = |words: &[&str]| match words {
            ["std", "::", name] => !name.ends_with("_t") && *name != "byte",
            _ => false,
        };
        let (header, declaration) =
            self.interface().find(|(_, declaration)| declaration.words.windows(3).any(is_library_type))?;
        Some(Named { name: declaration.qualified_name(), place: header.place(declaration.line) })
    }

    /// The declarations that the library's code and the consumer's must read alike.
    fn interface(&self) -> impl Iterator<Item = (&Header, &Declaration<'h>)> {
        let is_shared = |declaration: &&Declaration<'h>| {
            !declaration.is_template
                && matches!(declaration.kind, Kind::Field | Kind::Virtual | Kind::Prototype | Kind::Alias)
        };
        self.headers.iter().zip(&self.outlines).flat_map(move |(header, outline)| {
            outline.declarations.iter().filter(is_shared).map(move |declaration| (header, declaration))
        })
    }
}
