//! Includes whose names come from macros.

use super::with;

const NO_COMPILER: &str = r#"--set 'check.compilers=["absent"]'"#;

/// A header that takes `old.h` under one condition, and otherwise what `definition` says.
fn either(helpers: &str, definition: &str) -> String {
    format!("{helpers}\n#ifdef OLD\n#define IMPL \"old.h\"\n#else\n#define IMPL {definition}\n#endif\n#include IMPL")
}

#[test]
fn one_reading_hides_no_other_that_the_text_gives() {
    for (helpers, definition) in [
        ("#define QUOTE(...) #__VA_ARGS__", "QUOTE(new.h)"),
        ("#define CAT(a, b) a##b\n#define PICK_2(a, b) b", "CAT(PICK_, 2)(<no.h>, <new.h>)"),
        ("#define OF(x) #x\n#define ALIAS OF", "ALIAS(new.h)"),
    ] {
        let project = with(&[("api.h", &either(helpers, definition)), ("old.h", ""), ("new.h", ""), ("no.h", "")]);
        assert_eq!(project.planned(NO_COMPILER), "api.h new.h old.h", "{definition}");
    }
}

#[test]
fn one_reading_hides_no_other_that_only_the_compiler_gives() {
    let helpers = "#include <limits.h>\n#define Q(x) #x\n#define NAME(x) Q(bits_of/x.h)";
    for word in ["__CHAR_BIT__", "CHAR_BIT"] {
        let api = either(helpers, &format!("NAME({word})"));
        let project = with(&[("api.h", &api), ("old.h", ""), ("bits_of/8.h", "")]);
        assert_eq!(project.planned(""), "api.h bits_of/8.h old.h", "{word}");
        project.ok("sdkpack plan").never_says(&["warning"]);
    }
    let project = with(&[("api.h", &either(helpers, "NAME(__CHAR_BIT__)")), ("old.h", ""), ("bits_of/8.h", "")]);
    project.ok(&format!("sdkpack plan {NO_COMPILER}")).says(&["warning[computed-include]"]);
}

#[test]
fn a_definition_that_is_read_later_adds_a_reading() {
    let project = with(&[
        (
            "api.h",
            "#define FIRST \"first.h\"\n#ifndef IMPL\n#define IMPL \"default.h\"\n#endif\n#include FIRST\n#include IMPL",
        ),
        ("first.h", "#undef IMPL\n#define IMPL \"late.h\""),
        ("default.h", ""),
        ("late.h", ""),
    ]);
    assert_eq!(project.planned(NO_COMPILER), "api.h default.h first.h late.h");
}

#[test]
fn one_macro_gives_one_warning_whose_fixes_work() {
    let api = format!("#define FILENAME PICK(1)\n{}", "#if PASS\n#include FILENAME\n#endif\n".repeat(500));
    let project = with(&[("api.h", &api), ("picked.h", "")]);
    let run = project.ok("sdkpack plan");
    assert_eq!(run.shows_finding("computed-include").stderr.matches("warning[").count(), 1);

    project.configure("headers.keep = [\"picked.h\"]\nfindings.allow = [\"computed-include\"]");
    project.pack("--no-check").never_says(&["warning"]);
    assert_eq!(project.listing("../sdk/include"), "api.h picked.h");
    project.write("api.h", "#include FILENAME\n").configure("").ok("sdkpack plan").says(&["consumer.defines"]);
    project.configure(r#"consumer.defines = ["FILENAME=<picked.h>"]"#).pack("--no-check").never_says(&["warning"]);
    assert_eq!(project.listing("../sdk/include"), "api.h picked.h");
}

#[test]
fn names_that_too_many_expansions_bury_still_ship() {
    // Each level has two definitions, as Boost.Preprocessor has one for each compiler.
    let levels = (0..30).map(|n| format!("#if A\n#define L{n} a L{0}\n#else\n#define L{n} b L{0}\n#endif\n", n + 1));
    let picks = "#define SECOND(a, b) b\n#define PICK(a, b) SECOND(a, b)";
    let api = either(&format!("{}{picks}", levels.collect::<String>()), "PICK(L0, <new.h>)");
    let project = with(&[("api.h", &api), ("old.h", ""), ("new.h", "")]);
    assert_eq!(project.planned(NO_COMPILER), "api.h new.h old.h");
    project.ok("sdkpack plan").says(&["too many expansions"]);
}

#[test]
fn a_chain_may_define_one_macro_again_and_again() {
    let project = with(&[("api.h", "#include \"0.h\""), ("1100.h", "")]);
    for index in 0..1100 {
        project.write(&format!("{index}.h"), format!("#undef NEXT\n#define NEXT \"{}.h\"\n#include NEXT\n", index + 1));
    }
    let plan = project.json(&format!("sdkpack plan {NO_COMPILER}"));
    assert_eq!(plan["kept"]["files"], 1102);
    assert_eq!(plan["findings"], serde_json::json!([]));
}

#[test]
fn the_compiler_is_asked_about_headers_that_differ_only_in_their_code() {
    let header = |name: &str| format!("#pragma once\nint {name};\n/* two\nlines */ #include \\\n  NAME(WIDTH)\n");
    let api = "#include <limits.h>\n#define Q(x) #x\n#define NAME(x) Q(of/x.h)\n#define WIDTH __CHAR_BIT__\n\
               #include \"one.h\"\n#undef WIDTH\n#define WIDTH __SIZEOF_INT__\n#include \"two.h\"";
    let project =
        with(&[("api.h", api), ("one.h", &header("one")), ("two.h", &header("two")), ("of/8.h", ""), ("of/4.h", "")]);
    assert_eq!(project.planned(""), "api.h of/4.h of/8.h one.h two.h");
    project.ok("sdkpack plan").never_says(&["warning"]);
}

#[test]
fn a_header_that_guards_itself_by_the_pragma_operator_ends_a_cycle_for_the_compiler_too() {
    let api = "_Pragma(\"once\")\n#include \"api.h\"\n#define Q(x) #x\n#define NAME(x) Q(of/x.h)\n\
               #ifndef SEEN\n#define SEEN\n#else\n#include <absent/by/design.h>\n#endif\n#include NAME(__CHAR_BIT__)";
    assert_eq!(with(&[("api.h", api), ("of/8.h", "")]).planned(""), "api.h of/8.h");
}
