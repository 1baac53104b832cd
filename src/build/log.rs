//! The log that each task and root keeps.

use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::model::{Error, Result};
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

    /// Runs a command with all its output in the log. `what` names the step in the log and in an error.
    pub fn run(&self, command: &mut Command, what: &str) -> Result<()> {
        let child = self.start(command.stdout(self.file.file().try_clone()?), what)?;
        self.finish(child, what)
    }

    /// Starts a command whose standard output the caller has set.
    pub fn start(&self, command: &mut Command, what: &str) -> Result<Supervised> {
        self.write_line(what)?;
        // SAFETY: `umask` is one system call, which may be made between fork and exec.
        unsafe {
            command.pre_exec(|| {
                rustix::process::umask(0o022.into());
                Ok(())
            })
        };
        Supervised::start(command.stdin(Stdio::null()).stderr(self.file.file().try_clone()?))
    }

    pub fn finish(&self, child: Supervised, what: &str) -> Result<()> {
        match child.wait()? {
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
