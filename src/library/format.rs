//! All that differs between binary formats, as one trait. Each format has a folder that implements it.

use std::collections::BTreeMap;
use std::fmt::Debug;

use super::bytes::{Fault, Parsed};
use super::fitting::SymbolEdits;
use super::repair::{RepairJob, ShippedLibrary};
use super::{Bundled, Facts, Library, Symbol, SymbolSet, Variable, elf, macho, objects, pe};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::content::{Content, Item};
use crate::format::{DllRecord, Floor, FloorKind, Target};
use crate::input::tree::Tree;

const FORMATS: &[&dyn Format] = &[&elf::Elf, &macho::MachO, &pe::Pe];

/// How the libraries of one binary format are read, found, linked and made fit to ship.
pub(crate) trait Format: Debug + Sync {
    // Reading a file. It may be damaged, and none of these may panic.

    /// Whether a file that starts with these bytes is of this format.
    fn recognizes(&self, start: &[u8]) -> bool;

    fn is_static(&self) -> bool {
        false
    }

    /// Whether it is an executable that this format can read and repair as it does a library.
    fn is_program(&self, _: &Content) -> bool {
        false
    }

    fn facts(&self, content: &Content) -> Parsed<Facts>;

    fn each_symbol(&self, content: &Content, set: SymbolSet, visit: &mut dyn FnMut(Symbol<'_>)) -> Parsed<()>;

    /// Visits its variables, exported or not. A format that cannot tell them from constants has none.
    fn each_variable(&self, _: &Content, _: &mut dyn FnMut(Variable<'_>)) -> Parsed<()> {
        Ok(())
    }

    /// Whether it has lost the names of its internal functions.
    fn is_stripped(&self, library: &Library) -> Parsed<bool> {
        Ok(!library.facts.symbol_table)
    }

    /// The parts of the file that hold its string constants.
    fn constants(&self, content: &Content) -> Parsed<Vec<Content>>;

    /// What in the file may keep it from loading at a consumer's, or may harm the process that loads it.
    fn hazards(&self, library: &Library) -> Parsed<Vec<Finding>>;

    /// Every version of a part of the system that the library asks for. The audit takes the highest of each kind.
    fn floors(&self, library: &Library) -> Parsed<Vec<(FloorKind, Floor)>>;

    /// What `sdkpack.json` records of a DLL, beside what it records of every library.
    fn dll_record(&self, _: &Content) -> Parsed<Option<DllRecord>> {
        Ok(None)
    }

    /// Further names by which an import may ask for an export. A DLL's exports all have a number too.
    fn export_aliases(&self, _: &Content) -> Parsed<Vec<String>> {
        Ok(Vec::new())
    }

    // How the system's loader finds libraries and symbols.

    /// Whether every system has this needed library.
    fn is_base_system(&self, needed: &str) -> bool;

    /// Whether `target` has a library of the base system. Linux has two C libraries, each with its own parts.
    fn is_on_target(&self, _needed: &str, _: Target) -> bool {
        true
    }

    /// Whether the tree's own copy of a library of the base system ships, because a program can load that one.
    fn takes_own_copy(&self, _needed: &str) -> bool {
        false
    }

    /// The library that every process of this target has loaded.
    fn c_library(&self, target: Target) -> &'static str;

    /// Whether the loader takes these two names for the same library.
    fn is_same_name(&self, one: &str, other: &str) -> bool {
        one == other
    }

    /// What stands before a file name to have the loader search for that file.
    fn search_prefix(&self) -> &'static str {
        ""
    }

    /// Whether a needed name is a path of the build, which means nothing at a consumer's.
    fn is_build_path(&self, needed: &str) -> bool {
        needed.contains('/')
    }

    /// How a run path spells the library's own folder. `None` if the format has no run paths.
    fn origin(&self) -> Option<&'static str>;

    // Shipping.

    /// Whether [`Self::repair`] can change the names in a library. If not, each ships under the name it is needed by.
    fn can_rename(&self) -> bool {
        true
    }

    /// What a linker needs in order to find the `members` by `link_name`. The first member is the main library.
    fn link_files(&self, members: &[Bundled], link_name: &str, tree: &Tree) -> Result<LinkFiles>;

    /// Visits the name of each symbol that the loader looks up for the library. It may be one of the library's own.
    fn each_reference(&self, content: &Content, visit: &mut dyn FnMut(&str)) -> Parsed<()> {
        self.each_symbol(content, SymbolSet::Imports, &mut |symbol| visit(symbol.name))
    }

    /// The library with its symbols hidden and versioned as `edits` says. It will ship as `soname`.
    fn edit_symbols(&self, library: &Library, _soname: &str, _edits: &SymbolEdits<'_>) -> Result<Library> {
        Err(Fault::CannotFit("it is not an ELF library".to_owned()).about(&library.name))
    }

    /// The library as it ships: with the job's names, and with its symbols kept, dropped or split off.
    fn repair(&self, job: &RepairJob<'_>) -> Result<ShippedLibrary>;

    /// Whether it has a signature that names a publisher, and that only they can make again.
    fn has_publishers_signature(&self, _: &Content) -> Parsed<bool> {
        Ok(false)
    }

    /// Faults of a library as it was built, which [`Self::repair`] mends but its author should still hear of.
    fn mended_faults(&self, _: &Library) -> Parsed<Vec<Finding>> {
        Ok(Vec::new())
    }
}

/// What an SDK holds beside its libraries, so that they can be linked.
#[derive(Default)]
pub(crate) struct LinkFiles {
    /// Symlinks, linker scripts and import libraries, by their names in lib/.
    pub files: BTreeMap<String, Item>,
    /// The files in lib/ that a link line must name, because `-l<link name>` does not bring them in.
    pub link_also: Vec<String>,
    /// For each library that is linked through another file: its own file, and that one's name in lib/.
    pub import_libraries: BTreeMap<String, String>,
    /// The object in lib/ that has a Windows program load the DLLs of `library.link-also`.
    pub anchor: Option<String>,
}

/// Tells the format from a file's first bytes, or says what the file is instead.
pub(super) fn detect(content: &Content) -> Parsed<&'static dyn Format> {
    let start = content.read(0..64)?;
    if let Some(format) = FORMATS.iter().find(|format| format.recognizes(&start)) {
        return Ok(*format);
    }
    if objects::archive::is_archive(&start) {
        return Err(Fault::StaticArchive);
    }
    let is_text = start.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    Err(Fault::NotALibrary(match &start[..] {
        [] => "an empty file",
        _ if start.starts_with(b"version https://git-lfs") => "a Git LFS pointer",
        _ if is_text => "a text file or a linker script",
        _ => "a file of an unknown format",
    }))
}

/// Whether every system of its kind has this needed library. No two formats name their libraries alike.
pub(crate) fn is_base_system(needed: &str) -> bool {
    FORMATS.iter().any(|format| format.is_base_system(needed))
}
