//! Takes a symbol apart into the names that a header would have to spell.

use std::sync::LazyLock;

use cpp_demangle::{DemangleOptions, Symbol};
use regex::Regex;
use rustc_hash::FxHashSet;

use super::path::{counted_name, owner};

/// The words of a demangled name that are the language's own.
static KEYWORDS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    let words = "alignof auto bool char char8_t char16_t char32_t complex const decltype double false float half \
        imaginary int long noexcept nullptr restrict short signed sizeof throw true unsigned void volatile wchar_t";
    words.split(' ').collect()
});

/// If a library replaces these, the whole process must use its version.
const C_ALLOCATOR: &str =
    "aligned_alloc calloc cfree free malloc malloc_usable_size memalign posix_memalign pvalloc realloc valloc";

/// How the global `new`, `new[]`, `delete` and `delete[]` start, after `_Z`.
const CPP_ALLOCATOR: [&str; 4] = ["nw", "na", "dl", "da"];

const STANDARD_NAMESPACES: [&str; 3] = ["std", "__gnu_cxx", "__cxxabiv1"];

/// Those that are spelled with brackets, the longer ones first.
const OPERATORS: [&str; 13] = ["<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "->", "<", ">"];

/// For `ns::Box<app::Item>::put(io::File*)`, the path is `ns Box put`, the one argument is `app Item`, and the
/// parameters are `io File`. A vtable, type info, thunk, guard variable or TLS wrapper has the name of its owner.
#[derive(Debug, Default)]
pub(crate) struct Name {
    pub path: Vec<String>,
    /// The qualified names in template arguments, but for the standard library's and reserved ones.
    pub arguments: Vec<Vec<String>>,
    /// The words of the parameter types, likewise.
    pub parameters: Vec<String>,
    /// It is not mangled, so its path is the symbol itself.
    pub is_plain: bool,
    /// It belongs to the standard library. Its path leaves out `std` and inline namespaces.
    pub is_standard: bool,
    pub is_data: bool,
    pub is_of_template: bool,
    pub is_operator: bool,
}

pub(crate) fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(word)
}

/// Such as `malloc` and the global `operator new`.
pub(crate) fn is_allocator(symbol: &str) -> bool {
    match owner(symbol) {
        Some(owner) => CPP_ALLOCATOR.iter().any(|start| owner.starts_with(start)),
        None => C_ALLOCATOR.split(' ').any(|name| name == symbol),
    }
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The demangler misreads `operator""_km`, so its suffix is read as a function's name.
fn without_literal_mark(name: &str) -> String {
    let mut rest = name.strip_prefix('N').unwrap_or(name);
    while let Some((_, after_scope)) = counted_name(rest).filter(|_| name.starts_with('N')) {
        rest = after_scope;
    }
    let suffix = rest.strip_prefix("li").filter(|suffix| counted_name(suffix).is_some());
    [&name[..name.len() - rest.len()], suffix.unwrap_or(rest)].concat()
}

fn is_reserved(word: &str) -> bool {
    word.strip_prefix('_').is_some_and(|rest| rest.starts_with(|c: char| c == '_' || c.is_ascii_uppercase()))
}

impl Name {
    pub(crate) fn of(symbol: &str) -> Self {
        // GCC's emulation of thread-local storage puts this before a variable's symbol.
        let symbol = symbol.strip_prefix("__emutls_v.").unwrap_or(symbol);
        if let Some(owner) = owner(symbol) {
            return Self::of_itanium(owner);
        }
        if let Some(mangled) = symbol.strip_prefix('?') {
            return Self::of_msvc(mangled);
        }
        // What follows an @ is a symbol version, or the size of a __stdcall function's arguments.
        let plain = symbol.split('@').next().unwrap_or_default();
        Self { path: vec![plain.to_owned()], is_plain: true, ..Self::default() }
    }

    fn of_itanium(owner: &str) -> Self {
        let options = DemangleOptions::new().no_return_type();
        let parsed = Symbol::new(format!("_Z{}", without_literal_mark(owner)));
        match parsed.ok().and_then(|symbol| symbol.demangle_with_options(&options).ok()) {
            Some(demangled) => NameReader::read(&demangled),
            None => Self::of_leading_names(owner),
        }
    }

    /// For what the demangler cannot read: the scopes up to the first template argument. That keeps more, never less.
    fn of_leading_names(mangled: &str) -> Self {
        let mut rest = mangled.trim_start_matches(['Z', 'N', 'K', 'V', 'R', 'O']);
        let is_standard = rest.starts_with('S');
        let is_nested = mangled.trim_start_matches('Z').starts_with('N');
        let mut path = Vec::new();
        rest = rest.trim_start_matches("St");
        while let Some((name, after)) = counted_name(rest) {
            path.push(name.to_owned());
            rest = if is_nested { after } else { "" };
        }
        let is_local_static = mangled.starts_with('Z');
        let is_type_without_a_name = path.is_empty() && !is_standard;
        let is_data = is_local_static || is_type_without_a_name;
        Self { path, is_standard, is_data, is_of_template: rest.starts_with('I'), ..Self::default() }
    }

    /// `?put@Box@ns@@...` has its innermost name first. What follows the start of template arguments is left out.
    fn of_msvc(mangled: &str) -> Self {
        static LEADING_NAMES: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(?:\?(?:_R0\?A[UV]|_R[2-4]|_?_?[0-9A-Z]))?((?:[A-Za-z_]\w*@)*)(?:\?\$(\w+)@)?")
                .expect("a valid pattern")
        });
        let mut path = Vec::new();
        if let Some(found) = LEADING_NAMES.captures(mangled) {
            path.extend(found.get(2).map(|template| template.as_str().to_owned()));
            path.extend(found[1].split_terminator('@').rev().map(str::to_owned));
        }
        Self { path, ..Self::default() }
    }
}

/// The name as a whole, or a pair of brackets in it.
#[derive(Clone, Copy)]
struct Nesting {
    part: NamePart,
    /// Whether the qualified name that is being read here starts in the standard library.
    in_standard_name: bool,
    /// Its index among the arguments, if it is one.
    argument: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum NamePart {
    Path,
    Arguments,
    Parameters,
    /// Such as `[abi:cxx11]` and `{lambda(int)#1}`.
    Remark,
}

/// Sorts the words of a demangled name by the brackets that they stand in.
struct NameReader {
    name: Name,
    level: Nesting,
    outer_levels: Vec<Nesting>,
}

impl NameReader {
    fn read(demangled: &str) -> Name {
        let before_qualifiers = demangled.trim_end_matches([' ', '&']).trim_end_matches(" volatile");
        let name = Name {
            is_standard: demangled.split_once("::").is_some_and(|(first, _)| STANDARD_NAMESPACES.contains(&first)),
            is_data: !before_qualifiers.trim_end_matches(" const").ends_with(')'),
            ..Name::default()
        };
        let level = Nesting { part: NamePart::Path, in_standard_name: false, argument: None };
        let mut reader = Self { name, level, outer_levels: Vec::new() };
        let mut at = 0;
        while let Some(first) = demangled[at..].chars().next() {
            let (before, rest) = demangled.split_at(at);
            at += if is_word_char(first) {
                reader.read_word(rest, before.ends_with("::"))
            } else {
                reader.read_mark(first)
            };
        }
        reader.name
    }

    /// Gives the length that it has read.
    fn read_mark(&mut self, mark: char) -> usize {
        let inner_part = match (mark, self.level.part) {
            ('[' | '{', _) => Some(NamePart::Remark),
            ('<', NamePart::Path) => Some(NamePart::Arguments),
            ('(', NamePart::Path) => Some(NamePart::Parameters),
            ('<' | '(', part) => Some(part),
            _ => None,
        };
        if let Some(part) = inner_part {
            self.name.is_of_template |= part == NamePart::Arguments;
            self.outer_levels.push(self.level);
            self.level = Nesting { part, in_standard_name: false, argument: None };
        } else if matches!(mark, '>' | ')' | ']' | '}') {
            self.level = self.outer_levels.pop().unwrap_or(self.level);
        }
        mark.len_utf8()
    }

    /// Gives the length that it has read.
    fn read_word(&mut self, text: &str, is_qualified: bool) -> usize {
        let (word, after) = text.split_at(text.find(|c| !is_word_char(c)).unwrap_or(text.len()));
        if word == "operator" {
            return word.len() + self.read_operator(after);
        }
        if !is_qualified {
            self.level.in_standard_name = STANDARD_NAMESPACES.contains(&word);
            self.level.argument = None;
        }
        if !is_keyword(word) && !word.starts_with(|c: char| c.is_ascii_digit()) {
            self.add(word);
        }
        word.len()
    }

    /// An operator's brackets open and close nothing.
    fn read_operator(&mut self, text: &str) -> usize {
        self.name.is_operator |= self.level.part == NamePart::Path;
        if let Some(allocation) = [" new", " delete"].iter().find(|name| text.starts_with(**name)) {
            return allocation.len();
        }
        // A conversion's type may be spelled through a typedef, as a parameter's may.
        if text.starts_with(' ') && self.level.part == NamePart::Path {
            self.level.part = NamePart::Parameters;
        }
        OPERATORS.iter().find(|operator| text.starts_with(**operator)).map_or(0, |operator| operator.len())
    }

    fn add(&mut self, word: &str) {
        let is_foreign = self.level.in_standard_name || is_reserved(word);
        let is_standard_namespace = ["__cxx11", "__1", "__ndk1"].contains(&word) || STANDARD_NAMESPACES.contains(&word);
        match self.level.part {
            NamePart::Path if !is_standard_namespace => self.name.path.push(word.to_owned()),
            NamePart::Arguments if !is_foreign => {
                let arguments = &mut self.name.arguments;
                let index = *self.level.argument.get_or_insert(arguments.len());
                arguments.resize_with(arguments.len().max(index + 1), Vec::new);
                arguments[index].push(word.to_owned());
            }
            NamePart::Parameters if !is_foreign => self.name.parameters.push(word.to_owned()),
            _ => {}
        }
    }
}
