//! A file's path, size and checksum, as a signed index lists them.

use std::io::Read;
use std::path::Path;

use super::storage::Storage;
use crate::model::{Checksum, Error, Result, limits, path};
use crate::sys::atomic;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileRef {
    pub path: String,
    pub size: Option<u64>,
    pub checksum: Checksum,
}

impl FileRef {
    /// From another tool's index, whose paths are relative to `base`.
    pub fn listed(base: &str, relative: &str, size: Option<&str>, checksum: Checksum) -> Result<Self> {
        // A client appends the path to the repository's address, and the server resolves `.`, `..` and `//`.
        let (tidy, _) = path::without_dots(relative).unwrap_or_default();
        // Names with a leading dot are reserved for the lock, the mirror state and incoming files.
        if !path::stays_inside(&tidy) || tidy.starts_with('.') {
            return Err(Error::job(format!(
                "it lists `{:.200}`, which leaves the repository's folder",
                relative.escape_debug().to_string()
            ))
            .help("nothing was changed; tell the repository's owner"));
        }
        let size = size.map(|size| size.parse().map_err(|_| Error::job(format!("`{size:.40}` is not a size"))));
        Ok(Self { path: path::join(base, &tidy), size: size.transpose()?, checksum })
    }

    /// The most bytes to read.
    pub fn max_size(&self) -> u64 {
        self.size.unwrap_or(limits::INDEX.max)
    }

    pub fn is_in(&self, local: &Path) -> Result<bool> {
        let file = atomic::if_present(fs_err::File::open(local))?;
        file.map_or(Ok(false), |file| self.checksum.matches(file.take(self.max_size().saturating_add(1))))
    }

    pub fn damaged(&self, storage: &dyn Storage) -> Error {
        Error::damage(format!(
            "{} is damaged: it does not match its checksum in the index",
            storage.name_of(&self.path)
        ))
    }

    /// Reads the stored file, and checks its checksum.
    pub fn check(&self, storage: &dyn Storage) -> Result<()> {
        let whole = storage.open_required(&self.path)?.take(self.max_size().saturating_add(1));
        if self.checksum.matches(whole)? { Ok(()) } else { Err(self.damaged(storage)) }
    }

    /// Downloads the file to `to` and checks it, resuming a partial download.
    pub fn fetch(&self, storage: &dyn Storage, to: &Path) -> Result<()> {
        if self.is_in(to)? {
            return Ok(());
        }
        storage.download(&self.path, self.max_size(), to, &|| self.is_in(to))?;
        if self.is_in(to)? {
            return Ok(());
        }
        fs_err::remove_file(to)?;
        Err(self.damaged(storage).help("the repository may be in mid-update; try again, then tell its owner"))
    }
}
