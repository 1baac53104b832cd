//! Which roots of a lock file must change, and what did change.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::model::{Error, Result, wording};
use crate::workspace::{LOCK_FILE, Matrix, Pin, Pins, Root};

/// A package or image, with its version or digest before and after. One is `None` if it was added or removed.
/// `--json` prints these field names.
#[derive(Serialize)]
pub struct PinChange {
    pub root: String,
    pub name: String,
    pub from: Option<String>,
    pub to: Option<String>,
}

/// The roots that `--update` names. No name means all, and `images.NAME` means that image's base.
pub fn roots_to_update(matrix: &Matrix, names: &[String]) -> Result<BTreeSet<String>> {
    let known = || matrix.roots.keys().filter(|name| *name != "host");
    let root = |typed: &String| {
        let word = typed.trim().to_lowercase();
        let base = || matrix.images.get(word.strip_prefix("images.")?)?.base.as_ref();
        known().find(|name| name.eq_ignore_ascii_case(&word)).or_else(base).cloned().ok_or_else(|| {
            Error::input(format!("`{typed}` is not a root of this matrix")).help(wording::suggest(typed, known()))
        })
    };
    if names.is_empty() { Ok(known().cloned().collect()) } else { names.iter().map(root).collect() }
}

/// The roots whose layers ask for something other than what is pinned, then those that the matrix no longer has.
pub fn stale_roots<'a>(matrix: &'a Matrix, pins: &'a Pins) -> impl Iterator<Item = &'a String> {
    let is_stale = |root: &&Root| {
        let mut asked: Vec<String> = root.layers().iter().filter_map(|layer| layer.request()).collect();
        let mut pinned = Vec::from_iter(pins.0.get(&root.name).into_iter().flatten().map(|pin| pin.request.clone()));
        asked.sort();
        pinned.sort();
        asked != pinned
    };
    let removed = pins.0.keys().filter(|name| !matrix.roots.contains_key(*name));
    matrix.roots.values().filter(is_stale).map(|root| &root.name).chain(removed)
}

/// For a message. A name that the matrix no longer has may have been a root's or a base's, so it stands alone.
pub fn describe_roots<'a>(matrix: &Matrix, names: impl IntoIterator<Item = &'a String>) -> String {
    let describe = |name| matrix.roots.get(name).map_or_else(|| format!("`{name}`"), Root::to_string);
    wording::list(names.into_iter().map(describe), ", ")
}

pub fn refuse_if_locked<'a>(
    is_locked: bool,
    matrix: &Matrix,
    names: impl IntoIterator<Item = &'a String>,
) -> Result<()> {
    let roots = describe_roots(matrix, names);
    match is_locked && !roots.is_empty() {
        true => {
            Err(Error::input(format!("{LOCK_FILE} is not up to date for {roots}, and `--locked` forbids changing it"))
                .help(format!("run `rockpkg lock` without `--locked`, and commit {LOCK_FILE}")))
        }
        false => Ok(()),
    }
}

pub fn pin_changes(before: &Pins, after: &Pins) -> Vec<PinChange> {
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
        PinChange { root: root.clone(), name: name.clone(), from, to }
    };
    keys.into_iter().map(change).collect()
}
