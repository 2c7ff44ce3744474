//! Flags that the library and its consumers must agree on: which are delivered, and whether each fix works.
//! tests/it/judge has the many ways to depend on one.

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

const COUNTER: &str =
    "struct Counter {\n#ifndef NDEBUG\n  long owner;\n#endif\n  int count;\n};\nunsigned long size();\n";
const SIZE: &str = "unsigned long size() { return sizeof(Counter); }";
const SAME_SIZE: &str = "int main() { return size() != sizeof(Counter); }";

#[test]
#[ignore = "needs libclang"]
fn a_layout_under_ndebug_is_named_and_either_fix_works() {
    for (index, built_with, consumer) in [(0, "-DNDEBUG", "c++"), (1, "", "c++ -DNDEBUG")] {
        let project = library(COUNTER, SIZE, built_with);
        let run = project.pack("");
        run.shows_finding("flag-mismatch");
        follow_fix(&project, run.finding("flag-mismatch"), index);
        project.pack("").never_says(&["warning"]);
        consume(&project, consumer, SAME_SIZE);
    }
}

const BY_STANDARD: &str =
    "struct Counter {\n#if __cplusplus >= 201703L\n  long owner;\n#endif\n  int count;\n};\nunsigned long size();\n";

#[test]
fn an_old_standard_is_pinned_only_if_a_header_compares_it() {
    for (header, cflags) in
        [(BY_STANDARD, json!(["-std=c++14"])), ("#ifdef __cplusplus\nextern \"C\"\n#endif\nint f();", json!([]))]
    {
        let project = library(header, "int anchor;", "-std=c++14");
        project.configure("consumer.std = 'c++14'").pack("--no-check");
        assert_eq!(delivered(&project)["cflags"], cflags);
    }
}

#[test]
#[ignore = "needs libclang"]
fn a_standard_that_changes_a_layout_is_asked_for_or_pinned() {
    let project = library(BY_STANDARD, SIZE, "-std=c++14");
    project.write("sdkpack.toml", project.read("sdkpack.toml").replace("consumer.std = 'c++17'", ""));
    let run = project.pack("");
    run.says(&["the layout of Counter depends on the standard, and the library's is not known"]);
    follow_fix(&project, run.finding("flag-mismatch"), 1);
    project.pack("").never_says(&["warning"]);
    consume(&project, "c++ -std=c++20", SAME_SIZE);

    let project = library(&BY_STANDARD.replace(">=", ">"), SIZE, "-std=c++17");
    follow_fix(&project, project.pack("").finding("flag-mismatch"), 0);
    project.pack("").never_says(&["warning"]);
    consume(&project, "c++ -std=c++20", SAME_SIZE);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs libclang"]
fn a_layout_under_avx_is_named_and_the_fix_works() {
    let project = library(&COUNTER.replace("#ifndef NDEBUG", "#ifdef __AVX__"), SIZE, "");
    follow_fix(&project, project.pack("").finding("flag-mismatch"), 0);
    project.pack("").never_says(&["warning"]);
    consume(&project, "c++ -mavx", SAME_SIZE);
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs libclang"]
fn each_change_gets_its_own_cause_though_its_header_cannot_stand_alone() {
    let field_if = |name: &str, test: &str| format!("struct {name} {{\n#if {test}\nlong more;\n#endif\nint n;\n}};\n");
    for (test, rounds) in [("__AVX__", 1), ("__AVX__ || !CONFIGURED", 2), ("__AVX__ && CONFIGURED", 2)] {
        let project = library("", "int f() { return 0; }", "");
        project.write("api.h", "#define CONFIGURED 1\n#include \"parts.h\"\nint f();\n");
        project.write("parts.h", "#include \"wide.h\"\n#include \"new.h\"\n");
        project.write("wide.h", field_if("Wide", test)).write("new.h", field_if("New", "__cplusplus > 201703L"));
        let run =
            project.configure("consumer.std = 'c++17'\nconsumer.defines = ['NDEBUG']").ok("sdkpack pack -v --json");
        let findings = run.json()["findings"].as_array().unwrap().clone();
        let mismatches = findings.iter().filter(|finding| finding["code"] == "flag-mismatch");
        let subjects = mismatches.map(|finding| column(&finding["subjects"], "name").join(" "));
        assert_eq!(subjects.collect::<Vec<_>>(), ["New", "Wide"], "{run}");
        // One for the API, one with both flags, and one for each flag in each round of the search.
        assert_eq!(run.stderr.matches("libclang -x").count(), 2 + 2 * rounds, "{run}");
    }
}

#[test]
#[ignore = "needs libclang"]
fn an_overlay_that_changes_a_layout_is_an_error() {
    let project = library(
        "struct Options { int retries; };\nint open(const Options&);",
        "int open(const Options&) { return 0; }",
        "",
    );
    project.configure("consumer.std = 'c++17'\nheaders.overlay = ['mine']");
    project.write("mine/api.h", "struct Options { int timeout, retries; };\nint open(const Options&);");
    project.fails("sdkpack pack", 1).shows_finding("overlay-mismatch");
    project
        .write("mine/api.h", "struct Options { int retries; int more() { return 1; } };")
        .ok("sdkpack pack --strict");
}

#[test]
#[ignore = "needs libclang"]
fn missing_type_info_is_named_and_the_fix_works() {
    let header = "namespace n {\nstruct Worker { virtual ~Worker(); virtual int run(); };\n}\n";
    let source = "n::Worker::~Worker() {} int n::Worker::run() { return 1; }";
    let project = library(header, source, "-fno-rtti");
    let run = project.pack("");
    run.says(&["typeinfo for n::Worker is not compiled, as with -fno-rtti"]);
    follow_fix(&project, run.finding("not-exported"), 0);
    project.pack("").never_says(&["warning"]);
    consume(
        &project,
        "c++",
        "struct Mine : n::Worker { int run() { return 0; } }; int main() { return Mine().run(); }",
    );

    // Nobody can derive from this one.
    library(&header.replace("Worker {", "Worker final {"), source, "-fno-rtti").pack("").never_says(&["warning"]);
}

#[test]
#[ignore = "needs libclang, clang++ and libc++"]
fn libcxx_is_named_where_its_types_are_in_the_interface() {
    let project = library("#include <string>\nint measure(const std::string&);\nint plain();\n", "", "");
    let source = "#include <string>\nint measure(const std::string& text) { return (text + \"b\").size(); } int plain() { return 0; }";
    project.build("clang++ -stdlib=libc++ -shared", "libdemo.so", source, "");
    let settings = "consumer.std = 'c++17'\nlibrary.system = ['libc++*', 'libunwind*']";
    let run = project.configure(settings).fails("sdkpack pack", 1);
    run.says(&["of measure depends on -stdlib=libc++", "api.h:2"]);
    follow_fix(&project, run.finding("flag-mismatch"), 0);
    follow_fix(&project, run.finding("flag-mismatch"), 1);
    project.pack("").never_says(&["flag-mismatch"]);
    consume(&project, "clang++", "int main() { return measure(\"a\") != 2; }");

    project
        .configure(settings)
        .write("api.h", "#include <string>\nint plain();")
        .pack("")
        .never_says(&["flag-mismatch"]);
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
    project.configure("headers.public = ['junk/*.h']\nconsumer.std = 'c++14'\nconsumer.defines = ['NDEBUG']");
    assert_eq!(project.json("sdkpack plan")["headers"].as_array().unwrap().len(), 300);
}
