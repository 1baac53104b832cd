//! Lists a cache's entries, from the least to the most recently used, and prunes them.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use walkdir::WalkDir;
use walkdir::os::unix::MetadataExt;

use super::record::BuildRecord;
use super::temp_work_folder;
use crate::model::{Error, Progress, Result};
use crate::store::cache::{Cache, cache_layout};
use crate::sys::atomic;

/// Each kind of entry, with its folder.
const KINDS: [(&str, &str); 11] = [
    ("build", "builds"),
    ("ccache", "compiled"),
    ("test", "test-results"),
    ("piece", "pieces"),
    ("download", "downloads"),
    ("root", "roots"),
    ("pin", "pins"),
    ("work", "work"),
    ("plan", "plans"),
    ("log", "logs"),
    ("memo", "memos"),
];

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct CacheEntry {
    pub kind: &'static str,
    pub name: String,
    pub size: u64,
    pub last_used: Timestamp,
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    own_size: u64,
    /// The files of a build, which other builds may have too.
    #[serde(skip)]
    objects: BTreeSet<PathBuf>,
    /// The files of a root, which its layers and other roots may have too.
    #[serde(skip)]
    inodes: Vec<u64>,
}

pub struct Inventory {
    pub items: VecDeque<CacheEntry>,
    /// Each object's size and the number of builds that have it. What killed runs left in `tmp` is here too.
    objects: HashMap<PathBuf, (u64, usize)>,
    /// Likewise for the files of roots.
    inodes: HashMap<u64, (u64, usize)>,
    size: u64,
    dropped: Vec<PathBuf>,
}

fn entries<'a>(cache: &'a Cache, folder: &'a str) -> impl Iterator<Item = walkdir::DirEntry> {
    cache_layout::entries(cache.root(), folder).filter(move |entry| cache.owns(folder, entry.path()))
}

/// The size of each file by its inode, so that hard links count once.
fn files_of_tree(path: &Path) -> HashMap<u64, u64> {
    let top = if path.is_symlink() { temp_work_folder::linked_folder(path) } else { Some(path.to_owned()) };
    let files = top.into_iter().flat_map(WalkDir::new).flatten().filter_map(|entry| entry.metadata().ok());
    files.filter(|file| file.is_file()).map(|file| (file.ino(), file.len())).collect()
}

fn size_of_tree(path: &Path) -> u64 {
    files_of_tree(path).values().sum()
}

/// Decrements a shared file's count of users, and returns the bytes that this frees.
fn release((size, users): &mut (u64, usize)) -> u64 {
    *users -= 1;
    if *users == 0 { std::mem::take(size) } else { 0 }
}

impl Inventory {
    pub fn take(cache: &Cache) -> Result<Self> {
        // Without the records, every object would seem unused.
        let stored = entries(cache, "objects").filter(|_| !cache.path("builds").is_symlink());
        let loose = stored.chain(entries(cache, "tmp"));
        let mut objects: HashMap<PathBuf, (u64, usize)> =
            loose.map(|entry| (entry.path().into(), (size_of_tree(entry.path()), 0))).collect();
        let (mut items, mut inodes) = (Vec::new(), HashMap::<u64, (u64, usize)>::new());
        for (kind, folder) in KINDS {
            for entry in entries(cache, folder) {
                let Some(modified) = entry.metadata().ok().and_then(|file| file.modified().ok()) else { continue };
                let record = (kind == "build").then(|| BuildRecord::parse(&fs_err::read(entry.path()).ok()?)).flatten();
                let own: BTreeSet<PathBuf> =
                    record.iter().flat_map(BuildRecord::contents).map(|content| cache.object(content.digest)).collect();
                let files = files_of_tree(entry.path());
                let mut size = files.values().sum();
                let (own_size, shared) = if kind == "root" { (0, files) } else { (size, HashMap::new()) };
                shared.iter().for_each(|(inode, size)| inodes.entry(*inode).or_insert((*size, 0)).1 += 1);
                for object in &own {
                    let Some((object_size, users)) = objects.get_mut(object) else { continue };
                    size += *object_size;
                    *users += 1;
                }
                items.push(CacheEntry {
                    kind,
                    name: record
                        .map_or_else(|| entry.file_name().to_string_lossy().into_owned(), |record| record.info.task),
                    size,
                    last_used: Timestamp::try_from(modified).unwrap_or_default(),
                    path: entry.into_path(),
                    own_size,
                    objects: own,
                    inodes: shared.into_keys().collect(),
                });
            }
        }
        items.sort_by(|a, b| (a.last_used, &a.path).cmp(&(b.last_used, &b.path)));
        let shared = objects.values().chain(inodes.values()).map(|(size, _)| *size);
        let size = items.iter().map(|item| item.own_size).chain(shared).sum();
        Ok(Self { items: items.into(), objects, inodes, size, dropped: Vec::new() })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Drops the least recently used entries until both limits hold, and returns them. Nothing is deleted yet.
    pub fn drop_beyond(&mut self, max_size: Option<u64>, max_age: Option<Duration>) -> Vec<CacheEntry> {
        let (now, mut dropped) = (Timestamp::now(), Vec::new());
        while let Some(oldest) = self.items.front() {
            let is_stale = max_age.is_some_and(|age| now.duration_since(oldest.last_used).unsigned_abs() >= age);
            if !is_stale && max_size.is_none_or(|most| self.size <= most) {
                break;
            }
            dropped.extend(self.drop_oldest());
        }
        self.drop_leftovers();
        dropped
    }

    /// Drops the objects that no build lists any more.
    fn drop_leftovers(&mut self) {
        for (path, (size, _)) in self.objects.iter_mut().filter(|(_, (_, users))| *users == 0) {
            self.size -= std::mem::take(size);
            self.dropped.push(path.clone());
        }
    }

    fn drop_oldest(&mut self) -> Option<CacheEntry> {
        let item = self.items.pop_front()?;
        self.size -= item.own_size;
        self.dropped.push(item.path.clone());
        for object in &item.objects {
            self.size -= self.objects.get_mut(object).map_or(0, release);
        }
        for inode in &item.inodes {
            self.size -= self.inodes.get_mut(inode).map_or(0, release);
        }
        Some(item)
    }

    pub fn delete_dropped(&self) -> Result<()> {
        let linked =
            self.dropped.iter().filter_map(|path| Some(temp_work_folder::linked_folder(path)?.parent()?.to_owned()));
        let bases: BTreeSet<PathBuf> = linked.chain(temp_work_folder::bases()).collect();
        for path in &self.dropped {
            if path.is_dir() && !path.is_symlink() {
                // A root that is half deleted must not be mistaken for a complete one.
                let renamed = path.with_added_extension("deleted");
                atomic::remove_tree(&renamed)?;
                fs_err::rename(path, &renamed)?;
                atomic::remove_tree(&renamed)?;
            } else {
                atomic::if_present(fs_err::remove_file(path))?;
            }
            // An empty parent goes too: a folder of chunks implies that a file of that size is cached.
            let _ = fs_err::remove_dir(atomic::parent(path));
        }
        bases.iter().for_each(|base| temp_work_folder::remove_abandoned(base));
        Ok(())
    }
}

/// `named` is the folder that the user gave.
pub fn check_prunable(named: &Path, cache: &Cache, progress: &dyn Progress) -> Result<()> {
    let mut folders = cache_layout::FOLDERS.iter();
    // A script may prune before its first build, so only a folder that could be taken for a cache is an error.
    if !cache.exists() && folders.any(|name| named.join(name).exists()) && !cache_layout::holds_only_a_cache(named) {
        return Err(Error::input(format!("{} is not a cache of rockpkg, so nothing was removed", named.display()))
            .help("give `--cache` the folder that your builds use"));
    }
    for link in cache_layout::FOLDERS.iter().map(|name| cache.path(name)).filter(|path| path.is_symlink()) {
        progress.warn(&format!("{} is a link, so nothing in it is removed", link.display()));
    }
    Ok(())
}
