//! Drops the symbol table and debug info, or copies them into a file of their own.

use goblin::elf64::program_header::{PT_NOTE, ProgramHeader};
use goblin::elf64::section_header::*;

use super::file::*;
use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, encode};

const DEBUG_PREFIXES: [&str; 6] = [".debug", ".zdebug", ".gdb_index", ".stab", ".gnu_debug", ".gnu.debuglto"];

/// The library without its debug sections. What the loader reads stays where it is, and the rest is laid out anew.
pub(super) fn strip(content: &Content, debug_link: Option<Vec<u8>>) -> Parsed<Content> {
    let elf = ElfFile::parse(content)?;
    let names = &elf.section_names;
    let mut is_dropped: Vec<bool> = (0..names.len()).map(|index| is_debug_only(&elf, index, &names[index])).collect();
    if !is_dropped.contains(&true) {
        return Ok(content.clone());
    }
    // The sections' names are written anew.
    *is_dropped.get_mut(usize::from(elf.header.e_shstrndx)).ok_or(Fault::Damaged("ELF header"))? = true;

    let mut writer = SectionWriter { output: loaded_part(&elf), headers: Vec::new(), names: vec![0] };
    // Fitting adds the version tables last, and no symbol lies in those.
    let is_version_table = |section: &SectionHeader| (SHT_GNU_VERDEF..=SHT_GNU_VERSYM).contains(&section.sh_type);
    let last_loaded =
        elf.sections.iter().rposition(|section| is_loaded(section) && !is_version_table(section)).unwrap_or(0);
    let mut new_indexes = vec![0; elf.sections.len()];
    for (index, section) in elf.sections.iter().enumerate() {
        if index > 0 && !is_dropped[index] {
            new_indexes[index] = writer.headers.len() as u32;
            writer.keep(section, &names[index], content);
        } else if index <= last_loaded {
            // Dynamic symbols refer to loaded sections by index, so those keep theirs.
            writer.headers.push(SectionHeader::default());
        }
    }
    for header in &mut writer.headers {
        header.sh_link = new_indexes.get(header.sh_link as usize).copied().unwrap_or(0);
    }
    if let Some(link) = debug_link {
        let sh_name = writer.name(".gnu_debuglink");
        writer.append(
            SectionHeader { sh_name, sh_type: SHT_PROGBITS, sh_addralign: 4, ..Default::default() },
            link.into(),
        );
    }
    Ok(writer.finish(&elf))
}

/// Whether only a debugger reads the section at `index`.
fn is_debug_only(elf: &ElfFile<'_>, index: usize, name: &str) -> bool {
    let section = &elf.sections[index];
    let is_symbol_table = |section: &SectionHeader| section.sh_type == SHT_SYMTAB;
    let refers_to_symbols = elf.sections.get(section.sh_link as usize).is_some_and(is_symbol_table);
    let holds_symbol_names = section.sh_type == SHT_STRTAB
        && elf.sections.iter().any(|table| is_symbol_table(table) && table.sh_link as usize == index);
    let is_debug_info = DEBUG_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    let is_for_debugger = is_symbol_table(section) || refers_to_symbols || holds_symbol_names || is_debug_info;
    index > 0 && !is_loaded(section) && is_for_debugger
}

/// The file up to the end of its last segment. After patchelf, unloaded sections lie between segments: those are zeroed.
fn loaded_part(elf: &ElfFile<'_>) -> Content {
    let mut output = elf.content.slice(0..elf.loaded_end());
    for section in elf.sections.iter().filter(|section| has_bytes(section) && !is_loaded(section)) {
        let range = extent(section);
        let is_in_segment = elf.segments.iter().any(|segment| overlap(&segment_extent(segment), &range));
        if range.end <= output.len() && !is_in_segment {
            output.erase(range);
        }
    }
    output
}

fn alignment(section: &SectionHeader) -> u64 {
    section.sh_addralign.clamp(1, 4096)
}

/// Appends sections to a file, and then their names and headers.
struct SectionWriter {
    output: Content,
    headers: Vec<SectionHeader>,
    names: Vec<u8>,
}

impl SectionWriter {
    fn name(&mut self, name: &str) -> u32 {
        let offset = self.names.len() as u32;
        self.names.extend(name.bytes());
        self.names.push(0);
        offset
    }

    /// Keeps a section of the `old` file.
    fn keep(&mut self, section: &SectionHeader, name: &str, old: &Content) {
        let sh_offset = if is_loaded(section) {
            section.sh_offset
        } else if has_bytes(section) {
            self.output.append(old.slice(extent(section)), alignment(section))
        } else {
            self.output.len()
        };
        let sh_name = self.name(name);
        self.headers.push(SectionHeader { sh_name, sh_offset, ..*section });
    }

    fn append(&mut self, header: SectionHeader, bytes: Content) {
        let sh_size = bytes.len();
        let sh_offset = self.output.append(bytes, header.sh_addralign);
        self.headers.push(SectionHeader { sh_offset, sh_size, ..header });
    }

    fn finish(mut self, elf: &ElfFile<'_>) -> Content {
        // The table of names holds its own.
        let sh_name = self.name(".shstrtab");
        let names = SectionHeader { sh_name, sh_type: SHT_STRTAB, sh_addralign: 1, ..Default::default() };
        self.append(names, self.names.clone().into());

        let mut header = elf.header;
        header.e_shnum = self.headers.len() as u16;
        header.e_shstrndx = header.e_shnum - 1;
        header.e_shoff = self.output.append(encode(&self.headers), 8);
        self.output.patch(0, encode_header(header));
        self.output
    }
}

/// What `objcopy --only-keep-debug` makes: every section header, and only the notes and unloaded sections' bytes.
pub(super) fn debug_file(content: &Content) -> Parsed<Content> {
    let elf = ElfFile::parse(content)?;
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
    let mut segments = Vec::new();
    for segment in &elf.segments {
        segments.push(match note_section_of(&elf, segment) {
            Some(index) => ProgramHeader { p_offset: sections[index].sh_offset, ..*segment },
            None => ProgramHeader { p_offset: 0, p_filesz: 0, ..*segment },
        });
    }
    let mut header = elf.header;
    header.e_phoff = HEADER_SIZE;
    header.e_shoff = output.append(encode(&sections), 8);
    output.patch(0, [encode_header(header), encode(&segments)].concat());
    Ok(output)
}

/// The index of the one section that a note segment consists of.
fn note_section_of(elf: &ElfFile<'_>, segment: &ProgramHeader) -> Option<usize> {
    let is_it = |section: &SectionHeader| section.sh_type == SHT_NOTE && extent(section) == segment_extent(segment);
    elf.sections.iter().position(is_it).filter(|_| segment.p_type == PT_NOTE)
}
