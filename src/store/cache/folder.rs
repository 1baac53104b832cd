//! An open cache: its lock, its paths, and the objects in it.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::{NamedTempFile, TempDir};

use super::bucket::CacheBucket;
use super::cache_layout;
use super::cache_layout::{LOCK, MARK};
use crate::model::{Content, ContentLocation, Digest, Error, Result};
use crate::sys::{Lock, atomic};

pub trait ContentReader: Read + Seek + Send {}

impl<T: Read + Seek + Send> ContentReader for T {}

pub struct Cache {
    root: PathBuf,
    /// The bucket through which machines share builds, plans, sources and roots.
    pub bucket: Option<CacheBucket>,
    /// Whether it may use what other machines made and that cannot be checked.
    pub trusts_others: bool,
    /// A shared lock that makes a prune wait until the cache is idle.
    in_use: Option<Lock>,
    is_marked: bool,
}

impl Cache {
    /// `named` is the folder that the user gave. If that holds other files, the cache is a folder inside it.
    pub fn open(named: &Path) -> Result<Self> {
        Self::make(&cache_layout::locate(named)?, Lock::shared)
    }

    /// Like `open`, but makes no cache where there is none.
    pub fn peek(named: &Path) -> Result<Self> {
        Self::if_there(named, Lock::shared)
    }

    /// Like `peek`, but waits until nobody else uses the cache.
    pub fn open_exclusive(named: &Path, on_wait: impl FnOnce()) -> Result<Self> {
        Self::if_there(named, |path| Lock::exclusive(path, on_wait))
    }

    fn if_there(named: &Path, lock: impl FnOnce(&Path) -> Result<Lock>) -> Result<Self> {
        let root = cache_layout::locate(named)?;
        if cache_layout::is_cache(&root) {
            return Self::make(&root, lock);
        }
        Ok(Self {
            root: root.canonicalize().unwrap_or(root),
            bucket: None,
            trusts_others: true,
            in_use: None,
            is_marked: false,
        })
    }

    fn make(root: &Path, lock: impl FnOnce(&Path) -> Result<Lock>) -> Result<Self> {
        fs_err::create_dir_all(root)?;
        if !cache_layout::is_marked(root) && cache_layout::holds_only_a_cache(root) {
            // Errors are ignored: another process may have made the mark, or the top folder may be read-only.
            let _ = fs_err::File::create_new(root.join(MARK));
        }
        let (in_use, is_marked) = (Some(lock(&root.join(LOCK))?), cache_layout::is_marked(root));
        Ok(Self { root: fs_err::canonicalize(root)?, bucket: None, trusts_others: true, in_use, is_marked })
    }

    /// False if `peek` found no cache. Nothing may then be written.
    pub fn exists(&self) -> bool {
        self.in_use.is_some()
    }

    /// Whether an entry of one of the cache's folders may be removed or replaced.
    pub fn owns(&self, folder: &str, entry: &Path) -> bool {
        let is_all_ours = self.is_marked && !self.path(folder).is_symlink();
        self.exists() && (is_all_ours || cache_layout::is_own_entry(folder, entry))
    }

    /// A cache in `folder` with no builds and no chunks. It shares this one's downloads, locks and logs, and the roots
    /// that were made here.
    pub fn empty_copy(&self, folder: &Path) -> Result<Self> {
        for shared in ["downloads", "roots", "locks", "logs"] {
            fs_err::create_dir_all(self.path(shared))?;
            fs_err::os::unix::fs::symlink(self.path(shared), folder.join(shared))?;
        }
        Ok(Self { trusts_others: false, ..Self::make(folder, Lock::shared)? })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.root.join(relative)
    }

    pub fn object(&self, digest: Digest) -> PathBuf {
        let name = digest.to_string();
        self.path(format!("objects/{}/{name}", &name[..2]))
    }

    pub fn lock(&self, name: &str, on_wait: impl FnOnce()) -> Result<Lock> {
        Lock::exclusive(&self.path("locks").join(name), on_wait)
    }

    pub fn temporary(&self) -> Result<NamedTempFile> {
        atomic::temporary_in(&self.path("tmp"))
    }

    pub fn temporary_folder(&self) -> Result<TempDir> {
        atomic::temporary_folder_in(&self.path("tmp"))
    }

    /// Pruning goes by the time of last use. Errors are ignored, since the cache may be read-only.
    pub fn mark_used(path: &Path) {
        let _ = fs_err::File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    }

    /// The file of content that is not in memory.
    pub fn locate(&self, content: &Content) -> PathBuf {
        match &content.origin {
            ContentLocation::Disk(folder, name) => folder.join(name.as_str()),
            _ => self.object(content.digest),
        }
    }

    pub fn read(&self, content: &Content) -> Result<Box<dyn ContentReader>> {
        Ok(match &content.origin {
            ContentLocation::Memory(bytes) => Box::new(std::io::Cursor::new(bytes.clone())),
            _ => Box::new(fs_err::File::open(self.locate(content))?),
        })
    }

    /// Appends a file's bytes to `buffer`, and checks their digest.
    pub fn read_checked(&self, content: &Content, buffer: &mut Vec<u8>) -> Result<()> {
        let start = buffer.len();
        buffer.reserve(content.size as usize + 1);
        self.read(content)?.take(content.size + 1).read_to_end(buffer)?;
        self.expect(content, Digest::of(&buffer[start..]))
    }

    /// Fails if reading `content` gave another digest. A damaged object is dropped, so that it is built again.
    pub fn expect(&self, content: &Content, found: Digest) -> Result<()> {
        if found == content.digest {
            return Ok(());
        }
        let path = self.locate(content);
        if matches!(content.origin, ContentLocation::Cache) {
            atomic::if_present(fs_err::remove_file(&path))?;
        }
        Err(Error::job(format!("{} changed after it was listed", path.display())).help("run the same command again"))
    }
}
