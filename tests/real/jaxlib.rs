//! A real Mach-O library, built by Bazel and linked by Apple's linker.

use crate::support::Project;

#[test]
#[ignore = "downloads jaxlib from PyPI; needs LLVM's tools"]
fn jaxlibs_dylib_is_repaired_and_signed() {
    let project = Project::demo();
    project.ok("pip download --quiet --no-deps --only-binary=:all: --platform macosx_12_0_arm64 jaxlib && unzip -q *.whl 'jaxlib/*.dylib'");
    let library = project.out("find jaxlib -name '*.dylib' -size +100M");
    project
        .configure(&format!("library.path = \"{library}\"\nfindings.allow = [\"undefined-symbol\"]"))
        .pack("--no-check");
    let shipped = library.replace("jaxlib", "../sdk/lib");
    project.ok(&format!("cmp {library} {shipped}"));
    // It needs no repair as it is, so this asks for one.
    project.pack(r#"--no-check --set 'library.runpath=["/opt/x"]'"#);
    println!("{}", project.out(&format!("ls *.whl; python3 \"$REPO\"/tests/check_signature.py {shipped}")));
    assert_eq!(
        project.out(&format!("llvm-otool -l {shipped} | awk '$1 == \"path\" {{ print $2 }}'")),
        "@loader_path\n/opt/x"
    );
    project.ok(&format!("llvm-otool -D {shipped}")).says(&[&library.replace("jaxlib", "@rpath")]);
    project.ok(&format!("cmp <(llvm-nm {library}) <(llvm-nm {shipped})"));
}
