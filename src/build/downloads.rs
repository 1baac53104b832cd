//! The cache's downloaded files, each named by its checksum, and their copies in its bucket.

use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::model::{Digest, Error, Result, Span, limits};
use crate::store::cache::Cache;
use crate::store::http::{self, Retry, Session};
use crate::sys::atomic;

#[derive(Clone, Copy)]
pub struct Downloads<'a> {
    pub cache: &'a Cache,
    pub offline: bool,
    pub retry: Retry,
}

impl Downloads<'_> {
    fn path(self, sha256: Digest) -> PathBuf {
        path_in(self.cache, sha256)
    }

    /// The file with this checksum, if it is there and undamaged.
    pub fn find(self, sha256: Digest) -> Option<PathBuf> {
        let path = Some(self.path(sha256)).filter(|path| digest_of(path).is_ok_and(|found| found == sha256));
        path.inspect(|path| Cache::mark_used(path))
    }

    /// Like `find`, for a file that may never be read. Whoever reads it checks it.
    pub fn find_unchecked(self, sha256: Digest, size: u64) -> Option<PathBuf> {
        let path = Some(self.path(sha256)).filter(|path| path.metadata().is_ok_and(|found| found.len() == size));
        path.inspect(|path| Cache::mark_used(path))
    }

    /// Removes a file that turned out to be damaged, so that the next run fetches it.
    pub fn discard(cache: &Cache, sha256: Digest) -> Error {
        let path = path_in(cache, sha256);
        let _ = fs_err::remove_file(&path);
        Error::job(format!("{} was damaged", path.display())).help("run the same command again")
    }

    /// The file with this checksum, which `fetch` writes if it is missing. `span` is where the user gave the checksum.
    /// `origin` is the address or the package that it is to come from.
    pub fn get(
        self,
        sha256: Digest,
        origin: &str,
        span: &Span,
        fetch: &dyn Fn(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let _lock = self.cache.lock(&format!("download-{sha256}"), || {})?;
        if let Some(path) = self.find(sha256).or_else(|| self.receive(sha256, Some(origin))) {
            return Ok(path);
        }
        self.refuse_if_offline("this is not in the cache")?;
        let (path, partial) = (self.path(sha256), self.path(sha256).with_extension("partial"));
        fs_err::create_dir_all(atomic::parent(&partial))?;
        // Resuming a download must not write through a link.
        if partial.is_symlink() {
            fs_err::remove_file(&partial)?;
        }
        fetch(&partial)?;
        self.keep_if_right(&partial, sha256, span)?;
        self.share(sha256, Some(origin));
        Ok(path)
    }

    /// The file with this checksum, if the bucket has it undamaged.
    pub fn receive(self, sha256: Digest, origin: Option<&str>) -> Option<PathBuf> {
        let keep = |file: NamedTempFile| match digest_of(file.path())? == sha256 {
            true => atomic::persist(file, &self.path(sha256)),
            false => Err(Error::job("it does not match its checksum")),
        };
        let (bucket, folder) = (self.cache.bucket.as_ref()?, self.cache.path("tmp"));
        bucket.try_download(&path_in_bucket(sha256, origin), &folder, keep).then(|| self.path(sha256))
    }

    /// Gives the bucket a file that had to be fetched.
    pub fn share(self, sha256: Digest, origin: Option<&str>) {
        let open = || Ok(fs_err::File::open(self.path(sha256))?);
        self.cache.bucket.iter().for_each(|bucket| bucket.try_upload(&path_in_bucket(sha256, origin), open));
    }

    /// Fetches a file even if the cache has one with this checksum, to see whether it is that one.
    pub fn check(self, sha256: Digest, span: &Span, fetch: &dyn Fn(&Path) -> Result<()>) -> Result<()> {
        let folder = self.cache.temporary_folder()?;
        let file = folder.path().join("download");
        fetch(&file).and_then(|()| self.keep_if_right(&file, sha256, span))
    }

    /// A file with another checksum is kept under that one, for the run after the recipe is mended.
    fn keep_if_right(self, file: &Path, sha256: Digest, span: &Span) -> Result<()> {
        match self.keep(file)? {
            found if found == sha256 => Ok(()),
            found => Err(Error::input(format!("the download's checksum is {found}, not this one"))
                .at(span)
                .help(format!("the address is wrong, or the file was changed; {}", checksum_to_paste(found)))),
        }
    }

    /// Keeps the file that `fetch` writes, and returns the help that gives its checksum.
    pub fn find_checksum(self, fetch: &dyn Fn(&Path) -> Result<()>) -> Result<String> {
        let folder = self.cache.temporary_folder()?;
        let file = folder.path().join("download");
        fetch(&file).and_then(|()| self.keep(&file)).map(checksum_to_paste)
    }

    /// Moves a file in the cache to the name of its checksum, and returns that checksum.
    pub fn keep(self, file: &Path) -> Result<Digest> {
        let sha256 = digest_of(file)?;
        atomic::move_into_place(file, &self.path(sha256)).map(|()| sha256)
    }

    /// Resumes what is in `to`, and starts again if the result then has another checksum. The caller checks it.
    pub fn download_url(self, url: &str, sha256: Option<Digest>, to: &Path) -> Result<()> {
        let session = Session::new(url, &self.retry.into())?;
        let is_valid = || sha256.map_or(Ok(true), |sha256| Ok(digest_of(to)? == sha256));
        http::download(&session, &session.address, to, limits::ARCHIVE_UNPACKED.max, &is_valid)
    }

    pub fn refuse_if_offline(self, reason: &str) -> Result<()> {
        match self.offline {
            true => Err(Error::job(format!("{reason}, and `--offline` forbids fetching it"))
                .help("run once without `--offline`")),
            false => Ok(()),
        }
    }
}

fn path_in(cache: &Cache, sha256: Digest) -> PathBuf {
    cache.path(format!("downloads/{sha256}"))
}

/// A checksum that a user wrote counts only with its origin. Otherwise a recipe that got a new address and kept its old
/// checksum would be built from the old file, where it should be refused.
fn path_in_bucket(sha256: Digest, origin: Option<&str>) -> String {
    let origin = origin.map(|origin| format!("-{}", Digest::of(http::shown(origin)).short()));
    format!("downloads/{sha256}{}", origin.unwrap_or_default())
}

fn digest_of(path: &Path) -> Result<Digest> {
    Ok(Digest::of_reader(fs_err::File::open(path)?)?.0)
}

fn checksum_to_paste(sha256: Digest) -> String {
    format!("if you trust this file, write:\nsha256 = \"{sha256}\"")
}
