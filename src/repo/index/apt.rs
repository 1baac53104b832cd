//! The indexes that apt reads.

use std::io::BufReader;
use std::path::Path;

use jiff::Timestamp;
use minijinja::context;
use minijinja::value::Serde;

use super::format::{Index, IndexFormat, SubrepoRef};
use super::served::{ReleaseFiles, ServedSubrepo};
use crate::inspect;
use crate::inspect::deb::Deb;
use crate::model::{Channel, Digest, Error, Hashing, Result, limits, template};
use crate::pack::Package;
use crate::pack::deb::pool_path;
use crate::repo::metadata::RepoMetadata;
use crate::repo::state::{IndexEntry, IndexFile, PackageRecord, Subrepo};
use crate::sign::Signer;

pub struct AptIndex;

impl IndexFormat for AptIndex {
    fn record(&self, file: &Path, _: &Package, _: &str) -> Result<PackageRecord> {
        read_deb_record(file)
    }

    fn indexes(&self, subrepo: &Subrepo) -> Result<Vec<Index>> {
        let index = |arch: &str| {
            let records =
                subrepo.indexed().filter(|record| record.identity.arch == arch || record.identity.fits_every_arch());
            let entries = records.filter_map(|record| {
                if let IndexEntry::Apt(entry) = &record.index_entry { Some(entry.as_str()) } else { None }
            });
            Index::new("Packages", arch, &entries.collect::<String>())
        };
        subrepo.architectures().into_iter().map(index).collect()
    }

    fn index_path(&self, channel: Channel, index: &IndexFile) -> String {
        format!("dists/{channel}/main/binary-{}/by-hash/SHA256/{}", index.arch, index.sha256)
    }

    fn release_files(&self, subrepo: &SubrepoRef<'_, '_>, date: Timestamp, signer: &Signer) -> Result<ReleaseFiles> {
        let (channel, indexes, storage) = (subrepo.channel, &subrepo.stored.indexes, subrepo.repository.storage);
        let date = date.strftime("%a, %d %b %Y %H:%M:%S UTC").to_string();
        let origin = &subrepo.repository.settings.origin;
        let release = template::render(
            "repo/Release",
            &context!(origin, channel => channel.name(), date, indexes => Serde(indexes)),
        )?;
        let mut files = Vec::new();
        for index in indexes {
            // This copy is for tools that do not fetch by hash.
            let path = format!("{}/{}", subrepo.folder(), self.index_path(channel, index));
            let bytes = storage.read_required(&path, &limits::INDEX)?;
            if Digest::of(&bytes) != index.sha256 {
                return Err(Error::damage(format!("{} is damaged", storage.name_of(&path)))
                    .help("restore it from a backup or a mirror"));
            }
            files.push((format!("main/binary-{}/Packages.gz", index.arch), bytes));
        }
        let (detached, inline) = rayon::join(|| signer.detached(release.as_bytes()), || signer.cleartext(&release));
        files.extend([
            ("Release.gpg".into(), detached?),
            ("Release".into(), release.into_bytes()),
            ("InRelease".into(), inline?),
        ]);
        Ok(vec![(format!("dists/{channel}"), files)])
    }

    fn served<'a>(&self, subrepo: &SubrepoRef<'_, 'a>) -> Result<ServedSubrepo<'a>> {
        let repository = subrepo.repository;
        let found =
            RepoMetadata::apt(repository.storage, &subrepo.folder(), subrepo.channel.name(), Some(&repository.keys))?;
        Ok(ServedSubrepo::of_metadata(found.into_iter().collect(), subrepo.stored))
    }
}

pub fn read_deb_record(file: &Path) -> Result<PackageRecord> {
    let mut input = BufReader::with_capacity(1 << 16, Hashing::new(fs_err::File::open(file)?));
    deb_record(inspect::deb::read(&mut input)?, input.get_ref().digest(), input.get_ref().length)
}

pub fn deb_record(deb: Deb, sha256: Digest, size: u64) -> Result<PackageRecord> {
    let path = pool_path(&deb.identity);
    let entry = entry(&deb.control, &path, size, sha256);
    limits::APT_ENTRY.check(entry.len() as u64)?;
    Ok(PackageRecord::new(deb.identity, path, sha256, size, IndexEntry::Apt(entry)))
}

/// A package's entry in `Packages`: its control file, with any location and checksum fields replaced by ours.
///
/// dpkg ignores an empty field and `Description-md5`. They are left out, since apt refuses the whole
/// index for an empty `Provides` or a malformed digest.
pub fn entry(control: &str, path: &str, size: u64, sha256: Digest) -> String {
    const DROPPED: [&str; 7] = ["filename", "size", "md5sum", "sha1", "sha256", "sha512", "description-md5"];
    let lines: Vec<&str> = control.lines().collect();
    let is_kept = |field: &&[&str]| {
        let (name, value) = field[0].split_once(':').unwrap_or((field[0], ""));
        (field.len() > 1 || !value.trim_ascii().is_empty())
            && !DROPPED.iter().any(|dropped| name.trim().eq_ignore_ascii_case(dropped))
    };
    let kept = lines.chunk_by(|_, next| next.starts_with([' ', '\t'])).filter(is_kept).flatten();
    kept.flat_map(|line| [line, "\n"]).collect::<String>()
        + &format!("Filename: {path}\nSize: {size}\nSHA256: {sha256}\n\n")
}
