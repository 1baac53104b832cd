//! A folder that may be a workspace, and rockpkg's own folder in it.

use std::path::{Path, PathBuf};

use super::matrix::{MATRIX_FILE, Matrix};
use crate::model::Result;
use crate::sys::atomic;

pub fn is_workspace(folder: &Path) -> bool {
    folder.join(MATRIX_FILE).is_file()
}

pub fn matrix_in(folder: &Path) -> Result<Option<Matrix>> {
    is_workspace(folder).then(|| Matrix::load(folder)).transpose()
}

/// Holds the keys and the cache.
pub fn private_folder(folder: &Path) -> PathBuf {
    folder.join(".rockpkg")
}

/// Keeps secret keys and the cache out of version control, whatever the workspace ignores.
pub fn make_private_folder(folder: &Path) -> Result<()> {
    let ignore = private_folder(folder).join(".gitignore");
    if ignore.exists() { Ok(()) } else { atomic::write(&ignore, b"*\n") }
}

/// The way from a folder to a path, if that lies in it once links are followed.
pub fn path_from(folder: &Path, path: &Path) -> Option<PathBuf> {
    real_path(path).strip_prefix(real_path(folder)).ok().map(Path::to_owned)
}

/// The real path, of a file that need not exist yet.
pub fn real_path(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    // Joining an empty rest would add a slash, and so name no file.
    let real =
        |above: &Path| Some(above.canonicalize().ok()?.iter().chain(absolute.strip_prefix(above).ok()?).collect());
    absolute.ancestors().find_map(real).unwrap_or(absolute)
}
