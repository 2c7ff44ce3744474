//! Which library has a symbol, and which header keeps it when the library is fitted.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::error::Result;
use crate::fit::{ExportReason, Reach};
use crate::format::Role;
use crate::headers::{Headers, IncludeStep};
use crate::input::glob::symbol_pattern;
use crate::library::mangling::{demangle, nested_name, spellings};
use crate::library::{Bundled, SymbolSet};
use crate::plan::Plan;

const MAX_MATCHES: usize = 20;
/// A mangled name abbreviates these, or writes them in a code of its own.
const UNSPELLED: [&str; 14] = [
    "std",
    "allocator",
    "basic_string",
    "string",
    "istream",
    "ostream",
    "iostream",
    "vtable",
    "typeinfo",
    "name",
    "for",
    "guard",
    "variable",
    "thunk",
];

#[derive(Serialize)]
pub(crate) struct WhySymbol {
    pub symbol: String,
    /// Whether the main library is fitted. If not, `kept` and `reason` say what fitting would do.
    pub fitted: bool,
    /// An overloaded name or a glob has several.
    pub matches: Vec<SymbolMatch>,
    /// How many further matches are not listed.
    pub more: usize,
}

#[derive(Serialize)]
pub(crate) struct SymbolMatch {
    pub name: String,
    pub demangled: String,
    /// The file that defines it, unless fitting has dropped it.
    pub library: Option<String>,
    pub exported: bool,
    pub kept: bool,
    pub reason: String,
    /// The header that keeps it, below include/, and how a public header reaches that one.
    pub header: Option<String>,
    pub chain: Vec<IncludeStep>,
}

/// Where a symbol is defined.
#[derive(Clone, Copy)]
struct FoundDefinition<'a> {
    member: &'a Bundled,
    exported: bool,
}

/// `query` is a glob over plain or demangled names, as in `library.keep-exports`. It may leave out the outer scopes.
pub(super) fn why(plan: &Plan<'_>, query: &str) -> Result<Option<WhySymbol>> {
    let mut found = find(plan, query)?;
    if found.is_empty() {
        found = find(plan, &format!("*::{query}"))?;
    }
    // Fitting leaves no trace of what it drops, so the name alone must answer.
    if found.is_empty()
        && plan.is_fitted
        && let Some(name) = likely_symbol(query)
    {
        found.insert(name, None);
    }
    if found.is_empty() {
        return Ok(None);
    }
    let reach = plan.reach()?;
    let more = found.len().saturating_sub(MAX_MATCHES);
    let listed = found.into_iter().take(MAX_MATCHES);
    let matches = listed.map(|(name, definition)| explain(plan, &reach, name, definition)).collect();
    Ok(Some(WhySymbol { symbol: query.to_owned(), fitted: plan.is_fitted, matches, more }))
}

/// The symbols that match, by name. Hidden ones count only if no export does.
fn find<'a>(plan: &'a Plan<'_>, query: &str) -> Result<BTreeMap<String, Option<FoundDefinition<'a>>>> {
    let mut found = BTreeMap::new();
    let Some(pattern) = symbol_pattern(query) else { return Ok(found) };
    let telling_word = telling_word(query);
    let is_match = |name: &str| name.contains(telling_word) && spellings(name).iter().any(|it| pattern.is_match(it));
    for (set, exported) in [(SymbolSet::Dynamic, true), (SymbolSet::Hidden, false)] {
        for member in &plan.bundle.members {
            member.library.each_symbol_in(set, |symbol| {
                if symbol.defined && is_match(symbol.name) {
                    found.entry(symbol.name.to_owned()).or_insert(Some(FoundDefinition { member, exported }));
                }
            })?;
        }
        if !found.is_empty() {
            break;
        }
    }
    Ok(found)
}

/// A word that every matching mangled name holds. It saves demangling all the others.
fn telling_word(query: &str) -> &str {
    let path = query.split(['(', '<']).next().unwrap_or_default();
    let before_operator = path.split("operator").next().unwrap_or_default();
    let scoped_name = before_operator.rsplit(' ').next().unwrap_or_default();
    let words = scoped_name.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| !UNSPELLED.contains(word)).max_by_key(|word| word.len()).unwrap_or_default()
}

/// The symbol of a function that is called `query`, if that is a plain or a scoped name.
fn likely_symbol(query: &str) -> Option<String> {
    let parts: Vec<&str> = query.split('(').next()?.split("::").collect();
    let is_identifier = |part: &&str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !parts.iter().all(is_identifier) {
        return None;
    }
    if let [plain] = parts[..] {
        return Some(plain.to_owned());
    }
    Some(nested_name(&parts))
}

fn explain(plan: &Plan<'_>, reach: &Reach, name: String, definition: Option<FoundDefinition<'_>>) -> SymbolMatch {
    let verdict = reach.why(&name);
    let is_in_other_library =
        definition.is_some_and(|definition| definition.member.role != Role::Main) && !plan.is_fitted_in_place();
    let header = if let ExportReason::Header(header) = &verdict { Some(header.clone()) } else { None };
    let Headers { graph, arrivals, placement, .. } = &plan.headers;
    let arrival = header.as_ref().and_then(|header| arrivals[placement.slots.get(header)?.node]);
    let exported = definition.is_some_and(|definition| definition.exported);
    let is_reached = !matches!(verdict, ExportReason::Unreached(_));
    let is_kept_for_its_own_library =
        definition.is_some_and(|definition| verdict == ExportReason::Sibling(definition.member.file.clone()));
    let reason = match &header {
        Some(header) if !exported => format!("{header} has its name, but the build does not export it"),
        None if is_in_other_library => "that library ships as it was built".to_owned(),
        None if is_kept_for_its_own_library => "kept for the code that needs or opens that library".to_owned(),
        _ => verdict.to_string(),
    };
    SymbolMatch {
        demangled: demangle(&name),
        name,
        library: definition.map(|definition| definition.member.file.clone()),
        exported,
        kept: exported && (is_reached || is_in_other_library),
        reason,
        header,
        chain: graph.chain(&plan.tree, arrivals, arrival),
    }
}
