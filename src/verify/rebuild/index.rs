//! Checks that the indexes say what the packages say. Clients choose and resolve by the index alone.

use std::collections::BTreeSet;
use std::path::Path;

use crate::archive::decompress;
use crate::model::{Checksum, Digest, Format, Result, Version, limits};
use crate::repo::index::{ServedSubrepo, indexes_of, read_record};
use crate::repo::{Fetched, IndexEntry, PackageRecord, Repository, SubrepoKind};
use crate::sys::read_limited;
use crate::verify::published::PublishedSubrepo;

/// The digest of a file together with all that the index says of it.
pub fn entry_digest(record: &PackageRecord) -> Digest {
    let identity = &record.identity;
    let declared = (&identity.name, &identity.version, &identity.arch, &identity.depends);
    Digest::of_value(&(declared, record.sha256, record.size, &record.index_entry))
}

/// Whether the record is the one that its file would get. A file that cannot be read agrees with none.
pub fn entry_agrees(record: &PackageRecord, file: &Path, format: Format) -> bool {
    match (format, &record.index_entry) {
        (Format::Deb | Format::Rpm, _) => {
            read_record(file, format).is_ok_and(|found| entry_digest(&found) == entry_digest(record))
        }
        (Format::Wheel, IndexEntry::Wheel(listed)) => wheel_metadata(file) == Some(Digest::of(listed)),
        (_, IndexEntry::Checksum) => format == Format::Tarball,
        _ => false,
    }
}

fn wheel_metadata(file: &Path) -> Option<Digest> {
    let mut archive = zip::ZipArchive::new(std::io::BufReader::new(fs_err::File::open(file).ok()?)).ok()?;
    let is_metadata = |name: &[u8]| {
        name.strip_suffix(b".dist-info/METADATA").is_some_and(|distribution| !distribution.contains(&b'/'))
    };
    let index = (0..archive.len())
        .find(|&index| archive.by_index_raw(index).is_ok_and(|entry| is_metadata(entry.name_raw())))?;
    let entry = archive.by_index(index).ok()?;
    read_limited(entry, &limits::INDEX_ENTRY).ok().map(Digest::of)
}

/// The folders of the subrepos whose indexes differ from the signed state.
pub fn wrong_indexes(repository: &Repository<'_>, subrepos: &[PublishedSubrepo<'_>]) -> Result<BTreeSet<String>> {
    let mut wrong = BTreeSet::new();
    for published in subrepos.iter().filter(|published| published.subrepo.kind != SubrepoKind::Provenance) {
        if !serves_its_records(repository, published)? {
            wrong.insert(published.publication.path(published.name));
        }
    }
    Ok(wrong)
}

/// Whether clients are served the subrepo's records and nothing else, each under the name and version that it is chosen by.
fn serves_its_records(repository: &Repository<'_>, published: &PublishedSubrepo<'_>) -> Result<bool> {
    let PublishedSubrepo { publication, snapshot, name, stored, subrepo } = published;
    let served = ServedSubrepo::read(repository, publication, snapshot.channel, name, stored)?;
    if subrepo.kind.manager().is_none() {
        let has_its_version = |record: &PackageRecord| {
            let version = Version::from_native(&record.identity.version);
            let lead = if subrepo.kind.has_images() { "/manifests/" } else { "-" };
            version.is_some_and(|version| record.path.contains(&format!("{lead}{}-", version.portable())))
        };
        return Ok(served.is_current && subrepo.indexed().all(|record| has_its_version(record)));
    }
    let derived: BTreeSet<Checksum> = indexes_of(subrepo)?.iter().map(|index| index.file.plain_sha256.into()).collect();
    let known: BTreeSet<(&String, &String, Checksum)> = subrepo
        .indexed()
        .map(|record| (&record.identity.name, &record.identity.version, record.sha256.into()))
        .collect();
    for metadata in &served.all_metadata {
        for index in metadata.indexes.iter().filter(|index| !derived.contains(&index.file.checksum)) {
            let Fetched::Sound(local) = metadata.fetch(index)? else { return Ok(false) };
            let text = decompress(fs_err::File::open(&local.path)?, &limits::INDEX)?;
            if !derived.contains(&Checksum::from(Digest::of_reader(text)?.0)) {
                return Ok(false);
            }
        }
        for listed in metadata.packages()? {
            if !known.contains(&(&listed.identity.name, &listed.identity.version, listed.file.checksum.clone())) {
                return Ok(false);
            }
        }
    }
    Ok(served.is_current)
}
