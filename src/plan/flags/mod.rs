//! Decides which flags the SDK delivers to its consumers.
//!
//! The manifest has the last word, and Bazel's `defines` and standard come next. Beyond these, a flag of the build
//! ships if a shipped header uses what it sets, as `usage` reads from their tokens. That errs by delivering too much,
//! and is the same on every host. The check then proves that it is enough, from what `build_facts` tells it.

pub(super) mod build_facts;
mod usage;

use self::usage::{Usage, is_processor_extension};
use super::fitting::ShippedInterface;
use crate::base::error::Result;
use crate::base::finding::{Code, EditAction, Finding};
use crate::format::{Flags, Os, Role, StringAbi, Target, year_of_standard};
use crate::headers::scan::scan;
use crate::input::bazel::{CompileFlags, TargetInfo, setting_of};
use crate::input::manifest::Manifest;
use crate::library::{Bundle, StringAbiEvidence};
use crate::tokens::Tokens;

const DEFAULT_STANDARD: &str = "c++17";
const NDEBUG: &str = "NDEBUG";

/// The first call that each sanitizer's code makes, with the sanitizer's name.
const SANITIZERS: [(&str, &str); 4] =
    [("__asan_init", "address"), ("__hwasan_init", "hwaddress"), ("__msan_init", "memory"), ("__tsan_init", "thread")];

/// Flags that change layouts by themselves, each with the words that show that the headers have such a type.
const RESIZING: [(&str, &[&str]); 5] = [
    ("-fshort-enums", &["enum"]),
    ("-fshort-wchar", &["wchar_t"]),
    ("-fpack-struct", &["struct", "class"]),
    ("-D_GLIBCXX_DEBUG", &["std"]),
    ("-D_GLIBCXX_USE_CXX11_ABI", &["std"]),
];

/// Bazel's answer, with the manifest's word over it. This much is known before the headers are.
pub(super) fn declared(manifest: &Manifest, bazel: Option<&TargetInfo>) -> Flags {
    let consumer = &manifest.consumer;
    // `-U` withdraws a macro of the build. Passed on, it would also undo the consumer's own choice.
    let withdraws = |flag: &str, define: &str| flag.strip_prefix("-U") == Some(name_of(define));
    let of_build = || bazel.iter().flat_map(|bazel| bazel.defines.iter().chain(&bazel.compiled_with.defined));
    let (withdrawals, cflags): (Vec<String>, Vec<String>) =
        consumer.flags.iter().cloned().partition(|flag| of_build().any(|define| withdraws(flag, define)));

    let mut defines: Vec<String> = Vec::new();
    let of_bazel = bazel.iter().flat_map(|bazel| &bazel.defines);
    let of_bazel = of_bazel.filter(|define| !withdrawals.iter().any(|flag| withdraws(flag, define)));
    for define in of_bazel.chain(&consumer.defines) {
        defines.retain(|earlier| name_of(earlier) != name_of(define));
        defines.push(define.clone());
    }
    let bazels_standard = bazel.and_then(|bazel| bazel.std.as_deref());
    let std = consumer.std.as_deref().or(bazels_standard).unwrap_or(DEFAULT_STANDARD).to_owned();
    Flags { std, defines, cflags, ..Flags::default() }
}

/// The interface's flags, with those that follow from the build, the headers and the libraries.
/// Also gives the macros that only some of the library's sources have, and that a shipped header uses.
pub(super) fn deliver(
    interface: &ShippedInterface<'_>,
    bundle: &Bundle,
    target: Target,
    findings: &mut Vec<Finding>,
) -> Result<(Flags, Vec<String>)> {
    let ShippedInterface { manifest, bazel, tree, headers, flags: declared, .. } = *interface;
    let unknown = CompileFlags::default();
    let build = bazel.map_or(&unknown, |bazel| &bazel.compiled_with);
    let forced = bazel.map(forced_macros).unwrap_or_default();

    let macros = build.defined.iter().chain(&build.defined_by_some).chain(&forced).map(|define| name_of(define));
    let resized = resizing_flags(build).flat_map(|(_, words)| words.iter().copied());
    let is_old_standard = !declared.is_c() && year_of_standard(&declared.std) < Some(2017);
    let question = usage::UsageQuestion {
        words: macros
            .chain(resized)
            .chain((build.is_known || declared.turns_asserts_off()).then_some(NDEBUG))
            .collect(),
        standard: is_old_standard,
        processor: !build.machine.is_empty(),
    };
    let usage = Usage::of(tree, headers, &question)?;

    let mut delivery = Deliverer { flags: declared.clone(), manifest };
    findings.extend(delivery.needless_ndebug(&usage));
    let is_windows = matches!(target.os, Os::Windows(_));
    let is_needed = |define: &&String| usage.consumers_need(name_of(define), is_windows);
    // A header that sets a macro itself, as a forced one that ships does, would otherwise be skipped or overruled.
    let forced = forced.iter().filter(|define| !usage.is_defined(name_of(define)));
    delivery.add_macros(build.defined.iter().chain(forced).collect(), is_needed);
    if build.is_known && usage.has(NDEBUG) && build.definition_of(NDEBUG).is_none() {
        // A consumer's release build would define it.
        delivery.add("-UNDEBUG");
    }
    for (flag, _) in resizing_flags(build).filter(|(_, words)| words.iter().any(|word| usage.has(word))) {
        delivery.add(&flag);
    }
    for flag in build.machine.iter().filter(|flag| usage.tests_processor && is_processor_extension(flag)) {
        delivery.add(flag);
    }
    if usage.compares_standard {
        delivery.add(&format!("-std={}", delivery.flags.std));
    }
    if string_abi_of(bundle)? == Some(StringAbi::Old) {
        delivery.add("-D_GLIBCXX_USE_CXX11_ABI=0");
    }
    // A sanitizer's runtime must be linked into the program itself.
    if let Some(sanitizer) = sanitizer_of(bundle)? {
        delivery.add(&format!("-fsanitize={sanitizer}"));
    }

    let is_open = |define: &&String| name_of(define) != NDEBUG && !delivery.sets(&format!("-D{define}"));
    let macros_of_some_sources = build.defined_by_some.iter().filter(is_needed).filter(is_open).cloned().collect();
    let flags =
        Flags { link_name: bundle.link_name.clone(), link_also: bundle.link.link_also.clone(), ..delivery.flags };
    Ok((flags, macros_of_some_sources))
}

struct Deliverer<'a> {
    flags: Flags,
    manifest: &'a Manifest,
}

impl Deliverer<'_> {
    /// Whether the manifest or an earlier rule has decided on what `flag` sets.
    fn sets(&self, flag: &str) -> bool {
        let setting = setting_of(flag);
        let decided = self.flags.without_std().into_iter().chain(self.manifest.consumer.flags.iter().cloned());
        decided.into_iter().any(|decided| setting_of(&decided) == setting)
    }

    fn add(&mut self, flag: &str) {
        match flag.strip_prefix("-D") {
            _ if self.sets(flag) => {}
            Some(define) => self.flags.defines.push(define.to_owned()),
            None => self.flags.cflags.push(flag.to_owned()),
        }
    }

    /// Adds those that are needed, and then those that the values of the delivered ones name.
    fn add_macros(&mut self, of_build: Vec<&String>, is_needed: impl Fn(&&String) -> bool) {
        let (mut next, mut rest): (Vec<&String>, Vec<&String>) = of_build.into_iter().partition(is_needed);
        loop {
            for define in next {
                self.add(&format!("-D{define}"));
            }
            let values = self.flags.defines.iter().filter_map(|define| Some(define.split_once('=')?.1));
            let named: Vec<&str> = values.flat_map(Tokens::of).map(|token| token.text).collect();
            (next, rest) = rest.into_iter().partition(|define| named.contains(&name_of(define)));
            if next.is_empty() {
                return;
            }
        }
    }

    fn needless_ndebug(&self, usage: &Usage) -> Option<Finding> {
        let stated = self.manifest.consumer.defines.iter().find(|define| name_of(define) == NDEBUG)?;
        let message = "the SDK's NDEBUG turns off assert() in consumers' own code, and no shipped header tests it";
        let finding = Finding::warning(Code::AssertsOff, message).at(self.manifest.source.place("consumer.defines"));
        let finding = finding.about([NDEBUG]).edit(EditAction::Remove, "consumer.defines", [stated]);
        (self.flags.turns_asserts_off() && !usage.has(NDEBUG))
            .then(|| finding.fix("remove NDEBUG from `consumer.defines`"))
    }
}

fn name_of(define: &str) -> &str {
    define.split(['=', '(']).next().unwrap_or_default()
}

fn resizing_flags(build: &CompileFlags) -> impl Iterator<Item = (String, &'static [&'static str])> {
    let flags = build.language.iter().cloned().chain(build.defined.iter().map(|define| format!("-D{define}")));
    flags.filter_map(|flag| {
        let (_, words) = RESIZING.iter().find(|(resizing, _)| name_of(&flag) == *resizing)?;
        Some((flag, *words))
    })
}

/// The plain macros that the files of `-include` define under no condition, as `NAME=VALUE`.
fn forced_macros(bazel: &TargetInfo) -> Vec<String> {
    let files = build_facts::forced_files(bazel).into_iter().filter_map(|file| std::fs::read(file).ok());
    let defines = files.flat_map(|bytes| scan(&bytes).defines).filter(|define| !define.conditional);
    let as_flag = |text: &str| {
        let (name, value) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        (!name.contains('(')).then(|| format!("{name}={}", value.trim()))
    };
    defines.filter_map(|define| as_flag(define.text.trim())).collect()
}

/// That of the first linked library that shows one.
fn string_abi_of(bundle: &Bundle) -> Result<Option<StringAbi>> {
    let mut linked = bundle.members.iter().filter(|member| member.role != Role::Plugin);
    linked.find_map(|member| StringAbiEvidence::of(&member.library).transpose()).transpose()
}

fn sanitizer_of(bundle: &Bundle) -> Result<Option<&'static str>> {
    for member in bundle.members.iter().filter(|member| member.role != Role::Plugin) {
        let imports = member.library.imports()?;
        if let Some((_, name)) = SANITIZERS.iter().find(|(call, _)| imports.iter().any(|import| import.name == *call)) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
