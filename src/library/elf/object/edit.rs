//! Writes an object again with other names. Every section and symbol keeps its index, so code and relocations stay.

use std::collections::BTreeMap;

use goblin::elf64::section_header::*;
use goblin::elf64::sym::*;
use rustc_hash::FxHashMap;

use super::{ElfObject, is_defined, is_global};
use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, add_string, encode};
use crate::library::elf::file::{HEADER_SIZE, encode_header, extent, has_bytes, is_loaded};
use crate::library::objects::{NewName, ObjectEdits};

/// The compilers' own forms of the code, beside the machine's. A linker that took these would not see the new names.
const BITCODE_SECTIONS: [&str; 5] = [".gnu.lto_", ".gnu.debuglto_", ".llvm.lto", ".llvmbc", ".llvmcmd"];
const DEBUG_SECTIONS: [&str; 2] = [".debug_", ".zdebug_"];
const SHF_GNU_RETAIN: u64 = 1 << 21;
/// No table needs more, and the rest is copied to its place by the linker.
const FILE_ALIGNMENT: u64 = 8;

pub(super) fn edit(object: &ElfObject, edits: &ObjectEdits<'_>) -> Parsed<Content> {
    if object.table_index == 0 {
        return Err(Fault::Damaged("symbol table"));
    }
    let mut sections = object.sections.clone();
    let mut section_names = object.section_names.clone();
    for section in &mut sections {
        if let Some(name) = object.linker_set_of(section).and_then(|name| (edits.linker_set)(&name)) {
            section.sh_name = add_string(&mut section_names, &name);
            // GNU ld keeps a set that is read, and lld, which Rust uses, only if it is told to.
            if section.sh_flags & u64::from(SHF_LINK_ORDER) == 0 {
                section.sh_flags |= SHF_GNU_RETAIN;
            }
        }
    }
    empty_unwanted(object, edits, &mut sections, &mut section_names);

    // Clang keeps both kinds of name in one table.
    let strings_index = sections[object.table_index].sh_link as usize;
    let is_shared = strings_index == object.names_index;
    let mut strings = if is_shared { std::mem::take(&mut section_names) } else { vec![0] };
    let mut symbols = object.symbols.clone();
    let new_names = new_names(object, edits, &mut sections)?;
    for (index, symbol) in symbols.iter_mut().enumerate() {
        match new_names.get(&index) {
            Some(NewName { name, is_private }) => {
                symbol.st_name = add_string(&mut strings, name);
                // gold gives an undefined weak symbol an address if it is hidden.
                if *is_private && is_global(symbol) && is_defined(symbol) {
                    symbol.st_other = symbol.st_other & !3 | STV_HIDDEN;
                }
            }
            None if is_shared || symbol.st_name == 0 => {}
            None => symbol.st_name = add_string(&mut strings, &object.name_of(symbol)),
        }
        if object.home_of(index).and_then(|home| sections.get(home as usize)).is_some_and(|home| home.sh_size == 0) {
            (symbol.st_value, symbol.st_size) = (0, 0);
        }
    }

    // A linker takes an archive's member for any undefined symbol, even one that no relocation uses.
    let mut global = |name: &str, section: u32| Sym {
        st_name: add_string(&mut strings, name),
        st_info: STB_GLOBAL << 4,
        st_other: STV_HIDDEN,
        st_shndx: section as u16,
        ..Sym::default()
    };
    symbols.extend(edits.mark.map(|mark| global(mark, SHN_ABS)));
    symbols.extend(edits.pulls.iter().map(|mark| global(mark, SHN_UNDEF)));

    let mut replaced = BTreeMap::from([(object.names_index, section_names), (object.table_index, encode(&symbols))]);
    replaced.insert(strings_index, strings);
    if let Some(index) = sections.iter().position(|section| section.sh_type == SHT_SYMTAB_SHNDX) {
        let mut wide_indexes = object.wide_indexes.clone();
        wide_indexes.resize(symbols.len(), 0);
        replaced.insert(index, encode(&wide_indexes));
    }
    Ok(lay_out(object, sections, replaced))
}

/// Such a section stays, so that the indexes do, but it is empty and no linker knows its name or takes it.
fn empty_unwanted(object: &ElfObject, edits: &ObjectEdits<'_>, sections: &mut [SectionHeader], names: &mut Vec<u8>) {
    let is_unwanted = |section: &SectionHeader| {
        let name = object.name_of_section(section);
        let debug_sections = DEBUG_SECTIONS.iter().filter(|_| edits.strips_debug_info && !is_loaded(section));
        BITCODE_SECTIONS.iter().chain(debug_sections).any(|start| name.starts_with(start))
    };
    let unwanted: Vec<bool> = object.sections.iter().map(is_unwanted).collect();
    if !unwanted.contains(&true) {
        return;
    }
    let sh_name = add_string(names, ".dropped");
    for (section, is_unwanted) in sections.iter_mut().zip(&unwanted) {
        if *is_unwanted {
            let sh_flags = section.sh_flags & u64::from(SHF_GROUP) | u64::from(SHF_EXCLUDE);
            *section = SectionHeader { sh_name, sh_type: SHT_PROGBITS, sh_flags, ..SectionHeader::default() };
        } else if section.sh_type == SHT_RELA && unwanted.get(section.sh_info as usize) == Some(&true) {
            (section.sh_name, section.sh_size) = (sh_name, 0);
        }
    }
}

/// By the symbol's index. A linker keeps one group of each name, so that of private symbols must be private too.
fn new_names(
    object: &ElfObject,
    edits: &ObjectEdits<'_>,
    sections: &mut [SectionHeader],
) -> Parsed<FxHashMap<usize, NewName>> {
    let renamed = |(index, symbol)| Some((index, (edits.symbol)(&object.name_of(symbol))?));
    let mut names: FxHashMap<usize, NewName> = object.globals().filter_map(renamed).collect();
    let private = object.globals().filter(|(index, _)| names.get(index).is_some_and(|name| name.is_private));
    let private_in: FxHashMap<u32, usize> =
        private.filter_map(|(index, _)| Some((object.home_of(index)?, index))).collect();
    for group in object.groups()? {
        let Some(private) = group.members.iter().find_map(|member| private_in.get(member)) else { continue };
        let index = sections[group.index].sh_info as usize;
        let signature = object.symbols.get(index).ok_or(Fault::Damaged("section group"))?;
        if !is_global(signature) && st_type(signature.st_info) != STT_SECTION {
            // Such as the C5 that stands for the constructors C1 and C2.
            let name = format!("{}{}", object.name_of(signature), edits.suffix);
            names.insert(index, NewName { name, is_private: true });
        } else if !names.get(&index).is_some_and(|name| name.is_private) {
            sections[group.index].sh_info = *private as u32;
        }
    }
    Ok(names)
}

fn lay_out(object: &ElfObject, mut sections: Vec<SectionHeader>, mut replaced: BTreeMap<usize, Vec<u8>>) -> Content {
    let mut content = Content::zeros(HEADER_SIZE);
    for (index, section) in sections.iter_mut().enumerate().skip(1) {
        let bytes = match replaced.remove(&index) {
            Some(bytes) => {
                section.sh_size = bytes.len() as u64;
                bytes.into()
            }
            None if has_bytes(section) => object.content.slice(extent(section)),
            None => Content::default(),
        };
        section.sh_offset = content.append(bytes, section.sh_addralign.min(FILE_ALIGNMENT));
    }
    let mut header = object.header;
    header.e_shoff = content.append(encode(&sections), FILE_ALIGNMENT);
    content.patch(0, encode_header(header));
    content
}
