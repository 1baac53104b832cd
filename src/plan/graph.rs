//! The recipes as a whole: every reference checked, no cycle, and each resolved for each of its targets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::model::{Error, Result, Target, wording};
use crate::workspace::{Matrix, Recipe, RecipePart, Reference, ResolvedRecipe, Variables, Workspace};

pub struct Node<'a> {
    pub recipe: &'a Recipe,
    pub per_target: bool,
    pub skipped: BTreeSet<Target>,
    pub depends: Vec<Reference>,
    pub needs: Vec<Reference>,
    pub test_depends: Vec<Reference>,
}

pub struct Graph<'a> {
    pub matrix: &'a Matrix,
    pub variables: Variables,
    pub nodes: BTreeMap<&'a str, Node<'a>>,
    pub resolved: BTreeMap<(String, Option<Target>), Arc<ResolvedRecipe>>,
}

impl<'a> Graph<'a> {
    pub fn new(workspace: &'a Workspace, variables: Variables) -> Result<Self> {
        let matrix = &workspace.matrix;
        let node = |recipe: &'a Recipe| -> Result<Node<'a>> {
            let per_target = recipe.builds_per_target()
                || recipe.is_meta() && (recipe.has_per_target_externals() || recipe.has_per_target_scripts());
            Ok(Node {
                recipe,
                per_target,
                skipped: recipe.skipped_targets(matrix)?,
                depends: recipe.depends()?,
                needs: recipe.needs()?,
                test_depends: recipe.test_depends()?,
            })
        };
        let nodes =
            workspace.recipes.iter().map(|(name, recipe)| Ok((name.as_str(), node(recipe)?))).collect::<Result<_>>()?;
        let mut graph = Self { matrix, variables, nodes, resolved: BTreeMap::new() };
        graph.nodes.values().try_for_each(|node| graph.check_references(node))?;
        let mut finished = BTreeSet::new();
        graph.nodes.keys().try_for_each(|name| graph.check_for_cycles(&mut vec![name], &mut finished))?;
        graph.spread_per_target();
        // Unselected targets are resolved too, so that an error does not depend on the selection.
        for (name, node) in &graph.nodes {
            let targets: Vec<_> = if node.per_target { graph.targets_of(name).map(Some).collect() } else { vec![None] };
            for target in targets {
                graph
                    .resolved
                    .insert((name.to_string(), target), node.recipe.resolve(&graph.variables, target, matrix)?.into());
            }
        }
        Ok(graph)
    }

    /// The matrix's targets that a recipe does not skip.
    pub fn targets_of(&self, recipe: &str) -> impl Iterator<Item = Target> {
        let node = &self.nodes[recipe];
        self.matrix.targets.keys().copied().filter(|target| !node.skipped.contains(target))
    }

    /// `more_help` follows the suggestion for a name that is no recipe's.
    pub fn check_reference(&self, reference: &Reference, more_help: &str) -> Result<()> {
        let name = &reference.recipe;
        let Some(other) = self.nodes.get(name.as_str()) else {
            return refuse(
                reference,
                format!("there is no recipe `{name}`"),
                wording::suggest(name, self.nodes.keys()) + more_help,
            );
        };
        if other.recipe.is_meta() && reference.wanted != RecipePart::All {
            let message = format!("`{name}` is a metapackage, which has no parts");
            return refuse(reference, message, format!("write `{name}` alone"));
        }
        Ok(())
    }

    fn check_references(&self, node: &Node<'_>) -> Result<()> {
        for reference in node.depends.iter().chain(&node.needs).chain(&node.test_depends) {
            self.check_reference(reference, "\npackages of other repositories go under `external`")?;
        }
        for reference in &node.depends {
            let name = &reference.recipe;
            if *name == node.recipe.name {
                return refuse(
                    reference,
                    format!("`{name}` depends on itself"),
                    "remove this; a recipe's parts already depend on each other".into(),
                );
            }
        }
        for reference in &node.needs {
            let (name, own, other) = (&reference.recipe, &node.recipe.name, &self.nodes[reference.recipe.as_str()]);
            let lacking: Vec<Target> = self.targets_of(own).filter(|target| other.skipped.contains(target)).collect();
            if other.recipe.is_meta() {
                return refuse(
                    reference,
                    format!("`{name}` is a metapackage, which builds nothing"),
                    "name the recipes behind it".into(),
                );
            } else if other.per_target && !node.per_target {
                return refuse(
                    reference,
                    format!("`{name}` is built per target, and `{own}` is not"),
                    "set `per-target = true` here too".into(),
                );
            } else if !lacking.is_empty() {
                let lacking = wording::list(lacking, ", ");
                return refuse(
                    reference,
                    format!("`{name}` is not built for {lacking}"),
                    format!("add {lacking} to `skip-targets` here too"),
                );
            }
        }
        Ok(())
    }

    /// Packages may depend on each other in a circle, as AMD's do. Builds may not.
    fn check_for_cycles<'s>(&'s self, trail: &mut Vec<&'s str>, finished: &mut BTreeSet<&'s str>) -> Result<()> {
        let Some(&name) = trail.last().filter(|name| !finished.contains(*name)) else { return Ok(()) };
        for need in &self.nodes[name].needs {
            let start = trail.iter().position(|earlier| *earlier == need.recipe);
            trail.push(&need.recipe);
            if let Some(start) = start {
                return Err(Error::input(format!("these builds need each other: {}", trail[start..].join(" → ")))
                    .at(&need.span)
                    .help("remove one of these `needs`; what is needed only at run time goes under `depends`"));
            }
            self.check_for_cycles(trail, finished)?;
            trail.pop();
        }
        finished.insert(name);
        Ok(())
    }

    /// A metapackage is per target if anything that it depends on is.
    fn spread_per_target(&mut self) {
        loop {
            let is_per_target = |reference: &Reference| {
                reference.wanted == RecipePart::All && self.nodes[reference.recipe.as_str()].per_target
            };
            let next = self
                .nodes
                .iter()
                .find(|(_, node)| node.recipe.is_meta() && !node.per_target && node.depends.iter().any(is_per_target));
            let Some((&name, _)) = next else { return };
            self.nodes.entry(name).and_modify(|node| node.per_target = true);
        }
    }
}

fn refuse(reference: &Reference, message: String, help: String) -> Result<()> {
    Err(Error::input(message).at(&reference.span).help(help))
}
