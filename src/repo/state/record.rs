//! What a snapshot knows of one package: all that its index entry needs, so the file is never read again.

use std::io::{self, BufReader, Read};
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::inspect;
use crate::inspect::Identity;
use crate::model::{Digest, Format, Hashing, Result, Target, Version, limits};
use crate::repo::index::{apt, rpm_md};
use crate::store::FileRef;
use crate::sys::atomic;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PackageRecord {
    #[serde(rename = "identity")]
    pub identity: Identity,
    /// In its subrepo. Within a distro it stands for name, version and architecture.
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
    #[serde(rename = "listing")]
    pub index_entry: IndexEntry,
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
    /// An rpm's lead and signature header, in base64. With them a lost rpm can be made again, byte for byte.
    #[serde(rename = "rpm_signature", default, skip_serializing_if = "Option::is_none")]
    pub rpm_signature: Option<String>,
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
}

impl PackageRecord {
    /// Reads a deb or an rpm, once.
    pub fn of_package(file: &Path, format: Format) -> Result<Self> {
        let mut input = BufReader::with_capacity(1 << 16, Hashing::new(fs_err::File::open(file)?));
        if format == Format::Rpm {
            let rpm = inspect::rpm::read(&mut input)?;
            io::copy(&mut input, &mut io::sink())?;
            Self::of_rpm(&rpm, input.get_ref().digest(), input.get_ref().length)
        } else {
            let deb = inspect::deb::read(&mut input)?;
            Self::of_deb(deb, input.get_ref().digest(), input.get_ref().length)
        }
    }

    pub fn of_deb(deb: inspect::deb::Deb, sha256: Digest, size: u64) -> Result<Self> {
        let path = apt::pool_path(&deb.identity);
        let entry = apt::entry(&deb.control, &path, size, sha256);
        limits::APT_ENTRY.check(entry.len() as u64)?;
        let index_entry = IndexEntry::Apt(entry);
        Ok(Self { identity: deb.identity, path, size, sha256, content: sha256, added: now(), built: None, index_entry })
    }

    pub fn of_rpm(rpm: &inspect::rpm::Rpm, sha256: Digest, size: u64) -> Result<Self> {
        let index_entry = rpm_md::index_entry(rpm, sha256, size)?;
        let path = rpm_md::pool_path(&rpm.identity);
        Ok(Self {
            identity: rpm.identity.clone(),
            path,
            size,
            sha256,
            content: rpm.content(),
            added: now(),
            built: None,
            index_entry,
        })
    }

    /// A file that only a checksum lists, such as a tarball.
    pub fn of_download(identity: Identity, path: String, sha256: Digest, size: u64) -> Self {
        Self {
            identity,
            path,
            size,
            sha256,
            content: sha256,
            added: now(),
            built: None,
            index_entry: IndexEntry::Checksum,
        }
    }

    /// The record's file, at a path of the repository.
    pub fn file_ref(&self, path: String) -> FileRef {
        FileRef { path, size: Some(self.size), checksum: self.sha256.into() }
    }

    /// What `Own::rpm_signature` holds for this rpm.
    pub fn signature_of(rpm: &Path) -> Result<String> {
        Ok(STANDARD.encode(inspect::rpm::read(&mut BufReader::new(fs_err::File::open(rpm)?))?.lead_and_signature))
    }

    /// Gives a package that was packed again the signature that it was published with, if that is known.
    pub fn sign_as_before(&self, package: &Path) -> Result<()> {
        let signature = self.built.as_ref().and_then(|built| STANDARD.decode(built.rpm_signature.as_ref()?).ok());
        let Some(signature) = signature else { return Ok(()) };
        let mut payload = BufReader::new(fs_err::File::open(package)?);
        let header = inspect::rpm::read(&mut payload)?.header;
        let mut signed = atomic::temporary_in(atomic::parent(package))?;
        io::copy(&mut io::Cursor::new([signature, header].concat()).chain(payload), &mut signed)?;
        atomic::keep(signed, package)
    }

    pub fn fingerprint(&self) -> Option<Digest> {
        self.built.as_ref().map(|built| built.fingerprint)
    }

    pub fn target(&self) -> Option<Target> {
        self.built.as_ref().map_or_else(|| Target::named_in(&self.identity.name), |built| built.target)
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

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
