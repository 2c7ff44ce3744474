//! Sums the differences up as two verdicts: for programs that are already built, and for sources that are compiled again.

use std::collections::BTreeSet;

use regex::Regex;
use serde::Serialize;

use super::Differences;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::input::glob::symbol_pattern;
use crate::library::is_base_system;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Compatibility {
    Compatible,
    Broken,
    /// No break was found, but the headers could not all be compared.
    Unknown,
}

#[derive(Serialize)]
pub(crate) struct Verdicts {
    pub binaries: Compatibility,
    pub sources: Compatibility,
}

/// What `--allow` leaves of the differences that break someone.
pub(super) struct Judged {
    pub verdicts: Verdicts,
    pub breaks: Vec<String>,
    /// The names of what `--allow` accepted.
    pub allowed: Vec<String>,
    /// For each `--allow` that accepted nothing.
    pub findings: Vec<Finding>,
}

/// One thing that breaks someone.
struct Break<'a> {
    name: &'a str,
    /// What it is counted as, such as `header`. Without one, it gets a line of its own.
    noun: Option<&'static str>,
    verb: &'static str,
    binaries: bool,
    sources: bool,
}

fn breaks_in(differences: &Differences) -> Vec<Break<'_>> {
    let one = |name, noun, verb, binaries, sources| Break { name, noun, verb, binaries, sources };
    let Differences { api, headers, exports, libraries, needed, facts, .. } = differences;
    let declarations = api.changes.iter().filter(|change| change.breaks);
    let mut breaks: Vec<Break<'_>> = declarations
        .map(|it| one(&it.name, Some("declaration"), "changed or removed", it.breaks_binaries, it.breaks_sources))
        .collect();
    breaks.extend(headers.removed.iter().map(|name| one(name, Some("header"), "removed", false, true)));
    // A source that is compiled again links to what the new headers declare, and the check of the new archive proves that.
    let links_again = api.is_identical();
    breaks.extend(exports.removed.iter().map(|name| one(name, Some("export"), "removed", true, links_again)));
    breaks.extend(exports.changed.iter().map(|it| one(&it.name, Some("export"), "changed", true, false)));
    breaks.extend(libraries.removed.iter().map(|name| one(name, None, "removed", true, false)));
    let further_needs = needed.added.iter().filter(|library| !is_base_system(library));
    breaks.extend(further_needs.map(|name| one(name, None, "is now needed", true, true)));
    let changed_facts = facts.iter().filter(|fact| fact.breaks);
    breaks.extend(changed_facts.map(|fact| one(&fact.name, None, "changed", fact.breaks_binaries, true)));
    breaks
}

pub(super) fn judge(differences: &Differences, allow: &[String]) -> Judged {
    let patterns: Vec<(&String, Regex)> = allow.iter().filter_map(|text| Some((text, symbol_pattern(text)?))).collect();
    let all = breaks_in(differences);
    let idle = patterns.iter().filter(|(_, pattern)| !all.iter().any(|it| is_named(it.name, pattern)));
    let findings = idle.map(|(text, _)| {
        Finding::warning(Code::NoMatch, format!("--allow {text} matches no break"))
            .fix("correct the name, or leave it out")
    });
    let findings = findings.collect();
    let (allowed, left): (Vec<Break<'_>>, Vec<Break<'_>>) =
        all.into_iter().partition(|it| patterns.iter().any(|(_, pattern)| is_named(it.name, pattern)));

    let verdict = |is_broken: bool| match (is_broken, differences.api.is_whole()) {
        (true, _) => Compatibility::Broken,
        (false, true) => Compatibility::Compatible,
        (false, false) => Compatibility::Unknown,
    };
    let verdicts = Verdicts {
        binaries: verdict(left.iter().any(|it| it.binaries)),
        sources: verdict(left.iter().any(|it| it.sources)),
    };
    let allowed: BTreeSet<String> = allowed.iter().map(|it| it.name.to_owned()).collect();
    Judged { verdicts, breaks: summed_up(&left), allowed: Vec::from_iter(allowed), findings }
}

/// A name may be given without its parameters, its symbol version and its outer scopes.
fn is_named(name: &str, pattern: &Regex) -> bool {
    let bare = name.split(['(', '@']).next().unwrap_or(name).replace("[abi:cxx11]", "");
    let inner = bare.match_indices("::").map(|(at, _)| &bare[at + 2..]);
    [name, &bare].into_iter().chain(inner).any(|spelling| pattern.is_match(spelling))
}

/// Such as `2 headers removed`.
fn summed_up(breaks: &[Break<'_>]) -> Vec<String> {
    let line = |group: &[Break<'_>]| {
        let names: BTreeSet<&str> = group.iter().map(|it| it.name).collect();
        let Break { name, noun, verb, .. } = group[0];
        format!("{} {verb}", noun.map_or_else(|| name.to_owned(), |noun| count(names.len(), noun)))
    };
    breaks.chunk_by(|a, b| a.noun.is_some() && (a.noun, a.verb) == (b.noun, b.verb)).map(line).collect()
}
