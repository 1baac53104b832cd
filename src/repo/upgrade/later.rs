//! A fix to an older version may move a file after a higher version is out, whose debs cannot know of it.

use std::collections::{BTreeMap, BTreeSet};

use super::backfill::InChannel;
use super::owners::{Logged, Taker};
use crate::model::{Format, Version, VersionOrder, wording};
use crate::pack::Artifact;

/// The highest final version of this series above the one that is built.
#[derive(Default)]
pub struct Later<'a> {
    version: Option<&'a str>,
    /// Its packages, each with its recipe and the artifacts that have one of its paths.
    packages: BTreeMap<&'a str, (&'a str, BTreeSet<usize>)>,
}

impl<'a> Later<'a> {
    pub fn add(&mut self, logged: &Logged<'a>, takers: &BTreeSet<Taker>) {
        let order = self.version.map(|highest| VersionOrder::Dpkg.compare(logged.version, highest));
        if Version::is_prerelease(logged.version) || order.is_some_and(|order| order.is_lt()) {
            return;
        } else if order.is_none_or(|order| order.is_gt()) {
            *self = Self { version: Some(logged.version), packages: BTreeMap::new() };
        }
        self.packages.insert(logged.name, (&logged.facts.recipe, takers.iter().map(|(index, _)| *index).collect()));
    }

    /// rpm needs no word of a file that moves within one transaction.
    pub fn warning(&self, subrepos: &[InChannel<'_>], artifacts: &[Artifact], new: &BTreeSet<usize>) -> Option<String> {
        let (later, own) = (self.version?, artifacts[0].package.version.native());
        if artifacts[0].package.format != Format::Deb || Version::is_prerelease(&own) {
            return None;
        }
        let mut pairs = BTreeSet::new();
        let records = subrepos.iter().flat_map(|(_, subrepo)| subrepo.records());
        for record in records.filter(|record| record.identity.version == later) {
            let Some(((recipe, takers), takeover)) = self.packages.get(&*record.identity.name).zip(record.takeover())
            else {
                continue;
            };
            let is_known = |Artifact { package, recipe: ours, target, .. }: &Artifact| {
                let mut breaks = takeover.breaks.iter();
                // A recipe's shared debs always replace each other.
                ours.as_deref() == Some(*recipe) && target.is_none() && record.target().is_none()
                    || takeover.obsoletes.contains(&package.name)
                    || takeover.overwrites.contains(&package.name)
                    || breaks.any(|other| other.name == package.name && other.admits(VersionOrder::Dpkg, &own))
            };
            let unknown = takers.intersection(new).map(|&index| &artifacts[index]).filter(|new| !is_known(new));
            pairs.extend(unknown.map(|new| format!("{} has files of {}", new.package.name, record.identity.name)));
        }
        (!pairs.is_empty()).then(|| {
            format!(
                "apt may refuse to upgrade {own} to {later}, which was built before it: {}\n\
                 build that version again with `--release next`",
                wording::some_of(pairs, 3)
            )
        })
    }
}
