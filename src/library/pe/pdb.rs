//! PDB files, which hold the debug info of MSVC's DLLs. A DLL names its PDB, and both carry the same GUID.

use std::path::Path;

use goblin::pe::debug::{IMAGE_DEBUG_TYPE_CODEVIEW, ImageDebugDirectory};

use super::image::{Image, Table};
use super::link::files_in_folder_of;
use crate::base::digest::hex;
use crate::base::error::Result;
use crate::content::Content;
use crate::format::Pdb;
use crate::library::bytes::{Fault, Parsed, read, record, records, until_nul};

type Guid = [u8; 16];

/// What a DLL says of its PDB.
pub(super) struct Reference {
    /// Without its folder.
    pub file: String,
    guid: Guid,
    /// It rises with each incremental link.
    age: u32,
}

pub(super) fn named_by(image: &Image<'_>) -> Parsed<Option<Reference>> {
    const WHAT: &str = "debug directory";
    const ENTRY_SIZE: u64 = 28;
    let Some(table) = image.table(Table::Debug) else { return Ok(None) };
    let count = (table.end - table.start) / ENTRY_SIZE;
    let entries: Vec<ImageDebugDirectory> = records(image.content, image.offset_of(table.start, WHAT)?, count, WHAT)?;
    let Some(entry) = entries.iter().find(|entry| entry.data_type == IMAGE_DEBUG_TYPE_CODEVIEW) else {
        return Ok(None);
    };
    let record = read(image.content, entry.pointer_to_raw_data.into(), entry.size_of_data.into(), WHAT)?;
    Ok(Reference::parse(&record))
}

impl Reference {
    /// MinGW writes such a record for its build id too, and leaves the path empty.
    fn parse(record: &[u8]) -> Option<Self> {
        let (guid, rest) = record.strip_prefix(b"RSDS")?.split_first_chunk()?;
        let (age, path) = rest.split_first_chunk()?;
        let path = until_nul(path);
        let file = path.rsplit(['/', '\\']).next().filter(|file| !["", ".", ".."].contains(file))?;
        Some(Self { file: file.to_owned(), guid: *guid, age: u32::from_le_bytes(*age) })
    }

    pub(super) fn record(self) -> Pdb {
        // A GUID starts with three little-endian numbers.
        let mut shown = self.guid;
        shown[..4].reverse();
        shown[4..6].reverse();
        shown[6..8].reverse();
        Pdb { file: self.file, id: format!("{}{:X}", hex(&shown).to_uppercase(), self.age) }
    }

    /// The PDB of this very build, under whatever name it lies beside the DLL.
    pub(super) fn find_beside(&self, dll: &Path) -> Result<Option<Content>> {
        for path in files_in_folder_of(dll) {
            if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdb")) {
                continue;
            }
            let content = Content::open(&path)?;
            if guid_of(&content).is_ok_and(|guid| guid == self.guid) {
                return Ok(Some(content));
            }
            log::debug!("{} is not the PDB of {}", path.display(), dll.display());
        }
        Ok(None)
    }
}

/// A PDB is a small file system of numbered streams, and stream 1 starts with the GUID:
///
/// ```text
/// header ─▶ the list of the directory's blocks ─▶ directory: stream count, each one's size, each one's blocks
/// ```
pub(super) fn guid_of(pdb: &Content) -> Parsed<Guid> {
    const WHAT: &str = "PDB";
    const MAGIC: &[u8] = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0";
    const ABSENT_STREAM: u64 = u32::MAX as u64;
    const GUID_IN_STREAM: u64 = 12;
    let number_at = |offset| record::<u32>(pdb, offset, WHAT).map(u64::from);
    let block_size = number_at(32)?;
    if read(pdb, 0, MAGIC.len() as u64, WHAT)? != MAGIC || !(512..=1 << 16).contains(&block_size) {
        return Err(Fault::Damaged(WHAT));
    }
    let directory_blocks = number_at(52)? * block_size;
    let directory_entry = |index: u64| {
        let offset = index * 4;
        let block = number_at(directory_blocks + offset / block_size * 4)?;
        number_at(block * block_size + offset % block_size)
    };

    let stream_count = directory_entry(0)?;
    let blocks_of_stream_0 = match directory_entry(1)? {
        ABSENT_STREAM => 0,
        size => size.div_ceil(block_size),
    };
    let first_block_of_stream_1 = directory_entry(1 + stream_count + blocks_of_stream_0)?;
    record::<u128>(pdb, first_block_of_stream_1 * block_size + GUID_IN_STREAM, WHAT).map(u128::to_le_bytes)
}
