//! Variables that two of an SDK's libraries both hold.

use crate::support::Project;

const HIDDEN: &str = r#"__attribute__((visibility("hidden")))"#;

/// Links `state` into the main library and into a sibling, and gives what the audit says of that.
fn audit_of(state: &str, flags: &str) -> String {
    let project = Project::demo();
    project.write("state.cc", format!("#include <iostream>\n#include <string>\n{}", state.replace("HIDDEN", HIDDEN)));
    project.ok("c++ -std=c++17 -fPIC -c state.cc");
    let flags = format!("state.o {flags}");
    project.build("c++ -shared", "libio.so", "namespace app { int write() { return 1; } }", &flags);
    project.build("c++ -shared", "libdemo.so", r#"extern "C" int demo() { return 42; }"#, &flags);
    project.configure(r#"library.link-also = ["libio.so"]"#).pack("--no-check").stderr
}

fn each_kind_is_named(linker: &str) {
    let state = "HIDDEN int log_level;
        std::string home(99, 'x');
        static int uses; HIDDEN int use() { return ++uses; }
        namespace app { HIDDEN thread_local int depth; HIDDEN int& registry() { static int entries; return entries; } }";
    let said = audit_of(state, linker);
    for part in [
        "libdemo.so and libio.so each hold the same 5 variables",
        "log_level exists once in each",
        "uses exists once in each",
        "app::depth exists once in each",
        "app::registry()::entries exists once in each",
        "home[abi:cxx11] is one object, which each of them constructs and destroys",
    ] {
        assert!(said.contains(part), "{linker}: expected {part:?} in {said}");
    }
}

#[test]
fn variables_of_an_object_in_two_libraries_are_named() {
    each_kind_is_named("");
}

#[test]
#[ignore = "needs gold and lld"]
fn they_are_named_with_every_linker() {
    each_kind_is_named("-fuse-ld=gold");
    each_kind_is_named("-fuse-ld=lld");
}

#[test]
fn what_is_constant_or_merged_or_a_hidden_projects_own_is_not_named() {
    let state = r#"extern const int limits[] = {1, 2}; extern const char* const names[] = {"a"};
        inline std::string shared(99, 'x');
        inline int& counter() { static int n; return n; } int count() { return counter() + shared.size(); }
        namespace vendored { HIDDEN int level; int leaked() { return level; } }
        namespace app { int one() { return 1; } int two() { return 2; } }
        extern "C" { HIDDEN int inflate_debug; HIDDEN void inflate() {} HIDDEN void deflate() {} HIDDEN void crc32() {} }"#;
    let said = audit_of(state, "");
    assert!(!said.contains("duplicate-state"), "{said}");
}

#[test]
fn namesakes_and_plugins_for_one_place_are_not_named_and_the_fix_works() {
    let project = Project::demo();
    let counting = |function: &str| format!("static int count; int {function}(void) {{ return count += 42; }}");
    project.write("one.c", counting("demo")).write("other.c", counting("other")).write("state.c", "int level = 1;");
    project
        .ok("s='cc -shared -fPIC'; $s one.c -o libdemo.so; $s other.c state.c -o libcpu.so; $s state.c -o libgpu.so");
    project.configure(r#"library.also = ["lib?pu.so"]"#).pack("--no-check").never_says(&["warning"]);

    project.ok("cc -shared -fPIC one.c state.c -o libdemo.so; rm libgpu.so");
    project.pack("--no-check").shows_finding("duplicate-state");
    project.ok("cc -shared -fPIC other.c -L. -ldemo -o libcpu.so");
    project.pack("--no-check").never_says(&["warning"]);
}
