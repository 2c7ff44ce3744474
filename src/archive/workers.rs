//! Compresses blocks on every core, and hands the results over in the blocks' order.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};

use super::block::Block;
use super::compressor::{Buffers, Compressor};
use crate::base::error::Result;
use crate::base::progress::Progress;

/// How far the workers may run ahead of the writer. This bounds the memory.
const BLOCKS_AHEAD_PER_THREAD: usize = 4;

struct BlockJob<'a> {
    block: &'a Block,
    reply: Sender<Result<Vec<u8>>>,
}

/// A job that was handed out, as the writer sees it.
struct Pending {
    plain_length: u64,
    reply: Receiver<Result<Vec<u8>>>,
}

/// The writer's end. When it is dropped, the workers stop.
pub(super) struct CompressedBlocks<'a> {
    not_started: std::slice::Iter<'a, Block>,
    jobs: Sender<BlockJob<'a>>,
    pending: VecDeque<Pending>,
    progress: &'a dyn Progress,
}

impl CompressedBlocks<'_> {
    /// Waits for the next block. Call it once for each.
    pub(super) fn take_next(&mut self) -> Result<Vec<u8>> {
        let next = self.pending.pop_front().expect("no more blocks are taken than were given");
        let compressed = next.reply.recv().expect("a worker answers each job")?;
        self.start_one();
        self.progress.advance(next.plain_length);
        Ok(compressed)
    }

    fn start_one(&mut self) {
        let Some(block) = self.not_started.next() else { return };
        let (sender, receiver) = mpsc::channel();
        self.jobs.send(BlockJob { block, reply: sender }).expect("the queue outlives the writer");
        self.pending.push_back(Pending { plain_length: block.len(), reply: receiver });
    }
}

/// Runs `write` on this thread, while others compress the blocks that it is about to take.
pub(super) fn run(
    blocks: &[Block],
    compressor: &Compressor<'_>,
    progress: &dyn Progress,
    write: impl FnOnce(&mut CompressedBlocks<'_>) -> Result<()>,
) -> Result<()> {
    let threads = rayon::current_num_threads().min(blocks.len());
    let (jobs, queue) = mpsc::channel();
    let queue = Mutex::new(queue);
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| work(&queue, compressor));
        }
        let mut compressed = CompressedBlocks { not_started: blocks.iter(), jobs, pending: VecDeque::new(), progress };
        for _ in 0..threads * BLOCKS_AHEAD_PER_THREAD {
            compressed.start_one();
        }
        write(&mut compressed)
    })
}

fn work(queue: &Mutex<Receiver<BlockJob<'_>>>, compressor: &Compressor<'_>) {
    let mut buffers = Buffers::default();
    while let Some(job) = next_job(queue) {
        let compressed = compressor.compress(job.block, &mut buffers);
        let writer_gave_up = job.reply.send(compressed).is_err();
        if writer_gave_up {
            break;
        }
    }
}

/// A function of its own, so that the lock is let go before the work starts.
fn next_job<'a>(queue: &Mutex<Receiver<BlockJob<'a>>>) -> Option<BlockJob<'a>> {
    queue.lock().ok()?.recv().ok()
}
