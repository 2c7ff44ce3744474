//! Removes the DWARF sections and the symbol table that MinGW leaves in a DLL.
//!
//! Every linker puts those last, so the DLL is cut off before them and no address changes:
//!
//! ```text
//! before: headers, sections, DWARF sections, symbols, long names
//! after:  headers, sections, .gnu_debuglink if split, long names
//! ```

use goblin::pe::header::CoffHeader;
use goblin::pe::optional_header::WindowsFields64;
use goblin::pe::section_table::{IMAGE_SCN_CNT_INITIALIZED_DATA, IMAGE_SCN_MEM_DISCARDABLE, IMAGE_SCN_MEM_READ};

use super::image::{
    COFF_HEADER_SIZE, Image, SECTION_HEADER_SIZE, STANDARD_FIELDS_SIZE, Section, Table, section_headers_offset,
};
use crate::content::Content;
use crate::library::bytes::{Fault, Parsed, encode};

const DEBUG_LINK: &str = ".gnu_debuglink";
const FIX: &str = "strip it in the build, before it is signed, or set `library.symbols` to \"keep\"";

pub(super) fn strip(content: &Content, debug_link: Option<Vec<u8>>) -> Parsed<Content> {
    let image = &Image::parse(content)?;
    if image.coff.number_of_symbol_table == 0 && !image.has_dwarf() {
        return Ok(content.clone());
    }
    let kept = kept_sections(image)?;
    let mut edit = Edit::keeping(image, kept)?;
    // The link takes the place of a dropped section in the table, which has no other room.
    if let Some(link) = debug_link.filter(|_| kept.len() < image.sections.len()) {
        edit.append_debug_link(link);
    }
    Ok(edit.finish())
}

fn kept_sections<'a>(image: &'a Image<'_>) -> Parsed<&'a [Section]> {
    if image.table(Table::Signature).is_some() {
        return Err(Fault::CannotEdit("it is signed, and stripping would break the signature".to_owned(), FIX));
    }
    let is_dropped = |section: &Section| section.is_dwarf() || section.name == DEBUG_LINK;
    let kept_count = image.sections.iter().position(is_dropped).unwrap_or(image.sections.len());
    let (kept, dropped) = image.sections.split_at(kept_count);
    match dropped.iter().find(|section| !is_dropped(section)) {
        Some(late) => Err(Fault::CannotEdit(format!("its section {} comes after its debug info", late.name), FIX)),
        None => Ok(kept),
    }
}

/// A DLL whose headers are still to be brought in line with its sections.
struct Edit<'a> {
    image: &'a Image<'a>,
    content: Content,
    section_names: Vec<&'a str>,
    end_in_memory: u64,
}

impl<'a> Edit<'a> {
    fn keeping(image: &'a Image<'a>, kept: &'a [Section]) -> Parsed<Self> {
        let WindowsFields64 { section_alignment, file_alignment, .. } = image.windows;
        if !section_alignment.is_power_of_two() || !file_alignment.is_power_of_two() || file_alignment > 1 << 16 {
            return Err(Fault::Damaged("optional header"));
        }
        let end_in_file = kept.iter().map(|section| section.in_file.end).max().unwrap_or(0);
        let end_in_memory = kept.iter().map(|section| section.in_memory.end).max().unwrap_or(0);
        let mut edit = Self {
            image,
            content: image.content.slice(0..end_in_file),
            section_names: kept.iter().map(|section| section.name.as_str()).collect(),
            end_in_memory,
        };
        let dropped_headers = edit.header_offset(kept.len())..edit.header_offset(image.sections.len());
        if dropped_headers.end > end_in_file {
            return Err(Fault::Damaged("section table"));
        }
        edit.content.erase(dropped_headers);
        Ok(edit)
    }

    fn header_offset(&self, section: usize) -> u64 {
        section_headers_offset(&self.image.coff, self.image.coff_offset) + section as u64 * SECTION_HEADER_SIZE
    }

    fn image_size(&self) -> u64 {
        self.end_in_memory.next_multiple_of(self.image.windows.section_alignment.into())
    }

    fn append_debug_link(&mut self, mut link: Vec<u8>) {
        const FLAGS: u32 = IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_MEM_DISCARDABLE | IMAGE_SCN_MEM_READ;
        let file_alignment = self.image.windows.file_alignment;
        let size = link.len() as u32;
        let size_in_file = size.next_multiple_of(file_alignment);
        link.resize(size_in_file as usize, 0);
        let offset = self.content.append(link, file_alignment.into());
        let address = self.image_size();

        // The name is written later, with the other long ones. It has no relocations and no line numbers.
        let header = encode(&[0, 0, size, address as u32, size_in_file, offset as u32, 0, 0, 0, FLAGS]);
        self.content.patch(self.header_offset(self.section_names.len()), header);
        self.section_names.push(DEBUG_LINK);
        self.end_in_memory = address + u64::from(size);
    }

    /// Writes a new table for the section names of more than eight bytes. Gives its offset, or 0 if there are none.
    fn append_long_names(&mut self) -> u64 {
        const LENGTH_FIELD: usize = 4;
        let mut names = Vec::new();
        for (index, name) in self.section_names.iter().enumerate().filter(|(_, name)| name.len() > 8) {
            let mut reference = format!("/{}", LENGTH_FIELD + names.len()).into_bytes();
            reference.resize(8, 0);
            self.content.patch(self.header_offset(index), reference);
            names.extend(name.bytes().chain([0]));
        }
        if names.is_empty() {
            return 0;
        }
        let length = (LENGTH_FIELD + names.len()) as u32;
        self.content.append([encode(&[length]), names].concat(), 1)
    }

    fn finish(mut self) -> Content {
        let coff = CoffHeader {
            number_of_sections: self.section_names.len() as u16,
            // The long names follow the symbols, of which there are none.
            pointer_to_symbol_table: self.append_long_names() as u32,
            number_of_symbol_table: 0,
            ..self.image.coff
        };
        // 0 stands for no checksum, which only drivers and the system's own DLLs need.
        let windows = WindowsFields64 { size_of_image: self.image_size() as u32, check_sum: 0, ..self.image.windows };
        self.content.patch(self.image.coff_offset, encode(&[coff]));
        self.content.patch(self.image.coff_offset + COFF_HEADER_SIZE + STANDARD_FIELDS_SIZE, encode(&[windows]));
        self.content
    }
}
