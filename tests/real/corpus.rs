//! Real projects, each taken with no edit from `init` to a strict SDK that a program from its own docs works with.
//!
//! `scripts/get-corpus` downloads the trees. The tests in `quick` also run on every commit.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::snapshot::snapshot;
use crate::support::{Project, column};

/// A longer list of subjects is given by its length.
const SUBJECTS_SHOWN: usize = 25;

macro_rules! corpus {
    ($($test:ident: $tree:literal, $subjects:literal, $program:literal;)*) => {$(
        #[test]
        #[ignore = "downloads a real project; needs libclang, and Bazel for a source package"]
        fn $test() {
            crate::corpus::from_init_to_strict(stringify!($test), $tree, $subjects, $program);
        }
    )*};
}

mod quick {
    corpus! {
        bazel_snappy: "source-snappy", "//:snappy", "snappy.cc";
        deb_jpeg: "deb-jpeg", "", "jpeg.c";
        wheel_tinyxml2: "wheel-tinyxml2", "", "tinyxml2.cc";
    }
}

corpus! {
    bazel_brotli: "source-brotli", "//:brotlienc //:brotlidec", "brotli.c";
    bazel_double_conversion: "source-double-conversion", "//:double-conversion", "double-conversion.cc";
    bazel_yaml_cpp: "source-yaml-cpp", "//:yaml-cpp", "yaml-cpp.cc";
    conda_curl: "conda", "tree/lib/libcurl.so", "curl.c";
    conda_duckdb: "conda", "tree/lib/libduckdb.so", "duckdb.c";
    conda_onnxruntime: "conda", "tree/lib/libonnxruntime.so", "onnxruntime.cc";
    conda_spdlog: "conda", "tree/lib/libspdlog.so", "spdlog.cc";
    conda_sqlite: "conda", "tree/lib/libsqlite3.so", "sqlite3.c";
    conda_ssl: "conda", "tree/lib/libssl.so", "ssl.c";
    conda_uv: "conda", "tree/lib/libuv.so", "uv.c";
    conda_xml2: "conda", "tree/lib/libxml2.so", "xml2.c";
    conda_yaml_cpp: "conda", "tree/lib/libyaml-cpp.so", "yaml-cpp.cc";
    deb_freetype: "deb-freetype", "", "freetype.c";
    deb_glib: "deb-glib", "tree/usr/lib/*/libglib-2.0.so.0", "glib.c";
    deb_jsoncpp: "deb-jsoncpp", "", "jsoncpp.cc";
    deb_opencv: "deb-opencv", "tree/usr/lib/*/libopencv_core.so", "opencv.cc";
    wheel_openblas: "wheel-openblas", "", "openblas.c";
    wheel_tvm_ffi: "wheel-tvm-ffi", "", "tvm-ffi.cc";
}

fn from_init_to_strict(name: &str, tree: &str, subjects: &str, program: &str) {
    let project = Project::empty().env("BAZEL", "bazel-7ws");
    project.ok(&format!(r#""$REPO"/scripts/get-corpus "$CORPUS_DIR" {tree}; ln -s "$CORPUS_DIR"/{tree} tree"#));
    let _server = subjects.starts_with("//").then(|| BazelServer(&project));

    project.ok(&format!("sdkpack init --root tree {subjects}"));
    let packed = project.json("sdkpack pack --out ../dist");
    project.ok("mkdir ../sdk && tar xf ../dist/*.tar.gz -C ../sdk --strip-components=1");
    run_consumer(&project, program);
    project.ok("sdkpack accept && sdkpack pack --strict").never_says(&["warning"]);

    let warnings = packed["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] == "warning");
    snapshot("corpus", name, &summary(&project));
    warnings.for_each(|warning| confirm(&project, warning));
}

/// Runs the README's commands, and expects each line that it shows. The archive's size depends on the compiler.
#[test]
#[ignore = "downloads a real project; needs libclang and Bazel"]
fn the_readme_shows_a_real_run() {
    let project = Project::empty().env("BAZEL", "bazel-7ws");
    project.ok(r#""$REPO"/scripts/get-corpus "$CORPUS_DIR" source-snappy; cp -a "$CORPUS_DIR"/source-snappy tree"#);
    let _server = BazelServer(&project);

    let blocks = include_str!("../../README.md").split("```").filter_map(|block| block.strip_prefix("console"));
    let session: String = blocks.collect();
    let (mut script, mut shown) = ("cd tree\n".to_owned(), Vec::new());
    for step in session.split("\n$ ").skip(1) {
        let (command, output) = step.split_once('\n').unwrap_or((step, ""));
        if let Some(file) = command.strip_prefix("cat ") {
            project.write(&format!("tree/{file}"), output);
        } else {
            script += &format!("{command}\n");
            shown.extend(output.lines().flat_map(|line| line.split("32.0 kB")));
        }
    }
    assert!(shown.contains(&"52 bytes"), "{shown:?}");
    project.ok(&script).says(&shown);
}

struct BazelServer<'a>(&'a Project);

impl Drop for BazelServer<'_> {
    fn drop(&mut self) {
        self.0.run("cd tree && $BAZEL shutdown");
    }
}

/// It gets the flags of pkg-config alone, and the C++ runtime of conda if the SDK needs a newer one than this host's.
fn run_consumer(project: &Project, program: &str) {
    let mut compiler = if program.ends_with(".c") { "clang-16" } else { "g++" }.to_owned();
    project.ok("mkdir ../runtime");
    if project.read("sdkpack.toml").contains("\"-L") {
        project.ok("cp -P tree/lib/lib{stdc++,gcc_s}.so* ../runtime");
        compiler += " -L../runtime -Wl,-rpath-link,../runtime";
    }
    project.ok(&format!(
        r#"{compiler} "$REPO"/tests/real/corpus/{program} $(pkg-config --cflags --libs "$PWD"/../sdk/lib/pkgconfig/*.pc) -o use
        LD_LIBRARY_PATH=../runtime ./use"#
    ));
}

/// Holds a warning against binutils, GCC and gdb. A code that has no judge here fails the test.
fn confirm(project: &Project, warning: &Value) {
    let files = column(&project.json_file("../sdk/sdkpack.json")["libraries"], "file");
    let exports =
        |files: &str| project.out(&format!("cd ../sdk/lib; nm -D --defined-only --without-symbol-versions -j {files}"));
    let library_of = |name: &str| {
        let start = format!("lib{}.so", name.split(':').next().unwrap());
        files.iter().find(|file| file.starts_with(&start)).unwrap_or_else(|| panic!("no library for {name}"))
    };
    let subjects = warning["subjects"].as_array().unwrap_or_else(|| panic!("no subjects in {warning}"));
    let names = subjects.iter().map(|subject| subject["name"].as_str().unwrap());
    match warning["code"].as_str().unwrap() {
        "not-exported" => {
            let exported = exports(&files.join(" "));
            let exported: BTreeSet<&str> = exported.lines().collect();
            let spelled = project.out(r"grep -rhoE '\w+' ../sdk/include | sort -u");
            let spelled: BTreeSet<&str> = spelled.lines().collect();
            for subject in subjects {
                let symbol = subject["symbol"].as_str().unwrap();
                assert!(!exported.contains(symbol), "{symbol} is exported");
                // A C name may be pasted together by a macro.
                let mut words = subject["name"].as_str().unwrap().split(|c: char| !c.is_alphanumeric());
                assert!(
                    spelled.contains(symbol) || words.any(|word| spelled.iter().any(|it| it.contains(word))),
                    "no header has {symbol}"
                );
            }
        }
        "already-stripped" => {
            for name in names {
                project.ok(&format!("readelf -S ../sdk/lib/{}", library_of(name))).never_says(&[".symtab"]);
            }
        }
        "exported-copy" => {
            for name in names {
                let mark = match name.split_once(": ").unwrap().1 {
                    "Abseil" => "_ZN4absl",
                    "protobuf" => "_ZN6google8protobuf",
                    other => panic!("no judge for a copy of {other}"),
                };
                assert!(exports(library_of(name)).contains(mark), "{name}");
            }
        }
        "no-license" => assert_eq!(project.out("find -L tree -iname '*licen[cs]e*' -o -iname 'copy*'"), ""),
        "bundled-runtime" => names.for_each(|name| drop(project.ok(&format!("ls ../sdk/lib/{}", library_of(name))))),
        "flag-mismatch" => {
            for name in names {
                let header = warning["place"]["file"].as_str().unwrap();
                project.write("probe.cc", format!("#include <{header}>\n{name} *probe;\nint size = sizeof *probe;\n"));
                let offsets = |std: &str| {
                    project.out(&format!(
                        r"g++ -g -femit-class-debug-always -c probe.cc $(pkg-config --cflags ../sdk/lib/pkgconfig/*.pc) -std={std}
                        gdb -batch -ex 'ptype /o *probe' probe.o | grep -oE '^/\* +[0-9]+'"
                    ))
                };
                assert_ne!(offsets("c++17"), offsets("c++23"), "{name}");
            }
        }
        "duplicate-state" => {
            for name in names {
                // The library keeps a variable of this name to itself, and the program has one too.
                let (scope, variable) = (name.split('(').next().unwrap(), name.rsplit("::").next().unwrap());
                project.ok(&format!("nm -C ../sdk/lib/{} | grep -E ' [bd] {scope}.*::{variable}$'", files[0]));
                project.ok(&format!("nm -C use | grep -E ' [uVB] {scope}.*::{variable}$'"));
            }
        }
        "not-c" => {
            for name in names {
                project.fails(&format!("gcc -fsyntax-only -I../sdk/include -include {name} -xc /dev/null"), 1);
            }
        }
        _ => panic!("no judge for {warning}"),
    }
}

/// What `init` chose, and what `accept` recorded.
fn summary(project: &Project) -> String {
    let sdk = project.json_file("../sdk/sdkpack.json");
    let flags = &sdk["flags"];
    let libraries = column(&sdk["libraries"], "file").join(" ");
    let mut lines = vec![
        format!("{} {}", sdk["name"], sdk["version"]),
        format!("flags: {} {} {}", flags["std"], flags["defines"], flags["cflags"]),
        format!(
            "headers: {} public of {}",
            sdk["public_headers"].as_array().unwrap().len(),
            project.files("../sdk/include").len()
        ),
        format!("libraries: {libraries}"),
        format!("licence files: {}", project.files("../sdk/share/licenses").len()),
    ];
    let baseline = project.read("sdkpack.baseline");
    let entries: Vec<(&str, &str)> = baseline.lines().skip(1).map(|line| line.split_once(' ').unwrap()).collect();
    for of_code in entries.chunk_by(|a, b| a.0 == b.0) {
        lines.extend(of_code.iter().take(SUBJECTS_SHOWN).map(|(code, subject)| format!("{code} {subject}")));
        lines
            .extend((of_code.len() > SUBJECTS_SHOWN).then(|| format!("{} has {} in all", of_code[0].0, of_code.len())));
    }
    lines.join("\n")
}
