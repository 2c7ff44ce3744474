//! Tells from its relocations whether an object is position-independent, as a linker would.

use goblin::elf::header::{EM_AARCH64, EM_PPC64, EM_RISCV, EM_X86_64};
use goblin::elf::reloc::*;
use goblin::elf64::reloc::{r_sym, r_type};
use goblin::elf64::section_header::SHF_WRITE;
use goblin::elf64::sym::{STV_DEFAULT, st_visibility};

use super::{ElfObject, is_global};
use crate::library::bytes::Parsed;
use crate::library::objects::ObjectHazard;

const R_PPC64_ADDR16_HA: u32 = 6;
const R_PPC64_ADDR64: u32 = 38;
const R_PPC64_TOC16_HA: u32 = 50;
const R_PPC64_TPREL16_HA: u32 = 72;

/// The types of relocation that tie code to a place, on one processor.
struct TellingRelocations {
    machine: u16,
    /// A whole address, which the loader can fill in wherever it may write.
    pointer: u32,
    /// A part of an address, which no loader fills in.
    absolute: &'static [u32],
    /// A thread-local's place in the program's own block.
    local_exec: &'static [u32],
    /// The distance to a symbol, which must therefore be in the same file.
    direct: u32,
}

const RELOCATIONS: [TellingRelocations; 4] = [
    TellingRelocations {
        machine: EM_X86_64,
        pointer: R_X86_64_64,
        absolute: &[R_X86_64_32, R_X86_64_32S],
        local_exec: &[R_X86_64_TPOFF32],
        direct: R_X86_64_PC32,
    },
    TellingRelocations {
        machine: EM_AARCH64,
        pointer: R_AARCH64_ABS64,
        absolute: &[R_AARCH64_ABS32, R_AARCH64_MOVW_UABS_G0_NC],
        local_exec: &[R_AARCH64_TLSLE_ADD_TPREL_HI12, R_AARCH64_TLSLE_MOVW_TPREL_G0_NC],
        direct: R_AARCH64_ADR_PREL_PG_HI21,
    },
    TellingRelocations {
        machine: EM_RISCV,
        pointer: R_RISCV_64,
        absolute: &[R_RISCV_HI20],
        local_exec: &[R_RISCV_TPREL_HI20],
        direct: R_RISCV_PCREL_HI20,
    },
    TellingRelocations {
        machine: EM_PPC64,
        pointer: R_PPC64_ADDR64,
        absolute: &[R_PPC64_ADDR16_HA],
        local_exec: &[R_PPC64_TPREL16_HA],
        direct: R_PPC64_TOC16_HA,
    },
];

/// The narrowest limit that any of its relocations sets.
pub(super) fn dependence(object: &ElfObject, is_hidden: &dyn Fn(&str) -> bool) -> Parsed<Option<ObjectHazard>> {
    let Some(telling) = RELOCATIONS.iter().find(|it| it.machine == object.header.e_machine) else { return Ok(None) };
    let can_be_replaced = |index: u32| {
        object.symbols.get(index as usize).is_some_and(|symbol| {
            is_global(symbol) && st_visibility(symbol.st_other) == STV_DEFAULT && !is_hidden(&object.name_of(symbol))
        })
    };
    let (mut has_fixed_address, mut is_for_programs) = (false, false);
    object.each_relocation(|section, relocation| {
        let kind = r_type(relocation.r_info);
        let is_read_only = object.sections[section as usize].sh_flags & u64::from(SHF_WRITE) == 0;
        has_fixed_address |= telling.absolute.contains(&kind) || (kind == telling.pointer && is_read_only);
        is_for_programs |=
            telling.local_exec.contains(&kind) || (kind == telling.direct && can_be_replaced(r_sym(relocation.r_info)));
    })?;
    Ok(has_fixed_address
        .then_some(ObjectHazard::FixedAddress)
        .or(is_for_programs.then_some(ObjectHazard::ProgramsOnly)))
}
