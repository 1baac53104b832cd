//! A repository in a local folder.

use std::any::Any;
use std::collections::BTreeSet;
use std::io::{self, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use percent_encoding::percent_encode;
use rayon::prelude::*;
use rustix::fs::{CWD, RenameFlags};
use rustix::io::Errno;
use walkdir::WalkDir;

use super::http;
use super::storage::{Storage, Switch, Upload, WritableStorage};
use crate::model::{Context, Error, Progress, Result, path};
use crate::sys::{Lock, atomic};

const LOCK: &str = ".lock";
/// The content of the lock file, which marks the folder as rockpkg's. Earlier releases left one of `EARLIER_MARKS`
/// instead.
const MARK: &[u8] = b"rockpkg\n";
const EARLIER_MARKS: [&str; 2] = ["state/repository", ".mirror.json"];
/// This folder and `PARTIAL_DOWNLOADS` are emptied whatever they hold.
const SCRATCH: &str = ".incoming";
pub const PARTIAL_DOWNLOADS: &str = ".partial";

pub struct Folder {
    root: PathBuf,
    scratch: PathBuf,
}

/// Empties the scratch folder before the lock is freed.
struct Writer {
    scratch: PathBuf,
    _lock: Lock,
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = atomic::remove_tree(&self.scratch);
    }
}

impl Folder {
    pub fn new(root: &Path) -> Self {
        Self { root: root.into(), scratch: root.join(SCRATCH) }
    }

    fn is_marked(&self) -> bool {
        fs_err::read(self.root.join(LOCK)).is_ok_and(|text| text == MARK)
            || EARLIER_MARKS.iter().any(|file| self.root.join(file).exists())
    }

    /// Recognises the unmarked downloads of an earlier release's first mirror run, which are named by checksum.
    fn holds_only_downloads(&self) -> bool {
        let is_checksum = |name: &[u8]| name.len() >= 32 && name.iter().all(u8::is_ascii_hexdigit);
        fs_err::read_dir(self.root.join(PARTIAL_DOWNLOADS))
            .is_ok_and(|mut files| files.all(|file| file.is_ok_and(|file| is_checksum(file.file_name().as_bytes()))))
    }

    fn refuse_others_files(&self) -> Result<()> {
        let is_in_the_way = |name: &&str| match self.root.join(name).symlink_metadata() {
            Ok(found) if found.is_symlink() => true,
            Ok(found) if *name == LOCK && found.len() == 0 => false,
            Ok(_) => !self.is_marked() && (*name != PARTIAL_DOWNLOADS || !self.holds_only_downloads()),
            Err(_) => false,
        };
        [LOCK, SCRATCH, PARTIAL_DOWNLOADS].into_iter().find(is_in_the_way).map_or(Ok(()), |name| {
            Err(Error::input(format!(
                "{} was not made by rockpkg, which would overwrite or delete it",
                self.name_of(name)
            ))
            .help("move it away, or name another folder with `--out`"))
        })
    }

    /// The local path. A top-level folder may be a link that the owner made; a link further down is refused.
    fn checked(&self, path: &str) -> Result<PathBuf> {
        match path::folders_above(path).skip(1).find(|folder| self.root.join(folder).is_symlink()) {
            None => Ok(self.root.join(path)),
            Some(link) => Err(Error::job(format!(
                "{} is a symbolic link, and rockpkg changes nothing through one",
                self.name_of(link)
            ))
            .help("remove the link")),
        }
    }

    fn flush_all(&self, paths: &BTreeSet<PathBuf>) -> Result<()> {
        // Past a few hundred files, one flush of the file system is quicker than a flush of each.
        if paths.len() > 512 {
            let root = fs_err::File::open(&self.root)?;
            return rustix::fs::syncfs(&root).map_err(io::Error::from).context(|| self.location());
        }
        paths.par_iter().try_for_each(|path| atomic::flush(path))
    }

    /// Flushes the parent folders of these paths, so that the new names survive a power cut.
    fn flush_names<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Result<()> {
        let folders: BTreeSet<&str> = paths.flat_map(path::folders_above).chain([""]).collect();
        self.flush_all(&folders.into_iter().map(|folder| self.root.join(folder)).collect())
    }

    /// A copy of a folder, made of hard links, with some files replaced.
    fn prepare_switch(&self, switch: &Switch<'_>, to_flush: &mut BTreeSet<PathBuf>) -> Result<PathBuf> {
        let (folder, names) = (switch.folder, new_names(switch));
        names.iter().try_for_each(|name| self.checked(&path::join(folder, name)).map(drop))?;
        let (live, next) = (self.root.join(folder), atomic::temporary_folder_in(&self.scratch)?.keep());
        fs_err::create_dir_all(&live)?;
        let last_change = names.iter().filter_map(|name| live.join(name).metadata().ok()?.modified().ok()).max();
        let time = last_change.map_or_else(SystemTime::now, a_second_after);
        let mut write = |name: &str, content: &mut dyn Read| {
            let path = next.join(name);
            fs_err::create_dir_all(atomic::parent(&path))?;
            let mut file = fs_err::File::create(&path)?;
            io::copy(&mut BufReader::with_capacity(1 << 17, content), &mut file)?;
            to_flush.insert(path);
            file.file().set_modified(time)
        };
        for (name, (_, local)) in names.iter().zip(&switch.indexes) {
            write(name, &mut fs_err::File::open(local)?)?;
        }
        switch.files.iter().try_for_each(|(name, bytes)| write(name, &mut &bytes[..]))?;
        let withdrawn = BTreeSet::from_iter(switch.withdrawn.iter().map(|path| self.root.join(path)));
        for entry in WalkDir::new(&live).into_iter().filter(|_| !folder.is_empty()) {
            let entry = entry?;
            let copy = next.join(entry.path().strip_prefix(&live).unwrap_or(entry.path()));
            if entry.file_type().is_dir() {
                fs_err::create_dir_all(&copy)?;
                to_flush.insert(copy);
            } else if !to_flush.contains(&copy) && !withdrawn.contains(entry.path()) {
                link_or_copy(entry.path(), &copy)?;
            }
        }
        Ok(next)
    }
}

/// The names in its folder of the files that a switch writes, in order.
fn new_names<'s>(switch: &'s Switch<'_>) -> Vec<&'s str> {
    let indexes = switch.indexes.iter().map(|(path, _)| path::below(path, switch.folder).unwrap_or(path));
    indexes.chain(switch.files.iter().map(|(name, _)| name.as_str())).collect()
}

/// apt keeps its old index unless a release file's time has grown by a whole second, so wait for that.
fn a_second_after(last: SystemTime) -> SystemTime {
    let next = UNIX_EPOCH + Duration::from_secs(last.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() + 1);
    if let Ok(wait) = next.duration_since(SystemTime::now()) {
        std::thread::sleep(wait.min(Duration::from_secs(1)));
    }
    next.max(SystemTime::now())
}

fn link_or_copy(from: &Path, to: &Path) -> Result<()> {
    match fs_err::hard_link(from, to) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::AlreadyExists) => {
            Err(error.into())
        }
        Err(_) => fs_err::copy(from, to).map_err(Into::into).and_then(|_| atomic::flush(to)),
        Ok(()) => Ok(()),
    }
}

impl Storage for Folder {
    fn location(&self) -> String {
        self.root.display().to_string()
    }

    fn local_path(&self, path: &str) -> Option<PathBuf> {
        Some(self.root.join(path))
    }

    fn open(&self, path: &str) -> Result<Option<Box<dyn Read + Send>>> {
        Ok(atomic::if_present(fs_err::File::open(self.root.join(path)))?.map(|file| Box::new(file) as _))
    }
}

impl WritableStorage for Folder {
    fn default_url(&self) -> Result<String> {
        let absolute = fs_err::canonicalize(&self.root)?;
        Ok(format!("file://{}", percent_encode(absolute.as_os_str().as_bytes(), http::UNSAFE_IN_PATHS)))
    }

    fn lock(&self, progress: &dyn Progress) -> Result<Box<dyn Any + Send + Sync>> {
        let waiting =
            || progress.note(&format!("waiting for another process that is publishing to {}", self.location()));
        self.refuse_others_files()?;
        let lock = Lock::exclusive(&self.root.join(LOCK), waiting)?;
        if !self.is_marked() {
            fs_err::write(self.root.join(LOCK), MARK)?;
        }
        atomic::remove_tree(&self.scratch)?;
        fs_err::create_dir(&self.scratch)?;
        Ok(Box::new(Writer { scratch: self.scratch.clone(), _lock: lock }))
    }

    fn scratch(&self) -> &Path {
        &self.scratch
    }

    fn put(&self, files: &[(String, Upload)]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let fresh = files
            .iter()
            .filter_map(|(_, from)| if let Upload::Scratch(path) = from { Some(path.clone()) } else { None });
        self.flush_all(&fresh.collect())?;
        let folders: BTreeSet<&str> = files.iter().map(|(path, _)| path::folder(path)).collect();
        for folder in folders {
            fs_err::create_dir_all(self.checked(&path::join(folder, "."))?.components().as_path())?;
        }
        for (path, from) in files {
            let from = match from {
                Upload::Scratch(path) => path.clone(),
                Upload::Published(path) => self.root.join(path),
            };
            // A hard link to a new name is atomic. An existing name, or a copy, needs a rename.
            if fs_err::hard_link(&from, self.root.join(path)).is_err() {
                let next = self.scratch.join("next");
                atomic::if_present(fs_err::remove_file(&next))?;
                link_or_copy(&from, &next)?;
                fs_err::rename(&next, self.root.join(path))?;
            }
        }
        self.flush_names(files.iter().map(|(path, _)| path.as_str()))
    }

    fn replace(&self, path: &str, bytes: &[u8]) -> Result<()> {
        let next = atomic::temporary_in(&self.scratch)?;
        fs_err::write(next.path(), bytes)?;
        atomic::flush(next.path())?;
        atomic::persist(next, &self.checked(path)?)?;
        self.flush_names([path].into_iter())
    }

    fn switch(&self, switches: &[Switch<'_>]) -> Result<()> {
        let mut to_flush = BTreeSet::new();
        let prepared = switches.iter().map(|switch| self.prepare_switch(switch, &mut to_flush));
        let prepared = prepared.collect::<Result<Vec<_>>>()?;
        self.flush_all(&to_flush)?;
        for (switch @ Switch { folder, .. }, next) in switches.iter().zip(prepared) {
            let live = self.root.join(folder);
            let exchange = || rustix::fs::renameat_with(CWD, &next, CWD, &live, RenameFlags::EXCHANGE);
            // The top folder holds the lock and the scratch folder, so it cannot be exchanged.
            match if folder.is_empty() { Err(Errno::NOTSUP) } else { exchange() } {
                // NFS and some others cannot exchange two folders.
                Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP | Errno::XDEV) => {
                    for name in new_names(switch) {
                        atomic::move_into_place(&next.join(name), &live.join(name))?;
                    }
                    self.remove(&switch.withdrawn)?;
                    atomic::flush(&live)?;
                }
                other => other.map_err(io::Error::from).context(|| format!("cannot replace {}", live.display()))?,
            }
        }
        self.flush_names(switches.iter().map(|switch| switch.folder))
    }

    fn list(&self, folder: &str) -> Result<Vec<(String, u64)>> {
        let mut files = Vec::new();
        let start = self.root.join(folder);
        let is_listed = start.is_dir() && self.checked(&path::join(folder, ".")).is_ok();
        for entry in is_listed.then(|| WalkDir::new(&start).sort_by_file_name()).into_iter().flatten() {
            let entry = entry?;
            let name = entry.path().strip_prefix(&self.root).ok().and_then(Path::to_str);
            if let Some(name) = name.filter(|_| entry.file_type().is_file()) {
                files.push((name.to_owned(), entry.metadata()?.len()));
            }
        }
        Ok(files)
    }

    fn remove(&self, paths: &[String]) -> Result<()> {
        for path in paths {
            atomic::if_present(fs_err::remove_file(self.checked(path)?))?;
            let folders: Vec<&str> = path::folders_above(path).collect();
            // Stops at the first folder that still holds something.
            let _ = folders.into_iter().rev().try_for_each(|folder| fs_err::remove_dir(self.root.join(folder)));
        }
        Ok(())
    }
}
