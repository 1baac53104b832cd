//! Scratch folders, and files that tests write or read.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::run::Execute;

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

/// Copies a program, and makes its folder. Linux refuses to run a file that is open for writing, and a child that
/// another thread is starting holds all of this process's files for a moment. So another process writes it.
#[track_caller]
pub fn copy_program(from: impl AsRef<Path>, to: impl AsRef<Path>) {
    Command::new("install").args(["-D", "-m755"]).arg(from.as_ref()).arg(to.as_ref()).run().ok();
}

/// Writes a script that can be run at once.
#[track_caller]
pub fn write_script(path: impl AsRef<Path>, text: impl AsRef<[u8]>) {
    let draft = tempfile::NamedTempFile::new().unwrap();
    fs_err::write(&draft, text).unwrap();
    copy_program(&draft, path);
}

/// For a slow test's downloads and cache, which last between runs.
pub fn lasting(name: &str) -> PathBuf {
    let default = || Path::new(env!("CARGO_TARGET_TMPDIR")).join("slow");
    let folder = std::env::var_os("ROCKPKG_SLOW_DIR").map_or_else(default, PathBuf::from);
    fs_err::create_dir_all(&folder).unwrap();
    fs_err::canonicalize(folder).unwrap().join(name)
}
