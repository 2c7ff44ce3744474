//! What loads here, but may not at a consumer's.

use super::Audited;
use crate::base::finding::{Code, Finding};
use crate::format::{Abi, Flags, StringAbi};

pub(super) fn of(audited: &Audited<'_>) -> Vec<Finding> {
    let name = &audited.library.name;
    let mut findings = Vec::new();
    let copies = audited.survey.copies.iter().filter(|(_, copy)| copy.has_strong).map(|(project, copy)| {
        let namespace = match &copy.inline_namespace {
            Some(namespace) => format!(", in the inline namespace {namespace}"),
            None if *project == "Abseil" => ", in no inline namespace".to_owned(),
            None => String::new(),
        };
        format!("{project}: {}{namespace}", crate::base::text::count(copy.symbols, "symbol"))
    });
    let finding = Finding::warning(
        Code::ExportedCopy,
        format!("{name} exports copies of libraries that can clash with a consumer's own"),
    )
    .some_notes(copies);
    if !finding.notes.is_empty() {
        findings.push(finding.fix(
            "hide them with a version script; if the API needs them, add under [findings]: allow = [\"exported-copy\"]",
        ));
    }
    findings
}

pub(super) fn abi_mismatch(abi: &Abi, flags: &Flags) -> Option<Finding> {
    let define = flags.defines.iter().rev().find(|define| define.starts_with("_GLIBCXX_USE_CXX11_ABI="))?;
    let actual = abi.string_abi.filter(|actual| (*actual == StringAbi::Old) != define.ends_with("=0"))?.name();
    let message = format!("consumers would compile with {define}, but the library uses the {actual} string ABI");
    Some(Finding::error(Code::AbiMismatch, message).fix("remove that define; sdkpack adds the right one by itself"))
}
