//! The archive's file: hashed as it is written, and on the disk when it is finished.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread::JoinHandle;

use crate::base::digest::Sha256;
use crate::base::error::{IoContext, Result};

/// Data is sent on to the disk at this interval, so that the last sync has little to wait for.
const SYNC_INTERVAL: u64 = 32 << 20;

pub(super) struct Output {
    path: PathBuf,
    file: Sha256<BufWriter<File>>,
    position: u64,
    last_sync_at: u64,
    syncer: Syncer,
}

impl Output {
    pub(super) fn create(path: &Path) -> Result<Self> {
        let file = File::create(path).context("create", path)?;
        let syncer = Syncer::start(file.try_clone().context("create", path)?);
        Ok(Self {
            path: path.to_owned(),
            file: Sha256::new(BufWriter::new(file)),
            position: 0,
            last_sync_at: 0,
            syncer,
        })
    }

    pub(super) fn file_name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).context("write", &self.path)?;
        self.position += bytes.len() as u64;
        if self.position - self.last_sync_at > SYNC_INTERVAL {
            self.syncer.request();
            self.last_sync_at = self.position;
        }
        Ok(())
    }

    /// Gives the file's SHA-256 and size.
    pub(super) fn finish(mut self) -> Result<(String, u64)> {
        self.file.flush().context("write", &self.path)?;
        self.syncer.finish().context("write", &self.path)?;
        Ok(self.file.finish())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Self::write(self, bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// A thread that waits for the disk, so that the writer does not have to.
struct Syncer {
    requests: SyncSender<()>,
    thread: JoinHandle<io::Result<File>>,
}

impl Syncer {
    fn start(file: File) -> Self {
        let (requests, received) = mpsc::sync_channel(1);
        let thread = std::thread::spawn(move || {
            for () in received {
                file.sync_data()?;
            }
            Ok(file)
        });
        Self { requests, thread }
    }

    fn request(&self) {
        // If this fails, a request is waiting already, or the thread has an error that `finish` will report.
        let _ = self.requests.try_send(());
    }

    fn finish(self) -> io::Result<()> {
        drop(self.requests);
        let file = self.thread.join().expect("syncing does not panic")?;
        file.sync_all()
    }
}
