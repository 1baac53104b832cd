//! The indexes that dnf and zypper read.

use std::collections::BTreeSet;
use std::io::{self, BufReader};
use std::path::Path;

use jiff::Timestamp;
use minijinja::context;
use minijinja::value::Serde;
use rayon::prelude::*;

use super::format::{Index, IndexFormat, SubrepoRef};
use super::served::{ReleaseFiles, ServedSubrepo};
use super::{rpm_md_additional, rpm_md_entry};
use crate::inspect;
use crate::inspect::rpm::Rpm;
use crate::model::{Channel, Digest, Hashing, Result, template};
use crate::pack::Package;
use crate::pack::rpm::pool_path;
use crate::repo::metadata::RepoMetadata;
use crate::repo::state::{IndexEntry, IndexFile, PackageRecord, Subrepo};
use crate::sign::Signer;

pub struct RpmMdIndex;

impl IndexFormat for RpmMdIndex {
    fn record(&self, file: &Path, _: &Package, _: &str) -> Result<PackageRecord> {
        read_rpm_record(file)
    }

    fn indexes(&self, subrepo: &Subrepo) -> Result<Vec<Index>> {
        const SCHEMAS: &str = "http://linux.duke.edu/metadata";
        let roles = [
            ("primary", "metadata", "common"),
            ("filelists", "filelists", "filelists"),
            ("other", "otherdata", "other"),
        ];
        let index = |(arch, part): (&str, usize)| {
            let records = subrepo.indexed().filter(|record| {
                let is_shared = record.identity.fits_every_arch() && arch != "src" || record.is_multilib_for(arch);
                record.identity.arch == arch || is_shared
            });
            let Some(&(role, top, schema)) = roles.get(part) else {
                let documents = subrepo.additional.narrowed(records.map(|record| &record.identity));
                return rpm_md_additional::indexes(&documents, arch);
            };
            let entries = records.filter_map(|record| match &record.index_entry {
                IndexEntry::Rpm { primary, filelists, other } => Some([primary, filelists, other][part].as_str()),
                _ => None,
            });
            let count = entries.clone().count();
            let start = format!(
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{top} xmlns=\"{SCHEMAS}/{schema}\" xmlns:rpm=\"{SCHEMAS}/rpm\" packages=\"{count}\">\n"
            );
            let end = format!("</{top}>\n");
            Ok(vec![Index::new(role, arch, &[vec![start.as_str()], entries.collect(), vec![&end]].concat().concat())?])
        };
        // The part after the last role is the additional metadata.
        let parts: Vec<(&str, usize)> = subrepo
            .architectures()
            .into_iter()
            .flat_map(|arch| (0..=roles.len()).map(move |part| (arch, part)))
            .collect();
        Ok(parts.into_par_iter().map(index).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn index_path(&self, _: Channel, index: &IndexFile) -> String {
        format!("{}/repodata/{}", index.arch, file_name(index))
    }

    fn release_files(&self, subrepo: &SubrepoRef<'_, '_>, date: Timestamp, signer: &Signer) -> Result<ReleaseFiles> {
        let folder = |indexes: &[IndexFile]| {
            let named = Vec::from_iter(indexes.iter().map(|index| (index, file_name(index))));
            let repomd = template::render("repo/repomd", &context!(time => date.as_second(), indexes => Serde(named)))?;
            let files = vec![
                ("repomd.xml.key".into(), subrepo.repository.settings.keys.clone().into_bytes()),
                ("repomd.xml.asc".into(), signer.detached(repomd.as_bytes())?),
                ("repomd.xml".into(), repomd.into_bytes()),
            ];
            Ok((format!("{}/repodata", indexes[0].arch), files))
        };
        subrepo.stored.indexes.chunk_by(|a, b| a.arch == b.arch).map(folder).collect()
    }

    fn served<'a>(&self, subrepo: &SubrepoRef<'_, 'a>) -> Result<ServedSubrepo<'a>> {
        let (storage, keys, base) = (subrepo.repository.storage, Some(&subrepo.repository.keys), subrepo.folder());
        let architectures: BTreeSet<&String> = subrepo.stored.indexes.iter().map(|index| &index.arch).collect();
        let read = |arch| RepoMetadata::rpm_md(storage, &format!("{base}/{arch}"), keys).transpose();
        Ok(ServedSubrepo::of_metadata(
            architectures.into_iter().filter_map(read).collect::<Result<_>>()?,
            subrepo.stored,
        ))
    }
}

fn file_name(IndexFile { sha256, role, .. }: &IndexFile) -> String {
    match role.as_str() {
        "modules" => format!("{sha256}-modules.yaml.gz"),
        "group_gz" => format!("{sha256}-comps.xml.gz"),
        _ => format!("{sha256}-{role}.xml.gz"),
    }
}

pub fn read_rpm_record(file: &Path) -> Result<PackageRecord> {
    let mut input = BufReader::with_capacity(1 << 16, Hashing::new(fs_err::File::open(file)?));
    let rpm = inspect::rpm::read(&mut input)?;
    io::copy(&mut input, &mut io::sink())?;
    rpm_record(&rpm, input.get_ref().digest(), input.get_ref().length)
}

pub fn rpm_record(rpm: &Rpm, sha256: Digest, size: u64) -> Result<PackageRecord> {
    let path = pool_path(&rpm.identity);
    let entry = rpm_md_entry::write(rpm, &path, sha256, size)?;
    let label = rpm.metadata.header.get_entry_data_as_string(rpm::IndexTag::RPMTAG_MODULARITYLABEL).ok();
    let modularity_label = label.filter(|label| !label.is_empty() && rpm.identity.arch != "src").map(String::from);
    Ok(PackageRecord {
        content: rpm.content(),
        modularity_label,
        ..PackageRecord::new(rpm.identity.clone(), path, sha256, size, entry)
    })
}
