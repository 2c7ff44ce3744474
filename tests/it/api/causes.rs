//! Why a symbol is missing, since each cause has its own fix.

use super::{CXX, causes, cxx_sdk, missing};
use crate::support::Project;

#[test]
#[ignore = "needs libclang"]
fn hidden_and_absent_are_told_apart_while_there_is_a_symbol_table() {
    let header = "int shown();\nint concealed();\nint forgotten();\nint shown(int overload);";
    let source = "[[gnu::visibility(\"default\")]] int shown() { return 0; } int concealed() { return 0; }";
    let project = cxx_sdk(header, source, "-fvisibility=hidden");
    project.ok("sdkpack pack").shows_finding("not-exported");
    project.ok("strip libdemo.so");
    let unknown = ["concealed(): hidden-or-absent", "forgotten(): hidden-or-absent", "shown(int): hidden-or-absent"];
    assert_eq!(causes(&project.ok("sdkpack pack --json")), unknown);
}

#[test]
#[ignore = "needs libclang"]
fn each_other_mangling_is_named() {
    let header = r#"
        #include <string>
        #include <string_view>
        int present();
        int from_c();
        extern "C" int for_c();
        int measure(std::string_view);
        int take(const std::string&);
        std::string give();
        int resize(long);
        namespace lib { inline namespace v2 { int open(); } }
    "#;
    let source = r#"
        #include <string>
        struct Text {};
        int present() { return 0; }
        extern "C" int from_c() { return 0; }
        int for_c() { return 0; }
        int measure(Text) { return 0; }
        int take(const std::string&) { return 0; }
        std::string give() { return ""; }
        int resize(int) { return 0; }
        namespace lib { inline namespace v1 { int open() { return 0; } } }
    "#;
    let project = Project::empty();
    project.write("api.h", header).write("LICENSE", "Free.\n");
    project.build("c++ -shared -D_GLIBCXX_USE_CXX11_ABI=0", "libdemo.so", source, "");
    let allow = "findings.allow = [\"abi-mismatch\"]";
    project.configure(&format!("{CXX}\nconsumer.defines = [\"_GLIBCXX_USE_CXX11_ABI=1\"]\n{allow}"));
    let expected = [
        "for_c(): library-lacks-extern-c",
        "from_c(): header-lacks-extern-c",
        "give(): string-abi",
        "lib::v2::open(): inline-namespace",
        "measure(std::string_view): standard",
        "resize(long): signature",
        "take(const std::string &): string-abi",
    ];
    assert_eq!(causes(&project.ok("sdkpack pack --json")), expected);
}

#[test]
#[ignore = "needs libclang, Clang and libc++"]
fn a_function_that_was_built_with_another_cxx_library_is_named() {
    let project = Project::empty();
    project.configure(&format!("{CXX}\nfindings.allow = ['flag-mismatch']")).write("LICENSE", "Free.\n");
    project.write("api.h", "#include <iosfwd>\nint present();\nint print(std::ostream&);\n");
    // It calls nothing of libc++, so only this one name gives it away.
    let source = "#include \"api.h\"\nint present() { return 0; } int print(std::ostream&) { return 0; }";
    project.build("clang++ -shared -stdlib=libc++ -nostdlib -I.", "libdemo.so", source, "");
    assert_eq!(causes(&project.ok("sdkpack pack --json")), ["print(std::ostream &): cxx-library"]);
}

#[test]
#[ignore = "needs libclang"]
fn a_c_library_without_guards_packs_with_the_suggested_line() {
    let project = Project::demo();
    project.configure(CXX).fails("sdkpack pack", 1).says(&["demo() is exported with C linkage", "std = \"c11\""]);
    project.configure("consumer.std = \"c11\"").ok("sdkpack pack").never_says(&["not-exported"]);
}

#[test]
#[ignore = "needs libclang"]
fn what_only_a_plug_in_exports_cannot_be_linked() {
    let project = Project::demo();
    project.write("api.h", "int demo(void);\nint extra(void);\n").library(
        "libextra.so",
        "int extra(void) { return 1; }",
        "",
    );
    project.configure("library.also = [\"libextra.so\"]");
    project.ok("sdkpack pack").says(&["extra() is only in the plug-in libextra.so", "library.link-also"]);
    project.configure("library.also = [\"libextra.so\"]\nfindings.allow = [\"not-exported\"]");
    project.ok("sdkpack pack").never_says(&["warning[not-exported]"]);
    project.configure("library.link-also = [\"libextra.so\"]");
    project.ok("sdkpack pack").never_says(&["not-exported"]);
}

#[test]
#[ignore = "needs libclang"]
fn a_symbol_with_only_an_old_version_is_missing() {
    let project = Project::demo();
    project
        .write("api.h", "int demo(void);\nint retired(void);\n")
        .write("../demo.map", "V1 { global: demo; retired; local: *; };");
    let source = "int demo(void) { return 42; } int old(void) { return 1; } __asm__(\".symver old, retired@V1\");";
    project.library("libdemo.so", source, "-Wl,--version-script=../demo.map");
    assert_eq!(missing(&project.ok("sdkpack pack --json"), "symbol"), ["retired"]);
}

#[test]
#[ignore = "needs libclang"]
fn what_fitting_left_out_is_an_error_whose_line_mends_it() {
    // The symbol is in no header as one word.
    let header = "int shown();\nint renamed() __asm__(\"demo_\" \"second\");";
    let project = cxx_sdk(header, "#include \"api.h\"\nint shown() { return 0; } int renamed() { return 0; }", "");
    let pack = "sdkpack pack --set library.exports=headers";
    project.fails(pack, 1).says(&["error[not-exported]", "fitting left it out", r#"keep-exports = ["demo_second"]"#]);
    project.ok(&format!(r#"{pack} --strict --set 'library.keep-exports=["demo_second"]'"#));
}
