//! Carries bytes from one thread to the next.

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

pub(super) const CHUNK: usize = 256 << 10;

pub(super) type Sender = SyncSender<Vec<u8>>;

/// Bytes from another thread. They end when the sender is dropped.
pub(super) struct Pipe {
    chunks: Receiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

impl Pipe {
    pub(super) fn new() -> (Sender, Self) {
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

/// How much of its source a pump has sent.
#[derive(PartialEq, Eq)]
pub(super) enum Pumped {
    All,
    /// The other end stopped reading.
    UntilRefused,
}

pub(super) fn pump(source: &mut dyn Read, sender: &Sender) -> io::Result<Pumped> {
    loop {
        let mut chunk = Vec::with_capacity(CHUNK);
        if source.take(CHUNK as u64).read_to_end(&mut chunk)? == 0 {
            return Ok(Pumped::All);
        }
        if sender.send(chunk).is_err() {
            return Ok(Pumped::UntilRefused);
        }
    }
}
