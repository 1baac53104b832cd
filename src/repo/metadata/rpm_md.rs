//! Reads an rpm-md repository's `repomd.xml` and indexes.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use super::release::{ListedIndex, ListedPackage, RPM_RELEASE_NAMES, RepoMetadata, unsigned};
use super::solvable::Solvable;
use super::xml::{Element, for_each_element};
use crate::archive::{LimitedReader, decompress};
use crate::inspect::Identity;
use crate::model::{Checksum, Constraint, Context, Dependency, Error, Format, Relation, Result, limits, path};
use crate::sign::Keyring;
use crate::store::{FileRef, Storage};

/// The types of index that dnf or zypper fetches whenever they are listed. dnf prefers those that add `_zck`.
const NEEDED: [&str; 9] =
    ["primary", "filelists", "updateinfo", "group", "group_gz", "modules", "prestodelta", "deltainfo", "susedata"];

impl<'a> RepoMetadata<'a> {
    pub fn rpm_md(storage: &'a dyn Storage, base: &str, trust: Option<&Keyring>) -> Result<Option<Self>> {
        let folder = path::join(base, "repodata");
        let (repomd_path, read) = (format!("{folder}/repomd.xml"), |name: &str| {
            storage.read(&format!("{folder}/{name}"), &limits::RELEASE_FILE)
        });
        let Some(repomd) = read("repomd.xml")? else { return Ok(None) };
        let signature = read("repomd.xml.asc")?;
        if let Some(keys) = trust {
            let signature = signature.as_ref().ok_or_else(|| unsigned(storage, &repomd_path))?;
            keys.verify_detached(&repomd, signature).context(|| storage.name_of(&repomd_path))?;
        }
        let (mut indexes, mut seconds) = (BTreeMap::new(), 0.0_f64);
        let whole: Box<dyn Read> = Box::new(decompress(&repomd[..], &limits::RELEASE_FILE)?);
        let text = BufReader::new(LimitedReader::new(whole, &limits::INDEX_ENTRY));
        let entry = |data: &Element, _: &Element| {
            seconds = seconds.max(data.text_of("timestamp").parse().unwrap_or(0.0));
            indexes.insert(data.attribute("type").to_owned(), data.file(base, data.text_of("size"))?);
            Ok(())
        };
        for_each_element(text, "data", entry).context(|| storage.name_of(&repomd_path))?;
        let files = RPM_RELEASE_NAMES.into_iter().zip([read("repomd.xml.key")?, signature, Some(repomd)]);
        let release_files = files.filter_map(|(name, bytes)| Some((name.into(), bytes?))).collect();
        let date = jiff::Timestamp::from_second(seconds as i64).unwrap_or_default();
        Ok(Some(Self {
            date,
            is_trusted: trust.is_some(),
            release_files,
            indexes: indexes.into_iter().map(|(name, file)| ListedIndex::new(&name, file, None)).collect(),
            ..Self::new(storage, Format::Rpm, base, folder)
        }))
    }

    pub(super) fn check_rpm_indexes(&self) -> Result<()> {
        let mut needed = self.indexes.iter().filter(|index| NEEDED.contains(&index.name.trim_end_matches("_zck")));
        needed.try_for_each(|index| self.fetch_required(index).map(drop))
    }

    /// The file of an entry of `primary`.
    fn rpm_file(&self, package: &Element) -> Result<FileRef> {
        package.file(&self.base, package.child("size").map_or("", |size| size.attribute("package")))
    }

    pub(super) fn rpm_files(&self, visit: &mut dyn FnMut(FileRef) -> Result<()>) -> Result<()> {
        let entry = |package: &Element, _: &Element| {
            visit(self.rpm_file(package).context(|| package.text_of("name").escape_debug())?)
        };
        self.parse(&self.of_type("primary"), |text| for_each_element(text, "package", entry))
    }

    fn of_type(&self, name: &str) -> Vec<&ListedIndex> {
        self.indexes.iter().filter(|index| index.name == name).collect()
    }

    pub(super) fn rpm_packages(&self, visit: &mut dyn FnMut(ListedPackage) -> Result<()>) -> Result<()> {
        let entry = |package: &Element, _: &Element| {
            let identity = identity(package)?;
            visit(ListedPackage { file: self.rpm_file(package).context(|| &identity)?, identity })
        };
        self.parse(&self.of_type("primary"), |text| for_each_element(text, "package", entry))
    }

    pub(super) fn rpm_solvables(&self, visit: &mut dyn FnMut(Solvable, FileRef) -> Result<()>) -> Result<()> {
        let entry = |package: &Element, _: &Element| {
            let name = || package.text_of("name").escape_debug();
            visit(Solvable::of_rpm(package).context(name)?, self.rpm_file(package).context(name)?)
        };
        self.parse(&self.of_type("primary"), |text| for_each_element(text, "package", entry))
    }

    /// Calls `visit` with each path in the file lists, if there are any, and with its package's checksum.
    pub fn for_each_rpm_path(&self, visit: &mut dyn FnMut(&str, &str)) -> Result<()> {
        let entry = |file: &Element, package: &Element| {
            visit(&file.text, package.attribute("pkgid"));
            Ok(())
        };
        let lists = self.of_type("filelists");
        if lists.is_empty() { Ok(()) } else { self.parse(&lists, |text| for_each_element(text, "file", entry)) }
    }

    pub(super) fn rpm_paths(&self, visit: &mut dyn FnMut(&str, &str)) -> Result<bool> {
        let lists = self.of_type("filelists");
        let entry = |file: &Element, package: &Element| {
            if file.attribute("type").is_empty() {
                visit(&file.text, package.attribute("name"));
            }
            Ok(())
        };
        if lists.is_empty() {
            Ok(false)
        } else {
            self.parse(&lists, |text| for_each_element(text, "file", entry)).map(|()| true)
        }
    }
}

fn identity(package: &Element) -> Result<Identity> {
    let format = || package.children("format");
    let dependency = |entry: &Element| {
        let relations = [
            ("LT", Relation::Below),
            ("LE", Relation::AtMost),
            ("EQ", Relation::Exactly),
            ("GE", Relation::AtLeast),
            ("GT", Relation::Above),
        ];
        let relation = relations.into_iter().find(|(flags, _)| *flags == entry.attribute("flags"));
        Dependency {
            name: entry.attribute("name").into(),
            version: relation.map(|(_, relation)| Constraint(relation, entry.version())),
        }
    };
    let relations = |kind: &'static str| {
        format().flat_map(move |format| format.children(kind)).flat_map(|list| list.children("entry")).map(dependency)
    };
    let files = format().flat_map(|format| format.children("file")).map(|file| Dependency::on(&file.text));
    Identity {
        name: package.text_of("name").into(),
        version: package.child("version").map(Element::version).unwrap_or_default(),
        arch: package.text_of("arch").into(),
        depends: relations("requires").map(|required| vec![required]).collect(),
        provides: relations("provides").chain(files).collect(),
        displaces: Vec::new(),
    }
    .checked()
}

impl Element {
    /// From its `location` and `checksum`. Clients take a size of 0 as none.
    fn file(&self, base: &str, size: &str) -> Result<FileRef> {
        let location = self.child("location").ok_or_else(|| Error::job("an entry has no location"))?;
        let (server, href) = (location.attribute("base"), location.attribute("href"));
        if let Some(server) = Some(server).filter(|server| !server.is_empty()).or(href.contains("://").then_some(href))
        {
            return Err(Error::job(format!(
                "it sends clients to another server, {server:.200}, so no copy of it can stand alone"
            )));
        }
        let algorithm = self.child("checksum").map_or("", |checksum| checksum.attribute("type"));
        let size = Some(size).filter(|size| !["", "0"].contains(size));
        FileRef::listed(base, href, size, Checksum::new(algorithm, self.text_of("checksum"))?)
    }
}
