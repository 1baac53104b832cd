//! Which package each file goes to. That follows from the file alone, so that building one target
//! gives the same host package as building fifteen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::alternatives;
use super::dev::is_for_linking;
use super::tree::{Assigned, Tree, is_only_for};
use crate::model::{Entry, Error, FileList, HardLinks, Part, Progress, Result, Target, path, wording};
use crate::workspace::ResolvedRecipe;

/// Why a file goes where it does. A list comes with the pattern that fits.
#[derive(Clone, Copy)]
pub enum Rule<'a> {
    TargetList(&'a str),
    HostList(&'a str),
    DevList(&'a str),
    ForDevelopers,
    ForLinking,
    NamesTarget(Target),
    OwnGpuCode(Target),
    Rest,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    Shared(Part),
    /// The path names the target.
    Named(Target),
    /// Every target has a file of its own at this path.
    Alternative,
}

/// Drops excluded files and settles modes.
pub fn as_packed(files: &Arc<FileList>, recipe: &ResolvedRecipe) -> Result<Arc<FileList>> {
    let mode_of = |entry: &Entry| recipe.mode_of(entry);
    if files.iter().all(|entry| entry.mode == mode_of(entry) && !recipe.exclude.matches(&entry.path)) {
        return Ok(files.clone());
    }
    let kept = leaves(files).filter(|entry| !recipe.exclude.matches(&entry.path)).map(|entry| entry.path.as_str());
    let kept: BTreeSet<&str> = kept.flat_map(|path| path::folders_above(path).chain([path])).collect();
    let entries = files.iter().filter(|entry| kept.contains(entry.path.as_str()));
    FileList::new(entries.map(|entry| Entry { mode: mode_of(entry), ..entry.clone() })).map(Arc::new)
}

/// Files, links and empty folders. Other folders are there only for what is in them.
pub fn leaves(files: &FileList) -> impl Iterator<Item = &Entry> {
    let filled: BTreeSet<&str> = files.iter().map(|entry| path::folder(&entry.path)).collect();
    files.iter().filter(move |entry| !filled.contains(entry.path.as_str()))
}

fn is_for_developers(path: &str) -> bool {
    let in_folder = |name: &str| path.split('/').take(3).any(|part| part == name) && path::name(path) != name;
    path.starts_with("include/")
        || (in_folder("cmake") || in_folder("pkgconfig")) && !path.starts_with("bin/")
        || path.ends_with(".a")
}

/// The first rule that takes a file.
pub fn rule_of<'a>(entry: &Entry, tree: &Tree<'a>) -> Rule<'a> {
    let (recipe, path) = (tree.recipe, entry.path.as_str());
    let dev = || match &recipe.dev_files {
        _ if !tree.has_dev() => None,
        Some(list) => list.first_match(path).map(Rule::DevList),
        None if is_for_developers(path) => Some(Rule::ForDevelopers),
        None => (recipe.asks_for_dev && is_for_linking(entry, tree)).then_some(Rule::ForLinking),
    };
    let host_list = recipe.host_files.first_match(path).map(Rule::HostList);
    let Some(target) = tree.task.target else { return host_list.or_else(dev).unwrap_or(Rule::Rest) };
    let by_content = || match Target::named_in(path) {
        Some(named) => Rule::NamesTarget(named),
        None if is_only_for(entry, target) => Rule::OwnGpuCode(target),
        None => Rule::Rest,
    };
    match (recipe.target_files.first_match(path), host_list) {
        (Some(pattern), _) => Rule::TargetList(pattern),
        (None, Some(host)) => dev().filter(|rule| matches!(rule, Rule::DevList(_))).unwrap_or(host),
        (None, None) => dev().unwrap_or_else(by_content),
    }
}

pub fn destination_of(entry: &Entry, tree: &Tree<'_>) -> Destination {
    let main = if tree.task.target.is_some() { Part::Host } else { Part::Whole };
    match rule_of(entry, tree) {
        Rule::TargetList(_) => Target::named_in(&entry.path).map_or(Destination::Alternative, Destination::Named),
        Rule::NamesTarget(target) => Destination::Named(target),
        Rule::OwnGpuCode(_) => Destination::Alternative,
        Rule::DevList(_) | Rule::ForDevelopers | Rule::ForLinking => Destination::Shared(Part::Dev),
        Rule::HostList(_) | Rule::Rest => Destination::Shared(main),
    }
}

/// The package that a file goes to, unless that is a target's.
pub fn shared_part(entry: &Entry, tree: &Tree<'_>) -> Option<Part> {
    if let Destination::Shared(part) = destination_of(entry, tree) { Some(part) } else { None }
}

/// Splits the trees of one recipe: one for each target, or a single one.
pub fn assign_files(trees: &[&Tree<'_>], progress: &dyn Progress) -> Result<BTreeMap<Part, Assigned>> {
    let mut parts = BTreeMap::<Part, Assigned>::new();
    let mut first: Option<(&Tree<'_>, Shared<'_>)> = None;
    let mut left_out = BTreeMap::<Target, BTreeSet<&str>>::new();
    for &tree in trees {
        let (mut shared, mut named, mut alternatives) = (BTreeMap::new(), Vec::new(), Vec::new());
        for entry in leaves(&tree.files) {
            match destination_of(entry, tree) {
                Destination::Shared(part) => drop(shared.insert(entry.path.as_str(), (part, entry))),
                Destination::Named(target) if Some(target) == tree.task.target => named.push(entry.clone()),
                Destination::Named(other) => drop(left_out.entry(other).or_default().insert(&entry.path)),
                Destination::Alternative => alternatives.push(entry),
            }
        }
        if let Some(target) = tree.task.target {
            let mut own =
                alternatives::gather(target, &tree.files, &alternatives, shared.values().map(|(_, entry)| *entry));
            own.entries.extend(named);
            parts.insert(Part::Target(target), own);
        }
        match &first {
            Some((first_tree, first_shared)) => compare((first_tree, first_shared), (tree, &shared))?,
            None => first = Some((tree, shared)),
        }
    }
    let Some((tree, shared)) = first else { return Ok(parts) };
    parts.entry(if tree.task.target.is_some() { Part::Host } else { Part::Whole }).or_default();
    parts.extend(tree.has_dev().then(|| (Part::Dev, Assigned::default())));
    for (part, entry) in shared.into_values() {
        parts.entry(part).or_default().entries.push(entry.clone());
    }
    left_out.retain(|target, _| !parts.contains_key(&Part::Target(*target)));
    if !left_out.is_empty() {
        let files = wording::count(left_out.values().map(BTreeSet::len).sum(), "file");
        progress.note(&format!(
            "{}: left out {files} of targets that were not asked for ({})",
            tree.task.recipe,
            wording::some_of(left_out.keys(), 6)
        ));
    }
    Ok(parts)
}

/// The files of one build that all targets share, each with its package.
type Shared<'a> = BTreeMap<&'a str, (Part, &'a Entry)>;
type Side<'s, 'a> = (&'s Tree<'a>, &'s Shared<'a>);

/// Host and dev files must be the same in every target's build.
fn compare<'a>(one: Side<'_, 'a>, other: Side<'_, 'a>) -> Result<()> {
    let identity = |side: Side<'_, 'a>, path: &str| side.1.get(path).map(|(part, entry)| (*part, entry.identity()));
    let links = [one, other].map(|side| HardLinks::among(side.1.values().map(|(_, entry)| *entry)));
    let differs = |path: &str| {
        identity(one, path) != identity(other, path) || links[0].target_of(path) != links[1].target_of(path)
    };
    let Some(path) = one.1.keys().chain(other.1.keys()).find(|path| differs(path)) else {
        return Ok(());
    };
    let [(has, _), (rest, rest_shared)] = if one.1.contains_key(path) { [one, other] } else { [other, one] };
    let [a, b] = [has, rest].map(|tree| tree.task.target.map(Target::name).unwrap_or_default());
    let problem = match rest.files.get(path) {
        None => format!("is built for {a} but not for {b}"),
        Some(entry) if !rest_shared.contains_key(path) && entry.gpu_code().next().is_some() => {
            format!("holds GPU code for {b} in that target's build, but is not {a}'s own in the build for {a}")
        }
        Some(_) => format!("differs between the builds for {a} and {b}"),
    };
    Err(Error::job(format!("{}: `{path}` {problem}", has.task.recipe)).at(&has.recipe.span).help(format!(
        "a file that all targets share must be the same in each build\nif each target is to have its own, add:  [package.target] files = [\"{path}\"]"
    )))
}
