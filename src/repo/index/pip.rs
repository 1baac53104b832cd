//! The pages that pip reads (PEP 503), and each wheel's metadata beside it (PEP 658).
//!
//! `verify` and `mirror` derive the pages from the state again, so their bytes are part of the stored format.

use std::collections::BTreeMap;

use crate::model::{Digest, path};
use crate::repo::state::{IndexEntry, PackageRecord, Subrepo};
use crate::store::FileRef;

impl PackageRecord {
    /// A file that lies beside the package, at this path of its subrepo.
    pub fn companion(&self) -> Option<(String, &str)> {
        if let IndexEntry::Wheel(metadata) = &self.index_entry {
            Some((format!("{}.metadata", self.path), metadata))
        } else {
            None
        }
    }
}

impl Subrepo {
    /// For a subrepo that lies in `folder`.
    pub fn companions(&self, folder: &str) -> Vec<FileRef> {
        let file_ref = |(path, text): (String, &str)| FileRef {
            path: format!("{folder}/{path}"),
            size: Some(text.len() as u64),
            checksum: Digest::of(text).into(),
        };
        self.records().iter().filter_map(|record| record.companion()).map(file_ref).collect()
    }
}

/// Names are checked words, so nothing here needs escaping. A project that has no wheel left keeps an empty page.
pub fn pages(subrepo: &Subrepo) -> Vec<(String, Vec<u8>)> {
    let mut projects: BTreeMap<&str, String> =
        subrepo.ever_published().map(|(name, _)| (name, String::new())).collect();
    for record in subrepo.indexed() {
        let (file, metadata) = (path::name(&record.path), Digest::of(record.companion().unwrap_or_default().1));
        *projects.entry(&record.identity.name).or_default() += &format!(
            "<a href=\"{file}#sha256={}\" data-core-metadata=\"sha256={metadata}\" data-dist-info-metadata=\"sha256={metadata}\">{file}</a><br>\n",
            record.sha256
        );
    }
    let page = |title: &str, links: &str| {
        format!("<!DOCTYPE html>\n<html>\n<head><title>{title}</title></head>\n<body>\n{links}</body>\n</html>\n")
            .into_bytes()
    };
    let top: String = projects.keys().map(|name| format!("<a href=\"{name}/\">{name}</a><br>\n")).collect();
    projects
        .iter()
        .map(|(name, links)| (format!("{name}/index.html"), page(name, links)))
        .chain([("index.html".into(), page("Wheels", &top))])
        .collect()
}
