//! The package formats, as `formats` under `[output]` names them. Each has its code in a folder of `pack`.

use serde::Serialize;
use strum::{IntoStaticStr, VariantArray};

/// Fingerprints and `--json` hold these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, IntoStaticStr, Serialize, VariantArray)]
#[serde(into = "&str")]
pub enum Format {
    #[strum(serialize = "deb")]
    Deb,
    #[strum(serialize = "rpm")]
    Rpm,
    #[strum(serialize = "tarball")]
    Tarball,
    #[strum(serialize = "wheel")]
    Wheel,
    #[strum(serialize = "image")]
    Image,
}

impl Format {
    pub const ALL: &[Self] = Self::VARIANTS;

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it is built once for all distros, since no distro's package manager installs it.
    pub fn is_portable(self) -> bool {
        !matches!(self, Self::Deb | Self::Rpm)
    }
}
