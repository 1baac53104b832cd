//! Releases of glibc, and the symbol versions that they brought.

use std::fmt;
use std::str::FromStr;

use super::cpu_arch::CpuArch;
use crate::model::error::{Error, Result};

/// Marker versions that stop a file from loading on a glibc without a certain fix. They came with 2.43 and were
/// backported to some older releases.
const BACKPORTED: [&str; 2] = ["GLIBC_ABI_GNU2_TLS", "GLIBC_ABI_GNU_TLS"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Glibc(pub(super) u32, pub(super) u32);

impl Glibc {
    /// From this release on, `dlopen` refuses a library that needs an executable stack.
    pub const NO_EXECUTABLE_STACK: Self = Self(2, 41);

    /// From this release on, `dlopen` takes a library that is a filter for another.
    pub const OPENS_FILTERS: Self = Self(2, 32);

    /// Whether some older releases got this symbol version as an update.
    pub fn is_backported(version: &str) -> bool {
        BACKPORTED.contains(&version) || CpuArch::NATIVE.backported_glibc_versions.contains(&version)
    }

    /// The release that brought a symbol version such as `GLIBC_2.2.5`.
    pub fn of_symbol_version(version: &str) -> Option<Self> {
        match version.strip_prefix("GLIBC_")? {
            "ABI_DT_RELR" => Some(Self(2, 36)),
            _ if Self::is_backported(version) => Some(Self(2, 43)),
            number => number.parse().ok(),
        }
    }
}

impl FromStr for Glibc {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Option<Vec<u32>> = text.trim().split('.').map(|part| part.parse().ok()).collect();
        match numbers.as_deref() {
            Some([major, minor] | [major, minor, _]) => Ok(Self(*major, *minor)),
            _ => Err(Error::input(format!("`{text}` is not a glibc version"))
                .help("write it like \"2.34\"; `ldd --version` shows it")),
        }
    }
}

impl fmt::Display for Glibc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}
