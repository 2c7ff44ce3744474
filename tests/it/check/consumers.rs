//! `check.consumers`: a binding's own sources, with every symbol resolved.

use super::{report, step};
use crate::support::Project;

fn binding() -> Project {
    let project = Project::demo();
    project.write("nif/own.h", "int twice(void);\nint enif_make_int(int);\n");
    project.write("nif/sub/twice.c", "#include <api.h>\nint twice(void) { return 2 * demo(); }\n");
    let source =
        "#include <stdio.h>\n#include \"own.h\"\nint nif(void) { puts(\"\"); return enif_make_int(twice()); }\n";
    project.write("nif/nif.c", source);
    project.configure("check.consumers = [\"nif/**\"]\nlibrary.host-symbols = [\"enif_*\"]");
    project
}

#[test]
fn a_binding_passes_and_leaves_the_archive_as_it_is() {
    let project = binding();
    project.pack("").says(&["passed   compile nif/sub/twice.c"]);
    assert_eq!(step(&report(&project), "resolve")["status"], "passed");
    project.ok("sdkpack pack --no-check --set 'check.consumers=[]' && cmp dist/*.gz ../dist/*.gz");
    let without_host = project.fails("sdkpack pack --set 'library.host-symbols=[]'", 1);
    without_host.says(&["use 1 symbol that nothing supplies", "absent  enif_make_int", "library.host-symbols"]);
}

#[test]
fn all_missing_symbols_are_listed_as_hidden_or_absent() {
    let project = Project::demo();
    let absent: String = (0..20).map(|index| format!("int absent{index}(); ")).collect();
    let calls: String = (0..20).map(|index| format!(" + absent{index}()")).collect();
    project.write("api.h", format!("namespace lib {{ int open(); int secret(long); {absent} }}\n"));
    let library = r#"namespace lib {
        int open() { return 0; }
        __attribute__((visibility("hidden"))) int secret(long) { return 1; }
    }"#;
    project.build("c++ -shared", "libdemo.so", library, "").configure(r#"consumer.std = "c++17""#);
    project.write(
        "nif.cc",
        format!("#include <api.h>\nusing namespace lib;\nint nif() {{ return open() + secret(1){calls}; }}"),
    );
    project.ok("sdkpack pack --no-check");

    let findings = project.fails("sdkpack verify dist/*.gz --consumer '*.cc' --json", 1).json()["findings"].clone();
    let finding = findings.as_array().unwrap().iter().find(|finding| finding["code"] == "link-failed").unwrap();
    let mut expected: Vec<String> = (0..20).map(|index| format!("absent  lib::absent{index}()")).collect();
    expected.sort();
    expected.insert(0, "hidden  lib::secret(long)".to_owned());
    assert_eq!(finding["notes"], serde_json::json!(expected));
}

#[test]
fn a_header_that_the_sdk_lacks_fails_though_the_host_has_one() {
    let project = binding();
    project
        .write("api.h", "#include \"absl/base.h\"\nint demo(void);\n")
        .write("absl/base.h", "")
        .write("absl/log.h", "");
    project.write("nif/more.c", "#include <absl/log.h>\n#include <erts/nif.h>\n");
    project.fails("sdkpack pack", 1).says(&["nif/more.c did not compile", "absl/log.h"]);

    project.write("../host/absl/log.h", "").write("../host/erts/nif.h", "");
    let flags = format!(r#"--set 'check.flags=["-I{}"]'"#, project.path("../host").canonicalize().unwrap().display());
    let refused = project.fails(&format!("sdkpack pack {flags}"), 1);
    refused.says(&[r#""absl/log.h" came from this host"#]).never_says(&["erts/nif.h"]);
    project.pack(&format!(r#"{flags} --set 'headers.public=["api.h", "absl/log.h"]'"#));
}

#[test]
fn a_pattern_that_matches_no_source_is_refused() {
    binding().fails(r#"sdkpack pack --set 'check.consumers=["nif/*.h"]'"#, 2).says(&["nif/*.h", "no C or C++ source"]);
}

#[test]
fn a_symbol_that_has_only_an_old_version_supplies_no_binding() {
    let project = binding();
    project.write("versions.map", "OLD { }; NEW { global: demo; local: kept; } OLD;\n");
    let source = r#"int demo(void) { return 42; } int kept(void) { return 0; } __asm__(".symver kept, retired@OLD");"#;
    project.library("libdemo.so", source, "-Wl,--version-script=versions.map");
    project.write("nif/old.c", "int retired(void);\nint old(void) { return retired(); }\n");
    project.fails("sdkpack pack", 1).says(&["use 1 symbol that nothing supplies", "absent  retired"]);
}
