//! A package's relations, under the names that debs and rpms have for them.

use std::collections::BTreeSet;

use crate::model::{Constraint, Dependency, DevSuffix, Format, Relation, Relations};
use crate::pack::package::Package;
use crate::plan::{Plan, PlannedRelations, RelatedPackages};

/// Spells a planned package's relations for one format.
pub fn declared(plan: &Plan<'_>, planned: &PlannedRelations, format: Format, dev: DevSuffix) -> Relations {
    let ours = |list: &RelatedPackages| BTreeSet::from_iter(list.ours.iter().map(|name| plan.package_name(name, dev)));
    let external =
        |list: &RelatedPackages| BTreeSet::from_iter(list.external.iter().filter_map(|other| other.dependency(format)));
    let both = |list: &RelatedPackages| ours(list).into_iter().map(Dependency::on).chain(external(list)).collect();
    Relations {
        replaces: external(&planned.replaces),
        conflicts: both(&planned.conflicts),
        recommends: both(&planned.recommends),
        provides: external(&planned.provides),
        replaced_packages: ours(&planned.replaces),
        provided_packages: ours(&planned.provides),
        replaced_recipes: planned.replaced_recipes.clone(),
        replaced_words: planned.replaced_words.clone(),
    }
}

#[derive(Default)]
pub struct RelationFields {
    /// A deb's Replaces, or an rpm's Obsoletes.
    pub replaces: BTreeSet<Dependency>,
    /// An rpm has none: its Conflicts serve.
    pub breaks: BTreeSet<Dependency>,
    pub conflicts: BTreeSet<Dependency>,
    pub provides: BTreeSet<Dependency>,
    pub recommends: BTreeSet<Dependency>,
}

impl Package {
    fn at_own_version(&self, relation: Relation, names: &BTreeSet<String>) -> BTreeSet<Dependency> {
        names.iter().map(|name| Dependency::versioned(name, relation, self.version.native())).collect()
    }

    fn declared_provides(&self) -> BTreeSet<Dependency> {
        let words = self.takeover.foreign.iter().filter(|word| self.relations.replaced_words.get(*word) == Some(&true));
        let ours = self.at_own_version(Relation::Exactly, &self.relations.provided_packages);
        words.map(Dependency::on).chain(ours).chain(self.relations.provides.iter().cloned()).collect()
    }

    fn declared_replaces(&self) -> BTreeSet<Dependency> {
        let provides = self.declared_provides();
        // In a deb, a conflict with a version spares the packages that only provide the name, as other series do.
        let spelled = |Dependency { name, version }| {
            let is_provided = self.format == Format::Deb && provides.iter().any(|provided| provided.name == name);
            Dependency { name, version: version.or(is_provided.then(|| Constraint(Relation::AtLeast, "0~~".into()))) }
        };
        let foreign = self.takeover.foreign.iter().map(Dependency::on).chain(self.relations.replaces.iter().cloned());
        foreign.map(spelled).chain(self.at_own_version(Relation::AtMost, &self.relations.replaced_packages)).collect()
    }

    /// The packages that its recipe does not let it be installed with.
    pub fn excluded(&self) -> BTreeSet<Dependency> {
        &self.relations.conflicts | &self.declared_replaces()
    }

    pub fn relation_fields(&self) -> RelationFields {
        let (relations, takeover) = (&self.relations, &self.takeover);
        let obsoletes = &self.at_own_version(Relation::Below, &takeover.obsoletes) | &takeover.evicts;
        let provides = self.declared_provides();
        let recommends = relations.recommends.clone();
        if self.format == Format::Rpm {
            // zypper upgrades to a package of another name only if that also provides the old one.
            let succeeded = obsoletes.iter().map(|old| old.name.clone()).collect();
            return RelationFields {
                replaces: &obsoletes | &self.declared_replaces(),
                breaks: BTreeSet::new(),
                conflicts: &relations.conflicts | &takeover.breaks,
                provides: &provides | &self.at_own_version(Relation::Exactly, &succeeded),
                recommends,
            };
        }
        let breaks = &takeover.breaks | &obsoletes;
        let overwritten = self.at_own_version(Relation::Below, &(&self.takes_over | &takeover.overwrites));
        let replaces = &(&breaks | &overwritten) | &self.declared_replaces();
        RelationFields { replaces, breaks, conflicts: self.excluded(), provides, recommends }
    }
}
