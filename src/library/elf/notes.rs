//! The note in which an x86-64 library says which level of the processor it needs. `-mneeded` has the compiler write it.

use goblin::elf::header::EM_X86_64;
use goblin::elf64::program_header::PT_NOTE;

use super::file::ElfFile;
use crate::library::bytes::{Parsed, decode};

const NT_GNU_PROPERTY_TYPE_0: u32 = 5;
const GNU_PROPERTY_X86_ISA_1_NEEDED: u32 = 0xc000_8002;
/// Notes of properties, and each property in them, are aligned so. Other notes lie in other segments.
const ALIGNMENT: usize = 8;
/// The note is the first of its segment, and far shorter than this.
const MAX_SIZE: u64 = 4096;

/// From 1, which every x86-64 processor has, to 4.
pub(super) fn needed_level(elf: &ElfFile<'_>) -> Parsed<Option<u32>> {
    if elf.header.e_machine != EM_X86_64 {
        return Ok(None);
    }
    for segment in &elf.segments {
        if segment.p_type == PT_NOTE && segment.p_align == ALIGNMENT as u64 {
            let note = elf.content.read(segment.p_offset..segment.p_offset + segment.p_filesz.min(MAX_SIZE))?;
            // There is one bit for each level.
            if let Some(highest_bit) = needed_bits(&note).and_then(u32::checked_ilog2) {
                return Ok(Some(highest_bit + 1));
            }
        }
    }
    Ok(None)
}

/// A note is two sizes, its type, its owner's name and then its data. That is a list of: type, size, value.
fn needed_bits(note: &[u8]) -> Option<u32> {
    let word = |offset: usize| decode::<u32>(note, offset, "note").ok();
    if word(8)? != NT_GNU_PROPERTY_TYPE_0 || note.get(12..16)? != b"GNU\0" {
        return None;
    }
    let end = 16 + word(4)? as usize;
    let mut property = 16;
    while property < end {
        if word(property)? == GNU_PROPERTY_X86_ISA_1_NEEDED {
            return word(property + 8);
        }
        property += 8 + (word(property + 4)? as usize).next_multiple_of(ALIGNMENT);
    }
    None
}
