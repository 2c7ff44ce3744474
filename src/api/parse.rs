//! Reads an SDK's public headers with libclang, as a consumer's compiler would read them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::arguments;
use crate::base::finding::Place;
use crate::format::{Flags, Target};
use crate::tools::compiler::{Compiler, including};
use crate::tools::libclang::{Cursor, File, Libclang, Location, ParseRequest, Unit};
use crate::tools::process::shell_words;
use crate::tools::secrets::hide_in_arguments;

/// An SDK's headers, and how consumers compile them. To read them another way, change a field of a copy.
#[derive(Clone, Copy)]
pub(crate) struct PublicHeaders<'a> {
    /// The SDK's include/ folder.
    pub include: &'a Path,
    /// As consumers spell them.
    pub public: &'a [String],
    pub flags: &'a Flags,
    pub target: Target,
    /// A compiler for the target, which knows where the system's headers are. Without one, libclang looks for them.
    pub compiler: Option<&'a Compiler>,
    /// `check.flags`, such as a sysroot or the `-I` of a system header.
    pub host_flags: &'a [String],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Bodies {
    Parse,
    /// Halves the time, but a function that has a body no longer counts as defined.
    Skip,
}

/// The syntax tree of all public headers together.
pub(crate) struct SyntaxTree {
    pub unit: Unit,
    /// The real path of include/.
    include: PathBuf,
}

/// Tells which of the SDK's headers something is in.
pub(crate) struct ShippedHeaders<'u> {
    /// Each by its path below include/.
    headers: HashMap<File<'u>, String>,
}

impl PublicHeaders<'_> {
    /// An error in the headers does not fail this: see [`Unit::errors`] and [`SyntaxTree::missing_include`].
    pub(crate) fn parse(&self, libclang: &Libclang, bodies: Bodies) -> Result<SyntaxTree, String> {
        self.parse_source(libclang, &including(self.public), bodies, &[])
    }

    /// Parses the headers and then `text`, which may use private members.
    pub(super) fn parse_followed_by(&self, libclang: &Libclang, text: &str) -> Result<SyntaxTree, String> {
        self.parse_source(
            libclang,
            &(including(self.public) + text),
            Bodies::Parse,
            &["-fno-access-control".to_owned()],
        )
    }

    fn parse_source(
        &self,
        libclang: &Libclang,
        text: &str,
        bodies: Bodies,
        extra: &[String],
    ) -> Result<SyntaxTree, String> {
        let include = self.include.canonicalize().unwrap_or_else(|_| self.include.to_owned());
        let arguments = arguments::for_libclang(&PublicHeaders { include: &include, ..*self }, libclang, extra);
        let started = Instant::now();
        let unit = libclang.parse(&ParseRequest {
            name: "sdkpack-public-headers",
            text,
            arguments: &arguments,
            skip_bodies: bodies == Bodies::Skip,
        })?;
        log::debug!("libclang {} took {:.1?}", shell_words(&hide_in_arguments(&arguments)), started.elapsed());
        Ok(SyntaxTree { unit, include })
    }
}

impl SyntaxTree {
    /// What libclang said of the first include that it did not find. The tree is then too incomplete to judge by.
    pub(crate) fn missing_include(&self) -> Option<String> {
        let mut messages = self.unit.errors().into_iter().map(|error| error.message);
        messages.find(|message| message.ends_with("file not found"))
    }

    /// The headers that were read from outside the SDK.
    pub(super) fn system_headers(&self) -> BTreeSet<PathBuf> {
        let paths = self.unit.files().into_iter().map(File::path);
        paths.filter(|path| path.canonicalize().is_ok_and(|real| !real.starts_with(&self.include))).collect()
    }

    /// This asks the file system about each header, so keep the result.
    pub(crate) fn shipped(&self) -> ShippedHeaders<'_> {
        let mut headers = HashMap::new();
        for file in self.unit.files() {
            let Ok(path) = file.path().canonicalize() else { continue };
            if let Ok(below_include) = path.strip_prefix(&self.include) {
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
