//! What makes the check fast: reuse, which must never hide a fault, and compiles that start early and side by side.

use std::io::Write;

use super::{report, step};
use crate::support::Project;

/// A project whose compiler is a script, with `before` as its first lines.
fn with_compiler(before: &str, settings: &str) -> Project {
    let project = Project::demo();
    let top = project.dir.display().to_string();
    let project = project.env("TOP", &top);
    write_compiler(&project, before);
    project.configure(&format!("check.programs = [\"smoke.c\"]\ncheck.compilers = [\"./compiler\"]\n{settings}"));
    project
}

fn write_compiler(project: &Project, before: &str) {
    project.write("compiler", format!("#!/bin/sh\n{before}\nexec cc \"$@\"\n")).ok("chmod +x compiler");
}

/// Packs, and names those of the first compile and the first link that were reused.
fn reused(project: &Project, flags: &str) -> Vec<&'static str> {
    project.pack(flags);
    let report = report(project);
    ["compile", "link"].into_iter().filter(|name| step(&report, name)["reused"] == true).collect()
}

#[test]
fn a_new_version_reuses_objects_and_links_but_runs_again() {
    let project = Project::demo();
    project.write("smoke.c", "#include <stdlib.h>\nint main(void) { return getenv(\"BROKEN\") != 0; }");
    project.configure(r#"check.programs = ["smoke.c"]"#);
    assert!(reused(&project, "").is_empty());
    assert_eq!(reused(&project, "--set package.version=2"), ["compile", "link"]);
    assert_eq!(step(&project.json("sdkpack verify ../dist/*.gz"), "link")["reused"], true);
    assert!(reused(&project, "--no-cache").is_empty());
    project.fails("BROKEN=1 sdkpack pack", 1).says(&["run-failed"]);
}

#[test]
fn a_changed_library_is_linked_and_run_again() {
    let project = Project::demo();
    project.configure(r#"check.programs = ["smoke.c"]"#).pack("");
    project.library("libdemo.so", "int demo(void) { return 42; } int more;", "");
    assert_eq!(reused(&project, ""), ["compile"]);
    project.library("libdemo.so", "int demo(void) { return 0; }", "");
    project.fails("sdkpack pack", 1).says(&["run-failed"]);
    project.library("libdemo.so", "int renamed(void) { return 42; }", "");
    project.fails("sdkpack pack", 1).says(&["smoke.c did not link"]);
}

#[test]
#[ignore = "needs CMake"]
fn cmake_reuses_its_link_until_the_library_or_a_package_of_the_host_changes() {
    let project = Project::demo();
    let host = project.path("../host").display().to_string();
    let project = project.env("CMAKE_PREFIX_PATH", &host);
    let package = |properties: &str| {
        let config = format!("add_library(dep INTERFACE IMPORTED)\nset_target_properties(dep PROPERTIES {properties})");
        project.write("../host/depConfig.cmake", config);
    };
    let is_reused = |flags: &str| step(&project.json(&format!("sdkpack pack {flags}")), "cmake")["reused"] == true;
    project.library("../host/libdep.so", "int dep;", "").configure("consumer.cmake = { dep = ['dep'] }");
    let working = format!("INTERFACE_LINK_OPTIONS \"-L{host};-Wl,--as-needed,-ldep\"");
    package(&working);
    assert!(!is_reused("") && is_reused("--set package.version=2"));
    project.library("libdemo.so", "int demo(void) { return 42; } int more;", "");
    assert!(!is_reused("") && is_reused(""));

    for broken in ["INTERFACE_LINK_LIBRARIES absent", &format!("{working} INTERFACE_COMPILE_DEFINITIONS main=other")] {
        package(broken);
        project.fails("sdkpack pack", 1).says(&["did not build through CMake"]);
    }
    package(&working);
    assert!(!is_reused("") && is_reused(""));
    project.write("../host/libdep.so", "damaged").fails("sdkpack pack", 1).says(&["did not build through CMake"]);
}

#[test]
fn an_archive_that_differs_from_what_was_checked_is_refused() {
    let project = Project::demo();
    project.pack("");
    // Give the library's cached block other contents, and a checksum that fits them.
    let library = std::fs::read(project.path("../sdk/lib/libdemo.so")).unwrap();
    let deflated = |plain: &[u8]| {
        let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(plain).and_then(|()| encoder.flush()).unwrap();
        [encoder.get_ref(), &crc32fast::hash(plain).to_le_bytes()[..]].concat()
    };
    let mut entries =
        project.files("../cache/work").into_iter().map(|name| project.path(&format!("../cache/work/{name}")));
    let is_of_library = |entry: &[u8]| entry[..entry.len() - 32].ends_with(&crc32fast::hash(&library).to_le_bytes());
    let entry = entries.find(|path| is_of_library(&std::fs::read(path).unwrap())).unwrap();
    let key = blake3::Hash::from_hex(entry.file_name().unwrap().as_encoded_bytes()).unwrap();
    let block = deflated(&vec![0; library.len()]);
    std::fs::write(&entry, [&block[..], blake3::keyed_hash(key.as_bytes(), &block).as_bytes()].concat()).unwrap();
    project.fails("sdkpack pack", 1).says(&["bad-archive", "changed: lib/libdemo.so"]);
}

#[test]
fn a_changed_header_flag_or_compiler_compiles_again() {
    let project = with_compiler("", "");
    let header = "int demo(void);\nstatic inline int f(void) { int unused; return 0; }\n";
    project.write("api.h", header).pack("");

    project.write("api.h", header.replace("int unused", "unknown unused"));
    project.fails("sdkpack pack", 1).says(&["compile-failed"]);
    project.write("api.h", header);
    for key in ["consumer.flags", "check.flags"] {
        project
            .fails(&format!(r#"sdkpack pack --set '{key}=["-Werror=unused-variable"]'"#), 1)
            .says(&["compile-failed"]);
    }
    write_compiler(&project, r#"set -- "$@" -Werror=unused-variable"#);
    project.fails("sdkpack pack", 1).says(&["compile-failed"]);
}

#[test]
fn a_flag_that_a_wrapper_adds_counts() {
    let project = with_compiler(r#"set -- $(cat "$TOP/extra") "$@""#, "");
    project.write("smoke.c", "int main(void) { return sizeof(struct { char c; int n; }) != 8; }");
    project.write("extra", "").pack("");
    project.write("extra", "-fpack-struct=1").fails("sdkpack pack", 1).says(&["run-failed"]);
}

#[test]
fn a_macro_in_the_code_counts_though_the_key_leaves_it_unexpanded() {
    let project = Project::demo();
    let header = |returned: &str| format!("#define RETURNED {returned}\nRETURNED demo(void);\n");
    project.write("api.h", header("int")).pack("");
    project.write("api.h", header("unknown")).fails("sdkpack pack", 1).says(&["compile-failed"]);
}

#[test]
fn a_compiler_that_cannot_leave_macros_unexpanded_is_reused_too() {
    let project = with_compiler(r#"case "$*" in *-fdirectives-only*) exit 1; esac"#, "");
    assert!(reused(&project, "").is_empty());
    assert_eq!(reused(&project, ""), ["compile", "link"]);
}

#[test]
fn a_changed_system_header_or_library_is_noticed() {
    let project = Project::demo();
    let archive = |function: &str| {
        project.build("cc -c", "../extra.o", &format!("int {function}(void) {{ return 0; }}"), "");
        project.ok("rm -f ../host/libextra.a; ar rcs ../host/libextra.a ../extra.o");
    };
    project.write("../host/extra.h", "int extra(void);\n");
    archive("extra");
    project.write("smoke.c", "#include <extra.h>\nint main(void) { return extra(); }");
    project.configure(
        r#"check.programs = ["smoke.c"]
        headers.system = ["extra.h"]
        check.flags = ["-isystem", "../host", "-L../host", "-lextra"]"#,
    );
    project.pack("");
    project.pack("").says(&["link smoke.c (cc, reused"]);

    archive("renamed");
    project.fails("sdkpack pack", 1).says(&["smoke.c did not link"]);
    project.write("../host/extra.h", "int extra(int);\n").fails("sdkpack pack", 1).says(&["smoke.c did not compile"]);
}

#[test]
fn a_large_source_is_not_preprocessed_again_until_the_compiler_would_read_something_else() {
    let project = with_compiler(
        r#"case "$*" in *-dD*smoke.c* | *smoke.c*-dD*) touch "$TOP/preprocessed"; esac"#,
        r#"headers.system = ["large.h", "extra.h", "late.h"]
        check.flags = ["-isystem", "../first", "-isystem", "../host", "-iquote", "../quoted", "-include", "forced.h"]"#,
    );
    let probe = "#if __has_include(\"late.h\")\n#error late\n#endif\n";
    let smoke =
        format!("#include <api.h>\n#include <large.h>\n#include <extra.h>\n{probe}int main(void) {{ return 0; }}");
    project.write("../host/large.h", format!("extern int {};\n", "x".repeat(1000)).repeat(5000));
    project.write("../host/extra.h", "").write("../host/forced.h", "").write("smoke.c", smoke);
    project.ok("mkdir ../first ../quoted");
    let is_preprocessed = |flags: &str| {
        project.ok("rm -f preprocessed");
        project.pack(flags);
        project.path("preprocessed").exists()
    };
    assert!(is_preprocessed("") && !is_preprocessed("--set package.version=2") && is_preprocessed("--no-cache"));

    for file in ["smoke.c", "api.h", "../host/extra.h", "../host/forced.h", "../first/extra.h", "../quoted/late.h"] {
        let before = std::fs::read(project.path(file)).ok();
        assert!(!is_preprocessed(""));
        project.write(file, "#error changed\n").fails("sdkpack pack", 1).says(&["compile-failed"]);
        match before {
            Some(text) => std::fs::write(project.path(file), text).unwrap(),
            None => std::fs::remove_file(project.path(file)).unwrap(),
        }
        project.pack("");
    }

    // GCC names the file that a link leads to, and that file stays as it was.
    project.write("../host/1.h", "").write("../host/2.h", "#error changed\n").ok("ln -sf 1.h ../host/extra.h");
    assert!(is_preprocessed("") && !is_preprocessed(""));
    project.ok("ln -sf 2.h ../host/extra.h");
    project.fails("sdkpack pack", 1).says(&["compile-failed"]);

    project.write("../elsewhere/x.h", "").write("../host/2.h", "#include \"../elsewhere/x.h\"\n");
    assert!(is_preprocessed("") && is_preprocessed(""));
}

#[test]
fn compiles_share_the_cores_only_while_they_fit_in_memory() {
    // Each of the two compiles waits a while for the other to start.
    let meet = r#"case "$*" in *"-c -o unit.o"*)
        touch "$TOP/at-work/$$"
        for _ in $(seq "$PATIENCE"); do
            [ "$(ls "$TOP/at-work" | wc -l)" = 2 ] && touch "$TOP/met"
            [ -e "$TOP/met" ] || sleep 0.1
        done
        rm "$TOP/at-work/$$"
    esac"#;
    let project = with_compiler(meet, "");
    project.ok("mkdir at-work; PATIENCE=15 SDKPACK_CHECK_MEMORY=1kB sdkpack pack --jobs 4 --no-cache; test ! -e met");
    project.fails("SDKPACK_CHECK_MEMORY=lots sdkpack pack", 2).says(&["SDKPACK_CHECK_MEMORY", "such as 6GiB"]);
    project.ok("PATIENCE=600 sdkpack pack --jobs 4 --no-cache; test -e met");
}

#[test]
fn a_broken_header_stops_the_other_compiles() {
    let project = with_compiler(r#"case "$*" in *smoke.c*) sleep 1000; esac"#, "");
    project.write("api.h", "unknown demo(void);\n");
    project.fails("timeout 120 sdkpack pack --jobs 4", 1).says(&["the public headers did not compile"]);
}

#[test]
fn compiling_starts_before_the_archive_is_written() {
    struct WaitsForTheCompiler<'a>(&'a Project);
    impl sdkpack::Progress for WaitsForTheCompiler<'_> {
        fn step(&self, name: &str, _bytes: Option<u64>) {
            if name.starts_with("Writing") {
                crate::support::wait_until("the compiler runs", || self.0.path("compiling").exists());
            }
        }
    }
    let project = with_compiler(r#"case "$*" in *"-c -o unit.o"*) touch "${0%/*}/compiling"; esac"#, "");
    let pack = sdkpack::Pack::new(&project.dir).out(project.path("dist")).cache(false).jobs(2);
    let packed = pack.run(&WaitsForTheCompiler(&project)).unwrap();
    assert_eq!(packed.steps[0].status, sdkpack::Status::Passed);
}

#[test]
#[ignore = "needs pkg-config, lld and mold"]
fn a_quick_linker_serves_a_huge_library_but_the_usual_one_decides() {
    let project = with_compiler(r#"case "$*" in *"$REFUSE"*) exit 1; esac"#, "");
    let symbols: String = (0..100_000).map(|index| format!(".globl s{index}\ns{index}:\n")).collect();
    project.write("../many.s", format!(".data\n{symbols}.byte 0\n"));
    project.library("libdemo.so", "int demo(void) { return 42; }", "../many.s -Wl,-z,noexecstack");
    let run = project.ok("REFUSE=nothing sdkpack pack -v --no-cache");
    let is_quick = |object: &str| {
        let mut links = run.stderr.lines().filter(|line| line.contains(&format!("{object} -o program")));
        links.next().unwrap().contains("-fuse-ld")
    };
    assert!(is_quick("unit.o") && !is_quick("consumer.o"), "{run}");
    project.ok("REFUSE=-fuse-ld=lld sdkpack pack -v --no-cache").says(&["-fuse-ld=mold"]);
    project.ok("REFUSE=-fuse-ld sdkpack pack --no-cache").says(&["passed   run smoke.c"]);
}
