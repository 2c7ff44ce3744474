//! Stand-ins for `library.host-symbols`. The program that loads the SDK would supply these, and the check's do not.

use std::fmt::Write;

use super::Check;

/// How the names of the sanitizers' runtimes start.
const SANITIZER_PREFIXES: [&str; 7] =
    ["__asan_", "__hwasan_", "__lsan_", "__msan_", "__tsan_", "__ubsan_", "__sanitizer_"];

/// C or C++ that defines each symbol weakly, so that a program's own definitions win. Calling one traps.
pub(super) fn source(check: &Check<'_>) -> String {
    let prefix = check.platform().symbol_prefix;
    let mut text = String::from("typedef int sdkpack_not_empty;\n");
    for (index, name) in check.linkage.host_symbols.iter().filter(|name| needs_stand_in(name)).enumerate() {
        let attributes = r#"__attribute__((weak, visibility("default")))"#;
        let _ = writeln!(text, r#"{attributes} void sdkpack_{index}(void) __asm__("{prefix}{name}");"#);
        let _ = writeln!(text, "void sdkpack_{index}(void) {{ __builtin_trap(); }}");
    }
    text
}

fn needs_stand_in(name: &str) -> bool {
    let assembler_takes_it = name.chars().all(|c| c.is_ascii_alphanumeric() || "_.$".contains(c));
    // A library calls its sanitizer while it loads, so only the real runtime will do. -fsanitize brings that in.
    let is_sanitizers = SANITIZER_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    assembler_takes_it && !is_sanitizers
}
