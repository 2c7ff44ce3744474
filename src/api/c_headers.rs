//! A header that wraps its declarations in `extern "C"` only for C++ promises to work in C. This holds it to that.

use std::collections::BTreeSet;
use std::path::Path;

use super::definitions;
use super::parse::PublicHeaders;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::scratch;
use crate::base::text::count;
use crate::tokens::{JoinedText, Token};
use crate::tools::compiler::{Compiler, including};
use crate::tools::process::Outcome;

/// The newest C that every compiler in use knows, and one in which `bool` needs its header.
const C_STANDARD: &str = "-std=gnu11";
const OBJECT: &str = "c-header.o";

struct Trial<'a> {
    headers: &'a PublicHeaders<'a>,
    compiler: &'a Compiler,
    folder: &'a Path,
}

/// A header that does not compile as C.
struct Rejected<'a> {
    header: &'a str,
    first_error: String,
}

pub(super) fn findings(headers: &PublicHeaders<'_>, folder: &Path) -> Result<Vec<Finding>> {
    // The check compiles a C SDK's headers as C anyway.
    let Some(compiler) = headers.compiler.filter(|_| !headers.flags.is_c()) else { return Ok(Vec::new()) };
    let guarded = with_c_guards(headers);
    let trial = Trial { headers, compiler, folder };
    if guarded.is_empty() || !trial.compile_as_c(&[])?.succeeded() {
        return Ok(Vec::new());
    }

    let mut accepted = Vec::new();
    let mut rejected = Vec::new();
    // Each alone, since one header's `#include <stdbool.h>` would hide that the next one lacks it.
    for header in guarded {
        let alone = std::slice::from_ref(header);
        let outcome = trial.compile_as_c(alone)?;
        if outcome.succeeded() {
            accepted.push(header.clone());
        } else if trial.compile_as_cxx(alone)?.succeeded() {
            rejected.push(Rejected { header, first_error: trial.first_error(&outcome) });
        }
    }
    let mut findings = Vec::new();
    if !rejected.is_empty() {
        findings.push(not_c(&rejected));
    }
    if !accepted.is_empty() && trial.compile_as_c(&accepted)?.succeeded() {
        findings.extend(definitions::in_c_alone(&folder.join(OBJECT))?);
    }
    Ok(findings)
}

fn not_c(rejected: &[Rejected<'_>]) -> Finding {
    let message = match rejected {
        [only] => format!("{} has guards for C, but does not compile as C", only.header),
        several => format!("{} have guards for C, but do not compile as C", count(several.len(), "header")),
    };
    let lines: Vec<String> = rejected
        .iter()
        .map(|Rejected { header, first_error }| {
            if first_error.starts_with(header) {
                first_error.clone()
            } else {
                format!("{header}, through {first_error}")
            }
        })
        .collect();
    let fix = "include what C needs, such as <stdbool.h>, and put what only C++ has under `#ifdef __cplusplus`";
    let subjects = rejected.iter().map(|it| it.header.to_owned()).zip(lines.clone());
    Finding::warning(Code::NotC, message).about_noted(subjects).some_notes(lines.clone()).all_notes(lines).fix(fix)
}

/// The public headers that have the guard, or use a macro that stands for it, such as `DEMO_BEGIN_DECLS`.
fn with_c_guards<'a>(headers: &PublicHeaders<'a>) -> Vec<&'a String> {
    let read = |path: &Path| std::fs::read(path).unwrap_or_default();
    let mut macros = BTreeSet::from(["__BEGIN_DECLS".to_owned()]);
    for file in walkdir::WalkDir::new(headers.include).into_iter().flatten() {
        let bytes = read(file.path());
        if memchr::memmem::find(&bytes, b"\"C\"").is_some() {
            macros.extend(guards(&JoinedText::of(&bytes)).into_iter().flatten().map(str::to_owned));
        }
    }
    let is_guarded = |header: &&String| {
        let bytes = read(&headers.include.join(header));
        let text = JoinedText::of(&bytes);
        !guards(&text).is_empty() || text.lines().flatten().any(|token| macros.contains(token.text))
    };
    headers.public.iter().filter(is_guarded).collect()
}

/// Each `extern "C"` that follows a test for C++ before the next conditional, with the macro that it is defined as.
fn guards<'t>(text: &'t JoinedText<'_>) -> Vec<Option<&'t str>> {
    let mut guards = Vec::new();
    let mut is_under_test = false;
    for line in text.lines() {
        let texts: Vec<&str> = line.iter().map(|Token { text, .. }| *text).collect();
        match texts[..] {
            ["#", "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif", ref test @ ..] => {
                is_under_test = test.contains(&"__cplusplus");
            }
            _ if !is_under_test => {}
            ["extern", "\"C\"", ..] => guards.push(None),
            ["#", "define", name, ref body @ ..] if body.windows(2).any(|pair| pair == ["extern", "\"C\""]) => {
                guards.push(Some(name));
            }
            _ => {}
        }
    }
    guards
}

impl Trial<'_> {
    fn compile_as_c(&self, included: &[String]) -> Result<Outcome> {
        self.compile(included, &self.headers.flags.without_std(), &[C_STANDARD, "-c", "-o", OBJECT, "-x", "c"])
    }

    /// Tells a fault against C from a header that needs another before it.
    fn compile_as_cxx(&self, included: &[String]) -> Result<Outcome> {
        self.compile(included, &self.headers.flags.compile(), &["-fsyntax-only", "-x", "c++"])
    }

    fn compile(&self, included: &[String], sdk_flags: &[String], mode: &[&str]) -> Result<Outcome> {
        const SOURCE: &str = "c-header.c";
        scratch::write(&self.folder.join(SOURCE), including(included))?;
        let process = self.compiler.command(self.folder).args(["-w", "-I"]).args([self.headers.include]);
        process.args(sdk_flags).args(self.headers.host_flags).args(mode).args([SOURCE]).run()
    }

    /// With the header's name as consumers spell it.
    fn first_error(&self, outcome: &Outcome) -> String {
        let line = outcome.stderr.lines().find(|line| line.contains("error: ")).unwrap_or_default();
        line.replace(&format!("{}/", self.headers.include.display()), "")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_is_extern_c_under_a_test_for_cxx() {
        for guarded in [
            "#ifdef __cplusplus\nextern \"C\" {\n#endif",
            "# if defined(__cplusplus) || defined(c_plusplus)\r\n\r\n  extern \"C\"\r\n{\r\n#endif",
            "#ifdef __cplusplus\n#include <cstdint>\n// For C++.\nextern \"C\" {\n#endif",
        ] {
            assert_eq!(guards(&JoinedText::of(guarded.as_bytes())), [None], "{guarded}");
        }
        for unguarded in ["extern \"C\" int f();", "#if __cplusplus > 201703L\nint g();\n#endif\nextern \"C\" int f();"]
        {
            assert!(guards(&JoinedText::of(unguarded.as_bytes())).is_empty(), "{unguarded}");
        }
        let as_macro = JoinedText::of(b"#ifdef __cplusplus\n#define BEGIN \\\n  extern \"C\" {\n#endif");
        assert_eq!(guards(&as_macro), [Some("BEGIN")]);
    }
}
