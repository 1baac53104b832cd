//! Writes a new workspace.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::model::{Error, Result};
use crate::sys::atomic;
use crate::workspace::Template;

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Initialized {
    pub workspace: PathBuf,
    pub files: Vec<PathBuf>,
}

pub fn init(folder: &Path, template: Template) -> Result<Initialized> {
    let mut files = template.files();
    files.sort();
    let is_taken = |name: &Path| folder.join(name).symlink_metadata().is_ok();
    for (name, bytes) in files.iter().filter(|(name, _)| is_taken(name)) {
        let path = folder.join(name);
        if atomic::if_present(fs_err::read(&path))?.is_none_or(|found| found != *bytes) {
            return Err(Error::input(format!("{} is already there, with other content", path.display()))
                .help("name a new folder: `rockpkg init DIR`; nothing was written"));
        }
    }
    if !is_taken(Path::new(".gitignore")) {
        files.push((".gitignore".into(), b"/.rockpkg/\n/repo-out/\n"));
    }
    let mut missing = files.iter().filter(|(name, _)| !is_taken(name));
    missing.try_for_each(|(name, bytes)| atomic::write(&folder.join(name), bytes))?;
    Ok(Initialized { workspace: folder.into(), files: files.into_iter().map(|(name, _)| name).collect() })
}
