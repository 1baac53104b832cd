//! An apt or rpm-md repository as its clients read it, whoever made it.

mod apt;
mod rpm_md;
mod xml;

use std::collections::BTreeSet;
use std::io::{BufReader, Read};

use jiff::Timestamp;

use crate::archive::{Metered, decompress};
use crate::inspect::Identity;
use crate::model::{Context, Error, Format, Result, limits};
use crate::sign::Keyring;
use crate::store::{FileRef, Storage};
use crate::sys::read_limited;

/// One signed release file, checked, and the indexes that it lists.
pub struct RepoMetadata<'a> {
    pub storage: &'a dyn Storage,
    pub format: Format,
    /// The folder that packages' paths are relative to, and that of the release file.
    pub base: String,
    pub folder: String,
    pub date: Timestamp,
    /// The release file and its signatures, in the order in which they are to be published.
    pub release_files: Vec<(String, Vec<u8>)>,
    pub indexes: Vec<Index>,
    /// A copy, which is asked for an index first.
    pub nearer: Option<&'a dyn Storage>,
}

pub struct Index {
    /// For apt, its path below the release file's folder. For rpm-md, its type.
    pub name: String,
    pub file: FileRef,
    /// Where it also lies under its checksum.
    pub by_hash: Option<String>,
}

/// A package as an index lists it.
pub struct Listed {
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

type Text<'a> = BufReader<Metered<Metered<Box<dyn Read + 'a>>>>;

impl<'a> RepoMetadata<'a> {
    /// Whatever kind of repository lies at the top of a place. Without `trust`, no signature is checked.
    pub fn find(storage: &'a dyn Storage, section: &Section, trust: Option<&Keyring>) -> Result<Self> {
        let found = match &section.suite {
            Some(suite) => Self::apt(storage, "", suite, trust)?,
            None => Self::rpm_md(storage, "", trust)?
                .map_or_else(|| Self::apt(storage, "", "./", trust), |found| Ok(Some(found)))?,
        };
        let missing = || {
            match &section.suite {
            Some(suite) => Error::input(format!("{} has no apt suite `{suite}`", storage.location())).help("give the address and the suite as a sources list has them"),
            None => Error::input(format!("there is no repository at {}", storage.location()))
                .help("give the folder that holds `state` (rockpkg) or `repodata` (rpm-md), or for apt the one that holds `dists`, with `--suite`"),
        }
        };
        let mut metadata = found.ok_or_else(missing)?;
        if metadata.format == Format::Deb {
            metadata.narrow_apt(section)?;
        }
        Ok(metadata)
    }

    /// An index's checked bytes. apt lists variants that need not exist.
    pub fn read(&self, index: &Index) -> Result<Option<Vec<u8>>> {
        let mut is_damaged = false;
        for (storage, is_origin) in
            self.nearer.map(|storage| (storage, false)).into_iter().chain([(self.storage, true)])
        {
            for path in index.by_hash.iter().chain([&index.file.path]) {
                let Some(input) = storage.open(path)? else { continue };
                let (most, name) = (index.file.most(), || storage.name_of(path));
                limits::INDEX.check(most).context(name)?;
                let bytes = read_limited(input.take(most + 1), &limits::INDEX).context(name)?;
                if index.file.checksum.fits(&bytes[..])? {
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
    fn parse<T>(&self, variants: &[&Index], parse: impl FnOnce(Text<'_>) -> Result<T>) -> Result<T> {
        for index in variants {
            if let Some(bytes) = self.read(index)? {
                let text = decompress(&bytes[..], &limits::INDEX)
                    .map(|text| BufReader::new(Metered::new(text, &limits::INDEX_ENTRY)));
                return text.and_then(parse).context(|| self.storage.name_of(&index.file.path));
            }
        }
        let path =
            variants.first().map_or(format!("{}: its list of packages", self.folder), |index| index.file.path.clone());
        Err(Error::job(format!("{} is missing", self.storage.name_of(&path))))
    }

    /// Every binary package, each once.
    pub fn packages(&self) -> Result<Vec<Listed>> {
        let (mut packages, mut seen, mut items) = (Vec::new(), BTreeSet::new(), 0);
        let mut keep = |package: Listed| {
            if seen.insert(package.file.clone()) {
                let Identity { depends, provides, displaces, .. } = &package.identity;
                items += 1 + depends.iter().flatten().count() + provides.len() + displaces.len();
                packages.push(package);
            }
            limits::INDEX_ITEMS.check(items as u64)
        };
        if self.format == Format::Deb { self.apt_packages(&mut keep) } else { self.rpm_packages(&mut keep) }?;
        Ok(packages)
    }

    /// Every file that the indexes list, sources too.
    pub fn files(&self) -> Result<Vec<FileRef>> {
        let sources = if self.format == Format::Deb { self.apt_sources()? } else { Vec::new() };
        Ok(self.packages()?.into_iter().map(|package| package.file).chain(sources).collect())
    }

    /// Calls `visit` with each path that a package installs, and the package's name.
    /// Returns false if no index has the paths.
    pub fn for_each_path(&self, visit: &mut dyn FnMut(&str, &str)) -> Result<bool> {
        if self.format == Format::Deb { self.apt_paths(visit) } else { self.rpm_paths(visit) }
    }
}

fn unsigned(storage: &dyn Storage, path: &str) -> Error {
    Error::job(format!("{} is not signed", storage.name_of(path))).help("rockpkg trusts only signed repositories")
}
