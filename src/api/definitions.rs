//! Finds what the headers define without `inline`. Two sources that include them would not link together.
//!
//! The judge is the object that the compiler made of the headers, since libclang cannot tell an inline variable.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::reading::with_text;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding, Place};
use crate::base::text::count;
use crate::library::mangling::demangle;
use crate::library::objects;

/// Where the headers define each symbol, as far as that is known.
pub(crate) struct Places<'a> {
    pub by_symbol: &'a BTreeMap<String, Place>,
    pub include: &'a Path,
}

/// For the object of a source that only includes the public headers.
pub(crate) fn multiple_definition(object: &Path, places: Option<Places<'_>>) -> Result<Option<Finding>> {
    let symbols = sole_definitions(object);
    let place_of = |symbol: &String| places.as_ref()?.by_symbol.get(symbol);
    let described = symbols.iter().map(|symbol| match (demangle(symbol), place_of(symbol)) {
        (name, Some(place)) => (format!("{}:{}: {name}", place.file, place.line), name),
        (name, None) => (name.clone(), name),
    });
    let fix = "mark each as `inline` or `static`, or declare it in the header and define it in the library";
    let Some(finding) = finding("source", described.collect()) else { return Ok(None) };
    let first_place = symbols.iter().find_map(place_of).zip(places.as_ref());
    Ok(Some(finding.at(first_place.map(|(place, places)| with_text(place.clone(), places.include))).fix(fix)))
}

/// For the object of a C source that includes the headers with C guards. In C, even a `const` variable is a definition.
pub(super) fn in_c_alone(object: &Path) -> Result<Option<Finding>> {
    let fix = "mark each as `static`, or declare it in the header and define it in the library";
    let described = sole_definitions(object).into_iter().map(|name| (name.clone(), name));
    Ok(finding("C source", described.collect()).map(|finding| finding.fix(fix)))
}

/// Each line of `described` comes with its symbol's name. A constructor has several symbols and one name.
fn finding(source: &str, described: BTreeMap<String, String>) -> Option<Finding> {
    if described.is_empty() {
        return None;
    }
    let symbols = count(described.len(), "symbol");
    let message =
        format!("the public headers define {symbols} in each {source} that includes them, so two do not link together");
    let lines: Vec<String> = described.keys().cloned().collect();
    let subjects = described.into_iter().map(|(line, name)| (name, line));
    Some(
        Finding::warning(Code::MultipleDefinition, message)
            .about_noted(subjects)
            .some_notes(lines.clone())
            .all_notes(lines),
    )
}

/// The symbols that no other object of the same program may define.
fn sole_definitions(object: &Path) -> BTreeSet<String> {
    // The bitcode of -flto tells nothing.
    let objects = objects::read(object).unwrap_or_default();
    let mut names = BTreeSet::new();
    for object in &objects {
        let sole = object.defined.iter().filter(|symbol| symbol.is_sole).map(|symbol| object.plain_name(&symbol.name));
        // Names with two underscores are the compiler's own.
        let of_headers =
            sole.filter(|name| *name != "main" && !name.starts_with("sdkpack_") && !name.starts_with("__"));
        names.extend(of_headers.map(str::to_owned));
    }
    names
}
