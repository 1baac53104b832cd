//! What a subrepo holds, which decides its indexes.

use serde::{Deserialize, Serialize};

use crate::model::{Error, Format, Manager, Result, VersionOrder};
use crate::pack;
use crate::pack::Artifact;
use crate::provenance::PROVENANCE_SUBREPO;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum SubrepoKind {
    /// One distro's debs or rpms.
    Distro(Manager),
    /// The files of a format that is the same for every distro.
    Portable(Format),
    Provenance,
}

impl SubrepoKind {
    pub fn of(artifact: &Artifact) -> Self {
        artifact.manager.map_or(Self::Portable(artifact.package.format), Self::Distro)
    }

    pub fn format(self) -> Option<Format> {
        match self {
            Self::Distro(manager) => Some(manager.format()),
            Self::Portable(format) => Some(format),
            Self::Provenance => None,
        }
    }

    /// The format's name in messages and `--json`. Provenance goes by its stored name there.
    pub fn format_name(self) -> &'static str {
        self.format().map_or(self.into(), Format::name)
    }

    pub fn has_images(self) -> bool {
        self == Self::Portable(Format::Image)
    }

    pub fn manager(self) -> Option<Manager> {
        if let Self::Distro(manager) = self { Some(manager) } else { None }
    }

    pub fn version_order(self) -> VersionOrder {
        self.format().map_or(VersionOrder::Dpkg, |format| pack::package_format(format).version_order())
    }

    /// The kind of a stored subrepo. Format 1 has no kind for provenance, which is told by its folder.
    pub(super) fn in_folder(self, name: &str) -> Self {
        if name == PROVENANCE_SUBREPO && self == Self::Portable(Format::Tarball) { Self::Provenance } else { self }
    }
}

/// The names that snapshots store.
impl From<SubrepoKind> for &str {
    fn from(kind: SubrepoKind) -> Self {
        match kind {
            SubrepoKind::Distro(manager) => manager.name(),
            SubrepoKind::Portable(Format::Wheel) => "pip",
            SubrepoKind::Portable(format) => format.name(),
            SubrepoKind::Provenance => "tarball",
        }
    }
}

impl TryFrom<String> for SubrepoKind {
    type Error = Error;

    fn try_from(stored: String) -> Result<Self> {
        let portable = Format::ALL.iter().copied().filter(|format| format.is_portable()).map(Self::Portable);
        let mut kinds = Manager::ALL.map(Self::Distro).into_iter().chain(portable);
        kinds.find(|&kind| <&str>::from(kind) == stored).ok_or_else(|| {
            Error::job(format!("it has a subrepo of the unknown kind `{:.40}`", stored.escape_debug().to_string()))
        })
    }
}
