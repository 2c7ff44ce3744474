//! Each target has its own base system, and a library for another system is refused.

use crate::support::Project;

const PACK: &str = "sdkpack pack --no-check";

/// A library with no other needs than these, each with the version `version` if that is not empty.
fn needing(libraries: &[&str], version: &str, more_source: &str) -> Project {
    let project = Project::demo();
    project.write("../list", format!("{version} {{ global: *; }};"));
    for name in libraries {
        let flags = format!("-nostdlib -Wl,-soname,{name},--version-script=../list");
        project.library(&format!("../system/{name}"), "int supplied(void) { return 42; }", &flags);
    }
    let source = format!("{more_source}\nint supplied(void); int demo(void) {{ return supplied(); }}");
    project.library("libdemo.so", &source, "-nostdlib -Wl,--no-as-needed ../system/*");
    project
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a linker for ELF")]
fn a_library_for_an_unsupported_system_is_refused() {
    let note = |owner: &str| {
        format!(
            r#"__asm__(".section .note.os,\"a\",%note\n.balign 4\n.long 8, 4, 1\n.asciz \"{owner}\"\n.long 24\n.text");"#
        )
    };
    for (libc, version, source, system) in [
        ("libc.so", "", note("Android"), "Android"),
        ("libc.so", "LIBC", String::new(), "Android"),
        ("libc.so", "", note("OpenBSD"), "OpenBSD"),
        ("libc.so.7", "", String::new(), "a system other than Linux"),
    ] {
        needing(&[libc], version, &source).fails(PACK, 1).says(&["wrong-target", &format!("is built for {system}")]);
    }
    needing(&["libc.so"], "", "")
        .fails(&format!("printf '\\11' | dd of=libdemo.so bs=1 seek=7 conv=notrunc; {PACK}"), 1)
        .says(&["a system other than Linux"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a linker for ELF")]
fn a_musl_library_may_need_no_part_of_glibc() {
    for part in ["ld-linux-x86-64.so.2", "libresolv.so.2"] {
        needing(&["libc.so", part], "", "").fails(PACK, 1).says(&["wrong-target", part]);
    }
}

#[test]
fn a_need_that_the_manifest_excludes_names_the_pattern() {
    let project = Project::demo();
    project.library("vendor/libdep.so", "int dep(void) { return 42; }", "");
    project.library("libdemo.so", "int dep(void); int demo(void) { return dep(); }", "-Lvendor -ldep");
    let run = project.configure("input.exclude = ['vendor']").fails(PACK, 1);
    run.says(&["needs vendor/libdep.so, which \"vendor\" in `input.exclude` hides"]);
}
