//! A small safe wrapper over libclang, which reads C and C++ as a compiler does.
//!
//! libclang is loaded at run time, so sdkpack builds and packs without it. [`Libclang::load`] finds it,
//! [`Libclang::parse`] gives a [`Unit`], and a [`Cursor`] is one node of the unit's syntax tree. This folder knows
//! nothing of SDKs: `api::parse` chooses the arguments.
//!
//! Every `unsafe` block here is one call into libclang, and they are all sound for the same two reasons. A `Cursor`, a
//! `Type` or a `File` borrows its `Unit`, so its handle is alive. None of them can leave the thread that parsed, on
//! which the library is loaded.
#![allow(unsafe_code)]

mod cursor;
mod kinds;
mod predicates;
mod types;
mod unit;

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use clang_sys::{CXString, SharedLibrary, Version};

pub(crate) use self::cursor::{Cursor, Next};
pub(crate) use self::kinds::{Access, Kind, TypeKind};
pub(crate) use self::types::Type;
pub(crate) use self::unit::{Diagnostic, File, Location, ParseRequest, Unit};
use crate::base::text::env;

/// The fix for a [`Libclang::load`] that failed.
pub(crate) const HOW_TO_INSTALL: &str = "install libclang 12 or later (`apt install libclang-dev`, `dnf install clang-devel` or `xcode-select --install`), or set LIBCLANG_PATH to its folder";

/// The loaded library. Any thread may parse with it.
pub(crate) struct Libclang {
    library: Arc<SharedLibrary>,
    /// Such as `Debian clang version 16.0.6 (15)`.
    pub version: String,
    /// The folder of clang's own `stddef.h` and intrinsics, if they are installed.
    pub builtin_headers: Option<PathBuf>,
}

impl Libclang {
    /// The library, or why there is none. If LIBCLANG_PATH is set, no other place is searched.
    pub(crate) fn load() -> Result<&'static Self, String> {
        static LOADED: OnceLock<Result<Libclang, String>> = OnceLock::new();
        LOADED.get_or_init(Self::find).as_ref().map_err(String::clone)
    }

    fn find() -> Result<Self, String> {
        let absent = match env("LIBCLANG_PATH") {
            // clang-sys panics on such a path.
            Some(path) if Path::new(&path).file_name().is_none() => {
                return Err("LIBCLANG_PATH does not end in the name of a file or a folder".to_owned());
            }
            Some(_) => "there is no usable libclang at LIBCLANG_PATH",
            None => "libclang is not installed",
        };
        let library = Arc::new(clang_sys::load_manually().map_err(|error| {
            log::debug!("libclang: {error}");
            absent.to_owned()
        })?);
        if library.version() < Some(Version::V12_0) {
            return Err(format!("{} is older than libclang 12", library.path().display()));
        }
        clang_sys::set_library(Some(Arc::clone(&library)));
        let version = into_string(unsafe { clang_sys::clang_getClangVersion() });
        let builtin_headers = builtin_headers(library.path(), release_number(&version));
        log::debug!("libclang: {version} at {}, with the headers in {builtin_headers:?}", library.path().display());
        Ok(Self { library, version, builtin_headers })
    }

    /// Such as 16.
    pub(crate) fn major_version(&self) -> u32 {
        major(release_number(&self.version)).parse().unwrap_or(0)
    }

    pub(crate) fn parse(&self, source: &ParseRequest<'_>) -> Result<Unit, String> {
        clang_sys::set_library(Some(Arc::clone(&self.library)));
        Unit::parse(source)
    }
}

/// `16.0.6` in `Debian clang version 16.0.6 (15)`.
fn release_number(version: &str) -> &str {
    let after_name = version.split_once("version ").map_or(version, |(_, rest)| rest);
    after_name.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default()
}

fn major(release: &str) -> &str {
    release.split('.').next().unwrap_or_default()
}

/// They are in `clang/<version>/include`, in or near the library's folder.
fn builtin_headers(library: &Path, release: &str) -> Option<PathBuf> {
    let real_library = library.canonicalize().ok()?;
    for folder in [library.parent()?, real_library.parent()?] {
        for clang in ["clang", "../clang", "../lib/clang"] {
            for version in [major(release), release] {
                let headers = folder.join(clang).join(version).join("include");
                if headers.join("stddef.h").is_file() {
                    return headers.canonicalize().ok();
                }
            }
        }
    }
    None
}

/// Copies a string that libclang still owns.
fn copy_string(string: CXString) -> String {
    let text = unsafe { clang_sys::clang_getCString(string) };
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

/// Copies a string that libclang handed over, and frees it.
fn into_string(string: CXString) -> String {
    let text = copy_string(string);
    unsafe { clang_sys::clang_disposeString(string) };
    text
}
