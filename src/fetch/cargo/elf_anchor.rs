//! Writes a static library that has the linker keep a stub, even if the program uses none of its symbols.
//!
//! rustc links with `--as-needed`, which drops a library that only registers itself, and no `-sys` crate can turn
//! that off. So the stub exports a marker, and the anchor's one section refers to it. The real library has no such
//! symbol, and the program must not import it. Therefore the marker is `__start_<that section>`: a linker first finds it
//! in the stub, which it then counts as needed, and in the end defines it itself.

use super::elf_stub::{
    HEADER_SIZE, SECTION_SIZE, SECTIONS_OFFSET_AT, SEGMENT_COUNT_AT, SYMBOL_SIZE, SectionHeader, append_aligned,
    global_symbol, overwrite,
};

const ET_REL: u16 = 1;
const SHN_UNDEF: u16 = 0;
const SHT_PROGBITS: u32 = 1;
const SHT_SYMTAB: u32 = 2;
const SHT_STRTAB: u32 = 3;
const SHT_RELA: u32 = 4;
const SHF_ALLOC: u64 = 2;
/// lld heeds no reference from a section that `--gc-sections` removes.
const SHF_GNU_RETAIN: u64 = 0x20_0000;
const ELFOSABI_GNU: u8 = 3;

/// The indexes of the object's sections.
const ANCHOR: u32 = 1;
const SYMBOLS: u32 = 2;
const STRINGS: u32 = 3;

pub(super) fn marker(section: &str) -> String {
    format!("__start_{section}")
}

/// `section` must be a C identifier. The object is for the machine of `stub`.
pub(super) fn write(stub: &[u8], section: &str) -> Vec<u8> {
    let object = object(stub, section);
    // It is linked whole, so it needs no index.
    let header = format!("!<arch>\n{:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", "anchor.o/", 0, 0, 0, 644, object.len());
    [header.as_bytes(), &object].concat()
}

fn object(stub: &[u8], section: &str) -> Vec<u8> {
    let mut strings = vec![0];
    let names = [&marker(section), section, ".symtab", ".strtab", &format!(".rela{section}"), ".note.GNU-stack"];
    let [marker, anchor, symtab, strtab, rela, stack_note] = names.map(|name| {
        let start = strings.len() as u32;
        strings.extend(name.bytes().chain([0]));
        start
    });
    let symbols = [vec![0; SYMBOL_SIZE], global_symbol(marker, SHN_UNDEF)].concat();
    // An offset, symbol 1 with type 0, and an addend. On every machine, that type changes no byte.
    let relocation = [0, 1u64 << 32, 0].map(u64::to_le_bytes).concat();

    let mut object = stub[..HEADER_SIZE].to_vec();
    let named = |name, kind| SectionHeader { name, kind, alignment: 1, ..SectionHeader::default() };
    let table =
        |name, kind, link, info| SectionHeader { link, info, alignment: 8, entry_size: 24, ..named(name, kind) };
    let sections = [
        SectionHeader::default(),
        SectionHeader { flags: SHF_ALLOC | SHF_GNU_RETAIN, ..named(anchor, SHT_PROGBITS) }.append(&[0; 8], &mut object),
        table(symtab, SHT_SYMTAB, STRINGS, 1).append(&symbols, &mut object),
        named(strtab, SHT_STRTAB).append(&strings, &mut object),
        table(rela, SHT_RELA, SYMBOLS, ANCHOR).append(&relocation, &mut object),
        // Without it, the program's stack would be executable.
        named(stack_note, SHT_PROGBITS).append(&[], &mut object),
    ];
    let sections_offset = append_aligned(&sections.map(SectionHeader::to_bytes).concat(), &mut object);

    const OS_ABI_AT: usize = 7;
    const TYPE_AT: usize = 16;
    const ENTRY_AND_SEGMENTS_AT: usize = 24;
    overwrite(&mut object, OS_ABI_AT, &[ELFOSABI_GNU, 0]);
    overwrite(&mut object, TYPE_AT, &ET_REL.to_le_bytes());
    overwrite(&mut object, ENTRY_AND_SEGMENTS_AT, &[0; 16]);
    overwrite(&mut object, SECTIONS_OFFSET_AT, &sections_offset.to_le_bytes());
    let counts = [0, SECTION_SIZE as u16, sections.len() as u16, STRINGS as u16];
    overwrite(&mut object, SEGMENT_COUNT_AT, counts.map(u16::to_le_bytes).as_flattened());
    object
}
