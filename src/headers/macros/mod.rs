//! Works out from the text alone what a computed include, such as `#include IMPL`, can name.
//!
//! No `#if` is evaluated, so a macro may have several definitions at once. Each gives an *alternative* of the include,
//! and every alternative ships. This file keeps the definitions, `list` splits text, `body` applies one definition,
//! and `expand` is the preprocessor's expansion with a set of results in place of one. Where that set grows too
//! large, `mentions` takes over.

mod body;
mod expand;
mod list;
mod mentions;

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use self::body::Body;
use self::expand::Expander;
use self::list::Spelling;
use super::graph::NodeId;
use super::scan::{Define, Operand};

/// The most definitions that one macro may have, and the most alternatives that one include may have.
const MAX_ALTERNATIVES: usize = 1024;

#[derive(Default)]
pub(super) struct Macros {
    by_name: FxHashMap<String, Vec<MacroDefinition>>,
}

pub(super) struct MacroDefinition {
    pub define: Define,
    /// The header that has it, unless a flag or a consumer's source does.
    pub node: Option<NodeId>,
    /// Few definitions are ever expanded, so each is parsed only then.
    body: OnceCell<Body>,
}

impl MacroDefinition {
    fn new(define: Define, node: Option<NodeId>) -> Self {
        Self { define, node, body: OnceCell::new() }
    }

    fn unconditional(text: String) -> Self {
        Self::new(Define { text, conditional: false, line: 0 }, None)
    }

    fn takes_arguments(&self) -> bool {
        self.define.rest().starts_with('(')
    }

    fn body(&self) -> &Body {
        self.body.get_or_init(|| Body::parse(self.define.rest()))
    }
}

#[derive(Default)]
pub(super) struct Expansion {
    /// The alternatives that are header names.
    pub operands: Vec<Operand>,
    /// Whether the text leaves only one alternative, under no condition.
    pub is_certain: bool,
    /// Whether some alternative is no header name, as when one of its macros is defined outside the tree.
    pub has_unreadable: bool,
    /// Whether alternatives were dropped, since there were too many or they grew too long.
    pub is_cut_short: bool,
    /// Every word that was looked up. A new definition of one of them can change the result.
    pub consulted: FxHashSet<Spelling>,
}

impl Macros {
    /// The macros that a compiler's `-D` flags define.
    pub(super) fn of_flags(flags: &[String]) -> Self {
        let mut macros = Self::default();
        let mut flags = flags.iter().map(String::as_str);
        while let Some(flag) = flags.next() {
            let argument = if flag == "-D" { flags.next() } else { flag.strip_prefix("-D") };
            let Some(argument) = argument else { continue };
            let (name, value) = argument.split_once('=').unwrap_or((argument, "1"));
            macros.add(Define { text: format!("{name} {value}"), conditional: false, line: 0 }, None);
        }
        macros
    }

    /// Says whether the definition is a new one.
    pub(super) fn add(&mut self, define: Define, node: Option<NodeId>) -> bool {
        let known = self.by_name.entry(define.name().to_owned()).or_default();
        let is_same =
            |old: &MacroDefinition| old.define.text == define.text && old.define.conditional == define.conditional;
        // The one past the limit is kept, so that an expansion can tell that the limit was passed.
        let is_new = known.len() <= MAX_ALTERNATIVES && !known.iter().any(is_same);
        if is_new {
            known.push(MacroDefinition::new(define, node));
        }
        is_new
    }

    pub(super) fn definitions(&self, name: &str) -> &[MacroDefinition] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// `just_defined` holds the definitions that are sure to be in force, the latest first. They hide all others.
    pub(super) fn expand(&self, text: &str, just_defined: &[String]) -> Expansion {
        let in_force: Vec<MacroDefinition> = just_defined.iter().cloned().map(MacroDefinition::unconditional).collect();
        let expansion = Expander::run(self, &in_force, text);
        if !expansion.is_cut_short {
            return expansion;
        }
        let mentioned = self.mentioned_by(text);
        Expansion { operands: [expansion.operands, mentioned.operands].concat(), ..mentioned }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(defines: &[&str], text: &str) -> Expansion {
        let mut macros = Macros::default();
        for text in defines {
            macros.add(Define { text: text.to_string(), conditional: false, line: 1 }, None);
        }
        macros.expand(text, &[])
    }

    fn names(defines: &[&str], text: &str) -> String {
        let operands = expand(defines, text).operands;
        operands.iter().filter_map(Operand::spelling).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn every_definition_gives_an_alternative() {
        let defines = ["S(x) #x", "X(x) S(x)", "CAT(a, b) a##b", "OS mac", "OS win", "H X(os/OS/CAT(im, pl).h)"];
        assert_eq!(names(&defines, "H"), "os/mac/impl.h os/win/impl.h");
        assert_eq!(expand(&["IN(f) <dir/f>"], "IN(a.h)").operands, [Operand::Angled("dir/a.h".into())]);
        assert_eq!(names(&["H \"plain.h\"", "H(x) #x", "H2 H(called.h)"], "H2"), "plain.h called.h");
    }

    #[test]
    fn variadic_macros_expand() {
        assert_eq!(names(&["Q(...) #__VA_ARGS__"], "Q(a,b.h)"), "a,b.h");
        assert_eq!(names(&["Q(first, rest...) #rest"], "Q(a, b.h)"), "b.h");
        assert_eq!(names(&["IN(f, ...) <__VA_OPT__(__VA_ARGS__/)f>", "H IN(a.h)", "H IN(a.h, d)"], "H"), "a.h d/a.h");
        assert_eq!(names(&["IN(f, ...) <f ## __VA_OPT__(_v2).h>", "H IN(a)", "H IN(a, 1)"], "H"), "a.h a_v2.h");
    }

    #[test]
    fn a_result_takes_the_arguments_that_follow_it() {
        let defines = ["CAT(a, b) a##b", "PICK_1(a, b) b", "ALIAS PICK_1"];
        assert_eq!(names(&defines, "CAT(PICK_, 1)(<a.h>, <b.h>)"), "b.h");
        assert_eq!(names(&defines, "ALIAS(<a.h>, <b.h>)"), "b.h");
        assert_eq!(names(&["JOIN(a, b) <d/a##b.h>"], "JOIN(, x)"), "d/x.h");
    }

    #[test]
    fn runaway_macros_end_and_hide_no_other_alternative() {
        assert_eq!(names(&["A B", "B A"], "A"), "");
        let mut defines: Vec<String> = (0..60).map(|n| format!("M{n} M{0} M{0}", n + 1)).collect();
        defines.push("M0 <plain.h>".to_owned());
        let expansion = expand(&defines.iter().map(String::as_str).collect::<Vec<_>>(), "M0");
        assert!(expansion.is_cut_short);
        assert!(expansion.operands.contains(&Operand::Angled("plain.h".into())));
    }
}
