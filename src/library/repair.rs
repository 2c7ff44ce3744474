//! Makes each member of a bundle relocatable, applies `library.symbols`, and reads the result back.
//!
//! This file decides what each library's names should be. Its format then makes the edits.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;

use super::bytes::{Fault, Parsed, gnu_debuglink};
use super::{Bundle, Bundled, DebugInfo, Facts, Library, name_key, signing};
use crate::base::error::Result;
use crate::base::finding::{Code, Finding};
use crate::base::scratch::Scratch;
use crate::content::Content;
use crate::format::{Os, Role, WindowsAbi};
use crate::input::manifest::Symbols;

/// What a library's names should be.
#[derive(Clone, Debug, Default)]
pub(crate) struct LibraryNames {
    /// Empty for a file of `[data]` that has none.
    pub soname: String,
    pub runpath: Vec<String>,
    /// False if it finds nothing through its run path, so that a library without one may stay so.
    pub needs_runpath: bool,
    /// Whether a library outside the SDK, which we cannot edit, may find its own needs through this run path.
    pub others_may_need_runpath: bool,
    /// Needed libraries, from old name to new.
    pub renames: BTreeMap<String, String>,
}

/// What a format is asked to do to one library.
pub(crate) struct RepairJob<'a> {
    /// As it was built, but called what it will be in the SDK.
    pub library: &'a Library,
    /// Where the build left it.
    pub path: &'a Path,
    /// Where the linker ran.
    pub build_folder: &'a Path,
    pub names: LibraryNames,
    pub symbols: Symbols,
}

/// What a format made of one library.
pub(crate) struct ShippedLibrary {
    pub library: Library,
    /// For the debug archive, by path in the libraries' folder.
    pub debug_files: Vec<(String, Content)>,
    /// Set if a part of the debug info could not be found.
    pub lost_debug_info: Option<LostDebugInfo>,
    /// Holds what an outside tool wrote.
    pub scratch: Option<Scratch>,
}

impl From<Library> for ShippedLibrary {
    fn from(library: Library) -> Self {
        Self { library, debug_files: Vec::new(), lost_debug_info: None, scratch: None }
    }
}

pub(crate) struct LostDebugInfo {
    /// Ends the sentence "libfoo.so has debug info in".
    pub place: &'static str,
    pub fix: &'static str,
}

/// A library as it ships, under its name in the SDK.
pub(crate) struct Repaired {
    pub library: Library,
    pub role: Role,
    /// Whether the build gave all of it, whatever `library.symbols` then did.
    pub had_debug_info: bool,
    /// For the debug archive, by path in the libraries' folder.
    pub debug_files: Vec<(String, Content)>,
    pub findings: Vec<Finding>,
    /// Holds what outside tools wrote.
    pub(super) scratches: Vec<Scratch>,
}

/// `runpath` is the manifest's `library.runpath`, and `build_folder` is where the linker ran.
pub(crate) fn repair(
    bundle: &Bundle,
    runpath: &[String],
    symbols: Symbols,
    build_folder: &Path,
) -> Result<Vec<Repaired>> {
    let repair_member = |member: &Bundled| {
        let library = Library { name: member.file.clone(), ..member.library.clone() };
        let names = names_for(member, bundle, runpath)?;
        RepairJob { library: &library, path: &member.path, build_folder, names, symbols }.run(member.role)
    };
    bundle.members.par_iter().map(repair_member).collect()
}

fn names_for(member: &Bundled, bundle: &Bundle, more_runpath: &[String]) -> Result<LibraryNames> {
    let mut renames = member.system_renames.clone();
    for (old, supplier) in &member.needs {
        let new = bundle.members[*supplier].soname();
        if *old != new {
            renames.insert(old.clone(), new);
        }
    }
    let may_open_plugins = bundle.has_plugins() && (member.role == Role::Main || member.library.opens_libraries()?);
    let has_more_folders = !more_runpath.is_empty();
    Ok(LibraryNames {
        soname: member.soname(),
        runpath: member.library.runpath_with(more_runpath),
        needs_runpath: !member.needs.is_empty() || has_more_folders || may_open_plugins,
        others_may_need_runpath: has_more_folders || (bundle.members.len() > 1 && bundle.needs_outside_library()),
        renames,
    })
}

impl RepairJob<'_> {
    pub(super) fn run(&self, role: Role) -> Result<Repaired> {
        let ShippedLibrary { library, debug_files, lost_debug_info, scratch } = self.library.format.repair(self)?;
        let had_debug_info = self.library.facts.debug_info != DebugInfo::None && lost_debug_info.is_none();
        let mut findings = self.library.or_error(self.library.format.mended_faults(self.library))?;
        findings.extend(self.already_stripped()?);
        findings.extend(signing::lost_signature(self.library, &library)?);
        if let Some(LostDebugInfo { place, fix }) = lost_debug_info
            && self.symbols != Symbols::Strip
        {
            let message = format!("{} has debug info in {place}", library.name);
            findings.push(Finding::warning(Code::IncompleteDebugInfo, message).about([library.subject()]).fix(fix));
        }
        Ok(Repaired { library, role, had_debug_info, debug_files, findings, scratches: scratch.into_iter().collect() })
    }

    /// Applies `library.symbols` as GNU's tools do. `strip` is given the `.gnu_debuglink` that names the debug file.
    pub(super) fn strip(
        &self,
        library: Library,
        strip: impl Fn(&Content, Option<Vec<u8>>) -> Parsed<Content>,
        debug_file: impl Fn(&Content) -> Parsed<Content>,
    ) -> Result<ShippedLibrary> {
        if self.symbols == Symbols::Keep {
            return Ok(library.into());
        }
        let has_symbols = |Library { facts, .. }: &Library| facts.symbol_table || facts.debug_info.is_in_file();
        let mut debug_files = Vec::new();
        if self.symbols == Symbols::Split && has_symbols(&library) {
            debug_files.push((format!("{}.debug", library.name), library.or_error(debug_file(&library.content))?));
        }
        let link = debug_files.first().map(|(name, content)| gnu_debuglink(name, content)).transpose()?;
        let edited = library.or_error(strip(&library.content, link))?;
        let stripped = library.read_back(edited, |new| !has_symbols(new) && new.has_names_of(&library))?;
        Ok(ShippedLibrary { debug_files, ..stripped.into() })
    }

    /// A library that comes without the names which the manifest wants to keep.
    fn already_stripped(&self) -> Result<Option<Finding>> {
        let library = self.library;
        let may_lack_names = self.symbols != Symbols::Strip && library.facts.debug_info == DebugInfo::None;
        if !may_lack_names || !library.or_error(library.format.is_stripped(library))? {
            return Ok(None);
        }
        let (problem, how_to_build) = if library.facts.os == Os::Windows(WindowsAbi::Msvc) {
            ("names no PDB", "link with /DEBUG, as Bazel does with --features=generate_pdb_file")
        } else {
            ("is already stripped", "build with --strip=never and without -s in linkopts")
        };
        let message = format!("{} {problem}, so a crash in it will show few names", library.name);
        let fix = format!("{how_to_build}; if you cannot, add under [library]: symbols = \"strip\"");
        Ok(Some(Finding::warning(Code::AlreadyStripped, message).about([library.subject()]).fix(fix)))
    }
}

impl LibraryNames {
    /// Whether a library finds what it needs without an edit.
    pub(super) fn suit_needs_of(&self, facts: &Facts) -> bool {
        let does_without_runpath = facts.runpath.is_empty() && !self.needs_runpath;
        self.renames.is_empty() && (does_without_runpath || facts.runpath == self.runpath)
    }

    /// Whether an edit from `old` to `new` gave the run path and the needed names that were asked for.
    pub(super) fn were_given(&self, old: &Facts, new: &Facts) -> bool {
        let wanted: BTreeSet<&String> = old.needed.iter().map(|name| self.renames.get(name).unwrap_or(name)).collect();
        wanted == new.needed.iter().collect() && new.runpath == self.runpath
    }
}

impl Library {
    /// Reads an edited copy of this library. It ships only if it `is_right`, with every symbol as it was.
    pub(super) fn read_back(&self, edited: Content, is_right: impl Fn(&Self) -> bool) -> Result<Self> {
        if let Ok(new) = Self::read_library_or_program(edited, &self.name) {
            let (before, after) = rayon::join(|| self.symbols_digest(), || new.symbols_digest());
            if is_right(&new) && Some(before?) == after.ok() {
                return Ok(new);
            }
        }
        self.content.ensure_unchanged()?;
        let why = "the edited copy does not read back as intended".to_owned();
        let fix =
            "check the input with readelf or otool; if it is sound, this is a fault in sdkpack, so please report it";
        Err(Fault::CannotEdit(why, fix).about(&self.name))
    }

    pub(super) fn has_names_of(&self, other: &Self) -> bool {
        let (own, other) = (&self.facts, &other.facts);
        (&own.soname, &own.needed, &own.runpath) == (&other.soname, &other.needed, &other.runpath)
    }

    /// The same for any order of the same symbols.
    fn symbols_digest(&self) -> Result<u64> {
        let mut sum = 0u64;
        self.each_symbol(|it| sum = sum.wrapping_add(name_key((it.name, it.defined, it.weak, it.version))))?;
        Ok(sum)
    }
}
