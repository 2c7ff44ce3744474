//! Links a static SDK. Programs then hold all of it, and need neither a run path nor the cache.

use super::{link_argument, search_in, watch_file};
use crate::fetch::Sdk;
use crate::format::StaticLink;

pub(super) fn link(sdk: &Sdk, link: &StaticLink) {
    let flags = &sdk.metadata().flags;
    search_in(&sdk.lib_dir());
    // That of a linked SDK changes with each `sdkpack link`.
    watch_file(&sdk.lib_dir().join(flags.archive_file()));
    // Whole, since GNU ld would not look back for a shim that the build script compiles later, and no flag could ask
    // for the anchor in a dependent's link. rustc has the linker drop the code that nothing uses.
    println!("cargo:rustc-link-lib=static:+whole-archive={}", flags.link_name);
    for option in link.options.iter().chain(&flags.cflags_for_linking()) {
        // Only libraries and their folders reach this package's dependents.
        if let Some(file) = option.strip_prefix("-l:") {
            println!("cargo:rustc-link-lib=dylib:+verbatim={file}");
        } else if let Some(name) = option.strip_prefix("-l") {
            println!("cargo:rustc-link-lib={name}");
        } else if let Some(name) = option.strip_prefix("-Wl,-framework,") {
            println!("cargo:rustc-link-lib=framework={name}");
        } else if let Some(folder) = option.strip_prefix("-L") {
            search_in(folder.as_ref());
        } else {
            link_argument(option);
        }
    }
}
