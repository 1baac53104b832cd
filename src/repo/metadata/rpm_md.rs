//! Reads an rpm-md repository's `repomd.xml` and indexes.

use std::io::BufReader;

use super::release::{ListedIndex, ListedPackage, RepoMetadata, unsigned};
use super::xml::{Element, for_each_element};
use crate::archive::{LimitedReader, decompress};
use crate::inspect::Identity;
use crate::model::{Constraint, Context, Dependency, Error, Format, Relation, Result, limits, path};
use crate::sign::Keyring;
use crate::store::{FileRef, Storage};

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
        let (mut indexes, mut seconds) = (Vec::new(), 0.0_f64);
        let text =
            BufReader::new(LimitedReader::new(decompress(&repomd[..], &limits::RELEASE_FILE)?, &limits::INDEX_ENTRY));
        let entry = |data: &Element, _: &Element| {
            let size = data.child("size").map(|size| size.text.trim());
            let file = FileRef::listed(base, data.location()?, size, data.text_of("checksum"))?;
            seconds = seconds.max(data.text_of("timestamp").parse().unwrap_or(0.0));
            indexes.push(ListedIndex { name: data.attribute("type").into(), file, by_hash: None });
            Ok(())
        };
        for_each_element(text, "data", entry).context(|| storage.name_of(&repomd_path))?;
        let files =
            [("repomd.xml.key", read("repomd.xml.key")?), ("repomd.xml.asc", signature), ("repomd.xml", Some(repomd))];
        let release_files = files.into_iter().filter_map(|(name, bytes)| Some((name.into(), bytes?))).collect();
        let date = jiff::Timestamp::from_second(seconds as i64).unwrap_or_default();
        Ok(Some(Self {
            storage,
            format: Format::Rpm,
            base: base.into(),
            folder,
            date,
            release_files,
            indexes,
            local_copy: None,
        }))
    }

    fn of_type(&self, name: &str) -> Vec<&ListedIndex> {
        self.indexes.iter().filter(|index| index.name == name).collect()
    }

    pub(super) fn rpm_packages(&self, visit: &mut dyn FnMut(ListedPackage) -> Result<()>) -> Result<()> {
        let entry = |package: &Element, _: &Element| {
            let identity = identity(package)?;
            let size = package.child("size").map(|size| size.attribute("package"));
            let file = package
                .location()
                .and_then(|href| FileRef::listed(&self.base, href, size, package.text_of("checksum")));
            visit(ListedPackage { file: file.context(|| &identity)?, identity })
        };
        self.parse(&self.of_type("primary"), |text| for_each_element(text, "package", entry))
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
    fn location(&self) -> Result<&str> {
        match self.child("location").map(|location| (location.attribute("base"), location.attribute("href"))) {
            Some(("", href)) => Ok(href),
            Some((base, _)) => Err(Error::job(format!(
                "it sends clients to another server, {base:.200}, so no copy of it can stand alone"
            ))),
            None => Err(Error::job("an entry has no location")),
        }
    }

    fn version(&self) -> String {
        let epoch =
            Some(self.attribute("epoch")).filter(|epoch| !["", "0"].contains(epoch)).map(|epoch| format!("{epoch}:"));
        let release =
            Some(self.attribute("rel")).filter(|release| !release.is_empty()).map(|release| format!("-{release}"));
        [epoch.unwrap_or_default(), self.attribute("ver").into(), release.unwrap_or_default()].concat()
    }
}
