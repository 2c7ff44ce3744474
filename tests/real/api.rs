//! The step `api` on real libraries, with the linker as judge. Each test prints a row of the table in docs/benchmarks.md.

mod judge;

use self::judge::judge;
use crate::support::Project;

/// An SDK of the library and headers that Debian installs. `headers` are files or folders below /usr/include.
fn debian(library: &str, headers: &str, settings: &str) -> Project {
    let project = Project::empty();
    project.ok(&format!(
        "arch=$(cc -print-multiarch); cp -L /usr/lib/$arch/{library} .; \
         for name in {headers}; do cp -RL /usr/include/$name . || cp -RL /usr/include/$arch/$name .; done"
    ));
    project.configure(&format!("library.path = '{library}'\nlibrary.system = ['*']\n{settings}"));
    project
}

#[test]
#[ignore = "needs libclang and zlib1g-dev"]
fn zlib() {
    let project = debian("libz.so", "zlib.h zconf.h", "headers.public = ['zlib.h']");
    assert_eq!(judge("zlib", &project, "", "g++"), [""; 0]);
}

#[test]
#[ignore = "needs libclang and libsqlite3-dev"]
fn sqlite() {
    let project = debian("libsqlite3.so", "sqlite3.h", "headers.public = ['sqlite3.h']");
    // The header declares every platform's and every option's functions.
    assert!(judge("SQLite", &project, "", "g++").contains(&"sqlite3_win32_set_directory".to_owned()));
}

#[test]
#[ignore = "needs libclang and liblzma-dev"]
fn lzma() {
    let project = debian("liblzma.so", "lzma.h lzma", "headers.public = ['lzma.h']");
    assert_eq!(judge("liblzma", &project, "", "g++"), [""; 0]);
}

#[test]
#[ignore = "needs libclang and libgmp-dev"]
fn gmpxx() {
    let project = debian("libgmpxx.so", "gmpxx.h gmp.h", "headers.public = ['gmpxx.h']\nconsumer.std = 'c++17'");
    judge("GMP's C++ API", &project, "", "g++");
}

#[test]
#[ignore = "needs libclang and libicu-dev"]
fn icu() {
    let public = "['unicode/unistr.h', 'unicode/locid.h', 'unicode/uniset.h', 'unicode/brkiter.h', 'unicode/normalizer2.h', \
        'unicode/uchar.h', 'unicode/ucnv.h', 'unicode/coll.h']";
    let project = debian("libicuuc.so", "unicode", &format!("headers.public = {public}\nconsumer.std = 'c++17'"));
    // Collation is in libicui18n, which this SDK leaves out on purpose.
    assert!(judge("ICU", &project, "", "g++").iter().any(|symbol| symbol.contains("8Collator")));
}

#[test]
#[ignore = "needs libclang and pip"]
fn pyarrow() {
    let project = Project::empty();
    project.ok("pip download -q --no-deps --only-binary=:all: --platform manylinux_2_28_x86_64 pyarrow==27.0.0 -d ..");
    project.ok("unzip -q ../pyarrow-*.whl 'pyarrow/include/*' 'pyarrow/libarrow*.so*'");
    project.configure(
        "headers.public = ['arrow/api.h', 'arrow/io/api.h', 'arrow/ipc/api.h']\nheaders.include-dirs = ['pyarrow/include']\n\
         library.path = 'pyarrow/libarrow.so.2700'\nconsumer.std = 'c++20'",
    );
    judge("pyarrow", &project, "", "g++");
}

#[test]
#[ignore = "needs libclang, Bazel and the workspace of scripts/get-workspace"]
fn words() {
    let project = Project::empty().env("BAZEL", "bazel-7ws");
    project.ok(r#"cp -R "$WORDS_DIR"/workspace/{WORKSPACE,words} ."#);
    let manifest = "package = { name = 'words', version = '1' }\nbazel.target = '//words:libwords.so'\nheaders.public = ['words/words.h']";
    project.write("sdkpack.toml", manifest);
    let judged = std::panic::catch_unwind(|| judge("words", &project, "", "g++"));
    project.ok("bazel-7ws clean --expunge");
    assert_eq!(judged.unwrap(), [""; 0]);
}

#[test]
#[ignore = "needs libclang, Clang and XLA"]
fn xla() {
    let project = Project::empty().env("SDKPACK_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/xla-cache"));
    // GCC takes four times as long on these headers.
    let named = judge("XLA", &project, r#""$REPO"/manifests/xla.toml --root "$XLA_DIR""#, "clang++");
    assert!(named.iter().any(|symbol| symbol.starts_with("_ZN4pjrt7PjrtApi")));
}
