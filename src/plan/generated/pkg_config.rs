//! `lib/pkgconfig/<name>.pc`. It has only flags that are usual in such files, since zig and cgo refuse all others.

use super::{ConsumerInterface, backslashed};
use crate::format::{BinaryFormat, KEEP_LIBRARIES, Package};

pub(super) fn file(sdk: &ConsumerInterface<'_>, requires: &[String]) -> String {
    let Package { name, version, target, .. } = sdk.package;
    let notice = sdk.notice_comment();
    let runtime_folder = sdk.format().library_folder();
    let loaded = sdk.libraries.iter().filter(|_| sdk.flags.static_link.is_none());
    let runtime_libraries = loaded.map(|library| library.opened_name()).collect::<Vec<_>>().join(" ");
    let std_flag = sdk.flags.pkg_config_std(target.os).map(|std| format!("-std={std}")).unwrap_or_default();
    let std = &sdk.flags.std;
    let requires = requires.join(", ");
    let cflags = cflags(sdk).join(" ");
    let libs = libs(sdk).join(" ");
    format!(
        "{notice}prefix=${{pcfiledir}}/../..
includedir=${{prefix}}/include
libdir=${{prefix}}/lib
runtime_dir=${{prefix}}/{runtime_folder}
runtime_libraries={runtime_libraries}
std={std}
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

fn cflags(sdk: &ConsumerInterface<'_>) -> Vec<String> {
    // pkgconf joins neighbouring flags such as -std and -include, and then fails to quote them. So -I stands between.
    let mut words = vec!["${std_flag}".to_owned(), "-I${includedir}".to_owned()];
    words.extend(sdk.flags.without_std().iter().map(|flag| escape(flag)));
    words
}

fn libs(sdk: &ConsumerInterface<'_>) -> Vec<String> {
    const SEARCH_PATH: &str = "-L${libdir}";
    const RUN_PATH: &str = "-Wl,-rpath,${libdir}";
    let mut words: Vec<String> = sdk.flags.cflags_for_linking().iter().map(|flag| escape(flag)).collect();
    words.push(SEARCH_PATH.to_owned());
    if let Some(link) = &sdk.flags.static_link {
        // All are in `Libs`, since a consumer has no shared library to choose by leaving out --static.
        words.push(format!("-l{}", sdk.flags.link_name));
        words.extend(link.anchor_flag().iter().chain(&link.options).map(|option| escape(option)));
        return words;
    }
    match sdk.format() {
        BinaryFormat::Elf => {
            // Of equal flags in several packages, pkgconf keeps only the last, which comes too late for the others.
            // But it takes neighbouring -Wl flags as one. So the second, which names no folder, makes ours unique.
            words.extend([KEEP_LIBRARIES.to_owned(), format!("-Wl,-rpath-link,{}.pc", sdk.package.name)]);
            words.push(format!("-l{}", sdk.flags.link_name));
            match needed_script(sdk) {
                Some(_) => words.push(format!("-l{}-needed", sdk.flags.link_name)),
                None => words.extend(sdk.flags.link_also.iter().filter_map(|file| plain_flag(file))),
            }
            words.push(RUN_PATH.to_owned());
        }
        BinaryFormat::MachO => {
            words.extend(sdk.flags.libraries("${libdir}", Some(sdk.format())));
            words.push(RUN_PATH.to_owned());
        }
        BinaryFormat::Pe => {
            words.extend(sdk.dll_anchor.map(|file| format!("${{libdir}}/{file}")));
            // CMake, Meson and the pkg-config crate turn -l into an argument for MSVC's linker too.
            let import_libraries = sdk.libraries.iter().filter_map(|library| sdk.import_library(library));
            words.extend(import_libraries.map(|file| format!("-l{}", file.strip_suffix(".lib").unwrap_or(file))));
        }
    }
    words
}

/// `-lfoo` for `libfoo.so`.
fn plain_flag(file: &str) -> Option<String> {
    Some(format!("-l{}", file.strip_prefix("lib")?.strip_suffix(".so")?))
}

/// The path and the text of a linker script for the needed libraries, if a plain `-l` cannot name them all.
/// CMake loses the folder of `-l:libfoo.so.1`, and cgo refuses its path.
pub(super) fn needed_script(sdk: &ConsumerInterface<'_>) -> Option<(String, String)> {
    let files = &sdk.flags.link_also;
    let is_needed = sdk.format() == BinaryFormat::Elf && files.iter().any(|file| plain_flag(file).is_none());
    is_needed.then(|| (format!("lib/lib{}-needed.so", sdk.flags.link_name), format!("INPUT({})\n", files.join(" "))))
}

/// pkg-config splits its values as a shell would, after it has removed comments and expanded `${…}`.
fn escape(flag: &str) -> String {
    backslashed(flag, " \t\"'\\#{")
}
