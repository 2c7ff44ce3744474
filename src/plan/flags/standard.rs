//! The C++ standard. It is delivered as the oldest that consumers may use, which is too little where a layout or a
//! symbol changes with a newer one.

use super::{Decision, FlagFacts, mismatch};
use crate::api::flags::{Dependence, Switch, year_of_standard};

pub(super) fn decide(facts: &FlagFacts<'_>) -> Option<Decision> {
    if facts.declared.is_c() || facts.has_flag("-std=") {
        return None;
    }
    let delivered = &facts.declared.std;
    let delivered_year = year_of_standard(delivered)?;
    let bazels = facts.bazel.and_then(|bazel| bazel.std.as_deref());
    if bazels.is_none() && facts.manifest.consumer.std.is_none() {
        return is_unknown(facts);
    }
    if let Some(built) = bazels {
        let built_year = year_of_standard(built)?;
        let differing = changing(facts, |year| (built_year >= year) != (delivered_year >= year));
        if !differing.is_empty() {
            let problem = format!("Bazel builds with {built}, and consumers get {delivered}");
            return warn(&differing, &problem, "remove `consumer.std`, or build with that standard".to_owned());
        }
    }
    let later = changing(facts, |year| year > delivered_year);
    let first = later.first()?;
    log::debug!("consumers must use {delivered} itself, since {} changes later", first.description());
    Some(Decision::Pass(format!("-std={delivered}")))
}

fn is_unknown(facts: &FlagFacts<'_>) -> Option<Decision> {
    let dependents = changing(facts, |_| true);
    let Switch::Standard(year) = dependents.first()?.switch else { return None };
    let problem = format!("the library's is not known, and consumers get {}", facts.declared.std);
    // Standards are three years apart.
    let [later, earlier] = [year, year - 3].map(|year| format!("c++{}", year % 100));
    let fix = format!(
        "if the library was built as {later}, add under [consumer]: std = \"{later}\"; \
         if as {earlier}, add under [consumer]: std = \"{earlier}\""
    );
    warn(&dependents, &problem, fix)
}

/// The layouts and symbols that change with a standard whose year is `wanted`. Those of other repositories count only
/// where the library's own headers use them, or Abseil would hold every consumer to one standard.
fn changing<'a>(facts: &FlagFacts<'a>, wanted: impl Fn(u32) -> bool) -> Vec<&'a Dependence<'a>> {
    let binding = facts.dependences.iter().filter(|found| found.is_binding() && found.is_in_own_api());
    binding.filter(|found| matches!(found.switch, Switch::Standard(year) if wanted(year))).collect()
}

fn warn(dependents: &[&Dependence<'_>], problem: &str, fix: String) -> Option<Decision> {
    let Switch::Standard(year) = dependents.first()?.switch else { return None };
    mismatch(dependents, &format!("whether the standard is C++{} or later", year % 100), problem, fix)
}
