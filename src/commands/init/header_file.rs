//! What a header's path and text suggest. These are guesses, which the compiler then confirms or corrects.

use std::hash::BuildHasher;
use std::path::Path;

use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::base::logical::{file_name, parent};
use crate::headers::is_system;
use crate::headers::scan::{Include, scan};
use crate::tokens::{JoinedText, Token};

/// A folder of such a name holds nothing public.
const PRIVATE_FOLDERS: &str = "internal detail details private impl test tests testing testdata benchmark benchmarks
    example examples third_party thirdparty 3rdparty vendor vendored _virtual_includes";
/// A file with such a word in its name is seldom public, as `test_util.h` and `hash_internal.h` are not.
const PRIVATE_WORDS: &str = "internal detail private priv impl test tests testing unittest gtest benchmark fuzz fuzzer";

/// A word is held as its hash, since a prefix may have tens of thousands of headers.
pub(super) type WordHash = u64;

pub(super) fn hash_of(word: &str) -> WordHash {
    FxBuildHasher.hash_one(word)
}

#[derive(Default)]
pub(super) struct HeaderFacts {
    pub includes: Vec<Include>,
    pub is_guarded: bool,
    pub looks_like_cpp: bool,
    /// Whether it says `extern "C"`.
    pub has_c_linkage: bool,
    pub words: FxHashSet<WordHash>,
    /// The words that may name a C function or variable: those that stand in no namespace, class or function.
    pub global_words: FxHashSet<WordHash>,
    /// Those of them that a parenthesis follows.
    pub global_functions: FxHashSet<WordHash>,
}

impl HeaderFacts {
    /// A file that cannot be read suggests nothing.
    pub(super) fn read(path: &Path) -> Self {
        let bytes = std::fs::read(path).unwrap_or_default();
        let found = scan(&bytes);
        let joined = JoinedText::of(&bytes);
        let (directives, code): (Vec<_>, Vec<_>) = joined.lines().partition(|line| line[0].text == "#");

        let needs_cpp_library = found.includes.iter().any(|include| {
            !include.conditional
                && include.operand.spelling().is_some_and(|name| !name.contains('.') && is_system(name))
        });
        let starts_as_cpp = |line: &Vec<Token<'_>>| ["namespace", "class", "template", "using"].contains(&line[0].text);
        let serves_both = directives.iter().flatten().any(|token| token.text == "__cplusplus");
        let mut text = Self {
            is_guarded: found.pragma_once || found.guard.is_some(),
            looks_like_cpp: needs_cpp_library
                || path.extension() != Some("h".as_ref())
                || (!serves_both && code.iter().any(starts_as_cpp)),
            includes: found.includes,
            ..Self::default()
        };
        text.add_words(&code.concat());
        text
    }

    fn add_words(&mut self, code: &[Token<'_>]) {
        // For each open brace, whether it hides what it holds. That of `extern "C"` does not.
        let mut braces: Vec<bool> = Vec::new();
        let mut parentheses = 0usize;
        for (index, token) in code.iter().enumerate() {
            match token.text {
                "{" => braces.push(index == 0 || code[index - 1].text != "\"C\""),
                "}" => drop(braces.pop()),
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                "\"C\"" => self.has_c_linkage = true,
                _ => {}
            }
            let Some(word) = token.word() else { continue };
            self.words.insert(hash_of(word));
            if braces.last() == Some(&true) {
                continue;
            }
            // In parentheses stands a parameter, or the name of a function that a macro declares.
            if parentheses == 0 || word.contains(|c: char| !c.is_ascii_lowercase()) {
                self.global_words.insert(hash_of(word));
            }
            if code.get(index + 1).is_some_and(|next| next.text == "(") && word.contains(char::is_lowercase) {
                self.global_functions.insert(hash_of(word));
            }
        }
    }
}

fn name_words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['_', '-', '.'])
}

/// A word of the library's own name says nothing: `libgtest` has `gtest.h`.
fn is_among(list: &str, word: &str, link_name: &str) -> bool {
    list.split_whitespace().any(|it| it == word) && name_words(link_name).all(|own| own != word)
}

pub(super) fn is_in_private_folder(path: &str, link_name: &str) -> bool {
    parent(path).split('/').any(|folder| is_among(PRIVATE_FOLDERS, folder, link_name))
}

pub(super) fn has_private_name(path: &str, link_name: &str) -> bool {
    name_words(file_name(path)).any(|word| is_among(PRIVATE_WORDS, word, link_name))
}
