//! Applies a layer of an OCI image to the folder that holds the layers below it.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tar::EntryType;

use super::unpack::{SET_ID_BITS, for_each_tar_entry, is_same_file, is_unpacked};
use crate::model::{Error, Result, limits};
use crate::sys::{atomic, chroot};

pub const LAYER_TYPE: &str = "application/vnd.oci.image.layer.v1.tar";
pub const LAYER_TYPE_GZIP: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
pub const LAYER_TYPE_ZSTD: &str = "application/vnd.oci.image.layer.v1.tar+zstd";

const WHITEOUT: &[u8] = b".wh.";
const OPAQUE_WHITEOUT: &[u8] = b".wh..wh..opq";

/// Files lose their owners and set-ID bits, and become readable by the current user.
pub fn apply_layer(input: impl Read, root: &Path) -> Result<()> {
    fs_err::create_dir_all(root)?;
    // A whiteout hides only what lower layers hold, wherever it stands in the archive.
    let mut own = HashSet::<PathBuf>::new();
    for_each_tar_entry(input, &limits::ARCHIVE_UNPACKED, |entry| {
        let inside = entry.path()?.into_owned();
        let Some(name) = inside.file_name().map(OsStr::as_bytes) else { return Ok(()) };
        let folder = || chroot::resolve(root, atomic::parent(&inside));
        match name.strip_prefix(WHITEOUT) {
            _ if name == OPAQUE_WHITEOUT => return hide_children(&folder()?, &own),
            Some(b"" | b"." | b"..") => {
                return Err(Error::input(format!("its whiteout `{}` names no file", inside.display())));
            }
            Some(hidden) => return hide(&folder()?.join(OsStr::from_bytes(hidden)), &own),
            None => {}
        }
        let path = chroot::create_parents(root, &inside)?;
        let (kind, mode) = (entry.header().entry_type(), entry.header().mode()?);
        let original =
            entry.link_name()?.filter(|_| kind.is_hard_link()).map(|name| chroot::create_parents(root, &name));
        let original = original.transpose()?;
        let is_there = match &original {
            Some(original) => is_same_file(original, &path),
            None => kind.is_dir() && path.symlink_metadata().is_ok_and(|found| found.is_dir()),
        };
        if !is_there {
            atomic::remove_tree(&path)?;
        }
        let set_mode = |least: u32| fs_err::set_permissions(&path, Permissions::from_mode(mode & 0o755 | least));
        entry.set_mask(SET_ID_BITS);
        match kind {
            _ if !is_unpacked(entry)? => {}
            EntryType::Directory => fs_err::create_dir_all(&path).and_then(|()| set_mode(0o700))?,
            EntryType::Link if is_there => {}
            EntryType::Link => fs_err::hard_link(original.unwrap_or_default(), &path)?,
            EntryType::Symlink => drop(entry.unpack(&path)?),
            _ => entry.unpack(&path).and_then(|_| set_mode(0o400))?,
        }
        own.extend(path.ancestors().take_while(|above| *above != root).map(Path::to_owned));
        Ok(())
    })
}

fn hide(path: &Path, own: &HashSet<PathBuf>) -> Result<()> {
    if own.contains(path) { hide_children(path, own) } else { atomic::remove_tree(path) }
}

fn hide_children(folder: &Path, own: &HashSet<PathBuf>) -> Result<()> {
    if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return Ok(());
    }
    fs_err::read_dir(folder)?.try_for_each(|child| hide(&child?.path(), own))
}
