//! Windows DLLs: 64-bit PE files, as MSVC, MinGW and LLVM link them.
//!
//! A DLL differs from the other formats in three ways. It has no run path and no name of its own that counts, so it
//! ships under its file's name and no name in it is edited. Each import names the one DLL that must supply it. And a
//! linker does not read the DLL but an import library, which `link/` finds or makes.

mod exports;
mod image;
mod imports;
mod link;
mod pdb;
mod runtime;
mod strip;
mod symbols;
mod system;
#[cfg(test)]
mod tests;

use goblin::pe::characteristic::IMAGE_FILE_DLL;

use self::image::Image;
use super::bytes::Parsed;
use super::format::LinkFiles;
use super::repair::{LostDebugInfo, RepairJob, ShippedLibrary};
use super::{Bundled, DebugInfo, Facts, Format, Library, Symbol, SymbolSet};
use crate::base::error::Result;
use crate::base::finding::Finding;
use crate::content::Content;
use crate::format::{DllRecord, Floor, FloorKind, Os, Target};
use crate::input::manifest::Symbols;
use crate::input::tree::Tree;

#[derive(Debug)]
pub(super) struct Pe;

impl Format for Pe {
    fn recognizes(&self, start: &[u8]) -> bool {
        start.starts_with(b"MZ")
    }

    fn is_program(&self, content: &Content) -> bool {
        Image::parse(content).is_ok_and(|image| image.coff.characteristics & IMAGE_FILE_DLL == 0)
    }

    fn facts(&self, content: &Content) -> Parsed<Facts> {
        let image = Image::parse(content)?;
        let exports = exports::read(&image)?;
        let needed = imports::needed_dlls(&imports::read(&image)?, &exports);
        let debug_info = if image.has_dwarf() {
            DebugInfo::Embedded
        } else if pdb::named_by(&image)?.is_some() {
            DebugInfo::External
        } else {
            DebugInfo::None
        };
        Ok(Facts {
            archs: vec![image.arch],
            os: Os::Windows(runtime::abi(&image, &needed, &exports)),
            // Each DLL has its own C runtime, so MSVC's and MinGW's can be loaded side by side.
            suits_any_libc: true,
            soname: None,
            needed,
            runpath: Vec::new(),
            symbol_table: image.coff.number_of_symbol_table > 0,
            debug_info,
            compilers: Vec::new(),
        })
    }

    fn each_symbol(&self, content: &Content, set: SymbolSet, visit: &mut dyn FnMut(Symbol<'_>)) -> Parsed<()> {
        symbols::each(&Image::parse(content)?, set, visit)
    }

    fn constants(&self, content: &Content) -> Parsed<Vec<Content>> {
        let image = Image::parse(content)?;
        let read_only = image.sections.iter().filter(|section| section.name == ".rdata");
        Ok(read_only.map(|section| content.slice(section.in_file.clone())).collect())
    }

    fn hazards(&self, library: &Library) -> Parsed<Vec<Finding>> {
        Ok(Vec::from_iter(runtime::debug_runtime_finding(library)))
    }

    fn floors(&self, library: &Library) -> Parsed<Vec<(FloorKind, Floor)>> {
        let floor = runtime::redistributable_floor(&Image::parse(&library.content)?, library);
        Ok(Vec::from_iter(floor.map(|floor| (FloorKind::Vcruntime, floor))))
    }

    fn dll_record(&self, content: &Content) -> Parsed<Option<DllRecord>> {
        let image = Image::parse(content)?;
        let imports = imports::read(&image)?;
        let dlls = || imports.iter().map(|import| import.dll.as_str());
        Ok(Some(DllRecord {
            c_runtime: dlls().find_map(runtime::c_runtime_of),
            debug_runtime: dlls().any(runtime::is_debug_runtime),
            delay_loaded: imports.iter().filter(|import| import.is_delayed).map(|import| import.dll.clone()).collect(),
            pdb: pdb::named_by(&image)?.map(|reference| reference.record()),
        }))
    }

    fn export_aliases(&self, content: &Content) -> Parsed<Vec<String>> {
        let exports = exports::read(&Image::parse(content)?)?;
        Ok(exports.iter().map(|export| imports::ordinal_name(export.ordinal)).collect())
    }

    fn is_base_system(&self, needed: &str) -> bool {
        system::is_part_of_windows(needed) || runtime::is_runtime(needed)
    }

    fn takes_own_copy(&self, needed: &str) -> bool {
        // A compiler's runtime stays the consumer's, whose own code may need a newer one than the build's.
        system::is_part_of_windows(needed) && !system::is_always_windows_own(needed)
    }

    fn c_library(&self, _: Target) -> &'static str {
        "kernel32.dll"
    }

    fn is_same_name(&self, one: &str, other: &str) -> bool {
        one.eq_ignore_ascii_case(other)
    }

    fn is_build_path(&self, _: &str) -> bool {
        false
    }

    fn origin(&self) -> Option<&'static str> {
        None
    }

    fn can_rename(&self) -> bool {
        false
    }

    fn link_files(&self, members: &[Bundled], link_name: &str, tree: &Tree) -> Result<LinkFiles> {
        link::import_libraries(members, link_name, tree)
    }

    fn repair(&self, job: &RepairJob<'_>) -> Result<ShippedLibrary> {
        // The debug file is the whole DLL as it was built.
        let mut shipped = job.strip(job.library.clone(), strip::strip, |whole| Ok(whole.clone()))?;
        if job.symbols == Symbols::Split
            && let Some(reference) =
                job.library.or_error(Image::parse(&job.library.content).and_then(|it| pdb::named_by(&it)))?
        {
            match reference.find_beside(job.path)? {
                Some(content) => shipped.debug_files.push((reference.file, content)),
                None => shipped.lost_debug_info = Some(LOST_PDB),
            }
        }
        Ok(shipped)
    }
}

const LOST_PDB: LostDebugInfo = LostDebugInfo {
    place: "a PDB that is not beside it, or is from another build",
    fix: "put the PDB that the linker wrote beside the DLL; with Bazel, build with --features=generate_pdb_file",
};
