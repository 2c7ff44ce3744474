//! Carries bytes from one thread to the next.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

pub(super) const CHUNK: usize = 256 << 10;

/// Bytes from another thread.
pub(super) struct Pipe {
    chunks: Receiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

impl Pipe {
    pub(super) fn new() -> (SyncSender<Vec<u8>>, Self) {
        let (sender, chunks) = sync_channel(16);
        (sender, Self { chunks, current: io::Cursor::default() })
    }
}

impl BufRead for Pipe {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.current.fill_buf()?.is_empty() {
            self.current = io::Cursor::new(self.chunks.recv().unwrap_or_default());
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, amount: usize) {
        self.current.consume(amount);
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.current.read(buffer)
    }
}

/// Sends all of `source`, or as much as the other end takes. Says whether that was all.
pub(super) fn pump(source: &mut dyn Read, sender: &SyncSender<Vec<u8>>) -> io::Result<bool> {
    loop {
        let mut chunk = vec![0; CHUNK];
        let mut filled = 0;
        while filled < CHUNK {
            match source.read(&mut chunk[filled..])? {
                0 => break,
                length => filled += length,
            }
        }
        chunk.truncate(filled);
        if filled == 0 || sender.send(chunk).is_err() {
            return Ok(filled == 0);
        }
    }
}
