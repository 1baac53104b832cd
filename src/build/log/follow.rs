//! Shows a log's lines while it grows. The programs write to the file itself, so a slow terminal never holds them up.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::gauge::Gauge;
use crate::model::{Event, Progress};

/// A longer line is shown in parts.
const MOST_AT_ONCE: usize = 1 << 16;

#[derive(Default)]
pub struct Follower {
    shown: u64,
    gauge: Gauge,
}

impl Follower {
    pub fn after(shown: u64) -> Self {
        Self { shown, ..Self::default() }
    }

    /// How far the log's step has come, by the lines that `show` has read.
    pub fn part_done(&self) -> Option<f64> {
        self.gauge.part
    }

    /// Reads the lines that were added since the last call, and reports them if the user asked for that.
    /// Once the log `is_complete`, its last line needs no end.
    pub fn show(&mut self, log: &Path, step: Option<&str>, is_complete: bool, progress: &dyn Progress) {
        // Opened each time, since only that makes NFS look for another machine's writes.
        let Ok(mut file) = fs_err::File::open(log) else { return };
        let (length, mut bytes) = (file.metadata().map_or(0, |file| file.len()), Vec::new());
        while self.shown < length && file.seek(SeekFrom::Start(self.shown)).is_ok() {
            bytes.clear();
            let count = file.by_ref().take(MOST_AT_ONCE as u64).read_to_end(&mut bytes).unwrap_or(0);
            let end = match bytes.iter().rposition(|byte| *byte == b'\n') {
                Some(last) => last + 1,
                None if count == MOST_AT_ONCE || is_complete && count > 0 => count,
                None => return,
            };
            let lines = &String::from_utf8_lossy(&bytes[..end]);
            lines.lines().for_each(|line| self.gauge.read(line));
            if progress.is_verbose() {
                progress.report(Event::Output { step, lines });
            }
            self.shown += end as u64;
        }
    }
}
