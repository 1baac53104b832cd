//! The pages that pip reads (PEP 503), and each wheel's metadata beside it (PEP 658).
//!
//! `verify` and `mirror` derive the pages from the state again, so their bytes are part of the stored format.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;

use super::checksums;
use super::checksums::ChecksumIndex;
use super::format::{IndexFormat, SubrepoRef};
use super::served::{ReleaseFiles, ServedSubrepo};
use crate::model::{Digest, Result, path};
use crate::pack::{Package, wheel};
use crate::repo::state::{IndexEntry, PackageRecord, Subrepo};
use crate::sign::Signer;

pub struct PipIndex;

impl IndexFormat for PipIndex {
    fn record(&self, file: &Path, package: &Package, path: &str) -> Result<PackageRecord> {
        Ok(PackageRecord {
            index_entry: IndexEntry::Wheel(wheel::metadata(package)),
            ..ChecksumIndex.record(file, package, path)?
        })
    }

    fn release_files(&self, subrepo: &SubrepoRef<'_, '_>, _: Timestamp, signer: &Signer) -> Result<ReleaseFiles> {
        checksums::release_files(subrepo, signer, pages)
    }

    fn served<'a>(&self, subrepo: &SubrepoRef<'_, 'a>) -> Result<ServedSubrepo<'a>> {
        checksums::served(subrepo, pages)
    }
}

/// Names are checked words, so nothing here needs escaping.
fn link(record: &PackageRecord, address: &str) -> String {
    let (file, metadata) = (path::name(&record.path), Digest::of(record.sidecar().unwrap_or_default().1));
    format!(
        "<a href=\"{address}#sha256={}\" data-core-metadata=\"sha256={metadata}\" data-dist-info-metadata=\"sha256={metadata}\">{file}</a><br>\n",
        record.sha256
    )
}

fn page(title: &str, links: &str) -> Vec<u8> {
    format!("<!DOCTYPE html>\n<html>\n<head><title>{title}</title></head>\n<body>\n{links}</body>\n</html>\n")
        .into_bytes()
}

pub fn page_of_all_wheels(subrepo: &Subrepo) -> Vec<u8> {
    page("Wheels", &String::from_iter(subrepo.indexed().map(|record| link(record, &record.path))))
}

/// A project that has no wheel left keeps an empty page.
fn pages(subrepo: &Subrepo) -> Vec<(String, Vec<u8>)> {
    let mut projects: BTreeMap<&str, String> =
        subrepo.ever_published().map(|(name, _)| (name, String::new())).collect();
    for record in subrepo.indexed() {
        *projects.entry(&record.identity.name).or_default() += &link(record, path::name(&record.path));
    }
    let top: String = projects.keys().map(|name| format!("<a href=\"{name}/\">{name}</a><br>\n")).collect();
    projects
        .iter()
        .map(|(name, links)| (format!("{name}/index.html"), page(name, links)))
        .chain([("index.html".into(), page("Wheels", &top))])
        .collect()
}
