//! Recognises the start-up code that `-ffast-math` links in.
//!
//! GCC before 13 and Clang before 19 add `crtfastmath.o` even to a shared library. Its one function runs when the
//! library is loaded, and sets the processor to flush subnormal numbers to zero. A stripped library has no name for
//! it, so each initialiser is known by its first instructions.

use goblin::elf::header::{EM_AARCH64, EM_X86_64};
use goblin::elf::reloc::{R_AARCH64_RELATIVE, R_X86_64_RELATIVE};
use goblin::elf64::dynamic::{DT_INIT_ARRAY, DT_INIT_ARRAYSZ};
use goblin::elf64::reloc::r_type;
use memchr::memmem;

use super::file::ElfFile;
use crate::library::bytes::{Parsed, records};

/// The function is shorter than this.
const CODE_SIZE: u64 = 48;

pub(super) fn flushes_subnormals(elf: &ElfFile<'_>) -> Parsed<bool> {
    let (relative, sets_flush_mode): (u32, fn(&[u8]) -> bool) = match elf.header.e_machine {
        EM_X86_64 => (R_X86_64_RELATIVE, sets_mxcsr),
        EM_AARCH64 => (R_AARCH64_RELATIVE, sets_fpcr),
        _ => return Ok(false),
    };
    for offset in initialisers(elf, relative)?.into_iter().filter_map(|address| elf.offset_of(address)) {
        if sets_flush_mode(&elf.content.read(offset..offset + CODE_SIZE)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The addresses in `.init_array`. Some linkers leave those zero, and put them into relocations of the kind `relative`.
fn initialisers(elf: &ElfFile<'_>, relative: u32) -> Parsed<Vec<u64>> {
    let Some(array) = elf.tag(DT_INIT_ARRAY) else { return Ok(Vec::new()) };
    let Some(offset) = elf.offset_of(array) else { return Ok(Vec::new()) };
    let size = elf.tag(DT_INIT_ARRAYSZ).unwrap_or(0);
    let mut addresses: Vec<u64> = records(elf.content, offset, size / 8, "list of initialisers")?;
    if addresses.contains(&0) {
        addresses.retain(|address| *address != 0);
        elf.each_relocation(|relocation| {
            if r_type(relocation.r_info) == relative && (array..array + size).contains(&relocation.r_offset) {
                addresses.push(relocation.r_addend as u64);
            }
        })?;
    }
    Ok(addresses)
}

/// `stmxcsr`, an `or` with the two bits for subnormals, and `ldmxcsr`. The first and the last share their opcode.
fn sets_mxcsr(code: &[u8]) -> bool {
    const OPCODE: &[u8] = &[0x0f, 0xae];
    const BITS: [u8; 4] = 0x8040_u32.to_le_bytes();
    let Some(position) = memmem::find(code, &BITS) else { return false };
    let (before, after) = code.split_at(position);
    memmem::find(before, OPCODE).is_some() && memmem::find(after, OPCODE).is_some()
}

/// `mov` of the flush bit into a register, and `msr fpcr` from it.
fn sets_fpcr(code: &[u8]) -> bool {
    const MOV_FLUSH_BIT: u32 = 0x52a0_2000;
    const MSR_FPCR: u32 = 0xd51b_4400;
    const REGISTER: u32 = 0x1f;
    const WIDE: u32 = 1 << 31;
    let instructions: Vec<u32> = code.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect();
    instructions.windows(2).any(|pair| pair[0] & !(REGISTER | WIDE) == MOV_FLUSH_BIT && pair[1] & !REGISTER == MSR_FPCR)
}
