//! What taking packages off a shelf does to those that stay.

use std::collections::BTreeSet;

use super::{Offers, Record, Shelf};
use crate::model::Dependency;

impl Shelf {
    /// Each record that would stay, with a dependency that only the `doomed` paths meet.
    pub fn stranded_by(&self, doomed: &BTreeSet<String>) -> Vec<(&Record, &[Dependency])> {
        let records = self.records();
        let offers = Offers::of_records(self.kind.format(), records.iter().map(AsRef::as_ref));
        let kept = records.iter().filter(|record| !doomed.contains(&record.path));
        let needs = kept.flat_map(|record| {
            record.identity.depends.iter().map(move |choices| (record.as_ref(), choices.as_slice()))
        });
        let is_stranded = |(record, choices): &(&Record, &[Dependency])| {
            let mut meeting = choices.iter().flat_map(|wanted| offers.meeting(&record.identity, wanted)).peekable();
            meeting.peek().is_some() && meeting.all(|index| doomed.contains(&records[index].path))
        };
        needs.filter(is_stranded).collect()
    }

    /// Adds to `doomed` the records that it would strand, as far as they `may_go`.
    pub fn doom_dependents(&self, doomed: &mut BTreeSet<String>, may_go: impl Fn(&Record) -> bool) {
        loop {
            let more: Vec<&Record> = self
                .stranded_by(doomed)
                .into_iter()
                .map(|(record, _)| record)
                .filter(|record| may_go(record))
                .collect();
            if more.is_empty() {
                return;
            }
            doomed.extend(more.into_iter().map(|record| record.path.clone()));
        }
    }

    /// Takes out of `doomed` whatever the others need.
    pub fn spare_dependencies(&self, doomed: &mut BTreeSet<String>) {
        let offers = Offers::of_records(self.kind.format(), self.records().iter().map(AsRef::as_ref));
        let kept = (0..self.records().len()).filter(|&index| !doomed.contains(&self.records()[index].path));
        for index in offers.closure(kept.collect::<Vec<_>>()) {
            doomed.remove(&self.records()[index].path);
        }
    }
}
