//! Keeps a build's hard links while its files are replaced by rewritten ones.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::model::Result;

/// `rewrite` must treat files alike that have the same content and ending. Such names of one inode share one again.
pub fn keep_during(folder: &Path, rewrite: impl FnOnce() -> Result<()>) -> Result<()> {
    let mut groups = BTreeMap::<_, Vec<PathBuf>>::new();
    for entry in walkdir::WalkDir::new(folder) {
        let entry = entry?;
        let metadata = fs_err::symlink_metadata(entry.path())?;
        if metadata.is_file() && metadata.nlink() > 1 {
            let ending = entry.file_name().to_string_lossy().rsplit_once('.').map(|(_, ending)| ending.to_owned());
            groups.entry((metadata.dev(), metadata.ino(), ending)).or_default().push(entry.into_path());
        }
    }
    rewrite()?;
    for (first, others) in groups.values().filter_map(|names| names.split_first()) {
        for other in others {
            if fs_err::symlink_metadata(other)?.ino() != fs_err::symlink_metadata(first)?.ino() {
                fs_err::remove_file(other)?;
                fs_err::hard_link(first, other)?;
            }
        }
    }
    Ok(())
}
