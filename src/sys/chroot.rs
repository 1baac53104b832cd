//! Resolves paths as if a given folder were `/`, so that no link leads out of it.

use std::path::{Path, PathBuf};

use super::atomic;
use crate::model::{Error, Result};

/// Linux's limit on links in one path.
const MOST_LINKS: u32 = 40;

/// The real path of `inside`, which need not exist.
pub fn resolve(root: &Path, inside: &Path) -> Result<PathBuf> {
    let mut left: Vec<PathBuf> = inside.iter().rev().map(PathBuf::from).collect();
    let (mut reached, mut links) = (PathBuf::from("/"), 0);
    let outside = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    while let Some(part) = left.pop() {
        if part == Path::new("..") {
            reached.pop();
            continue;
        }
        reached.push(part);
        if let Ok(to) = outside(&reached).read_link() {
            links += 1;
            if links > MOST_LINKS {
                return Err(Error::input(format!("the links at `{}` lead round in a circle", inside.display())));
            }
            left.extend(to.iter().rev().map(PathBuf::from));
            reached.pop();
        }
    }
    Ok(outside(&reached).components().collect())
}

/// Creates the parent folders of `inside`, and returns its real path. A link in its last component is not followed.
pub fn create_parents(root: &Path, inside: &Path) -> Result<PathBuf> {
    let Some(name) = inside.file_name() else { return resolve(root, inside) };
    let folder = resolve(root, atomic::parent(inside))?;
    fs_err::create_dir_all(&folder)?;
    Ok(folder.join(name))
}
