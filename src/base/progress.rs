//! How long work tells its caller what it is doing. The library itself prints nothing.

/// Receives news of long work, from any thread. Every method does nothing by default.
pub trait Progress: Sync {
    /// A step begins. `bytes` is its size, where that is known.
    fn step(&self, _name: &str, _bytes: Option<u64>) {}
    /// The current step has handled `bytes` more.
    fn advance(&self, _bytes: u64) {}
    /// Something happened that deserves a line of its own.
    fn note(&self, _line: &str) {}
    /// A step begins in which another program, such as Bazel, writes to standard error.
    fn hand_over(&self, name: &str) {
        self.note(name);
    }
}

/// Reports nothing.
impl Progress for () {}

/// A reader that reports the bytes it gives.
pub(crate) struct Reporting<'a, R> {
    pub inner: R,
    pub progress: &'a dyn Progress,
}

impl<R: std::io::Read> std::io::Read for Reporting<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.inner.read(buffer).inspect(|length| self.progress.advance(*length as u64))
    }
}
