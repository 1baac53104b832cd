//! The product's version, and its spelling in each channel and order.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::error::{Error, Result};

/// Three numbers. The first two are the series, which goes into package names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProductVersion([u32; 3]);

impl ProductVersion {
    pub fn series(self) -> String {
        format!("{}.{}", self.0[0], self.0[1])
    }
}

impl FromStr for ProductVersion {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self> {
        let text = typed.trim().trim_start_matches(['v', 'V']);
        let (numbers, suffix) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
        let parts: Option<Vec<u32>> = numbers.trim_end_matches('.').split('.').map(|part| part.parse().ok()).collect();
        let error = Error::input(format!("`{typed}` is not a product version"));
        let version = match parts.as_deref() {
            Some(&[major, minor]) => Self([major, minor, 0]),
            Some(&[major, minor, patch]) => Self([major, minor, patch]),
            _ => return Err(error.help("write three numbers, such as 7.14.0")),
        };
        if suffix.is_empty() {
            return Ok(version);
        }
        let suffix = suffix.trim_start_matches(['-', '~', '_']).to_lowercase();
        let candidate = suffix.strip_prefix("rc").and_then(|number| number.trim_start_matches('.').parse::<u32>().ok());
        Err(error.help(match (candidate, suffix.parse::<u32>()) {
            (Some(number), _) => format!("write {version}, and pass `--channel rc --rc {number}`"),
            (_, Ok(number)) => format!("write {version}, and pass `--release {number}`"),
            _ => format!("write {version}; `--channel dev`, `nightly` or `rc` adds a suffix that sorts rightly"),
        }))
    }
}

impl fmt::Display for ProductVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0[0], self.0[1], self.0[2])
    }
}

/// How far along a version is. Each stage sorts below the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReleaseStage {
    Dev(Timestamp),
    Nightly(Timestamp),
    Candidate(u32),
    Final,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub product: ProductVersion,
    pub stage: ReleaseStage,
    pub release: u32,
}

impl Version {
    /// The deb and rpm spelling without the release: `7.14.0~rc1`.
    pub fn upstream(&self) -> String {
        self.with_marks("~~dev", "~a", "~rc")
    }

    /// The deb and rpm spelling: `7.14.0~rc1-1`.
    pub fn native(&self) -> String {
        format!("{}-{}", self.upstream(), self.release)
    }

    /// The spelling for wheels and tarballs: `7.14.0rc1.post2`.
    pub fn portable(&self) -> String {
        let base = self.with_marks(".dev", "a", "rc");
        if self.release > 1 { format!("{base}.post{}", self.release) } else { base }
    }

    fn with_marks(&self, dev: &str, nightly: &str, candidate: &str) -> String {
        let product = self.product;
        match self.stage {
            ReleaseStage::Dev(time) => format!("{product}{dev}{}", time.strftime("%Y%m%d%H%M%S")),
            ReleaseStage::Nightly(time) => format!("{product}{nightly}{}", time.strftime("%Y%m%d")),
            ReleaseStage::Candidate(number) => format!("{product}{candidate}{number}"),
            ReleaseStage::Final => product.to_string(),
        }
    }

    /// The time that its files carry when `SOURCE_DATE_EPOCH` gives none. Versions with no date get
    /// a made-up one that differs from their neighbours', so that tools which go by size and time
    /// (rsync, Python's bytecode cache) notice an upgrade.
    pub fn file_time(&self) -> u32 {
        const DAY: i64 = 86_400;
        const START_OF_2020: i64 = 1_577_836_800;
        let [major, minor, patch] = self.product.0.map(i64::from);
        let undated =
            |step: i64| START_OF_2020 + ((major * 100 + minor) * 100_000 + patch * 5000 + step * 50) % (1800 * DAY);
        let seconds = match self.stage {
            ReleaseStage::Dev(time) => time.as_second(),
            ReleaseStage::Nightly(time) => time.as_second() / DAY * DAY,
            ReleaseStage::Candidate(number) => undated(i64::from(number)),
            ReleaseStage::Final => undated(99),
        };
        u32::try_from(seconds + i64::from(self.release) - 1).unwrap_or(u32::MAX)
    }

    /// Reads a deb or rpm version that is spelled as ours are.
    pub fn from_native(native: &str) -> Option<Self> {
        let (upstream, release) = native.rsplit_once('-')?;
        let (product, mark) = upstream.split_once('~').unwrap_or((upstream, ""));
        let time = |digits: String| {
            let time = jiff::civil::DateTime::strptime("%Y%m%d%H%M%S", digits).ok()?;
            jiff::tz::Offset::UTC.to_timestamp(time).ok()
        };
        let stage = match mark.split_at(mark.find(|c: char| c.is_ascii_digit()).unwrap_or(mark.len())) {
            ("", "") => ReleaseStage::Final,
            ("~dev", digits) => ReleaseStage::Dev(time(digits.into())?),
            ("a", digits) => ReleaseStage::Nightly(time(format!("{digits}000000"))?),
            ("rc", digits) => ReleaseStage::Candidate(digits.parse().ok()?),
            _ => return None,
        };
        Some(Self { product: product.parse().ok()?, stage, release: release.parse().ok()? })
            .filter(|version| version.native() == native)
    }

    /// Whether a deb or rpm version is spelled as one of our dev, nightly or rc versions.
    pub fn is_prerelease(native: &str) -> bool {
        Self::from_native(native).is_some_and(|version| version.stage != ReleaseStage::Final)
    }

    /// The flags that make `rockpkg build` give a version, in its channel.
    pub fn flags_for(native: &str) -> Option<String> {
        let Self { product, stage, release } = Self::from_native(native)?;
        Some(match stage {
            ReleaseStage::Dev(time) => format!("--version {product} --date {time}"),
            ReleaseStage::Nightly(time) => {
                format!("--version {product} --date {} --release {release}", time.strftime("%F"))
            }
            ReleaseStage::Candidate(number) => format!("--version {product} --rc {number} --release {release}"),
            ReleaseStage::Final => format!("--version {product} --release {release}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::package::version_order::VersionOrder;

    #[test]
    fn versions_are_taken_as_meant_or_refused_with_the_right_spelling() {
        for typed in ["v7.14.0", "7.14", " 7.14.0 "] {
            assert_eq!(typed.parse::<ProductVersion>().unwrap().to_string(), "7.14.0");
        }
        let help = |typed: &str| typed.parse::<ProductVersion>().unwrap_err().help.clone().unwrap();
        assert!(help("7.14.0-rc1").contains("--channel rc --rc 1"));
        assert!(help("7.14.0-2").contains("--release 2"));
        assert!(help("7.14.0-a-b").starts_with("write 7.14.0;"));
        assert!(help("seven").contains("three numbers"));
    }

    #[test]
    fn each_stage_is_spelled_as_designed_and_sorts_below_the_next() {
        let time = "2026-12-25T10:30:00Z".parse().unwrap();
        let versions =
            [ReleaseStage::Dev(time), ReleaseStage::Nightly(time), ReleaseStage::Candidate(1), ReleaseStage::Final]
                .map(|stage| Version { product: "7.14.0".parse().unwrap(), stage, release: 1 });
        let native = versions.map(|version| version.native());
        assert_eq!(native, ["7.14.0~~dev20261225103000-1", "7.14.0~a20261225-1", "7.14.0~rc1-1", "7.14.0-1"]);
        assert_eq!(
            versions.map(|v| v.portable()),
            ["7.14.0.dev20261225103000", "7.14.0a20261225", "7.14.0rc1", "7.14.0"]
        );
        assert_eq!(native.each_ref().map(|text| Version::is_prerelease(text)), [true, true, true, false]);
        assert_eq!(native.each_ref().map(|text| Version::from_native(text).unwrap().native()), native);
        for order in [VersionOrder::Dpkg, VersionOrder::Rpm] {
            assert!(native.is_sorted_by(|a, b| order.compare(a, b).is_lt()));
        }
    }
}
