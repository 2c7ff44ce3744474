//! 64-bit little-endian ELF, the format of Linux.
//!
//! `file` parses the headers, and most other files here each read one thing through it. `edit` changes the names, with
//! `grow` where they need more room, `hide` changes the exports, and `strip` takes the debug info out.
//! `object` is for the object files that a library is made from.

mod edit;
mod facts;
mod file;
mod floors;
mod grow;
mod hazards;
mod hide;
mod notes;
mod object;
mod startup;
mod strip;
mod symbols;
mod system;
mod variables;
mod versions;

use goblin::elf64::dynamic::{DT_RPATH, DT_RUNPATH};
use goblin::elf64::program_header::{PF_W, PF_X};

use self::file::{ElfFile, extent, has_bytes, segment_extent};
pub(super) use self::object::ElfObject;
use super::bytes::Parsed;
use super::fitting::SymbolEdits;
use super::format::{Format, LinkFiles};
use super::repair::{LibraryNames, LostDebugInfo, RepairJob, ShippedLibrary};
use super::unix::Linker;
use super::{Bundled, DebugInfo, Facts, Library, Symbol, SymbolSet, Variable, link_name_of};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::content::Content;
use crate::format::{Floor, FloorKind, Libc, Os, Target};
use crate::input::tree::Tree;

/// The C and C++ runtimes of a glibc system.
const RUNTIMES: [&str; 13] = [
    "libc.so.6",
    "libm.so.6",
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
    "libresolv.so.2",
    "libanl.so.1",
    "libmvec.so.1",
    "libnsl.so.1",
    "libgcc_s.so.1",
    "libstdc++.so.6",
    "libatomic.so.1",
];

pub(super) const IN_DWO_FILES: LostDebugInfo =
    LostDebugInfo { place: ".dwo files, which do not ship", fix: "build with --fission=no, or without -gsplit-dwarf" };

/// The runtime that `-l<link_name>` stands for, if it is one.
pub(crate) fn base_library_called(link_name: &str) -> Option<&'static str> {
    RUNTIMES.into_iter().find(|runtime| link_name_of(runtime) == link_name)
}

/// Whether a file of this name in lib/ would hide one of the runtimes from the linker.
pub(super) fn shadows_base_system(file: &str) -> bool {
    file.ends_with(".so") && base_library_called(link_name_of(file)).is_some()
}

pub(super) fn is_musl(needed: &str) -> bool {
    needed == "libc.so" || needed.starts_with("libc.musl-") || needed.starts_with("ld-musl-")
}

#[derive(Debug)]
pub(super) struct Elf;

impl Format for Elf {
    fn recognizes(&self, start: &[u8]) -> bool {
        start.starts_with(b"\x7fELF")
    }

    fn is_program(&self, content: &Content) -> bool {
        file::is_executable(content).unwrap_or(false)
    }

    fn facts(&self, content: &Content) -> Parsed<Facts> {
        facts::read(&ElfFile::parse(content)?)
    }

    fn each_symbol(&self, content: &Content, set: SymbolSet, visit: &mut dyn FnMut(Symbol<'_>)) -> Parsed<()> {
        symbols::each(&ElfFile::parse(content)?, set, visit)
    }

    fn each_variable(&self, content: &Content, visit: &mut dyn FnMut(Variable<'_>)) -> Parsed<()> {
        variables::each(&ElfFile::parse(content)?, visit)
    }

    fn constants(&self, content: &Content) -> Parsed<Vec<Content>> {
        let elf = ElfFile::parse(content)?;
        if elf.sections.is_empty() {
            let read_only = elf.loads().filter(|segment| segment.p_flags & (PF_W | PF_X) == 0);
            return Ok(read_only.map(|segment| content.slice(segment_extent(segment))).collect());
        }
        let named = elf.sections.iter().zip(&elf.section_names);
        let constant = named.filter(|(section, name)| has_bytes(section) && name.starts_with(".rodata"));
        Ok(constant.map(|(section, _)| content.slice(extent(section))).collect())
    }

    fn hazards(&self, library: &Library) -> Parsed<Vec<Finding>> {
        hazards::find(&ElfFile::parse(&library.content)?, library)
    }

    fn floors(&self, library: &Library) -> Parsed<Vec<(FloorKind, Floor)>> {
        floors::find(&ElfFile::parse(&library.content)?, library)
    }

    fn is_base_system(&self, needed: &str) -> bool {
        RUNTIMES.contains(&needed) || system::is_gnu_loader(needed) || is_musl(needed)
    }

    fn is_on_target(&self, needed: &str, target: Target) -> bool {
        let is_compilers = ["libgcc_s.so.1", "libstdc++.so.6", "libatomic.so.1"].contains(&needed);
        is_compilers || is_musl(needed) == (target.os == Os::Linux(Libc::Musl))
    }

    fn c_library(&self, target: Target) -> &'static str {
        if target.os == Os::Linux(Libc::Musl) { "libc.so" } else { "libc.so.6" }
    }

    fn origin(&self) -> Option<&'static str> {
        Some("$ORIGIN")
    }

    fn link_files(&self, members: &[Bundled], link_name: &str, _: &Tree) -> Result<LinkFiles> {
        Linker { extension: "so", reads_scripts: true }.link_files(members, link_name)
    }

    fn each_reference(&self, content: &Content, visit: &mut dyn FnMut(&str)) -> Parsed<()> {
        hide::each_reference(&ElfFile::parse(content)?, visit)
    }

    fn edit_symbols(&self, library: &Library, soname: &str, edits: &SymbolEdits<'_>) -> Result<Library> {
        hide::edit_symbols(library, soname, edits)
    }

    fn repair(&self, job: &RepairJob<'_>) -> Result<ShippedLibrary> {
        let shipped = job.strip(with_names(job.library, &job.names)?, strip::strip, strip::debug_file)?;
        let lost_debug_info = (job.library.facts.debug_info == DebugInfo::Skeleton).then_some(IN_DWO_FILES);
        Ok(ShippedLibrary { lost_debug_info, ..shipped })
    }
}

/// A library that has its names already stays as it is, byte for byte.
fn with_names(library: &Library, names: &LibraryNames) -> Result<Library> {
    let elf = library.or_error(ElfFile::parse(&library.content))?;
    let has_soname = |library: &Library| library.facts.soname.as_deref().unwrap_or_default() == names.soname;
    let runpath_tag = runpath_tag(&elf, names);
    let has_right_tag = runpath_tag == DT_RPATH || elf.tag(DT_RPATH).is_none();
    if has_soname(library) && names.suit_needs_of(&library.facts) && has_right_tag {
        return Ok(library.clone());
    }
    let edited = library.or_error(edit::edit(&elf, names, runpath_tag))?;
    library.read_back(edited, |new| has_soname(new) && names.were_given(&library.facts, &new.facts))
}

/// `DT_RUNPATH` is the better tag, since `LD_LIBRARY_PATH` can override it. But it serves only the library that has it,
/// where `DT_RPATH` also serves all that this one loads. So a `DT_RPATH` that others may rely on stays one.
fn runpath_tag(elf: &ElfFile<'_>, names: &LibraryNames) -> u64 {
    let is_inherited = elf.tag(DT_RPATH).is_some() && elf.tag(DT_RUNPATH).is_none();
    if is_inherited && names.others_may_need_runpath { DT_RPATH } else { DT_RUNPATH }
}
