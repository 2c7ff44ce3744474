//! What in the headers depends on a switch, and how gravely.

use rustc_hash::FxHashSet;

use super::conditions::Causes;
use super::influence::{Influence, Located};
use super::outline::Declaration;
use super::statement::Kind;
use super::switch::Switch;
use super::{Header, Survey};
use crate::base::finding::Place;

/// What a switch changes. The gravest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effect {
    /// The fields, bases or vtable of a type. A mismatch links, and then corrupts memory.
    Layout,
    /// The name or the signature of what the library defines.
    Symbol,
    /// Whether something that the library would define is declared.
    Presence,
    /// A typedef, a constant or a template, which the library's interface may or may not use.
    Definition,
}

pub(crate) struct Dependence<'h> {
    pub switch: Switch<'h>,
    pub effect: Effect,
    /// The type or the function, with its scope.
    subject: String,
    header: &'h Header,
    line: usize,
    /// The `#if` that tests the switch, if it is not used as a value.
    test: Option<Line<'h>>,
    /// Whether that `#if` is at the declaration itself, and not at something that it uses.
    is_direct: bool,
    /// Whether that `#if` asks for nothing else, such as a macro that consumers opt in with.
    pub is_tested_alone: bool,
}

#[derive(Clone, Copy)]
struct Line<'h> {
    header: &'h Header,
    number: usize,
}

impl Dependence<'_> {
    /// The subject without its scope.
    pub(crate) fn name(&self) -> &str {
        self.subject.rsplit("::").next().unwrap_or_default()
    }

    /// Whether the subject is of the library's own repository, and in no namespace such as `detail`.
    pub(crate) fn is_in_own_api(&self) -> bool {
        let is_internal = |scope: &str| ["aux", "detail", "details", "impl", "internal"].contains(&scope);
        self.header.is_own && !self.subject.split("::").any(is_internal)
    }

    /// Whether the library and a consumer that disagree on the switch no longer fit together.
    pub(crate) fn is_binding(&self) -> bool {
        matches!(self.effect, Effect::Layout | Effect::Symbol)
    }

    pub(crate) fn place(&self) -> Place {
        self.header.place(self.line)
    }

    pub(crate) fn place_of_test(&self) -> Option<Place> {
        self.test.map(|test| test.header.place(test.number))
    }

    /// Such as `the layout of demo::Row`.
    pub(crate) fn description(&self) -> String {
        let subject = &self.subject;
        match self.effect {
            Effect::Layout => format!("the layout of {subject}"),
            Effect::Symbol => format!("the symbol of {subject}"),
            Effect::Presence => format!("the declaration of {subject}"),
            Effect::Definition => format!("the definition of {subject}"),
        }
    }
}

pub(super) fn find<'h>(survey: &Survey<'h>, watched: &[&'h str]) -> Vec<Dependence<'h>> {
    let influence = Influence::trace(survey, watched);
    let inline_functions = influence.declarations().filter(|located| located.declaration.kind == Kind::Inline);
    let has_body: FxHashSet<&str> = inline_functions.map(|located| located.declaration.name).collect();

    let mut found = Vec::new();
    for located in influence.declarations() {
        let Some(effect) = effect_of_change(located.declaration) else { continue };
        let effect = if influence.is_stand_in(located) { Effect::Definition } else { effect };
        found.extend(dependences(survey, located, effect, &influence.on(located)));
        if located.declaration.kind == Kind::Prototype
            && effect == Effect::Symbol
            && !has_body.contains(located.declaration.name)
        {
            found.extend(dependences(survey, located, Effect::Presence, &influence.on_presence(located)));
        }
    }
    found.sort_by_key(|found| (found.effect, !found.is_direct, !found.header.is_own));
    let mut seen = FxHashSet::default();
    found.retain(|found| seen.insert((found.switch, found.subject.clone())));
    found
}

fn effect_of_change(declaration: &Declaration<'_>) -> Option<Effect> {
    match declaration.kind {
        Kind::Inline | Kind::Include => None,
        Kind::Prototype if declaration.is_template => None,
        _ if declaration.is_template => Some(Effect::Definition),
        Kind::Alias | Kind::Constant => Some(Effect::Definition),
        Kind::Virtual if declaration.cuts.is_empty() => Some(Effect::Symbol),
        Kind::Type | Kind::Field | Kind::Virtual | Kind::Packing => Some(Effect::Layout),
        Kind::Prototype | Kind::Namespace => Some(Effect::Symbol),
    }
}

fn dependences<'h>(
    survey: &Survey<'h>,
    Located { header, declaration }: Located<'_, 'h>,
    effect: Effect,
    causes: &Causes<'h>,
) -> Vec<Dependence<'h>> {
    let branches = survey.outlines[header].branches.all();
    let mut found = Vec::new();
    for (switch, origin) in &causes.0 {
        let is_direct = origin.is_some_and(|origin| {
            origin.header == header && declaration.cuts.iter().any(|cut| branches[*cut].line == origin.line)
        });
        let is_tested_alone = origin.is_some_and(|origin| {
            let tests =
                survey.outlines[origin.header].branches.all().iter().filter(|branch| branch.line == origin.line);
            tests.flat_map(|branch| &branch.test).all(|word| !["&", "|"].contains(word))
        });
        found.push(Dependence {
            switch: *switch,
            effect,
            subject: subject(declaration),
            header: &survey.headers[header],
            line: declaration.line,
            test: origin.map(|origin| Line { header: &survey.headers[origin.header], number: origin.line }),
            is_direct,
            is_tested_alone,
        });
    }
    found
}

fn subject(declaration: &Declaration<'_>) -> String {
    match declaration.kind {
        Kind::Packing => "the types after a #pragma pack".to_owned(),
        Kind::Namespace => format!("everything in {}", declaration.qualified_name()),
        Kind::Virtual if declaration.cuts.is_empty() => declaration.qualified_name(),
        Kind::Field | Kind::Virtual if declaration.scope.is_empty() => "an unnamed type".to_owned(),
        Kind::Field | Kind::Virtual => declaration.scope.join("::"),
        _ => declaration.qualified_name(),
    }
}
