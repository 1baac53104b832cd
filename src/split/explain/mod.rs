//! Says which rule put a file into its package, and which files go into none.

use serde::Serialize;

use super::payloads::Split;
use super::rules::{Destination, Rule};
use super::tree::{Tree, tree_of};
use super::{alternatives, rules};
use crate::model::{Entry, PackageName, Part, system_path};

/// `--json` prints these field names.
#[derive(Clone, PartialEq, Serialize)]
pub struct Placement {
    /// A fixed word, for scripts.
    pub rule: &'static str,
    pub reason: String,
}

impl Placement {
    pub fn new(rule: &'static str, reason: impl Into<String>) -> Self {
        Self { rule, reason: reason.into() }
    }
}

/// A file that a build installed, and that no package has.
pub struct Dropped<'a> {
    pub recipe: &'a str,
    pub path: &'a str,
    pub placement: Placement,
}

fn by_rule(entry: &Entry, tree: &Tree<'_>) -> Placement {
    let listed = |table: &str, pattern: &str| {
        Placement::new("listed", format!("`{pattern}` in `files` under [package.{table}] fits it"))
    };
    match rules::rule_of(entry, tree) {
        Rule::TargetList(pattern) => listed("target", pattern),
        Rule::HostList(pattern) => listed("host", pattern),
        Rule::DevList(pattern) => listed("dev", pattern),
        Rule::ForDevelopers => Placement::new(
            "dev",
            "with no `files` of its own, the dev package takes include/, CMake and pkg-config folders, and static libraries",
        ),
        Rule::ForLinking => Placement::new("dev", "only a linker reads it, and the recipe has [package.dev]"),
        Rule::NamesTarget(target) => Placement::new("target-name", format!("its path names {target} (rule 1)")),
        Rule::OwnGpuCode(target) => {
            Placement::new("gpu-code", format!("it holds GPU code for {target} alone (rule 2)"))
        }
        Rule::Rest if tree.task.target.is_some() => {
            Placement::new("shared", "its path names no target, and it holds no GPU code for one target alone (rule 3)")
        }
        Rule::Rest => {
            Placement::new("shared", "the recipe is not per target, so this package takes all that no dev package does")
        }
    }
}

impl Split<'_> {
    /// Why a package has a path in the prefix: a file, a link, an empty folder, or a link that its scripts make.
    pub fn placement(&self, name: &PackageName, path: &str) -> Placement {
        let modulefile =
            || Placement::new("modulefile", "rockpkg writes it, unless [product] has `modulefiles = false`");
        let Some(payload) = self.payloads.get(name) else { return modulefile() };
        let tree = tree_of(&self.trees, name);
        let own_folder = name.part.target().map(|target| alternatives::folder(target) + "/");
        let usual = own_folder.as_ref().and_then(|folder| path.strip_prefix(folder));
        let extended = |entry: &Entry, rest: String| {
            let Placement { rule, reason } = by_rule(entry, tree);
            Placement::new(rule, format!("{reason}, so {rest}"))
        };
        match (tree.files.get(path), usual.and_then(|usual| tree.files.get(usual))) {
            (Some(entry), _) if payload.alternatives.contains(path) => {
                let copy = own_folder.unwrap_or_default() + path;
                extended(entry, format!("the package has it as `{copy}`, and update-alternatives makes this link"))
            }
            (Some(entry), _) if entry.is_folder() && !tree.files.below(path).is_empty() => {
                Placement::new("folder", "its scripts make links in this folder")
            }
            (Some(entry), _) => by_rule(entry, tree),
            (None, Some(entry)) if rules::destination_of(entry, tree) == Destination::Alternative => {
                extended(entry, format!("each target has its own copy of `{}`", entry.path))
            }
            _ if usual.is_some() => Placement::new(
                "target-link",
                "the files in this target's folder look for their libraries beside themselves",
            ),
            _ => modulefile(),
        }
    }

    /// Why a package has an absolute path outside the prefix.
    pub fn system_placement(&self, name: &PackageName, path: &str) -> Option<Placement> {
        self.payloads.get(name)?.system.files.get(path.strip_prefix('/')?)?;
        let wanted = tree_of(&self.trees, name).recipe.system_files.iter();
        let wanted = wanted.filter(|wanted| system_path::is_within(path, &wanted.path));
        let wanted = wanted.max_by_key(|wanted| wanted.path.len())?;
        Some(Placement::new("system", format!("[package.system] makes {} from `{}`", wanted.path, wanted.source)))
    }

    /// The files of a package that load a library from outside the workspace.
    pub fn files_loading<'s>(&'s self, name: &PackageName, soname: &str) -> Vec<&'s Entry> {
        let Some(payload) = self.payloads.get(name) else { return Vec::new() };
        let is_ours = |entry: &Entry| self.libraries.own(tree_of(&self.trees, name), &entry.path, soname).is_some();
        let needs_it = |entry: &Entry| entry.elf().is_some_and(|elf| elf.needed.iter().any(|needed| needed == soname));
        payload.files.iter().filter(|entry| needs_it(entry) && !is_ours(entry)).collect()
    }

    /// One file may be listed for several targets' builds.
    pub fn dropped(&self) -> Vec<Dropped<'_>> {
        let mut dropped = Vec::new();
        for tree in &self.trees {
            let recipe = tree.task.recipe.as_str();
            let is_packed = |target, path: &str| {
                let payload = self.payloads.get(&PackageName::new(recipe, Part::Target(target)));
                payload.is_some_and(|payload| payload.files.get(path).is_some())
            };
            for entry in rules::leaves(&tree.staged.files) {
                let placement = match (tree.recipe.exclude.first_match(&entry.path), rules::destination_of(entry, tree))
                {
                    (Some(pattern), _) => {
                        Placement::new("excluded", format!("`{pattern}` in `exclude` under [package] fits it"))
                    }
                    (None, Destination::Named(target)) if !is_packed(target, &entry.path) => Placement::new(
                        "other-target",
                        format!("its path names {target}, and only a build for that target packs it"),
                    ),
                    _ => continue,
                };
                dropped.push(Dropped { recipe, path: &entry.path, placement });
            }
        }
        dropped
    }
}
