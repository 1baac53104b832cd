//! One rpm's entries in `primary.xml`, `filelists.xml` and `other.xml`.
//!
//! Snapshots store these texts, and `verify --rebuild` derives them again, so their bytes never change.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::io;

use quick_xml::events::attributes::Attribute;
use quick_xml::events::{BytesEnd, BytesStart, BytesText, Event};
use quick_xml::name::QName;
use rpm::{DependencyFlags, IndexSignatureTag};

use crate::inspect::rpm::{Rpm, RpmFile, is_in_primary, relation};
use crate::model::{DEBUG_SOURCE_FOLDER, DebugContents, Digest, Error, Format, Result, limits};
use crate::pack::rpm::{BUILD_HOST, href};
use crate::repo::state::IndexEntry;

type Attributes<'a> = [(&'a str, &'a str)];

/// Writes a tag or a text element on each line.
pub(super) struct Lines(quick_xml::Writer<Vec<u8>>);

/// Escapes text, and drops the characters that XML cannot hold at all.
fn escaped(text: &str) -> Cow<'_, str> {
    let is_forbidden = |c: char| c < ' ' && !"\t\n\r".contains(c) || "\u{fffe}\u{ffff}".contains(c);
    let allowed = if text.contains(is_forbidden) { Cow::Owned(text.replace(is_forbidden, "")) } else { text.into() };
    quick_xml::escape::escape(allowed)
}

fn tag<'a>(name: &'a str, attributes: &Attributes<'a>) -> BytesStart<'a> {
    BytesStart::new(name)
        .with_attributes(attributes.iter().map(|(key, value)| Attribute { key: QName(key), value: escaped(value) }))
}

impl Lines {
    pub(super) fn of(write: impl FnOnce(&mut Self) -> io::Result<()>) -> Result<String> {
        let mut lines = Self(quick_xml::Writer::new(Vec::new()));
        write(&mut lines)?;
        String::from_utf8(lines.0.into_inner()).map_err(|error| Error::from_cause(&error))
    }

    fn line(&mut self, last: Event<'_>) -> io::Result<()> {
        self.0.write_event(last)?;
        self.0.write_event(Event::Text(BytesText::from_escaped("\n")))
    }

    fn empty(&mut self, name: &str, attributes: &Attributes<'_>) -> io::Result<()> {
        self.line(Event::Empty(tag(name, attributes)))
    }

    pub(super) fn text(&mut self, name: &str, attributes: &Attributes<'_>, text: &str) -> io::Result<()> {
        self.0.write_event(Event::Start(tag(name, attributes)))?;
        self.0.write_event(Event::Text(BytesText::from_escaped(escaped(text))))?;
        self.line(Event::End(BytesEnd::new(name)))
    }

    pub(super) fn parent(
        &mut self,
        name: &str,
        attributes: &Attributes<'_>,
        children: impl FnOnce(&mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        self.line(Event::Start(tag(name, attributes)))?;
        children(self)?;
        self.line(Event::End(BytesEnd::new(name)))
    }

    fn header_texts(&mut self, texts: &[(&str, Result<&str, rpm::Error>)]) -> io::Result<()> {
        texts.iter().try_for_each(|(name, text)| self.text(name, &[], text.as_deref().unwrap_or_default()))
    }

    fn file(&mut self, file: &RpmFile) -> io::Result<()> {
        let kind = file.is_folder.then_some(("type", "dir")).or(file.is_ghost.then_some(("type", "ghost")));
        self.text("file", kind.as_slice(), &file.path)
    }

    fn relations(&mut self, name: &str, dependencies: &[rpm::Dependency]) -> io::Result<()> {
        let early = DependencyFlags::PREREQ
            | DependencyFlags::SCRIPT_PRE
            | DependencyFlags::SCRIPT_POST
            | DependencyFlags::PRETRANS
            | DependencyFlags::POSTTRANS;
        let entry = |dependency: &rpm::Dependency| {
            let mut attributes = vec![("name", dependency.name.as_str())];
            if let Some(relation) = relation(dependency.flags).filter(|_| !dependency.version.is_empty()) {
                attributes.push(("flags", ["LT", "LE", "EQ", "GE", "GT"][relation as usize]));
                attributes.extend(version_attributes(&dependency.version));
            }
            attributes.extend((name == "rpm:requires" && dependency.flags.intersects(early)).then_some(("pre", "1")));
            Self::of(|lines| lines.empty("rpm:entry", &attributes))
        };
        let listed = dependencies.iter().filter(|dependency| !dependency.name.starts_with("rpmlib("));
        // The entries are sorted by their text, without duplicates.
        let entries = listed.map(entry).collect::<Result<BTreeSet<String>>>()?;
        if entries.is_empty() {
            return Ok(());
        }
        self.parent(name, &[], |lines| {
            entries.iter().try_for_each(|entry| lines.0.write_event(Event::Text(BytesText::from_escaped(entry))))
        })
    }
}

fn version_attributes(version: &str) -> Vec<(&str, &str)> {
    let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
    match rest.rsplit_once('-') {
        Some((upstream, release)) => vec![("epoch", epoch), ("ver", upstream), ("rel", release)],
        None => vec![("epoch", epoch), ("ver", rest)],
    }
}

/// The line of `primary.xml` that says where the package at this path of its subrepo lies.
pub fn location(path: &str) -> String {
    Lines::of(|lines| lines.empty("location", &[("href", href(path))])).expect("writing to memory cannot fail")
}

/// dnf fetches the file lists for every user, so they leave out the sources in our own debug packages.
fn listed_files(rpm: &Rpm) -> Result<impl Iterator<Item = RpmFile>> {
    let is_ours = rpm.metadata.get_build_host().is_ok_and(|host| host == BUILD_HOST);
    let has_sources = is_ours && rpm.identity.name.ends_with(DebugContents::ending(Format::Rpm));
    Ok(rpm.iter_files()?.filter(move |file| !(has_sources && file.path.starts_with(DEBUG_SOURCE_FOLDER))))
}

/// `path` is where the package lies in its subrepo.
pub(super) fn write(rpm: &Rpm, path: &str, sha256: Digest, size: u64) -> Result<IndexEntry> {
    let (identity, pkgid) = (&rpm.identity, sha256.to_string());
    let in_primary: Vec<RpmFile> = listed_files(rpm)?.filter(|file| is_in_primary(&file.path)).collect();
    let package = |body: &dyn Fn(&mut Lines) -> io::Result<()>| {
        Lines::of(|lines| {
            lines.parent("package", &[("pkgid", &pkgid), ("name", &identity.name), ("arch", &identity.arch)], |lines| {
                lines.empty("version", &version_attributes(&identity.version))?;
                body(lines)
            })
        })
    };
    let changes = rpm.metadata.get_changelog_entries().unwrap_or_default();
    let other = package(&|lines| {
        changes.iter().take(10).rev().try_for_each(|change| {
            lines.text(
                "changelog",
                &[("author", &change.name), ("date", &change.timestamp.to_string())],
                &change.description,
            )
        })
    })?;
    let primary = Lines::of(|lines| {
        lines.parent("package", &[("type", "rpm")], |lines| {
            general(lines, rpm, &pkgid, size)?;
            lines.empty("location", &[("href", href(path))])?;
            lines.parent("format", &[], |lines| Ok(rpm_specific(lines, rpm, &in_primary)?))
        })
    })?;
    limits::INDEX_ENTRY.check(primary.len() as u64)?;
    Ok(IndexEntry::Rpm {
        primary,
        filelists: package(&|lines| listed_files(rpm)?.try_for_each(|file| lines.file(&file)))?,
        other,
    })
}

fn general(lines: &mut Lines, Rpm { metadata, identity, .. }: &Rpm, pkgid: &str, size: u64) -> io::Result<()> {
    lines.text("name", &[], &identity.name)?;
    lines.text("arch", &[], &identity.arch)?;
    lines.empty("version", &version_attributes(&identity.version))?;
    lines.text("checksum", &[("type", "sha256"), ("pkgid", "YES")], pkgid)?;
    lines.header_texts(&[
        ("summary", metadata.get_summary()),
        ("description", metadata.get_description()),
        ("packager", metadata.get_packager()),
        ("url", metadata.get_url()),
    ])?;
    let small_archive =
        metadata.signature.get_entry_data_as_u32(IndexSignatureTag::RPMSIGTAG_PAYLOADSIZE).map(u64::from);
    let archive = small_archive
        .or_else(|_| metadata.signature.get_entry_data_as_u64(IndexSignatureTag::RPMSIGTAG_LONGARCHIVESIZE));
    let [built, installed, archive] = [metadata.get_build_time(), metadata.get_installed_size(), archive]
        .map(|number| number.unwrap_or_default().to_string());
    lines.empty("time", &[("file", &built), ("build", &built)])?;
    lines.empty("size", &[("package", &size.to_string()), ("installed", &installed), ("archive", &archive)])
}

fn rpm_specific(lines: &mut Lines, Rpm { metadata, header_range, .. }: &Rpm, files: &[RpmFile]) -> Result<()> {
    lines.header_texts(&[
        ("rpm:license", metadata.get_license()),
        ("rpm:vendor", metadata.get_vendor()),
        ("rpm:group", metadata.get_group()),
        ("rpm:buildhost", metadata.get_build_host()),
        ("rpm:sourcerpm", metadata.get_source_rpm()),
    ])?;
    lines.empty(
        "rpm:header-range",
        &[("start", &header_range.start.to_string()), ("end", &header_range.end.to_string())],
    )?;
    lines.relations("rpm:provides", &metadata.get_provides()?)?;
    lines.relations("rpm:requires", &metadata.get_requires()?)?;
    lines.relations("rpm:conflicts", &metadata.get_conflicts()?)?;
    lines.relations("rpm:obsoletes", &metadata.get_obsoletes()?)?;
    lines.relations("rpm:recommends", &metadata.get_recommends()?)?;
    lines.relations("rpm:suggests", &metadata.get_suggests()?)?;
    lines.relations("rpm:supplements", &metadata.get_supplements()?)?;
    lines.relations("rpm:enhances", &metadata.get_enhances()?)?;
    Ok(files.iter().try_for_each(|file| lines.file(file))?)
}
