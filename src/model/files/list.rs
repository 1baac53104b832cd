//! A sorted list of entries, and the resolution of links in it.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::entry::Entry;
use super::hard_links::HardLinks;
use crate::model::digest::Digest;
use crate::model::error::{Error, Result};
use crate::model::path;

/// Linux's limit on links in one path.
const MOST_LINKS: u32 = 40;

/// Entries sorted by path, with no duplicates and with every parent folder.
#[derive(Debug, Default)]
pub struct FileList {
    entries: Vec<Entry>,
    digest: OnceLock<Digest>,
}

impl FileList {
    /// Adds the missing folders. Equal entries merge; unequal ones at one path are an error.
    pub fn new(entries: impl IntoIterator<Item = Entry>) -> Result<Self> {
        let clash = |path: &str| Error::job(format!("two different files are meant for `{path}`"));
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        let can_merge = |a: &Entry, b: &Entry| a.identity() == b.identity() || a.is_folder() && b.is_folder();
        if let Some([first, _]) = entries.array_windows().find(|[a, b]| a.path == b.path && !can_merge(a, b)) {
            return Err(clash(&first.path));
        }
        entries.dedup_by(|a, b| a.path == b.path);
        let mut list = Self { entries, digest: OnceLock::new() };
        let neighbours = list.chunk_by(|a, b| path::folder(&a.path) == path::folder(&b.path));
        let mut missing = BTreeSet::new();
        for folder in neighbours.flat_map(|entries| path::folders_above(&entries[0].path)) {
            match list.get(folder) {
                None => drop(missing.insert(folder)),
                Some(entry) if entry.is_folder() => {}
                Some(_) => return Err(clash(folder)),
            }
        }
        let missing: Vec<Entry> = missing.into_iter().map(Entry::folder).collect();
        list.entries.extend(missing);
        list.entries.sort_by(|a, b| a.path.cmp(&b.path));
        list.entries.shrink_to_fit();
        Ok(list)
    }

    /// Whether it has so many entries that memory matters more than speed.
    pub fn is_long(&self) -> bool {
        self.len() > 100_000
    }

    pub fn get(&self, path: &str) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| entry.path.as_str().cmp(path)).ok().map(|at| &self.entries[at])
    }

    /// The entries in a folder, at any depth.
    pub fn below(&self, folder: &str) -> &[Entry] {
        let prefix = format!("{folder}/");
        let rest = &self.entries[self.entries.partition_point(|entry| *entry.path < *prefix)..];
        &rest[..rest.partition_point(|entry| entry.path.starts_with(&prefix))]
    }

    /// Follows every link in `start`; the result need not exist. `None` if a link leaves the tree or loops.
    pub fn resolve(&self, start: &str) -> Option<String> {
        self.follow(start, &mut 0)
    }

    pub fn is_circular(&self, start: &str) -> bool {
        let mut links = 0;
        self.follow(start, &mut links);
        links > MOST_LINKS
    }

    fn follow(&self, start: &str, links: &mut u32) -> Option<String> {
        let mut left: Vec<&str> = start.rsplit('/').collect();
        let mut reached: Vec<&str> = Vec::new();
        while let Some(part) = left.pop() {
            match part {
                "" | "." => continue,
                ".." => drop(reached.pop()?),
                name => reached.push(name),
            }
            if let Some(to) = self.get(&reached.join("/")).and_then(Entry::link_target) {
                *links += 1;
                if to.starts_with('/') || *links > MOST_LINKS {
                    return None;
                }
                reached.pop();
                left.extend(to.rsplit('/'));
            }
        }
        Some(reached.join("/"))
    }

    pub fn hard_links(&self) -> HardLinks<'_> {
        HardLinks::among(self.iter())
    }

    pub fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| self.hard_links().digest_with(self.iter().map(|e| (&e.path, e.identity()))))
    }
}

impl std::ops::Deref for FileList {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        &self.entries
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_resolve_through_linked_folders_but_not_out_of_the_tree() {
        let links = [("lib64", "lib"), ("lib/a.so", "a.so.1"), ("out", "../x"), ("loop", "loop")];
        let list = FileList::new(links.map(|(path, to)| Entry::link(path, to))).unwrap();
        assert_eq!(list.resolve("lib64/a.so").as_deref(), Some("lib/a.so.1"));
        assert_eq!((list.resolve("out"), list.resolve("loop")), (None, None));
        assert!(list.get("lib").unwrap().is_folder());
    }

    #[test]
    fn a_file_cannot_be_a_folder_too() {
        let error = FileList::new([Entry::generated("a", 0o644, ""), Entry::folder("a/b")]).unwrap_err();
        assert!(error.message.contains("`a`"));
    }
}
