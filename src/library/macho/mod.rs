//! 64-bit Mach-O, thin or universal: the format of macOS.
//!
//! `file` parses the load commands, and `facts` and `symbols` read from those. `edit` changes the names and has `sign`
//! sign the result. Stripping is left to the platform's `tools`. `object` is for the files that a library is made from.

mod edit;
mod facts;
mod file;
mod hazards;
mod object;
mod sign;
mod symbols;
mod tools;

use goblin::mach::constants::{S_CSTRING_LITERALS, SECTION_TYPE};

use self::file::{MachOSlice, any_slice, slices};
pub(super) use self::object::MachOObject;
use super::bytes::Parsed;
use super::format::{Format, LinkFiles};
use super::repair::{LibraryNames, LostDebugInfo, RepairJob, ShippedLibrary};
use super::unix::Linker;
use super::{Bundled, Facts, Library, Symbol, SymbolSet};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::base::scratch::Scratch;
use crate::content::Content;
use crate::format::{Floor, FloorKind, Target};
use crate::input::glob::Pattern;
use crate::input::manifest::Symbols;
use crate::input::tree::Tree;

#[derive(Debug)]
pub(super) struct MachO;

impl Format for MachO {
    fn recognizes(&self, start: &[u8]) -> bool {
        matches!(start, [0xcf | 0xce, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe | 0xbf, ..])
    }

    fn is_program(&self, content: &Content) -> bool {
        slices(content).is_ok_and(|slices| slices.iter().any(MachOSlice::is_program))
    }

    fn facts(&self, content: &Content) -> Parsed<Facts> {
        facts::read(&slices(content)?)
    }

    fn each_symbol(&self, content: &Content, set: SymbolSet, visit: &mut dyn FnMut(Symbol<'_>)) -> Parsed<()> {
        for (index, slice) in slices(content)?.iter().enumerate() {
            symbols::each(slice, index, set, visit)?;
        }
        Ok(())
    }

    /// A library whose functions are all exported has no local symbols to lose.
    fn is_stripped(&self, library: &Library) -> Parsed<bool> {
        Ok(!library.facts.symbol_table && any_slice(&library.content, symbols::lacks_function_names)?)
    }

    fn constants(&self, content: &Content) -> Parsed<Vec<Content>> {
        let mut constants = Vec::new();
        for slice in slices(content)? {
            for section in slice.sections().filter(|section| section.flags & SECTION_TYPE == S_CSTRING_LITERALS) {
                let start = u64::from(section.offset);
                constants.push(slice.content.slice(start..start.saturating_add(section.size)));
            }
        }
        Ok(constants)
    }

    fn hazards(&self, library: &Library) -> Parsed<Vec<Finding>> {
        hazards::find(library)
    }

    fn floors(&self, library: &Library) -> Parsed<Vec<(FloorKind, Floor)>> {
        let Some(version) = facts::oldest_macos(&slices(&library.content)?)? else { return Ok(Vec::new()) };
        let cause = format!("the deployment target of {}", library.name);
        Ok(vec![(FloorKind::Macos, Floor::because(&version, &cause))])
    }

    fn is_base_system(&self, needed: &str) -> bool {
        needed.starts_with("/System/Library/") || (needed.starts_with("/usr/lib/") && needed.ends_with(".dylib"))
    }

    fn c_library(&self, _: Target) -> &'static str {
        "/usr/lib/libSystem.B.dylib"
    }

    fn search_prefix(&self) -> &'static str {
        "@rpath/"
    }

    /// An absolute path is the usual way to name an installed library.
    fn is_build_path(&self, needed: &str) -> bool {
        needed.contains('/') && !needed.starts_with(['/', '@'])
    }

    fn origin(&self) -> Option<&'static str> {
        Some("@loader_path")
    }

    fn link_files(&self, members: &[Bundled], link_name: &str, _: &Tree) -> Result<LinkFiles> {
        Linker { extension: "dylib", reads_scripts: false }.link_files(members, link_name)
    }

    fn repair(&self, job: &RepairJob<'_>) -> Result<ShippedLibrary> {
        let RepairJob { library: built, names, symbols, .. } = job;
        if *symbols != Symbols::Keep {
            return without_symbols(job);
        }
        let has_names = names.suit_needs_of(&built.facts) && is_named_and_signed(built, names);
        let is_right = has_names && !built.or_error(any_slice(&built.content, sign::is_stale))?;
        Ok(if is_right { Library::clone(built) } else { with_names(built, names)? }.into())
    }

    fn has_publishers_signature(&self, content: &Content) -> Parsed<bool> {
        any_slice(content, sign::is_by_publisher)
    }

    fn mended_faults(&self, library: &Library) -> Parsed<Vec<Finding>> {
        Ok(Vec::from_iter(any_slice(&library.content, sign::is_stale)?.then(|| hazards::signed_anew(&library.name))))
    }
}

/// The platform's tools work on the library as it was built, so they come before our edit.
fn without_symbols(job: &RepairJob<'_>) -> Result<ShippedLibrary> {
    let name = &job.library.name;
    let scratch = Scratch::new()?;
    let mut debug_files = Vec::new();
    let mut lost_debug_info = None;
    if job.symbols == Symbols::Split {
        let dsym = format!("{name}.dSYM");
        let folder = scratch.path().join(&dsym);
        if !tools::write_debug_bundle(job.path, job.build_folder, &folder)? {
            lost_debug_info = Some(LostDebugInfo {
                place: "object files that are gone",
                fix: "build again so that they are on disk, as with --remote_download_outputs=all",
            });
        }
        for (inside, path) in Pattern::new("**").files_in(&folder)? {
            debug_files.push((format!("{dsym}/{inside}"), Content::open(&path)?));
        }
    }
    let stripped = Library::read(tools::strip(job.path, &scratch.path().join(name))?, name)?;
    let library = with_names(&stripped, &job.names)?;
    Ok(ShippedLibrary { library, debug_files, lost_debug_info, scratch: Some(scratch) })
}

fn with_names(library: &Library, names: &LibraryNames) -> Result<Library> {
    let edited = library.or_error(edit::edit(library, names))?;
    library.read_back(edited, |new| is_named_and_signed(new, names) && names.were_given(&library.facts, &new.facts))
}

/// Whether every slice has the install name, the same run path, and a signature if it needs one.
fn is_named_and_signed(library: &Library, names: &LibraryNames) -> bool {
    let is_right = |slice: &MachOSlice| {
        let is_named = slice.is_plugin() || slice.is_program() || slice.install_name.as_ref() == Some(&names.soname);
        is_named && slice.runpath == library.facts.runpath && !slice.lacks_signature()
    };
    slices(&library.content).is_ok_and(|slices| slices.iter().all(is_right))
}
