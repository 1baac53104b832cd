//! Gives roots their pins, and keeps `rockpkg.lock` up to date.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::context::{BuildRequest, GlobalContext};
use crate::model::{Error, Result, wording};
use crate::plan::Plan;
use crate::store::cache::Cache;
use crate::workspace::{LOCK_FILE, LayerKind, Matrix, Pin, Pins, Root, Workspace};

/// How far a job goes for a layer that the lock file does not pin.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unpinned {
    /// It uses no network, and takes what the cache remembers if a build would.
    Recall,
    Resolve,
    /// It also adds the pin to the lock file, if the workspace has one.
    PackageRecord,
}

/// The workspace, with pins on the roots that the order builds in.
pub(super) fn pinned_workspace(
    context: &GlobalContext<'_>,
    request: &BuildRequest,
    unpinned: Unpinned,
) -> Result<Workspace> {
    let mut workspace = context.workspace(request)?;
    let lock = Pins::read(&context.folder)?;
    workspace.matrix.set_pins(&lock.clone().unwrap_or_default());
    let is_open = |root: &Root| root.layers().iter().any(|layer| layer.pin.is_none() && layer.request().is_some());
    if !workspace.matrix.roots.values().any(is_open) {
        return Ok(workspace);
    }
    let used = Plan::new(&workspace, &request.request)?.tasks.into_iter().map(|task| task.root);
    let open: BTreeSet<String> = used.filter(is_open).map(|root| root.name).collect();
    if open.is_empty() {
        return Ok(workspace);
    }
    refuse_if_locked(context, &open)?;
    let cache =
        if unpinned == Unpinned::Recall { Cache::peek(&context.cache_folder()) } else { context.open_local_cache() }?;
    // What the cache remembers may be months old, and a lock file would hand that on.
    let recalls = lock.is_none() || context.offline || unpinned == Unpinned::Resolve;
    for root in workspace.matrix.roots.values_mut().filter(|root| open.contains(&root.name)) {
        if recalls {
            context.roots(&cache).recall_pins(root);
        }
        if unpinned != Unpinned::Recall {
            // With no lock file, a bootstrapped root keeps the key that its request gives it.
            context
                .roots(&cache)
                .resolve_pins(root, |layer| lock.is_some() || !matches!(layer.kind, LayerKind::Debian(_)))?;
        }
    }
    if lock.is_some() && unpinned == Unpinned::PackageRecord {
        Pins::of(workspace.matrix.roots.values()).write(&context.folder)?;
        context.progress.note(&format!("updated {LOCK_FILE} for the root {}", wording::list(&open, ", ")));
    }
    Ok(workspace)
}

fn refuse_if_locked<'a>(context: &GlobalContext<'_>, roots: impl IntoIterator<Item = &'a String>) -> Result<()> {
    let roots = wording::list(roots.into_iter().map(|name| format!("`{name}`")), ", ");
    match context.locked && !roots.is_empty() {
        true => Err(Error::input(format!(
            "{LOCK_FILE} is not up to date for the root {roots}, and `--locked` forbids changing it"
        ))
        .help(format!("run `rockpkg lock` without `--locked`, and commit {LOCK_FILE}"))),
        false => Ok(()),
    }
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Locked {
    pub file: std::path::PathBuf,
    pub roots: Pins,
    pub changes: Vec<Change>,
}

/// A package or image, with its version or digest before and after. One that is added or removed lacks one of them.
/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Change {
    pub root: String,
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// `update` names the roots to resolve afresh; an empty list means all.
pub fn lock(context: &GlobalContext<'_>, update: Option<&[String]>) -> Result<Locked> {
    let mut matrix = context.required_matrix()?;
    let renewed = update.map_or(Ok(BTreeSet::new()), |names| named_roots(&matrix, names))?;
    refuse_if_locked(context, &renewed)?;
    let before = match Pins::read(&context.folder) {
        Err(_) if update.is_some_and(<[String]>::is_empty) => None,
        read => read?,
    };
    let (exists, before) = (before.is_some(), before.unwrap_or_default());
    matrix.set_pins(&before);
    for root in matrix.roots.values_mut().filter(|root| renewed.contains(&root.name)) {
        root.layers_mut().iter_mut().for_each(|layer| layer.pin = None);
    }

    let is_stale = |root: &&Root| {
        let mut asked: Vec<String> = root.layers().iter().filter_map(|layer| layer.request()).collect();
        let mut pinned = Vec::from_iter(before.0.get(&root.name).into_iter().flatten().map(|pin| pin.request.clone()));
        asked.sort();
        pinned.sort();
        asked != pinned
    };
    let dropped = before.0.keys().filter(|name| !matrix.roots.contains_key(*name));
    refuse_if_locked(context, matrix.roots.values().filter(is_stale).map(|root| &root.name).chain(dropped))?;

    let cache = context.open_local_cache()?;
    for root in matrix.roots.values_mut() {
        if context.offline && !renewed.contains(&root.name) {
            context.roots(&cache).recall_pins(root);
        }
        context.roots(&cache).resolve_pins(root, |_| true)?;
    }
    let after = Pins::of(matrix.roots.values());
    if !context.locked && (!exists || after != before) {
        after.write(&context.folder)?;
    }
    Ok(Locked { file: context.folder.join(LOCK_FILE), changes: changes(&before, &after), roots: after })
}

fn named_roots(matrix: &Matrix, names: &[String]) -> Result<BTreeSet<String>> {
    let known = || matrix.roots.keys().filter(|name| *name != "host");
    let root = |typed: &String| {
        known().find(|name| name.eq_ignore_ascii_case(typed.trim())).cloned().ok_or_else(|| {
            Error::input(format!("`{typed}` is not a root of this matrix")).help(wording::suggest(typed, known()))
        })
    };
    if names.is_empty() { Ok(known().cloned().collect()) } else { names.iter().map(root).collect() }
}

fn changes(before: &Pins, after: &Pins) -> Vec<Change> {
    // Two layers of a root may hold one package, each in its own version.
    let versions = |pins: &Pins| {
        let mut versions = BTreeMap::<(String, String), BTreeSet<String>>::new();
        for (root, Pin { request, sha256, packages }) in
            pins.0.iter().flat_map(|(root, pins)| pins.iter().map(move |pin| (root, pin)))
        {
            let image = sha256.map(|digest| (request.clone(), format!("sha256:{digest}")));
            let packages = packages.iter().map(|package| {
                (package.name.clone(), wording::list([&package.version].into_iter().chain(&package.build), " "))
            });
            for (name, version) in packages.chain(image) {
                versions.entry((root.clone(), name)).or_default().insert(version);
            }
        }
        versions
    };
    let (old, new) = (versions(before), versions(after));
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).filter(|key| old.get(key) != new.get(key)).collect();
    let change = |key @ (root, name): &(String, String)| {
        let [from, to] = [&old, &new].map(|side| side.get(key).map(|versions| wording::list(versions, ", ")));
        Change { root: root.clone(), name: name.clone(), from, to }
    };
    keys.into_iter().map(change).collect()
}
