//! Files that every target has at one path. Each target's copy lies under `targets/<gfx>/`, and the usual
//! path is a link that `update-alternatives` sets.

use std::collections::BTreeSet;

use minijinja::context;
use minijinja::value::Serde;

use super::tree::Assigned;
use crate::model::{Digest, Entry, FileList, Result, Scripts, Target, path, template};

pub const FOLDER: &str = "targets";

pub fn folder(target: Target) -> String {
    format!("{FOLDER}/{target}")
}

pub fn own_path(target: Target, usual_path: &str) -> String {
    format!("{}/{usual_path}", folder(target))
}

/// The link at a usual path, where no `update-alternatives` sets it.
pub fn plain_link(target: Target, usual_path: &str) -> Entry {
    Entry::link(usual_path, path::relative(usual_path, &own_path(target, usual_path)))
}

/// Moves a target's alternatives to its folder, and repeats there the shared links that lead to
/// them. Without those, a program that is pointed at this folder would load another target's file.
pub fn gather<'a>(
    target: Target,
    tree: &FileList,
    alternatives: &[&'a Entry],
    shared: impl Iterator<Item = &'a Entry>,
) -> Assigned {
    let paths: BTreeSet<String> =
        alternatives.iter().filter(|entry| !entry.is_folder()).map(|entry| entry.path.to_string()).collect();
    let destination = |link: &Entry| link.link_target().and_then(|_| tree.resolve(&link.path));
    let repeated = shared.filter(|entry| destination(entry).is_some_and(|end| paths.contains(&end)));
    let moved = |entry: &Entry| {
        let new_path = own_path(target, &entry.path);
        match (entry.link_target(), destination(entry)) {
            (Some(text), Some(end)) if paths.contains(&end) && text.contains('/') => {
                Entry::link(&new_path, path::relative(&new_path, &own_path(target, &end)))
            }
            (Some(_), Some(end)) if !paths.contains(&end) && !end.is_empty() => {
                Entry::link(&new_path, path::relative(&new_path, &end))
            }
            _ => entry.moved_to(new_path),
        }
    };
    // The links' folders are co-owned, so that they go when the last package does.
    let link_folders =
        paths.iter().map(|usual| path::folder(usual)).filter(|folder| !folder.is_empty()).map(Entry::folder);
    let entries = alternatives.iter().copied().chain(repeated).map(moved).chain(link_folders).collect();
    Assigned { entries, alternatives: paths }
}

/// What starts the name of each of a recipe's alternatives, in every version of a series.
pub fn stem(product: &str, series: &str, recipe: &str) -> String {
    format!("{product}{series}-{recipe}")
}

pub fn name(stem: &str, usual: &str) -> String {
    let readable: String = path::name(usual)
        .chars()
        .take(48)
        .map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' })
        .collect();
    format!("{stem}_{readable}_{}", Digest::of(usual).short())
}

/// Whether this could be the name of one of the product's alternatives. A distro's own do not end in a digest.
pub fn could_be_name(text: &str, product: &str) -> bool {
    let is_digest = |end: &str| end.len() == 12 && end.bytes().all(|digit| digit.is_ascii_hexdigit());
    text.starts_with(product) && text.rsplit_once('_').is_some_and(|(_, end)| is_digest(end))
}

pub fn scripts(stem: &str, target: Target, alternatives: &BTreeSet<String>) -> Result<Scripts> {
    let links: Vec<(String, &String)> = alternatives.iter().map(|usual| (name(stem, usual), usual)).collect();
    let script = |moment: &str| {
        let values = context!(moment, stem, gfx => target.name(), driver_version => target.driver_version(), links => Serde(&links));
        template::render("scripts/alternatives.sh", &values).map(Some)
    };
    Ok(Scripts {
        // Even with no link of its own, a package clears away those of the version before it.
        after_install: script("after_install")?,
        before_removal: if links.is_empty() { None } else { script("before_removal")? },
        after_removal: if links.is_empty() { None } else { script("after_removal")? },
    })
}
