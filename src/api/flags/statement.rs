//! Tells from its words what one statement declares. Macros are not expanded, so this goes by how C++ is written.

use std::ops::Range;

use super::lexer::is_word;
use super::source::{INCLUDE, PRAGMA_PACK};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Namespace,
    /// The head of a class, a union or an enum, with its bases.
    Type,
    /// A `typedef` or a `using`.
    Alias,
    /// A constant or an enumerator.
    Constant,
    /// Also an enumerator that the next one counts on from.
    Field,
    /// A method that takes a new place in the vtable.
    Virtual,
    /// A function or a variable that is defined elsewhere.
    Prototype,
    /// A function with a body, or one that promises to have one.
    Inline,
    Packing,
    Include,
}

/// What a statement declares.
pub(super) struct Declared<'h> {
    pub kind: Kind,
    pub name: &'h str,
}

/// Whether a word changes neither a layout nor a symbol.
fn is_idle_word(word: &str) -> bool {
    matches!(word, "explicit" | "mutable" | "register" | "typename" | "__extension__")
        || matches!(word, "restrict" | "__restrict" | "__restrict__")
        || matches!(word, "constexpr" | "consteval" | "constinit")
        || matches!(word, "inline" | "__inline" | "__inline__" | "__forceinline")
}

/// The same, with the parentheses that follow it.
fn is_idle_call(word: &str) -> bool {
    matches!(word, "__attribute__" | "__attribute" | "__declspec" | "noexcept" | "throw" | "_Pragma" | "__pragma")
}

/// These attributes are not idle.
const LAYOUT_ATTRIBUTES: [&str; 6] = ["aligned", "align", "packed", "abi_tag", "vector_size", "no_unique_address"];
/// Parentheses follow these, but they name no function.
const NOT_FUNCTIONS: [&str; 9] =
    ["alignas", "_Alignas", "decltype", "sizeof", "alignof", "typeof", "__typeof__", "_Atomic", "__attribute__"];

/// The index just after the bracket that closes the one at `open`.
pub(super) fn after_group(words: &[&str], open: usize) -> usize {
    let opening = words[open];
    let closing = match opening {
        "(" => ")",
        "[" => "]",
        "<" => ">",
        _ => "}",
    };
    let mut depth = 0;
    for (index, word) in words.iter().enumerate().skip(open) {
        if *word == opening {
            depth += 1;
        } else if *word == closing {
            depth -= 1;
            if depth == 0 {
                return index + 1;
            }
        }
    }
    words.len()
}

/// The indexes of the words that can bear on a layout or a symbol.
pub(super) fn significant(words: &[&str]) -> Vec<usize> {
    let mut kept = Vec::with_capacity(words.len());
    let mut index = 0;
    while index < words.len() {
        match idle_span(words, index) {
            Some(span) => index = span.end,
            None => {
                kept.push(index);
                index += 1;
            }
        }
    }
    kept
}

fn idle_span(words: &[&str], start: usize) -> Option<Range<usize>> {
    let end = match words[start..] {
        ["[", "[", ..] => after_group(words, start),
        [call, "(", ..] if is_idle_call(call) => after_group(words, start + 1),
        [word, ..] if word.len() > 1 && (is_idle_word(word) || is_idle_call(word)) => start + 1,
        _ => return None,
    };
    let changes_layout = words[start..end].iter().any(|word| LAYOUT_ATTRIBUTES.contains(&word.trim_matches('_')));
    (!changes_layout).then_some(start..end)
}

/// Such as `DEMO_EXPORT`.
pub(super) fn looks_like_macro(word: &str) -> bool {
    word.contains('_') && is_word(word) && !word.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// The words outside all brackets. An opening bracket stands for its whole group, and a macro's call is left out.
pub(super) fn outermost<'h>(words: &[&'h str]) -> Vec<&'h str> {
    let mut outer = Vec::new();
    let mut index = 0;
    while let Some(&word) = words.get(index) {
        index = match words[index..] {
            ["operator", ..] => {
                outer.extend(["operator", "("]);
                let parameters = words.iter().skip(index + 2).position(|word| *word == "(");
                parameters.map_or(words.len(), |offset| after_group(words, index + 2 + offset))
            }
            [call, "(", ..] if looks_like_macro(call) || NOT_FUNCTIONS.contains(&call) => after_group(words, index + 1),
            // A pointer to a function, which is data: only its name is kept.
            ["(", "*" | "&", ..]
                if words.get(after_group(words, index)).is_some_and(|next| ["(", "["].contains(next)) =>
            {
                let end = after_group(words, index);
                outer.extend(words[index..end].iter().rfind(|word| is_word(word)));
                after_group(words, end)
            }
            ["(" | "[" | "{" | "<", ..] => {
                outer.push(word);
                after_group(words, index)
            }
            _ => {
                outer.push(word);
                index + 1
            }
        };
    }
    outer
}

/// The name of the function that the outermost words declare, if they declare one.
pub(super) fn function_name<'h>(outer: &[&'h str]) -> Option<&'h str> {
    let end = outer.iter().position(|word| ["(", "="].contains(word))?;
    if outer[end] == "=" { None } else { last_name(&outer[..end]) }
}

/// The name of the class, union or enum whose body follows the outermost words. It is empty if there is none.
pub(super) fn type_name<'h>(outer: &[&'h str]) -> Option<&'h str> {
    let keyword = outer.iter().rposition(|word| ["class", "struct", "union", "enum"].contains(word))?;
    let head = &outer[keyword + 1..];
    if head.iter().any(|word| ["(", "="].contains(word)) {
        return None;
    }
    let before_bases = head.split(|word| *word == ":").next().unwrap_or_default();
    let before_final = before_bases.strip_suffix(&["final"]).unwrap_or(before_bases);
    Some(last_name(before_final).unwrap_or_default())
}

/// The last word, where one that is no macro is preferred.
pub(super) fn last_name<'h>(words: &[&'h str]) -> Option<&'h str> {
    let mut names = words.iter().copied().filter(|word| is_word(word));
    names.clone().rfind(|word| !looks_like_macro(word)).or(names.next_back())
}

/// Reads a statement that ends in `;`. `all_words` still has the idle ones.
pub(super) fn declared<'h>(outer: &[&'h str], all_words: &[&'h str], is_in_class: bool) -> Option<Declared<'h>> {
    let has = |word: &str| outer.contains(&word);
    let is_inline = all_words.iter().any(|word| ["inline", "constexpr", "consteval"].contains(word));
    let declarator = outer.split(|word| ["=", "{", "[", ":"].contains(word)).next().unwrap_or_default();
    let function = function_name(outer);
    let kind = match outer {
        [.., PRAGMA_PACK] => Kind::Packing,
        [.., INCLUDE] if is_in_class => Kind::Field,
        [.., INCLUDE] => Kind::Include,
        ["class" | "struct" | "union" | "enum", _] | ["enum", "class", ..] => return None,
        [.., "class" | "struct", _] if has("template") => return None,
        _ if has("friend") || has("static_assert") || has("_Static_assert") || has("namespace") => return None,
        _ if has("typedef") || has("using") => Kind::Alias,
        _ if function.is_some() && has("virtual") && !has("override") => Kind::Virtual,
        [.., "=", "default" | "delete"] => Kind::Inline,
        _ if function.is_some() && (is_inline || (has("static") && !is_in_class)) => Kind::Inline,
        _ if function.is_some() => Kind::Prototype,
        _ if is_in_class && !has("static") => Kind::Field,
        _ if has("=") || has("{") => Kind::Constant,
        _ if has("extern") || is_in_class => Kind::Prototype,
        _ => return None,
    };
    Some(Declared { kind, name: function.or(last_name(declarator)).unwrap_or_default() })
}
