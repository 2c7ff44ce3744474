//! What a build script tells cargo, so that programs link an SDK and find it when they run.
//!
//! Cargo hands a `-sys` crate's libraries on to its dependents, but not its link arguments, so no run path arrives.
//! What does arrive is each library's own name: the linker copies it into the program, and the loader opens a name
//! that has a slash as a path. So programs link against a stub, which has a library's symbols and, for a name, that
//! library's full path. [`elf_stub`] and [`tbd`] write the stubs, and [`elf_anchor`] keeps them linked. Windows has
//! no such names, and gets copies from [`dlls`]. A [`static_library`] needs none of this.

mod dlls;
mod elf_anchor;
mod elf_stub;
mod static_library;
mod tbd;

use std::path::{Path, PathBuf};

use super::runtime::{self, SharedLibrary};
use super::settings::FetchSettings;
use super::{Sdk, copies};
use crate::base::digest::short_sha256;
use crate::base::error::{Error, IoContext, Result};
use crate::base::scratch;
use crate::base::text::env;
use crate::format::{BinaryFormat, METADATA_FILE};

/// All that [`super::Fetch::for_cargo`] says.
pub(super) fn set_up_dependents(sdk: &Sdk) -> Result<()> {
    let mut settings = FetchSettings::new(Some(sdk.name()).filter(|name| !name.is_empty()));
    let bundle = settings.get("BUNDLE").map(PathBuf::from);
    match (bundle, sdk.binary_format()) {
        (Some(bundle), _) => fill_bundle(sdk, &bundle)?,
        (None, _) if sdk.metadata().flags.static_link.is_some() => link_by_name(sdk),
        (None, Some(BinaryFormat::Elf | BinaryFormat::MachO)) => link_by_path(sdk)?,
        (None, Some(BinaryFormat::Pe)) => dlls::link_and_copy(sdk)?,
        (None, None) => link_by_name(sdk),
    }
    println!("cargo:root={}", sdk.dir().display());
    println!("cargo:include={}", sdk.include_dir().display());
    println!("cargo:lib={}", sdk.lib_dir().display());

    watch(sdk);
    watch_variables(&settings.into_variables_read());
    // A linked SDK's libraries change with each rebuild, and then their stubs and copies are stale.
    for library in runtime::shared_libraries(sdk)? {
        watch_file(&library.path);
    }
    Ok(())
}

/// How a program asks the loader for a library.
#[derive(Clone, Copy)]
enum Naming {
    FullPath,
    /// By its SONAME, for which it needs a run path.
    Plain,
}

fn link_by_path(sdk: &Sdk) -> Result<()> {
    link_stubs(sdk, Naming::FullPath)?;
    search_in(&sdk.lib_dir());
    keep_in_cache(sdk)
}

fn link_stubs(sdk: &Sdk, naming: Naming) -> Result<()> {
    let folder = own_folder()?;
    search_in(&folder);
    for SharedLibrary { path, .. } in runtime::shared_libraries(sdk)?.iter().filter(|library| !library.is_plugin) {
        let (extension, bytes) = if sdk.binary_format() == Some(BinaryFormat::MachO) {
            // Apple's linker keeps every library that it is given.
            ("tbd", tbd::write(path).context("read the symbols of", path)?)
        } else {
            let anchor = stand_in_name("anchor", path);
            let bytes = elf_stub::write(path, naming, &elf_anchor::marker(&anchor));
            let bytes = bytes.context("read the symbols of", path)?;
            scratch::write_whole(&folder.join(format!("lib{anchor}.a")), elf_anchor::write(&bytes, &anchor))?;
            println!("cargo:rustc-link-lib=static:-bundle,+whole-archive={anchor}");
            ("so", bytes)
        };
        let name = stand_in_name("stub", path);
        let stub = folder.join(format!("lib{name}.{extension}"));
        scratch::write_whole(&stub, bytes)?;
        println!("cargo:rustc-link-lib=dylib={name}");
        // In this package's own tests, a shim that the build script compiles later follows the stub on the linker's
        // command line, where GNU ld would not look back.
        link_argument(&stub.to_string_lossy());
    }
    Ok(())
}

/// A name for `-l` that is no real library's. Cargo puts our folder on the loader's path, which must find no stub.
fn stand_in_name(kind: &str, library: &Path) -> String {
    format!("sdkpack_{kind}_{}", short_sha256(library.as_os_str().as_encoded_bytes()))
}

/// For a program that is handed to others. It asks for the libraries by their plain names, and needs a run path.
fn fill_bundle(sdk: &Sdk, bundle: &Path) -> Result<()> {
    if bundle.is_relative() {
        let message = format!("SDKPACK_BUNDLE is the relative path {}", bundle.display());
        return Err(Error::usage(message, "give its full path, since a build script runs in its own crate's folder"));
    }
    // Cargo counts a missing file as changed, so a bundle that was deleted is filled again.
    runtime::copy_all(sdk, bundle)?.iter().for_each(|copy| watch_file(copy));
    link_by_name(sdk);
    Ok(())
}

/// Links the SDK's own libraries, as `-L` and `-l` would without `--as-needed`.
pub(super) fn link_by_name(sdk: &Sdk) {
    if let Some(link) = &sdk.metadata().flags.static_link {
        return static_library::link(sdk, link);
    }
    // The stubs come first, since a linker ignores a second library with the same SONAME.
    if sdk.binary_format() == Some(BinaryFormat::Elf)
        && let Err(error) = link_stubs(sdk, Naming::Plain)
    {
        println!("cargo:warning={error}, so a library that the program calls nothing of is not linked");
    }
    let flags = &sdk.metadata().flags;
    search_in(&sdk.lib_dir());
    if !flags.link_name.is_empty() {
        println!("cargo:rustc-link-lib=dylib={}", flags.link_name);
    }
    for file in &flags.link_also {
        match sdk.binary_format() {
            Some(BinaryFormat::MachO) => link_dylib(&sdk.lib_dir(), file),
            Some(BinaryFormat::Elf | BinaryFormat::Pe) | None => {
                println!("cargo:rustc-link-lib=dylib:+verbatim={file}")
            }
        }
    }
}

/// Apple's linker cannot search for a file by its whole name, so one that is not `lib*.dylib` gets such a name.
fn link_dylib(lib_dir: &Path, file: &str) {
    if let Some(name) = file.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".dylib")) {
        println!("cargo:rustc-link-lib=dylib={name}");
        return;
    }
    let library = lib_dir.join(file);
    let name = stand_in_name("alias", &library);
    let renamed = own_folder().and_then(|folder| {
        copies::link_to(&library, &folder.join(format!("lib{name}.dylib")))?;
        Ok(folder)
    });
    match renamed {
        Ok(folder) => {
            search_in(&folder);
            println!("cargo:rustc-link-lib=dylib={name}");
        }
        // This serves the package itself, though not its dependents.
        Err(_) => link_argument(&library.to_string_lossy()),
    }
}

pub(super) fn add_run_paths(sdk: &Sdk) {
    let beside_program = match sdk.binary_format() {
        _ if sdk.metadata().flags.static_link.is_some() => return,
        Some(BinaryFormat::Elf) | None => "$ORIGIN",
        Some(BinaryFormat::MachO) => "@loader_path",
        // Windows has no run paths, and always looks beside the program.
        Some(BinaryFormat::Pe) => return,
    };
    for folder in [beside_program, &sdk.lib_dir().to_string_lossy()] {
        // `-Wl,` would split a path at its commas.
        for argument in ["-Xlinker", "-rpath", "-Xlinker", folder] {
            link_argument(argument);
        }
    }
    if let Err(error) = keep_in_cache(sdk) {
        println!("cargo:warning={error}");
    }
}

/// Has the build script run again when the choice of SDK may change, or the SDK is gone.
pub(super) fn watch(sdk: &Sdk) {
    if let Some(index) = &sdk.watched.index {
        watch_file(index);
    }
    let metadata = sdk.dir().join(METADATA_FILE);
    if metadata.exists() {
        watch_file(&metadata);
    }
    watch_variables(&sdk.watched.variables);
}

/// Tells `sdkpack cache prune` that programs point to the SDK.
fn keep_in_cache(sdk: &Sdk) -> Result<()> {
    let Some(lease) = &sdk.unpacked.lease else { return Ok(()) };
    lease.mark_linked_by(env("CARGO_PKG_NAME").as_deref().unwrap_or("a build script"))
}

/// Where we may write.
fn own_folder() -> Result<PathBuf> {
    match std::env::var_os("OUT_DIR") {
        Some(out) => Ok(PathBuf::from(out).join("sdkpack")),
        None => Err(Error::usage("OUT_DIR is not set", "call `for_cargo` in a build script, and `run` elsewhere")),
    }
}

fn search_in(folder: &Path) {
    println!("cargo:rustc-link-search=native={}", folder.display());
}

fn link_argument(argument: &str) {
    println!("cargo:rustc-link-arg={argument}");
}

fn watch_file(path: &Path) {
    println!("cargo:rerun-if-changed={}", path.display());
}

fn watch_variables(names: &[String]) {
    for name in names {
        println!("cargo:rerun-if-env-changed={name}");
    }
}
