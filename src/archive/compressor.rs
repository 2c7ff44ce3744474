//! Compresses one block, or takes the result from the cache.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use zstd::zstd_safe::{CParameter, version_number};

use super::block::Block;
use super::gzip;
use crate::base::digest;
use crate::base::error::{IoContext, Result};
use crate::store::cache::WorkCache;

const ZSTD_LEVEL: i32 = 7;

#[derive(Clone, Copy)]
pub(super) enum Codec {
    Deflate,
    Zstd,
}

impl Codec {
    /// Deflate looks back only 32 kB, so small blocks cost it little. Zstd gains from large ones.
    pub(super) const fn block_size(self) -> u64 {
        match self {
            Self::Deflate => 2 << 20,
            Self::Zstd => 32 << 20,
        }
    }

    /// All but the input that decides the compressed bytes.
    fn identity(self) -> String {
        match self {
            Self::Deflate => format!("libdeflate level {}", gzip::LEVEL),
            Self::Zstd => format!("zstd {} level {ZSTD_LEVEL}", version_number()),
        }
    }
}

/// One thread's memory, kept between blocks.
#[derive(Default)]
pub(super) struct Buffers {
    plain: Vec<u8>,
    deflater: gzip::Deflater,
}

pub(super) struct Compressor<'a> {
    codec: Codec,
    cache: &'a WorkCache,
    smallest_cached: u64,
    cache_hits: AtomicUsize,
}

impl<'a> Compressor<'a> {
    pub(super) fn new(codec: Codec, cache: &'a WorkCache) -> Self {
        Self { codec, cache, smallest_cached: 0, cache_hits: AtomicUsize::new(0) }
    }

    /// Keeps blocks that are shorter than `length` out of the cache.
    pub(super) fn caching_from(self, length: u64) -> Self {
        Self { smallest_cached: length, ..self }
    }

    pub(super) fn cache_hits(&self) -> usize {
        self.cache_hits.load(Ordering::Relaxed)
    }

    pub(super) fn compress(&self, block: &Block, buffers: &mut Buffers) -> Result<Vec<u8>> {
        block.read_into(&mut buffers.plain)?;
        self.cached_or_new(&buffers.plain, &mut buffers.deflater).context("compress", "the archive")
    }

    fn cached_or_new(&self, plain: &[u8], deflater: &mut gzip::Deflater) -> io::Result<Vec<u8>> {
        let mut compress = || match self.codec {
            Codec::Deflate => deflater.deflate(plain),
            Codec::Zstd => zstd_frame(plain),
        };
        if (plain.len() as u64) < self.smallest_cached {
            return compress();
        }
        let (compressed, was_cached) = self.cache.get_or(|| self.cache_key(plain), compress)?;
        if was_cached {
            self.cache_hits.fetch_add(1, Ordering::Relaxed);
        }
        Ok(compressed)
    }

    /// The key is made from the block's own contents, so an entry cannot be stale.
    fn cache_key(&self, plain: &[u8]) -> blake3::Hash {
        let version = env!("CARGO_PKG_VERSION");
        digest::of_parts([version.as_bytes(), self.codec.identity().as_bytes(), blake3::hash(plain).as_bytes()])
    }
}

fn zstd_frame(plain: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
    compressor.set_parameter(CParameter::ChecksumFlag(true))?;
    compressor.compress(plain)
}
