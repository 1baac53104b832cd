//! The images that a selection makes, and the packages that each is declared to hold.

use std::collections::{BTreeMap, BTreeSet};

use super::column::Column;
use super::graph::Graph;
use super::packages::referred;
use crate::model::{Distro, Error, PackageName, Result, Target};
use crate::workspace::{RecipePart, Reference, Root, WantedImage};

pub struct PlannedImage<'a> {
    pub wanted: &'a WantedImage,
    /// `None` for "scratch".
    pub base: Option<&'a Root>,
    /// The packages of its distro, for the selected targets.
    pub column: Column,
    /// The packages that its `recipes` name for each target, selected or not. A target that they all skip is left out.
    pub named: BTreeMap<Target, Vec<PackageName>>,
    /// The packages that every target's image is declared to hold. They do not depend on the selection.
    pub common: BTreeSet<PackageName>,
}

/// Takes the selected targets, then all.
type PlanColumn<'g> = dyn Fn(&Distro, BTreeSet<Target>, BTreeSet<Target>) -> Result<Column> + 'g;

pub struct ImagePlanner<'a, 'g> {
    pub graph: &'g Graph<'a>,
    pub cells: &'g [(&'a Distro, BTreeSet<Target>)],
    pub left_out: &'g BTreeSet<String>,
    pub column: &'g PlanColumn<'g>,
}

impl<'a> ImagePlanner<'a, '_> {
    /// `None` if the selection lacks its distro, its targets or one of its recipes.
    pub fn plan(&self, wanted: &'a WantedImage) -> Result<Option<PlannedImage<'a>>> {
        let (graph, matrix) = (self.graph, self.graph.matrix);
        let references = wanted.recipes.clone().unwrap_or_else(|| self.every_recipe(wanted));
        wanted.recipes.iter().flatten().try_for_each(|reference| graph.check_reference(reference, ""))?;
        let distro = wanted.distro.as_ref().unwrap_or(&matrix.output.portable);
        // With no distro of its own, it is made whenever a tarball would be.
        let is_its =
            |other: &Distro| if wanted.distro.is_some() { other.id == distro.id } else { other.root == distro.root };
        let all: BTreeSet<Target> =
            matrix.distros.iter().filter(|other| is_its(other)).flat_map(|other| matrix.targets_of(other)).collect();
        let of_target = |&target: &Target| {
            let names = Vec::from_iter(references.iter().filter_map(|one| referred(graph, one, Some(target))));
            (!names.is_empty()).then_some((target, names))
        };
        let named: BTreeMap<Target, Vec<PackageName>> = all.iter().filter_map(of_target).collect();
        if named.is_empty() {
            return Err(Error::input(format!(
                "the recipes of the image `{}` have no target on {}",
                wanted.name, distro.id
            ))
            .at(&wanted.span)
            .help("see their `skip-targets` and `exclude` under [matrix], or name another `distro`"));
        }
        let cells = self.cells.iter().filter(|(other, _)| is_its(other));
        let selected: BTreeSet<Target> = cells.flat_map(|(_, targets)| targets).copied().collect();
        if references.iter().any(|reference| self.left_out.contains(&reference.recipe))
            || !selected.iter().any(|target| named.contains_key(target))
        {
            return Ok(None);
        }
        let whole = (self.column)(distro, all.clone(), all.clone())?;
        let declared = |names: &Vec<PackageName>| -> BTreeSet<PackageName> {
            let named = whole.packages.iter().filter(|planned| names.contains(&planned.name));
            named.flat_map(|planned| whole.closure(planned)).map(|planned| planned.name.clone()).collect()
        };
        let mut common = named.values().map(declared).reduce(|a, b| &a & &b).unwrap_or_default();
        common.retain(|name| name.part.target().is_none());
        let (base, column) =
            (wanted.base.as_ref().map(|name| &matrix.roots[name]), (self.column)(distro, selected, all)?);
        Ok(Some(PlannedImage { wanted, base, column, named, common }))
    }

    fn every_recipe(&self, image: &WantedImage) -> Vec<Reference> {
        let parts = self.graph.nodes.iter().flat_map(|(&recipe, node)| {
            let parts = [RecipePart::All].into_iter().chain(node.recipe.has_dev_part().then_some(RecipePart::Dev));
            parts.map(move |wanted| Reference { recipe: recipe.into(), wanted, span: image.span.clone() })
        });
        parts.collect()
    }
}

impl PlannedImage<'_> {
    /// The selected targets that have an image.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        self.named.keys().copied().filter(|target| self.column.targets.contains(target))
    }

    pub fn has_every_target(&self) -> bool {
        self.targets().count() == self.named.len()
    }
}
