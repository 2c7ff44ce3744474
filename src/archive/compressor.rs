//! Compresses one block, or takes the result from the cache.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use zstd::zstd_safe::{CParameter, version_number};

use super::block::Block;
use super::gzip;
use crate::base::digest;
use crate::base::error::{IoContext, Result};
use crate::format::Compression;
use crate::store::cache::WorkCache;

/// Deflate looks back only 32 kB, so small blocks cost it little. Zstd gains from large ones.
pub(super) const DEFLATE_BLOCK_SIZE: u64 = 2 << 20;
pub(super) const ZSTD_BLOCK_SIZE: u64 = 32 << 20;
/// In a zip, each file has blocks of its own. Without this bound, every small header would be a file in the cache.
const SMALLEST_CACHED_OF_ZIP: u64 = 256 << 10;
const ZSTD_LEVEL: i32 = 7;

/// One thread's memory, kept between blocks.
#[derive(Default)]
pub(super) struct Buffers {
    plain: Vec<u8>,
    deflater: gzip::Deflater,
}

pub(super) struct Compressor<'a> {
    pub compression: Compression,
    pub cache: &'a WorkCache,
    pub cache_hits: AtomicUsize,
}

impl Compressor<'_> {
    pub(super) fn compress(&self, block: &Block, Buffers { plain, deflater }: &mut Buffers) -> Result<Vec<u8>> {
        block.read_into(plain)?;
        let is_worth_caching = self.compression != Compression::Zip || block.len() >= SMALLEST_CACHED_OF_ZIP;
        let key = (is_worth_caching && self.cache.is_enabled()).then(|| self.cache_key(plain));
        if let Some(cached) = key.and_then(|key| self.cache.read(&key)) {
            self.cache_hits.fetch_add(1, Ordering::Relaxed);
            return Ok(cached);
        }
        let compressed = match self.compression {
            Compression::Gzip | Compression::Zip => deflater.deflate(plain),
            Compression::Zstd => zstd_frame(plain),
        };
        let compressed = compressed.context("compress", "the archive")?;
        if let Some(key) = key {
            let _ = self.cache.write(&key, &compressed);
        }
        Ok(compressed)
    }

    /// The key is made from all that decides the compressed bytes, so an entry cannot be stale.
    fn cache_key(&self, plain: &[u8]) -> blake3::Hash {
        let codec = match self.compression {
            Compression::Gzip | Compression::Zip => format!("libdeflate level {}", gzip::LEVEL),
            Compression::Zstd => format!("zstd {} level {ZSTD_LEVEL}", version_number()),
        };
        digest::of_parts([env!("CARGO_PKG_VERSION").as_bytes(), codec.as_bytes(), blake3::hash(plain).as_bytes()])
    }
}

fn zstd_frame(plain: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
    compressor.set_parameter(CParameter::ChecksumFlag(true))?;
    compressor.compress(plain)
}
