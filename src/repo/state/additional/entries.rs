//! A subrepo's modules, advisories and groups, each with the upstream that gave it.
//!
//! They are stored whole for as long as they are about one of its packages. Only the indexes are narrowed and merged,
//! so that they follow whatever is added or removed later.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::modules::{Modules, artifact};
use super::selection::Selection;
use crate::inspect::Identity;
use crate::model::Digest;

/// Repositories store these field names.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AdditionalEntry {
    /// Stands for the upstream's address.
    source: Digest,
    document: Document,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct AdditionalMetadata {
    pub entries: BTreeSet<Arc<AdditionalEntry>>,
}

impl AdditionalEntry {
    fn key(&self) -> (Digest, String) {
        (self.source, self.document.id())
    }
}

impl AdditionalMetadata {
    fn documents(&self) -> impl Iterator<Item = &Document> + Clone {
        self.entries.iter().map(|entry| &entry.document)
    }

    fn filtered(&self, keep: impl Fn(&AdditionalEntry) -> bool) -> Self {
        Self { entries: self.entries.iter().filter(|entry| keep(entry)).cloned().collect() }
    }

    pub fn modules(&self) -> Modules<'_> {
        Modules::new(self.documents())
    }

    /// Whether a module has the package as an artifact.
    pub fn has_module_of(&self, package: &Identity) -> bool {
        let artifact = artifact(package);
        self.documents().filter_map(Document::module).any(|module| module.artifacts.contains(&artifact))
    }

    /// The entries that are about any of these packages.
    pub fn about<'a>(&'a self, packages: impl IntoIterator<Item = &'a Identity>) -> Self {
        if self.entries.is_empty() {
            return Self::default();
        }
        let selection = Selection::new(self.documents(), packages);
        self.filtered(|entry| selection.narrow(&entry.document).is_some())
    }

    /// Takes what an upstream has now in place of what it had. Of the `packages` that are here, one that it has dropped
    /// keeps its module, without which dnf would refuse it.
    pub fn replace(&mut self, source: Digest, documents: Vec<Document>, packages: &[&Identity]) {
        let (modules, ids) =
            (Modules::new(&documents), HashSet::<String>::from_iter(documents.iter().map(Document::id)));
        let unlisted = packages.iter().copied().filter(|package| modules.listing(package).is_empty());
        let old_modules = self.filtered(|entry| entry.source == source && entry.document.module().is_some());
        let spared = old_modules.about(unlisted).filtered(|entry| !ids.contains(&entry.document.id()));
        let mut new: BTreeSet<_> = documents.into_iter().map(|document| AdditionalEntry { source, document }).collect();
        // An unchanged entry stays the one that was loaded, so that its object is not written again.
        self.entries.retain(|entry| entry.source != source || new.remove(&**entry) || spared.entries.contains(entry));
        self.entries.extend(new.into_iter().map(Arc::new));
    }

    /// Takes the entries of another channel or copy, except where ours from the same upstream is a later revision.
    pub fn take_from(&mut self, other: &Self) {
        let ours: HashMap<_, _> = self.entries.iter().map(|entry| (entry.key(), entry.document.revision())).collect();
        let taken = other.filtered(|entry| ours.get(&entry.key()).is_none_or(|own| *own <= entry.document.revision()));
        let keys: HashSet<_> = taken.entries.iter().map(|entry| entry.key()).collect();
        self.entries.retain(|entry| !keys.contains(&entry.key()) || taken.entries.contains(entry));
        self.entries.extend(taken.entries);
    }

    /// One document for each id: the latest revision, with the packages that the others list too.
    pub fn merged(&self) -> Vec<Document> {
        let mut latest_first = Vec::from_iter(self.documents());
        latest_first.sort_by_key(|&document| Reverse(document.revision()));
        let mut merged = BTreeMap::new();
        for document in latest_first {
            let merge = |first: &mut Document| match (first, document) {
                (Document::Advisory(first), Document::Advisory(other))
                | (Document::Comps(first), Document::Comps(other)) => first.merge(other),
                _ => {}
            };
            merged.entry(document.id()).and_modify(merge).or_insert_with(|| document.clone());
        }
        merged.into_values().collect()
    }

    /// What an index of these packages lists.
    pub fn narrowed<'a>(&self, packages: impl IntoIterator<Item = &'a Identity>) -> Vec<Document> {
        if self.entries.is_empty() {
            return Vec::new();
        }
        let (merged, packages) = (self.merged(), Vec::from_iter(packages));
        let selection = Selection::new(merged.iter(), packages);
        merged.iter().filter_map(|document| selection.narrow(document)).collect()
    }

    /// The ids of what only one of the two has, or each has in another form.
    pub fn differences(&self, other: &Self) -> BTreeSet<String> {
        let (ours, theirs) = (BTreeSet::from_iter(self.documents()), BTreeSet::from_iter(other.documents()));
        ours.symmetric_difference(&theirs).map(|document| document.id()).collect()
    }
}
