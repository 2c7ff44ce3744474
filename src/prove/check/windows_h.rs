//! Part of the step `compile`, for Windows: most consumers include `<windows.h>` first, and it has thousands of macros.
//!
//! Some break a header, as `ERROR` and `max` do. Others rename a function in silence, as `GetMessage` does, and the
//! link fails later. So the preprocessor's output is compared too, with `<windows.h>` and without.

use std::collections::{BTreeMap, BTreeSet};

use super::task::{Failure, StepResult, Stop, Task};
use crate::base::digest;
use crate::base::finding::{Code, Finding, Severity};
use crate::tokens::Tokens;
use crate::tools::compiler::including;

const CACHED: &str = "the compile after <windows.h>";
const WINDOWS_H: &str = "#include <windows.h>\n";
/// MSVC's consumers get these two. MinGW's C++ library removes them, once, so here they come after it.
const MIN_AND_MAX: &str = "#ifndef NOMINMAX
#define SDKPACK_WANTS_MIN_AND_MAX
#endif
#include <windows.h>
#if defined __cplusplus && __has_include(<cstddef>)
#include <cstddef>
#endif
#ifdef SDKPACK_WANTS_MIN_AND_MAX
#undef min
#undef max
#define min(...) sdkpack_expanded
#define max(...) sdkpack_expanded
#endif
";

const DID_NOT_COMPILE: Failure =
    Failure { code: Code::CompileFailed, problem: "did not compile after <windows.h>", fix: FIX };
const FIX: &str = "rename what collides; or add to `consumer.defines` what keeps it out of <windows.h>, \
    such as NOMINMAX for min and max, NOGDI for ERROR, or WIN32_LEAN_AND_MEAN";

/// The words on each line of the SDK's headers, by file and line.
type ShippedLines<'a> = BTreeMap<(&'a str, usize), Vec<&'a str>>;

impl Task<'_> {
    /// `None` also for a compiler that has no `<windows.h>`.
    pub(super) fn collision_with_windows_h(&self) -> StepResult<Option<Finding>> {
        let headers = including(&self.check.metadata.public_headers);
        let compiler = |stem: &str, first: &str| -> StepResult<_> {
            let file = self.write_source(stem, &format!("{first}{headers}"))?;
            Ok(self.compiler().args(self.compile_arguments(&file)))
        };
        let after = self.run_unless_cancelled(compiler("macros", MIN_AND_MAX)?.args(["-E", "-dN"]))?;
        let after = String::from_utf8_lossy(&after.stdout);
        let macros: BTreeSet<&str> =
            after.lines().filter_map(|line| Some(line.strip_prefix("#define ")?.trim())).collect();
        if !macros.contains("_WINDOWS_") {
            return Ok(None);
        }
        let alone = self.run_unless_cancelled(compiler("alone", "")?.arg("-E"))?;
        let alone = String::from_utf8_lossy(&alone.stdout);

        let include = format!("{}/include/", self.check.workspace.relative_sdk());
        let replaced = replaced_words(&shipped_lines(&alone, &include), &shipped_lines(&after, &include), &macros);
        if !replaced.is_empty() {
            let subjects = replaced.into_iter().map(|(name, place)| (name.to_owned(), format!("{name}, at {place}")));
            let finding = Finding::warning(Code::WindowsMacro, "macros of <windows.h> replace names in the headers");
            return Ok(Some(finding.listing(subjects.collect()).fix(FIX)));
        }
        // Types and functions can collide too. That takes a compile, so a pass is remembered.
        let arguments = self.compile_arguments("").join(" ");
        let key = digest::of_parts([WINDOWS_H, &self.job.toolchain.identity, &arguments, &after]);
        if self.check.cache.get(CACHED, &key).is_some() {
            return Ok(None);
        }
        let compile = compiler("after", WINDOWS_H)?.args(["-Wfatal-errors", "-fsyntax-only"]);
        match self.must_pass(compile.abridge_output(), DID_NOT_COMPILE) {
            Ok(_) => {
                self.check.cache.put(CACHED, &key, &[]);
                Ok(None)
            }
            Err(Stop::Failed(mut findings)) => Ok(findings.pop().map(|failure| {
                let code = Code::WindowsMacro.as_str().to_owned();
                Finding { code, severity: Severity::Warning, ..failure }.about(["<windows.h>"])
            })),
            Err(stop) => Err(stop),
        }
    }
}

/// Follows the line markers, such as `# 12 "sdk/include/api.h"`, of preprocessed text.
fn shipped_lines<'a>(text: &'a str, include: &str) -> ShippedLines<'a> {
    let mut lines = ShippedLines::new();
    let (mut file, mut number) = (None, 0);
    for line in text.lines() {
        if let Some((at, path)) = line.strip_prefix("# ").and_then(|marker| marker.split_once(" \"")) {
            file = path.split('"').next().and_then(|path| path.strip_prefix(include));
            number = at.parse().unwrap_or(0);
            continue;
        }
        if let Some(file) = file.filter(|_| !line.trim().is_empty() && !line.starts_with('#')) {
            lines.entry((file, number)).or_default().extend(Tokens::of(line).filter_map(|token| token.word()));
        }
        number += 1;
    }
    lines
}

/// Each macro that has taken a word's place, with the first line where it did. A line that is gone was under an `#if`.
fn replaced_words<'a>(
    alone: &ShippedLines<'a>,
    after: &ShippedLines<'_>,
    macros: &BTreeSet<&str>,
) -> BTreeMap<&'a str, String> {
    let mut replaced = BTreeMap::new();
    for (place @ (file, number), words) in alone {
        let Some(new_words) = after.get(place).filter(|new_words| *new_words != words) else { continue };
        let count = |word: &str, words: &[&str]| words.iter().filter(|other| **other == word).count();
        for word in words.iter().filter(|word| macros.contains(**word) && count(word, new_words) < count(word, words)) {
            replaced.entry(*word).or_insert_with(|| format!("{file}:{number}"));
        }
    }
    replaced
}
