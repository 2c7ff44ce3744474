//! Writes an archive: a deterministic tar stream, cut into blocks that all cores compress.

mod gzip;
pub(crate) mod open;
mod stream;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Mutex, mpsc};

use self::stream::Block;
use crate::base::digest::{self, Sha256};
use crate::base::error::{Error, IoContext, Result};
use crate::base::progress::Progress;
use crate::base::text::env;
use crate::content::Items;
use crate::format::Compression;
use crate::store::cache::WorkCache;

/// 2000-01-01. Some tools take a time of 0 for a missing file.
const DEFAULT_TIME: u64 = 946_684_800;
const ZSTD_LEVEL: i32 = 7;
/// Data is sent on to the disk at this interval, so that the last sync has little to wait for.
const SYNC_INTERVAL: u64 = 32 << 20;

pub(crate) struct Writer<'a> {
    pub top: &'a str,
    pub time: u64,
    pub cache: &'a WorkCache,
    pub progress: &'a dyn Progress,
}

/// The time of every entry.
pub(crate) fn entry_time() -> Result<u64> {
    let Some(text) = env("SOURCE_DATE_EPOCH") else { return Ok(DEFAULT_TIME) };
    let seconds: Option<u32> = text.parse().ok();
    seconds.map(u64::from).ok_or_else(|| {
        Error::usage(format!("SOURCE_DATE_EPOCH is \"{text}\""), "set it to the seconds since 1970, or unset it")
    })
}

impl Writer<'_> {
    /// Gives the SHA-256 and the size of what it wrote.
    pub(crate) fn write(&self, items: &Items, compression: Compression, path: &Path) -> Result<(String, u64)> {
        let block_size = match compression {
            Compression::Gzip => 2 << 20,
            Compression::Zstd => 32 << 20,
        };
        let blocks = stream::blocks(self.top, items, self.time, block_size)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.progress.step(&format!("Writing {name}"), Some(blocks.iter().map(Block::len).sum()));

        let file = File::create(path).context("create", path)?;
        let mut output = Sha256::new(&file);
        let mut member = (compression == Compression::Gzip).then(gzip::RunningChecksum::default);
        if member.is_some() {
            output.write_all(&gzip::HEADER).context("write", path)?;
        }
        std::thread::scope(|scope| {
            let (sync, requests) = mpsc::sync_channel(1);
            let syncer = scope.spawn(|| requests.into_iter().try_for_each(|()| file.sync_data()));
            let mut unsynced = 0;
            let compress = |block: &Block, buffers: &mut Buffers| self.compress(block, compression, buffers);
            in_order(&blocks, compress, |block, compressed| {
                let bytes = member.as_mut().map_or(&compressed[..], |member| member.add(&compressed, block.len()));
                output.write_all(bytes).context("write", path)?;
                self.progress.advance(block.len());
                unsynced += bytes.len() as u64;
                if unsynced > SYNC_INTERVAL && sync.try_send(()).is_ok() {
                    unsynced = 0;
                }
                Ok(())
            })?;
            drop(sync);
            syncer.join().unwrap_or(Ok(())).context("write", path)
        })?;
        output
            .write_all(&member.map(gzip::RunningChecksum::trailer).unwrap_or_default())
            .and_then(|()| file.sync_all())
            .context("write", path)?;
        Ok(output.finish())
    }

    /// A block's cache key is its own contents, so an entry cannot be stale.
    fn compress(&self, block: &Block, compression: Compression, buffers: &mut Buffers) -> Result<Vec<u8>> {
        let Buffers { plain, deflater } = buffers;
        block.read_into(plain)?;
        let key = || {
            let compressor = match compression {
                Compression::Gzip => format!("libdeflate level {}", gzip::LEVEL),
                Compression::Zstd => format!("zstd {} level {ZSTD_LEVEL}", zstd::zstd_safe::version_number()),
            };
            digest::of_parts([
                env!("CARGO_PKG_VERSION").as_bytes(),
                compressor.as_bytes(),
                blake3::hash(plain).as_bytes(),
            ])
        };
        let make = || match compression {
            Compression::Gzip => deflater.deflate(plain),
            Compression::Zstd => zstd_frame(plain),
        };
        Ok(self.cache.get_or(key, make).context("compress", self.top)?.0)
    }
}

fn zstd_frame(plain: &[u8]) -> std::io::Result<Vec<u8>> {
    use zstd::zstd_safe::CParameter;
    let mut compressor = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
    compressor.set_parameter(CParameter::ChecksumFlag(true))?;
    compressor.compress(plain)
}

/// One thread's memory, kept between blocks.
#[derive(Default)]
struct Buffers {
    plain: Vec<u8>,
    deflater: gzip::Deflater,
}

/// Runs `work` on every core and hands the results to `take` in order. Only a few blocks are under way at once.
fn in_order(
    blocks: &[Block],
    work: impl Fn(&Block, &mut Buffers) -> Result<Vec<u8>> + Sync,
    mut take: impl FnMut(&Block, Vec<u8>) -> Result<()>,
) -> Result<()> {
    let threads = rayon::current_num_threads().min(blocks.len());
    let (tickets, queue) = mpsc::channel::<usize>();
    let queue = Mutex::new(queue);
    std::thread::scope(|scope| {
        // Owned here, so that an early return ends the threads.
        let tickets = tickets;
        let (done, results) = mpsc::channel();
        for _ in 0..threads {
            let (done, queue, work) = (done.clone(), &queue, &work);
            scope.spawn(move || {
                let mut buffers = Buffers::default();
                while let Some(index) = queue.lock().ok().and_then(|queue| queue.recv().ok()) {
                    if done.send((index, work(&blocks[index], &mut buffers))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(done);
        let mut unissued = 0..blocks.len();
        let mut issue = || unissued.next().map(|index| tickets.send(index));
        (0..4 * threads).for_each(|_| _ = issue());
        let mut early = BTreeMap::new();
        for (index, block) in blocks.iter().enumerate() {
            let compressed = loop {
                match early.remove(&index) {
                    Some(compressed) => break compressed,
                    None => early.extend([results.recv().expect("the threads run until the last block")]),
                }
            };
            take(block, compressed?)?;
            issue();
        }
        Ok(())
    })
}
