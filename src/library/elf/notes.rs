//! The notes in which toolchains say what a library is for.

use goblin::container::{Container, Ctx};
use goblin::elf::header::EM_X86_64;
use goblin::elf::note::{NT_GNU_PROPERTY_TYPE_0, Note, NoteDataIterator};
use goblin::elf64::program_header::PT_NOTE;

use super::file::{ElfFile, segment_extent};
use crate::content::Content;
use crate::library::bytes::{Parsed, decode, until_nul};

const GNU_PROPERTY_X86_ISA_1_NEEDED: u32 = 0xc000_8002;
/// The notes that matter here are short, and come early in their segment.
const MAX_SIZE: u64 = 4096;

/// What `read` makes of the first note that it knows, given that note's owner.
pub(super) fn find<T>(elf: &ElfFile<'_>, read: impl Fn(&str, &Note<'_>) -> Option<T>) -> Parsed<Option<T>> {
    for segment in elf.segments.iter().filter(|segment| segment.p_type == PT_NOTE) {
        if let Some(found) = find_in(&elf.content.slice(segment_extent(segment)), segment.p_align, &read)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

pub(super) fn find_in<T>(
    notes: &Content,
    alignment: u64,
    read: impl Fn(&str, &Note<'_>) -> Option<T>,
) -> Parsed<Option<T>> {
    let data = &notes.read(0..MAX_SIZE)?;
    let ctx = (if alignment == 8 { 8 } else { 4 }, Ctx::new(Container::Big, scroll::LE));
    let notes = NoteDataIterator { data, size: data.len(), offset: 0, ctx };
    Ok(notes.flatten().find_map(|note| read(&until_nul(note.name.as_bytes()), &note)))
}

/// Reads the level of x86-64 that `-mneeded` has recorded: from 1, which every processor has, to 4.
pub(super) fn needed_level(machine: u16) -> impl Fn(&str, &Note<'_>) -> Option<u32> {
    move |owner, note| {
        if (machine, owner, note.n_type) != (EM_X86_64, "GNU", NT_GNU_PROPERTY_TYPE_0) {
            return None;
        }
        let word = |offset: usize| decode::<u32>(note.desc, offset, "note").ok();
        // Each property is a type, a size and a value, padded to eight bytes.
        let mut property = 0;
        while word(property)? != GNU_PROPERTY_X86_ISA_1_NEEDED {
            property += 8 + (word(property + 4)? as usize).next_multiple_of(8);
        }
        // There is one bit for each level.
        Some(word(property + 8)?.checked_ilog2()? + 1)
    }
}
