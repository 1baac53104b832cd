//! The names that `allow` under `[audit]` takes. The checks themselves are in `split/audit`.

use strum::{IntoStaticStr, VariantArray};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Check {
    GpuCode,
    Glibc,
    Libraries,
    BuildPaths,
    Links,
    Modes,
}

impl Check {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn choices() -> Vec<(&'static str, Self)> {
        Self::VARIANTS.iter().map(|&check| (check.name(), check)).collect()
    }
}
