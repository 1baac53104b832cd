//! Which packages cannot be installed together, because of a recipe's `conflicts` or `replaces`.

use std::collections::BTreeSet;

use super::provides::ProvidesIndex;
use crate::repo::state::PackageRecord;

pub struct Exclusions<'a, 'p> {
    provides: &'p ProvidesIndex<'a>,
    /// Each name that excludes another in some version, and that other.
    pairs: BTreeSet<(&'a str, &'a str)>,
}

impl<'a, 'p> Exclusions<'a, 'p> {
    /// `provides` is the index of `records`, in the same order.
    pub fn new(records: &[&'a PackageRecord], provides: &'p ProvidesIndex<'a>) -> Self {
        let mut pairs = BTreeSet::new();
        for &record in records {
            let (user, excluded) = (&record.identity, record.built.iter().flat_map(|built| &built.excluded));
            let others = excluded.flat_map(|other| provides.meeting(user, other));
            let others = others.map(|at| records[at].identity.name.as_str()).filter(|name| *name != user.name);
            pairs.extend(others.map(|other| (user.name.as_str(), other)));
        }
        Self { provides, pairs }
    }

    pub fn pairs(&self) -> &BTreeSet<(&'a str, &'a str)> {
        &self.pairs
    }

    /// The names that another package excludes.
    pub fn excluded(&self) -> BTreeSet<&'a str> {
        self.pairs.iter().map(|pair| pair.1).collect()
    }

    /// Deals the packages, in their order, into sets in which none excludes another, or what another needs.
    pub fn installable_sets(&self, positions: &[usize]) -> Vec<Vec<usize>> {
        let mut sets = Vec::<(Vec<usize>, BTreeSet<&str>)>::new();
        for &at in positions {
            let needed = if self.pairs.is_empty() { BTreeSet::new() } else { self.provides.closure([at]) };
            let needed: BTreeSet<&str> = needed.into_iter().map(|at| &*self.provides.packages[at].name).collect();
            let clashes = |present: &BTreeSet<&str>| {
                let mut pairs = self.pairs.iter().flat_map(|&(one, other)| [(one, other), (other, one)]);
                pairs.any(|(one, other)| needed.contains(one) && present.contains(other))
            };
            match sets.iter_mut().find(|(_, present)| !clashes(present)) {
                Some((members, present)) => {
                    members.push(at);
                    present.extend(needed);
                }
                None => sets.push((vec![at], needed)),
            }
        }
        sets.into_iter().map(|(members, _)| members).collect()
    }
}
