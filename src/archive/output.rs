//! The archive's file: hashed as it is written, and on the disk when it is finished.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::mpsc::{self, SyncSender};
use std::thread::JoinHandle;

use crate::base::digest::Sha256;

/// Data is sent on to the disk at this interval, so that the last sync has little to wait for.
const SYNC_INTERVAL: usize = 32 << 20;

pub(super) struct Output {
    file: Sha256<BufWriter<File>>,
    unsynced: usize,
    sync_requests: SyncSender<()>,
    /// It waits for the disk, so that the writer does not have to.
    syncer: JoinHandle<io::Result<File>>,
}

impl Output {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let file = File::create(path)?;
        let same_file = file.try_clone()?;
        let (sync_requests, requested) = mpsc::sync_channel(1);
        let syncer = std::thread::spawn(move || {
            for () in requested {
                same_file.sync_data()?;
            }
            Ok(same_file)
        });
        Ok(Self { file: Sha256::new(BufWriter::new(file)), unsynced: 0, sync_requests, syncer })
    }

    /// Gives the file's SHA-256 and size.
    pub(super) fn finish(mut self) -> io::Result<(String, u64)> {
        self.file.flush()?;
        drop(self.sync_requests);
        self.syncer.join().expect("syncing does not panic")?.sync_all()?;
        Ok(self.file.finish())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.file.write(bytes)?;
        self.unsynced += length;
        if self.unsynced > SYNC_INTERVAL {
            // If this fails, a request is waiting already, or the thread has an error that `finish` will report.
            let _ = self.sync_requests.try_send(());
            self.unsynced = 0;
        }
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
