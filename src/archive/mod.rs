//! Writes an SDK's items as an archive, and opens one again.
//!
//! `plan` decides what an SDK holds. This folder turns that into bytes that are the same on every host, using every
//! core and little memory:
//!
//! ```text
//! items ─ entries ─ tarball or zipfile ─ blocks ─ compressor, on all cores ─ output
//! ```
//!
//! A block is compressed apart from all others, so it can come from the cache when only another part of the SDK changed.
//! [`open`] goes the other way, for the check and for `verify`, `inspect` and `diff`.

mod block;
mod compressor;
mod entries;
mod gzip;
pub(crate) mod open;
mod output;
mod tarball;
mod workers;
mod zipfile;

use std::path::Path;

use self::block::Block;
use self::compressor::{Codec, Compressor};
use self::entries::ArchiveEntry;
pub(crate) use self::entries::entry_time;
use self::output::Output;
use self::workers::CompressedBlocks;
use crate::base::error::Result;
use crate::base::progress::Progress;
use crate::base::text::count;
use crate::content::Items;
use crate::format::Compression;
use crate::store::cache::WorkCache;

/// What all the archives of one pack share.
pub(crate) struct Writer<'a> {
    /// The name of the archive's one top folder.
    pub top: &'a str,
    /// From [`entry_time`].
    pub time: u64,
    pub cache: &'a WorkCache,
    pub progress: &'a dyn Progress,
}

impl Writer<'_> {
    /// Gives the SHA-256 and the size of what it wrote.
    pub(crate) fn write(&self, items: &Items, compression: Compression, path: &Path) -> Result<(String, u64)> {
        let entries = entries::in_order(self.top, items, self.time);
        let mut output = Output::create(path)?;
        match compression {
            Compression::Gzip => self.write_tar_gz(&entries, &mut output)?,
            Compression::Zstd => self.write_tar_zst(&entries, &mut output)?,
            Compression::Zip => self.write_zip(&entries, &mut output)?,
        }
        output.finish()
    }

    fn write_tar_gz(&self, entries: &[ArchiveEntry<'_>], output: &mut Output) -> Result<()> {
        let blocks = tarball::blocks(entries, Codec::Deflate.block_size())?;
        let compressor = Compressor::new(Codec::Deflate, self.cache);
        self.compress(&blocks, &compressor, output, |compressed, output| {
            output.write(&gzip::HEADER)?;
            let mut checksum = gzip::RunningChecksum::default();
            for block in &blocks {
                let deflated = compressed.take_next()?;
                output.write(checksum.add(&deflated, block.len()))?;
            }
            output.write(&checksum.trailer())
        })
    }

    /// Each block is a whole frame, and zstd reads frames that follow each other as one stream.
    fn write_tar_zst(&self, entries: &[ArchiveEntry<'_>], output: &mut Output) -> Result<()> {
        let blocks = tarball::blocks(entries, Codec::Zstd.block_size())?;
        let compressor = Compressor::new(Codec::Zstd, self.cache);
        self.compress(&blocks, &compressor, output, |compressed, output| {
            for _ in &blocks {
                output.write(&compressed.take_next()?)?;
            }
            Ok(())
        })
    }

    fn write_zip(&self, entries: &[ArchiveEntry<'_>], output: &mut Output) -> Result<()> {
        let blocks = zipfile::blocks(entries);
        let compressor = Compressor::new(Codec::Deflate, self.cache).caching_from(zipfile::SMALLEST_CACHED_BLOCK);
        self.compress(&blocks, &compressor, output, |compressed, output| zipfile::write(entries, compressed, output))
    }

    /// Has all cores compress `blocks`, while `write` takes the results in order.
    fn compress(
        &self,
        blocks: &[Block],
        compressor: &Compressor<'_>,
        output: &mut Output,
        write: impl FnOnce(&mut CompressedBlocks<'_>, &mut Output) -> Result<()>,
    ) -> Result<()> {
        let name = output.file_name();
        let total_length = blocks.iter().map(Block::len).sum();
        self.progress.step(&format!("Writing {name}"), Some(total_length));
        workers::run(blocks, compressor, self.progress, |compressed| write(compressed, output))?;
        log::debug!("{name}: {} of {} came from the cache", compressor.cache_hits(), count(blocks.len(), "block"));
        Ok(())
    }
}
