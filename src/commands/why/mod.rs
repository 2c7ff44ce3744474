//! Why one header ships or one symbol is exported, or why not.

mod header;
mod symbol;

use serde::Serialize;

pub(crate) use self::header::WhyHeader;
pub(crate) use self::symbol::WhySymbol;
use crate::base::error::{Error, Result};
use crate::input::typo::nearest;
use crate::plan::Plan;

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Why {
    Header(WhyHeader),
    Symbol(WhySymbol),
}

/// `name` is taken for a header if the tree or an include knows it, and otherwise for a symbol.
pub(crate) fn why(plan: &Plan<'_>, name: &str) -> Result<Why> {
    if let Some(answer) = header::why(plan, name) {
        return Ok(Why::Header(answer));
    }
    if let Some(answer) = symbol::why(plan, name)? {
        return Ok(Why::Symbol(answer));
    }
    let fix = match nearest(name, plan.headers.placement.slots.keys().map(String::as_str)) {
        Some(near) => format!("did you mean {near}?"),
        None => "write a header as #include does, or a symbol with its namespaces, as in ns::Class::method".to_owned(),
    };
    let message =
        format!("\"{name}\" is not in the tree, and nothing includes it; nor is it a symbol of the libraries");
    Err(Error::usage(message, fix))
}
