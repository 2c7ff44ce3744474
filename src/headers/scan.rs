//! What a header's directives say, in every `#if` branch.

use memchr::memmem;

use super::lexer::{directives, is_word_byte};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Quoted(String),
    Angled(String),
    /// Macros that must expand to one of the others.
    Computed(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Include {
    pub operand: Operand,
    /// `#include_next` or `__has_include_next`.
    pub next: bool,
    /// `__has_include`: only a question.
    pub probe: bool,
    /// Under a condition other than the include guard.
    pub conditional: bool,
    /// Under no condition but `#ifdef __cplusplus`.
    pub always_in_cplusplus: bool,
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Define {
    /// All that follows `#define`.
    pub text: String,
    pub conditional: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Scan {
    pub includes: Vec<Include>,
    pub defines: Vec<Define>,
    pub pragma_once: bool,
}

pub(crate) fn scan(bytes: &[u8]) -> Scan {
    let mut scan = interpret(&directives(bytes));
    scan.pragma_once |= memmem::find(bytes, b"_Pragma(\"once\")").is_some();
    scan
}

/// Splits off the identifier at the start, after any blanks.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.bytes().take_while(|byte| is_word_byte(*byte)).count())
}

pub(super) fn operand(text: &str) -> Option<Operand> {
    let text = text.trim();
    let between =
        |close: char| text[1..].split_once(close).map(|(name, _)| name.to_owned()).filter(|name| !name.is_empty());
    match text.as_bytes().first()? {
        b'"' => between('"').map(Operand::Quoted),
        b'<' => between('>').map(Operand::Angled),
        _ => Some(Operand::Computed(text.to_owned())),
    }
}

/// The index of the directive that opens the include guard: the first condition, if it is
/// `#ifndef X` and either defines X at once as a mere mark, or holds the rest of the file and defines X.
fn find_guard(directives: &[(usize, String)]) -> Option<usize> {
    let words = |index: usize| first_word(&directives[index].1);
    let open = (0..directives.len()).find(|index| words(*index).0.starts_with("if"))?;
    let name = match words(open) {
        ("ifndef", rest) => first_word(rest).0,
        ("if", rest) => {
            let ("defined", rest) = first_word(rest.trim_start().strip_prefix('!')?) else { return None };
            let (name, rest) = first_word(rest.trim_start().trim_start_matches('('));
            rest.trim().trim_start_matches(')').is_empty().then_some(name)?
        }
        _ => return None,
    };
    let (mut depth, mut defined) = (0, false);
    for index in open..directives.len() {
        match words(index) {
            ("if" | "ifdef" | "ifndef", _) => depth += 1,
            ("endif", _) if depth == 1 => return (defined && index + 1 == directives.len()).then_some(open),
            ("endif", _) => depth -= 1,
            ("define", rest) if depth == 1 && first_word(rest).0 == name => {
                if index == open + 1 && matches!(first_word(rest).1.trim(), "" | "1") {
                    return Some(open);
                }
                defined = true;
            }
            _ => {}
        }
    }
    None
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Branch {
    Guard,
    Cplusplus,
    Other,
}

/// The open branches, and how many there are of each kind.
#[derive(Default)]
struct Nesting {
    open: Vec<Branch>,
    counts: [usize; 3],
}

impl Nesting {
    fn enter(&mut self, branch: Branch) {
        self.open.push(branch);
        self.counts[branch as usize] += 1;
    }

    fn leave(&mut self) {
        self.open.pop().inspect(|branch| self.counts[*branch as usize] -= 1);
    }

    fn has(&self, branch: Branch) -> bool {
        self.counts[branch as usize] > 0
    }
}

fn tests_for_cplusplus(directive: &str) -> bool {
    let bare = || directive.replace([' ', '\t', '(', ')'], "");
    directive.contains("__cplusplus")
        && matches!(&*bare(), "ifdef__cplusplus" | "ifdefined__cplusplus" | "if__cplusplus")
}

fn interpret(directives: &[(usize, String)]) -> Scan {
    let guard = find_guard(directives);
    let (mut scan, mut nesting) = (Scan::default(), Nesting::default());
    for (index, (line, text)) in directives.iter().enumerate() {
        let (name, rest) = first_word(text);
        let always_in_cplusplus = !nesting.has(Branch::Other);
        let conditional = !always_in_cplusplus || nesting.has(Branch::Cplusplus);
        match name {
            "if" | "ifdef" | "ifndef" if guard == Some(index) => nesting.enter(Branch::Guard),
            "if" | "ifdef" if tests_for_cplusplus(text) => nesting.enter(Branch::Cplusplus),
            "if" | "ifdef" | "ifndef" => nesting.enter(Branch::Other),
            "else" | "elif" | "elifdef" | "elifndef" => {
                nesting.leave();
                nesting.enter(Branch::Other);
            }
            "endif" => nesting.leave(),
            "include" | "include_next" | "import" => {
                let (next, line) = (name == "include_next", *line);
                let include = |operand| Include { operand, next, probe: false, conditional, always_in_cplusplus, line };
                scan.includes.extend(operand(rest).map(include));
            }
            "define" => scan.defines.push(Define { text: rest.to_owned(), conditional }),
            "pragma" => scan.pragma_once |= first_word(rest).0 == "once",
            _ => {}
        }
        if matches!(name, "if" | "elif" | "define") {
            scan.includes.extend(
                probes(rest, *line).filter(|probe| name != "define" || !matches!(probe.operand, Operand::Computed(_))),
            );
        }
    }
    scan
}

fn probes(text: &str, line: usize) -> impl Iterator<Item = Include> {
    text.split("__has_include").skip(1).filter_map(move |after| {
        let (suffix, rest) = first_word(after);
        let inside = rest.trim_start().strip_prefix('(').filter(|_| matches!(suffix, "" | "_next"))?;
        let mut depth = 1;
        let close = inside.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            depth == 0
        })?;
        Some(Include {
            operand: operand(&inside[..close])?,
            next: !suffix.is_empty(),
            probe: true,
            conditional: true,
            always_in_cplusplus: false,
            line,
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each include as `line:name`, with `?` after a conditional one.
    fn found(text: impl AsRef<[u8]>) -> String {
        let shown = |include: Include| {
            let (Operand::Quoted(name) | Operand::Angled(name) | Operand::Computed(name)) = include.operand;
            format!("{}:{name}{}", include.line, if include.conditional { "?" } else { "" })
        };
        scan(text.as_ref()).includes.into_iter().map(shown).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn comments_and_literals_hide_directives() {
        assert_eq!(found("/*\n#include <a>\n*/ #include <b>\n// \\\n#include <c>\n"), "3:b");
        assert_eq!(found("auto s = R\"x(\n#include <a>\n)\"\n)x\";\n#include <b>"), "5:b");
        assert_eq!(found("char* s = \"/*\";\n#include <a>\nchar q = '\"'; /*\n#include <b>\n*/"), "2:a");
        assert_eq!(found("int n = 1'000; /*\n#include <a>\n*/\n#include <b>"), "4:b");
        assert_eq!(found("#if 0\ndon't\n#endif\n#include <a>\nint x; #include <b>\n/*/\n#include <c>"), "4:a");
    }

    #[test]
    fn directives_take_every_legal_form() {
        assert_eq!(
            found("#/**/inc\\\nlude/**/<a//b.h>\n%:include\"it's.h\"// c\n  #  import <d>"),
            "1:a//b.h 3:it's.h 4:d"
        );
        assert_eq!(found(b"\xef\xbb\xbf#include <a>\r\n// caf\xe9\r#include \\\r\n <b>\r\n"), "1:a 3:b");
        assert_eq!(
            found("#if __has_include(<a>) && __has_include_next (\"b\")\n#include X(y)\n#endif"),
            "1:a? 1:b? 2:X(y)?"
        );
    }

    #[test]
    fn only_the_guard_is_no_condition() {
        assert_eq!(
            found("#ifndef G\n#define G\n#include <a>\n#if X\n#include <b>\n#endif\n#include <c>\n#endif"),
            "3:a 5:b? 7:c"
        );
        assert_eq!(found("#if !defined(G)\n#include <a>\n#define G\n#endif"), "2:a");
        assert_eq!(found("#ifndef G\n#define G\n#else\n#include <a>\n#endif\n#include <b>"), "4:a? 6:b");
        assert_eq!(found("#ifndef NO_X\n#include <a>\n#endif"), "2:a?");
        assert_eq!(found("#ifndef PI\n#define PI 3\n#include <a>\n#endif\n#include <b>"), "3:a? 5:b");
    }
}
