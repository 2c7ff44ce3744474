//! A header that wraps its declarations in `extern "C"` only for C++ promises to work in C. This checks that it does.

use std::collections::BTreeSet;
use std::path::Path;

use super::definitions;
use super::parse::PublicHeaders;
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::text::count;
use crate::format::Flags;
use crate::tokens::{JoinedText, Token};

/// The newest C that every compiler in use knows, and one in which `bool` needs its header.
const C_STANDARD: &str = "-std=gnu11";
const OBJECT: &str = "c-header.o";

pub(super) fn findings(headers: &PublicHeaders<'_>, folder: &Path) -> Result<Vec<Finding>> {
    // The check compiles a C SDK's headers as C anyway.
    let Some(compiler) = headers.compiler.filter(|_| !headers.flags.is_c()) else { return Ok(Vec::new()) };
    let flags = &Flags { std: String::new(), ..headers.flags.clone() };
    let as_c = |public: &[String]| {
        PublicHeaders { public, flags, ..*headers }.compile(
            compiler,
            folder,
            &[C_STANDARD, "-c", "-o", OBJECT, "-x", "c"],
        )
    };
    let as_cxx = |public: &[String]| {
        PublicHeaders { public, ..*headers }.compile(compiler, folder, &["-fsyntax-only", "-x", "c++"])
    };
    let guarded = with_c_guards(headers);
    if guarded.is_empty() || !as_c(&[])?.succeeded() {
        return Ok(Vec::new());
    }

    let mut accepted = Vec::new();
    let mut rejected = Vec::new();
    // Each alone, since one header's `#include <stdbool.h>` would hide that the next one lacks it.
    for header in guarded {
        let alone = std::slice::from_ref(header);
        let outcome = as_c(alone)?;
        if outcome.succeeded() {
            accepted.push(header.clone());
        } else if as_cxx(alone)?.succeeded() {
            // So the fault is against C, and not that the header needs another before it.
            let error = outcome.stderr.lines().find(|line| line.contains("error: ")).unwrap_or_default();
            let error = error.replace(&format!("{}/", headers.include.display()), "");
            let note = if error.starts_with(header) { error } else { format!("{header}, through {error}") };
            rejected.push((header.clone(), note));
        }
    }
    let mut findings = Vec::from_iter(not_c(rejected));
    if !accepted.is_empty() && as_c(&accepted)?.succeeded() {
        findings.extend(definitions::in_c_alone(&folder.join(OBJECT)));
    }
    Ok(findings)
}

/// Each of the `rejected` headers comes with its first error.
fn not_c(rejected: Vec<(String, String)>) -> Option<Finding> {
    let message = match &rejected[..] {
        [] => return None,
        [(only, _)] => format!("{only} has guards for C, but does not compile as C"),
        several => format!("{} have guards for C, but do not compile as C", count(several.len(), "header")),
    };
    let fix = "include what C needs, such as <stdbool.h>, and put what only C++ has under `#ifdef __cplusplus`";
    Some(Finding::warning(Code::NotC, message).listing(rejected).fix(fix))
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
