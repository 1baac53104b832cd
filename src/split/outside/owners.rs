//! Which package holds each of a recipe's files outside the prefix.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::entries;
use super::entries::Placed;
use crate::model::{DevSuffix, Entry, Error, FileList, PackageName, Part, Result, Span, Target, path, system_path};
use crate::plan::Plan;
use crate::split::rules;
use crate::split::tree::Tree;
use crate::workspace::SystemFile;

/// One package's files outside the prefix.
#[derive(Default)]
pub struct SystemFiles {
    /// Relative to `/`.
    pub files: Arc<FileList>,
    /// The absolute paths of those that keep the user's edits.
    pub config: BTreeSet<String>,
}

struct Claim<'a> {
    package: PackageName,
    entry: Entry,
    is_config: bool,
    span: &'a Span,
}

/// Each goes to the package of its source, unless its path names a target.
pub fn system_files(plan: &Plan<'_>, trees: &[Tree<'_>]) -> Result<BTreeMap<PackageName, SystemFiles>> {
    let mut claims = BTreeMap::<String, Claim<'_>>::new();
    let mut shared_paths = BTreeMap::<&String, (&Tree<'_>, BTreeMap<String, &Span>)>::new();
    for tree in trees {
        let mut shared = BTreeMap::new();
        for wanted in &tree.recipe.system_files {
            let located = |error: Error| error.within(&tree.task.recipe).at(&wanted.span);
            for placed in entries::of(tree, wanted, &plan.prefix).map_err(located)? {
                let Some(part) = part_of(tree, wanted, &placed).map_err(located)? else { continue };
                let Placed { entry, source } = placed;
                shared.extend(part.target().is_none().then(|| (entry.path.to_string(), &wanted.span)));
                let is_config = entry.content().is_some()
                    && (system_path::is_within(&entry.path, "etc") || tree.recipe.config.matches(&source.path));
                let package = PackageName::new(&tree.task.recipe, part);
                add(plan, &mut claims, Claim { package, entry, is_config, span: &wanted.span })?;
            }
        }
        let (first, expected) = shared_paths.entry(&tree.task.recipe).or_insert_with(|| (tree, shared.clone()));
        let is_odd = |(path, _): &(&String, &&Span)| expected.contains_key(*path) != shared.contains_key(*path);
        if let Some((path, span)) = expected.iter().chain(&shared).find(is_odd) {
            let message = format!("/{path} comes from only one of {} and {}", first.task.id, tree.task.id);
            return Err(Error::job(message).at(span).help(EACH_TARGET));
        }
    }
    check_folders(plan, &claims)?;
    by_package(&claims)
}

const EACH_TARGET: &str = "put {{ gfx }} into the path, so that each target has its own and all install together";

/// `None` for a file of another target than the tree's.
fn part_of(tree: &Tree<'_>, wanted: &SystemFile, placed: &Placed) -> Result<Option<Part>> {
    let usual = rules::shared_part(&placed.source, tree);
    let Some(target) = tree.task.target else { return Ok(usual) };
    match (Target::named_in(&placed.entry.path), usual) {
        _ if wanted.per_target => Ok(Some(Part::Target(target))),
        (Some(named), _) => Ok((named == target).then_some(Part::Target(target))),
        (None, Some(part)) => Ok(Some(part)),
        // It leads to the usual path, and so to the chosen target's file.
        (None, None) if placed.entry.link_target().is_some() && Target::named_in(&placed.source.path).is_none() => {
            Ok(Some(Part::Host))
        }
        (None, None) => {
            let (source, path) = (&placed.source.path, &placed.entry.path);
            Err(Error::job(format!("`{source}` is one target's file, and /{path} is every target's")).help(EACH_TARGET))
        }
    }
}

fn add<'a>(plan: &Plan<'_>, claims: &mut BTreeMap<String, Claim<'a>>, claim: Claim<'a>) -> Result<()> {
    match claims.get(claim.entry.path.as_str()) {
        None => drop(claims.insert(claim.entry.path.to_string(), claim)),
        Some(first) if first.package == claim.package && first.entry.identity() == claim.entry.identity() => {}
        Some(first) => return Err(clash(plan, first, &claim)),
    }
    Ok(())
}

/// One package's file cannot be another's folder.
fn check_folders(plan: &Plan<'_>, claims: &BTreeMap<String, Claim<'_>>) -> Result<()> {
    claims.values().try_for_each(|claim| {
        let mut above = path::folders_above(&claim.entry.path).filter_map(|folder| claims.get(folder));
        above.find(|other| !other.entry.is_folder()).map_or(Ok(()), |file| Err(clash(plan, file, claim)))
    })
}

fn clash(plan: &Plan<'_>, first: &Claim<'_>, second: &Claim<'_>) -> Error {
    let [one, other] = [first, second].map(|claim| plan.package_name(&claim.package, DevSuffix::Dev));
    let path = &first.entry.path;
    let error = match one == other {
        true => Error::job(format!("{one} would have two different files at /{path}"))
            .help(format!("name each path once under [package.system]; if the targets' builds differ, {EACH_TARGET}")),
        false => Error::job(format!("{one} and {other} both own /{path}"))
            .help("keep it under [package.system] in one recipe, or give each a path of its own"),
    };
    error.at(second.span)
}

fn by_package(claims: &BTreeMap<String, Claim<'_>>) -> Result<BTreeMap<PackageName, SystemFiles>> {
    let mut grouped = BTreeMap::<&PackageName, Vec<&Claim<'_>>>::new();
    claims.values().for_each(|claim| grouped.entry(&claim.package).or_default().push(claim));
    let files = |(package, claims): (&PackageName, Vec<&Claim<'_>>)| {
        let files = FileList::new(claims.iter().map(|claim| claim.entry.clone()))?.into();
        let config = claims.iter().filter(|claim| claim.is_config).map(|claim| format!("/{}", claim.entry.path));
        Ok((package.clone(), SystemFiles { files, config: config.collect() }))
    };
    grouped.into_iter().map(files).collect()
}
