//! Code signatures. macOS on arm64 kills a process that loads a page whose hash is wrong.
//!
//! A signature is an index of blobs, all big-endian. The one that matters is the *code directory*, which holds a hash
//! of each page before the signature. An ad hoc signature, as linkers write it, has nothing else.

use goblin::mach::load_command::SegmentCommand64;
use rayon::prelude::*;
use ring::digest::{Algorithm, Digest, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA384, digest};
use scroll::{BE, Pread};

use super::file::MachOSlice;
use crate::base::error::Result;
use crate::content::Content;
use crate::library::bytes::Parsed;

const EMBEDDED_SIGNATURE: u32 = 0xfade_0cc0;
const CODE_DIRECTORY: u32 = 0xfade_0c02;
/// The version that has the fields for the executable segment.
const DIRECTORY_VERSION: u32 = 0x2_0400;
/// Ad hoc, and linker-signed, which lets `strip` and `install_name_tool` sign it again by themselves.
const FLAGS: u32 = 0x2_0002;
const IS_AD_HOC: u32 = 0x2;
const PAGE_BITS: u8 = 12;
const HASH_SIZE: u8 = 32;
const HASH_TYPE_SHA256: u8 = 2;
/// After the index, which has one entry.
const DIRECTORY_OFFSET: u32 = 24;
const DIRECTORY_HEADER_SIZE: u32 = 88;
/// A longer index comes from damage.
const MAX_BLOBS: u32 = 64;

/// From the start of the directory. The identifier lies between its header and the hashes.
fn hashes_offset(identifier: &str) -> u32 {
    let identifier_end = DIRECTORY_OFFSET + DIRECTORY_HEADER_SIZE + identifier.len() as u32 + 1;
    identifier_end.next_multiple_of(16) - DIRECTORY_OFFSET
}

fn page_count(code_size: u64) -> u64 {
    code_size.div_ceil(1 << PAGE_BITS)
}

/// The size of what [`ad_hoc`] makes. The load commands state it, and they are among the bytes that are hashed.
pub(super) fn size(identifier: &str, code_size: u64) -> u64 {
    u64::from(DIRECTORY_OFFSET + hashes_offset(identifier)) + page_count(code_size) * u64::from(HASH_SIZE)
}

pub(super) fn ad_hoc(code: &Content, identifier: &str, text: &SegmentCommand64, is_program: bool) -> Result<Vec<u8>> {
    let total_size = size(identifier, code.len()) as u32;
    let (blob_count, directory_slot, padding, special_slots) = (1, 0, 0, 0);
    let index = [EMBEDDED_SIGNATURE, total_size, blob_count, directory_slot, DIRECTORY_OFFSET, padding];
    let directory = [
        CODE_DIRECTORY,
        total_size - DIRECTORY_OFFSET,
        DIRECTORY_VERSION,
        FLAGS,
        hashes_offset(identifier),
        DIRECTORY_HEADER_SIZE,
        special_slots,
        page_count(code.len()) as u32,
        code.len() as u32,
    ];
    let mut signature = index.map(u32::to_be_bytes).concat();
    signature.extend(directory.map(u32::to_be_bytes).concat());
    signature.extend([HASH_SIZE, HASH_TYPE_SHA256, 0, PAGE_BITS]);
    // No scatter list, no team and no 64-bit limit.
    signature.extend([0; 24]);
    signature.extend([text.fileoff, text.filesize, is_program.into()].map(u64::to_be_bytes).concat());
    signature.extend(identifier.bytes());
    signature.resize((DIRECTORY_OFFSET + hashes_offset(identifier)) as usize, 0);
    signature.extend(page_hashes(code, &SHA256, PAGE_BITS, HASH_SIZE.into())?);
    Ok(signature)
}

/// The first `length` bytes of each page's hash, one after the other.
fn page_hashes(code: &Content, algorithm: &'static Algorithm, page_bits: u8, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    code.each_chunk(|chunk| {
        let hashes: Vec<Digest> = chunk.par_chunks(1 << page_bits).map(|page| digest(algorithm, page)).collect();
        bytes.extend(hashes.iter().flat_map(|hash| hash.as_ref().iter().take(length)));
        Ok(())
    })?;
    Ok(bytes)
}

/// Whether a slice has a signature that does not match its bytes.
pub(super) fn is_stale(slice: &MachOSlice) -> Parsed<bool> {
    let Some((start, signature)) = signature_of(slice)? else { return Ok(false) };
    let Some(directory) = CodeDirectory::newest_in(&signature) else { return Ok(true) };
    let code = slice.content.slice(0..start);
    let hashes = page_hashes(&code, directory.algorithm, directory.page_bits, directory.hash_size)?;
    Ok(directory.hashes != hashes)
}

pub(super) fn is_by_publisher(slice: &MachOSlice) -> Parsed<bool> {
    let Some((_, signature)) = signature_of(slice)? else { return Ok(false) };
    Ok(CodeDirectory::newest_in(&signature).is_some_and(|directory| directory.flags & IS_AD_HOC == 0))
}

/// Its offset and its bytes.
fn signature_of(slice: &MachOSlice) -> Parsed<Option<(u64, Vec<u8>)>> {
    let Some(place) = slice.signature()? else { return Ok(None) };
    let start = u64::from(place.dataoff);
    Ok(Some((start, slice.content.read(start..start + u64::from(place.datasize))?)))
}

struct CodeDirectory<'a> {
    flags: u32,
    algorithm: &'static Algorithm,
    page_bits: u8,
    hash_size: usize,
    hashes: &'a [u8],
}

impl<'a> CodeDirectory<'a> {
    /// A signature for older systems has one with SHA-1, and then a better one. `None` if the signature is damaged.
    fn newest_in(signature: &'a [u8]) -> Option<Self> {
        let word = |offset: usize| signature.pread_with::<u32>(offset, BE).ok();
        if word(0)? != EMBEDDED_SIGNATURE {
            return None;
        }
        // After its magic, size and count, the index has a slot and an offset for each blob.
        let mut blobs = (0..word(8)?.min(MAX_BLOBS) as usize).filter_map(|index| word(16 + 8 * index));
        let offset = blobs.rfind(|offset| word(*offset as usize) == Some(CODE_DIRECTORY))?;
        Self::parse(&signature[offset as usize..])
    }

    /// The fields are those that [`ad_hoc`] writes.
    fn parse(directory: &'a [u8]) -> Option<Self> {
        let word = |offset: usize| directory.pread_with::<u32>(offset, BE).ok().map(|word| word as usize);
        let hashes_offset = word(16)?;
        let page_count = word(28)?;
        let [hash_size, hash_type, _platform, page_bits @ 12..=16] = *directory.get(36..40)? else { return None };
        let algorithm = match hash_type {
            1 => &SHA1_FOR_LEGACY_USE_ONLY,
            2 | 3 => &SHA256,
            4 => &SHA384,
            _ => return None,
        };
        let hash_size = usize::from(hash_size);
        let hashes = directory.get(hashes_offset..hashes_offset + page_count * hash_size)?;
        Some(Self { flags: word(12)? as u32, algorithm, page_bits, hash_size, hashes })
    }
}
