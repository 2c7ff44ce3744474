//! Keeps what a program prints, in bounded memory and with nothing on disk.

use std::collections::VecDeque;
use std::io::{self, PipeReader, PipeWriter, Read};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// How long the caller goes without a look at its time limit.
const MOMENT: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };
/// The most that a pipe holds, so that one read empties it.
const PIPE_CAPACITY: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Capture {
    pub stdout: CapturedStream,
    pub stderr: CapturedStream,
}

/// One output. It stays empty unless it is opened.
#[derive(Default)]
pub(super) struct CapturedStream {
    pipe: Option<PipeReader>,
    buffer: Vec<u8>,
    kept: Ends,
}

impl Capture {
    /// Returns when something was read, when `wake_up` closes, or after a moment.
    pub(super) fn read_for_a_moment(&mut self, wake_up: &PipeReader) -> io::Result<()> {
        let pipes = [self.stdout.pipe.as_ref(), self.stderr.pipe.as_ref(), Some(wake_up)];
        any_is_ready(pipes.into_iter().flatten(), MOMENT)?;
        self.stdout.read_what_is_there()?;
        self.stderr.read_what_is_there()
    }

    /// The standard output and the standard error of a program that has ended.
    pub(super) fn finish(mut self) -> io::Result<(Vec<u8>, Vec<u8>)> {
        self.stdout.read_what_is_there()?;
        self.stderr.read_what_is_there()?;
        Ok((self.stdout.kept.joined(), self.stderr.kept.joined()))
    }
}

impl CapturedStream {
    /// Gives the end that the program writes to. `limit` bytes of the start are kept, and as many of the end.
    pub(super) fn open(&mut self, limit: usize) -> io::Result<PipeWriter> {
        let (reader, writer) = io::pipe()?;
        *self = Self { pipe: Some(reader), buffer: vec![0; PIPE_CAPACITY], kept: Ends { limit, ..Ends::default() } };
        Ok(writer)
    }

    fn read_what_is_there(&mut self) -> io::Result<()> {
        if let Some(pipe) = &mut self.pipe
            && any_is_ready([&*pipe], Timespec::default())?
        {
            let length = pipe.read(&mut self.buffer)?;
            self.kept.push(&self.buffer[..length]);
        }
        Ok(())
    }
}

fn any_is_ready<'a>(pipes: impl IntoIterator<Item = &'a PipeReader>, patience: Timespec) -> io::Result<bool> {
    let mut watched: Vec<PollFd<'_>> = pipes.into_iter().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    loop {
        match poll(&mut watched, Some(&patience)) {
            Err(Errno::INTR) => {}
            ready => return Ok(ready? > 0),
        }
    }
}

/// The first and the last `limit` bytes of a stream.
#[derive(Default)]
struct Ends {
    limit: usize,
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out: u64,
}

impl Ends {
    fn push(&mut self, bytes: &[u8]) {
        let room = self.limit - self.start.len();
        let (for_start, for_end) = bytes.split_at(room.min(bytes.len()));
        self.start.extend(for_start);
        self.end.extend(for_end);
        let excess = self.end.len().saturating_sub(self.limit);
        self.end.drain(..excess);
        self.left_out += excess as u64;
    }

    fn joined(self) -> Vec<u8> {
        let mut bytes = self.start;
        if self.left_out > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        bytes.extend(self.end);
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_middle_of_a_long_stream_is_left_out() {
        for (pieces, kept) in [(["ab", "cd", "ef"], "abcdef"), (["abcd", "efg", "hi"], "abc\n[3 bytes left out]\nghi")]
        {
            let mut ends = Ends { limit: 3, ..Ends::default() };
            for piece in pieces {
                ends.push(piece.as_bytes());
            }
            assert_eq!(ends.joined(), kept.as_bytes());
        }
    }
}
