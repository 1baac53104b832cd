//! Which recipes' packages must not be published, because a test of theirs has not passed.

use std::collections::BTreeSet;

use super::report::Tested;
use crate::model::{PackageName, Part, Target};
use crate::pack::Artifact;
use crate::plan::Plan;

/// Each is a root, a recipe and a target. With no target, it stands for all of the recipe's packages.
pub struct Withheld<'a>(BTreeSet<(&'a str, &'a str, Option<Target>)>);

impl<'a> Withheld<'a> {
    pub fn after(tested: &'a Tested, plan: &Plan<'_>) -> Self {
        let failed = tested.0.iter().filter(|report| !report.may_publish);
        let mut all: BTreeSet<_> = failed.map(|report| (&*report.root, &*report.recipe, report.target)).collect();
        // The files that targets share are tested only if one target has passed.
        let has_passed = |root: &str, recipe: &str| {
            let packages =
                plan.all_columns().filter(|column| column.distro.root == root).flat_map(|column| &column.packages);
            packages.filter(|planned| planned.name.recipe == recipe).any(
                |planned| matches!(planned.name.part, Part::Target(target) if !all.contains(&(root, recipe, Some(target)))),
            )
        };
        let whole: Vec<_> = all.iter().filter(|(root, recipe, _)| !has_passed(root, recipe)).copied().collect();
        all.extend(whole.into_iter().map(|(root, recipe, _)| (root, recipe, None)));
        Self(all)
    }

    /// Removes those packages, all that depend on them, and the tarballs and images that hold them.
    pub fn remove_from(&self, artifacts: &mut Vec<Artifact>, plan: &Plan<'_>) {
        let is_untested = |artifact: &Artifact| {
            if let Some(image) = &artifact.package.image {
                let has = |name: &PackageName, target| self.0.contains(&(&image.distro.root, &name.recipe, target));
                return image.packages.iter().any(|name| has(name, None) || has(name, name.part.target()));
            }
            let column = plan.columns.iter().find(|column| column.distro.id == artifact.subrepo);
            let root = column.map_or(&plan.matrix.output.portable.root, |column| &column.distro.root);
            self.0.iter().filter(|(other, ..)| other == root).any(|(_, recipe, target)| match &artifact.recipe {
                Some(own) => own == recipe && target.is_none_or(|target| artifact.target == Some(target)),
                None if artifact.is_meta => false,
                None => artifact.target.zip(*target).is_none_or(|(own, failed)| own == failed),
            })
        };
        let name_of = |artifact: &Artifact| (artifact.subrepo.clone(), artifact.package.name.clone());
        let mut removed: BTreeSet<_> =
            artifacts.extract_if(.., |artifact| is_untested(artifact)).map(|gone| name_of(&gone)).collect();
        while !removed.is_empty() {
            let lacks_one = |artifact: &mut Artifact| {
                artifact
                    .package
                    .exact_depends
                    .iter()
                    .any(|name| removed.contains(&(artifact.subrepo.clone(), name.clone())))
            };
            removed = artifacts.extract_if(.., lacks_one).map(|gone| name_of(&gone)).collect();
        }
    }
}
