//! The flags that choose a dialect or a runtime: RTTI, the standard library, a sanitizer, the size of enums.

use super::macros::{ToldMacro, declared};
use super::{Decision, FlagFacts, add_to_consumer, mismatch};
use crate::base::finding::{Code, Finding};
use crate::format::{Os, StringAbi};
use crate::input::bazel::TargetInfo;

const NO_RTTI: &str = "-fno-rtti";
const LIBCXX: &str = "-stdlib=libc++";

/// Flags that a header can notice, each with a macro that it takes away.
const NOTICEABLE: [(&str, &str); 4] = [
    (NO_RTTI, "__GXX_RTTI"),
    (NO_RTTI, "__cpp_rtti"),
    ("-fno-exceptions", "__EXCEPTIONS"),
    ("-fno-exceptions", "__cpp_exceptions"),
];

/// Flags that change layouts by themselves, each with a word that shows that the headers have such a type.
const RESIZING: [(&str, &str); 4] =
    [("-fshort-enums", "enum"), ("-fshort-wchar", "wchar_t"), ("-fpack-struct", "struct"), ("-fpack-struct", "class")];

/// The macros whose influence on the headers must be known.
pub(super) fn watched(bazel: Option<&TargetInfo>) -> Vec<&'static str> {
    let set = NOTICEABLE.iter().filter(|(flag, _)| flags_of(bazel).iter().any(|built| built == flag));
    set.map(|(_, name)| *name).collect()
}

fn flags_of(bazel: Option<&TargetInfo>) -> &[String] {
    bazel.map_or(&[], |bazel| &bazel.compiled_with.language)
}

pub(super) fn decide(facts: &FlagFacts<'_>, string_abi: Option<StringAbi>) -> Vec<Decision> {
    let mut decisions = Vec::new();
    if string_abi == Some(StringAbi::Old) && matches!(declared(facts, "_GLIBCXX_USE_CXX11_ABI"), ToldMacro::Nothing) {
        decisions.push(Decision::Define("_GLIBCXX_USE_CXX11_ABI=0".to_owned()));
    }
    // A sanitizer's runtime must be linked into the program itself.
    if let Some(sanitizer) = facts.symbols.sanitizer
        && !facts.has_flag("-fsanitize=")
    {
        decisions.push(Decision::Pass(format!("-fsanitize={sanitizer}")));
    }
    for flag in flags_of(facts.bazel).iter().filter(|flag| !facts.has_flag(flag)) {
        if RESIZING.iter().any(|(start, word)| flag.starts_with(start) && facts.survey.mentions(word)) {
            decisions.push(Decision::Pass(flag.clone()));
        }
        decisions.extend(noticed_by_headers(facts, flag));
    }
    decisions.extend(missing_type_info(facts).map(Decision::Tell));
    decisions.extend(other_standard_library(facts).map(Decision::Tell));
    decisions
}

fn noticed_by_headers(facts: &FlagFacts<'_>, flag: &str) -> Option<Decision> {
    let macros = NOTICEABLE.iter().filter(|(noticeable, _)| *noticeable == flag);
    let mut dependents: Vec<_> = macros.flat_map(|(_, name)| facts.bound_to(name)).collect();
    dependents.retain(|found| found.is_in_own_api());
    mismatch(&dependents, flag, "Bazel builds with it, and consumers do not", add_to_consumer("flags", flag))
}

fn missing_type_info(facts: &FlagFacts<'_>) -> Option<Finding> {
    if facts.has_flag(NO_RTTI) {
        return None;
    }
    let classes = facts.symbols.classes_without_type_info(facts.survey);
    let (first, others) = classes.split_first()?;
    let message = format!(
        "the library has no typeinfo for {}, as if built with {NO_RTTI}, so a class derived from it does not link",
        first.name
    );
    let notes =
        others.iter().map(|class| format!("nor for {}, at {}:{}", class.name, class.place.file, class.place.line));
    let fix = format!("build with RTTI and export the type info, or {}", add_to_consumer("flags", NO_RTTI));
    Some(Finding::warning(Code::FlagMismatch, message).at(Some(first.place.clone())).some_notes(notes).fix(fix))
}

/// GCC refuses the flag, so only the publisher can ask for it.
fn other_standard_library(facts: &FlagFacts<'_>) -> Option<Finding> {
    let is_the_default = match facts.target.os {
        Os::Macos => true,
        Os::Linux(_) | Os::Windows(_) => false,
    };
    if is_the_default || !facts.symbols.uses_libcxx || facts.declared.is_c() || facts.has_flag("-stdlib=") {
        return None;
    }
    let user = facts.survey.first_user_of_standard_library()?;
    let message = format!(
        "{} uses a type of libc++, but consumers are not given {LIBCXX}, and so get that of libstdc++",
        user.name
    );
    let fix = format!("{}; and under [check]: compilers = [\"clang++\"]", add_to_consumer("flags", LIBCXX));
    Some(Finding::warning(Code::FlagMismatch, message).at(Some(user.place)).fix(fix))
}
