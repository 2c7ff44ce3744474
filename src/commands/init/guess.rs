//! Guesses from their paths which of a tree's headers are a library's public ones.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::base::logical::{self, file_name, parent};
use crate::headers::is_system;
use crate::headers::scan::{Operand, scan};
use crate::input::tree::{Tree, TreeFile, repo_folder};

/// A folder of such a name holds nothing public.
const PRIVATE_FOLDERS: &str = "internal detail details private impl test tests testing testdata benchmark benchmarks
    example examples third_party thirdparty 3rdparty vendor vendored _virtual_includes";
/// Nor is a file public that has such a word in its name, as `test_util.h` and `hash_internal.h` do.
const PRIVATE_WORDS: &str = "internal detail private impl test tests testing unittest gtest benchmark fuzz fuzzer";

/// Headers by the names that `#include` gives them.
pub(super) type NamedHeader<'a> = BTreeMap<String, &'a TreeFile>;

pub(super) fn is_header(path: &str) -> bool {
    [".h", ".hh", ".hpp", ".hxx"].iter().any(|extension| path.ends_with(extension)) && !logical::is_hidden(path)
}

fn words(name: &str) -> Vec<&str> {
    name.split(['_', '-', '.']).collect()
}

/// The headers that may be public for the library `link_name`, in a tree with the libraries `link_names`.
pub(super) fn own_headers<'a>(tree: &'a Tree, link_name: &str, link_names: &BTreeSet<&str>) -> NamedHeader<'a> {
    let is_own = |file: &&TreeFile| {
        is_header(&file.path) && repo_folder(&file.path).is_none() && !looks_private(&file.path, link_name)
    };
    let own: Vec<&TreeFile> = tree.files().iter().filter(is_own).collect();
    let in_include: NamedHeader =
        own.iter().filter_map(|file| Some((below_include(&file.path)?.to_owned(), *file))).collect();
    let all: NamedHeader = if in_include.is_empty() {
        own.into_iter().map(|file| (file.path.clone(), file)).collect()
    } else {
        in_include
    };

    let mut unclaimed = all.clone();
    unclaimed.retain(|name, _| {
        let own_claim = claim(link_name, name);
        link_names.iter().all(|other| claim(other, name) <= own_claim)
    });
    if unclaimed.is_empty() { all } else { unclaimed }
}

/// A word of the library's own name says nothing: `libgtest` has `gtest.h`.
fn looks_private(path: &str, link_name: &str) -> bool {
    let own_words = words(link_name);
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|it| it == word) && !own_words.contains(&word);
    parent(path).split('/').any(|folder| is_among(PRIVATE_FOLDERS, folder))
        || words(file_name(path)).iter().any(|word| is_among(PRIVATE_WORDS, word))
}

/// The rest of a path after its last folder that is called `include`.
fn below_include(path: &str) -> Option<&str> {
    let (_, name) = logical::splits(path).filter(|(folder, _)| file_name(folder) == "include").last()?;
    Some(name)
}

/// How strongly a library's name claims a header. `arrow/flight/api.h` belongs to `arrow_flight` and not to `arrow`,
/// and `parquet/arrow/reader.h` belongs to `parquet`.
#[derive(Default, PartialEq, PartialOrd)]
struct HeaderClaim {
    /// The number of words in the name, if the header's folders have them all.
    words: usize,
    names_top_folder: bool,
}

fn claim(link_name: &str, header: &str) -> HeaderClaim {
    let in_folders: Vec<&str> = parent(header).split('/').flat_map(words).collect();
    let in_name = words(link_name);
    if !in_name.iter().all(|word| in_folders.contains(word)) {
        return HeaderClaim::default();
    }
    HeaderClaim { words: in_name.len(), names_top_folder: in_folders.first() == in_name.first() }
}

pub(super) fn looks_like_cpp(header: &TreeFile) -> bool {
    static KEYWORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\s*(namespace|class|template|using)\b").expect("a valid pattern"));
    let bytes = std::fs::read(&header.real).unwrap_or_default();
    let is_cpp_standard =
        |operand: &Operand| matches!(operand, Operand::Angled(name) if !name.contains('.') && is_system(name));
    !header.path.ends_with(".h")
        || KEYWORD.is_match(&bytes)
        || scan(&bytes).includes.iter().any(|include| is_cpp_standard(&include.operand))
}

/// Leaves out the headers that others include. They ship all the same, and may be fragments or for another platform.
pub(super) fn outermost(headers: &NamedHeader<'_>) -> Vec<String> {
    let includes: BTreeMap<&str, Vec<&str>> =
        headers.keys().map(|name| (name.as_str(), included_by(name, headers))).collect();
    let included: BTreeSet<&str> = includes.values().flatten().copied().collect();
    let never_included = includes.keys().filter(|name| !included.contains(*name));
    let mut outermost = Vec::new();
    let mut reached = BTreeSet::new();
    // The included ones come last, which keeps one header of each cycle that nothing else reaches.
    for &root in never_included.chain(&included) {
        if !reached.contains(root) {
            outermost.push(root.to_owned());
        }
        let mut stack = vec![root];
        while let Some(name) = stack.pop() {
            if reached.insert(name) {
                stack.extend(&includes[name]);
            }
        }
    }
    outermost.sort();
    outermost
}

/// The others of `headers` that one of them includes, from its own folder or any above it.
fn included_by<'a>(name: &str, headers: &'a NamedHeader<'_>) -> Vec<&'a str> {
    let find = |spelling: &str| {
        let mut paths = logical::ancestors(name).chain([""]).filter_map(|folder| logical::join(folder, spelling));
        paths.find_map(|path| Some(headers.get_key_value(&path)?.0.as_str()))
    };
    let found = scan(&std::fs::read(&headers[name].real).unwrap_or_default());
    found.includes.iter().filter_map(|include| find(include.operand.spelling()?)).collect()
}
