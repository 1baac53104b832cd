//! Lays unpacked layers over each other, as hard links.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::build::sandbox::{ENVIRONMENT_FILE, Sandbox};
use crate::model::{Context, Error, Result};
use crate::store::{atomic, chroot};
use crate::workspace::{Root, RootKind};

/// `unpacked` has the folder of each of the root's layers.
pub fn compose(root: &Root, unpacked: &[PathBuf], top: &Path) -> Result<()> {
    let RootKind::Layers { layers, links, env } = &root.kind else { return Ok(()) };
    let mut environment = BTreeMap::new();
    for (layer, folder) in layers.iter().zip(unpacked) {
        lay_over(folder, Path::new(&layer.into), top).map_err(|error| error.at(&layer.place))?;
        if layer.into.is_empty() {
            environment.extend(Sandbox(folder).own_environment());
        }
    }
    for (link, to) in links {
        let path = chroot::place(top, Path::new(link)).context(|| format!("the link `/{link}`"))?;
        if path.symlink_metadata().is_ok_and(|found| found.is_dir()) && fs_err::remove_dir(&path).is_err() {
            return Err(Error::input(format!("`/{link}` cannot be a link, since a layer has files in it"))
                .help("link the single files instead, or give that layer another `into`"));
        }
        atomic::remove_tree(&path)?;
        fs_err::os::unix::fs::symlink(to, path)?;
    }
    environment.extend(env.clone());
    Sandbox(top).set_own_environment(&environment)
}

/// A later file replaces an earlier one. A folder joins the folder, or the link to one, that is there.
fn lay_over(layer: &Path, into: &Path, top: &Path) -> Result<()> {
    let mut destinations = Vec::<PathBuf>::new();
    for entry in WalkDir::new(layer).sort_by_file_name() {
        let entry = entry?;
        destinations.truncate(entry.depth());
        let path = match destinations.last() {
            Some(_) if entry.depth() == 1 && entry.file_name() == ENVIRONMENT_FILE => continue,
            Some(folder) => folder.join(entry.file_name()),
            None => chroot::resolve(top, into)?,
        };
        if entry.file_type().is_dir() {
            let behind_link = chroot::resolve(top, path.strip_prefix(top).unwrap_or(into)).ok();
            let existing = behind_link.filter(|folder| folder.is_dir());
            if existing.is_none() {
                atomic::remove_tree(&path)?;
                fs_err::create_dir_all(&path)?;
            }
            destinations.push(existing.unwrap_or(path));
        } else {
            atomic::remove_tree(&path)?;
            if entry.file_type().is_symlink() {
                fs_err::os::unix::fs::symlink(fs_err::read_link(entry.path())?, path)?;
            } else {
                fs_err::hard_link(entry.path(), path)?;
            }
        }
    }
    Ok(())
}
