//! Flags that the library and its consumers must agree on: which are delivered, and which are named as missing.

mod bazel;

use serde_json::{Value, json};

use crate::support::{Project, column};

/// A C++ library that is built from `source` with `flags`, after `header`. The manifest states C++17.
fn library(header: &str, source: &str, flags: &str) -> Project {
    let project = Project::demo();
    project.write("api.h", header).configure("consumer.std = 'c++17'");
    project.build("c++ -shared -I.", "libdemo.so", &format!("#include \"api.h\"\n{source}"), flags);
    project
}

/// Adds the manifest line that is at `index` among those that a finding's fix offers.
fn follow_fix(project: &Project, finding: &str, index: usize) {
    let offered = regex::Regex::new(r#"under \[(\w+)\]: (\w+ = (\[.*?\]|".*?"))"#).unwrap();
    let line = offered.captures_iter(finding).nth(index).unwrap();
    let key = format!("{}.{}", &line[1], line[2].split(' ').next().unwrap());
    let manifest = project.read("sdkpack.toml");
    let kept: Vec<&str> = manifest.lines().filter(|old| !old.starts_with(&key)).collect();
    project.write("sdkpack.toml", format!("{}\n{}.{}\n", kept.join("\n"), &line[1], &line[2]));
}

fn delivered(project: &Project) -> Value {
    project.json_file("../sdk/sdkpack.json")["flags"].clone()
}

/// Builds and runs `program` with the flags of `sdkpack.json`, after the consumer's own.
fn consume(project: &Project, compiler: &str, program: &str) {
    let flags = delivered(project);
    let list = |key: &str| flags[key].as_array().unwrap().iter().map(|word| word.as_str().unwrap().to_owned());
    let words: Vec<String> = list("defines").map(|define| format!("-D{define}")).chain(list("cflags")).collect();
    project.write("../use.cc", format!("#include <api.h>\n{program}"));
    let link = "-L../sdk/lib -ldemo -Wl,-rpath,$PWD/../sdk/lib";
    project.ok(&format!("{compiler} {} -I../sdk/include ../use.cc {link} -o ../use && ../use", words.join(" ")));
}

/// The messages of the `flag-mismatch` findings for this header.
fn mismatches(project: &Project, header: &str) -> Vec<String> {
    let findings = &project.write("api.h", header).json("sdkpack plan")["findings"];
    let messages = column(findings, "code").into_iter().zip(column(findings, "message"));
    messages.filter(|(code, _)| code == "flag-mismatch").map(|(_, message)| message).collect()
}

const COUNTER: &str =
    "struct Counter {\n#ifndef NDEBUG\n  long owner;\n#endif\n  int count;\n};\nunsigned long size();\n";
const SIZE: &str = "unsigned long size() { return sizeof(Counter); }";
const SAME_SIZE: &str = "int main() { return size() != sizeof(Counter); }";

#[test]
fn a_layout_under_ndebug_is_named_and_either_fix_works() {
    for (index, built_with, consumer) in [(0, "-DNDEBUG", "c++"), (1, "", "c++ -DNDEBUG")] {
        let project = library(COUNTER, SIZE, built_with);
        let run = project.pack("--no-check");
        run.shows_finding("flag-mismatch");
        follow_fix(&project, run.finding("flag-mismatch"), index);
        project.pack("--no-check").never_says(&["warning"]);
        consume(&project, consumer, SAME_SIZE);
    }
}

#[test]
fn each_way_to_depend_on_ndebug_is_seen() {
    let project = library("", "int unrelated;", "");
    project.write("debug.h", "typedef long word;\n").write("release.h", "typedef int word;\n");
    project.write("fields.inc", "int a;\n");
    #[rustfmt::skip]
    let headers = [
        ("namespace n { class A { public: void f() { g(); }\n#if !defined(NDEBUG)\nint a{0};\n#endif\n}; }", "layout of n::A"),
        ("typedef struct {\n#ifdef NDEBUG\nint a;\n#else\nlong a;\n#endif\n} A;", "layout of A"),
        ("struct A {\n#ifndef NDEBUG\nvirtual void check() {}\n#endif\nvirtual void f(); };", "layout of A"),
        ("struct B {};\nstruct A\n#ifndef NDEBUG\n: B\n#endif\n{ int a; };", "layout of A"),
        ("#ifdef NDEBUG\nstruct A { int a; };\n#else\nstruct A { long a; };\n#endif", "layout of A"),
        ("struct A {\n#ifndef NDEBUG\nvoid (*check)(int);\n#endif\n};", "layout of A"),
        ("#ifndef NDEBUG\n#define CHECKS 1\n#endif\nstruct A {\n#if CHECKS\nint a;\n#endif\n};", "layout of A"),
        ("#ifdef NDEBUG\n#define ONLY_DEBUG(x)\n#else\n#define ONLY_DEBUG(x) x\n#endif\nstruct A { ONLY_DEBUG(int a;) int b; };", "layout of A"),
        ("#ifdef NDEBUG\nconstexpr int n = 1;\n#else\nconstexpr int n = 2;\n#endif\nstruct A { int a[n]; };", "layout of A"),
        ("template <class T> struct Box {\n#ifndef NDEBUG\nT a;\n#endif\n};\nstruct A { Box<int> b; };", "layout of A"),
        ("#ifdef NDEBUG\n#include \"release.h\"\n#else\n#include \"debug.h\"\n#endif\nstruct A { word a; };", "layout of A"),
        ("struct A {\n#ifndef NDEBUG\n#include \"fields.inc\"\n#endif\n};", "layout of A"),
        ("enum A { a,\n#ifndef NDEBUG\nb,\n#endif\nc };", "layout of A"),
        ("int f(int\n#ifndef NDEBUG\n, int line\n#endif\n);", "symbol of f"),
        ("#ifdef NDEBUG\ninline void f() {}\n#else\nvoid f();\n#endif", "symbol of f"),
        ("#ifndef NDEBUG\ninline namespace dbg {\n#endif\nvoid f();\n#ifndef NDEBUG\n}\n#endif", "symbol of everything in dbg"),
        ("#ifndef NDEBUG\nvoid lacking();\ninline void f() { lacking(); }\n#endif", "declaration of lacking"),
    ];
    for (header, expected) in headers {
        let found = mismatches(&project, header);
        assert!(found.len() == 1 && found[0].starts_with(&format!("the {expected} depends")), "{header}\n{found:?}");
    }
}

#[test]
fn conditions_that_change_no_layout_and_no_symbol_are_left_alone() {
    let project = library("", "void exported() {}", "");
    project.write("sdkpack.toml", project.read("sdkpack.toml").replace("consumer.std = 'c++17'", ""));
    let header = r#"
        #define USE_NEW 0
        #ifdef NDEBUG
        #define ADAPT(type) struct Adapted { int a; };
        #else
        #define ADAPT(type)
        #endif
        ADAPT(Unused)
        namespace after_a_macro_call {}
        const auto* text = u8R"(
        struct InText {
        #ifndef NDEBUG
          int a;
        #endif
        };)";
        #ifndef NDEBUG
        #define CHECK(x) assert(x)
        void exported();
        inline void check() { exported(); }
        void never_called();
        #ifdef _WIN32
        #define NUMBER long
        typedef long number;
        #else
        #define NUMBER int
        typedef int number;
        #endif
        struct OnlyInDebug { NUMBER a; number b; };
        #else
        #define CHECK(x)
        #endif
        #if __cplusplus >= 201703L
        #include <string_view>
        #define NO_DISCARD [[nodiscard]]
        #define FINAL final
        using std::string_view;
        #define CONSTEXPR_17 constexpr
        #else
        #define NO_DISCARD
        #define FINAL
        #define DECLARE_CONSTANT(type, name) static const type name
        class string_view { const char* data_; DECLARE_CONSTANT(string_view, empty); };
        #define CONSTEXPR_17
        #endif
        #if defined(OWN_HANDLER) && !defined(NDEBUG)
        void handler();
        #define FAIL() handler()
        #endif
        template <class T> struct Unused {
        #ifndef NDEBUG
          T a;
        #endif
        };
        enum Last { a,
        #ifndef NDEBUG
          b
        #endif
        };
        class NO_DISCARD A {
         public:
          A() : a_{1}, b_{2} { CHECK(a_); }
          NO_DISCARD int f();
          int g() const {
        #ifndef NDEBUG
            int local = 0; // struct X { int y; };
        #endif
            return a_;
          }
        #ifndef NDEBUG
          void dump() const {}
          static constexpr bool checked = true;
          friend class Tester;
        #endif
        #if __cplusplus >= 201703L
          void set(std::string_view);
          virtual void v() noexcept;
        #else
          virtual void v() throw();
        #endif
          void set(const char*);
        #if __cplusplus >= 201103L
          int since_11;
        #endif
        #ifdef NDEBUG
          int log_level = 1;
        #else
          int log_level = 2;
        #endif
        #if USE_NEW == 1 || (USE_NEW == 2 && __cplusplus >= 201703L)
          int fixed_by_an_option;
        #endif
          virtual void w() FINAL;
         private:
          int a_, b_;
        };"#;
    assert_eq!(mismatches(&project, header), [""; 0]);
    project.pack("--no-check");
    assert_eq!((&delivered(&project)["defines"], &delivered(&project)["cflags"]), (&json!([]), &json!([])));
}

#[test]
fn a_standard_that_changes_a_symbol_is_asked_for_and_then_pinned() {
    let header = "#if __cplusplus >= 201703L\n#include <string_view>\nusing Text = std::string_view;\n#else\n\
                  struct Text { Text(const char*) {} };\n#endif\nint measure(Text);\n";
    let project = library(header, "int measure(Text) { return 0; }", "-std=c++14");
    project.pack("--no-check");
    assert_eq!(delivered(&project)["cflags"], json!([]), "every later standard reads these headers alike");

    project.write("sdkpack.toml", project.read("sdkpack.toml").replace("consumer.std = 'c++17'", ""));
    let run = project.pack("--no-check");
    run.says(&["depends on whether the standard is C++17 or later", "the symbol of measure", "api.h:7"]);
    follow_fix(&project, run.finding("flag-mismatch"), 1);
    project.pack("--no-check").never_says(&["warning"]);
    consume(&project, "c++ -std=c++20", "int main() { return measure(\"a\"); }");
}

#[test]
fn missing_type_info_is_named_and_the_fix_works() {
    let header = "namespace n {\nstruct Worker { virtual ~Worker(); virtual int run(); };\n}\n";
    let source = "n::Worker::~Worker() {} int n::Worker::run() { return 1; }";
    library(header, source, "").pack("--no-check").never_says(&["warning"]);

    let project = library(header, source, "-fno-rtti");
    let run = project.pack("--no-check");
    run.says(&["no typeinfo for n::Worker", "api.h:2"]);
    follow_fix(&project, run.finding("flag-mismatch"), 0);
    project.pack("--no-check").never_says(&["warning"]);
    consume(
        &project,
        "c++",
        "struct Mine : n::Worker { int run() { return 0; } }; int main() { return Mine().run(); }",
    );

    // Nobody can derive from this one.
    let header = header.replace("Worker {", "Worker final {");
    library(&header, source, "-fno-rtti").pack("--no-check").never_says(&["warning"]);
}

#[test]
#[ignore = "needs clang++ and libc++"]
fn libcxx_is_named_where_its_types_are_in_the_interface() {
    let project = library("#include <string>\nint measure(const std::string&);\n", "", "");
    let source = "#include <string>\nint measure(const std::string& text) { return (text + \"b\").size(); }";
    project.build("clang++ -stdlib=libc++ -shared", "libdemo.so", source, "");
    project.configure("consumer.std = 'c++17'\nlibrary.system = ['libc++*', 'libunwind*']");
    let run = project.pack("--no-check");
    run.says(&["measure uses a type of libc++", "api.h:2"]);
    follow_fix(&project, run.finding("flag-mismatch"), 0);
    follow_fix(&project, run.finding("flag-mismatch"), 1);
    project.pack("").never_says(&["flag-mismatch"]);
    consume(&project, "clang++", "int main() { return measure(\"a\") != 2; }");

    project.configure("consumer.std = 'c++17'\nlibrary.system = ['libc++*', 'libunwind*']");
    assert_eq!(mismatches(&project, "extern \"C\" int plain(const char*);"), [""; 0]);
}

#[test]
fn an_ndebug_that_no_header_needs_is_a_warning() {
    let project = Project::demo();
    project.configure("consumer.defines = ['NDEBUG']").pack("--no-check").shows_finding("asserts-off");
    project.ok("sdkpack inspect ../dist/*.gz").says(&["turns off assert() in your own code"]);
    project.configure("").pack("--no-check").never_says(&["warning"]);
    project.ok("sdkpack inspect ../dist/*.gz").never_says(&["assert"]);
}

#[test]
fn broken_headers_do_not_upset_the_reading() {
    let project = library("", "int unrelated;", "");
    let fragments = [
        "#if NDEBUG\n",
        "#else\n",
        "#endif\n",
        "struct A ",
        "enum ",
        "namespace ",
        "{",
        "}",
        "(",
        ")",
        ";",
        ",",
        "operator",
        "<",
        "[[",
        "A_B",
        " x ",
        "\"",
        "R\"(",
        "/*",
        "\\",
        "é",
        "#define A_B(",
        "\n",
        "public:",
        "typedef ",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for index in 0..300 {
        let text: String = (0..40).map(|_| fragments[random.usize(..fragments.len())]).collect();
        project.write(&format!("junk/{index}.h"), text);
    }
    project.configure("headers.public = ['junk/*.h']");
    assert_eq!(project.json("sdkpack plan")["headers"].as_array().unwrap().len(), 300);
}
