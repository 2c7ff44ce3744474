//! `diff` on types and signatures. The library is the same stripped one throughout, so only the headers can tell.

use serde_json::{Value, json};

use crate::support::snapshot::snapshot;
use crate::support::{Project, column};

/// Packs `old.tgz` as 1.0.0 and `new.tgz` as 1.0.1, each with that text as its api.h.
fn releases(std: &str, old: &str, new: &str) -> Project {
    let project = Project::demo();
    project.ok("strip libdemo.so");
    project.configure(&format!("consumer.std = '{std}'\nfindings.allow = ['flag-mismatch']"));
    project.write("api.h", old).ok("cp $(sdkpack pack --no-check --out ../old) old.tgz");
    project.write("api.h", new).ok("cp $(sdkpack pack --no-check --out ../new --set package.version=1.0.1) new.tgz");
    project
}

/// Each row is a declaration before, the same after, and the start of a break that `diff` must report.
fn assert_breaks(std: &str, rows: &[(&str, &str, &str)]) {
    let old: String = rows.iter().map(|(old, _, _)| format!("{old}\n")).collect();
    let new: String = rows.iter().map(|(_, new, _)| format!("{new}\n")).collect();
    let diff = releases(std, &old, &new).fails("sdkpack diff --check --json old.tgz new.tgz", 1).json();
    assert_eq!(diff["api"]["status"], "compared", "{}", diff["api"]);
    let reported = breaks(&diff);
    for (_, _, expected) in rows {
        assert!(reported.iter().any(|text| text.starts_with(expected)), "no {expected:?} in {reported:#?}");
    }
    assert_eq!(diff["version"], json!({"should_rise": "major", "suggested": "2.0.0"}));
}

fn breaks(diff: &Value) -> Vec<String> {
    let changes = diff["api"]["changes"].as_array().unwrap().iter().filter(|change| change["breaks"] == true);
    changes
        .map(|change| format!("{}: {}", change["name"].as_str().unwrap(), change["change"].as_str().unwrap()))
        .collect()
}

/// Breaks that read the same in C and in C++.
#[rustfmt::skip]
const BREAKS_OF_C: &[(&str, &str, &str)] = &[
    ("struct A { int x; };", "struct A { int w; int x; };", "A: field x moved from byte 0 to byte 4"),
    ("#define MIX(a) (a)", "#define MIX(a, b) (a + b)", "MIX: no longer takes 1 argument"),
    ("#define LOCK_INIT {0, 1}", "#define LOCK_INIT {0, 2}", "LOCK_INIT: value is now { 0 , 2 }"),
    ("struct B { int x; };", "struct B { int x; int y; };", "B: size is now 8 bytes, was 4"),
    ("struct C { int x; char c; };", "struct C { int x; char c; char d; };", "C: field d was added"),
    ("struct D { int x, y; };", "struct D { int y, x; };", "D: field y moved from byte 4 to byte 0"),
    ("typedef struct { int x; } E;", "typedef struct { float x; } E;", "E: field x is now float, was int"),
    ("struct F { long a, b; };", "struct __attribute__((aligned(16))) F { long a, b; };", "F: alignment is now 16"),
    ("struct G { int a : 3, b : 5; };", "struct G { int a : 4, b : 4; };", "G: field b moved from bit 3 to bit 4"),
    ("#pragma pack(2)\nstruct Packed { char c; int b : 3; };\n#pragma pack()",
     "#pragma pack(2)\nstruct Packed { char c; int b : 3 __attribute__((aligned(4))); };\n#pragma pack()", "Packed: field b is now int : 3 __attr"),
    ("struct H { union { int i; }; };", "struct H { union { float i; }; };", "H: field i is now float"),
    ("struct I { struct { int a, b; } p; };", "struct I { struct { int b, a; } p; };", "I::p: field a moved"),
    ("struct J { char name[8]; };", "struct J { char name[9]; };", "J: field name is now char[9], was char[8]"),
    ("enum K { RED, BLUE };", "enum K { RED, GREEN, BLUE };", "K::BLUE: value is now 2, was 1"),
    ("enum O { OP_SUM, OP_MAX };", "enum O { OP_SUM, OP_MIN, OP_MAX };", "O::OP_MAX: value is now 2, was 1"),
    ("#define FLAG 0", "#define FLAG 1", "FLAG: value is now 1, was 0"),
    ("#define KEY \"a\"", "#define KEY \"b\"", "KEY: value is now \"b\", was \"a\""),
    ("enum { FAST = 1 };", "enum { FAST = 2 };", "FAST: value is now 2, was 1"),
    ("void takes(int);", "void takes(long);", "takes: now takes (long), was (int)"),
    ("void more(int);", "void more(int, int);", "more: now takes (int, int), was (int)"),
    ("void deep(char**);", "void deep(const char**);", "deep: now takes (const char **), was (char **)"),
    ("int gives(void);", "double gives(void);", "gives: now returns double, was int"),
    ("typedef int id; void by_id(id);", "typedef long id; void by_id(id);", "by_id: now takes (long), was (int)"),
    ("typedef void (*call)(int);", "typedef void (*call)(long);", "call: type is now void (*)(long)"),
    ("extern int level;", "extern long level;", "level: type is now long, was int"),
    ("extern int table[4];", "extern int table[2];", "table: type is now int[2], was int[4]"),
    ("static inline int gone(int n) { return n; }", "", "gone(int): removed"),
];

#[rustfmt::skip]
const BREAKS_OF_CXX: &[(&str, &str, &str)] = &[
    ("struct V { virtual void a(); virtual void b(); };", "struct V { virtual void b(); virtual void a(); };",
        "V: virtual a() moved from place 1 to 2"),
    ("class W { virtual void b(); };", "class W { virtual void a(); virtual void b(); };", "W: virtual b() moved"),
    ("struct X { virtual ~X(); }; struct Y : X { virtual void y(); };",
        "struct X { virtual ~X(); virtual void x(); }; struct Y : X { virtual void y(); };", "Y: virtual y() moved"),
    ("struct Z { virtual void a() = 0; };", "struct Z { virtual void a() = 0; virtual void b() = 0; };",
        "Z: pure virtual b() was added"),
    ("struct L { int l; }; struct R { int r; }; struct LR : L, R {};",
        "struct L { int l; }; struct R { int r; }; struct LR : R, L {};", "LR: bases are now (R, L), were (L, R)"),
    ("class P { struct In { int a; } in; };", "class P { struct In { float a; } in; };", "P::In: field a is now float"),
    ("namespace detail { struct S { int a; }; } struct Q : detail::S {};",
        "namespace detail { struct S { float a; }; } struct Q : detail::S {};", "detail::S: field a is now float"),
    ("template <class T> struct Box { T v; }; struct U { Box<int> box; };",
        "template <class T> struct Box { T n, v; }; struct U { Box<int> box; };", "Box<int>: field v moved"),
    // A declaration alone does not instantiate its types.
    ("template <class T> struct Span { T* p; long n; }; void sum(Span<int>);",
        "template <class T> struct Span { long n; T* p; }; void sum(Span<int>);", "Span<>: fields are now (long n, "),
    ("enum class Small : char { a };", "enum class Small : int { a };", "Small: size is now 4 bytes, was 1"),
    ("namespace n { struct M { int get() const; }; }", "namespace n { struct M { long get() const; }; }",
        "n::M::get: now returns long, was int"),
    ("struct Id { int n; }; Id make();", "struct Id { ~Id(); int n; }; Id make();", "Id: gained a destructor"),
    ("struct St { void f(); };", "struct St { static void f(); };", "St::f: became static"),
    ("void opt(int a, int b = 1);", "void opt(int a, int b);", "opt: lost a default argument"),
    ("void two(char*); void two(int);", "void two(const char*);", "two(int): removed"),
];

#[test]
#[ignore = "needs libclang"]
fn breaks_in_c_are_found() {
    assert_breaks("c11", BREAKS_OF_C);
}

#[test]
#[ignore = "needs libclang"]
fn breaks_in_cxx_are_found() {
    assert_breaks("c++17", &[BREAKS_OF_C, BREAKS_OF_CXX].concat());
}

#[test]
#[ignore = "needs libclang"]
fn comments_renamings_and_additions_break_nothing() {
    let old = "struct Point { int x; struct { int y; } more; };
        int area(int width, char* name);
        extern \"C\" int spawn(char* path, char** arguments);
        enum Color { RED };
        typedef struct { int n; } Plain;
        union Value { long l; };
        struct Result { int& get() &; int&& get() &&; };
        class Shape { public: virtual ~Shape(); virtual int sides(); int inline_one(int n) { return n; } private: int a_; };
        class Square : public Shape { public: virtual int edge(); };
        class Leaf { Leaf(); virtual void a(); };
        inline int split(int a, int b = 0) { return a + b; }
        template <class T> struct Box { T value; }; void fill(Box<int>&);
        constexpr char kVersion[] = \"1.0.0\";
        #define DEMO_VERSION_NUMBER 0x010000";
    let new = "// Now with comments.
        typedef int length;
        struct Point { length x; struct { int y; } more; void added(); static int also; };
        int area(const length w, char* label);
        int area(double);
        extern \"C\" int spawn(const char* path, char* const* arguments);
        enum Color { RED, BLUE };
        typedef struct Plain { int n; } Plain;
        union Value { long l; int i; };
        struct Result { int& get() &; int&& get() &&; };
        class Shape { public: virtual ~Shape(); virtual int sides(); int inline_one(int n, int m = 0) { return n + m; }
                      private: int renamed_; };
        class Square : public Shape { public: int sides() override; virtual int edge(); };
        class Leaf { Leaf(); virtual void a(); virtual void b(); };
        inline int split(int a, int b) { return a + b; } inline int split(int a) { return a; }
        template <class U> struct Box { U value; }; void fill(Box<int>& box);
        constexpr char kVersion[] = \"1.0.1\";
        #define DEMO_VERSION_NUMBER 0x010001
        struct Fresh { int n; };";
    let diff = releases("c++17", old, new).run("sdkpack diff --check --json old.tgz new.tgz").json();
    assert_eq!(breaks(&diff), [""; 0]);
    assert_eq!(diff["ok"], true);
    assert!(diff["api"]["added"].as_array().unwrap().contains(&json!("Value::i")), "{}", diff["api"]);
    assert_eq!(column(&diff["api"]["changes"], "name"), ["Leaf"]);
    assert!(diff["api"]["added"].as_array().unwrap().contains(&json!("Fresh")));
    assert_eq!(diff["version"], json!({"should_rise": "minor", "suggested": "1.1.0"}));
}

#[test]
#[ignore = "needs libclang"]
fn a_constant_that_rises_with_the_version_by_chance_is_a_break() {
    let header = |n| format!("#define SERVER_MODE {n}\n#define DISPATCH {n}\n#define DEMO_VER_PATCH {n}\n");
    let diff = releases("c11", &header(0), &header(1)).run("sdkpack diff --json old.tgz new.tgz").json();
    assert_eq!(column(&diff["api"]["changes"], "name"), ["DISPATCH", "SERVER_MODE"]);
}

#[test]
#[ignore = "needs libclang"]
fn allow_accepts_one_change_and_no_other() {
    let project = releases("c11", "enum Op { SUM, OP_COUNT };\n#define GONE 1\n", "enum Op { SUM, MIN, OP_COUNT };\n");
    let diff = project.fails("sdkpack diff --check --json --allow OP_COUNT old.tgz new.tgz", 1).json();
    assert_eq!(diff["verdicts"], json!({"binaries": "compatible", "sources": "broken"}));
    let run = project.ok("sdkpack diff --check --allow Op::OP_COUNT --allow 'GO*' --allow TYPO old.tgz new.tgz");
    run.says(&["Breaks that --allow accepts (2)", "--allow TYPO matches no break", "a new minor version"]);
}

#[test]
#[ignore = "needs libclang"]
fn the_output_leads_with_what_consumers_will_notice() {
    let old = "struct Options { int cache; };\nint open_with(struct Options*);\nint version(void);\n";
    let new = "struct Options { int files; int cache; };\nint open_with(struct Options*);\nlong version(void);\nint reset(void);\n";
    let project = releases("c11", old, new);
    let is_a_size = |line: &&str| line.contains("size  ") || line.contains("unpacked");
    let text = project.out("sdkpack diff old.tgz new.tgz");
    snapshot("output", "diff", &text.lines().filter(|line| !is_a_size(line)).collect::<Vec<_>>().join("\n"));
    project
        .ok("sdkpack diff --markdown old.tgz new.tgz")
        .says(&["- `version` at `api.h:3`\n  - `now returns long, was int`\n"]);
}

#[test]
#[ignore = "needs libclang"]
fn the_cause_comes_before_the_types_that_it_moves() {
    let project = Project::demo();
    project.write("api.h", "#include <part.h>\nstruct Assembly { struct Part part; };\n");
    project.write("part.h", "struct Part { int a; };\n").pack("--no-check");
    project.write("part.h", "struct Part { int a, b; };\n");
    let diff = project.json("sdkpack diff ../dist/*.gz $(sdkpack pack --no-check)");
    assert_eq!(column(&diff["api"]["changes"], "name"), ["Part", "Part", "Assembly"]);
}

#[test]
#[ignore = "needs libclang"]
fn a_flag_alone_can_change_a_layout() {
    let project = releases("c11", "struct Row {\n#ifdef WIDE\nlong tag;\n#endif\nint id; };\n", "");
    project.ok("tar xzOf old.tgz demo/include/api.h > api.h");
    let diff = project.json("sdkpack diff old.tgz $(sdkpack pack --no-check --set 'consumer.defines=[\"WIDE\"]')");
    assert!(breaks(&diff).contains(&"Row: field tag was added".to_owned()), "{diff}");
}

#[test]
#[ignore = "needs libclang"]
fn archives_of_the_first_release_and_of_other_tools_are_compared() {
    let project = Project::empty();
    project.ok(r#"cp "$REPO"/fixtures/formats/1/*.tar.gz old.tgz && tar xzf old.tgz && rm calc/sdkpack.json
        sed 's/long value;/int value;/' calc/include/wire/message.h > edited && mv edited calc/include/wire/message.h
        tar czf new.tgz calc"#);
    let diff = project.fails("sdkpack diff --check --json old.tgz new.tgz", 1).json();
    assert!(breaks(&diff).contains(&"wire::Message: field value is now int, was long".to_owned()), "{diff}");
}

#[test]
#[ignore = "needs libclang"]
fn headers_that_cannot_be_read_give_no_clean_result() {
    let project =
        releases("c11", "int f(void);\n", "#ifndef NEVER\n#include <not_installed.h>\n#endif\nlong f(void);\n");
    let run = project.ok("sdkpack diff old.tgz new.tgz");
    run.says(&["It is not known", "in new.tgz, 'not_installed.h' file not found"]).never_says(&["Nothing that"]);

    let project = releases("c11", "int f(void);\nint g(void);\n", "long f(void);\nunknown_t g(void);\n");
    let diff = project.json("sdkpack diff old.tgz new.tgz");
    assert_eq!(diff["api"]["status"], "incomplete");
    assert_eq!(breaks(&diff), ["f: now returns long, was int"]);
}

#[test]
fn without_libclang_it_says_what_it_did_not_compare() {
    let project = releases("c11", "int f(void);\n", "long f(void);\n").env("LIBCLANG_PATH", "/nonexistent");
    let run = project.fails("sdkpack diff --check old.tgz new.tgz", 1);
    assert!(run.stdout.starts_with("It is not known whether this release breaks consumers"), "{run}");
    run.says(&["types and signatures were not compared", "install libclang"]).never_says(&["Nothing that"]);
    let diff = project.json("sdkpack diff old.tgz new.tgz");
    assert_eq!((&diff["api"]["status"], &diff["version"]["should_rise"]), (&json!("not-run"), &Value::Null));
    assert_eq!(column(&diff["findings"], "code"), ["not-run"]);

    // The same headers need no reading.
    let diff = project.json("sdkpack diff new.tgz $(sdkpack pack --no-check --set package.version=1.0.2)");
    assert_eq!((&diff["api"]["status"], &diff["version"]["should_rise"]), (&json!("identical"), &json!("patch")));
    assert_eq!(diff["findings"], json!([]));
}
