//! Compares a published package with the one that was just built for it. Both are read from their files.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::index;
use crate::inspect::{Contents, Member, Role};
use crate::model::{Digest, Fault, Result, path};
use crate::pack;
use crate::pack::{Compressors, Package, write_file};
use crate::repo::PackageRecord;
use crate::store::Storage;

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Verdict {
    /// Byte for byte, but for an rpm's signature.
    #[serde(rename = "identical")]
    Identical,
    /// It installs, runs and declares the same, but was compressed, dated or documented otherwise.
    #[serde(rename = "same-files")]
    SameFiles,
    #[serde(rename = "different")]
    Different,
    /// The workspace makes no such package.
    #[serde(rename = "not-rebuilt")]
    NotRebuilt,
}

/// `--json` prints these field names.
#[derive(Clone, Serialize)]
pub struct Difference {
    pub path: String,
    pub how: String,
    /// `None` for the package as a whole.
    #[serde(skip)]
    pub role: Option<Role>,
}

impl Difference {
    pub(super) fn of_whole(path: &str, how: String) -> Self {
        Self { path: path.into(), how, role: None }
    }
}

/// A published package, and what the workspace now makes in its place.
pub struct Pair<'a> {
    pub path: String,
    pub record: &'a PackageRecord,
    pub rebuilt: Option<&'a Package>,
}

impl Pair<'_> {
    /// Pairs with the same file, index entry and rebuilt package share this id, and are compared once.
    pub fn content_id(&self) -> (Digest, Option<Digest>) {
        (index::entry_digest(self.record), self.rebuilt.map(Package::fingerprint))
    }

    pub fn compare(
        &self,
        storage: &dyn Storage,
        compressors: &Compressors<'_>,
        scratch: &Path,
    ) -> Result<(Verdict, Vec<Difference>)> {
        let Some(package) = self.rebuilt else { return Ok((Verdict::NotRebuilt, Vec::new())) };
        let (format, rebuilt, fetched) = (package.format, &scratch.join("rebuilt"), scratch.join("published"));
        write_file(rebuilt, package, compressors.of(format), None)?;
        let fetch = || self.record.file_ref(self.path.clone()).fetch(storage, &fetched).map(|()| fetched.clone());
        let theirs = storage.local_path(&self.path).map_or_else(fetch, Ok)?;
        let handler = pack::package_format(format);

        let (mut verdict, mut found) = (Verdict::Identical, Vec::new());
        if handler.unsigned_digest(&theirs)? != handler.unsigned_digest(rebuilt)? {
            verdict = Verdict::SameFiles;
            found = match handler.contents(&theirs) {
                Ok(published) => differences(&published, &handler.contents(rebuilt)?, package),
                Err(error) if error.fault == Fault::Interrupted => return Err(error),
                Err(error) => {
                    return Ok((
                        Verdict::Different,
                        vec![Difference::of_whole("package", format!("unreadable: {error}"))],
                    ));
                }
            };
        }
        if !index::entry_agrees(self.record, &theirs, format) {
            found.push(Difference::of_whole("index entry", "not what the package says".into()));
        }
        Ok((if found.is_empty() { verdict } else { Verdict::Different }, found))
    }
}

pub(super) fn differences(published: &Contents, rebuilt: &Contents, package: &Package) -> Vec<Difference> {
    let (published, rebuilt, documents) =
        (&published.members, &rebuilt.members, pack::package_format(package.format).documents(package));
    let difference = |path: &String| {
        let (old, new) = (published.get(path), rebuilt.get(path));
        let is_document = documents.contains(path);
        let is_document_folder =
            || documents.iter().any(|document| path::folders_above(document).any(|folder| folder == path));
        let how = match (old, new) {
            (Some(old), _) if old.is_repeated => "published twice",
            (Some(_), None) => "only published",
            (None, _) if is_document || is_document_folder() => return None,
            (None, _) => "only rebuilt",
            (Some(old), Some(new)) => change(old, new, is_document)?,
        };
        Some(Difference { path: path.clone(), how: how.into(), role: old.or(new).map(|member| member.role) })
    };
    published.keys().chain(rebuilt.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(difference).collect()
}

fn change(old: &Member, new: &Member, has_free_text: bool) -> Option<&'static str> {
    let changes = [
        (old.file_type != new.file_type, "other type"),
        (old.content != new.content && !has_free_text, "other content"),
        (old.mode != new.mode, "other mode"),
        (old.owner != new.owner, "other owner"),
        (old.attributes != new.attributes, "other attributes"),
    ];
    changes.into_iter().find_map(|(differs, how)| differs.then_some(how))
}
