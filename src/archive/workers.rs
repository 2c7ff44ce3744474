//! Compresses blocks on every core, and hands the results over in the blocks' order.

use std::io;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};

use super::block::Block;
use super::compressor::{Buffers, Compressor};
use crate::base::error::Result;
use crate::base::progress::Progress;

/// How far the workers may run ahead of the writer. This bounds the memory.
const BLOCKS_AHEAD_PER_THREAD: usize = 4;

/// The writer's end. When it is dropped, the workers stop.
pub(super) struct CompressedBlocks<'a> {
    /// For each block that a worker has taken: its length, and where its result will arrive.
    started: Receiver<(u64, Receiver<Result<Vec<u8>>>)>,
    progress: &'a dyn Progress,
}

impl CompressedBlocks<'_> {
    /// Waits for the next block. Call it once for each.
    pub(super) fn take_next(&self) -> io::Result<Vec<u8>> {
        let (plain_length, result) = self.started.recv().expect("the workers keep their sender");
        let compressed = result.recv().expect("a worker finishes each block").map_err(io::Error::other)?;
        self.progress.advance(plain_length);
        Ok(compressed)
    }
}

/// Runs `write` on this thread, while others compress the blocks that it is about to take.
pub(super) fn run(
    blocks: &[Block],
    compressor: &Compressor<'_>,
    progress: &dyn Progress,
    write: impl FnOnce(CompressedBlocks<'_>) -> io::Result<()>,
) -> io::Result<()> {
    let threads = rayon::current_num_threads().min(blocks.len());
    let (announce, started) = mpsc::sync_channel(threads * BLOCKS_AHEAD_PER_THREAD);
    let not_started = Mutex::new(blocks.iter());
    // A block is announced under the lock, which keeps them in order.
    let start_one = || {
        let mut not_started = not_started.lock().ok()?;
        let block = not_started.next()?;
        let (reply, result) = mpsc::channel();
        announce.send((block.len(), result)).ok()?;
        Some((block, reply))
    };
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                let mut buffers = Buffers::default();
                while let Some((block, reply)) = start_one() {
                    let _ = reply.send(compressor.compress(block, &mut buffers));
                }
            });
        }
        write(CompressedBlocks { started, progress })
    })
}
