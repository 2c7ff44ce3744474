//! `#include_next`, in an SDK that has one include dir.

use super::with;

#[test]
fn it_still_reaches_the_system() {
    let project = with(&[
        ("api.h", "#include <stdlib.h>\n_Static_assert(WRAPPED && EXIT_SUCCESS == 0, \"\");"),
        ("stdlib.h", "#define WRAPPED 1\n#include_next <stdlib.h>"),
    ]);
    project.pack("");
    assert_eq!(project.listing("../sdk/include"), "api.h stdlib.h");
    assert_eq!(project.read("../sdk/include/stdlib.h"), project.read("stdlib.h"));
}

#[test]
fn it_keeps_its_order_through_the_tree_and_on_to_the_system() {
    let first =
        "#pragma once\nfirst\n#if __has_include_next(<stddef.h>)\n#  include_next <stddef.h> // next\n#endif\nagain";
    let project = with(&[
        ("api.h", "#include <stddef.h>"),
        ("one/stddef.h", first),
        ("two/stddef.h", "second\n#include \"beside.h\"\n#include_next \"stddef.h\""),
        ("two/beside.h", "beside"),
        ("three/stddef.h", "third\n#include_next <stddef.h>"),
        ("../system/stddef.h", "system"),
        ("../use.c", "#include <api.h>"),
    ]);
    project.configure(r#"headers.include-dirs = [".", "one", "two", "three"]"#).pack("--no-check");
    let tokens = |dirs: &str| project.out(&format!("cc -E -P -Werror -nostdinc {dirs} -I../system ../use.c | xargs"));
    assert_eq!(tokens("-I. -Ione -Itwo -Ithree"), "first second beside third system again");
    assert_eq!(tokens("-I../sdk/include"), "first second beside third system again");
}

#[test]
fn an_overlay_can_wrap_a_header_of_the_tree() {
    let project = with(&[("../shims/api.h", "#include_next <api.h>\n#define PATCHED 1")]);
    project.write("smoke.c", "#include <api.h>\nint main(void) { return demo() != 41 + PATCHED; }\n");
    project.configure("headers.overlay = [\"../shims\"]\ncheck.programs = [\"smoke.c\"]").pack("");
    assert_eq!(project.listing("../sdk/include"), "_tree/api.h api.h");
}

#[test]
fn one_that_cannot_be_redirected_is_refused() {
    let project =
        with(&[("api.h", "#include <x.h>"), ("one/x.h", "#define X <x.h>\n#include_next X"), ("two/x.h", "")]);
    project.configure(r#"headers.include-dirs = [".", "one", "two"]"#);
    project.fails("sdkpack plan", 1).shows_finding("include-changed");
}
