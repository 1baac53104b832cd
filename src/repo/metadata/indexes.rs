//! Fetches a listed index to a file, checks it, and reads it as a stream.

use std::io::{self, BufReader, Read};
use std::path::Path;

use super::downloads::{Fetched, IndexFile};
use super::release::{IndexReader, ListedIndex, RepoMetadata};
use crate::archive::{LimitedReader, ReadAhead, decompress};
use crate::model::{Context, Digest, Error, Result, limits};
use crate::store::{FileRef, Storage};
use crate::sys::atomic;

impl RepoMetadata<'_> {
    /// Keeps downloads for later runs, in a folder below this one that is theirs alone.
    pub fn keep_indexes(&self, below: &Path) -> Result<()> {
        let section = &self.section;
        let key =
            Digest::of_value(&(self.storage.location(), &self.folder, &section.components, &section.architectures));
        self.downloads.keep_in(&below.join(key.short()), &self.indexes.iter().map(download_name).collect())
    }

    /// Asks the local copy, then the repository, once in a run.
    pub fn fetch(&self, index: &ListedIndex) -> Result<Fetched> {
        index.fetched.get_or_init(|| self.fetch_now(index)).clone()
    }

    fn fetch_now(&self, index: &ListedIndex) -> Result<Fetched> {
        let (file, mut local) = (&index.file, self.downloads.file(&download_name(index))?);
        if let Some(copy) = self.local_copy {
            for path in index.paths().rev() {
                let own = copy.local_path(path);
                let is_sound = match &own {
                    Some(own) => holds(own, file)?,
                    None => download(copy, path, file, &local.path)? == Some(true),
                };
                if is_sound {
                    (local.path, local.is_in_place) = (own.unwrap_or(local.path), *path == file.path);
                    return Ok(Fetched::Sound(local));
                }
            }
        }
        if holds(&local.path, file)? {
            return Ok(Fetched::Sound(local));
        }
        let mut outcome = Fetched::Missing;
        for path in index.paths() {
            match download(self.storage, path, file, &local.path)? {
                Some(true) => return Ok(Fetched::Sound(local)),
                Some(false) => outcome = Fetched::Damaged,
                None => {}
            }
        }
        Ok(outcome)
    }

    /// Whether the local copy has any of an index's variants, with whatever content.
    pub(super) fn is_in_copy(&self, variants: &[&ListedIndex]) -> Result<bool> {
        let Some(copy) = self.local_copy else { return Ok(false) };
        variants.iter().try_fold(false, |found, index| Ok(found || copy.open(&index.file.path)?.is_some()))
    }

    /// Fails unless the index is there and sound.
    pub fn fetch_required(&self, index: &ListedIndex) -> Result<IndexFile> {
        let error = match self.fetch(index)? {
            Fetched::Sound(local) => return Ok(local),
            Fetched::Damaged => index.file.damaged(self.storage),
            Fetched::Missing => Error::job(format!("{} is missing", self.storage.name_of(&index.file.path))),
        };
        Err(error.help("the repository may be in mid-update; try again"))
    }

    /// The first sound one of an index's variants, unpacked. `None` if there is none at all: apt lists variants that
    /// need not exist.
    pub fn open(&self, variants: &[&ListedIndex]) -> Result<Option<(String, IndexReader<'static>)>> {
        let mut damaged = None;
        for index in variants {
            // A folder that is only being looked at is read where it is.
            let own = self.storage.local_path(&index.file.path).filter(|_| self.local_copy.is_none());
            let local = match own.filter(|own| holds(own, &index.file).unwrap_or(false)) {
                Some(own) => own,
                None => match self.fetch(index)? {
                    Fetched::Sound(local) => local.path,
                    other => {
                        damaged = damaged.or(matches!(other, Fetched::Damaged).then_some(index));
                        continue;
                    }
                },
            };
            let name = self.storage.name_of(&index.file.path);
            let text = unpacked(&local, index).context(|| &name)?;
            return Ok(Some((name, BufReader::with_capacity(1 << 16, LimitedReader::new(text, &limits::INDEX_ENTRY)))));
        }
        damaged.map_or(Ok(None), |index| self.fetch_required(index).map(|_| None))
    }

    /// Parses the first sound one of an index's variants.
    pub fn parse<T>(&self, variants: &[&ListedIndex], parse: impl FnOnce(IndexReader<'_>) -> Result<T>) -> Result<T> {
        if let Some((name, text)) = self.open(variants)? {
            return parse(text).context(|| name);
        }
        let path =
            variants.first().map_or(format!("{}: its list of packages", self.folder), |index| index.file.path.clone());
        Err(Error::job(format!("{} is missing", self.storage.name_of(&path))))
    }
}

fn download_name(index: &ListedIndex) -> String {
    format!("index-{}", Digest::of(&index.name))
}

fn holds(local: &Path, file: &FileRef) -> Result<bool> {
    let fits = |found: std::fs::Metadata| found.is_file() && file.size.is_none_or(|size| size == found.len());
    Ok(local.metadata().is_ok_and(fits) && file.is_in(local)?)
}

/// Returns whether the file is sound, or `None` if it is not there.
fn download(storage: &dyn Storage, path: &str, file: &FileRef, to: &Path) -> Result<Option<bool>> {
    let Some(input) = storage.open(path)? else { return Ok(None) };
    // Ubuntu lists unpacked indexes that are over the limit, and does not serve them.
    limits::INDEX.check(file.max_size()).context(|| storage.name_of(path))?;
    atomic::if_present(fs_err::remove_file(to))?;
    let mut input = BufReader::with_capacity(1 << 17, input.take(file.max_size() + 1));
    io::copy(&mut input, &mut fs_err::File::create(to)?).context(|| storage.name_of(path))?;
    holds(to, file).map(Some)
}

pub(super) fn unpacked(local: &Path, index: &ListedIndex) -> Result<Box<dyn Read>> {
    // Only apt's indexes come as LZ4, so `decompress` does not know it.
    let (input, is_lz4) = (fs_err::File::open(local)?, index.name.ends_with(".lz4"));
    let open = move || match is_lz4 {
        true => Ok(decompress(lz4_flex::frame::FrameDecoder::new(BufReader::new(input)), &limits::INDEX)?),
        false => Ok(decompress(input, &limits::INDEX)?),
    };
    Ok(Box::new(ReadAhead::new(open)?))
}
