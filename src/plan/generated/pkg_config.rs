//! `lib/pkgconfig/<name>.pc`.

use super::backslashed;
use crate::format::Package;
use crate::plan::Plan;

/// pkg-config splits its values as a shell would, after it has removed comments and expanded `${…}`.
fn escape(flag: &str) -> String {
    backslashed(flag, " \t\"'\\#{")
}

pub(super) fn file(plan: &Plan<'_>) -> String {
    let Package { name, version, target, .. } = &plan.package;
    let cflags: String = plan.flags.compile().iter().map(|flag| format!(" {}", escape(flag))).collect();
    let libs = plan.flags.link("${libdir}", Some(target.binary_format())).join(" ");
    let requires = plan.manifest.consumer.pkg_config.join(", ");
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
