//! The text of an apt `Release` file.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::date;
use crate::model::{Error, Result, path};
use crate::repo::metadata::fields::{Fields, checksum};
use crate::repo::metadata::release::{APT_RELEASE_NAMES, ListedIndex, Validity};
use crate::store::FileRef;

#[derive(Default)]
pub struct ReleaseFile {
    pub date: Timestamp,
    pub validity: Validity,
    /// What it says that it has, though it may list no index of them.
    pub components: Vec<String>,
    pub architectures: Vec<String>,
    /// Whether each architecture's list also has the packages of `binary-all`.
    pub repeats_all: bool,
    pub indexes: Vec<ListedIndex>,
}

impl ReleaseFile {
    /// apt takes weak checksums, or none, or fields that it cannot read, only from a source whose signature it does not check.
    pub fn parse(text: &str, folder: &str, is_trusted: bool) -> Result<Self> {
        let fields = Fields::parse(text)?;
        let is_yes = |text: &str| ["yes", "true", "with", "on", "enable", "1"].contains(&&*text.to_lowercase());
        let has_by_hash = fields.get("Acquire-By-Hash").is_some_and(is_yes);
        // The strongest checksum of each file counts, since apt asks by that.
        let mut rows = BTreeMap::new();
        for (algorithm, is_strong) in [("MD5Sum", false), ("SHA1", false), ("SHA256", true), ("SHA512", true)] {
            let (listed, is_whole) = fields.rows(algorithm);
            if !is_whole && is_trusted {
                return Err(Error::job(format!("a line of its `{algorithm}` is not a checksum, a size and a name")));
            }
            let listed = listed.into_iter().filter(|_| is_strong || !is_trusted);
            rows.extend(listed.map(|[digits, size, name]| (name, (algorithm, digits, size))));
        }
        if rows.is_empty() && is_trusted {
            return Err(Error::job("it has no SHA-256 or SHA-512 checksums")
                .help("apt refuses that too; ask the repository's owner for them, or pass `--unsigned`"));
        }
        let mut indexes = Vec::new();
        for (name, (algorithm, digits, size)) in rows {
            let listed = checksum(algorithm, digits).and_then(|sum| FileRef::listed(folder, name, Some(size), sum));
            let file = match listed {
                // apt-ftparchive lists the `Release` that it is writing.
                Ok(file) if APT_RELEASE_NAMES.iter().any(|own| file.path == path::join(folder, own)) => continue,
                Ok(file) => file,
                Err(error) if path::name(name).starts_with("Packages") => return Err(error),
                // apt does not look at the row of a file that it does not fetch.
                Err(_) => continue,
            };
            let by_hash = path::join(path::folder(&file.path), &format!("by-hash/{algorithm}/{}", file.checksum));
            indexes.push(ListedIndex::new(name, file, has_by_hash.then_some(by_hash)));
        }
        let words = |name| fields.get(name).unwrap_or_default().split_whitespace().map(String::from).collect();
        let date = fields.get("Date").unwrap_or_default();
        let until = fields.get("Valid-Until").map(|text| date::as_apt_reads(text).ok_or_else(|| text.into()));
        let until = until.filter(|until| until.as_ref().map_or(is_trusted, |time| *time > Timestamp::UNIX_EPOCH));
        let validity = Validity { from: date::as_apt_reads(date), until };
        Ok(Self {
            date: validity.from.or_else(|| date::in_any_zone(date)).unwrap_or_default(),
            validity,
            components: words("Components"),
            architectures: words("Architectures"),
            repeats_all: fields.get("No-Support-for-Architecture-all").is_some_and(|names| names.contains("Packages")),
            indexes,
        })
    }

    pub fn lists_the_same(&self, other: &Self) -> bool {
        self.indexes.iter().map(|index| &index.file).eq(other.indexes.iter().map(|index| &index.file))
    }
}
