//! What an ELF library says of itself.

use goblin::elf::header::{EM_AARCH64, EM_PPC64, EM_RISCV, EM_X86_64};
use goblin::elf64::dynamic::{DT_NEEDED, DT_RPATH, DT_RUNPATH, DT_SONAME};
use goblin::elf64::header::Header;
use goblin::elf64::section_header::{SHF_COMPRESSED, SHT_SYMTAB, SectionHeader};

use super::file::{ElfFile, extent};
use super::system::libc;
use crate::content::Content;
use crate::format::{Arch, Libc, Os};
use crate::library::bytes::{Fault, Parsed, until_nul};
use crate::library::{DebugInfo, Facts};

pub(super) fn read(elf: &ElfFile<'_>) -> Parsed<Facts> {
    let arch = arch(&elf.header)?;
    let needed = elf.tag_strings(DT_NEEDED)?;
    let libc = libc(elf, &needed)?;
    // The loader ignores the older tag where it finds the newer.
    let runpath = elf.tag_strings(DT_RUNPATH)?.pop().or(elf.tag_strings(DT_RPATH)?.pop());
    Ok(Facts {
        archs: vec![arch],
        os: Os::Linux(libc.unwrap_or(Libc::Gnu)),
        suits_any_libc: libc.is_none(),
        soname: elf.tag_strings(DT_SONAME)?.pop(),
        needed,
        runpath: runpath.iter().flat_map(|list| list.split(':')).map(str::to_owned).collect(),
        symbol_table: elf.section_of_type(SHT_SYMTAB).is_some(),
        debug_info: debug_info(elf.content, &|name| elf.section_called(name))?,
        compilers: compilers(elf.content, elf.section_called(".comment"))?,
    })
}

pub(super) fn arch(header: &Header) -> Parsed<Arch> {
    match header.e_machine {
        EM_X86_64 => Ok(Arch::X86_64),
        EM_AARCH64 => Ok(Arch::Aarch64),
        EM_RISCV => Ok(Arch::Riscv64),
        EM_PPC64 => Ok(Arch::Powerpc64le),
        _ => Err(Fault::NotALibrary("an ELF file for an unknown processor")),
    }
}

pub(super) fn compilers(content: &Content, comment: Option<&SectionHeader>) -> Parsed<Vec<String>> {
    let Some(comment) = comment else { return Ok(Vec::new()) };
    let bytes = content.slice(extent(comment)).read(0..4096)?;
    let texts = bytes.split(|byte| *byte == 0).filter(|text| !text.is_empty());
    Ok(texts.map(|text| until_nul(text).into_owned()).collect())
}

/// Gives the section of a name, if it has bytes.
type SectionFinder<'a> = dyn Fn(&str) -> Option<&'a SectionHeader> + 'a;

pub(super) fn debug_info(content: &Content, section_called: &SectionFinder<'_>) -> Parsed<DebugInfo> {
    if let Some(units) = section_called(".debug_info")
        && has_skeleton(content, units, section_called(".debug_addr").is_some())?
    {
        return Ok(DebugInfo::Skeleton);
    }
    let has_any = [".debug_info", ".zdebug_info", ".debug_line"].iter().any(|name| section_called(name).is_some());
    Ok(if has_any { DebugInfo::Embedded } else { DebugInfo::None })
}

/// Whether one of the first units is a skeleton. DWARF 5 marks those. Before it, only they came with `.debug_addr`.
fn has_skeleton(content: &Content, units: &SectionHeader, has_debug_addr: bool) -> Parsed<bool> {
    const DW_UT_SKELETON: u8 = 4;
    const UNITS_TO_TRY: usize = 256;
    if units.sh_flags & u64::from(SHF_COMPRESSED) != 0 {
        return Ok(false);
    }
    let units = content.slice(extent(units));
    let mut offset = 0;
    let mut has_dwarf_5 = false;
    for _ in 0..UNITS_TO_TRY {
        let [l0, l1, l2, l3, version, _, kind] = units.read(offset..offset + 7)?[..] else { break };
        if version == 5 && kind == DW_UT_SKELETON {
            return Ok(true);
        }
        has_dwarf_5 |= version >= 5;
        offset += 4 + u64::from(u32::from_le_bytes([l0, l1, l2, l3]));
    }
    let saw_all = offset >= units.len();
    Ok(saw_all && !has_dwarf_5 && has_debug_addr)
}
