//! Puts an SDK's DLLs where Cargo's programs find them: beside those programs, in a folder such as `target/debug`.
//!
//! No variable names that folder, and the way to it from `OUT_DIR` is Cargo's own affair. But Cargo documents that it
//! is on the loader's path, which is also how tests and doctests find what is there.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{link_by_name, own_folder, search_in, watch_file};
use crate::base::error::Result;
use crate::base::text::env;
use crate::fetch::{Sdk, copies, runtime};

const LOADER_PATH: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

pub(super) fn link_and_copy(sdk: &Sdk) -> Result<()> {
    link_by_name(sdk);
    let folders = output_folders();
    for folder in &folders {
        copy_beside_programs(sdk, folder)?.iter().for_each(|copy| watch_file(copy));
    }
    if folders.is_empty() {
        let own = own_folder()?;
        runtime::copy_all(sdk, &own)?;
        let dlls = own.join(runtime::library_folder(sdk));
        search_in(&dlls);
        println!(
            "cargo:warning=this build names no folder for programs, as in `cargo check`, so the DLLs are only in {}; \
            `cargo build` copies them beside the programs",
            dlls.display()
        );
        // Cargo would keep this result for a later build. A missing file has it run the script again.
        watch_file(&own.join("not-copied-yet"));
    }
    Ok(())
}

/// `folder` takes the place of the SDK's `bin`, so that a DLL finds its data from there as it does in the SDK.
fn copy_beside_programs(sdk: &Sdk, folder: &Path) -> Result<Vec<PathBuf>> {
    let (Some(above), Some(profile)) = (folder.parent(), folder.file_name()) else { return Ok(Vec::new()) };
    let mut parts = runtime::libraries(sdk)?;
    parts.extend(runtime::data_and_licenses(sdk)?.into_iter().filter(|part| !part.place.starts_with("share/licenses")));
    for part in &mut parts {
        if let Ok(in_bin) = part.place.strip_prefix(runtime::library_folder(sdk)) {
            part.place = Path::new(profile).join(in_bin);
        }
    }
    copies::install(sdk, &parts, above)
}

/// `target/PROFILE` and `target/TRIPLE/PROFILE`. Where the triple is the host's, either may be the one in use.
fn output_folders() -> Vec<PathBuf> {
    let Some(of_host) = output_folder_of_host() else { return Vec::new() };
    let triple = env("TARGET").unwrap_or_default();
    let of_triple = of_host.with_file_name(&triple).join(of_host.file_name().unwrap_or_default());
    let mut folders = Vec::from_iter(Some(of_triple).filter(|folder| folder.is_dir()));
    if env("HOST") == Some(triple) {
        folders.push(of_host);
    }
    folders
}

/// Cargo's entries end with Rust's own libraries, and the user's follow. Of Cargo's, only this one has `examples`.
fn output_folder_of_host() -> Option<PathBuf> {
    let entries: Vec<PathBuf> = std::env::split_paths(&std::env::var_os(LOADER_PATH)?).collect();
    let of_rust = entries.iter().position(|entry| entry.iter().any(|name| name == OsStr::new("rustlib")))?;
    entries.into_iter().take(of_rust).find(|entry| entry.join("examples").is_dir())
}
