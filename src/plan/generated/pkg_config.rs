//! `lib/pkgconfig/<name>.pc`.

use super::{ConsumerInterface, backslashed};
use crate::format::{BinaryFormat, Package, always_linked};

pub(super) fn file(sdk: &ConsumerInterface<'_>, requires: &[String]) -> String {
    let Package { name, version, target, .. } = sdk.package;
    let notice = sdk.notice_comment();
    let runtime_folder = sdk.format().library_folder();
    let runtime_libraries = sdk.libraries.iter().map(|library| library.opened_name).collect::<Vec<_>>().join(" ");
    let std_flag = sdk.flags.pkg_config_std().map(default_standard).unwrap_or_default();
    let requires = requires.join(", ");
    let cflags = cflags(sdk).join(" ");
    let libs = libs(sdk).join(" ");
    format!(
        "{notice}prefix=${{pcfiledir}}/../..
includedir=${{prefix}}/include
libdir=${{prefix}}/lib
runtime_dir=${{prefix}}/{runtime_folder}
runtime_libraries={runtime_libraries}
std_flag={std_flag}

Name: {name}
Description: The {name} SDK for {target}
Version: {version}
Requires: {requires}
Cflags: {cflags}
Libs: {libs}
"
    )
}

/// A flag that sets the standard only for a consumer who names none.
///
/// The last `-std` on a command line wins, so a plain one would override the consumer's own. But GCC and Clang hand
/// the compiler proper whatever `-Wp,` holds first, and every `-std` after it, wherever each stood.
fn default_standard(std: &str) -> String {
    format!("-Wp,-std={std}")
}

fn cflags(sdk: &ConsumerInterface<'_>) -> Vec<String> {
    // pkgconf joins neighbouring flags such as -Wp, and -include, and then fails to quote them. So -I stands between.
    let mut words = vec!["${std_flag}".to_owned(), "-I${includedir}".to_owned()];
    words.extend(sdk.flags.without_std().iter().map(|flag| escape(flag)));
    words
}

fn libs(sdk: &ConsumerInterface<'_>) -> Vec<String> {
    const SEARCH_PATH: &str = "-L${libdir}";
    const RUN_PATH: &str = "-Wl,-rpath,${libdir}";
    let libraries = sdk.flags.libraries("${libdir}", Some(sdk.format()));
    let mut words: Vec<String> = sdk.flags.cflags_for_linking().iter().map(|flag| escape(flag)).collect();
    words.push(SEARCH_PATH.to_owned());
    match sdk.format() {
        BinaryFormat::Elf => {
            // CMake and Meson resolve each -l themselves and then drop the -L, so this argument needs its own.
            // It stands apart from the run path, or pkgconf would join the two.
            words.push(always_linked(&[&[SEARCH_PATH.to_owned()], &libraries[..]].concat()));
            words.extend(libraries);
            words.push(RUN_PATH.to_owned());
        }
        BinaryFormat::MachO => {
            words.extend(libraries);
            words.push(RUN_PATH.to_owned());
        }
        BinaryFormat::Pe => {
            // CMake, Meson and the pkg-config crate turn -l into an argument for MSVC's linker too.
            let import_libraries = sdk.libraries.iter().filter_map(|library| library.import_library);
            words.extend(import_libraries.map(|file| format!("-l{}", file.strip_suffix(".lib").unwrap_or(file))));
        }
    }
    words
}

/// pkg-config splits its values as a shell would, after it has removed comments and expanded `${…}`.
fn escape(flag: &str) -> String {
    backslashed(flag, " \t\"'\\#{")
}
