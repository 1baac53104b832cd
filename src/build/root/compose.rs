//! Lays unpacked layers over each other, as hard links.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::layers::layer_provider;
use super::sandbox::{ENVIRONMENT_FILE, Sandbox};
use crate::model::{Context, Error, Result, wording};
use crate::sys::{atomic, chroot};
use crate::workspace::{Layer, Root, RootKind};

/// `unpacked` has the folder of each of the root's layers.
pub fn compose(root: &Root, unpacked: &[PathBuf], top: &Path) -> Result<()> {
    let RootKind::Layers { layers, links, env } = &root.kind else { return Ok(()) };
    let (mut environment, mut owners) = (BTreeMap::new(), HashMap::new());
    for (layer, folder) in layers.iter().zip(unpacked) {
        lay_over(layer, folder, top, &mut owners).map_err(|error| error.at(&layer.span))?;
        if layer.into.is_empty() {
            environment.extend(Sandbox(folder).own_environment());
        }
    }
    for (link, to) in links {
        let path = chroot::create_parents(top, Path::new(link)).context(|| format!("the link `/{link}`"))?;
        if !make_room(&path)? {
            return Err(Error::input(format!("`/{link}` cannot be a link, since a layer has files in it"))
                .help("link the single files instead, or give that layer another `into`"));
        }
        fs_err::os::unix::fs::symlink(to, path)?;
    }
    let of_images = environment.remove("PATH");
    environment.extend(env.clone());
    if let Some(of_images) = of_images {
        environment.insert("PATH".into(), wording::list(env.get("PATH").into_iter().chain([&of_images]), ":"));
    }
    Sandbox(top).set_own_environment(&environment)
}

/// Removes a file, a link or an empty folder. Returns false for a folder that is not empty.
fn make_room(path: &Path) -> Result<bool> {
    match atomic::if_present(fs_err::symlink_metadata(path))? {
        Some(found) if found.is_dir() && fs_err::read_dir(path)?.next().is_some() => Ok(false),
        Some(_) => atomic::remove_tree(path).map(|()| true),
        None => Ok(true),
    }
}

/// A later file replaces an earlier one. A folder is merged into an existing folder or link to one.
/// `owners` has the first layer that put something below each folder.
fn lay_over<'a>(layer: &'a Layer, unpacked: &Path, top: &Path, owners: &mut HashMap<PathBuf, &'a Layer>) -> Result<()> {
    for entry in WalkDir::new(unpacked).sort_by_file_name() {
        let entry = entry?;
        if entry.depth() == 1 && entry.file_name() == ENVIRONMENT_FILE {
            continue;
        }
        // Resolved for each entry, since an earlier entry may have changed a link on the way.
        let inside = Path::new(&layer.into).join(entry.path().strip_prefix(unpacked).unwrap_or(entry.path()));
        if entry.file_type().is_dir() && chroot::resolve(top, &inside).is_ok_and(|folder| folder.is_dir()) {
            continue;
        }
        let path =
            if entry.depth() == 0 { chroot::resolve(top, &inside) } else { chroot::create_parents(top, &inside) }?;
        if !make_room(&path)? {
            return Err(hides_folder(layer, path.strip_prefix(top).unwrap_or(&inside), owners.get(&path).copied()));
        }
        if entry.file_type().is_dir() {
            fs_err::create_dir_all(&path)?;
        } else if entry.file_type().is_symlink() {
            fs_err::os::unix::fs::symlink(fs_err::read_link(entry.path())?, &path)?;
        } else {
            fs_err::hard_link(entry.path(), &path)?;
        }
        for folder in path.ancestors().skip(1) {
            if owners.contains_key(folder) {
                break;
            }
            owners.insert(folder.into(), layer);
        }
    }
    Ok(())
}

fn hides_folder(layer: &Layer, inside: &Path, owner: Option<&Layer>) -> Error {
    let earlier = owner
        .map_or_else(|| "an earlier layer".into(), |owner| format!("the layer `{}`", layer_provider(owner).label()));
    Error::input(format!(
        "the layer `{}` has a link or file at `/{}`, where {earlier} has a folder with files in it",
        layer_provider(layer).label(),
        inside.display()
    ))
    .help("put the layer with the link first, so that the folder joins it, or give one of them another `into`")
}
