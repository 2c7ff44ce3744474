//! An object that has a program import from each DLL of `library.link-also`.
//!
//! Windows loads only the DLLs that a program imports something from, which would lose one that only registers itself.
//! No flag has every linker keep an import. But each keeps what an object's plain data refers to.

use std::collections::BTreeSet;

use goblin::pe::header::COFF_MACHINE_ARM64;
use goblin::pe::relocation::{IMAGE_REL_AMD64_ADDR32NB, IMAGE_REL_ARM64_ADDR32NB};
use goblin::pe::section_table::{IMAGE_SCN_ALIGN_4BYTES, IMAGE_SCN_CNT_INITIALIZED_DATA, IMAGE_SCN_MEM_READ};
use goblin::pe::symbol::IMAGE_SYM_CLASS_EXTERNAL;

use super::{Dll, linkable_name};

const HEADERS_SIZE: u32 = 20 + 40;
const RELOCATION_SIZE: u32 = 10;

/// A symbol of `import_library` that only `dll` can supply. There is none if it exports nothing.
pub(super) fn import_of(dll: &Dll<'_>, import_library: &[u8], all: &[Dll<'_>]) -> Option<String> {
    let others = all.iter().filter(|other| other.file != dll.file).flat_map(|other| &other.exports);
    let of_others: BTreeSet<&str> = others.filter_map(linkable_name).collect();
    let own = dll.exports.iter().filter_map(linkable_name).filter(|name| !of_others.contains(name));
    // The build's own import library lacks the exports that are marked PRIVATE.
    let is_listed = |symbol: &String| memchr::memmem::find(import_library, format!("{symbol}\0").as_bytes()).is_some();
    own.map(|name| format!("__imp_{name}")).find(is_listed)
}

/// Its one section has an address for each of `symbols`.
pub(super) fn object(machine: u16, symbols: &[String]) -> Vec<u8> {
    let count = symbols.len() as u32;
    let relocations_at = HEADERS_SIZE + 4 * count;
    let symbols_at = relocations_at + RELOCATION_SIZE * count;
    let words = |words: &[u32]| -> Vec<u8> { words.iter().flat_map(|word| word.to_le_bytes()).collect() };

    // The file's header: the machine, one section, no time, the symbols, and no optional header or flags.
    let mut object = [machine, 1].map(u16::to_le_bytes).concat();
    object.extend(words(&[0, symbols_at, count, 0]));
    // The section's: no address, its size, where its data and relocations are, no line numbers, and its flags.
    let flags = IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_MEM_READ | IMAGE_SCN_ALIGN_4BYTES;
    object.extend(b".rdata\0\0");
    object.extend(words(&[0, 0, 4 * count, HEADERS_SIZE, relocations_at, 0, count, flags]));
    object.resize(relocations_at as usize, 0);

    let kind = if machine == COFF_MACHINE_ARM64 { IMAGE_REL_ARM64_ADDR32NB } else { IMAGE_REL_AMD64_ADDR32NB };
    for index in 0..count {
        object.extend(words(&[4 * index, index]));
        object.extend(kind.to_le_bytes());
    }
    // The offsets of names count the table's own length, which stands first.
    let mut names = Vec::new();
    for symbol in symbols {
        // Its name, and no value, section or type.
        object.extend(words(&[0, 4 + names.len() as u32, 0, 0]));
        object.extend([IMAGE_SYM_CLASS_EXTERNAL, 0]);
        names.extend(symbol.bytes().chain([0]));
    }
    [object, words(&[4 + names.len() as u32]), names].concat()
}
