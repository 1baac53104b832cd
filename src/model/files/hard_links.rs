//! Which entries are names of one inode.

use std::collections::{BTreeMap, HashMap};

use serde::{Serialize, Serializer};

use super::entry::Entry;
use crate::model::digest::Digest;

/// Each hard link's path, with the first name of its group. That name is an ordinary file, and is not listed itself.
pub struct HardLinks<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> HardLinks<'a> {
    /// Names that have since got different modes or contents cannot share an inode, and form separate groups.
    pub fn among(entries: impl Iterator<Item = &'a Entry>) -> Self {
        let mut first_names = HashMap::new();
        let link = |entry: &'a Entry| {
            let content = entry.content()?;
            let group = (content.hard_link.as_ref()?, content.digest, entry.mode);
            let first = *first_names.entry(group).or_insert(entry.path.as_str());
            (first != entry.path).then_some((entry.path.as_str(), first))
        };
        Self(entries.filter_map(link).collect())
    }

    /// The earlier name that `path` is a hard link to.
    pub fn target_of(&self, path: &str) -> Option<&'a str> {
        self.0.get(path).copied()
    }

    /// The digest of a list's rows together with these links. With no links it is that of the rows alone.
    pub fn digest_with(&self, rows: impl Iterator<Item: Serialize> + Clone) -> Digest {
        if self.0.is_empty() { Digest::of_value(&Rows(rows)) } else { Digest::of_value(&(Rows(rows), &self.0)) }
    }
}

/// Serialises as an array, without being collected first.
struct Rows<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Rows<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}
