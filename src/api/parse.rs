//! Reads an SDK's public headers with libclang, as a consumer's compiler would read them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::arguments;
use crate::base::error::Result;
use crate::base::finding::Place;
use crate::base::scratch;
use crate::format::{Flags, Target};
use crate::tools::compiler::{Compiler, including};
use crate::tools::libclang::{Cursor, File, Libclang, Location, ParseRequest, Unit};
use crate::tools::process::{Outcome, shell_words};
use crate::tools::secrets::hide_in_arguments;

const SOURCE_NAME: &str = "sdkpack-public-headers";

/// An SDK's headers, and how consumers compile them. To read them another way, change a field of a copy.
#[derive(Clone, Copy)]
pub(crate) struct PublicHeaders<'a> {
    pub libclang: &'a Libclang,
    /// The SDK's include/ folder.
    pub include: &'a Path,
    /// As consumers spell them.
    pub public: &'a [String],
    pub flags: &'a Flags,
    pub target: Target,
    /// The library's floor, such as `14.0`. Apple's headers declare other things for each.
    pub oldest_macos: Option<&'a str>,
    /// A compiler for the target, which knows where the system's headers are. Without one, libclang looks for them.
    pub compiler: Option<&'a Compiler>,
    /// `check.flags`, such as a sysroot or the `-I` of a system header.
    pub host_flags: &'a [String],
}

#[derive(Default)]
pub(crate) struct ParseOptions<'a> {
    pub bodies: Bodies,
    /// Source that follows the includes. It may use private members.
    pub after: &'a str,
    /// Searched last, for the headers that the build has and the SDK does not.
    pub further_dirs: &'a [PathBuf],
    /// Files to read in place of the shipped headers of these names.
    pub originals: Option<&'a BTreeMap<String, PathBuf>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Bodies {
    #[default]
    Parse,
    /// Halves the time, but a function that has a body no longer counts as defined.
    Skip,
}

/// The syntax tree of all public headers together.
pub(crate) struct SyntaxTree {
    pub unit: Unit,
    /// The real path of include/, and then those of [`ParseOptions::further_dirs`].
    folders: Vec<PathBuf>,
}

/// Tells which of the SDK's headers something is in.
pub(crate) struct ShippedHeaders<'u> {
    /// Each by its path below include/.
    headers: HashMap<File<'u>, String>,
}

impl PublicHeaders<'_> {
    /// An error in the headers does not fail this: see [`Unit::errors`] and [`SyntaxTree::missing_include`].
    pub(crate) fn parse(&self, options: &ParseOptions<'_>) -> Result<SyntaxTree, String> {
        let include = self.include.canonicalize().unwrap_or_else(|_| self.include.to_owned());
        let mut arguments = arguments::for_libclang(&PublicHeaders { include: &include, ..*self });
        arguments.extend((!options.after.is_empty()).then(|| "-fno-access-control".to_owned()));
        let further_dirs: Vec<PathBuf> =
            options.further_dirs.iter().filter_map(|dir| dir.canonicalize().ok()).collect();
        arguments.extend(further_dirs.iter().map(|dir| format!("-idirafter{}", dir.display())));
        let mut replaced = Vec::new();
        for (name, original) in options.originals.into_iter().flatten() {
            let contents = std::fs::read(original).map_err(|error| format!("{}: {error}", original.display()))?;
            replaced.push((include.join(name).to_string_lossy().into_owned(), contents));
        }

        let started = Instant::now();
        let unit = self.libclang.parse(&ParseRequest {
            name: SOURCE_NAME,
            text: &(including(self.public) + options.after),
            replaced: &replaced,
            arguments: &arguments,
            skip_bodies: options.bodies == Bodies::Skip,
        })?;
        log::debug!("libclang {} took {:.1?}", shell_words(&hide_in_arguments(&arguments)), started.elapsed());
        Ok(SyntaxTree { unit, folders: [vec![include], further_dirs].concat() })
    }

    /// Runs `compiler` in `folder` on a source that includes the headers. `mode` follows all other flags.
    pub(super) fn compile(&self, compiler: &Compiler, folder: &Path, mode: &[&str]) -> Result<Outcome> {
        scratch::write(&folder.join(SOURCE_NAME), including(self.public))?;
        let process = compiler.command(folder).args(["-w", "-I"]).arg(self.include).args(self.flags.compile());
        process.args(self.host_flags).args(mode).arg(SOURCE_NAME).run()
    }
}

impl SyntaxTree {
    /// What libclang said of the first include that it did not find. The tree is then too incomplete to judge by.
    pub(crate) fn missing_include(&self) -> Option<String> {
        let mut messages = self.unit.errors().into_iter().map(|error| error.message);
        messages.find(|message| message.ends_with("file not found"))
    }

    /// Whether an error lies in [`ParseOptions::after`], or in a template that only this uses.
    #[cfg(feature = "cli")]
    pub(crate) fn is_of_own_source(&self, error: &crate::tools::libclang::Diagnostic<'_>) -> bool {
        error.location.iter().chain(&error.related).any(|location| location.file.path() == Path::new(SOURCE_NAME))
    }

    /// The headers that were read from outside the SDK.
    pub(super) fn outside_files(&self) -> BTreeSet<PathBuf> {
        let paths = self.unit.files().into_iter().map(File::path);
        paths.filter(|path| path.canonicalize().is_ok_and(|real| !real.starts_with(&self.folders[0]))).collect()
    }

    /// Each of the shipped `headers`, in the order of their reading. One that a `public` header includes may be a mere
    /// part of that, so the public one stands in its place.
    pub(super) fn ways_into(&self, headers: &BTreeSet<&str>, public: &[String]) -> Vec<String> {
        let shipped = self.shipped();
        let ways = self.unit.inclusions().into_iter().filter_map(|(file, includer)| {
            let header = shipped.name(file).filter(|name| headers.contains(name))?;
            let includer = includer.and_then(|at| shipped.name(at.file));
            Some(includer.filter(|name| public.iter().any(|it| it == name)).unwrap_or(header).to_owned())
        });
        ways.collect()
    }

    /// This asks the file system about each header, so keep the result.
    pub(crate) fn shipped(&self) -> ShippedHeaders<'_> {
        let mut headers = HashMap::new();
        for file in self.unit.files() {
            let Ok(path) = file.path().canonicalize() else { continue };
            if let Some(below_include) = self.folders.iter().find_map(|folder| path.strip_prefix(folder).ok()) {
                headers.insert(file, below_include.to_string_lossy().into_owned());
            }
        }
        ShippedHeaders { headers }
    }
}

impl<'u> ShippedHeaders<'u> {
    /// The file's path below include/. `None` for a header of the system.
    pub(crate) fn name(&self, file: File<'u>) -> Option<&str> {
        self.headers.get(&file).map(String::as_str)
    }

    /// The shipped header that `cursor` is written in.
    pub(crate) fn header_of(&self, cursor: Cursor<'u>) -> Option<&str> {
        self.name(cursor.location()?.file)
    }

    pub(crate) fn place(&self, location: Location<'u>) -> Option<Place> {
        Some(Place { file: self.name(location.file)?.to_owned(), line: location.line, text: None })
    }

    pub(crate) fn place_of(&self, cursor: Cursor<'u>) -> Option<Place> {
        self.place(cursor.location()?)
    }
}
