//! Finds what the headers define without `inline`. Two sources that include them would not link together.
//!
//! The judge is the object that the compiler made of the headers, since libclang cannot tell an inline variable.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::reading::with_text;
use crate::base::finding::{Code, Finding, Place};
use crate::base::text::count;
use crate::library::mangling::demangle;
use crate::library::objects;

/// For the object of a source that only includes the public headers. `places` tells where they define each symbol.
pub(crate) fn multiple_definition(
    object: &Path,
    places: Option<&BTreeMap<String, Place>>,
    include: &Path,
) -> Option<Finding> {
    let symbols = sole_definitions(object);
    let place_of = |symbol: &String| places?.get(symbol);
    let described = symbols.iter().map(|symbol| match (demangle(symbol), place_of(symbol)) {
        (name, Some(place)) => (format!("{}:{}: {name}", place.file, place.line), name),
        (name, None) => (name.clone(), name),
    });
    let fix = "mark each as `inline` or `static`, or declare it in the header and define it in the library";
    let first_place = symbols.iter().find_map(place_of).map(|place| with_text(place.clone(), include));
    Some(finding("source", described.collect())?.at(first_place).fix(fix))
}

/// For the object of a C source that includes the headers with C guards. In C, even a `const` variable is a definition.
pub(super) fn in_c_alone(object: &Path) -> Option<Finding> {
    let fix = "mark each as `static`, or declare it in the header and define it in the library";
    let described = sole_definitions(object).into_iter().map(|name| (name.clone(), name));
    Some(finding("C source", described.collect())?.fix(fix))
}

/// Each line of `described` comes with its symbol's name. A constructor has several symbols and one name.
fn finding(source: &str, described: BTreeMap<String, String>) -> Option<Finding> {
    if described.is_empty() {
        return None;
    }
    let symbols = count(described.len(), "symbol");
    let message =
        format!("the public headers define {symbols} in each {source} that includes them, so two do not link together");
    let subjects = described.into_iter().map(|(line, name)| (name, line));
    Some(Finding::warning(Code::MultipleDefinition, message).listing(subjects.collect()))
}

/// The symbols that no other object of the same program may define.
fn sole_definitions(object: &Path) -> BTreeSet<String> {
    // The bitcode of -flto tells nothing.
    let objects = objects::read(object).unwrap_or_default();
    let mut names = BTreeSet::new();
    for object in &objects {
        let sole = object.defined.iter().filter(|symbol| symbol.is_sole).map(|symbol| object.plain_name(&symbol.name));
        // Names with two underscores are the compiler's own.
        let of_headers = sole.filter(|name| *name != "main" && !name.starts_with("__"));
        names.extend(of_headers.map(str::to_owned));
    }
    names
}
