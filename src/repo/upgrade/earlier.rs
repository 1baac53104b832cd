//! What the path logs say of the product's versions below the one that is built.

use std::cmp::max_by;
use std::collections::{BTreeMap, BTreeSet};

use super::owners::{Handover, Logged, Taker};
use crate::model::VersionOrder;
use crate::repo::state::PackageFacts;

/// One name, over all those versions.
pub struct Earlier<'a> {
    /// The highest of them, and what it was.
    pub version: &'a str,
    pub facts: &'a PackageFacts,
    versions: Vec<&'a str>,
    pub is_of_this_series: bool,
    pub has_unknown_paths: bool,
    /// The artifacts that have one of its paths now, each with the highest version that had it.
    pub takers: BTreeMap<usize, &'a str>,
    pub handovers: BTreeSet<(usize, Handover)>,
    pub had_alternatives: bool,
    /// The names that it was ever the successor of.
    pub obsoletes: BTreeSet<&'a String>,
}

pub type EarlierNames<'a> = BTreeMap<&'a str, Earlier<'a>>;

impl<'a> Earlier<'a> {
    pub fn new(&Logged { version, facts, .. }: &Logged<'a>) -> Self {
        Self {
            version,
            facts,
            versions: Vec::new(),
            is_of_this_series: false,
            has_unknown_paths: false,
            takers: BTreeMap::new(),
            handovers: BTreeSet::new(),
            had_alternatives: false,
            obsoletes: BTreeSet::new(),
        }
    }

    pub fn add(&mut self, order: VersionOrder, own_series: &str, logged: &Logged<'a>, takers: &BTreeSet<Taker>) {
        let &Logged { version, facts, .. } = logged;
        if order.compare(version, self.version).is_gt() {
            (self.version, self.facts) = (version, facts);
        }
        self.versions.push(version);
        self.is_of_this_series |= logged.series == own_series;
        self.has_unknown_paths |= facts.has_unknown_paths;
        self.had_alternatives |= logged.adds_alternatives;
        self.obsoletes.extend(&facts.obsoletes);
        for (index, handover) in takers {
            let highest = self.takers.entry(*index).or_insert(version);
            *highest = max_by(*highest, version, |a, b| order.compare(a, b));
            self.handovers.extend(handover.clone().map(|handover| (*index, handover)));
        }
    }

    pub fn version_after(&self, order: VersionOrder, version: &str) -> Option<&'a str> {
        let higher = self.versions.iter().copied().filter(|other| order.compare(other, version).is_gt());
        higher.min_by(|a, b| order.compare(a, b))
    }
}
