//! Reads a path log, and adds to it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::entry::{OwnedPath, PackageFacts, PathEntry};
use crate::model::Digest;

#[derive(Default)]
pub struct PathLog {
    /// The stored objects, oldest first.
    pub runs: Vec<(Digest, Arc<Vec<Arc<PathEntry>>>)>,
    pub unsaved: Vec<Arc<PathEntry>>,
}

fn weight(entries: &[Arc<PathEntry>]) -> usize {
    entries.iter().map(|entry| 1 + entry.added.len() + entry.removed.len()).sum()
}

impl PathLog {
    pub fn entries(&self) -> impl Iterator<Item = &PathEntry> {
        self.runs.iter().flat_map(|(_, run)| run.iter()).chain(&self.unsaved).map(Arc::as_ref)
    }

    /// The objects that stay, and the entries of one more. That takes in the last objects while they are no larger,
    /// so the number of objects, and of the times that an entry is stored, grows with the logarithm of the log.
    pub fn into_objects(mut self) -> (Vec<Digest>, Vec<Arc<PathEntry>>) {
        while let Some((_, run)) = self.runs.pop_if(|(_, run)| weight(run) <= weight(&self.unsaved)) {
            self.unsaved.splice(0..0, run.iter().cloned());
        }
        (self.runs.into_iter().map(|(digest, _)| digest).collect(), self.unsaved)
    }
}

/// Makes the entries that follow a log's last.
pub struct LogWriter {
    last: HashMap<String, (Option<PackageFacts>, BTreeSet<OwnedPath>)>,
    pub entries: Vec<PathEntry>,
}

impl LogWriter {
    /// It can then add the packages whose names `is_wanted` takes.
    pub fn after(log: &PathLog, is_wanted: impl Fn(&str) -> bool) -> Self {
        let mut last = HashMap::<&str, (Option<&PackageFacts>, BTreeSet<&OwnedPath>)>::new();
        for entry in log.entries().filter(|entry| is_wanted(&entry.name)) {
            let (facts, paths) = last.entry(&entry.name).or_default();
            *facts = entry.facts.as_deref().or(*facts);
            entry.removed.iter().for_each(|path| _ = paths.remove(path));
            paths.extend(&entry.added);
        }
        let owned = last
            .into_iter()
            .map(|(name, (facts, paths))| (name.to_owned(), (facts.cloned(), paths.into_iter().cloned().collect())));
        Self { last: owned.collect(), entries: Vec::new() }
    }

    pub fn add(&mut self, name: &str, version: &str, facts: PackageFacts, paths: BTreeSet<OwnedPath>) {
        let last = self.last.entry(name.into()).or_default();
        // Paths that are not known count as unchanged, so that the next entry need not list them all again.
        let paths = if facts.has_unknown_paths { last.1.clone() } else { paths };
        self.entries.push(PathEntry {
            name: name.into(),
            version: version.into(),
            facts: (last.0.as_ref() != Some(&facts)).then(|| facts.clone().into()),
            added: paths.difference(&last.1).cloned().collect(),
            removed: last.1.difference(&paths).cloned().collect(),
        });
        *last = (Some(facts), paths);
    }
}
