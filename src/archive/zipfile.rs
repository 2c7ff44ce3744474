//! Writes a zip file in one pass, from the same deflated blocks that a tar.gz is made of.
//!
//! The `zip` crate writes every record. It would also compress each file, but on one core and without the cache. So
//! the blocks go past its compressor, which is given nothing, and so adds only the empty block that ends their stream.

use std::io::{self, Write};

use zip::write::{FullFileOptions, StreamWriter};
use zip::{CompressionMethod, System, ZipWriter};

use super::block::{Block, BlockPart};
use super::compressor::DEFLATE_BLOCK_SIZE;
use super::entries::ArchiveEntry;
use super::gzip::RunningChecksum;
use super::output::Output;
use super::workers::CompressedBlocks;
use crate::content::Item;

/// A header must choose Zip64 before the compressed size is known, and deflate can grow a file a little.
const ZIP64_FROM_SIZE: u64 = 0xf000_0000;
/// 1980-01-01, the first day that a zip's own time field can hold.
const DOS_EPOCH: u64 = 315_532_800;

type ZipStream<'a> = ZipWriter<StreamWriter<&'a mut Output>>;

/// The contents of all files, in order.
pub(super) fn blocks(entries: &[ArchiveEntry<'_>]) -> Vec<Block> {
    entries.iter().flat_map(deflated_parts).map(Block::from).collect()
}

fn deflated_parts(entry: &ArchiveEntry<'_>) -> Vec<BlockPart> {
    if entry.size() == 0 { Vec::new() } else { BlockPart::all_of(entry.item, DEFLATE_BLOCK_SIZE) }
}

/// `compressed` gives what [`blocks`] made of the same entries.
pub(super) fn write(
    entries: &[ArchiveEntry<'_>],
    compressed: &CompressedBlocks<'_>,
    output: &mut Output,
) -> io::Result<()> {
    let mut zip = ZipWriter::new_stream(output);
    for entry in entries {
        let options = options_of(entry)?;
        match entry.item {
            Item::Folder => zip.add_directory(&entry.path, options)?,
            Item::Symlink(target) => zip.add_symlink(&entry.path, target, options)?,
            Item::Copy { .. } | Item::Text(_) | Item::Binary { .. } => {
                zip.start_file(&entry.path, options)?;
                write_deflated(&mut zip, entry, compressed)?;
            }
        }
    }
    Ok(zip.finish().map(drop)?)
}

/// Nothing is left to the crate's defaults that would show the host or its clock.
fn options_of(entry: &ArchiveEntry<'_>) -> io::Result<FullFileOptions<'static, 'static>> {
    // A zip's clock ticks every two seconds, and times that differ must still differ.
    let seconds = entry.time.max(DOS_EPOCH) + 2 * entry.extra_seconds();
    let utc = time::OffsetDateTime::from_unix_timestamp(seconds as i64).map_err(io::Error::other)?;
    let dos_time = time::PrimitiveDateTime::new(utc.date(), utc.time()).try_into().map_err(io::Error::other)?;
    let options = FullFileOptions::default()
        // Readers take permissions and symlinks only from an archive that says it was made on Unix.
        .system(System::Unix)
        .unix_permissions(entry.permissions())
        .compression_method(CompressionMethod::Deflated)
        .large_file(entry.size() >= ZIP64_FROM_SIZE)
        .last_modified_time(dos_time);
    // The time once more, since the zip's own has no zone.
    Ok(options.with_extended_timestamp(seconds.try_into().ok(), None, None)?)
}

#[allow(unsafe_code)]
fn write_deflated(
    zip: &mut ZipStream<'_>,
    entry: &ArchiveEntry<'_>,
    compressed: &CompressedBlocks<'_>,
) -> io::Result<()> {
    let mut checksum = RunningChecksum::default();
    // SAFETY: both calls can harm only the archive, and not memory. The blocks are a deflate stream that is left open
    // on a whole byte, and the size and the checksum are those of what they inflate to.
    let file = unsafe { zip.get_mut() }.expect("a file has been started");
    for part in deflated_parts(entry) {
        file.write_all(checksum.add(&compressed.take_next()?, part.len()))?;
    }
    // SAFETY: as above.
    Ok(unsafe { zip.set_file_metadata(entry.size(), checksum.crc()) }?)
}
