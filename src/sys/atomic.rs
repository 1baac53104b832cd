//! Files that appear whole or not at all.

use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::{NamedTempFile, TempDir};

use crate::model::{Context, Result};

/// A temporary file with ordinary permissions, so that it can be renamed into a served folder.
pub fn temporary_in(folder: &Path) -> Result<NamedTempFile> {
    temporary_with_mode(folder, 0o666)
}

fn temporary_with_mode(folder: &Path, mode: u32) -> Result<NamedTempFile> {
    let create = || tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder);
    Ok(match create() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fs_err::create_dir_all(folder).and_then(|()| create())?
        }
        other => other?,
    })
}

pub fn temporary_folder_in(folder: &Path) -> Result<TempDir> {
    fs_err::create_dir_all(folder)?;
    Ok(tempfile::Builder::new().permissions(Permissions::from_mode(0o777)).tempdir_in(folder)?)
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Renames a file, making the folder that it goes to.
pub fn move_into_place(from: &Path, to: &Path) -> Result<()> {
    match fs_err::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            fs_err::create_dir_all(parent(to))?;
            Ok(fs_err::rename(from, to)?)
        }
        other => Ok(other?),
    }
}

pub fn persist(file: NamedTempFile, to: &Path) -> Result<()> {
    let mut path = file.into_temp_path();
    move_into_place(&path, to)?;
    path.disable_cleanup(true);
    Ok(())
}

/// Does not flush, so it is only for files that can be made again and that readers check.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut file = temporary_in(parent(path))?;
    file.write_all(bytes).context(|| path.display())?;
    persist(file, path)
}

/// Writes and flushes a file that only its owner can read. Returns false, and changes nothing, if the file exists.
pub fn create_secret(path: &Path, bytes: &[u8]) -> Result<bool> {
    let mut file = temporary_with_mode(parent(path), 0o600)?;
    file.write_all(bytes).and_then(|()| file.as_file().sync_all()).context(|| path.display())?;
    match file.persist_noclobber(path) {
        Ok(_) => flush(parent(path)).map(|()| true),
        Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(failure) => Err(failure.error).context(|| path.display()),
    }
}

/// Waits until a file or folder is on the disk.
pub fn flush(path: &Path) -> Result<()> {
    Ok(fs_err::File::open(path)?.sync_all()?)
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => Ok(Some(other?)),
    }
}

/// Removes whatever is there, even a tree in which a build left read-only folders. It follows no link.
pub fn remove_tree(path: &Path) -> Result<()> {
    match if_present(fs_err::symlink_metadata(path))? {
        None => return Ok(()),
        Some(found) if !found.is_dir() => return if_present(fs_err::remove_file(path)).map(drop),
        Some(_) => {}
    }
    if if_present(fs_err::remove_dir_all(path)).is_ok() {
        return Ok(());
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        fs_err::set_permissions(&folder, Permissions::from_mode(0o700))?;
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            folders.extend(entry.file_type()?.is_dir().then(|| entry.path()));
        }
    }
    Ok(fs_err::remove_dir_all(path)?)
}
