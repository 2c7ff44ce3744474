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

use std::io::{self, Write};
use std::path::Path;

use self::block::Block;
use self::compressor::{Compressor, DEFLATE_BLOCK_SIZE, ZSTD_BLOCK_SIZE};
pub(crate) use self::entries::entry_time;
use self::output::Output;
use self::workers::CompressedBlocks;
use crate::base::error::{IoContext, Result};
use crate::base::files;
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
        let blocks = match compression {
            Compression::Gzip => tarball::blocks(&entries, DEFLATE_BLOCK_SIZE)?,
            Compression::Zstd => tarball::blocks(&entries, ZSTD_BLOCK_SIZE)?,
            Compression::Zip => zipfile::blocks(&entries),
        };
        let name = files::name_of(path);
        let mut output = Output::create(path).context("create", path)?;
        self.progress.step(&format!("Writing {name}"), Some(blocks.iter().map(Block::len).sum()));

        let compressor = Compressor { compression, cache: self.cache, cache_hits: 0.into() };
        let written = workers::run(&blocks, &compressor, self.progress, |compressed| match compression {
            Compression::Gzip => write_gzip(&blocks, &compressed, &mut output),
            // Each block is a whole frame, and zstd reads frames that follow each other as one stream.
            Compression::Zstd => blocks.iter().try_for_each(|_| output.write_all(&compressed.take_next()?)),
            Compression::Zip => zipfile::write(&entries, &compressed, &mut output),
        });
        let hits = compressor.cache_hits.into_inner();
        log::debug!("{name}: {hits} of {} came from the cache", count(blocks.len(), "block"));
        written.and_then(|()| output.finish()).context("write", path)
    }
}

fn write_gzip(blocks: &[Block], compressed: &CompressedBlocks<'_>, output: &mut Output) -> io::Result<()> {
    output.write_all(&gzip::HEADER)?;
    let mut checksum = gzip::RunningChecksum::default();
    for block in blocks {
        output.write_all(checksum.add(&compressed.take_next()?, block.len()))?;
    }
    output.write_all(&checksum.trailer())
}
