//! An unpacked SDK, as a build script sees it.

use std::io;
use std::path::{Path, PathBuf};

use super::cache::Lease;
use super::{cargo, runtime};
use crate::base::error::{IoContext, Result};
use crate::base::finding::Finding;
use crate::format::{BinaryFormat, Metadata, Target, TargetName};
use crate::store::extract::top_folder;

/// An unpacked SDK: its folders, defines and flags. While this value lives, the cache keeps the folder.
///
/// For an archive that sdkpack did not make, only the folders are known, and the rest is empty. Its flags name
/// `include` and `lib` only if it has them.
#[derive(Debug)]
pub struct Sdk {
    pub(super) unpacked: UnpackedSdk,
    pub(super) watched: Watched,
    pub(super) warnings: Vec<Finding>,
}

/// An SDK's folder, and what it says of itself.
#[derive(Debug)]
pub(super) struct UnpackedSdk {
    pub dir: PathBuf,
    pub metadata: Metadata<TargetName>,
    /// `None` if the folder is not in the cache, or the cache is read-only.
    pub lease: Option<Lease>,
}

/// What chose an SDK. When it changes, a build script must run again.
#[derive(Debug, Default)]
pub(super) struct Watched {
    pub index: Option<PathBuf>,
    pub variables: Vec<String>,
}

impl UnpackedSdk {
    pub(super) fn open(dir: &Path) -> Result<Self> {
        let dir = top_folder(&full_path(dir).context("find", dir)?);
        Ok(Self { metadata: Metadata::read(&dir)?, dir, lease: None })
    }
}

fn full_path(path: &Path) -> io::Result<PathBuf> {
    // On Windows a canonical path starts with `\\?\`, which compilers do not take.
    if cfg!(windows) { std::path::absolute(path) } else { path.canonicalize() }
}

impl Sdk {
    pub(super) fn new(unpacked: UnpackedSdk, watched: Watched) -> Self {
        Self { unpacked, watched, warnings: Vec::new() }
    }

    pub(super) fn metadata(&self) -> &Metadata<TargetName> {
        &self.unpacked.metadata
    }

    /// Reads an SDK that is unpacked already, or one that `sdkpack link` laid out.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(UnpackedSdk::open(dir.as_ref())?, Watched::default()))
    }

    /// The folder that holds `sdkpack.json`.
    pub fn dir(&self) -> &Path {
        &self.unpacked.dir
    }

    /// The only `-I`.
    pub fn include_dir(&self) -> PathBuf {
        self.dir().join("include")
    }

    /// The folder of the libraries that a linker reads. On Windows these are import libraries, and the DLLs are in `bin`.
    pub fn lib_dir(&self) -> PathBuf {
        self.dir().join("lib")
    }

    /// The package's name.
    pub fn name(&self) -> &str {
        &self.metadata().package.name
    }

    /// The package's version.
    pub fn version(&self) -> &str {
        &self.metadata().package.version
    }

    /// Such as `x86_64-linux-gnu`.
    pub fn target(&self) -> &str {
        self.metadata().package.target.as_str()
    }

    /// `None` for a target that this sdkpack does not know.
    pub(super) fn binary_format(&self) -> Option<BinaryFormat> {
        self.metadata().package.target.known().map(Target::binary_format)
    }

    /// Why a program that uses the SDK may not run on this host, such as a libstdc++ that is too old.
    pub fn warnings(&self) -> &[Finding] {
        &self.warnings
    }

    /// Such as `cuda12`.
    pub fn variant(&self) -> Option<&str> {
        self.metadata().package.variant.as_deref()
    }

    /// The language standard, such as `c++17`.
    pub fn std(&self) -> &str {
        &self.metadata().flags.std
    }

    /// Each define's name, and its value if it has one.
    pub fn defines(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.metadata().flags.defines.iter().map(|define| match define.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (define.as_str(), None),
        })
    }

    /// All that a compiler needs, one argument each: `-I`, `-std`, the defines and other flags.
    pub fn compile_flags(&self) -> Vec<String> {
        let include_dir = Some(self.include_dir()).filter(|folder| self.has_folder(folder));
        let search = include_dir.map(|folder| format!("-I{}", folder.display()));
        search.into_iter().chain(self.metadata().flags.compile()).collect()
    }

    /// All that a linker needs, one argument each, but no run path.
    pub fn link_flags(&self) -> Vec<String> {
        if !self.has_folder(&self.lib_dir()) {
            return Vec::new();
        }
        self.metadata().flags.link(&self.lib_dir().to_string_lossy(), self.binary_format())
    }

    /// The archive of another tool, which has no name, may have any layout.
    fn has_folder(&self, folder: &Path) -> bool {
        !self.name().is_empty() || folder.is_dir()
    }

    /// Tells cargo to link the SDK, and to run the build script again when the choice of SDK may change.
    ///
    /// The program also needs a run path. [`Fetch::for_cargo`](super::Fetch::for_cargo) sees to both.
    pub fn print_cargo_link_lines(&self) {
        cargo::link_by_name(self);
        cargo::watch(self);
    }

    /// Tells cargo that this package's binaries and tests look for the libraries beside themselves, and then in the SDK.
    pub fn print_cargo_rpath_lines(&self) {
        cargo::add_run_paths(self);
    }

    /// Copies what the loader needs into `folder`, so that a program there runs wherever the folder is moved.
    pub fn copy_libraries_to(&self, folder: impl AsRef<Path>) -> Result<()> {
        runtime::copy_libraries(self, folder.as_ref()).map(drop)
    }

    /// Copies the libraries, their data and their licences into `prefix`, each to the place that it has in the SDK.
    /// A library that looks for its data relative to itself then finds it.
    pub fn copy_runtime_to(&self, prefix: impl AsRef<Path>) -> Result<()> {
        runtime::copy_all(self, prefix.as_ref()).map(drop)
    }
}
