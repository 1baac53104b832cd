//! Lists a tree on disk, with each file's digest and facts, and lays a list out on disk again.

use std::fs::{Metadata, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rayon::prelude::*;
use walkdir::WalkDir;

use crate::archive::ChunkCache;
use crate::inspect;
use crate::inspect::FACTS_VERSION;
use crate::model::{Content, ContentLocation, Context, Digest, Entry, Error, Facts, FileList, Hashing, Kind, Result};
use crate::store::cache::{Cache, StatCache};
use crate::sys::atomic;

/// The last part is the version of the facts.
pub type Reading = (Digest, Option<Arc<Facts>>, u32);

type PathTest<'a> = &'a (dyn Fn(&str) -> bool + Sync);

pub struct Scan<'a> {
    pub stat_cache: &'a StatCache<Reading>,
    pub skip: &'a (dyn Fn(&Path) -> bool + Sync),
    /// Where to compress large files as they are read, and which paths are worth that.
    pub compress: Option<(&'a ChunkCache<'a>, PathTest<'a>)>,
}

struct Found {
    name: String,
    path: PathBuf,
    metadata: Metadata,
    reading: Option<Reading>,
}

impl Scan<'_> {
    pub fn tree(&self, root: &Path) -> Result<FileList> {
        let walk = WalkDir::new(root).min_depth(1).into_iter().filter_entry(|entry| !(self.skip)(entry.path()));
        let paths = walk.map(|entry| Ok(entry?.into_path())).collect::<Result<Vec<PathBuf>>>()?;
        let look = |path: PathBuf| -> Result<Found> {
            let (name, metadata) =
                (packable(path.strip_prefix(root).unwrap_or(&path), &path)?, fs_err::symlink_metadata(&path)?);
            let reading = self.stat_cache.recall(&name, &metadata).filter(|(.., version)| *version == FACTS_VERSION);
            Ok(Found { reading, name, path, metadata })
        };
        let mut found = paths.into_par_iter().map(look).collect::<Result<Vec<Found>>>()?;

        if let Some((chunks, is_wanted)) = self.compress {
            let is_new = |f: &Found| {
                f.reading.is_none()
                    && f.metadata.is_file()
                    && chunks.is_surely_new(f.metadata.len())
                    && is_wanted(&f.name)
            };
            let new: Vec<&mut Found> = found.iter_mut().filter(|file| is_new(file)).collect();
            let digests = chunks
                .hash_and_compress(&new.iter().map(|f| (f.path.as_path(), f.metadata.len())).collect::<Vec<_>>())?;
            for (file, digest) in new.into_iter().zip(digests) {
                let reading = (digest, facts_of(&file.path)?, FACTS_VERSION);
                self.stat_cache.learn(&file.name, &file.metadata, &reading);
                file.reading = Some(reading);
            }
        }
        let mut entries =
            found.into_par_iter().with_max_len(64).map(|file| self.entry(file)).collect::<Result<Vec<_>>>()?;
        // In a group's shared folder, the set-group-ID bit spreads to every folder without anyone meaning it.
        let inherited = fs_err::metadata(root)?.permissions().mode() & 0o2000;
        entries.iter_mut().filter(|entry| entry.is_folder()).for_each(|folder| folder.mode &= !inherited);
        FileList::new(entries)
    }

    fn entry(&self, Found { name, path, metadata, reading }: Found) -> Result<Entry> {
        let kind = if metadata.is_dir() {
            Kind::Folder
        } else if metadata.is_symlink() {
            Kind::Link(packable(&fs_err::read_link(&path)?, &path)?)
        } else if metadata.is_file() {
            let learn = || read(&path).inspect(|reading| self.stat_cache.learn(&name, &metadata, reading));
            let (digest, facts, _) = reading.map_or_else(learn, Ok)?;
            Kind::File(Content { size: metadata.len(), digest, facts, origin: ContentLocation::Disk(path.into()) })
        } else {
            return Err(Error::input(format!("{} is a device, socket or pipe", path.display()))
                .help("packages hold only files, folders and links; remove it"));
        };
        Ok(Entry { path: name, mode: metadata.permissions().mode() & 0o7777, kind })
    }
}

/// dpkg's database has a line for each path, and rpm's indexes are XML.
fn packable(name: &Path, of: &Path) -> Result<String> {
    name.to_str()
        .filter(|name| !name.contains(|c: char| c.is_control() || "\u{fffe}\u{ffff}".contains(c)))
        .map(String::from)
        .ok_or_else(|| {
            Error::input(format!("{of:?} has a name or link target that is not UTF-8 or holds a control character"))
                .help("rename it")
        })
}

fn read(path: &Path) -> Result<Reading> {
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
    stat_cache.recall_or(&path.to_string_lossy(), &fs_err::metadata(path)?, || {
        Ok(Digest::of_reader(fs_err::File::open(path)?)?.0)
    })
}

/// Removes from a folder what the list did not put there, such as a link in place of a file or folder.
pub fn remove_strays(files: &FileList, folder: &Path) -> Result<()> {
    if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return atomic::remove_tree(folder);
    }
    let mut strays = Vec::<PathBuf>::new();
    let is_listed = |found: &walkdir::DirEntry| {
        let listed = found.path().strip_prefix(folder).ok().and_then(|name| files.get(name.to_str()?));
        let is_listed = listed.is_some_and(|entry| match &entry.kind {
            Kind::Folder => found.file_type().is_dir(),
            Kind::File(_) => found.file_type().is_file(),
            Kind::Link(to) => found.path().read_link().is_ok_and(|found| found == Path::new(to)),
        });
        strays.extend((!is_listed).then(|| found.path().to_owned()));
        is_listed
    };
    WalkDir::new(folder).min_depth(1).into_iter().filter_entry(is_listed).try_for_each(|entry| entry.map(drop))?;
    strays.iter().try_for_each(|path| atomic::remove_tree(path))
}

/// Copies a list's files into a folder. What `before` already put there is left untouched, so that
/// a build tool sees only real changes. The files get `time`, or else the present time.
pub fn lay_out(
    files: &FileList,
    before: &FileList,
    into: &Path,
    time: Option<SystemTime>,
    cache: &Cache,
) -> Result<()> {
    let is_in = |list: &FileList, entry: &Entry| {
        list.get(&entry.path).is_some_and(|other| other.identity() == entry.identity())
    };
    for gone in before.iter().rev().filter(|entry| !is_in(files, entry)) {
        let path = into.join(&gone.path);
        if gone.is_folder() { atomic::remove_tree(&path)? } else { _ = atomic::if_present(fs_err::remove_file(path))? }
    }
    fs_err::create_dir_all(into)?;
    files
        .iter()
        .filter(|entry| entry.is_folder())
        .try_for_each(|folder| fs_err::create_dir_all(into.join(&folder.path)))?;
    files
        .par_iter()
        .filter(|entry| !is_in(before, entry) || into.join(&entry.path).symlink_metadata().is_err())
        .try_for_each(|entry| {
            let path = into.join(&entry.path);
            match &entry.kind {
                Kind::Folder => Ok(()),
                Kind::Link(to) => Ok(fs_err::os::unix::fs::symlink(to, path)?),
                Kind::File(content) => {
                    let mut copy = Hashing::new(fs_err::File::create(&path)?);
                    io::copy(&mut io::BufReader::with_capacity(1 << 16, cache.read(content)?), &mut copy)?;
                    cache.expect(content, copy.digest())?;
                    copy.inner.set_permissions(Permissions::from_mode(if entry.mode & 0o100 == 0 {
                        0o644
                    } else {
                        0o755
                    }))?;
                    Ok(time.map_or(Ok(()), |time| copy.inner.file().set_modified(time))?)
                }
            }
        })
}
