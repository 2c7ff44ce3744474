//! Bundled runtimes that a process can have only one of.
//!
//! The loader opens each name once. So the SDK's libgomp.so.1 also serves the consumer's own OpenMP code, which may
//! need a newer one. A copy under a name of its own, as wheels have, shadows nothing.

use super::Audited;
use crate::base::finding::{Code, EditAction, Finding};
use crate::base::logical::file_name;
use crate::base::text::toml_string;
use crate::format::Role;
use crate::library::runtime_called;

pub(super) fn check(audited: &Audited<'_>) -> Option<Finding> {
    // The main library is what the SDK is there to deliver.
    if audited.role == Role::Main {
        return None;
    }
    let library = audited.library;
    let load_name = file_name(library.facts.soname.as_ref().unwrap_or(&library.name));
    let runtime = runtime_called(load_name)?;
    let message = format!("the SDK bundles {load_name}, {runtime} that would shadow the consumer's own");
    let note = "a process loads one library of this name, and its other code may need a newer one";
    let finding = Finding::warning(Code::BundledRuntime, message).note(note).about([library.subject()]);
    Some(leave_to_consumer(finding, &[load_name]))
}

/// Makes it the fix to list these libraries in `library.system`.
pub(crate) fn leave_to_consumer(mut finding: Finding, names: &[&str]) -> Finding {
    let list: Vec<String> = names.iter().map(|name| toml_string(name)).collect();
    let fix = format!("leave it to the consumer: add under [library]: system = [{}]", list.join(", "));
    finding.edits.clear();
    finding.fix(fix).edit(EditAction::Add, "library.system", names.iter().copied())
}
