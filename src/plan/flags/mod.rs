//! Decides which flags the SDK delivers to its consumers, and warns of those that it cannot deliver.
//!
//! The manifest has the last word, and Bazel's `defines` and standard come next. Beyond these, a flag of the build is
//! delivered only if `api::flags` finds that the headers need it. A flag that would break consumers who work without
//! it, such as `-fno-rtti`, is never delivered unasked: a `flag-mismatch` finding names it instead.

mod asserts;
mod language;
mod macros;
mod shipped;
mod standard;

use crate::api::flags::symbols::Evidence;
use crate::api::flags::{Dependence, Survey, Switch};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::toml_string;
use crate::format::{Flags, Role, StringAbi, Target};
use crate::headers::Headers;
use crate::input::bazel::TargetInfo;
use crate::input::manifest::Manifest;
use crate::input::tree::Tree;
use crate::library::{Bundle, Library};

const DEFAULT_STANDARD: &str = "c++17";

/// How many further types and functions a finding names.
const ALSO_SHOWN: usize = 5;

/// All that the flags are decided from.
pub(super) struct Sources<'a> {
    pub manifest: &'a Manifest,
    pub bazel: Option<&'a TargetInfo>,
    pub tree: &'a Tree,
    pub headers: &'a Headers,
    pub bundle: &'a Bundle,
    pub target: Target,
    pub string_abi: Option<StringAbi>,
}

pub(super) struct Delivery {
    pub flags: Flags,
    pub findings: Vec<Finding>,
}

/// One thing to do about one flag.
enum Decision {
    /// `NAME` or `NAME=VALUE`.
    Define(String),
    Pass(String),
    Tell(Finding),
}

/// What the rules in this folder go by.
struct FlagFacts<'a> {
    manifest: &'a Manifest,
    bazel: Option<&'a TargetInfo>,
    target: Target,
    declared: &'a Flags,
    survey: &'a Survey<'a>,
    /// The gravest first.
    dependences: &'a [Dependence<'a>],
    symbols: Evidence,
}

/// Bazel's answer, with the manifest's word over it. This much is known before the headers are.
pub(super) fn declared(manifest: &Manifest, bazel: Option<&TargetInfo>) -> Flags {
    let consumer = &manifest.consumer;
    let mut defines: Vec<String> = Vec::new();
    let mut cflags = consumer.flags.clone();
    for define in bazel.iter().flat_map(|bazel| &bazel.defines) {
        // `-U` withdraws a define of Bazel's. Passed on, it would also undo the consumer's own choice.
        let withdrawal = format!("-U{}", macros::name_of(define));
        if consumer.flags.contains(&withdrawal) {
            cflags.retain(|flag| *flag != withdrawal);
        } else {
            macros::redefine(&mut defines, define);
        }
    }
    for define in &consumer.defines {
        macros::redefine(&mut defines, define);
    }
    let bazels_standard = bazel.and_then(|bazel| bazel.std.as_deref());
    let std = consumer.std.as_deref().or(bazels_standard).unwrap_or(DEFAULT_STANDARD).to_owned();
    Flags { std, defines, cflags, ..Flags::default() }
}

/// The declared flags, with those that follow from the headers and the libraries.
pub(super) fn deliver(declared: Flags, sources: &Sources<'_>) -> Result<Delivery> {
    let Sources { manifest, bazel, bundle, target, .. } = *sources;
    let headers = shipped::read(sources.tree, sources.headers)?;
    let survey = Survey::of(&headers);
    let dependences = survey.dependences(&[macros::watched(&declared, bazel), language::watched(bazel)].concat());
    let linked = bundle.members.iter().filter(|member| member.role != Role::Plugin);
    let libraries: Vec<&Library> = linked.map(|member| &member.library).collect();
    let symbols = Evidence::gather(&libraries, &asserts::conditional_callees(&survey, &dependences))?;
    let facts =
        FlagFacts { manifest, bazel, target, declared: &declared, survey: &survey, dependences: &dependences, symbols };

    let mut decisions = macros::decide(&facts);
    decisions.extend(asserts::decide(&facts));
    decisions.extend(standard::decide(&facts));
    decisions.extend(language::decide(&facts, sources.string_abi));

    let Flags { std, mut defines, mut cflags, .. } = declared;
    let mut findings = Vec::new();
    for decision in decisions {
        match decision {
            Decision::Define(define) => defines.push(define),
            Decision::Pass(flag) => cflags.push(flag),
            Decision::Tell(finding) => findings.push(finding),
        }
    }
    let flags =
        Flags { std, defines, cflags, link_name: bundle.link_name.clone(), link_also: bundle.link_also.clone() };
    Ok(Delivery { flags, findings })
}

impl<'a> FlagFacts<'a> {
    fn depending_on(&self, name: &str) -> Vec<&'a Dependence<'a>> {
        self.dependences.iter().filter(|found| found.switch == Switch::Macro(name)).collect()
    }

    /// The layouts and symbols that a macro changes.
    fn bound_to(&self, name: &str) -> Vec<&'a Dependence<'a>> {
        self.depending_on(name).into_iter().filter(|found| found.is_binding()).collect()
    }

    /// Whether the manifest passes a flag that starts so.
    fn has_flag(&self, start: &str) -> bool {
        self.manifest.consumer.flags.iter().any(|flag| flag.starts_with(start))
    }
}

/// Says that `dependents` depend on `cause`, but `problem`. It points at the first of them, and is `None` for none.
fn mismatch(dependents: &[&Dependence<'_>], cause: &str, problem: &str, fix: String) -> Option<Decision> {
    let (first, others) = dependents.split_first()?;
    let message = format!("{} depends on {cause}, but {problem}", first.description());
    let mut finding = Finding::warning(Code::FlagMismatch, message).at(Some(first.place())).fix(fix);
    if let Some(test) = first.place_of_test() {
        let text = test.text.unwrap_or_default();
        finding = finding.note(format!("because of {}:{}: {}", test.file, test.line, text.trim()));
    }
    for other in others.iter().take(ALSO_SHOWN) {
        let place = other.place();
        finding = finding.note(format!("so does {}, at {}:{}", other.description(), place.file, place.line));
    }
    if others.len() > ALSO_SHOWN {
        finding = finding.note(format!("and {} more", others.len() - ALSO_SHOWN));
    }
    Some(Decision::Tell(finding))
}

/// Advice to put `value` into a list of the manifest's `[consumer]` table.
fn add_to_consumer(key: &str, value: &str) -> String {
    format!("add under [consumer]: {key} = [{}]", toml_string(value))
}
