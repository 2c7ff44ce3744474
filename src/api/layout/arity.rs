//! How many arguments a template or a macro takes, which is all that is compared of its signature.

use super::compare::{Aspect, Difference};
use crate::tools::libclang::{Cursor, Kind};

#[derive(Clone, Copy)]
pub(super) struct Arity {
    /// The parameters that have no default.
    pub required: usize,
    /// `None` with a pack or an ellipsis.
    pub most: Option<usize>,
}

impl Arity {
    /// Of a function's parameters, or else of a template's. `None` for a partial specialization, and for any other name.
    pub(super) fn of(declaration: Cursor<'_>) -> Option<Self> {
        let kind = match declaration.kind() {
            Kind::FunctionTemplate | Kind::Method => Kind::Parameter,
            Kind::ClassTemplate | Kind::Alias if declaration.template().is_none() => Kind::TemplateParameter,
            _ => return None,
        };
        let parameters = declaration.children().into_iter().filter(|child| child.kind() == kind);
        let texts: Vec<String> = parameters.map(Cursor::printed).collect();
        let is_pack = |text: &String| text.contains("...");
        let required = texts.iter().filter(|text| !is_pack(text) && !text.contains(" = ")).count();
        let most = (!texts.iter().any(is_pack)).then_some(texts.len());
        (kind == Kind::Parameter || !texts.is_empty()).then_some(Self { required, most })
    }

    fn takes(self, count: usize) -> bool {
        self.required <= count && self.most.is_none_or(|most| count <= most)
    }
}

/// The lowest number of arguments that some `old` form took and no `new` one takes.
pub(super) fn difference(old: &[Arity], new: &[Arity]) -> Option<Difference> {
    let counts = old.iter().flat_map(|arity| arity.required..=arity.most.unwrap_or(arity.required + 1));
    let lost = counts.filter(|count| !new.iter().any(|arity| arity.takes(*count))).min()?;
    let arguments = crate::base::text::count(lost, "argument");
    Some(Difference::for_sources(Aspect::Template, format!("no longer takes {arguments}")))
}
