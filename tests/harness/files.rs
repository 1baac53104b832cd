//! Scratch folders, and files that tests write or read.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A path in the project's own tree.
pub fn checkout(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// A temporary folder that other users may read, as apt's own does.
pub fn scratch() -> TempDir {
    let folder = tempfile::Builder::new().prefix("rockpkg-test-").tempdir().unwrap();
    fs_err::set_permissions(folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

/// Writes a file, and makes its folder.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    fs_err::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs_err::write(path, content).unwrap();
}
