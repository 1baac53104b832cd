//! The prefix as the packages would install it, for a tarball.

use std::collections::BTreeSet;

use super::{Split, switch};
use crate::model::{Entry, FileList, Result, Target, path};
use crate::plan::Column;

impl Split<'_> {
    /// Each switched path is a plain link to the first of the targets that has the file.
    pub fn prefix_for(&self, column: &Column, targets: &BTreeSet<Target>) -> Result<FileList> {
        let wanted = column
            .packages
            .iter()
            .filter(|planned| planned.name.part.target().is_none_or(|target| targets.contains(&target)));
        let (mut entries, mut linked) = (Vec::new(), BTreeSet::new());
        for (name, payload) in wanted.filter_map(|planned| self.payloads.get_key_value(&planned.name)) {
            entries.extend(payload.files.iter().cloned());
            for (usual, target) in payload
                .switched
                .iter()
                .filter(|usual| linked.insert(*usual))
                .zip(name.part.target().into_iter().cycle())
            {
                entries.push(Entry::link(usual, path::relative(usual, &switch::own_path(target, usual))));
            }
        }
        FileList::new(entries)
    }
}
