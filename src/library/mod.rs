//! Libraries: reading them, gathering those that an SDK needs, and making them fit to ship.
//!
//! `plan` opens the libraries that the manifest names, and has [`Bundle`] add what they need from the tree. The bundle
//! gives its members private names, and may fit them in place (`fitting`). `pack` then
//! calls [`repair`], which gives each one names that work from any folder and deals with its debug info. `prove` reads
//! the result as a [`Library`] again. Nothing here knows of headers.
//! A static SDK has one library, which `static_library` makes from `objects`.
//!
//! All that differs between binary formats stands behind the trait [`Format`]. To add a format, implement the trait in
//! a folder beside `elf/` and `macho/`, and add it to the list in `format.rs`.

mod bundle;
mod bytes;
mod elf;
#[cfg(any(test, fuzzing))]
pub(crate) mod exercise;
mod facts;
mod fitting;
mod format;
mod host;
mod macho;
pub(crate) mod mangling;
pub(crate) mod objects;
mod pe;
mod programs;
mod repair;
pub(crate) mod resolve;
mod runtimes;
mod signing;
mod static_library;
mod string_abi;
mod unix;

use std::path::Path;

use rayon::prelude::*;

#[cfg(feature = "cli")]
pub(crate) use self::bundle::TreeLibrary;
pub(crate) use self::bundle::{Bundle, Bundled, Root, Rules, link_name_of};
use self::bytes::Parsed;
pub(crate) use self::elf::base_library_called;
pub(crate) use self::facts::{
    DebugInfo, Facts, NameKey, Symbol, SymbolKind, SymbolSet, Variable, VariableScope, name_key,
};
pub(crate) use self::format::{Format, is_base_system};
pub(crate) use self::host::{HostLibraries, HostSymbols, folders_after_l, is_declared};
pub(crate) use self::programs::relocate_data;
pub(crate) use self::repair::{Repaired, repair};
pub(crate) use self::runtimes::runtime_called;
pub(crate) use self::signing::Signer;
pub(crate) use self::static_library::{ChosenObject, StaticArchive, anchor_of, private_suffix};
pub(crate) use self::string_abi::StringAbiEvidence;
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::logical;
use crate::content::Content;
use crate::format::{DllRecord, Floor, FloorKind};

/// One library. Its bytes stay on disk, and only the tables that are asked for are read.
#[derive(Clone, Debug)]
pub(crate) struct Library {
    /// For messages.
    pub name: String,
    pub content: Content,
    pub format: &'static dyn Format,
    pub facts: Facts,
}

impl Library {
    pub(crate) fn open(path: &Path, name: &str) -> Result<Self> {
        Self::read(Content::open(path)?, name)
    }

    pub(crate) fn read(content: Content, name: &str) -> Result<Self> {
        if format::detect(&content).is_ok_and(|format| format.is_program(&content)) {
            return Err(bytes::Fault::NotALibrary("an executable").about(name));
        }
        Self::read_library_or_program(content, name)
    }

    /// `None` for what is neither a library nor a program that links one, such as code for a GPU or a static program.
    pub(crate) fn open_if_binary(path: &Path, name: &str) -> Result<Option<Self>> {
        Ok(Self::read_library_or_program(Content::open(path)?, name).ok())
    }

    fn read_library_or_program(content: Content, name: &str) -> Result<Self> {
        let format = format::detect(&content).map_err(|fault| fault.about(name))?;
        let facts = format.facts(&content).map_err(|fault| fault.about(name))?;
        Ok(Self { name: name.to_owned(), content, format, facts })
    }

    /// Whether a file is a binary of a format that sdkpack reads, be it sound or not.
    pub(crate) fn has_known_format(path: &Path) -> bool {
        Content::open(path).is_ok_and(|content| format::detect(&content).is_ok())
    }

    /// Whether a file is a static archive, be it sound or not.
    pub(crate) fn is_static_archive(path: &Path) -> bool {
        Content::open(path).and_then(|file| file.read(0..8)).is_ok_and(|start| objects::archive::is_archive(&start))
    }

    /// Visits the exports and the imports. A universal file gives each once per architecture.
    pub(crate) fn each_symbol(&self, visit: impl FnMut(Symbol<'_>)) -> Result<()> {
        self.each_symbol_in(SymbolSet::Dynamic, visit)
    }

    pub(crate) fn each_symbol_in(&self, set: SymbolSet, mut visit: impl FnMut(Symbol<'_>)) -> Result<()> {
        self.or_error(self.format.each_symbol(&self.content, set, &mut visit))
    }

    /// Visits each export that `judge` has a verdict on. `judge` is called on all cores. Neither is told versions.
    pub(crate) fn judge_exports<T: Send>(
        &self,
        judge: impl Fn(&Symbol<'_>) -> Option<T> + Sync,
        mut visit: impl FnMut(&Symbol<'_>, T),
    ) -> Result<()> {
        const HELD_AT_ONCE: usize = 16_384;
        let mut judge_all = |batch: &mut Vec<(String, Symbol<'static>)>| {
            let verdicts: Vec<Option<T>> =
                batch.par_iter().map(|(name, rest)| judge(&Symbol { name, ..*rest })).collect();
            for ((name, rest), verdict) in batch.drain(..).zip(verdicts) {
                if let Some(verdict) = verdict {
                    visit(&Symbol { name: &name, ..rest }, verdict);
                }
            }
        };
        let mut batch = Vec::new();
        self.each_symbol(|symbol| {
            if symbol.defined {
                let Symbol { defined, weak, is_superseded, kind, size, slice, .. } = symbol;
                let rest =
                    Symbol { name: "", from: None, version: None, defined, weak, is_superseded, kind, size, slice };
                batch.push((symbol.name.to_owned(), rest));
            }
            if batch.len() == HELD_AT_ONCE {
                judge_all(&mut batch);
            }
        })?;
        judge_all(&mut batch);
        Ok(())
    }

    fn each_reference(&self, mut visit: impl FnMut(&str)) -> Result<()> {
        self.or_error(self.format.each_reference(&self.content, &mut visit))
    }

    pub(crate) fn each_variable(&self, mut visit: impl FnMut(Variable<'_>)) -> Result<()> {
        self.or_error(self.format.each_variable(&self.content, &mut visit))
    }

    /// How a baseline names it, on every target and in every version.
    pub(crate) fn subject(&self) -> &str {
        link_name_of(logical::file_name(&self.name))
    }

    pub(crate) fn hazards(&self) -> Result<Vec<Finding>> {
        self.or_error(self.format.hazards(self))
    }

    pub(crate) fn floors(&self) -> Result<Vec<(FloorKind, Floor)>> {
        self.or_error(self.format.floors(self))
    }

    pub(crate) fn dll_record(&self) -> Result<Option<DllRecord>> {
        self.or_error(self.format.dll_record(&self.content))
    }

    pub(crate) fn export_aliases(&self) -> Result<Vec<String>> {
        self.or_error(self.format.export_aliases(&self.content))
    }

    /// The run path that it ships with: its own folder, and then the entries of `library.runpath`.
    /// A relative entry starts at that folder, which each format spells in its own way.
    pub(crate) fn runpath_with(&self, entries: &[String]) -> Vec<String> {
        let Some(origin) = self.format.origin() else { return Vec::new() };
        let mut runpath = vec![origin.to_owned()];
        for entry in entries {
            match from_origin(entry).unwrap_or(entry) {
                "" | "." => {}
                absolute if entry.starts_with('/') => runpath.push(absolute.to_owned()),
                relative => runpath.push(format!("{origin}/{relative}")),
            }
        }
        runpath
    }

    /// Whether it calls a function that loads other libraries at run time.
    fn opens_libraries(&self) -> Result<bool> {
        const OPENERS: [&str; 5] = ["dlopen", "dlmopen", "lt_dlopen", "g_module_open", "LoadLibrary"];
        Ok(self.imports()?.iter().any(|import| OPENERS.iter().any(|opener| import.name.starts_with(opener))))
    }

    /// Makes a fault into an error that names this library.
    fn or_error<T>(&self, parsed: Parsed<T>) -> Result<T> {
        parsed.map_err(|fault| fault.about(&self.name))
    }
}

/// The rest of a path that starts at a library's own folder, as any format spells that.
fn from_origin(path: &str) -> Option<&str> {
    ["$ORIGIN", "${ORIGIN}", "@loader_path"].iter().find_map(|origin| logical::below(path, origin))
}
