//! Writes lines on a thread of their own, so that a stalled reader or disk delays no request.

use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use fs_err::os::unix::fs::OpenOptionsExt;

/// Further lines are dropped.
const MOST_WAITING: usize = 4096;
const MOST_IN_ONE_WRITE: usize = 256;

#[derive(Default)]
struct Counts {
    unwritten: AtomicU64,
    dropped: AtomicU64,
}

#[derive(Clone)]
pub struct Log {
    queue: SyncSender<String>,
    counts: Arc<Counts>,
}

impl Log {
    pub fn start(mut write: impl FnMut(&str) -> io::Result<()> + Send + 'static) -> Self {
        let ((queue, waiting), counts) = (sync_channel(MOST_WAITING), Arc::<Counts>::default());
        let log = Self { queue, counts: counts.clone() };
        std::thread::spawn(move || {
            while let Ok(first) = waiting.recv() {
                let lines: Vec<String> =
                    [first].into_iter().chain(waiting.try_iter()).take(MOST_IN_ONE_WRITE).collect();
                if write(&lines.concat()).is_err() {
                    counts.dropped.fetch_add(lines.len() as u64, Relaxed);
                }
                counts.unwritten.fetch_sub(lines.len() as u64, Relaxed);
            }
        });
        log
    }

    pub fn write(&self, line: String) {
        self.counts.unwritten.fetch_add(1, Relaxed);
        if self.queue.try_send(line + "\n").is_err() {
            self.counts.unwritten.fetch_sub(1, Relaxed);
            self.counts.dropped.fetch_add(1, Relaxed);
        }
    }

    pub fn dropped_lines(&self) -> u64 {
        self.counts.dropped.load(Relaxed)
    }

    /// Gives up after two seconds.
    pub fn flush(&self) {
        let start = Instant::now();
        while self.counts.unwritten.load(Relaxed) > 0 && start.elapsed() < Duration::from_secs(2) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

/// A file that is opened again when it has been renamed or deleted, so rotating it needs no signal.
pub struct LogFile {
    path: PathBuf,
    file: fs_err::File,
}

impl LogFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Clients' addresses are not for every user of the machine.
        let file = fs_err::OpenOptions::new().append(true).create(true).mode(0o640).open(path)?;
        Ok(Self { path: path.into(), file })
    }

    pub fn append(&mut self, lines: &str) -> io::Result<()> {
        let identity = |found: io::Result<std::fs::Metadata>| found.ok().map(|found| (found.dev(), found.ino()));
        // If no new file can be made, the old one still takes the lines.
        if identity(self.path.metadata()) != identity(self.file.metadata())
            && let Ok(new) = Self::open(&self.path)
        {
            *self = new;
        }
        self.file.write_all(lines.as_bytes())
    }
}
