//! What removing packages from a subrepo does to the packages that stay.

use std::collections::BTreeSet;

use super::indexed::broken_exact_depends;
use super::provides::ProvidesIndex;
use crate::model::{Dependency, Error, Result, wording};
use crate::repo::state::{PackageRecord, Subrepo};

impl Subrepo {
    /// Each record that would stay, with a dependency that only the `removed` paths meet.
    fn broken_by_removal(&self, removed: &BTreeSet<String>) -> Vec<(&PackageRecord, &[Dependency])> {
        let records = self.records();
        let provides = ProvidesIndex::of_records(self.kind.version_order(), records.iter().map(AsRef::as_ref));
        let kept = records.iter().filter(|record| !removed.contains(&record.path));
        let needs = kept.flat_map(|record| {
            record.identity.depends.iter().map(move |choices| (record.as_ref(), choices.as_slice()))
        });
        let is_broken = |(record, choices): &(&PackageRecord, &[Dependency])| {
            let mut meeting = choices.iter().flat_map(|wanted| provides.meeting(&record.identity, wanted)).peekable();
            meeting.peek().is_some() && meeting.all(|index| removed.contains(&records[index].path))
        };
        needs.filter(is_broken).collect()
    }

    /// Adds to `removed` each record whose dependencies it would break, if that record `may_go`.
    pub fn add_dependents(&self, removed: &mut BTreeSet<String>, may_go: impl Fn(&PackageRecord) -> bool) {
        let records = self.records();
        let provides = ProvidesIndex::of_records(self.kind.version_order(), records.iter().map(AsRef::as_ref));
        // Each need is its record's position, and the number of its providers that stay.
        let (mut needs, mut needs_met_by) = (Vec::new(), vec![Vec::new(); records.len()]);
        for (user, record) in records.iter().enumerate().filter(|(_, record)| may_go(record)) {
            for choices in &record.identity.depends {
                let meeting = choices.iter().flat_map(|wanted| provides.meeting(&record.identity, wanted));
                let providers = meeting.inspect(|&provider| needs_met_by[provider].push(needs.len())).count();
                needs.push((user, providers));
            }
        }
        let mut going = Vec::from_iter((0..records.len()).filter(|&index| removed.contains(&records[index].path)));
        while let Some(provider) = going.pop() {
            for &need in &needs_met_by[provider] {
                let (user, providers) = &mut needs[need];
                *providers -= 1;
                if *providers == 0 && removed.insert(records[*user].path.clone()) {
                    going.push(*user);
                }
            }
        }
    }

    /// `removed`, their debug packages, and the transitional debs that lead to those.
    fn with_debug_packages(&self, removed: &BTreeSet<String>) -> BTreeSet<String> {
        let going = removed.iter().filter_map(|path| self.get(path)).map(|record| &record.identity);
        let going: BTreeSet<_> = going.map(|identity| (&identity.name, &identity.version)).collect();
        let debug_packages = self.records().iter().filter(|record| {
            record.debug().is_some_and(|debug| going.contains(&(&debug.of, &record.identity.version)))
        });
        let mut more = debug_packages.map(|record| record.path.clone()).collect::<BTreeSet<_>>();
        if !more.is_empty() {
            self.add_dependents(&mut more, |record| record.takeover().is_some_and(|taken| taken.is_transitional));
        }
        &more | removed
    }

    /// Takes out of `removed` whatever the remaining packages need.
    pub fn spare_dependencies(&self, removed: &mut BTreeSet<String>) {
        let provides = ProvidesIndex::of_records(self.kind.version_order(), self.records().iter().map(AsRef::as_ref));
        let kept = (0..self.records().len()).filter(|&index| !removed.contains(&self.records()[index].path));
        for index in provides.closure(kept.collect::<Vec<_>>()) {
            removed.remove(&self.records()[index].path);
        }
    }
}

/// Removes the packages and their debug packages, unless that would make another package uninstallable.
pub fn remove_checked(subrepo: &mut Subrepo, removed: &BTreeSet<String>) -> Result<()> {
    let removed = &subrepo.with_debug_packages(removed);
    let broken_needs: Vec<String> = subrepo
        .broken_by_removal(removed)
        .iter()
        .map(|(record, needed)| format!("{} needs {}", record.identity, wording::list(*needed, " or ")))
        .collect();
    if !broken_needs.is_empty() {
        return Err(Error::input(format!("other packages depend on these: {}", wording::some_of(broken_needs, 3)))
            .help("name those too, or pass `--with-dependents`; nothing was removed"));
    }
    let broken =
        |subrepo: &Subrepo| broken_exact_depends(subrepo).iter().map(ToString::to_string).collect::<BTreeSet<_>>();
    let before = broken(subrepo);
    subrepo.remove(removed);
    subrepo.update_index();
    match &broken(subrepo) - &before {
        newly if newly.is_empty() => Ok(()),
        newly => Err(Error::input(format!(
            "older versions would become the newest, and apt could not install them: {}",
            wording::some_of(newly, 3)
        ))
        .help("remove the whole version with `--version V`, or every version of these names; nothing was removed")),
    }
}
