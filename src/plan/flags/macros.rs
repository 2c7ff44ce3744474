//! The macros that Bazel's compile actions set, by `copts`, `local_defines` or `--copt`. No provider passes these on.

use super::asserts::NDEBUG;
use super::{Decision, FlagFacts, add_to_consumer, mismatch};
use crate::api::flags::Effect;
use crate::format::Flags;
use crate::input::bazel::TargetInfo;

/// A macro with a word that starts so says "this is the library's own code", and is not meant for consumers.
const MARKS_OF_THE_BUILD: [&str; 8] = ["BUILD", "COMPIL", "EXPORT", "IMPL", "INSIDE", "INTERNAL", "PRIVATE", "SOURCE"];

/// `_GLIBCXX_DEBUG` changes the layout of these in libstdc++'s own headers, which are not read.
const CHECKED_CONTAINERS: [&str; 13] = [
    "bitset",
    "deque",
    "forward_list",
    "list",
    "map",
    "multimap",
    "multiset",
    "set",
    "unordered_map",
    "unordered_multimap",
    "unordered_multiset",
    "unordered_set",
    "vector",
];

pub(super) fn name_of(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or_default()
}

fn value_of(define: &str) -> &str {
    define.split_once('=').map_or("1", |(_, value)| value)
}

pub(super) fn redefine(defines: &mut Vec<String>, define: &str) {
    defines.retain(|earlier| name_of(earlier) != name_of(define));
    defines.push(define.to_owned());
}

/// The macros whose influence on the headers must be known.
pub(super) fn watched<'a>(declared: &Flags, bazel: Option<&'a TargetInfo>) -> Vec<&'a str> {
    // Without Bazel, nothing could contradict a manifest that defines it.
    let mut names = if bazel.is_none() && declared.turns_asserts_off() { Vec::new() } else { vec![NDEBUG] };
    if let Some(TargetInfo { compiled_with, .. }) = bazel {
        names.extend(compiled_with.defined.iter().chain(&compiled_with.defined_by_some).map(|define| name_of(define)));
    }
    names
}

pub(super) fn decide(facts: &FlagFacts<'_>) -> Vec<Decision> {
    let Some(TargetInfo { compiled_with, .. }) = facts.bazel else { return Vec::new() };
    let of_most = compiled_with.defined.iter().filter_map(|define| set_by_most_sources(facts, define));
    let of_some = compiled_with.defined_by_some.iter().filter_map(|define| set_by_some_sources(facts, define));
    of_most.chain(of_some).collect()
}

/// What consumers are told of a macro, before anything is decided here.
pub(super) enum ToldMacro<'a> {
    Nothing,
    Undefined,
    As(&'a str),
}

pub(super) fn declared<'a>(facts: &FlagFacts<'a>, name: &str) -> ToldMacro<'a> {
    let flags = &facts.manifest.consumer.flags;
    if flags.iter().any(|flag| flag.strip_prefix("-U") == Some(name)) {
        return ToldMacro::Undefined;
    }
    let in_flags = flags.iter().filter_map(|flag| flag.strip_prefix("-D"));
    let mut defines = facts.declared.defines.iter().map(String::as_str).chain(in_flags);
    defines.rfind(|define| name_of(define) == name).map_or(ToldMacro::Nothing, ToldMacro::As)
}

fn set_by_most_sources(facts: &FlagFacts<'_>, define: &str) -> Option<Decision> {
    let name = name_of(define);
    match declared(facts, name) {
        ToldMacro::Nothing => is_needed(facts, name).then(|| Decision::Define(define.to_owned())),
        ToldMacro::As(stated) if value_of(stated) == value_of(define) => None,
        ToldMacro::As(stated) => {
            let problem = format!("Bazel builds with -D{define}, and consumers get -D{stated}");
            mismatch(&facts.bound_to(name), name, &problem, add_to_consumer("defines", define))
        }
        ToldMacro::Undefined => {
            let problem = format!("Bazel builds with -D{define}, and the manifest withdraws it");
            mismatch(&facts.bound_to(name), name, &problem, format!("remove -U{name} from `consumer.flags`"))
        }
    }
}

/// Which of the sources include the header is not known, so the publisher must choose.
fn set_by_some_sources(facts: &FlagFacts<'_>, define: &str) -> Option<Decision> {
    let name = name_of(define);
    if name == NDEBUG || !matches!(declared(facts, name), ToldMacro::Nothing) {
        return None;
    }
    let problem = format!("only some of the library's sources are built with -D{define}");
    let fix = format!("move it to `defines` in the BUILD file, or {}", add_to_consumer("defines", define));
    mismatch(&facts.bound_to(name), name, &problem, fix)
}

fn is_needed(facts: &FlagFacts<'_>, name: &str) -> bool {
    if name == "_GLIBCXX_DEBUG" {
        return facts.survey.declares_with(&CHECKED_CONTAINERS);
    }
    let dependents = facts.depending_on(name);
    let is_mark_of_the_build = name.split('_').any(|word| MARKS_OF_THE_BUILD.iter().any(|mark| word.starts_with(mark)));
    let Some(gravest) = dependents.first() else { return false };
    let is_needed = gravest.effect == Effect::Layout || !is_mark_of_the_build;
    if is_needed {
        log::debug!("consumers get {name}, since {} depends on it", gravest.description());
    }
    is_needed
}
