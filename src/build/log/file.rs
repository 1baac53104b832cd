//! A log that is being written.

use std::io::{Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::ending::Ending;
use super::follow::Follower;
use crate::model::{Digest, Error, Event, Fault, Progress, Result};
use crate::store::cache::Cache;
use crate::sys::process::Supervised;
use crate::sys::{atomic, process};

pub struct Log {
    path: PathBuf,
    file: fs_err::File,
}

impl Log {
    pub fn path_of(cache: &Cache, name: &str) -> PathBuf {
        cache.path(format!("logs/{name}.log"))
    }

    pub fn create(cache: &Cache, name: &str) -> Result<Self> {
        let path = Self::path_of(cache, name);
        fs_err::create_dir_all(atomic::parent(&path))?;
        let path = fs_err::canonicalize(atomic::parent(&path))?.join(path.file_name().unwrap_or_default());
        // A new file, since another process may still be writing the old one.
        atomic::if_present(fs_err::remove_file(&path))?;
        Ok(Self { file: fs_err::OpenOptions::new().read(true).append(true).create(true).open(&path)?, path })
    }

    pub fn write_line(&self, line: &str) -> Result<()> {
        Ok(writeln!(&self.file, "rockpkg: {line}")?)
    }

    /// Writes the last line. An interrupted step has none.
    pub fn end(&self, key: Digest, failure: Option<&Error>) {
        if failure.is_none_or(|error| error.fault != Fault::Interrupted) {
            let lead = if self.tail().last().is_some_and(|byte| *byte != b'\n') { "\n" } else { "" };
            // A full disk must not hide the step's own result.
            let _ = writeln!(&self.file, "{lead}rockpkg: {}", Ending::line(key, failure));
        }
    }

    /// Does `work`. What the log gains meanwhile gives the progress of `step`, and is shown if the user asked for it.
    pub fn shown_during<T>(&self, step: &str, progress: &dyn Progress, work: impl FnOnce() -> T) -> T {
        let pause = Duration::from_millis(if progress.is_verbose() { 50 } else { 500 });
        let length = self.file.metadata().map_or(0, |file| file.len());
        std::thread::scope(|scope| {
            let (_until_dropped, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                let (mut follower, mut is_complete) = (Follower::after(length), false);
                while !is_complete {
                    is_complete = ended.recv_timeout(pause) != Err(mpsc::RecvTimeoutError::Timeout);
                    follower.show(&self.path, Some(step), is_complete, progress);
                    progress.report(Event::Running { step, part: follower.part_done() });
                }
            });
            work()
        })
    }

    /// Runs a command with all its output in the log. `what` names the step in the log and in an error.
    pub fn run(&self, command: &mut Command, what: &str) -> Result<()> {
        self.check(self.status(command, what)?, what)
    }

    /// Like `run`, for a caller that judges the exit status itself.
    pub fn status(&self, command: &mut Command, what: &str) -> Result<ExitStatus> {
        self.start(command.stdout(self.file.file().try_clone()?), what)?.wait()
    }

    /// Starts a command whose standard output the caller has set.
    pub fn start(&self, command: &mut Command, what: &str) -> Result<Supervised> {
        self.write_line(what)?;
        process::set_usual_umask(command);
        Supervised::start(command.stdin(Stdio::null()).stderr(self.file.file().try_clone()?))
    }

    pub fn finish(&self, child: Supervised, what: &str) -> Result<()> {
        self.check(child.wait()?, what)
    }

    pub fn check(&self, status: ExitStatus, what: &str) -> Result<()> {
        match status {
            status if status.success() => Ok(()),
            status => Err(Error::job(format!("{what} failed ({status})"))
                .quote(process::last_lines(&self.tail(), 25))
                .help(format!("the whole log is {}", self.path.display()))),
        }
    }

    /// The last 64 KiB.
    pub fn tail(&self) -> Vec<u8> {
        tail_of(&self.file)
    }
}

pub fn tail_of(mut file: &fs_err::File) -> Vec<u8> {
    let (length, mut bytes) = (file.metadata().map_or(0, |metadata| metadata.len()), Vec::new());
    let _ = file.seek(SeekFrom::Start(length.saturating_sub(1 << 16))).and_then(|_| file.read_to_end(&mut bytes));
    bytes
}
