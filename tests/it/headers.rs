//! Which headers ship, and where.

mod advice;
mod computed;
mod embed;
mod include_next;
mod system_names;
mod version;

use crate::support::{Project, column};

fn with(files: &[(&str, &str)]) -> Project {
    let project = Project::demo();
    for (path, text) in files {
        project.write(path, format!("{text}\n"));
    }
    project
}

#[test]
fn every_branch_and_every_extension_is_followed() {
    let api = "#if A\n#include \"a.def\"\n#elif __has_include(<b>)\n#else\n#include \"c.h.inc\"\n#include <absent.h>\n#endif\n// #include \"d.h\"";
    let project = with(&[("api.h", api), ("a.def", ""), ("b", ""), ("c.h.inc", ""), ("d.h", "")]);
    assert_eq!(project.planned(""), "a.def api.h b c.h.inc");
}

#[test]
fn all_lost_headers_come_in_one_run_with_chains_and_fixes() {
    let project = with(&[
        ("api.h", "#ifndef G\n#define G\n#include \"mid.h\"\n#include <zlib.h>\n#include <stdio.h>\n#endif"),
        ("mid.h", "\n#include \"proto/port.inc\"\n#include \"tpyes.h\""),
        ("vendor/port.inc", ""),
        ("types.h", ""),
    ]);
    let run = project.fails("sdkpack pack --no-check", 1);
    assert_eq!(run.stderr.matches("error[lost-header]").count(), 3);
    run.says(&["api.h:3 includes mid.h", "mid.h:2 includes proto/port.inc", "near match: types.h"]);
    run.says(&[r#"[headers.remap]: "vendor" = "proto""#, r#"system = ["zlib.h"]"#]).shows_finding("lost-header");
    project.configure("headers.system = [\"zlib.h\", \"tpyes.h\"]\nheaders.remap.vendor = \"proto\"");
    assert_eq!(project.planned(""), "api.h mid.h proto/port.inc");
}

#[test]
fn a_name_or_glob_that_matches_nothing_is_an_error() {
    let project = Project::demo();
    project.configure(r#"headers.public = ["api.h", "apy.h", "none/*.h"]"#);
    project.fails("sdkpack plan", 1).shows_finding("no-match").says(&[
        "included as \"apy.h\"",
        "near match: api.h",
        "\"none/*.h\" matches no header",
    ]);
}

#[test]
fn globs_stay_in_one_folder_and_skip_dot_files() {
    let project = with(&[("src/lib/a.h", ""), ("src/lib/.b.h", ""), ("src/lib/sub/c.h", ""), ("src/lib/sub/d.td", "")]);
    assert_eq!(project.configure(r#"headers.public = ["lib/*.h"]"#).planned(""), "lib/a.h");
    project.configure("headers.public = [\"lib/**/*.h\"]\nheaders.keep = [\"lib/**/*.td\"]");
    assert_eq!(project.planned(""), "lib/a.h lib/sub/c.h lib/sub/d.td");
}

#[test]
fn system_names_infer_no_dir() {
    let api = "#include <time.h>\n#include \"string.h\"\n#if X\n#include <cuda.h>\n#include <arm_neon.h>\n#include <farm.h>\n#endif";
    let project = with(&[
        ("api.h", api),
        ("absl/time/time.h", ""),
        ("x/string.h", ""),
        ("y/cuda.h", ""),
        ("z/arm_neon.h", ""),
        ("farm/src/farm.h", ""),
    ]);
    assert_eq!(project.planned(""), "api.h farm.h");
}

#[test]
fn only_a_real_tie_is_an_error() {
    let project = with(&[("api.h", "#include <p/x.h>"), ("one/p/x.h", "// same"), ("two/deep/p/x.h", "// same")]);
    assert_eq!(column(&project.json("sdkpack plan")["headers"], "source"), ["api.h", "one/p/x.h"]);
    project.write("two/deep/p/x.h", "// other\n");
    project.fails("sdkpack plan", 1).shows_finding("ambiguous-include");
    assert_eq!(
        column(&project.json("sdkpack plan --set headers.remap.one=")["headers"], "source"),
        ["api.h", "one/p/x.h"]
    );
    project.write("api.h", "#include <p/x.h>\n#include <p/y.h>\n").write("two/deep/p/y.h", "");
    assert_eq!(
        column(&project.json("sdkpack plan")["headers"], "source"),
        ["api.h", "two/deep/p/x.h", "two/deep/p/y.h"]
    );
}

#[test]
fn merging_dirs_never_changes_what_an_include_finds() {
    let project = with(&[
        ("api.h", "#include <p/a.h>\n#include <p/config.h>\n#include <q/up.h>\nint demo(void);"),
        ("one/p/a.h", "#include \"config.h\"\n_Static_assert(WHICH == 1, \"\");\n#undef WHICH"),
        ("one/p/config.h", "#define WHICH 1"),
        ("two/p/config.h", "#define WHICH 2"),
        ("two/q/up.h", "#include \"../../private/x.h\"\n_Static_assert(WHICH == 2 && PRIVATE, \"\");"),
        ("private/x.h", "#define PRIVATE 1"),
    ]);
    project.configure(r#"headers.include-dirs = [".", "two", "one"]"#);
    project.ok("cc -fsyntax-only -Werror -I. -Itwo -Ione smoke.c");
    project.fails("sdkpack plan", 1).says(&[r#""one/p" = "another/folder""#]).shows_finding("path-conflict");
    project.pack("--no-check --set headers.remap.one/p=another/folder");
    project.ok("mv smoke.c .. && cc -fsyntax-only -Werror -I../sdk/include ../smoke.c");
}

#[test]
fn a_header_under_two_names_has_one_copy() {
    let project = with(&[
        ("api.h", "#include <dep/include/once.h>\n#include <once.h>\nint demo(void);"),
        ("dep/include/once.h", "#pragma once\nstruct Once { int x; };"),
    ]);
    project.pack("");
    assert_eq!(project.out("grep -rl 'struct Once' ../sdk/include | wc -l"), "1");
    assert_eq!(project.listing("../sdk/include"), "api.h dep/include/once.h once.h");
}

#[test]
fn two_contents_for_one_path_and_case_twins_are_errors() {
    let project = with(&[("api.h", "#include <p/x.h>"), ("one/x.h", "// 1"), ("two/x.h", "// 2")]);
    project.configure(r#"headers.remap = { one = "p", two = "p" }"#);
    project.fails("sdkpack plan", 1).says(&["path-conflict", "one/x.h", "two/x.h"]);
    project
        .configure("")
        .write("api.h", "#include <Util.h>\n#include <util.h>\n")
        .write("one/Util.h", "")
        .write("two/util.h", "");
    project.fails("sdkpack plan", 1).shows_finding("case-conflict");
    project.configure(r#"findings.allow = ["case-conflict"]"#).pack("--no-check");
}

#[test]
fn computed_includes_come_from_the_text_or_the_compiler() {
    let by_text = "#define Q(x) #x\n#if MAC\n#define IMPL Q(os/mac.h)\n#else\n#define IMPL Q(os/unix.h)\n#endif\n#include IMPL\n#ifdef PLUGIN\n#include PLUGIN\n#endif";
    let project = with(&[
        ("api.h", by_text),
        ("os/mac.h", ""),
        ("os/unix.h", ""),
        ("os/8.h", "#include \"next.h\""),
        ("os/next.h", ""),
    ]);
    assert_eq!(project.planned("--set 'check.compilers=[\"absent\"]'"), "api.h os/mac.h os/unix.h");
    project.write("api.h", "#define Q(x) #x\n#define NAME(x) Q(os/x.h)\n#include NAME(__CHAR_BIT__)\n");
    assert_eq!(project.planned(""), "api.h os/8.h os/next.h");
}

#[test]
fn used_by_overlay_system_and_exclude_shape_the_set() {
    let project = with(&[
        ("../nif/main.c", "#include \"own.h\"\n#include <erl_nif.h>\n#include \"lib/a.h\""),
        ("../nif/own.h", "#include <lib/b.h>"),
        ("../shims/lib/config.h", "// shim"),
        ("lib/a.h", "#include \"config.h\"\n#include \"absl/x.h\""),
        ("lib/b.h", "#if X\n#include \"gpu/g.h\"\n#endif"),
        ("lib/config.h", "#include \"lost.h\""),
        ("absl/x.h", "#include \"lost.h\""),
        ("gpu/g.h", ""),
    ]);
    project.configure("headers.public = []\nheaders.used-by = [\"../nif/*.c\"]\nheaders.overlay = [\"../shims\"]\nheaders.system = [\"absl/**\"]\ninput.exclude = [\"gpu\"]");
    project.pack("--no-check");
    assert_eq!(project.listing("../sdk/include"), "lib/a.h lib/b.h lib/config.h");
    assert_eq!(project.read("../sdk/include/lib/config.h"), "// shim\n");
    project
        .ok("sdkpack why absl/x.h; sdkpack why gpu/g.h")
        .says(&["`headers.system` leaves it", "`input.exclude` hides it"]);
}

#[test]
fn headers_ship_as_people_saved_them() {
    let project = with(&[("my dép/include/é t/a b.h", "int demo(void);")]);
    let api = b"\xef\xbb\xbf#include \"\xc3\xa9 t/a b.h\"\r\n// caf\xe9\r\n";
    project.write("api.h", api).configure(r#"check.programs = ["smoke.c"]"#).pack("");
    assert_eq!(project.listing("../sdk/include"), "api.h é t/a b.h");
    assert_eq!(std::fs::read(project.path("../sdk/include/api.h")).unwrap(), api);

    let utf16: Vec<u8> = "\u{feff}#include \"é t/a b.h\"\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    project.write("api.h", utf16).fails("sdkpack plan", 1).shows_finding("bad-encoding");
}

#[test]
fn a_consumers_cplusplus_includes_are_checked_and_its_optional_ones_only_shipped() {
    let shim = "#ifdef __cplusplus\n#include <api.h>\n#endif\n#if GPU\n#include <gpu.h>\n#endif";
    let project = with(&[("../shim.h", shim), ("api.h", "extern \"C\" int demo();"), ("gpu.h", "#error no GPU here")]);
    project.configure("headers.public = []\nheaders.used-by = [\"../shim.h\"]\nconsumer.std = \"c++17\"").pack("");
    assert_eq!(project.listing("../sdk/include"), "api.h gpu.h");
    project.write("api.h", "not C++\n").fails("sdkpack pack", 1).says(&["compile-failed"]);
}

#[test]
fn a_projects_header_with_a_platform_name_is_not_lost_silently() {
    let project = with(&[
        ("api.h", "#include \"error.h\"\n#include \"net/socket.h\""),
        ("common/error.h", ""),
        ("external/n/net/socket.h", ""),
    ]);
    assert_eq!(project.planned(""), "api.h net/socket.h");
    project.ok("sdkpack plan").says(&["though the tree has common/error.h"]).shows_finding("doubtful-include");
    project.fails("ln -s gone error.h; sdkpack plan", 1).says(&["lost-header", "error.h is a link to nothing"]);
}

#[test]
fn a_doubtful_guess_is_a_warning() {
    let project = with(&[
        ("api.h", "#include <a/a.h>\n#include <b/b.h>\n#if __has_include(<user.h>)\n#include <user.h>\n#endif"),
        ("one/a/a.h", ""),
        ("one/config.h", "// a"),
        ("two/b/b.h", "#include \"config.h\""),
        ("two/config.h", "// b"),
        ("examples/user.h", ""),
    ]);
    project
        .ok("sdkpack plan")
        .says(&["own folder has two/config.h", "finds examples/user.h, in a folder that nothing else needs"]);
    project.configure(r#"input.exclude = ["./examples/", "./one/c*"]"#).ok("sdkpack plan").never_says(&["warning"]);
}

#[test]
fn a_glob_spans_generated_dirs_but_not_other_repositories() {
    let project = with(&[
        ("bazel-bin/x/_virtual_includes/a/util/a.h", "#include <re2/re2.h>"),
        ("bazel-bin/y/_virtual_includes/b/util/b.h", ""),
        ("external/re2+/re2/re2.h", ""),
        ("external/re2+/re2/ops.td", ""),
    ]);
    project.configure("headers.public = [\"util/*.h\"]\nheaders.keep = [\"external/re2+/re2/*.td\"]");
    assert_eq!(project.planned(""), "external/re2+/re2/ops.td re2/re2.h util/a.h util/b.h");
    project.write("util/own.h", "").write("external/re2+/util/private.h", "");
    assert_eq!(project.planned("--set headers.keep=[]"), "re2/re2.h util/a.h util/b.h util/own.h");
}

#[test]
fn macros_of_flags_and_consumers_name_headers_too() {
    let project = with(&[
        ("../use.c", "#define H \"api.h\"\n#include H"),
        ("api.h", "#ifdef IMPL\n#include IMPL\n#endif"),
        ("impl.h", ""),
    ]);
    project.configure("headers.public = []\nheaders.used-by = [\"../use.c\"]\nconsumer.flags = ['-DIMPL=\"impl.h\"']");
    assert_eq!(project.planned(""), "api.h impl.h");
}

#[test]
fn an_overlay_inside_the_root_is_there_once() {
    let project = with(&[
        ("api.h", "#include <zlib.h>"),
        ("shims/zlib.h", "#if __has_include_next(<zlib.h>)\n#include_next <zlib.h>\n#endif"),
    ]);
    assert_eq!(project.configure(r#"headers.overlay = ["shims"]"#).planned(""), "api.h zlib.h");
}

#[test]
fn used_by_takes_a_folder() {
    let project = with(&[
        ("../c_src/nif.cc", "#include \"api.h\"\n#include \"util/own.h\"\n#include \"generated.h\""),
        ("../c_src/deep/more.cu", "#include <gpu.h>\n#include \"util/own.h\""),
        ("../c_src/util/own.h", "#include <types.h>"),
        ("../c_src/notes.txt", "#include <unused.h>"),
        ("../empty/README", ""),
        ("gpu.h", ""),
        ("types.h", ""),
        ("unused.h", ""),
    ]);
    project.configure("headers.public = []\nheaders.used-by = [\"../c_src\"]");
    assert_eq!(project.planned(""), "api.h gpu.h types.h");
    project.ok("sdkpack plan").shows_finding("not-in-tree").never_says(&["util/own.h"]);
    project.fails(r#"sdkpack plan --set 'headers.used-by=["../empty/"]'"#, 2).says(&["holds no C or C++ source"]);
}

#[test]
fn a_crowd_of_dirs_and_namesakes_is_told_apart() {
    let project = Project::demo();
    let count = 300;
    for index in 0..count {
        let repository = format!("external/r{index}");
        project.write(&format!("{repository}/include/p{index}/config.h"), format!("// {index}\n"));
        project.write(&format!("{repository}/include/p{index}/api.h"), format!("#include <p{index}/config.h>\n"));
        project.write(&format!("{repository}/test/p{index}/config.h"), "#error a rival\n");
    }
    project.write("api.h", (0..count).map(|index| format!("#include <p{index}/api.h>\n")).collect::<String>());
    let sources = column(&project.json("sdkpack plan")["headers"], "source");
    assert_eq!(sources.len(), 1 + 2 * count);
    assert!(sources.iter().all(|source| !source.contains("/test/")));
}

#[test]
fn an_overlay_does_not_change_what_an_include_finds_by_way_of_the_roots_parent() {
    let project = with(&[("other.h", ""), ("../shims/unused.h", "")]);
    let root = project.dir.file_name().unwrap().to_string_lossy().into_owned();
    project.write("api.h", format!("#include \"../{root}/other.h\"\n"));
    let without_overlay = project.run("sdkpack plan --json").json();
    let with_overlay = project.run(r#"sdkpack plan --json --set 'headers.overlay=["../shims"]'"#).json();
    assert_eq!(with_overlay["findings"], without_overlay["findings"]);
    assert_eq!(with_overlay["kept"], without_overlay["kept"]);
}
