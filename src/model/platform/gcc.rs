//! The symbol versions of GCC's runtime libraries.

use std::cmp::Ordering;
use std::fmt;

use crate::model::error::{Error, Result};
use crate::model::wording;

/// For each GCC release, the newest version of each series, in the order of `GccSeries::ALL`.
#[rustfmt::skip]
const RELEASES: &[(u32, [&str; 5])] = &[
    (4,  ["3.4.19", "1.3.7",  "4.8.0",  "3.0",   "3.1"]),
    (6,  ["3.4.22", "1.3.10", "4.8.0",  "4.5",   "4.5"]),
    (8,  ["3.4.25", "1.3.11", "7.0.0",  "4.5",   "4.5"]),
    (10, ["3.4.28", "1.3.12", "7.0.0",  "5.0",   "5.0"]),
    (11, ["3.4.29", "1.3.13", "7.0.0",  "5.0.1", "5.0.1"]),
    (12, ["3.4.30", "1.3.13", "12.0.0", "5.1",   "5.1"]),
    (14, ["3.4.33", "1.3.15", "14.0.0", "5.1.2", "5.2"]),
    (15, ["3.4.34", "1.3.15", "14.0.0", "6.0",   "5.2"]),
];

/// A series of symbol versions, such as `GLIBCXX_*`. A library that has one version has all earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GccSeries {
    Glibcxx,
    Cxxabi,
    Gcc,
    Gomp,
    Omp,
}

impl GccSeries {
    pub const ALL: [Self; 5] = [Self::Glibcxx, Self::Cxxabi, Self::Gcc, Self::Gomp, Self::Omp];

    pub fn prefix(self) -> &'static str {
        ["GLIBCXX_", "CXXABI_", "GCC_", "GOMP_", "OMP_"][self as usize]
    }

    /// Its key in a distro's table of the matrix.
    pub fn key(self) -> String {
        self.prefix().trim_end_matches('_').to_lowercase()
    }

    pub fn soname(self) -> &'static str {
        ["libstdc++.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libgomp.so.1", "libgomp.so.1"][self as usize]
    }

    /// `None` for a symbol version of another series, and for one with no number, such as `CXXABI_TM_1`.
    pub fn version_of(self, symbol_version: &str) -> Option<SymbolVersion> {
        SymbolVersion::parse(symbol_version.strip_prefix(self.prefix())?)
    }

    pub(super) fn newest_in(self, gcc: u32) -> SymbolVersion {
        let (_, versions) = RELEASES.iter().rfind(|(release, _)| *release <= gcc).unwrap_or(&RELEASES[0]);
        SymbolVersion::parse(versions[self as usize]).expect("the table holds numbers")
    }

    /// Parses a version from the matrix, with or without the prefix.
    pub fn checked(self, text: &str) -> Result<SymbolVersion> {
        let (typed, prefix) = (text.trim().to_uppercase(), self.prefix());
        // Refuses a GCC release number given by mistake, which would let every file pass.
        let is_in_series = |version: &SymbolVersion| match self {
            Self::Glibcxx => version.0.starts_with(&[3, 4]),
            Self::Cxxabi => version.0.starts_with(&[1, 3]),
            Self::Gcc => true,
            Self::Gomp | Self::Omp => version.0.len() > 1,
        };
        SymbolVersion::parse(typed.strip_prefix(prefix).unwrap_or(&typed)).filter(is_in_series).ok_or_else(|| {
            Error::input(format!("`{text}` is not a {} version", prefix.trim_end_matches('_'))).help(format!(
                "write it like \"{}\"; `readelf -V` on the distro's {} lists them",
                self.newest_in(11),
                self.soname()
            ))
        })
    }
}

/// The numbers of a symbol version. Zeros at the end do not count in comparisons.
#[derive(Clone, Debug)]
pub struct SymbolVersion(Vec<u32>);

impl SymbolVersion {
    fn parse(text: &str) -> Option<Self> {
        text.split('.').map(|part| part.parse().ok()).collect::<Option<_>>().map(Self)
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let length = self.0.len().max(other.0.len());
        let [ours, theirs] = [self, other].map(|version| version.0.iter().chain(std::iter::repeat(&0)).take(length));
        ours.cmp(theirs)
    }
}

impl fmt::Display for SymbolVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&wording::list(&self.0, "."))
    }
}
