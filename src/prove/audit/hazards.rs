//! What loads here, but may not at a consumer's.

use super::Audited;
use crate::base::finding::{Code, Finding};
use crate::format::{Abi, Arch, Flags, StringAbi};

pub(super) fn of(audited: &Audited<'_>) -> Vec<Finding> {
    let (name, facts) = (&audited.library.name, &audited.library.facts);
    let small_pages = facts.archs == [Arch::Aarch64] && facts.alignment.is_some_and(|alignment| alignment < 16 << 10);
    let hazards = [
        (
            facts.executable_stack,
            Code::ExecutableStack,
            "asks for an executable stack, which dlopen refuses from glibc 2.41 on",
            "link with -Wl,-z,noexecstack",
        ),
        (
            facts.text_relocations,
            Code::TextRelocations,
            "has text relocations, which SELinux and musl refuse",
            "compile all of it with -fPIC",
        ),
        (
            facts.static_tls,
            Code::StaticTls,
            "uses static TLS, so dlopen can fail for lack of room",
            "compile without -ftls-model=initial-exec",
        ),
        (
            small_pages,
            Code::PageAlignment,
            "has segments aligned under 16K, so kernels with larger pages cannot load it",
            "link with -Wl,-z,max-page-size=65536",
        ),
    ];
    let present = hazards.into_iter().filter(|(present, ..)| *present);
    let mut findings: Vec<Finding> =
        present.map(|(_, code, problem, fix)| Finding::warning(code, format!("{name} {problem}")).fix(fix)).collect();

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
