//! The indexes that dnf and zypper read.

use std::borrow::Cow;
use std::collections::BTreeSet;

use minijinja::context;
use minijinja::value::Serde;
use rayon::prelude::*;
use rpm::{DependencyFlags, IndexSignatureTag};

use super::{Index, ReleaseContext, ReleaseFiles};
use crate::inspect::Identity;
use crate::inspect::rpm::{Rpm, RpmFile, relation};
use crate::model::{Digest, Result, limits, template};
use crate::repo::state::{IndexEntry, IndexFile, Subrepo};

pub const MAIN_ARCH: &str = "x86_64";

/// A package that fits every architecture lies in the folder of the main one, and is copied to the others.
pub fn pool_path(identity: &Identity) -> String {
    let Identity { name, arch, .. } = identity;
    let folder = if identity.fits_every_arch() { MAIN_ARCH } else { arch };
    format!("{folder}/Packages/{name}-{}.{arch}.rpm", identity.version_without_epoch())
}

/// A path of the subrepo, from its architecture's folder.
pub fn href(path: &str) -> &str {
    path.split_once('/').map_or(path, |(_, rest)| rest)
}

pub fn location(path: &str) -> String {
    format!("<location href=\"{}\"/>", href(path))
}

/// Those of the `wanted` paths that a package's entry in the file lists has.
pub fn listed_paths<'a>(filelists: &str, wanted: &BTreeSet<&'a str>) -> Vec<&'a str> {
    let texts = filelists.lines().filter_map(|line| line.strip_suffix("</file>")?.split_once('>'));
    texts.filter_map(|(_, text)| wanted.get(&*quick_xml::escape::unescape(text).ok()?).copied()).collect()
}

/// Escapes text, and drops the characters that XML cannot hold at all.
fn xml(text: &str) -> Cow<'_, str> {
    let is_forbidden = |c: char| c < ' ' && !"\t\n\r".contains(c) || "\u{fffe}\u{ffff}".contains(c);
    quick_xml::escape::escape(if text.contains(is_forbidden) {
        Cow::Owned(text.replace(is_forbidden, ""))
    } else {
        Cow::Borrowed(text)
    })
}

fn version_attributes(version: &str) -> String {
    let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
    let (upstream, release) = rest
        .rsplit_once('-')
        .map_or((rest, String::new()), |(upstream, release)| (upstream, format!(" rel=\"{}\"", xml(release))));
    format!("epoch=\"{}\" ver=\"{}\"{release}", xml(epoch), xml(upstream))
}

fn relations(kind: &str, dependencies: Vec<rpm::Dependency>) -> String {
    let early = DependencyFlags::PREREQ
        | DependencyFlags::SCRIPT_PRE
        | DependencyFlags::SCRIPT_POST
        | DependencyFlags::PRETRANS
        | DependencyFlags::POSTTRANS;
    let entry = |dependency: rpm::Dependency| {
        let version = relation(dependency.flags).filter(|_| !dependency.version.is_empty()).map(|relation| {
            format!(
                " flags=\"{}\" {}",
                ["LT", "LE", "EQ", "GE", "GT"][relation as usize],
                version_attributes(&dependency.version)
            )
        });
        let pre = if kind == "requires" && dependency.flags.intersects(early) { " pre=\"1\"" } else { "" };
        format!("<rpm:entry name=\"{}\"{}{pre}/>\n", xml(&dependency.name), version.unwrap_or_default())
    };
    let entries: BTreeSet<String> =
        dependencies.into_iter().filter(|dependency| !dependency.name.starts_with("rpmlib(")).map(entry).collect();
    if entries.is_empty() {
        String::new()
    } else {
        format!("<rpm:{kind}>\n{}</rpm:{kind}>\n", entries.into_iter().collect::<String>())
    }
}

fn file_element(file: &RpmFile) -> String {
    let kind = if file.is_folder {
        " type=\"dir\""
    } else if file.is_ghost {
        " type=\"ghost\""
    } else {
        ""
    };
    format!("<file{kind}>{}</file>\n", xml(&file.path))
}

pub fn index_entry(rpm: &Rpm, sha256: Digest, size: u64) -> Result<IndexEntry> {
    let (metadata, identity, files) = (&rpm.metadata, &rpm.identity, rpm.files()?);
    let (name, arch, version) = (&identity.name, &identity.arch, version_attributes(&identity.version));
    let element =
        |tag: &str, text: Result<&str, rpm::Error>| format!("<{tag}>{}</{tag}>\n", xml(text.unwrap_or_default()));
    let (built, installed) =
        (metadata.get_build_time().unwrap_or_default(), metadata.get_installed_size().unwrap_or_default());
    let small_archive =
        metadata.signature.get_entry_data_as_u32(IndexSignatureTag::RPMSIGTAG_PAYLOADSIZE).map(u64::from);
    let archive = small_archive
        .or_else(|_| metadata.signature.get_entry_data_as_u64(IndexSignatureTag::RPMSIGTAG_LONGARCHIVESIZE))
        .unwrap_or_default();
    // Clients look for a required path here first, and in the file lists only if they must.
    let is_often_required = |file: &&RpmFile| {
        file.path.starts_with("/etc/") || file.path.contains("bin/") || file.path == "/usr/lib/sendmail"
    };
    let primary = [
        format!("<package type=\"rpm\">\n<name>{name}</name>\n<arch>{arch}</arch>\n<version {version}/>\n"),
        format!("<checksum type=\"sha256\" pkgid=\"YES\">{sha256}</checksum>\n"),
        element("summary", metadata.get_summary()),
        element("description", metadata.get_description()),
        element("packager", metadata.get_packager()),
        element("url", metadata.get_url()),
        format!(
            "<time file=\"{built}\" build=\"{built}\"/>\n<size package=\"{size}\" installed=\"{installed}\" archive=\"{archive}\"/>\n"
        ),
        format!("{}\n<format>\n", location(&pool_path(identity))),
        element("rpm:license", metadata.get_license()),
        element("rpm:vendor", metadata.get_vendor()),
        element("rpm:group", metadata.get_group()),
        element("rpm:buildhost", metadata.get_build_host()),
        element("rpm:sourcerpm", metadata.get_source_rpm()),
        format!("<rpm:header-range start=\"{}\" end=\"{}\"/>\n", rpm.header_range.start, rpm.header_range.end),
        relations("provides", metadata.get_provides()?),
        relations("requires", metadata.get_requires()?),
        relations("conflicts", metadata.get_conflicts()?),
        relations("obsoletes", metadata.get_obsoletes()?),
        relations("recommends", metadata.get_recommends()?),
        relations("suggests", metadata.get_suggests()?),
        relations("supplements", metadata.get_supplements()?),
        relations("enhances", metadata.get_enhances()?),
        files.iter().filter(is_often_required).map(file_element).collect(),
        "</format>\n</package>\n".into(),
    ];
    let package = |body: String| {
        format!(
            "<package pkgid=\"{sha256}\" name=\"{name}\" arch=\"{arch}\">\n<version {version}/>\n{body}</package>\n"
        )
    };
    let changes = metadata.get_changelog_entries().unwrap_or_default();
    let change = |entry: &rpm::ChangelogEntry| {
        format!(
            "<changelog author=\"{}\" date=\"{}\">{}</changelog>\n",
            xml(&entry.name),
            entry.timestamp,
            xml(&entry.description)
        )
    };
    let other = package(changes.iter().take(10).rev().map(change).collect());
    let primary = primary.concat();
    limits::INDEX_ENTRY.check(primary.len() as u64)?;
    Ok(IndexEntry::Rpm { primary, filelists: package(files.iter().map(file_element).collect()), other })
}

pub(super) fn indexes(subrepo: &Subrepo) -> Result<Vec<Index>> {
    const SCHEMAS: &str = "http://linux.duke.edu/metadata";
    let roles =
        [("primary", "metadata", "common"), ("filelists", "filelists", "filelists"), ("other", "otherdata", "other")];
    let index = |(arch, part): (&str, usize)| {
        let records = subrepo
            .indexed()
            .filter(|record| record.identity.arch == arch || record.identity.fits_every_arch() && arch != "src");
        let entries = records.filter_map(|record| match &record.index_entry {
            IndexEntry::Rpm { primary, filelists, other } => Some([primary, filelists, other][part].as_str()),
            _ => None,
        });
        let (role, top, schema) = roles[part];
        let count = entries.clone().count();
        let start = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{top} xmlns=\"{SCHEMAS}/{schema}\" xmlns:rpm=\"{SCHEMAS}/rpm\" packages=\"{count}\">\n"
        );
        let end = format!("</{top}>\n");
        Index::new(role, arch, &[vec![start.as_str()], entries.collect(), vec![&end]].concat().concat())
    };
    let parts: Vec<(&str, usize)> =
        subrepo.architectures().into_iter().flat_map(|arch| (0..roles.len()).map(move |part| (arch, part))).collect();
    parts.into_par_iter().map(index).collect()
}

pub(super) fn index_path(index: &IndexFile) -> String {
    format!("{}/repodata/{}-{}.xml.gz", index.arch, index.sha256, index.role)
}

pub(super) fn release_folders(context: &ReleaseContext<'_>) -> Result<ReleaseFiles> {
    let folder = |indexes: &[IndexFile]| {
        let repomd =
            template::render("repo/repomd", &context!(time => context.date.as_second(), indexes => Serde(indexes)))?;
        let files = vec![
            ("repomd.xml.key".into(), context.repository.settings.keys.clone().into_bytes()),
            ("repomd.xml.asc".into(), context.signer.detached(repomd.as_bytes())?),
            ("repomd.xml".into(), repomd.into_bytes()),
        ];
        Ok((format!("{}/repodata", indexes[0].arch), files))
    };
    context.stored.indexes.chunk_by(|a, b| a.arch == b.arch).map(folder).collect()
}
