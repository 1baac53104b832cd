//! What a mirror run or a push did.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use super::transfer::Transferred;
use crate::repo::Garbage;
use crate::repo::edit::ChannelChange;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Copied {
    pub from: String,
    pub to: String,
    pub dry_run: bool,
    /// True if the copy has the source's own signatures.
    pub exact: bool,
    /// When upstream made the newest of the indexes that were read.
    #[serde(skip)]
    pub index_date: Option<Timestamp>,
    #[serde(flatten)]
    pub moved: Transferred,
    #[serde(flatten)]
    pub garbage: Garbage,
    /// What was published under our own signature.
    pub changes: Vec<ChannelChange>,
    /// The types in upstream's `repomd.xml` that a part goes without.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub dropped_metadata: BTreeSet<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rebuilt: Vec<Rebuilt>,
    /// What a dry run of a part would add. It fetches no package, so `changes` cannot describe these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unfetched: Vec<UpstreamPackage>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct UpstreamPackage {
    pub channel: String,
    pub distro: String,
    pub name: String,
    pub version: String,
    pub arch: String,
}

/// A package that upstream has with other content than a part published it with.
/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Rebuilt {
    #[serde(flatten)]
    pub package: UpstreamPackage,
    /// False if the part no longer has its own build, and so goes without this version.
    pub kept: bool,
}

impl std::fmt::Display for Rebuilt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { package: UpstreamPackage { channel, distro, name, version, arch }, kept } = self;
        let outcome = match kept {
            true => "kept the build that was mirrored before",
            false => "left it out, since the build that was mirrored before is gone",
        };
        write!(f, "{channel}/{distro}: upstream rebuilt {name} {version} ({arch}) under the same version; {outcome}")
    }
}

impl Copied {
    pub fn new(from: String, to: String, dry_run: bool) -> Self {
        Self {
            from,
            to,
            dry_run,
            exact: true,
            index_date: None,
            moved: Transferred::default(),
            garbage: Garbage::default(),
            changes: Vec::new(),
            dropped_metadata: BTreeSet::new(),
            rebuilt: Vec::new(),
            unfetched: Vec::new(),
        }
    }
}
