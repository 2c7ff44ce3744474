//! Writes a zip file in one pass, from the same deflated blocks that a tar.gz is made of.
//!
//! The `zip` crate compresses each file itself, on one core, so it could use neither the workers nor the cache.
//!
//! ```text
//! for each entry: local header, data, and for a deflated file a descriptor with its checksum and sizes
//! then:           a central header for each entry, and the end records
//! ```

mod records;

use self::records::{Data, Method, ZipHeader};
use super::block::{Block, BlockPart};
use super::compressor::Codec;
use super::entries::ArchiveEntry;
use super::gzip::{END_OF_STREAM, RunningChecksum};
use super::output::Output;
use super::workers::CompressedBlocks;
use crate::base::error::Result;
use crate::content::Item;

/// Each file has blocks of its own. Without this bound, every small header would be a file in the cache.
pub(super) const SMALLEST_CACHED_BLOCK: u64 = 256 << 10;

/// The contents of all files, in order.
pub(super) fn blocks(entries: &[ArchiveEntry<'_>]) -> Vec<Block> {
    entries.iter().flat_map(deflated_parts).map(Block::from).collect()
}

fn deflated_parts(entry: &ArchiveEntry<'_>) -> Vec<BlockPart> {
    if entry.size() == 0 { Vec::new() } else { BlockPart::all_of(entry.item, Codec::Deflate.block_size()) }
}

/// `compressed` gives what [`blocks`] made of the same entries.
pub(super) fn write(
    entries: &[ArchiveEntry<'_>],
    compressed: &mut CompressedBlocks<'_>,
    output: &mut Output,
) -> Result<()> {
    let mut directory = Vec::new();
    for entry in entries {
        let offset = output.position();
        let parts = deflated_parts(entry);
        let header = ZipHeader::of(entry, if parts.is_empty() { Method::Stored } else { Method::Deflated });
        let data = match header.method {
            Method::Stored => write_stored(&header, entry.item, output)?,
            Method::Deflated => write_deflated(&header, &parts, compressed, output)?,
        };
        directory.extend(header.central(data, offset));
    }
    let end = records::end(entries.len() as u64, output.position(), directory.len() as u64);
    output.write(&directory)?;
    output.write(&end)
}

/// A folder, an empty file, or a symlink, whose data is its target.
fn write_stored(header: &ZipHeader<'_>, item: &Item, output: &mut Output) -> Result<Data> {
    let bytes = match item {
        Item::Symlink(target) => target.as_bytes(),
        _ => &[],
    };
    let size = bytes.len() as u64;
    let data = Data { crc: crc32fast::hash(bytes), compressed_size: size, size };
    output.write(&header.local(data))?;
    output.write(bytes)?;
    Ok(data)
}

fn write_deflated(
    header: &ZipHeader<'_>,
    parts: &[BlockPart],
    compressed: &mut CompressedBlocks<'_>,
    output: &mut Output,
) -> Result<Data> {
    output.write(&header.local(Data::IN_DESCRIPTOR))?;
    let start = output.position();
    let mut checksum = RunningChecksum::default();
    for part in parts {
        let deflated = compressed.take_next()?;
        output.write(checksum.add(&deflated, part.len()))?;
    }
    output.write(&END_OF_STREAM)?;

    let size = parts.iter().map(BlockPart::len).sum();
    let data = Data { crc: checksum.crc(), compressed_size: output.position() - start, size };
    output.write(&header.descriptor(data))?;
    Ok(data)
}
