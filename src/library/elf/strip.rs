//! Drops the symbol table and debug info, or copies them into a file of their own.

use goblin::elf64::program_header::PT_NOTE;
use goblin::elf64::section_header::*;

use super::{
    Elf, HEADER_SIZE, PROGRAM_HEADER_SIZE, encode_header, extent, has_bytes, is_loaded, overlap, segment_extent,
};
use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, encode};

const DEBUG_PREFIXES: [&str; 6] = [".debug", ".zdebug", ".gdb_index", ".stab", ".gnu_debug", ".gnu.debuglto"];

fn alignment(section: &SectionHeader) -> u64 {
    section.sh_addralign.clamp(1, 4096)
}

/// Which sections only a debugger reads.
fn debug_only(elf: &Elf<'_>, names: &[String]) -> Vec<bool> {
    let links_to = |index: usize| {
        elf.sections.iter().any(|section| section.sh_type == SHT_SYMTAB && section.sh_link as usize == index)
    };
    let is_symbols = |index: u32| elf.sections.get(index as usize).is_some_and(|section| section.sh_type == SHT_SYMTAB);
    let is_debug = |index: usize, section: &SectionHeader| {
        section.sh_type == SHT_SYMTAB
            || is_symbols(section.sh_link)
            || (section.sh_type == SHT_STRTAB && links_to(index))
            || DEBUG_PREFIXES.iter().any(|prefix| names[index].starts_with(prefix))
    };
    elf.sections
        .iter()
        .enumerate()
        .map(|(index, section)| index > 0 && !is_loaded(section) && is_debug(index, section))
        .collect()
}

/// The library without its debug sections. `debug` is the name and content of the file that gdb should look for.
pub(in crate::library) fn strip(content: &Content, debug: Option<(&str, &Content)>) -> Parsed<Content> {
    let elf = Elf::parse(content)?;
    let names = elf.section_names()?;
    let mut dropped = debug_only(&elf, &names);
    if !dropped.contains(&true) {
        return Ok(content.clone());
    }
    // The names are written anew.
    *dropped.get_mut(usize::from(elf.header.e_shstrndx)).ok_or(Fault::Damaged("ELF header"))? = true;

    let mut output = content.slice(0..elf.loaded_end());
    let last_loaded = elf.sections.iter().rposition(is_loaded).unwrap_or(0);
    let (mut sections, mut new_index, mut name_table) = (Vec::new(), Vec::new(), vec![0]);
    let mut named = |section: SectionHeader, name: &str| {
        let sh_name = name_table.len() as u32;
        name_table.extend(name.bytes().chain([0]));
        SectionHeader { sh_name, ..section }
    };
    for (index, section) in elf.sections.iter().enumerate() {
        new_index.push(if dropped[index] { 0 } else { sections.len() as u32 });
        let old = extent(section);
        let is_unloaded = has_bytes(section) && !is_loaded(section);
        // After patchelf, unloaded sections lie between segments.
        if is_unloaded
            && old.end <= elf.loaded_end()
            && !elf.segments.iter().any(|segment| overlap(&segment_extent(segment), &old))
        {
            output.erase(old.clone());
        }
        if !dropped[index] && index > 0 {
            let sh_offset = if is_loaded(section) {
                section.sh_offset
            } else if is_unloaded {
                output.append(content.slice(old), alignment(section))
            } else {
                output.len()
            };
            sections.push(named(SectionHeader { sh_offset, ..*section }, &names[index]));
        } else if index <= last_loaded {
            // Dynamic symbols refer to loaded sections by index, so those keep theirs.
            sections.push(SectionHeader::default());
        }
    }
    for section in &mut sections {
        section.sh_link = new_index.get(section.sh_link as usize).copied().unwrap_or(0);
    }
    if let Some((name, debug)) = debug {
        let mut crc = crc32fast::Hasher::new();
        debug.each_chunk(|chunk| {
            crc.update(chunk);
            Ok(())
        })?;
        let mut link = Content::from([name.as_bytes(), &[0]].concat());
        link.append(crc.finalize().to_le_bytes().to_vec(), 4);
        let section = SectionHeader {
            sh_type: SHT_PROGBITS,
            sh_size: link.len(),
            sh_addralign: 4,
            sh_offset: output.append(link, 4),
            ..SectionHeader::default()
        };
        sections.push(named(section, ".gnu_debuglink"));
    }
    let section =
        named(SectionHeader { sh_type: SHT_STRTAB, sh_addralign: 1, ..SectionHeader::default() }, ".shstrtab");
    sections.push(SectionHeader {
        sh_size: name_table.len() as u64,
        sh_offset: output.append(name_table, 1),
        ..section
    });

    let mut header = elf.header;
    (header.e_shnum, header.e_shstrndx) = (sections.len() as u16, sections.len() as u16 - 1);
    header.e_shoff = output.append(encode(&sections), 8);
    output.patch(0, encode_header(header));
    Ok(output)
}

/// What `objcopy --only-keep-debug` makes: every section header, and only the notes and unloaded sections' bytes.
pub(in crate::library) fn debug_file(content: &Content) -> Parsed<Content> {
    let elf = Elf::parse(content)?;
    let mut output = Content::zeros(HEADER_SIZE + elf.segments.len() as u64 * PROGRAM_HEADER_SIZE);
    let mut sections = elf.sections.clone();
    for section in sections.iter_mut().skip(1) {
        if has_bytes(section) && (!is_loaded(section) || section.sh_type == SHT_NOTE) {
            section.sh_offset = output.append(content.slice(extent(section)), alignment(section));
        } else {
            section.sh_offset = output.len();
            if is_loaded(section) {
                section.sh_type = SHT_NOBITS;
            }
        }
    }
    let mut segments = elf.segments.clone();
    for segment in &mut segments {
        let note = elf.sections.iter().position(|section| {
            segment.p_type == PT_NOTE && section.sh_type == SHT_NOTE && extent(section) == segment_extent(segment)
        });
        (segment.p_offset, segment.p_filesz) = note.map_or((0, 0), |note| (sections[note].sh_offset, segment.p_filesz));
    }
    let mut header = elf.header;
    (header.e_phoff, header.e_shoff) = (HEADER_SIZE, output.append(encode(&sections), 8));
    output.patch(0, [encode_header(header), encode(&segments)].concat());
    Ok(output)
}
