//! An unpacked SDK, as a build script sees it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::base::error::{IoContext, Result};
use crate::format::{BinaryFormat, METADATA_FILE, Metadata, Target, TargetName};
use crate::store::extract::top_folder;

/// An unpacked SDK: its folders, defines and flags. While this value lives, the cache keeps the folder.
///
/// For an archive that sdkpack did not make, only the folders are known, and the rest is empty.
#[derive(Debug)]
pub struct Sdk {
    dir: PathBuf,
    metadata: Metadata<TargetName>,
    watched_file: Option<PathBuf>,
    watched_variables: Vec<String>,
    _in_use: Option<File>,
}

impl Sdk {
    pub(super) fn new(dir: PathBuf, metadata: Metadata<TargetName>, in_use: Option<File>) -> Self {
        Self { dir, metadata, watched_file: None, watched_variables: Vec::new(), _in_use: in_use }
    }

    pub(super) fn watch(&mut self, file: Option<PathBuf>, variables: Vec<String>) {
        (self.watched_file, self.watched_variables) = (file, variables);
    }

    /// Reads an SDK that is unpacked already, or one that `sdkpack link` laid out.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = top_folder(&dir.as_ref().canonicalize().context("find", &dir)?);
        Metadata::read(&dir).map(|metadata| Self::new(dir, metadata, None))
    }

    /// The folder that holds `sdkpack.json`.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The only `-I`.
    pub fn include_dir(&self) -> PathBuf {
        self.dir.join("include")
    }

    /// The folder of the libraries.
    pub fn lib_dir(&self) -> PathBuf {
        self.dir.join("lib")
    }

    /// The package's name.
    pub fn name(&self) -> &str {
        &self.metadata.package.name
    }

    /// The package's version.
    pub fn version(&self) -> &str {
        &self.metadata.package.version
    }

    /// Such as `x86_64-linux-gnu`.
    pub fn target(&self) -> &str {
        self.metadata.package.target.as_str()
    }

    fn binary_format(&self) -> Option<BinaryFormat> {
        self.metadata.package.target.known().map(Target::binary_format)
    }

    /// Such as `cuda12`.
    pub fn variant(&self) -> Option<&str> {
        self.metadata.package.variant.as_deref()
    }

    /// The language standard, such as `c++17`.
    pub fn std(&self) -> &str {
        &self.metadata.flags.std
    }

    /// Each define's name, and its value if it has one.
    pub fn defines(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.metadata
            .flags
            .defines
            .iter()
            .map(|define| define.split_once('=').map_or((define.as_str(), None), |(name, value)| (name, Some(value))))
    }

    /// All that a compiler needs, one argument each: `-I`, `-std`, the defines and other flags.
    pub fn compile_flags(&self) -> Vec<String> {
        std::iter::once(format!("-I{}", self.include_dir().display())).chain(self.metadata.flags.compile()).collect()
    }

    /// All that a linker needs, one argument each, but no run path.
    pub fn link_flags(&self) -> Vec<String> {
        self.metadata.flags.link(&self.lib_dir().to_string_lossy(), self.binary_format())
    }

    /// Tells cargo to link the SDK, and to run the build script again when the choice of SDK may change.
    pub fn print_cargo_link_lines(&self) {
        let flags = &self.metadata.flags;
        println!("cargo:rustc-link-search=native={}", self.lib_dir().display());
        if !flags.link_name.is_empty() {
            println!("cargo:rustc-link-lib=dylib={}", flags.link_name);
        }
        for file in &flags.link_also {
            match file.strip_prefix("lib").and_then(|rest| rest.strip_suffix(".dylib")) {
                Some(name) if self.binary_format() == Some(BinaryFormat::MachO) => {
                    println!("cargo:rustc-link-lib=dylib={name}")
                }
                _ => println!("cargo:rustc-link-lib=dylib:+verbatim={file}"),
            }
        }
        let metadata = Some(self.dir.join(METADATA_FILE)).filter(|file| file.exists());
        self.watched_file
            .iter()
            .chain(&metadata)
            .for_each(|file| println!("cargo:rerun-if-changed={}", file.display()));
        self.watched_variables.iter().for_each(|name| println!("cargo:rerun-if-env-changed={name}"));
    }

    /// Tells cargo that this package's binaries and tests look for the libraries beside themselves, and then in the SDK.
    pub fn print_cargo_rpath_lines(&self) {
        let origin = if self.binary_format() == Some(BinaryFormat::MachO) { "@loader_path" } else { "$ORIGIN" };
        for folder in [origin.to_owned(), self.lib_dir().display().to_string()] {
            // `-Wl,` would split a path at its commas.
            ["-Xlinker", "-rpath", "-Xlinker", &folder]
                .iter()
                .for_each(|argument| println!("cargo:rustc-link-arg={argument}"));
        }
    }

    /// Copies what the loader needs into `folder`, so that a program there runs wherever the folder is moved.
    pub fn copy_libraries_to(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        fs::create_dir_all(folder).context("create", folder)?;
        if folder.canonicalize().ok() == self.lib_dir().canonicalize().ok() {
            return Ok(());
        }
        for library in &self.metadata.libraries {
            // Programs ask for the SONAME, and a plug-in is opened by its file name.
            let soname =
                library.soname.as_deref().map(crate::base::logical::file_name).filter(|soname| *soname != library.file);
            let from = self.lib_dir().join(&library.file);
            let to = folder.join(crate::base::logical::file_name(&library.file));
            // Writing into a library that a running program has mapped would crash it.
            let _ = fs::remove_file(&to);
            fs::copy(&from, &to).context("copy a library to", &to)?;
            if let Some(link) = soname.map(|soname| folder.join(soname)) {
                let _ = fs::remove_file(&link);
                std::os::unix::fs::symlink(&library.file, &link).context("create", &link)?;
            }
        }
        Ok(())
    }
}
