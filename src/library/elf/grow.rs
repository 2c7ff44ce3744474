//! Adds one segment for the tables that no longer fit.
//!
//! The new program header goes at the front with the others, and the sections behind them move into the new segment to
//! make room. With the headers at the end, a later `strip` would corrupt the file.
//!
//! ```text
//! before:  headers | notes | .dynstr | code and data |                             symbols
//! after:   headers + 1 |  (zeros)    | code and data | notes, longer .dynstr, tags | symbols
//! ```

use std::ops::Range;

use goblin::elf64::dynamic::*;
use goblin::elf64::program_header::*;
use goblin::elf64::section_header::*;

use super::edit::{tags_fit, write_tags_in_place};
use super::file::*;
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
/// Covers the alignment of the sections that are not loaded.
const UNLOADED_ALIGNMENT: u64 = 64;

/// Bytes that are loaded, and that a table may take.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub offset: u64,
    pub address: u64,
    pub size: u64,
}

/// `output` is the file with all in-place changes made. `longer_strings` is `.dynstr`, if it grew.
pub(super) fn grow(
    elf: &ElfFile<'_>,
    output: Content,
    tags: Vec<Dyn>,
    longer_strings: Option<Content>,
) -> Parsed<Content> {
    add_segment(elf, NewSegment::after_all_of(elf), output, tags, longer_strings)
}

/// The same library with room for `tag_count` tags, and with `size` spare bytes.
pub(super) fn make_room(elf: &ElfFile<'_>, tag_count: usize, size: u64) -> Parsed<(Content, Room)> {
    let segment = NewSegment { content: Content::zeros(size), ..NewSegment::after_all_of(elf) };
    let spare = Room { offset: segment.offset, address: segment.address, size };
    let mut tags = elf.tags.clone();
    tags.resize(tag_count, Dyn { d_tag: DT_NULL, d_val: 0 });
    Ok((add_segment(elf, segment, elf.content.clone(), tags, None)?, spare))
}

fn add_segment(
    elf: &ElfFile<'_>,
    mut segment: NewSegment,
    mut output: Content,
    mut tags: Vec<Dyn>,
    longer_strings: Option<Content>,
) -> Parsed<Content> {
    // mold lists its notes first. llvm-strip takes the alignment of the first segment that starts at an offset.
    let lists_notes_first = elf.segments.iter().take_while(|it| it.p_type != PT_LOAD).any(|it| it.p_type == PT_NOTE);
    if lists_notes_first {
        segment.content.append(Content::zeros(TABLE_ALIGNMENT), 1);
    }
    let old_strings = elf.strings_offset..elf.strings_offset + elf.strings.len();
    for block in blocks_in_the_way(elf)? {
        if longer_strings.is_none() || block != old_strings {
            segment.take(block.clone(), output.slice(block));
        }
    }
    if let Some(strings) = longer_strings {
        for tag in tags.iter_mut().filter(|tag| tag.d_tag == DT_STRSZ) {
            tag.d_val = strings.len();
        }
        segment.take(old_strings, strings);
    }
    for tag in tags.iter_mut().filter(|tag| ADDRESS_TAGS.contains(&tag.d_tag)) {
        if let Some(place) = elf.offset_of(tag.d_val).and_then(|offset| segment.place_of(offset, 0)) {
            tag.d_val = place.address;
        }
    }
    if tags_fit(elf, &tags) {
        write_tags_in_place(elf, &mut output, &tags);
    } else {
        segment.take(segment_extent(&elf.dynamic), encode(&tags).into());
        // The loader writes to the tags.
        segment.flags |= PF_W;
    }
    // Zeros compress away.
    for moved in &segment.moves {
        output.erase(moved.from.clone());
    }
    Ok(insert(elf, &output, &segment))
}

/// The bytes that must give way to one more program header: whole sections, and whole note segments.
fn blocks_in_the_way(elf: &ElfFile<'_>) -> Parsed<Vec<Range<u64>>> {
    let room = elf.program_headers_end()..elf.program_headers_end() + PROGRAM_HEADER_SIZE;
    if elf.sections.is_empty() {
        return Err(refuse("it has no section headers, which are needed to make room"));
    }
    if !elf.loads().any(|load| load.p_offset <= elf.header.e_phoff && room.end <= segment_extent(load).end) {
        return Err(refuse("its program headers do not lie in a segment with room for one more"));
    }
    let mut blocks: Vec<Range<u64>> = Vec::new();
    for section in sections_in(elf, room.clone()) {
        let block = with_its_notes(elf, extent(section));
        let can_move = |section: &SectionHeader| {
            is_loaded(section) && (MOVABLE.contains(&section.sh_type) || names_interpreter(elf, section))
        };
        if block.start < room.start || !sections_in(elf, block.clone()).all(can_move) {
            return Err(refuse("code or data follows its program headers directly"));
        }
        if !blocks.iter().any(|earlier| overlap(earlier, &block)) {
            blocks.push(block);
        }
    }
    Ok(blocks)
}

/// In a program, the loader's path follows the program headers.
fn names_interpreter(elf: &ElfFile<'_>, section: &SectionHeader) -> bool {
    elf.segments.iter().any(|segment| segment.p_type == PT_INTERP && segment_extent(segment) == extent(section))
}

fn sections_in<'a>(elf: &'a ElfFile<'_>, range: Range<u64>) -> impl Iterator<Item = &'a SectionHeader> {
    elf.sections.iter().filter(move |section| has_bytes(section) && overlap(&extent(section), &range))
}

/// Widens `range` to the note segments that it touches.
fn with_its_notes(elf: &ElfFile<'_>, range: Range<u64>) -> Range<u64> {
    let notes = elf.segments.iter().filter(|segment| segment.p_type == PT_NOTE).map(segment_extent);
    let touched = notes.filter(|note| overlap(note, &range));
    touched.fold(range.clone(), |block, note| block.start.min(note.start)..block.end.max(note.end))
}

fn refuse(why: &str) -> Fault {
    let fix = "link it with -Wl,-soname,<file name> -Wl,-rpath,'$ORIGIN', and list the bundled libraries \
               in `library.keep-names`, so that it needs no more room";
    Fault::CannotEdit(why.to_owned(), fix)
}

struct NewSegment {
    content: Content,
    offset: u64,
    address: u64,
    page_size: u64,
    flags: u32,
    moves: Vec<Move>,
}

/// Bytes of the old file, and where they are in the new segment.
struct Move {
    from: Range<u64>,
    to: Range<u64>,
}

impl NewSegment {
    fn after_all_of(elf: &ElfFile<'_>) -> Self {
        let page_size = elf.loads().map(|load| load.p_align).fold(4096, u64::max);
        let last_address = elf.loads().map(|load| load.p_vaddr + load.p_memsz).max().unwrap_or(0);
        Self {
            content: Content::default(),
            offset: elf.loaded_end().next_multiple_of(page_size),
            address: last_address.next_multiple_of(page_size),
            page_size,
            flags: PF_R,
            moves: Vec::new(),
        }
    }

    /// Takes in `bytes`, which replace those at `from` in the old file.
    fn take(&mut self, from: Range<u64>, bytes: Content) {
        let start = self.content.append(bytes, TABLE_ALIGNMENT);
        self.moves.push(Move { from, to: start..self.content.len() });
    }

    /// Where the `size` bytes at `old_offset` are now, if they moved. A table that grew has its new size.
    fn place_of(&self, old_offset: u64, size: u64) -> Option<Room> {
        let Move { from, to } = self.moves.iter().find(|moved| moved.from.contains(&old_offset))?;
        let inside = to.start + (old_offset - from.start);
        let new_size = to.end - to.start;
        let size = if new_size == from.end - from.start { size } else { new_size };
        Some(Room { offset: self.offset + inside, address: self.address + inside, size })
    }

    fn header(&self) -> ProgramHeader {
        ProgramHeader {
            p_type: PT_LOAD,
            p_flags: self.flags,
            p_offset: self.offset,
            p_vaddr: self.address,
            p_paddr: self.address,
            p_filesz: self.content.len(),
            p_memsz: self.content.len(),
            p_align: self.page_size,
        }
    }
}

/// Puts the segment between what is loaded and the rest, and writes all headers anew.
/// Symbols and debug info stay last, where stripping can cut them off.
fn insert(elf: &ElfFile<'_>, edited: &Content, segment: &NewSegment) -> Content {
    let loaded_end = elf.loaded_end();
    let mut output = edited.slice(0..loaded_end);
    output.append(segment.content.clone(), segment.page_size);
    // The rest keeps its offset modulo the alignment, so that its sections stay aligned.
    let rest_start = output.len().next_multiple_of(UNLOADED_ALIGNMENT) + loaded_end % UNLOADED_ALIGNMENT;
    output.append(Content::zeros(rest_start - output.len()), 1);
    let shift = output.append(edited.slice(loaded_end..u64::MAX), 1) - loaded_end;
    let shifted = |offset: u64| if offset >= loaded_end { offset.saturating_add(shift) } else { offset };

    let mut sections = elf.sections.clone();
    for section in &mut sections {
        if !is_loaded(section) {
            section.sh_offset = shifted(section.sh_offset);
        } else if has_bytes(section)
            && let Some(place) = segment.place_of(section.sh_offset, section.sh_size)
        {
            section.sh_offset = place.offset;
            section.sh_addr = place.address;
            section.sh_size = place.size;
        }
    }
    let mut header = elf.header;
    header.e_phnum += 1;
    header.e_shoff = shifted(header.e_shoff);
    output.patch(0, encode_header(header));
    let mut segments = program_headers(elf, segment);
    retire_emptied(elf, &sections, &mut segments);
    output.patch(header.e_phoff, encode(&segments));
    output.patch(header.e_shoff, encode(&sections));
    output
}

/// Clears each segment whose tables have all moved out, as one that patchelf added may. GNU strip would misalign it.
pub(super) fn retire_emptied(old: &ElfFile<'_>, sections: &[SectionHeader], segments: &mut [ProgramHeader]) {
    for segment in segments.iter_mut().filter(|segment| segment.p_type == PT_LOAD) {
        let addresses = segment.p_vaddr..segment.p_vaddr + segment.p_memsz;
        let is_inside =
            |section: &SectionHeader| is_loaded(section) && section.sh_size > 0 && addresses.contains(&section.sh_addr);
        let holds_headers = segment.p_offset == 0 || segment_extent(segment).contains(&old.header.e_phoff);
        if !holds_headers && old.sections.iter().any(is_inside) && !sections.iter().any(is_inside) {
            *segment = ProgramHeader::default();
        }
    }
}

fn program_headers(elf: &ElfFile<'_>, segment: &NewSegment) -> Vec<ProgramHeader> {
    let mut headers = elf.segments.clone();
    for header in headers.iter_mut().filter(|header| header.p_filesz > 0) {
        if header.p_type == PT_PHDR {
            header.p_filesz += PROGRAM_HEADER_SIZE;
            header.p_memsz = header.p_filesz;
        } else if ![PT_LOAD, PT_GNU_RELRO, PT_TLS].contains(&header.p_type)
            && let Some(place) = segment.place_of(header.p_offset, header.p_filesz)
        {
            header.p_offset = place.offset;
            header.p_vaddr = place.address;
            header.p_paddr = place.address;
            header.p_filesz = place.size;
            header.p_memsz = header.p_filesz;
        }
    }
    // The loader wants them in the order of their addresses.
    let after_last_load = headers.iter().rposition(|header| header.p_type == PT_LOAD).map_or(0, |last| last + 1);
    headers.insert(after_last_load, segment.header());
    headers
}
