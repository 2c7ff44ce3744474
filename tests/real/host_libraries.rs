//! The editor that fits a library in place, on this host's own libraries.

use crate::support::Project;

const MANIFEST: &str = r#"library.exports = "headers"
library.system = ["*"]
library.link-name = "fitted"
findings.allow = ["undefined-symbol"]"#;

/// A copy of the library that loads, and that finds its needs without a run path, gets a header with half of its C functions.
const PREPARE: &str = r#"cp "$library" libdemo.so; ../probe ./libdemo.so
    readelf -d libdemo.so | awk '/PATH\)/ { exit 1 }'
    nm -D --defined-only libdemo.so | awk '$2 == "T" && $3 !~ /^_|[^@]@[^@]|alloc|free|memalign|^main/ { sub(/@.*/, "", $3); print $3 }' > functions
    awk 'NR % 2' functions > kept; awk 'NR % 2 == 0' functions > hidden; test -s kept
    sed 's/.*/void &(void);/' kept > api.h"#;

/// Each linker and each strip gets a part of the libraries.
const PROVE: &str = r#"tar xf "$(sdkpack pack --no-check --no-cache --out ../dist)" -C ..
    fitted=../demo/lib/libdemo.so
    ../probe $fitted kept hidden
    $strip $fitted 2> said; readelf -aW $fitted 2>> said > /dev/null; diff /dev/null said
    ../probe $fitted kept hidden
    echo "void $(head -1 kept)(void); void *use = $(head -1 kept);" | cc -w -x c - -x none -shared -fPIC -fuse-ld=$linker -Wl,-z,defs $fitted -o use.so"#;

#[test]
#[ignore = "needs gold, lld, mold, llvm-strip and a few hundred libraries"]
fn each_loads_and_links_with_half_of_its_functions_hidden() {
    let project = Project::demo();
    project.configure(MANIFEST).ok(r#"cc "$REPO"/tests/real/host_libraries/probe.c -o ../probe -ldl"#);
    let libraries =
        project.out("find /usr/lib/$(cc -dumpmachine) -maxdepth 1 -type f -name 'lib*.so.*' -size -4M | sort");
    let (mut tried, mut failures) = (0, Vec::new());
    for library in libraries.lines() {
        if project.run(&format!("rm -rf ../demo; library={library}; {PREPARE}")).code != Some(0) {
            continue;
        }
        let linker = ["bfd", "gold", "lld", "mold"][tried % 4];
        let strip = ["strip", "llvm-strip"][tried / 4 % 2];
        tried += 1;
        let proof = project.run(&format!("linker={linker} strip={strip}; {PROVE}"));
        if proof.code != Some(0) {
            failures.push(format!("{library}, {linker}, {strip}: {}{}", proof.stdout, proof.stderr));
        }
    }
    println!("{tried} libraries");
    assert!(tried >= 200 && failures.is_empty(), "{} of {tried} failed:\n{}", failures.len(), failures.join("\n"));
}
