//! What a snapshot knows of one package: all that its index entry needs, so the file is never read again.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::image::entry::{ImageBlob, ImageEntry, ImagePath, blob_path};
use crate::inspect::Identity;
use crate::model::{CpuArch, DebugContents, Dependency, Digest, Result, Takeover, Target, Version, VersionOrder};
use crate::pack::rpm::restore_signature;
use crate::store::FileRef;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PackageRecord {
    #[serde(rename = "identity")]
    pub identity: Identity,
    /// The path in its subrepo. Within a distro it identifies name, version and architecture.
    #[serde(rename = "path")]
    pub path: String,
    #[serde(rename = "size")]
    pub size: u64,
    #[serde(rename = "sha256")]
    pub sha256: Digest,
    /// The digest of the package without its signature.
    #[serde(rename = "content")]
    pub content: Digest,
    /// When it first came into the repository, in seconds since 1970.
    #[serde(rename = "added")]
    pub added: i64,
    #[serde(rename = "own", default, skip_serializing_if = "Option::is_none")]
    pub built: Option<BuiltDetails>,
    /// Whether `mirror` took it from another tool's repository. Clients must then find it as they would there, so it is
    /// not held to our rules for channels, indexes and dependencies.
    #[serde(rename = "mirrored", default, skip_serializing_if = "std::ops::Not::not")]
    pub is_mirrored: bool,
    #[serde(rename = "listing")]
    pub index_entry: IndexEntry,
    /// The module that an rpm was built for. It is known only while the file is being added.
    #[serde(skip)]
    pub modularity_label: Option<String>,
}

/// What is known of a package that `rockpkg build` made.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BuiltDetails {
    /// See `Package::fingerprint`.
    #[serde(rename = "fingerprint")]
    pub fingerprint: Digest,
    #[serde(rename = "product")]
    pub product: String,
    #[serde(rename = "series")]
    pub series: String,
    #[serde(rename = "prefix")]
    pub prefix: String,
    #[serde(rename = "summary")]
    pub summary: String,
    #[serde(rename = "recipe")]
    pub recipe: Option<String>,
    #[serde(rename = "target")]
    pub target: Option<Target>,
    #[serde(rename = "is_meta")]
    pub is_meta: bool,
    /// The recipe's own `version`.
    #[serde(rename = "recipe_version", default, skip_serializing_if = "Option::is_none")]
    pub recipe_version: Option<String>,
    /// The absolute paths of its files and links outside the prefix.
    #[serde(rename = "system_paths", default, skip_serializing_if = "Vec::is_empty")]
    pub system_paths: Vec<String>,
    /// An rpm's lead and signature header, in base64. With them a lost rpm can be made again, byte for byte.
    #[serde(rename = "rpm_signature", default, skip_serializing_if = "Option::is_none")]
    pub rpm_signature: Option<String>,
    /// Only a debug package has this.
    #[serde(rename = "debug", default, skip_serializing_if = "Option::is_none")]
    pub debug: Option<DebugContents>,
    #[serde(rename = "takeover", default, skip_serializing_if = "Takeover::is_empty")]
    pub takeover: Takeover,
    /// See `Package::excluded`.
    #[serde(rename = "excluded", default, skip_serializing_if = "BTreeSet::is_empty")]
    pub excluded: BTreeSet<Dependency>,
    /// See `Package::older_pins`.
    #[serde(rename = "older_pins", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub older_pins: BTreeMap<String, String>,
    /// The last release of this channel that `--changed-only` kept it in. It is in every release up to that one.
    #[serde(rename = "kept_until", default, skip_serializing_if = "Option::is_none")]
    pub kept_until: Option<String>,
}

/// The package's entries in the indexes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum IndexEntry {
    #[serde(rename = "apt")]
    Apt(String),
    #[serde(rename = "rpm")]
    Rpm {
        #[serde(rename = "primary")]
        primary: String,
        #[serde(rename = "filelists")]
        filelists: String,
        #[serde(rename = "other")]
        other: String,
    },
    #[serde(rename = "checksum")]
    Checksum,
    /// Its `METADATA`.
    #[serde(rename = "wheel")]
    Wheel(String),
    #[serde(rename = "image")]
    Image(ImageEntry),
}

impl PackageRecord {
    /// The record of a file that is being added now, and that holds no signature.
    pub fn new(identity: Identity, path: String, sha256: Digest, size: u64, index_entry: IndexEntry) -> Self {
        let added = jiff::Timestamp::now().as_second();
        Self {
            identity,
            path,
            size,
            sha256,
            content: sha256,
            added,
            built: None,
            is_mirrored: false,
            modularity_label: None,
            index_entry,
        }
    }

    /// Whether an rpm of another architecture is listed for this one too, as upstream listed it.
    pub fn is_multilib_for(&self, machine: &str) -> bool {
        self.is_mirrored && CpuArch::is_multilib(machine, &self.identity.arch)
    }

    /// The path and text of an immutable file that the record holds whole: a wheel's metadata (PEP 658), or an
    /// image's manifest under its digest.
    pub fn sidecar(&self) -> Option<(String, &str)> {
        match &self.index_entry {
            IndexEntry::Wheel(metadata) => Some((format!("{}.metadata", self.path), metadata)),
            IndexEntry::Image(image) => Some((blob_path(self.sha256), &image.manifest)),
            _ => None,
        }
    }

    pub fn image(&self) -> Option<&ImageEntry> {
        if let IndexEntry::Image(image) = &self.index_entry { Some(image) } else { None }
    }

    /// The `NAME` of `[images.NAME]`.
    pub fn image_name(&self) -> Option<&str> {
        self.image().and(ImagePath::parse(&self.path)).map(|path| path.name)
    }

    /// An image's configuration and layers. A package has none.
    pub fn blobs(&self) -> &[ImageBlob] {
        self.image().map_or(&[], |image| &image.blobs)
    }

    /// The record's file, at a path of the repository.
    pub fn file_ref(&self, path: String) -> FileRef {
        FileRef { path, size: Some(self.size), checksum: self.sha256.into() }
    }

    /// Gives a package that was packed again the signature that it was published with, if that is known.
    pub fn sign_as_before(&self, package: &Path) -> Result<()> {
        let saved = self.built.as_ref().and_then(|built| built.rpm_signature.as_deref());
        saved.map_or(Ok(()), |saved| restore_signature(package, saved))
    }

    pub fn fingerprint(&self) -> Option<Digest> {
        self.built.as_ref().map(|built| built.fingerprint)
    }

    pub fn debug(&self) -> Option<&DebugContents> {
        self.built.as_ref()?.debug.as_ref()
    }

    pub fn takeover(&self) -> Option<&Takeover> {
        self.built.as_ref().map(|built| &built.takeover)
    }

    pub fn target(&self) -> Option<Target> {
        self.built.as_ref().map_or_else(|| Target::named_in(&self.identity.name), |built| built.target)
    }

    pub fn kept_until(&self) -> Option<&str> {
        self.built.as_ref()?.kept_until.as_deref()
    }

    /// The version of the last release that it is in.
    pub fn last_release(&self) -> &str {
        self.kept_until().unwrap_or(&self.identity.version)
    }

    /// Whether it was made for the release of this version, or kept in that.
    pub fn is_in_release(&self, version: &str) -> bool {
        let is_at_most = |a: &str, b: &str| VersionOrder::Dpkg.compare(a, b).is_le();
        let is_kept = |last| is_at_most(&self.identity.version, version) && is_at_most(version, last);
        self.identity.version == version || self.kept_until().is_some_and(is_kept)
    }

    /// The same record, with this release as its last.
    pub fn with_last_release(&self, version: &str) -> Self {
        let mut record = self.clone();
        if let Some(built) = &mut record.built {
            built.kept_until = (version != self.identity.version).then(|| version.into());
        }
        record
    }

    /// Whether it pins this package of ours at an older version than its own.
    pub fn pins_older(&self, name: &str) -> bool {
        self.built.as_ref().is_some_and(|built| built.older_pins.contains_key(name))
    }

    /// The version without its release.
    pub fn upstream_version(&self) -> &str {
        let version = self.identity.version_without_epoch();
        version.rsplit_once('-').map_or(version, |(upstream, _)| upstream)
    }

    /// Whether a user who types `typed` means this version: with or without epoch and release, or as a tarball spells it.
    pub fn has_version(&self, typed: &str) -> bool {
        [&self.identity.version, self.identity.version_without_epoch(), self.upstream_version()].contains(&typed)
            || typed.strip_prefix("0:") == Some(&self.identity.version)
            || Version::from_native(&self.identity.version).is_some_and(|version| {
                [version, Version { release: 1, ..version }].iter().any(|form| form.portable() == typed)
            })
    }
}

/// The type of a path in an rpm's list of files.
#[derive(Clone, Copy, PartialEq)]
pub enum ListedFile {
    /// A regular file or a link.
    File,
    Folder,
    Ghost,
}

impl IndexEntry {
    /// The paths in an rpm's entry of `filelists.xml`. Other formats' entries have none.
    pub fn files(&self) -> impl Iterator<Item = (Cow<'_, str>, ListedFile)> {
        let mut reader =
            quick_xml::Reader::from_str(if let Self::Rpm { filelists, .. } = self { filelists } else { "" });
        std::iter::from_fn(move || {
            loop {
                let tag = match reader.read_event().ok()? {
                    quick_xml::events::Event::Start(tag) if tag.name().into_inner() == "file" => tag,
                    quick_xml::events::Event::Eof => return None,
                    _ => continue,
                };
                let kind = match tag.try_get_attribute("type").ok()? {
                    None => ListedFile::File,
                    Some(kind) if kind.value == "dir" => ListedFile::Folder,
                    Some(_) => ListedFile::Ghost,
                };
                let path = match reader.read_text(tag.name()).ok()?.into_inner() {
                    Cow::Borrowed(text) => quick_xml::escape::unescape(text).ok()?,
                    Cow::Owned(text) => quick_xml::escape::unescape(&text).ok()?.into_owned().into(),
                };
                return Some((path, kind));
            }
        })
    }
}
