//! `NDEBUG`. Consumers set it as they please, so the SDK must speak up whether or not the build had it.

use super::macros::{ToldMacro, declared, name_of};
use super::{Decision, FlagFacts, add_to_consumer, mismatch};
use crate::api::flags::{Dependence, Effect, Survey, Switch};
use crate::base::finding::{Code, Finding, Severity};

pub(super) const NDEBUG: &str = "NDEBUG";

/// The functions that are declared only with `NDEBUG` or only without, and that the headers' own code calls.
pub(super) fn conditional_callees<'d>(survey: &Survey<'_>, dependences: &'d [Dependence<'_>]) -> Vec<&'d str> {
    let conditional =
        dependences.iter().filter(|found| found.switch == Switch::Macro(NDEBUG) && found.effect == Effect::Presence);
    conditional
        .filter(|found| found.is_tested_alone)
        .map(Dependence::name)
        .filter(|name| *name != "operator" && survey.calls(name))
        .collect()
}

pub(super) fn decide(facts: &FlagFacts<'_>) -> Vec<Decision> {
    let mut decisions = Vec::new();
    match facts.bazel {
        None => decisions.extend(build_is_unknown(facts)),
        Some(bazel) if bazel.compiled_with.defined.iter().any(|define| name_of(define) == NDEBUG) => {}
        Some(_) => decisions.extend(built_without(facts)),
    }
    decisions.extend(needlessly_off(facts).map(Decision::Tell));
    decisions
}

fn build_is_unknown(facts: &FlagFacts<'_>) -> Option<Decision> {
    if !matches!(declared(facts, NDEBUG), ToldMacro::Nothing) {
        return None;
    }
    let is_lacking =
        |found: &Dependence<'_>| found.effect == Effect::Presence && facts.symbols.lacking_names.contains(found.name());
    let mut dependents = facts.depending_on(NDEBUG);
    dependents.retain(|found| found.is_binding() || is_lacking(found));
    let fix = format!(
        "if the library was built with NDEBUG, {}; if not, {}",
        add_to_consumer("defines", NDEBUG),
        add_to_consumer("flags", "-UNDEBUG")
    );
    mismatch(&dependents, NDEBUG, "the SDK does not tell consumers whether to define it", fix)
}

fn built_without(facts: &FlagFacts<'_>) -> Option<Decision> {
    let dependents = facts.bound_to(NDEBUG);
    match declared(facts, NDEBUG) {
        // A consumer's release build would define it.
        ToldMacro::Nothing if !dependents.is_empty() => Some(Decision::Pass("-UNDEBUG".to_owned())),
        ToldMacro::Nothing | ToldMacro::Undefined => None,
        ToldMacro::As(_) => {
            let fix = "remove it from `consumer.defines`, or build with -c opt".to_owned();
            mismatch(&dependents, NDEBUG, "Bazel builds without it, and consumers get -DNDEBUG", fix)
        }
    }
}

fn needlessly_off(facts: &FlagFacts<'_>) -> Option<Finding> {
    if !facts.declared.turns_asserts_off() || facts.survey.mentions(NDEBUG) {
        return None;
    }
    let message = "the SDK's NDEBUG turns off assert() in consumers' own code, and no shipped header tests it";
    let finding = Finding::warning(Code::AssertsOff, message);
    if facts.manifest.consumer.defines.iter().any(|define| name_of(define) == NDEBUG) {
        let place = facts.manifest.source.place("consumer.defines");
        return Some(finding.at(place).fix("remove NDEBUG from `consumer.defines`"));
    }
    // Every SDK of an optimised Bazel build has had it, so it stays, and is on record without being a warning.
    let fix = format!("to leave it to consumers, {}", add_to_consumer("flags", "-UNDEBUG"));
    Some(Finding { severity: Severity::Allowed, ..finding.fix(fix) })
}
