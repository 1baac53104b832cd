//! Compares a published package with the one that was just built for it.

use std::collections::BTreeSet;
use std::io::BufReader;
use std::path::Path;

use serde::Serialize;

use crate::inspect::{self, Contents};
use crate::model::{Digest, Format, Package, Result};
use crate::ops::build::Compressors;
use crate::repo::Record;
use crate::store::Readable;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Byte for byte, but for an rpm's signature.
    Identical,
    /// It installs and declares the same, but was compressed, dated or written otherwise.
    SameFiles,
    Different,
    /// The workspace makes no such package.
    NotRebuilt,
}

#[derive(Clone, Serialize)]
pub struct Difference {
    pub path: String,
    pub how: &'static str,
}

/// A published package, and what the workspace now makes in its place.
pub struct Pair<'a> {
    pub path: String,
    pub record: &'a Record,
    /// Another version may put other files of its own around the payload.
    pub is_by_this_rockpkg: bool,
    pub rebuilt: Option<&'a Package>,
}

impl Pair<'_> {
    /// Equal for distros that share a file, and would again.
    pub fn likeness(&self) -> (Digest, Option<Digest>) {
        (self.record.sha256, self.rebuilt.map(Package::fingerprint))
    }

    pub fn compare(
        &self,
        place: &dyn Readable,
        compressors: &Compressors<'_>,
        scratch: &Path,
    ) -> Result<(Verdict, Vec<Difference>)> {
        let Some(package) = self.rebuilt else { return Ok((Verdict::NotRebuilt, Vec::new())) };
        let (format, rebuilt, fetched) = (package.format, &scratch.join("rebuilt"), scratch.join("published"));
        crate::pack::write_file(rebuilt, package, compressors.of(format), None)?;
        let fetch = || self.record.promised(self.path.clone()).fetch(place, &fetched).map(|()| fetched.clone());
        let theirs = place.local_path(&self.path).map_or_else(fetch, Ok)?;
        if unsigned_digest(&theirs, format)? == unsigned_digest(rebuilt, format)? {
            return Ok((Verdict::Identical, Vec::new()));
        }
        let mut found = differences(&inspect::contents(&theirs, format)?, &inspect::contents(rebuilt, format)?);
        let declares_the_same = self.record.fingerprint() == Some(package.fingerprint());
        if declares_the_same && !self.is_by_this_rockpkg {
            found.retain(|difference| match format {
                Format::Deb | Format::Rpm => difference.path.starts_with(&package.prefix),
                Format::Tarball | Format::Wheel => !difference.path.contains(".dist-info/"),
            });
        }
        Ok((if declares_the_same && found.is_empty() { Verdict::SameFiles } else { Verdict::Different }, found))
    }
}

fn unsigned_digest(package: &Path, format: Format) -> Result<Digest> {
    let mut input = BufReader::new(fs_err::File::open(package)?);
    Ok(if format == Format::Rpm { inspect::rpm::read(&mut input)?.content() } else { Digest::of_reader(input)?.0 })
}

fn differences(published: &Contents, rebuilt: &Contents) -> Vec<Difference> {
    let difference = |path: &String| {
        let how = match (published.get(path), rebuilt.get(path)) {
            (Some(_), None) => "only published",
            (None, _) => "only rebuilt",
            (Some(old), Some(new)) if old.content != new.content => "other content",
            (old, new) => (old != new).then_some("other mode")?,
        };
        Some(Difference { path: path.clone(), how })
    };
    published.keys().chain(rebuilt.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(difference).collect()
}
