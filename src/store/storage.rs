//! The interface to wherever a repository is stored. Paths are relative, with `/` between their parts.

use std::any::Any;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use crate::model::limits::Limit;
use crate::model::{Context, Error, Progress, Result};
use crate::sys::{atomic, read_limited};

pub trait Storage: Sync {
    /// The storage's name in messages.
    fn location(&self) -> String;

    fn open(&self, path: &str) -> Result<Option<Box<dyn Read + Send>>>;

    /// The local path, if the storage is a folder.
    fn local_path(&self, _path: &str) -> Option<PathBuf> {
        None
    }

    /// The web address, if a client needs no credentials to read it.
    fn public_url(&self) -> Option<String> {
        None
    }

    /// Why every file has seemed missing so far, if that may be for want of credentials.
    fn refusal(&self) -> Option<Error> {
        None
    }

    /// Whether the server that clients reach may answer a folder's address with its `index.html`.
    fn has_folder_pages(&self) -> bool {
        true
    }

    /// Writes at most `most` bytes of a file to `to`, unchecked. A storage that can resume a partial `to` does so, and
    /// starts again if `is_valid` then rejects the result.
    fn download(&self, path: &str, most: u64, to: &Path, _is_valid: &dyn Fn() -> Result<bool>) -> Result<()> {
        let mut input = self.open_required(path)?.take(most);
        fs_err::create_dir_all(atomic::parent(to))?;
        let mut out = std::io::BufWriter::with_capacity(1 << 17, fs_err::File::create(to)?);
        Ok(std::io::copy(&mut input, &mut out).and_then(|_| out.flush())?)
    }

    fn name_of(&self, path: &str) -> String {
        format!("{}/{path}", self.location())
    }

    fn open_required(&self, path: &str) -> Result<Box<dyn Read + Send>> {
        self.open(path)?.ok_or_else(|| Error::damage(format!("{} is missing", self.name_of(path))))
    }

    fn read(&self, path: &str, limit: &Limit) -> Result<Option<Vec<u8>>> {
        self.open(path)?.map(|reader| read_limited(reader, limit).context(|| self.name_of(path))).transpose()
    }

    fn read_required(&self, path: &str, limit: &Limit) -> Result<Vec<u8>> {
        read_limited(self.open_required(path)?, limit).context(|| self.name_of(path))
    }
}

/// Where the bytes of a file that is being published come from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Upload {
    /// A file in the storage's scratch folder, which must not change afterwards.
    Scratch(PathBuf),
    /// Another path of the same storage.
    Published(String),
}

/// A folder, with the name and bytes of each of its release files.
pub type ReleaseFolder = (String, Vec<(String, Vec<u8>)>);

/// What changes in one folder when its release files do.
pub struct Switch<'a> {
    pub folder: &'a str,
    /// Indexes below the folder that keep their names: each one's path, and a local file with its new content.
    pub indexes: Vec<(String, PathBuf)>,
    /// The name and bytes of each release file.
    pub files: &'a [(String, Vec<u8>)],
    /// The paths of files below the folder that go.
    pub withdrawn: Vec<String>,
}

pub trait WritableStorage: Storage {
    /// The repository's URL when no `--base-url` is given.
    fn default_url(&self) -> Result<String>;

    /// Makes us the only writer until the guard is dropped, with an empty scratch folder.
    fn lock(&self, progress: &dyn Progress) -> Result<Box<dyn Any + Send + Sync>>;

    /// A local folder for files on their way in. It is ours while we hold the lock.
    fn scratch(&self) -> &Path;

    /// An unused path in the scratch folder. An earlier file of that name is unlinked, not overwritten, since it may be
    /// a hard link to a published file.
    fn new_scratch_file(&self, name: &str) -> Result<PathBuf> {
        let path = self.scratch().join(name);
        atomic::if_present(fs_err::remove_file(&path))?;
        Ok(path)
    }

    /// Adds immutable files. Each appears atomically, and all are durable on return.
    fn put(&self, files: &[(String, Upload)]) -> Result<()>;

    /// Replaces one mutable file, atomically and durably.
    fn replace(&self, path: &str, bytes: &[u8]) -> Result<()>;

    /// Changes each folder: all at once if the storage can do that, or else in the order given.
    fn switch(&self, switches: &[Switch<'_>]) -> Result<()>;

    fn replace_release_files(&self, folders: &[ReleaseFolder]) -> Result<()> {
        let switches =
            folders.iter().map(|(folder, files)| Switch { folder, indexes: Vec::new(), files, withdrawn: Vec::new() });
        self.switch(&Vec::from_iter(switches))
    }

    /// Every file below a folder, with its size.
    fn list(&self, folder: &str) -> Result<Vec<(String, u64)>>;

    fn remove(&self, paths: &[String]) -> Result<()>;
}
