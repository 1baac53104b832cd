//! Distro releases and their package managers.

use serde::{Deserialize, Serialize};

use super::glibc::Glibc;
use super::release::Platform;
use crate::model::error::{Error, Result};
use crate::model::package::{Format, PackageName};
use crate::model::wording;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Manager {
    #[serde(rename = "apt")]
    Apt,
    #[serde(rename = "dnf")]
    Dnf,
    #[serde(rename = "zypper")]
    Zypper,
}

impl Manager {
    pub const ALL: [Self; 3] = [Self::Apt, Self::Dnf, Self::Zypper];

    pub fn name(self) -> &'static str {
        ["apt", "dnf", "zypper"][self as usize]
    }

    pub fn of_family(family: &str) -> Option<Self> {
        match family {
            "ubuntu" | "debian" => Some(Self::Apt),
            "rhel" | "oracle" | "rocky" => Some(Self::Dnf),
            "sles" => Some(Self::Zypper),
            _ => None,
        }
    }

    pub fn format(self) -> Format {
        if self == Self::Apt { Format::Deb } else { Format::Rpm }
    }
}

#[derive(Clone, Debug)]
pub struct Distro {
    pub id: String,
    pub family: String,
    pub manager: Manager,
    pub glibc: Glibc,
    pub root: String,
    pub platform: Platform,
}

impl Distro {
    pub const FAMILIES: [&str; 6] = ["ubuntu", "debian", "rhel", "oracle", "rocky", "sles"];

    /// Checks an id, which becomes a folder of the repository beside a few of our own.
    pub fn checked_id(text: &str) -> Result<String> {
        let id = PackageName::checked_word(text, "distro id")?;
        match ["all", "state", "tarball", "whl", "spack", "provenance"].contains(&id.as_str()) {
            true => Err(Error::input(format!("`{id}` cannot be a distro id"))
                .help("rockpkg uses that word itself; pick another")),
            false => Ok(id),
        }
    }

    /// The family that an id such as `rhel9` starts with.
    pub fn family_of(id: &str) -> &str {
        id.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c))
    }

    /// Whether an id names a release with rpm 4.14 or older.
    pub fn has_old_rpm(id: &str) -> bool {
        let family = Self::family_of(id);
        let major = id[family.len()..].split(['.', '-']).find_map(|number| number.parse::<u32>().ok());
        major.is_some_and(|major| match family {
            "rhel" | "oracle" | "rocky" | "alma" | "centos" | "el" => major <= 8,
            "sles" => major <= 15,
            _ => false,
        })
    }

    pub fn answers_to(&self, id_or_family: &str) -> bool {
        self.id == id_or_family || self.family == id_or_family
    }

    /// The distros that an id or a family names, in any letter case.
    pub fn select<'a>(all: &'a [Self], typed: &str) -> Result<Vec<&'a Self>> {
        let name = typed.trim().to_lowercase();
        let found: Vec<&Self> = all.iter().filter(|distro| name == "all" || distro.answers_to(&name)).collect();
        if found.is_empty() {
            let known: std::collections::BTreeSet<_> = all.iter().flat_map(|d| [&d.id, &d.family]).collect();
            let message = format!("`{}` is not a distro of this matrix", typed.trim());
            return Err(Error::input(message).help(wording::suggest(&name, known)));
        }
        Ok(found)
    }
}
