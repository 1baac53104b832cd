//! One limit on the rate of all reads from a storage.

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::storage::Storage;
use crate::model::Result;

/// Time that was not used counts up to this much, which makes up for sleeps that overrun.
const CREDIT: Duration = Duration::from_millis(100);

pub struct Throttle {
    /// Bytes a second.
    rate: Option<u64>,
    /// When all that has been read is paid for.
    due: Mutex<Instant>,
}

impl Throttle {
    /// As in curl, a rate of zero is no limit.
    pub fn new(rate: Option<u64>) -> Self {
        Self { rate: rate.filter(|rate| *rate > 0), due: Instant::now().into() }
    }

    /// Calls `read`, then waits for as long as its bytes should have taken.
    pub fn read(&self, buffer: &mut [u8], read: impl FnOnce(&mut [u8]) -> io::Result<usize>) -> io::Result<usize> {
        let Some(rate) = self.rate else { return read(buffer) };
        // Small reads keep each connection from falling silent for long.
        let most = (buffer.len() as u64).min(rate.div_ceil(10)) as usize;
        let count = read(&mut buffer[..most])?;
        let (mut due, now) = (self.due.lock().expect("no holder panics"), Instant::now());
        *due = (*due).max(now - CREDIT) + Duration::from_secs_f64(count as f64 / rate as f64);
        let wait = due.saturating_duration_since(now);
        drop(due);
        std::thread::sleep(wait);
        Ok(count)
    }
}

/// A folder or a bucket, or one of its files, that is read at a limited rate.
pub struct Throttled<T>(pub T, pub Arc<Throttle>);

impl<R: Read> Read for Throttled<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.read(buffer, |buffer| self.0.read(buffer))
    }
}

impl Storage for Throttled<Box<dyn Storage>> {
    fn location(&self) -> String {
        self.0.location()
    }

    fn open(&self, path: &str) -> Result<Option<Box<dyn Read + Send>>> {
        Ok(self.0.open(path)?.map(|file| Box::new(Throttled(file, self.1.clone())) as _))
    }

    fn has_folder_pages(&self) -> bool {
        self.0.has_folder_pages()
    }

    fn local_path(&self, path: &str) -> Option<PathBuf> {
        self.0.local_path(path)
    }
}
