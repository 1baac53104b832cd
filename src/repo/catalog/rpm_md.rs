//! Reads an rpm-md repository's `repomd.xml` and indexes.

use std::io::BufReader;

use quick_xml::events::{BytesStart, Event};

use super::{Catalog, Index, Listed, Text, unsigned};
use crate::archive::{Metered, decompress};
use crate::inspect::Identity;
use crate::model::{Constraint, Context, Dependency, Error, Format, Relation, Result, limits, path};
use crate::sign::Keyring;
use crate::store::{Promised, Readable};

const DEEPEST: usize = 16;

impl<'a> Catalog<'a> {
    pub fn rpm_md(place: &'a dyn Readable, base: &str, trust: Option<&Keyring>) -> Result<Option<Self>> {
        let folder = path::join(base, "repodata");
        let (repomd_path, read) = (format!("{folder}/repomd.xml"), |name: &str| {
            place.read(&format!("{folder}/{name}"), &limits::ENTRY_POINT)
        });
        let Some(repomd) = read("repomd.xml")? else { return Ok(None) };
        let signature = read("repomd.xml.asc")?;
        if let Some(keys) = trust {
            let signature = signature.as_ref().ok_or_else(|| unsigned(place, &repomd_path))?;
            keys.verify_detached(&repomd, signature).context(|| place.name_of(&repomd_path))?;
        }
        let (mut indexes, mut seconds) = (Vec::new(), 0.0_f64);
        let text = BufReader::new(Metered::new(decompress(&repomd[..], &limits::ENTRY_POINT)?, &limits::INDEX_ENTRY));
        let entry = |data: &Element| {
            let size = data.child("size").map(|size| size.text.trim());
            let file = Promised::listed(base, data.location()?, size, data.text_of("checksum"))?;
            seconds = seconds.max(data.text_of("timestamp").parse().unwrap_or(0.0));
            indexes.push(Index { name: data.attribute("type").into(), file, by_hash: None });
            Ok(())
        };
        for_each_element(text, "data", entry).context(|| place.name_of(&repomd_path))?;
        let files =
            [("repomd.xml.key", read("repomd.xml.key")?), ("repomd.xml.asc", signature), ("repomd.xml", Some(repomd))];
        let entry_files = files.into_iter().filter_map(|(name, bytes)| Some((name.into(), bytes?))).collect();
        let date = jiff::Timestamp::from_second(seconds as i64).unwrap_or_default();
        Ok(Some(Self {
            place,
            format: Format::Rpm,
            base: base.into(),
            folder,
            date,
            entry_files,
            indexes,
            nearer: None,
        }))
    }

    fn of_type(&self, name: &str) -> Vec<&Index> {
        self.indexes.iter().filter(|index| index.name == name).collect()
    }

    pub(super) fn rpm_packages(&self) -> Result<Vec<Listed>> {
        let mut packages = Vec::new();
        let entry = |package: &Element| {
            let identity = identity(package)?;
            let size = package.child("size").map(|size| size.attribute("package"));
            let file = package
                .location()
                .and_then(|href| Promised::listed(&self.base, href, size, package.text_of("checksum")));
            packages.push(Listed { file: file.context(|| &identity)?, identity });
            Ok(())
        };
        self.parse(&self.of_type("primary"), |text| for_each_element(text, "package", entry))?;
        Ok(packages)
    }

    pub(super) fn rpm_paths(&self, visit: &mut dyn FnMut(&str, &str)) -> Result<bool> {
        let lists = self.of_type("filelists");
        let entry = |package: &Element| {
            let files = package.children("file").filter(|file| file.attribute("type").is_empty());
            files.for_each(|file| visit(&file.text, package.attribute("name")));
            Ok(())
        };
        if lists.is_empty() {
            Ok(false)
        } else {
            self.parse(&lists, |text| for_each_element(text, "package", entry)).map(|()| true)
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

#[derive(Default)]
struct Element {
    name: String,
    attributes: Vec<(String, String)>,
    text: String,
    children: Vec<Element>,
}

impl Element {
    fn new(tag: &BytesStart<'_>) -> Result<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(quick_xml::Error::from)?;
            let value = attribute.normalized_value(quick_xml::XmlVersion::Implicit1_0)?;
            attributes.push((attribute.key.local_name().into_inner().into(), value.into_owned()));
        }
        Ok(Self { name: tag.local_name().into_inner().into(), attributes, ..Self::default() })
    }

    fn attribute(&self, name: &str) -> &str {
        self.attributes.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    fn children(&self, name: &'static str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    fn child(&self, name: &'static str) -> Option<&Self> {
        self.children(name).next()
    }

    fn text_of(&self, name: &'static str) -> &str {
        self.child(name).map_or("", |child| child.text.trim())
    }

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

/// Calls `visit` with each element of this name below the top one, holding only that one in memory.
fn for_each_element(text: Text<'_>, name: &str, mut visit: impl FnMut(&Element) -> Result<()>) -> Result<()> {
    let (mut reader, mut buffer, mut open) = (quick_xml::Reader::from_reader(text), Vec::new(), Vec::<Element>::new());
    reader.config_mut().expand_empty_elements = true;
    loop {
        buffer.clear();
        let mut add_text =
            |text: &str| open.iter_mut().skip(1).last().into_iter().for_each(|element| element.text += text);
        match reader.read_event_into(&mut buffer)? {
            Event::Text(text) => add_text(&text),
            Event::CData(text) => add_text(&text),
            Event::GeneralRef(entity) => {
                add_text(&quick_xml::escape::unescape(&format!("&{};", &*entity)).map_err(quick_xml::Error::from)?)
            }
            Event::Start(_) if open.len() >= DEEPEST => return Err(Error::job("its elements are nested too deeply")),
            Event::Start(tag) => open.push(Element::new(&tag)?),
            Event::End(_) => match (open.pop(), &mut open[..]) {
                (Some(element), [_, .., parent]) => parent.children.push(element),
                (element, _) => {
                    element.filter(|element| element.name == name).map_or(Ok(()), |element| visit(&element))?;
                    reader.get_mut().get_mut().restart();
                }
            },
            Event::Eof if open.is_empty() => return Ok(()),
            Event::Eof => return Err(Error::job("it is cut short")),
            _ => {}
        }
    }
}
