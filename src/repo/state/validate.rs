//! The words of a repository's state that go into commands, client configs, indexes and pages.
//!
//! A signature says who chose them, and not that they are harmless. So they are checked as they are read.

use super::image::entry::{ImageBlob, ImageEntry, ImagePath};
use super::paths::PathLog;
use super::record::PackageRecord;
use super::snapshot::Snapshot;
use super::subrepo::Subrepo;
use crate::model::{Digest, Error, Result, path};
use crate::workspace::IMAGE_SUBREPO;

/// Checks and tidies a base URL. It goes into clients' files and commands, so it must hold no password.
pub fn base_url(text: &str) -> Result<String> {
    let is_plain =
        |url: &reqwest::Url| url.query().is_none() && url.fragment().is_none() && !url.authority().contains('@');
    let url = reqwest::Url::parse(text.trim())
        .ok()
        .filter(|url| ["http", "https", "file"].contains(&url.scheme()) && is_plain(url));
    url.map(|url| url.as_str().trim_end_matches('/').into()).ok_or_else(|| {
        Error::input("this cannot be a repository's address")
            .help("write it like https://example.org/rocm, with no user, `?` or `#`")
    })
}

/// A remembered address is not signed, and must be one that `--base-url` could have left.
pub(super) fn check_stored_url(stored: &str) -> Result<()> {
    match base_url(stored).is_ok_and(|tidy| tidy == stored) {
        true => Ok(()),
        false => Err(refusal("address", stored)),
    }
}

pub(super) fn check_snapshot(snapshot: &Snapshot) -> Result<()> {
    // Publishing images deletes other files from their folder.
    if let Some((name, _)) = snapshot.kinds().find(|(name, kind)| kind.has_images() && *name != IMAGE_SUBREPO) {
        return Err(refusal("folder of images", name));
    }
    let mut indexes = snapshot.subrepos.values().flat_map(|stored| &stored.indexes);
    indexes.try_for_each(|index| check("architecture", &index.arch, "-_").and(check("index", &index.role, "_")))
}

pub(super) fn check_subrepo(subrepo: &Subrepo) -> Result<()> {
    for (name, version) in subrepo.ever_published() {
        check("name", name, "+-._")?;
        check("version", version, "+-._~^:")?;
    }
    let retired = subrepo.retired().iter().map(|retired| &retired.path);
    for path in subrepo.records().iter().map(|record| &record.path).chain(retired) {
        check("path", path, "+-._~^:%/")?;
        if subrepo.kind.has_images() {
            let image = ImagePath::parse(path).ok_or_else(|| refusal("path", path))?;
            check("image", image.name, "-._").and(check("tag", image.version_tag, "-._"))?;
        }
    }
    for record in subrepo.records() {
        check("architecture", &record.identity.arch, "-_")?;
        check_image(subrepo, record)?;
        let prefix = record.built.as_ref().map_or("", |built| &built.prefix);
        if !prefix.is_empty() && !prefix.strip_prefix('/').is_some_and(path::stays_inside) {
            return Err(refusal("prefix", prefix));
        }
        let pins = record.built.iter().flat_map(|built| built.older_pins.values()).map(String::as_str);
        pins.chain(record.kept_until()).try_for_each(|version| check("version", version, "+-._~^:"))?;
        if let Some(takeover) = record.takeover() {
            let names = [&takeover.overwrites, &takeover.obsoletes, &takeover.foreign, &takeover.alternatives];
            let (names, versioned) = (
                names.into_iter().flatten().chain(takeover.emptied.values().map(|(stem, _)| stem)),
                takeover.breaks.union(&takeover.evicts),
            );
            names.chain(versioned.clone().map(|other| &other.name)).try_for_each(|name| check("name", name, "+-._"))?;
            let mut versions = versioned.filter_map(|other| other.version.as_ref());
            versions.try_for_each(|version| check("version", &version.1, "+-._~^:"))?;
        }
    }
    Ok(())
}

/// An image's tags are written from its record, and its blobs are kept and copied by it. So the record must hold the
/// manifest whose digest it gives, and list that manifest's blobs.
fn check_image(subrepo: &Subrepo, record: &PackageRecord) -> Result<()> {
    let agrees = |ImageEntry { manifest, blobs, .. }: &ImageEntry| {
        Digest::of(manifest) == record.sha256 && ImageBlob::listed_in(manifest).is_ok_and(|listed| listed == *blobs)
    };
    match (record.image(), subrepo.kind.has_images()) {
        (None, false) => Ok(()),
        (Some(image), true) if agrees(image) => check("distro", &image.distro, "-._"),
        _ => Err(refusal("record of", &record.path)),
    }
}

pub(super) fn check_path_log(log: &PathLog) -> Result<()> {
    log.entries().try_for_each(|entry| check("name", &entry.name, "+-._"))
}

/// Accepts only words that cannot pass for an option, and that need no escaping in a shell, HTML or an index.
fn check(what: &str, word: &str, signs: &str) -> Result<()> {
    let starts_well = word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    match starts_well && word.bytes().all(|c| c.is_ascii_alphanumeric() || signs.bytes().any(|sign| sign == c)) {
        true => Ok(()),
        false => Err(refusal(what, word)),
    }
}

fn refusal(what: &str, word: &str) -> Error {
    Error::job(format!("it has the {what} `{:.80}`, which rockpkg never writes", word.escape_debug().to_string()))
        .help("nothing was changed; tell the repository's owner")
}
