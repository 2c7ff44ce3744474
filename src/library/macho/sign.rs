//! An ad hoc code signature, as linkers write it: one code directory with a SHA-256 of each page.
//! macOS on arm64 kills a process that loads a page whose hash is wrong.

use goblin::mach::load_command::SegmentCommand64;
use rayon::prelude::*;
use ring::digest::{Digest, SHA256, digest};

use crate::base::error::Result;
use crate::content::Content;

const EMBEDDED_SIGNATURE: u32 = 0xfade_0cc0;
const CODE_DIRECTORY: u32 = 0xfade_0c02;
/// The version that has the fields for the executable segment.
const DIRECTORY_VERSION: u32 = 0x2_0400;
/// Ad hoc, and linker-signed, which lets `strip` and `install_name_tool` sign it again by themselves.
const FLAGS: u32 = 0x2_0002;
const PAGE_BITS: u8 = 12;
const HASH_SIZE: u8 = 32;
const HASH_TYPE_SHA256: u8 = 2;
/// After the super blob's header and its one index entry.
const DIRECTORY_AT: u32 = 24;
const DIRECTORY_HEADER_SIZE: u32 = 88;

/// From the start of the directory.
fn hashes_at(identifier: &str) -> u32 {
    (DIRECTORY_AT + DIRECTORY_HEADER_SIZE + identifier.len() as u32 + 1).next_multiple_of(16) - DIRECTORY_AT
}

pub(super) fn size(identifier: &str, code_size: u64) -> u64 {
    u64::from(DIRECTORY_AT + hashes_at(identifier)) + code_size.div_ceil(1 << PAGE_BITS) * u64::from(HASH_SIZE)
}

pub(super) fn ad_hoc(code: &Content, identifier: &str, text: &SegmentCommand64) -> Result<Vec<u8>> {
    let (total, pages) = (size(identifier, code.len()) as u32, code.len().div_ceil(1 << PAGE_BITS) as u32);
    let mut blob = [EMBEDDED_SIGNATURE, total, 1, 0, DIRECTORY_AT, 0].map(u32::to_be_bytes).concat();
    let special_slots = 0;
    let directory = [
        CODE_DIRECTORY,
        total - DIRECTORY_AT,
        DIRECTORY_VERSION,
        FLAGS,
        hashes_at(identifier),
        DIRECTORY_HEADER_SIZE,
        special_slots,
        pages,
        code.len() as u32,
    ];
    blob.extend(directory.map(u32::to_be_bytes).concat());
    blob.extend([HASH_SIZE, HASH_TYPE_SHA256, 0, PAGE_BITS]);
    // No scatter list, no team and no 64-bit limit.
    blob.extend([0; 24]);
    blob.extend([text.fileoff, text.filesize, 0].map(u64::to_be_bytes).concat());
    blob.extend(identifier.bytes());
    blob.resize((DIRECTORY_AT + hashes_at(identifier)) as usize, 0);
    code.each_chunk(|chunk| {
        let hashes: Vec<Digest> = chunk.par_chunks(1 << PAGE_BITS).map(|page| digest(&SHA256, page)).collect();
        hashes.iter().for_each(|hash| blob.extend(hash.as_ref()));
        Ok(())
    })?;
    Ok(blob)
}
