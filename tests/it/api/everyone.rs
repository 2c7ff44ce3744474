//! Headers that work for every consumer: in two sources, in C, and with Clang.

use super::{CXX, cxx_sdk};
use crate::support::Project;

const ANSWER: &str = "int answer() { return 42; }";

fn with_guards(declarations: &str) -> String {
    format!("#ifdef __cplusplus\nextern \"C\" {{\n#endif\n{declarations}\n#ifdef __cplusplus\n}}\n#endif")
}

const DEFINITIONS: &str = "int answer();
int doubled(int n) { return 2 * n; }
int counter;
struct Pool { static int size; static inline int shared = 0; int get() { return 0; } };
int Pool::size = 1;
template <class T> int generic(T) { return 0; }
template <> int generic(char) { return 1; }
#define SHARED inline
SHARED int once = generic(1);
const int limit = 3;
static int own;
__attribute__((weak)) int replaceable() { return 0; }";

#[test]
#[ignore = "needs libclang"]
fn definitions_that_are_not_inline_are_named_with_their_lines() {
    cxx_sdk(DEFINITIONS, ANSWER, "").ok("sdkpack pack").shows_finding("multiple-definition");
}

#[test]
fn they_are_named_without_libclang_too() {
    let project = Project::demo().env("LIBCLANG_PATH", "/nonexistent");
    project.write("api.h", "int demo(void);\nint calls = 0;\nstatic int own;\n");
    project.ok("sdkpack pack").says(&["warning[multiple-definition]", "1 symbol", "calls"]);
}

#[test]
#[ignore = "needs libclang"]
fn a_header_with_guards_must_compile_as_c_on_its_own() {
    let project = cxx_sdk(&with_guards("bool ready(void);"), "bool ready() { return true; }", "");
    project.write("a.h", with_guards("#include <stdbool.h>\nbool ready(void);"));
    project.write("cxx.h", "extern \"C\" bool ready();\nnamespace only_cxx {}\n");
    project.configure(&format!("{CXX}\nheaders.public = [\"a.h\", \"api.h\", \"cxx.h\"]"));
    let run = project.ok("sdkpack pack");
    // The compiler's own words differ by its version.
    let finding = regex::Regex::new("error: .*").unwrap().replace(run.finding("not-c"), "error: <words>");
    crate::support::snapshot::snapshot("findings", "not-c", &finding);

    project.write("api.h", with_guards("#include <stdbool.h>\nbool ready(void);"));
    project.ok("sdkpack pack").never_says(&["not-c"]);
}

#[test]
#[ignore = "needs libclang"]
fn guards_may_be_macros_and_a_constant_is_a_definition_in_c() {
    let project = Project::demo();
    project.write("port.h", "#ifdef __cplusplus\n#define API extern \"C\"\n#else\n#define API\n#endif\n");
    project.write("api.h", "#include \"port.h\"\nAPI int demo(void);\nconst int limit = 3;\n");
    project.write(
        "shape.h",
        "#include \"port.h\"\nstruct Shape { int n; };\ntypedef Shape* handle;\nAPI int demo(void);\n",
    );
    project.configure(&format!("{CXX}\nheaders.public = [\"api.h\", \"shape.h\"]"));
    project.ok("sdkpack pack").says(&["shape.h has guards for C", "in each C source", "limit"]);
}

#[test]
#[ignore = "needs libclang and GCC"]
fn what_only_gcc_takes_is_a_warning() {
    let header = "int answer();\ninline int first(int n) { int values[n] = {1}; return values[0]; }";
    let project = cxx_sdk(header, ANSWER, "").env("CXX", "g++");
    project.ok("sdkpack pack").shows_finding("clang-rejects");
    project.configure(&format!("{CXX}\nfindings.allow = [\"clang-rejects\"]"));
    project.ok("sdkpack pack").never_says(&["warning[clang-rejects]"]);

    project.configure(CXX).write("api.h", "int answer();\nnonsense here;\n");
    project.fails("sdkpack pack", 1).says(&["compile-failed"]).never_says(&["clang-rejects"]);
}

#[test]
#[ignore = "needs libclang and GCC"]
fn the_compilers_own_headers_are_no_cause_for_a_warning() {
    let header = "#include <limits.h>\n#include <omp.h>\n#ifdef __SSE2__\n#include <emmintrin.h>\n#endif\nint answer(char (*)[PATH_MAX] = 0);";
    let project = cxx_sdk(header, "int answer(char (*)[PATH_MAX]) { return 42; }", "").env("CXX", "g++");
    project.ok("sdkpack pack").says(&["passed   api"]).never_says(&["clang-rejects", "not-exported"]);
}
