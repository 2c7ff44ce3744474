//! The findings `flag-mismatch` and `overlay-mismatch`, each with the manifest lines that mend it.

use std::collections::BTreeSet;

use super::Culprit;
use super::deviations::{Deviation, LIBCXX};
use crate::api::build::BuildFacts;
use crate::api::layout::{Aspect, Change};
use crate::api::parse::PublicHeaders;
use crate::api::reading::with_text;
use crate::base::finding::{Code, EditAction, Finding, Place};
use crate::base::text::toml_string;
use crate::format::Arch;

/// A change to one key of `[consumer]`.
struct Remedy {
    action: EditAction,
    key: &'static str,
    values: Vec<String>,
}

impl Remedy {
    /// Gives consumers this flag.
    fn giving(flag: &str) -> Self {
        let (action, key, value) = match (flag.strip_prefix("-D"), flag.strip_prefix("-std=")) {
            (Some(define), _) => (EditAction::Add, "defines", define),
            (_, Some(std)) => (EditAction::Set, "std", std),
            _ => (EditAction::Add, "flags", flag),
        };
        Self { action, key, values: vec![value.to_owned()] }
    }

    fn withdrawing(flag: &str) -> Self {
        Self { action: EditAction::Remove, ..Self::giving(flag) }
    }

    fn pinning(values: Vec<String>) -> Self {
        Self { action: EditAction::Add, key: "flags", values }
    }

    fn text(&self) -> String {
        let values = Vec::from_iter(self.values.iter().map(|value| toml_string(value))).join(", ");
        match self.action {
            EditAction::Add => format!("add under [consumer]: {} = [{values}]", self.key),
            EditAction::Set => format!("add under [consumer]: {} = {values}", self.key),
            EditAction::Remove => format!("remove {values} from `consumer.{}`", self.key),
        }
    }
}

fn remedied(finding: Finding, mut remedies: Vec<Remedy>) -> Finding {
    // A manifest has each key once.
    remedies.sort_by_key(|remedy| (remedy.action == EditAction::Add, remedy.key));
    remedies.dedup_by(|later, earlier| {
        let is_same_list = (later.action, later.key) == (earlier.action, earlier.key);
        earlier.values.extend(later.values.iter().filter(|_| is_same_list).cloned());
        is_same_list
    });
    let finding = finding.fix(Vec::from_iter(remedies.iter().map(Remedy::text)).join("; "));
    remedies
        .into_iter()
        .fold(finding, |finding, it| finding.edit(it.action, &format!("consumer.{}", it.key), it.values))
}

pub(super) fn of_build(culprit: &Culprit<'_>, headers: &PublicHeaders<'_>) -> Finding {
    let mut remedies = Vec::new();
    let mut of_sdk = Vec::new();
    for deviation in &culprit.deviations {
        let Deviation::Build { has, sdk } = deviation else { continue };
        of_sdk.extend(sdk.clone());
        // A later define or standard takes the place of an earlier one.
        let is_replaced = |flag: &&String| has.is_some() && (flag.starts_with("-D") || flag.starts_with("-std="));
        remedies.extend(sdk.iter().filter(|flag| !is_replaced(flag)).map(|flag| Remedy::withdrawing(flag)));
        remedies.extend(has.iter().filter(|flag| !flag.starts_with("-include")).map(|flag| Remedy::giving(flag)));
    }
    let built = culprit.flags();
    let problem = match (built.is_empty(), of_sdk.join(" ")) {
        (true, sdk) => format!("{sdk}, which consumers get and the build does not have"),
        (false, sdk) if sdk.is_empty() => format!("{built}, which the build has and consumers do not get"),
        (false, sdk) => format!("{built}, which the build has where consumers get {sdk}"),
    };
    let finding = Finding::error(Code::FlagMismatch, format!("{} depends on {problem}", subject(&culprit.changes[0])));
    let mut finding = remedied(with_changes(finding, &culprit.changes, "in the build", headers), remedies);
    if built.contains(LIBCXX) {
        finding.fix = finding.fix.map(|fix| fix + "; and under [check]: compilers = [\"clang++\"]");
        finding = finding.edit(EditAction::Add, "check.compilers", ["clang++"]);
    } else if finding.edits.is_empty() {
        finding = finding.fix("list the macros that it sets in `consumer.defines`");
    }
    finding
}

/// Which of the sources include the header is not known, so the publisher must choose.
pub(super) fn of_some_sources(culprit: &Culprit<'_>, headers: &PublicHeaders<'_>) -> Finding {
    let flags = culprit.flags();
    let message =
        format!("{} depends on {flags}, which only some of the library's sources have", subject(&culprit.changes[0]));
    let given =
        culprit.deviations.iter().flat_map(|deviation| deviation.flags()).map(|flag| Remedy::giving(&flag).text());
    let fix = format!("move it to `defines` in the BUILD file, or {}", Vec::from_iter(given).join("; "));
    with_changes(Finding::warning(Code::FlagMismatch, message), &culprit.changes, &format!("with {flags}"), headers)
        .fix(fix)
}

pub(super) fn of_consumers(culprit: &Culprit<'_>, headers: &PublicHeaders<'_>, build: &BuildFacts) -> Finding {
    let deviation = culprit.deviations[0];
    let (cause, pin) = match deviation {
        Deviation::NewerStandard(_) => ("the standard", vec![format!("-std={}", headers.flags.std)]),
        Deviation::WiderVectors(_) => ("the processor's vector extensions, such as AVX", processor_pin(headers)),
        Deviation::Ndebug | Deviation::Build { .. } => ("NDEBUG", vec!["-UNDEBUG".to_owned()]),
    };
    let message = format!("{} depends on {cause}, which the SDK leaves to consumers", subject(&culprit.changes[0]));
    let finding = Finding::warning(Code::FlagMismatch, message);
    let finding = with_changes(finding, &culprit.changes, &format!("with {}", culprit.flags()), headers);
    let pin = Remedy::pinning(pin);
    let fix = match deviation {
        Deviation::NewerStandard(_) if !build.is_standard_assumed => return remedied(finding, vec![pin]),
        Deviation::NewerStandard(_) => {
            format!("if the library was built as {}, {}; if not, set `consumer.std`", headers.flags.std, pin.text())
        }
        _ if build.flags.is_some() => return remedied(finding, vec![pin]),
        Deviation::WiderVectors(_) => {
            format!("if the library was built without them, {}; if not, list its -m flags there", pin.text())
        }
        _ => format!(
            "if the library was built with NDEBUG, {}; if not, {}",
            Remedy::giving("-DNDEBUG").text(),
            pin.text()
        ),
    };
    finding.fix(fix)
}

/// The flags that hold a consumer to the extensions that the SDK's own flags have.
fn processor_pin(headers: &PublicHeaders<'_>) -> Vec<String> {
    let has = |start: &str| headers.flags.cflags.iter().any(|flag| flag.starts_with(start));
    let has_avx = has("-mavx") || has("-mfma") || has("-march=");
    let pin = match headers.target.arch {
        Arch::X86_64 if has("-march=") => vec!["-mno-avx512f"],
        Arch::X86_64 => vec!["-march=x86-64", if has_avx { "-mno-avx512f" } else { "-mno-avx" }],
        _ => vec!["-march=armv8-a"],
    };
    pin.into_iter().map(str::to_owned).collect()
}

pub(super) fn of_unknown_standard(changes: &[Change], headers: &PublicHeaders<'_>) -> Finding {
    let message = format!("{} depends on the standard, and the library's is not known", subject(&changes[0]));
    let [later, earlier] = ["-std=c++17", "-std=c++14"].map(|flag| Remedy::giving(flag).text());
    let fix = format!("if the library was built as C++17, {later}; if as C++14, {earlier}");
    with_changes(Finding::warning(Code::FlagMismatch, message), changes, "with -std=c++14", headers).fix(fix)
}

pub(super) fn of_overlays(changes: &[Change], headers: &PublicHeaders<'_>) -> Finding {
    let message = format!("an overlay changes {} from what the library was built with", subject(&changes[0]));
    with_changes(Finding::error(Code::OverlayMismatch, message), changes, "in the build", headers)
        .fix("make the overlay agree with the header that it replaces, or build the library with the overlay")
}

pub(super) fn unproved(what: &str, reason: &str) -> Finding {
    Finding::warning(Code::NotRun, format!("the headers were not compared with {what}: {reason}"))
        .fix("install the headers that the build has, or add their folder to `check.flags` with -I")
}

impl Culprit<'_> {
    fn flags(&self) -> String {
        Vec::from_iter(self.deviations.iter().flat_map(|deviation| deviation.flags())).join(" ")
    }
}

fn subject(change: &Change) -> String {
    let what = match change.kind {
        Aspect::Layout | Aspect::Virtuals => "layout",
        Aspect::Value => "value",
        Aspect::Symbol => "symbol",
        _ => "type",
    };
    format!("the {what} of {}", change.name)
}

/// Points at the first change, and lists the first one of each declaration. `when` says in which reading they are so.
fn with_changes(finding: Finding, changes: &[Change], when: &str, headers: &PublicHeaders<'_>) -> Finding {
    let mut seen = BTreeSet::new();
    let firsts = changes.iter().filter(|change| seen.insert(&change.name));
    let described = |Change { name, header, line, change, .. }: &Change| {
        (
            name.clone(),
            format!("{name} at {header}:{line}, {when}: {}", change.replace("now ", "").replace(", was ", ", not ")),
        )
    };
    let place = Place { file: changes[0].header.clone(), line: changes[0].line, text: None };
    finding.at(Some(with_text(place, headers.include))).listing(firsts.map(described).collect())
}
