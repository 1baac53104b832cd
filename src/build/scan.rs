//! Lists a tree on disk, with each file's digest and facts.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arcstr::ArcStr;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::inspect;
use crate::inspect::FACTS_VERSION;
use crate::model::{Content, ContentLocation, Context, Digest, Entry, Error, Facts, FileList, Hashing, Kind, Result};
use crate::store::cache::{Cache, StatCache};
use crate::sys::atomic;

/// Takes over the hashing of files that it must read anyway, so that they are read only once.
pub trait LargeFileReader {
    fn wants(&self, name: &str, size: u64) -> bool;
    /// The digest of each file, given by its path and size.
    fn digests(&self, files: &[(PathBuf, u64)]) -> Result<Vec<Digest>>;
}

/// A file's digest and facts, and the version of the facts.
type FileInfo = (Digest, Option<Arc<Facts>>, u32);

/// Paths are examined this many at a time, since their metadata takes more memory than their entries.
const BATCH: usize = 1 << 14;

struct ScannedPath {
    name: ArcStr,
    metadata: Metadata,
    info: Option<FileInfo>,
    /// The file's other names in this tree.
    hard_links: Vec<ArcStr>,
}

/// For a folder that is scanned in every run. Only the files that have changed are read.
pub fn scan_cached(
    folder: &Path,
    cache: &Cache,
    skip: &dyn Fn(&Path) -> bool,
    large_files: Option<&dyn LargeFileReader>,
) -> Result<FileList> {
    let stat_cache = StatCache::open(cache, &format!("tree {}", folder.display()));
    let files = scan(folder, &stat_cache, skip, large_files)?;
    stat_cache.save().map(|()| files)
}

pub fn scan_once(folder: &Path, large_files: Option<&dyn LargeFileReader>) -> Result<FileList> {
    scan(folder, &StatCache::disabled(), &|_| false, large_files)
}

pub fn scan_without(folder: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<FileList> {
    scan(folder, &StatCache::disabled(), skip, None)
}

/// One file, as the entry `name`.
pub fn scan_file(path: &Path, name: &str) -> Result<Vec<Entry>> {
    let own_name = packable(Path::new(path.file_name().unwrap_or_default()), path)?;
    let file = ScannedPath { name: own_name, metadata: fs_err::metadata(path)?, info: None, hard_links: Vec::new() };
    let entries = entries_of(&atomic::parent(path).to_owned().into(), file, &StatCache::disabled())?;
    Ok(entries.iter().map(|entry| entry.moved_to(name)).collect())
}

fn scan(
    root: &Path,
    stat_cache: &StatCache<FileInfo>,
    skip: &dyn Fn(&Path) -> bool,
    large_files: Option<&dyn LargeFileReader>,
) -> Result<FileList> {
    let walk = WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| !skip(entry.path()));
    let name_of = |path: &Path| packable(path.strip_prefix(root).unwrap_or(path), path);
    let names = walk.map(|entry| name_of(entry?.path())).collect::<Result<Vec<_>>>()?;
    let stat = |name: &ArcStr| -> Result<ScannedPath> {
        let metadata = fs_err::symlink_metadata(root.join(name.as_str()))?;
        let info = stat_cache.get(name, &metadata).filter(|(.., version)| *version == FACTS_VERSION);
        Ok(ScannedPath { name: name.clone(), metadata, info, hard_links: Vec::new() })
    };
    let (root, mut entries, mut postponed) = (Arc::new(root.to_owned()), Vec::with_capacity(names.len()), Vec::new());
    let mut add = |paths: Vec<ScannedPath>| {
        let found = paths.into_par_iter().with_max_len(64).map(|file| entries_of(&root, file, stat_cache));
        found.collect::<Result<Vec<_>>>().map(|found| entries.extend(found.into_iter().flatten()))
    };
    let is_large = |file: &ScannedPath| {
        let is_unread = file.info.is_none() && file.metadata.is_file();
        is_unread && large_files.is_some_and(|reader| reader.wants(&file.name, file.metadata.len()))
    };
    for batch in names.chunks(BATCH) {
        let mut found = batch.par_iter().map(stat).collect::<Result<Vec<_>>>()?;
        postponed.extend(found.extract_if(.., |file| file.has_other_names() || is_large(file)));
        add(found)?;
    }

    let mut postponed = one_for_each_inode(postponed);
    if let Some(reader) = large_files {
        let wanted: Vec<_> = postponed.iter_mut().filter(|file| is_large(file)).collect();
        let sized: Vec<_> = wanted.iter().map(|file| (root.join(file.name.as_str()), file.metadata.len())).collect();
        for ((file, digest), (path, _)) in wanted.into_iter().zip(reader.digests(&sized)?).zip(&sized) {
            let info = (digest, facts_of(path)?, FACTS_VERSION);
            stat_cache.insert(&file.name, &file.metadata, &info);
            file.info = Some(info);
        }
    }
    add(postponed)?;
    // New folders inherit the set-group-ID bit, so if the top has it, nobody chose it for them.
    let inherited = fs_err::metadata(&*root)?.permissions().mode() & 0o2000;
    entries.iter_mut().filter(|entry| entry.is_folder()).for_each(|folder| folder.mode &= !inherited);
    FileList::new(entries)
}

impl ScannedPath {
    fn has_other_names(&self) -> bool {
        self.metadata.is_file() && self.metadata.nlink() > 1
    }
}

/// A file with several names is read once, under the first in sorted order.
fn one_for_each_inode(mut paths: Vec<ScannedPath>) -> Vec<ScannedPath> {
    paths.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    let (mut kept, mut positions) = (Vec::<ScannedPath>::new(), HashMap::new());
    for path in paths {
        let inode = (path.metadata.dev(), path.metadata.ino());
        let position = if path.has_other_names() { *positions.entry(inode).or_insert(kept.len()) } else { kept.len() };
        match kept.get_mut(position) {
            Some(first) => first.hard_links.push(path.name),
            None => kept.push(path),
        }
    }
    kept
}

/// An entry for each of a path's names.
fn entries_of(root: &Arc<PathBuf>, scanned: ScannedPath, stat_cache: &StatCache<FileInfo>) -> Result<Vec<Entry>> {
    let ScannedPath { name, metadata, info, hard_links } = scanned;
    let path = root.join(name.as_str());
    let kind = if metadata.is_dir() {
        Kind::Folder
    } else if metadata.is_symlink() {
        Kind::Link(packable(&fs_err::read_link(&path)?, &path)?)
    } else if metadata.is_file() {
        let read_now = || read(&path).inspect(|info| stat_cache.insert(&name, &metadata, info));
        let (digest, facts, _) = info.map_or_else(read_now, Ok)?;
        let (hard_link, origin) =
            ((!hard_links.is_empty()).then(|| name.clone()), ContentLocation::Disk(root.clone(), name.clone()));
        Kind::File(Content { size: metadata.len(), digest, facts, hard_link, origin }.into())
    } else {
        return Err(Error::input(format!("{} is a device, socket or pipe", path.display()))
            .help("packages hold only files, folders and links; remove it"));
    };
    let first = Entry { path: name, mode: metadata.permissions().mode() & 0o7777, kind };
    Ok(hard_links.into_iter().map(|name| first.moved_to(name)).chain([first.clone()]).collect())
}

/// Refuses a name that would break dpkg's line-based database or rpm's XML indexes.
fn packable(name: &Path, of: &Path) -> Result<ArcStr> {
    name.to_str()
        .filter(|name| !name.contains(|c: char| c.is_control() || "\u{fffe}\u{ffff}".contains(c)))
        .map(ArcStr::from)
        .ok_or_else(|| {
            Error::input(format!("{of:?} has a name or link target that is not UTF-8 or holds a control character"))
                .help("rename it")
        })
}

fn read(path: &Path) -> Result<FileInfo> {
    let mut file = Hashing::new(fs_err::File::open(path)?);
    let mut start = Vec::with_capacity(1 << 16);
    file.by_ref().take(1 << 16).read_to_end(&mut start)?;
    if start.len() == 1 << 16 {
        io::copy(&mut io::BufReader::with_capacity(1 << 17, &mut file), &mut io::sink())?;
    }
    Ok((file.digest(), if inspect::may_be_binary(&start) { facts_of(path)? } else { None }, FACTS_VERSION))
}

pub fn facts_of(path: &Path) -> Result<Option<Arc<Facts>>> {
    Ok(inspect::facts(fs_err::File::open(path)?).context(|| path.display())?.map(Arc::new))
}

/// For files outside any tree: patches, programs and roots' archives.
pub fn file_stat_cache(cache: &Cache) -> StatCache<Digest> {
    StatCache::open(cache, "single files")
}

/// The digest of one file, read only if it has changed.
pub fn file_digest(path: &Path, stat_cache: &StatCache<Digest>) -> Result<Digest> {
    stat_cache.get_or_read(&path.to_string_lossy(), &fs_err::metadata(path)?, || {
        Ok(Digest::of_reader(fs_err::File::open(path)?)?.0)
    })
}
