//! Advice that needs the tree, which neither the audit nor the check sees.

use std::collections::BTreeSet;

use crate::base::error::Result;
use crate::base::finding::{Code, EditAction, Finding, Severity, grouped};
use crate::base::logical;
use crate::base::text::toml_string;
use crate::headers::public_names;
use crate::plan::Plan;
use crate::prove::audit::leave_to_consumer;

/// The folders of libraries that consumers often have a version of their own of.
const COMMON_LIBRARIES: [(&str, &str); 7] = [
    ("absl", "Abseil"),
    ("boost", "Boost"),
    ("Eigen", "Eigen"),
    ("flatbuffers", "FlatBuffers"),
    ("fmt", "fmt"),
    ("google/protobuf", "protobuf"),
    ("nlohmann", "nlohmann/json"),
];

/// The findings as a person gets them.
pub(super) fn completed(plan: &Plan<'_>, mut findings: Vec<Finding>) -> Vec<Finding> {
    // If the tree cannot be read again, the findings stand as they are.
    let _ = name_siblings(plan, &mut findings);
    findings.iter_mut().for_each(|finding| name_runtime_as_needed(plan, finding));
    grouped(findings)
}

/// `library.system` must hold the names that a runtime is needed by, which may be those of links to it.
fn name_runtime_as_needed(plan: &Plan<'_>, finding: &mut Finding) {
    let members = &plan.bundle.members;
    let Some(edit) = finding.edits.first().filter(|_| finding.code == Code::BundledRuntime.as_str()) else { return };
    let needs = members.iter().flat_map(|member| &member.needs);
    let of_runtime = needs.filter(|(_, supplier)| members[**supplier].load_name == edit.value);
    let names: BTreeSet<&str> = of_runtime.map(|(needed, _)| logical::file_name(needed)).collect();
    if !names.is_empty() {
        *finding = leave_to_consumer(finding.clone(), &Vec::from_iter(names));
    }
}

/// Where other libraries of the tree export the symbols that a finding misses, its fix is to link them.
fn name_siblings(plan: &Plan<'_>, findings: &mut [Finding]) -> Result<()> {
    for finding in findings.iter_mut().filter(|finding| finding.severity != Severity::Allowed) {
        let missing: BTreeSet<&str> = finding.subjects.iter().filter_map(|it| it.symbol.as_deref()).collect();
        if missing.is_empty() {
            continue;
        }
        let siblings = plan.bundle.siblings_with(&missing, &plan.tree)?;
        if siblings.is_empty() {
            continue;
        }
        let found: usize = siblings.iter().map(|sibling| sibling.symbols.len()).sum();
        let paths: Vec<String> = siblings.iter().map(|sibling| toml_string(&sibling.path)).collect();
        let mut fix = format!("add under [library]: link-also = [{}]", paths.join(", "));
        if let Some(own_fix) = finding.fix.as_ref().filter(|_| found < missing.len()) {
            fix += &format!("; for the rest, {own_fix}");
        }
        let notes =
            siblings.iter().map(|sibling| format!("{} exports {} of them", sibling.path, sibling.symbols.len()));
        let paths = siblings.iter().map(|sibling| &sibling.path);
        *finding = finding.clone().some_notes(notes).fix(fix).edit(EditAction::Add, "library.link-also", paths);
    }
    Ok(())
}

/// Most SDKs that ship such headers cannot do without them, so this is allowed from the start.
pub(super) fn shadowed_libraries(plan: &Plan<'_>) -> Option<Finding> {
    let public = public_names(&plan.headers.graph, false);
    let is_shadowed = |folder: &str| {
        let is_inside = |path: &String| logical::below(path, folder).is_some();
        plan.headers.placement.slots.keys().any(is_inside) && !public.iter().any(is_inside)
    };
    let (folders, names): (Vec<&str>, Vec<&str>) =
        COMMON_LIBRARIES.into_iter().filter(|(folder, _)| is_shadowed(folder)).unzip();
    if names.is_empty() {
        return None;
    }
    let message = format!("the SDK ships a part of {}, which hides a consumer's own copy", names.join(" and of "));
    let globs: Vec<String> = folders.iter().map(|folder| toml_string(&format!("{folder}/**"))).collect();
    let fix = format!(
        "tell consumers to use the same version; if they all have it, add under [headers]: system = [{}]",
        globs.join(", ")
    );
    Some(Finding {
        severity: Severity::Allowed,
        ..Finding::warning(Code::ShadowedLibrary, message).about(names).fix(fix)
    })
}
