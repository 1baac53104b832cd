//! The rules for what each new package of one subrepo takes over.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::backfill::InChannel;
use super::earlier::{Earlier, EarlierNames};
use super::owners::Handover;
use super::successors::Successors;
use crate::model::{Channel, Dependency, Format, Relation, Takeover};
use crate::pack::Artifact;
use crate::plan::Plan;
use crate::repo::state::{Publication, Role};
use crate::split::alternatives;

pub struct Comparison<'a> {
    pub plan: &'a Plan<'a>,
    /// That of the channel that is built for comes first.
    pub subrepos: &'a [InChannel<'a>],
    pub artifacts: &'a [Artifact],
    /// The positions of the artifacts that were never published.
    pub new: &'a BTreeSet<usize>,
    pub earlier: &'a EarlierNames<'a>,
    pub successors: &'a Successors<'a>,
}

impl Comparison<'_> {
    /// By the new artifacts' positions.
    pub fn takeovers(&self) -> BTreeMap<usize, Takeover> {
        let mut all = vec![Takeover::default(); self.artifacts.len()];
        self.add_successions(&mut all);
        if !self.is_deb() {
            self.keep_successions(&mut all);
        }
        // The release may be promoted to stable.
        let stable =
            self.subrepos.iter().filter(|(publication, _)| **publication == Publication::Channel(Channel::Stable));
        let served = stable.chain(&self.subrepos[..1]).flat_map(|(_, subrepo)| subrepo.indexed());
        let served = served.map(|record| record.identity.name.as_str()).collect();
        for (&name, old) in self.earlier {
            self.add_moves(&mut all, name, old, &served);
            self.add_scripts(&mut all, name, old);
            self.add_possible_moves(&mut all, name, old);
        }
        all.iter_mut().for_each(|takeover| self.add_dependents(takeover));
        all.into_iter().enumerate().filter(|(index, _)| self.new.contains(index)).collect()
    }

    fn is_deb(&self) -> bool {
        self.artifacts[0].package.format == Format::Deb
    }

    fn add_successions(&self, all: &mut [Takeover]) {
        let positions: HashMap<&String, usize> = self.artifacts.iter().map(|new| &new.package.name).zip(0..).collect();
        for (&name, old) in &self.successors.gone {
            let names = self.successors.of(name);
            let mut chosen: Vec<usize> = names.iter().filter_map(|name| positions.get(name).copied()).collect();
            let missed_it = |&index: &usize| {
                !self.new.contains(&index) && !self.artifacts[index].package.takeover.obsoletes.contains(name)
            };
            // A run for other targets published the successors, and saw none of these paths.
            if chosen.len() == names.len() && chosen.iter().all(missed_it) {
                chosen = old.takers.keys().copied().collect();
            }
            chosen.into_iter().for_each(|index| _ = all[index].obsoletes.insert(name.into()));
        }
    }

    /// dnf installs every package that obsoletes an installed one. If only an older version does, it takes that version.
    fn keep_successions(&self, all: &mut [Takeover]) {
        for (takeover, new) in all.iter_mut().zip(self.artifacts) {
            let mut left: Vec<String> = takeover.obsoletes.iter().chain([&new.package.name]).cloned().collect();
            while let Some(name) = left.pop() {
                let once = self.earlier.get(name.as_str()).into_iter().flat_map(|old| old.obsoletes.iter().copied());
                let gone = once.filter(|name| self.successors.gone.contains_key(name.as_str()));
                left.extend(gone.filter(|&name| takeover.obsoletes.insert(name.clone())).cloned());
            }
        }
    }

    fn add_moves(&self, all: &mut [Takeover], name: &str, old: &Earlier<'_>, served: &HashSet<&str>) {
        for (&index, &last) in &old.takers {
            let takeover = &mut all[index];
            if takeover.obsoletes.contains(name) {
                continue;
            } else if let Some(next) = old.version_after(self.subrepos[0].1.kind.version_order(), last) {
                takeover.breaks.insert(Dependency::versioned(name, Relation::Below, next));
            } else if old.is_of_this_series {
                takeover.breaks.insert(Dependency::versioned(name, Relation::Below, self.plan.version.native()));
            } else if !served.contains(name) {
                takeover.evicts.insert(Dependency::versioned(name, Relation::AtMost, last));
            } else if self.is_deb() {
                // Any set of series installs together. rpm lets equal files be shared without being told.
                takeover.overwrites.insert(name.into());
            }
        }
    }

    fn add_scripts(&self, all: &mut [Takeover], name: &str, old: &Earlier<'_>) {
        for (index, handover) in &old.handovers {
            match handover {
                Handover::Alternative(name) => all[*index].alternatives.insert(name.clone()),
                Handover::Config(path) => all[*index].config.insert(path.clone()),
            };
        }
        let Some(target) = old.facts.target.filter(|_| old.had_alternatives && old.is_of_this_series) else { return };
        // Under another name, the package registers the same alternatives, and clears away those that it has no more.
        let is_renamed = |new: &Artifact| {
            let is_same_part = new.recipe.as_ref() == Some(&old.facts.recipe) && new.target == Some(target);
            is_same_part && !new.is_meta && new.package.debug.is_none()
        };
        if self.artifacts.iter().any(is_renamed) {
            return;
        }
        let stem = alternatives::stem(&old.facts.product, &self.plan.version.product.series(), &old.facts.recipe);
        for (takeover, new) in all.iter_mut().zip(self.artifacts) {
            // An rpm that is obsoleted is removed, and so runs its own scripts.
            if new.is_meta && new.package.name == name || self.is_deb() && takeover.obsoletes.contains(name) {
                takeover.emptied.insert(name.into(), (stem.clone(), target));
            }
        }
    }

    /// A deb whose paths are not known may have had any.
    fn add_possible_moves(&self, all: &mut [Takeover], name: &str, old: &Earlier<'_>) {
        if old.has_unknown_paths && self.is_deb() && (old.is_of_this_series || old.facts.prefix == self.plan.prefix) {
            let may_have_them = |new: &Artifact| {
                let is_other_target = new.target.zip(old.facts.target).is_some_and(|(new, old)| new != old);
                !new.is_meta && new.package.name != name && !is_other_target
            };
            for (takeover, _) in all.iter_mut().zip(self.artifacts).filter(|(_, new)| may_have_them(new)) {
                takeover.overwrites.insert(name.into());
            }
        }
    }

    /// dnf removes no package because what it needs has to go.
    fn add_dependents(&self, takeover: &mut Takeover) {
        let mut left: Vec<String> = takeover.evicts.iter().map(|other| other.name.clone()).collect();
        while let Some(needed) = left.pop() {
            let others =
                self.earlier.iter().filter(|(_, old)| !old.is_of_this_series && old.facts.role != Role::Newest);
            for (&name, old) in others.filter(|(_, old)| old.facts.exact_depends.contains(&needed)) {
                let is_new = takeover.evicts.insert(Dependency::versioned(name, Relation::AtMost, old.version));
                left.extend(is_new.then(|| name.to_owned()));
            }
        }
    }
}
