//! `lib/pkgconfig/<name>.pc`.

use super::backslashed;
use crate::format::{Metadata, Package};

/// pkg-config splits its values as a shell would, after it has removed comments and expanded `${…}`.
fn escape(flag: &str) -> String {
    backslashed(flag, " \t\"'\\#{")
}

pub(super) fn file(metadata: &Metadata) -> String {
    let Package { name, version, target, .. } = &metadata.package;
    let cflags: String = metadata.flags.compile().iter().map(|flag| format!(" {}", escape(flag))).collect();
    let libs = metadata.flags.link("${libdir}", target).join(" ");
    let requires = metadata.system.pkg_config.join(", ");
    format!(
        "prefix=${{pcfiledir}}/../..
includedir=${{prefix}}/include
libdir=${{prefix}}/lib

Name: {name}
Description: The {name} SDK for {target}
Version: {version}
Requires: {requires}
Cflags: -I${{includedir}}{cflags}
Libs: {libs} -Wl,-rpath,${{libdir}}
"
    )
}
