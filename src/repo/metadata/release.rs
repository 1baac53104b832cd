//! A release file, and the indexes that it lists.

use std::io::{BufReader, Read};
use std::sync::OnceLock;

use jiff::{SignedDuration, Timestamp};

use super::downloads::{Downloads, Fetched};
use crate::archive::LimitedReader;
use crate::inspect::Identity;
use crate::model::{Digest, Error, Format, Result, path};
use crate::store::{FileRef, Storage};

/// The endings of an apt index's variants, in the order in which apt tries them.
pub const ENDINGS: [&str; 7] = [".xz", ".bz2", ".lzma", ".gz", ".lz4", ".zst", ""];
pub const APT_RELEASE_NAMES: [&str; 3] = ["Release.gpg", "Release", "InRelease"];
pub const RPM_RELEASE_NAMES: [&str; 3] = ["repomd.xml.key", "repomd.xml.asc", "repomd.xml"];
/// apt's allowance for clocks that differ.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(10);

pub struct RepoMetadata<'a> {
    pub storage: &'a dyn Storage,
    pub format: Format,
    /// The folder that packages' paths are relative to, and that of the release file.
    pub base: String,
    pub folder: String,
    /// The start of 1970 if it has none.
    pub date: Timestamp,
    pub validity: Validity,
    /// Whether a trusted key signed it.
    pub is_trusted: bool,
    /// The release file and its signatures, in the order in which they are to be published.
    pub release_files: Vec<(String, Vec<u8>)>,
    /// Why a `Release` beside a sound `InRelease` was left out, if its signature is the reason.
    pub bad_signature: Option<Error>,
    /// Those of the section.
    pub indexes: Vec<ListedIndex>,
    pub section: Section,
    /// A copy, which is asked for an index first.
    pub local_copy: Option<&'a dyn Storage>,
    pub downloads: Downloads,
}

/// The time in which apt takes a release file.
#[derive(Default)]
pub struct Validity {
    pub(super) from: Option<Timestamp>,
    /// `Err` holds a date that apt cannot read.
    pub(super) until: Option<Result<Timestamp, String>>,
}

pub struct ListedIndex {
    /// The path below the release file's folder (apt), or the type (rpm-md).
    pub name: String,
    pub file: FileRef,
    /// Where it also lies under its checksum.
    pub by_hash: Option<String>,
    /// A list of packages for all architectures that each architecture's list repeats. apt does not fetch it.
    pub(super) is_repeated: bool,
    pub(super) fetched: OnceLock<Result<Fetched>>,
}

/// A package as an index lists it.
pub struct ListedPackage {
    pub identity: Identity,
    pub file: FileRef,
}

/// Which part of an apt repository is meant. An rpm-md repository needs none of it.
#[derive(Clone, Default)]
pub struct Section {
    pub suite: Option<String>,
    pub components: Vec<String>,
    pub architectures: Vec<String>,
}

pub type IndexReader<'a> = BufReader<LimitedReader<Box<dyn Read + 'a>>>;

pub fn unsigned(storage: &dyn Storage, path: &str) -> Error {
    Error::job(format!("{} is not signed", storage.name_of(path)))
        .help("if its owner signs no index, pass `--unsigned`: checksums are then still checked")
}

impl<'a> RepoMetadata<'a> {
    pub(super) fn new(storage: &'a dyn Storage, format: Format, base: &str, folder: String) -> Self {
        Self {
            storage,
            format,
            base: base.into(),
            folder,
            date: Timestamp::default(),
            validity: Validity::default(),
            is_trusted: false,
            release_files: Vec::new(),
            bad_signature: None,
            indexes: Vec::new(),
            section: Section::default(),
            local_copy: None,
            downloads: Downloads::default(),
        }
    }

    /// Fails even for a bad signature that apt would not look at.
    pub fn with_all_signatures(self) -> Result<Self> {
        self.bad_signature.clone().map_or(Ok(self), Err)
    }

    /// The names that its release files can have, in the order in which they are published.
    pub fn release_names(&self) -> [&'static str; 3] {
        if self.format == Format::Deb { APT_RELEASE_NAMES } else { RPM_RELEASE_NAMES }
    }

    /// The names of the files that can hold its signature.
    pub fn signature_names(&self) -> &'static [&'static str] {
        if self.format == Format::Deb { &["InRelease", "Release.gpg"] } else { &["repomd.xml.asc"] }
    }

    pub fn has_signature(&self) -> bool {
        self.release_files.iter().any(|(name, _)| self.signature_names().contains(&name.as_str()))
    }

    /// Changes with the release files, and with the choice among their indexes.
    pub fn release_digest(&self) -> Digest {
        let files = Vec::from_iter(self.release_files.iter().map(|(name, bytes)| (name, Digest::of(bytes))));
        let indexes = Vec::from_iter(self.indexes.iter().map(|index| (&index.file.path, &index.file.checksum)));
        Digest::of_value(&(files, indexes))
    }
}

impl Validity {
    pub fn check(&self, allow_expired: bool) -> Result<()> {
        let now = Timestamp::now();
        if let Some(date) = self.from.filter(|date| *date > now + CLOCK_SKEW) {
            return Err(Error::job(format!("its release file is dated {date:.0}, which is in the future"))
                .help("apt refuses it until then; check this machine's clock, or tell the repository's owner"));
        }
        let problem = match self.until.as_ref().filter(|_| !allow_expired) {
            Some(Ok(until)) if *until < now => format!("its release file expired on {until:.0}"),
            Some(Err(text)) => format!("apt cannot read its `Valid-Until`, `{:.60}`", text.escape_debug().to_string()),
            _ => return Ok(()),
        };
        Err(Error::job(problem).help(
            "the server may be stale; to take it all the same pass `--allow-expired`, and give a copy's clients `Check-Valid-Until: no`",
        ))
    }
}

impl Section {
    pub fn is_flat(&self) -> bool {
        self.suite.as_ref().is_none_or(|suite| suite.ends_with('/'))
    }
}

impl ListedIndex {
    pub(super) fn new(name: &str, file: FileRef, by_hash: Option<String>) -> Self {
        Self { name: name.into(), file, by_hash, is_repeated: false, fetched: OnceLock::new() }
    }

    pub fn paths(&self) -> impl DoubleEndedIterator<Item = &String> {
        self.by_hash.iter().chain([&self.file.path])
    }

    /// The name that its variants share.
    pub fn stem(&self) -> &str {
        ENDINGS.iter().find_map(|ending| self.name.strip_suffix(ending)).unwrap_or(&self.name)
    }

    /// apt asks for no variant of an index that unpacks to nothing.
    pub fn is_empty(&self) -> bool {
        self.name == self.stem() && self.file.size == Some(0)
    }

    /// Whether it is a `Packages` or `Sources` in a place where apt looks for one.
    pub(super) fn is_list(&self, section: &Section) -> bool {
        ["Packages", "Sources"].contains(&path::name(self.stem()))
            && !self.is_repeated
            && match section.is_flat() {
                true => !self.name.trim_start_matches("./").contains('/'),
                false => self.component().is_some(),
            }
    }

    /// Translations, and the indexes of AppStream and command-not-found. `apt update` fails if one that it wants is unsound.
    pub(super) fn is_fetched_beside_lists(&self) -> bool {
        let folder = path::name(path::folder(&self.name));
        ["dep11", "cnf"].contains(&folder) || path::name(&self.name).starts_with("Translation-")
    }

    /// Its udebs are for Debian's installer alone.
    pub(super) fn is_for_installer(&self) -> bool {
        self.component().is_some_and(|name| name.ends_with("/debian-installer"))
    }

    pub(super) fn component(&self) -> Option<&str> {
        self.name.rsplit_once("/binary-").or_else(|| self.name.rsplit_once("/source/")).map(|(component, _)| component)
    }

    /// The CPU architecture that it is for, if its path names one.
    pub(super) fn architecture(&self) -> Option<&str> {
        let leads = ["binary-", "installer-", "Contents-udeb-", "Contents-", "Components-", "Commands-"];
        self.name.split('/').find_map(|part| {
            (part == "source")
                .then_some(part)
                .or_else(|| leads.iter().find_map(|lead| part.strip_prefix(lead)?.split('.').next()))
        })
    }
}
