//! A signed release file and the indexes that it lists, checked.

use std::io::{BufReader, Read};

use jiff::Timestamp;

use crate::archive::{LimitedReader, decompress};
use crate::inspect::Identity;
use crate::model::{Context, Error, Format, Result, limits};
use crate::store::{FileRef, Storage};
use crate::sys::read_limited;

pub struct RepoMetadata<'a> {
    pub storage: &'a dyn Storage,
    pub format: Format,
    /// The folder that packages' paths are relative to, and that of the release file.
    pub base: String,
    pub folder: String,
    pub date: Timestamp,
    /// The release file and its signatures, in the order in which they are to be published.
    pub release_files: Vec<(String, Vec<u8>)>,
    pub indexes: Vec<ListedIndex>,
    /// A copy, which is asked for an index first.
    pub local_copy: Option<&'a dyn Storage>,
}

pub struct ListedIndex {
    /// The path below the release file's folder (apt), or the type (rpm-md).
    pub name: String,
    pub file: FileRef,
    /// Where it also lies under its checksum.
    pub by_hash: Option<String>,
}

/// A package as an index lists it.
pub struct ListedPackage {
    pub identity: Identity,
    pub file: FileRef,
}

/// Which part of an apt repository is meant. An rpm-md repository needs none of it.
#[derive(Default)]
pub struct Section {
    pub suite: Option<String>,
    pub components: Vec<String>,
    pub architectures: Vec<String>,
}

pub type IndexReader<'a> = BufReader<LimitedReader<LimitedReader<Box<dyn Read + 'a>>>>;

pub fn unsigned(storage: &dyn Storage, path: &str) -> Error {
    Error::job(format!("{} is not signed", storage.name_of(path))).help("rockpkg trusts only signed repositories")
}

impl RepoMetadata<'_> {
    /// An index's checked bytes. apt lists variants that need not exist.
    pub fn read(&self, index: &ListedIndex) -> Result<Option<Vec<u8>>> {
        let mut is_damaged = false;
        for (storage, is_origin) in
            self.local_copy.map(|storage| (storage, false)).into_iter().chain([(self.storage, true)])
        {
            for path in index.by_hash.iter().chain([&index.file.path]) {
                let Some(input) = storage.open(path)? else { continue };
                let (most, name) = (index.file.max_size(), || storage.name_of(path));
                limits::INDEX.check(most).context(name)?;
                let bytes = read_limited(input.take(most + 1), &limits::INDEX).context(name)?;
                if index.file.checksum.matches(&bytes[..])? {
                    return Ok(Some(bytes));
                }
                is_damaged |= is_origin;
            }
        }
        if is_damaged {
            Err(index.file.damaged(self.storage).help("the repository may be in mid-update; try again"))
        } else {
            Ok(None)
        }
    }

    /// Parses the first of an index's variants that exists.
    pub fn parse<T>(&self, variants: &[&ListedIndex], parse: impl FnOnce(IndexReader<'_>) -> Result<T>) -> Result<T> {
        for index in variants {
            if let Some(bytes) = self.read(index)? {
                let text = decompress(&bytes[..], &limits::INDEX)
                    .map(|text| BufReader::new(LimitedReader::new(text, &limits::INDEX_ENTRY)));
                return text.and_then(parse).context(|| self.storage.name_of(&index.file.path));
            }
        }
        let path =
            variants.first().map_or(format!("{}: its list of packages", self.folder), |index| index.file.path.clone());
        Err(Error::job(format!("{} is missing", self.storage.name_of(&path))))
    }
}
