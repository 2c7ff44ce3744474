//! The files that `#embed` and `__has_embed` name.

use super::with;
use crate::support::Project;

/// Every way to embed, with files that a forwarding header or a scan would spoil.
fn embedding() -> Project {
    let project = with(&[
        ("src/api.h", include_str!("embed/api.h")),
        ("src/more/twin.h", "static const char again[] = {\n#embed \"same/beside.bin\"\n};"),
        ("src/beside.bin", "#include \"absent.h\""),
        ("src/shader.glsl", "/* Both included and embedded. */"),
        ("src/named.txt", "by a macro"),
        ("src/asked.txt", ""),
        ("up/high.txt", "climbs"),
        ("assets/fonts/angled.txt", "through --embed-dir"),
        ("assets/quoted.txt", "likewise"),
        ("assets/unused.txt", ""),
    ]);
    project.write("src/raw.bin", b"\0\xff\r\n").ok("rm api.h && ln -s .. src/more/same");
    project.configure("headers.include-dirs = ['src']\nconsumer.std = 'c23'");
    project
}

#[test]
#[ignore = "needs zig, whose Clang knows #embed"]
fn a_program_embeds_the_same_bytes_from_the_sdk_as_from_the_tree() {
    let project = embedding();
    project.pack("--no-check").never_says(&["warning"]);
    let expanded = |flags: &str| project.out(&format!("python-zig clang -std=c23 -E -P smoke.c {flags}"));
    let from_tree = expanded("-Isrc --embed-dir=assets");
    assert!(from_tree.contains("int was_asked;"), "{from_tree}");
    assert_eq!(expanded("-I../sdk/include"), from_tree);
    assert!(!project.listing("../sdk").contains("unused.txt"));
}

#[test]
fn a_file_that_is_missing_or_ambiguous_is_an_error() {
    let project = with(&[("api.h", "#embed \"table.bin\"")]);
    project.fails("sdkpack plan", 1).says(&["lost-header", "table.bin"]);
    project.write("a/table.bin", "1").write("b/table.bin", "2");
    project.write("api.h", "#if __has_embed(<table.bin>)\n#endif\n");
    project.fails("sdkpack plan", 1).says(&["ambiguous-include", "a/table.bin", "b/table.bin"]);
    project.configure("headers.remap.b = ''").pack("--no-check");
    assert_eq!(project.read("../sdk/include/table.bin"), "2");
}

#[test]
fn a_forwarding_header_is_never_embedded() {
    let api = "#include <one/x.h>\n#include \"two/x.h\"\n#embed \"two/x.h\"";
    let project = with(&[("api.h", api), ("one/x.h", "#pragma once"), ("two/x.h", "#pragma once")]);
    project.fails("sdkpack plan", 1).says(&["include-changed", "#embed \"two/x.h\""]);
}
