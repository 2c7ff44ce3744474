//! Adds one segment for the tables that no longer fit.
//!
//! The new program header goes at the front with the others, and the sections behind them move
//! into the new segment to make room. With the headers at the end, a later `strip` corrupts the file.

use std::ops::Range;

use goblin::elf64::dynamic::*;
use goblin::elf64::program_header::*;
use goblin::elf64::section_header::*;

use super::edit::write_tags_in_place;
use super::{
    DT_RELR, DYN_SIZE, Elf, PROGRAM_HEADER_SIZE, encode_header, extent, has_bytes, is_loaded, overlap, segment_extent,
};
use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, encode};

const SHT_RELR: u32 = 19;
/// Only program headers and dynamic tags point at sections of these kinds, so they can move.
const MOVABLE: [u32; 11] = [
    SHT_NOTE,
    SHT_HASH,
    SHT_GNU_HASH,
    SHT_DYNSYM,
    SHT_STRTAB,
    SHT_GNU_VERSYM,
    SHT_GNU_VERDEF,
    SHT_GNU_VERNEED,
    SHT_RELA,
    SHT_REL,
    SHT_RELR,
];
const ADDRESS_TAGS: [u64; 11] =
    [DT_HASH, DT_GNU_HASH, DT_SYMTAB, DT_STRTAB, DT_VERSYM, DT_VERDEF, DT_VERNEED, DT_RELA, DT_REL, DT_JMPREL, DT_RELR];
/// Covers the alignment of every movable table.
const TABLE_ALIGNMENT: u64 = 8;

/// Bytes of the old file, and where they are in the new segment.
struct Move {
    from: Range<u64>,
    to: u64,
    /// The new length of a table that grew.
    resized: Option<u64>,
}

fn refuse(why: &str) -> Fault {
    Fault::CannotEdit(
        why.to_owned(),
        "link it with -Wl,-soname,<file name> -Wl,-rpath,'$ORIGIN', so that it needs no more room",
    )
}

/// The bytes that must give way to `room`: whole sections, and whole note segments.
fn in_the_way(elf: &Elf<'_>, room: &Range<u64>) -> Parsed<Vec<Range<u64>>> {
    if elf.sections.is_empty() {
        return Err(refuse("it has no section headers, which are needed to make room"));
    }
    if !elf.loads().any(|load| load.p_offset <= elf.header.e_phoff && room.end <= segment_extent(load).end) {
        return Err(refuse("its program headers do not lie in a segment with room for one more"));
    }
    let sections = || elf.sections.iter().filter(|section| has_bytes(section));
    let mut blocks: Vec<Range<u64>> = Vec::new();
    for section in sections().filter(|section| overlap(&extent(section), room)) {
        let notes = elf.segments.iter().filter(|segment| segment.p_type == PT_NOTE).map(segment_extent);
        let block = notes
            .filter(|note| overlap(note, &extent(section)))
            .fold(extent(section), |a, b| a.start.min(b.start)..a.end.max(b.end));
        let is_movable = |section: &SectionHeader| is_loaded(section) && MOVABLE.contains(&section.sh_type);
        if block.start < room.start || !sections().filter(|section| overlap(&extent(section), &block)).all(is_movable) {
            return Err(refuse("code or data follows its program headers directly"));
        }
        if !blocks.iter().any(|earlier| overlap(earlier, &block)) {
            blocks.push(block);
        }
    }
    Ok(blocks)
}

/// `output` is the file with all in-place changes made. `strings` is `.dynstr`, if it grew.
pub(super) fn grow(
    elf: &Elf<'_>,
    mut output: Content,
    mut tags: Vec<Dyn>,
    strings: Option<Content>,
) -> Parsed<Content> {
    let headers_end = elf.header.e_phoff + elf.segments.len() as u64 * PROGRAM_HEADER_SIZE;
    let old_strings = elf.strings_at..elf.strings_at + elf.strings.len();
    let tags_size = tags.len() as u64 * DYN_SIZE;
    let moves_tags = tags_size > elf.dynamic.p_filesz;

    let (mut added, mut moves) = (Content::default(), Vec::new());
    for from in in_the_way(elf, &(headers_end..headers_end + PROGRAM_HEADER_SIZE))? {
        if strings.is_none() || from != old_strings {
            moves.push(Move { to: added.append(output.slice(from.clone()), TABLE_ALIGNMENT), from, resized: None });
        }
    }
    if let Some(strings) = strings {
        tags.iter_mut().filter(|tag| tag.d_tag == DT_STRSZ).for_each(|tag| tag.d_val = strings.len());
        moves.push(Move {
            from: old_strings,
            resized: Some(strings.len()),
            to: added.append(strings, TABLE_ALIGNMENT),
        });
    }
    let tags_at = moves_tags.then(|| added.append(Content::zeros(tags_size), TABLE_ALIGNMENT));
    moves.extend(tags_at.map(|to| Move { from: segment_extent(&elf.dynamic), to, resized: Some(tags_size) }));

    let page = elf.loads().map(|load| load.p_align).fold(4096, u64::max);
    let loaded_end = elf.loaded_end();
    let offset = loaded_end.next_multiple_of(page);
    let address = elf.loads().map(|load| load.p_vaddr + load.p_memsz).max().unwrap_or(0).next_multiple_of(page);
    // The place in the new segment, and the new size, of what was at an old offset.
    let moved =
        |old: u64| moves.iter().find(|m| m.from.contains(&old)).map(|m| (m.to + (old - m.from.start), m.resized));

    for tag in tags.iter_mut().filter(|tag| ADDRESS_TAGS.contains(&tag.d_tag)) {
        tag.d_val = elf.offset_of(tag.d_val).and_then(moved).map_or(tag.d_val, |(to, _)| address + to);
    }
    match tags_at {
        Some(at) => added.patch(at, encode(&tags)),
        None => write_tags_in_place(elf, &mut output, &tags),
    }
    // Zeros compress away.
    moves.iter().for_each(|m| output.erase(m.from.clone()));

    let mut segments = elf.segments.clone();
    for segment in segments
        .iter_mut()
        .filter(|segment| ![PT_LOAD, PT_GNU_RELRO, PT_TLS].contains(&segment.p_type) && segment.p_filesz > 0)
    {
        let size = if segment.p_type == PT_PHDR {
            segment.p_filesz + PROGRAM_HEADER_SIZE
        } else if let Some((to, resized)) = moved(segment.p_offset) {
            (segment.p_offset, segment.p_vaddr, segment.p_paddr) = (offset + to, address + to, address + to);
            resized.unwrap_or(segment.p_filesz)
        } else {
            continue;
        };
        (segment.p_filesz, segment.p_memsz) = (size, size);
    }
    // The loader writes to `.dynamic`.
    let p_flags = if moves_tags { PF_R | PF_W } else { PF_R };
    let load = ProgramHeader {
        p_type: PT_LOAD,
        p_flags,
        p_offset: offset,
        p_vaddr: address,
        p_paddr: address,
        p_filesz: added.len(),
        p_memsz: added.len(),
        p_align: page,
    };
    segments.insert(segments.iter().rposition(|segment| segment.p_type == PT_LOAD).map_or(0, |last| last + 1), load);

    // Symbols and debug info stay last, where stripping can cut them off.
    let unloaded = output.slice(loaded_end..u64::MAX);
    let mut output = output.slice(0..loaded_end);
    output.append(added, page);
    output.append(Content::zeros(loaded_end % 64), 64);
    let shift = output.append(unloaded, 1) - loaded_end;
    let shifted = |old: u64| if old >= loaded_end { old.saturating_add(shift) } else { old };

    let mut sections = elf.sections.clone();
    for section in &mut sections {
        if !is_loaded(section) {
            section.sh_offset = shifted(section.sh_offset);
        } else if let Some((to, resized)) = moved(section.sh_offset).filter(|_| has_bytes(section)) {
            (section.sh_offset, section.sh_addr, section.sh_size) =
                (offset + to, address + to, resized.unwrap_or(section.sh_size));
        }
    }
    let mut header = elf.header;
    (header.e_phnum, header.e_shoff) = (header.e_phnum + 1, shifted(header.e_shoff));
    output.patch(0, encode_header(header));
    output.patch(header.e_phoff, encode(&segments));
    output.patch(header.e_shoff, encode(&sections));
    Ok(output)
}
