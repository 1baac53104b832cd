//! The comparable form of a package: its members by path.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::model::{Result, limits};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    #[default]
    File,
    /// A script or trigger that the package manager runs.
    Script,
    /// A relation, or anything else that the package declares.
    Field,
}

#[derive(Default, PartialEq)]
pub struct Member {
    pub role: Role,
    /// The format's own number for a file, folder, link or device.
    pub file_type: u32,
    /// A file's digest, a link's target or a field's value.
    pub content: String,
    pub mode: u32,
    pub owner: String,
    /// Config flags, capabilities, extended attributes and the like.
    pub attributes: String,
    /// Clients disagree on which of two members with one name counts.
    pub is_repeated: bool,
}

impl Member {
    pub(super) fn of(role: Role, content: impl ToString) -> Self {
        Self { role, content: content.to_string(), ..Self::default() }
    }
}

/// By path, which is absolute for what a deb or rpm installs. What they declare lies in `DEBIAN/` or `RPM/`.
#[derive(Default)]
pub struct Contents {
    pub members: BTreeMap<String, Member>,
    path_bytes: u64,
}

impl Contents {
    pub(super) fn add(&mut self, path: String, member: Member) -> Result<()> {
        self.path_bytes += (path.len() + member.content.len() + member.attributes.len()) as u64;
        limits::PACKAGE_PATHS.check(self.path_bytes)?;
        match self.members.entry(path) {
            Entry::Vacant(slot) => drop(slot.insert(member)),
            Entry::Occupied(mut first) => first.get_mut().is_repeated = true,
        }
        limits::ARCHIVE_ENTRIES.check(self.members.len() as u64)
    }

    /// Joins a second list of the same files, for formats that have several.
    pub(super) fn merge(&mut self, label: &str, other: Self) {
        for (path, listed) in other.members {
            let member = self.members.entry(path).or_default();
            member.content += &format!("\0{label}:{}", listed.content);
            member.is_repeated |= listed.is_repeated;
        }
    }
}

/// Unlike a lossy conversion, it keeps different names apart.
pub fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| format!("\0{}", bytes.escape_ascii()), String::from)
}

/// Releases of rockpkg break a description's lines at different places.
pub fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
