//! Digests. Archives use SHA-256, which every fetcher can check. Files inside them and cache
//! entries use BLAKE3, which is several times as fast on a library of hundreds of megabytes.

use std::io::{self, Read};

/// A reader or writer that hashes and counts what passes through it.
pub(crate) struct Sha256<T> {
    inner: T,
    context: ring::digest::Context,
    length: u64,
}

impl<T> Sha256<T> {
    pub(crate) fn new(inner: T) -> Self {
        Self { inner, context: ring::digest::Context::new(&ring::digest::SHA256), length: 0 }
    }

    /// The digest in hex, and the number of bytes.
    pub(crate) fn finish(self) -> (String, u64) {
        (hex(self.context.finish().as_ref()), self.length)
    }

    fn update(&mut self, bytes: &[u8]) {
        self.context.update(bytes);
        self.length += bytes.len() as u64;
    }
}

impl<R: Read> Read for Sha256<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(buffer)?;
        self.update(&buffer[..length]);
        Ok(length)
    }
}

impl<W: io::Write> io::Write for Sha256<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.inner.write(bytes)?;
        self.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Eight hex digits, to tell a few names apart.
pub(crate) fn short_sha256(bytes: &[u8]) -> String {
    hex(&ring::digest::digest(&ring::digest::SHA256, bytes).as_ref()[..4])
}

pub(crate) fn is_sha256(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
}

/// One digest for a list, in which the borders between the parts count too.
#[cfg(feature = "pack")]
pub(crate) fn of_parts<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes()).update(part.as_ref());
    }
    hasher.finalize()
}
