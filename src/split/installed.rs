//! Some packages with all that they need, as a package manager would install them.

use std::collections::{BTreeMap, BTreeSet};

use super::alternatives;
use super::payloads::Split;
use crate::model::{Entry, FileList, PackageName, Result};
use crate::plan::{Column, Plan, PlannedPackage};

impl Split<'_> {
    /// The named packages and all that they depend on, by declaration or for a library. `None` if one was not built.
    pub fn installed<'c, 'n>(
        &self,
        column: &'c Column,
        named: impl IntoIterator<Item = &'n PackageName>,
    ) -> Option<Vec<&'c PlannedPackage>> {
        let mut found = BTreeMap::<&PackageName, &PlannedPackage>::new();
        let mut left = Vec::from_iter(named.into_iter().filter_map(|name| column.package(name)));
        while let Some(planned) = left.pop() {
            if found.insert(&planned.name, planned).is_none() {
                left.extend(self.exact_depends_of(planned).filter_map(|name| column.package(name)));
            }
        }
        let is_built = |planned: &&PlannedPackage| planned.is_meta || self.payloads.contains_key(&planned.name);
        found.values().all(is_built).then(|| found.into_values().collect())
    }

    /// Their files in the prefix. Each alternative becomes a plain link to the first target that has the file.
    pub fn installed_files(&self, plan: &Plan<'_>, column: &Column, packages: &[&PlannedPackage]) -> Result<FileList> {
        let (mut entries, mut linked) = (Vec::new(), BTreeSet::new());
        for planned in packages {
            entries.extend(self.files_of(plan, column, planned)?.iter().cloned());
            if let Some((payload, target)) = self.payloads.get(&planned.name).zip(planned.name.part.target()) {
                let unlinked = payload.alternatives.iter().filter(|usual| linked.insert(*usual));
                entries.extend(unlinked.map(|usual| alternatives::plain_link(target, usual)));
            }
        }
        FileList::new(entries)
    }

    /// Their files outside the prefix, relative to `/`.
    pub fn system_files(&self, packages: &[&PlannedPackage]) -> impl Iterator<Item = &Entry> {
        let payloads = packages.iter().filter_map(|planned| self.payloads.get(&planned.name));
        payloads.flat_map(|payload| payload.system.files.iter())
    }
}
