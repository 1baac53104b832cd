//! `SHA256SUMS` and its signature, for files that no package manager checks.

use std::path::Path;

use jiff::Timestamp;

use super::format::{IndexFormat, SubrepoRef};
use super::served::{ReleaseFiles, ServedSubrepo, differing};
use crate::model::{Context, Digest, Error, Result, limits};
use crate::pack;
use crate::pack::Package;
use crate::repo::state::{IndexEntry, PackageRecord, Subrepo};
use crate::sign::Signer;
use crate::store::FileRef;

const SUMS: &str = "SHA256SUMS";
const SIGNATURE: &str = "SHA256SUMS.asc";

/// Further files that change together with `SHA256SUMS`, each with its path in the subrepo.
pub(super) type Pages = fn(&Subrepo) -> Vec<(String, Vec<u8>)>;

pub struct ChecksumIndex;

impl IndexFormat for ChecksumIndex {
    fn record(&self, file: &Path, package: &Package, path: &str) -> Result<PackageRecord> {
        let (sha256, size) = Digest::of_reader(fs_err::File::open(file)?)?;
        let identity = package.identity(pack::package_format(package.format).architecture());
        Ok(PackageRecord::new(identity, path.into(), sha256, size, IndexEntry::Checksum))
    }

    fn release_files(&self, subrepo: &SubrepoRef<'_, '_>, _: Timestamp, signer: &Signer) -> Result<ReleaseFiles> {
        release_files(subrepo, signer, |_| Vec::new())
    }

    fn served<'a>(&self, subrepo: &SubrepoRef<'_, 'a>) -> Result<ServedSubrepo<'a>> {
        served(subrepo, |_| Vec::new())
    }
}

fn sums(subrepo: &Subrepo) -> String {
    subrepo.indexed().map(|record| format!("{}  {}\n", record.sha256, record.path)).collect()
}

fn files(subrepo: &Subrepo, signature: Vec<u8>, pages: Pages) -> Vec<(String, Vec<u8>)> {
    [pages(subrepo), vec![(SIGNATURE.into(), signature), (SUMS.into(), sums(subrepo).into_bytes())]].concat()
}

pub(super) fn release_files(subrepo: &SubrepoRef<'_, '_>, signer: &Signer, pages: Pages) -> Result<ReleaseFiles> {
    let subrepo = subrepo.load()?;
    Ok(vec![(String::new(), files(&subrepo, signer.detached(sums(&subrepo).as_bytes())?, pages))])
}

pub(super) fn served<'a>(subrepo: &SubrepoRef<'_, 'a>, pages: Pages) -> Result<ServedSubrepo<'a>> {
    let (storage, folder) = (subrepo.repository.storage, subrepo.folder());
    let [sums_path, signature_path] = [SUMS, SIGNATURE].map(|file| format!("{folder}/{file}"));
    let Some(sums) = storage.read(&sums_path, &limits::INDEX)? else { return Ok(ServedSubrepo::default()) };
    let signature = storage.read_required(&signature_path, &limits::RELEASE_FILE)?;
    subrepo.repository.keys.verify_detached(&sums, &signature).context(|| storage.name_of(&sums_path))?;
    let release_folders = vec![(folder.clone(), files(&subrepo.load()?, signature, pages))];
    let outdated = differing(storage, &release_folders)?;
    let download = |line: &str| {
        let (checksum, path) = line.split_once("  ").ok_or_else(|| Error::job("a line has no file name"))?;
        FileRef::listed(&folder, path, None, checksum.parse()?)
    };
    let downloads = String::from_utf8_lossy(&sums).lines().map(download).collect::<Result<_>>();
    Ok(ServedSubrepo {
        all_metadata: Vec::new(),
        downloads: downloads.context(|| storage.name_of(&sums_path))?,
        is_current: outdated.is_empty(),
        outdated,
        release_folders,
    })
}
