//! Resolves paths as if a given folder were `/`, so that no link leads out of it.

use std::path::{Path, PathBuf};

use super::atomic;
use crate::model::{Error, Result};

/// Linux's limit on links in one path.
const MOST_LINKS: u32 = 40;

/// The real path of `inside`, which need not exist.
pub fn resolve(root: &Path, inside: &Path) -> Result<PathBuf> {
    let outside = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    let reached = follow_links(inside, |path| outside(path).read_link().ok())?;
    Ok(outside(&reached).components().collect())
}

/// The absolute path that `inside` leads to. `read_link` is asked about each absolute path on the way.
pub fn follow_links(inside: &Path, mut read_link: impl FnMut(&Path) -> Option<PathBuf>) -> Result<PathBuf> {
    let mut left: Vec<PathBuf> = inside.iter().rev().map(PathBuf::from).collect();
    let (mut reached, mut links) = (PathBuf::from("/"), 0);
    while let Some(part) = left.pop() {
        if part == Path::new("..") {
            reached.pop();
            continue;
        }
        reached.push(part);
        if let Some(to) = read_link(&reached) {
            links += 1;
            if links > MOST_LINKS {
                return Err(Error::input(format!("the links at `{}` lead round in a circle", inside.display())));
            }
            left.extend(to.iter().rev().map(PathBuf::from));
            reached.pop();
        }
    }
    Ok(reached)
}

/// Creates the parent folders of `inside`, and returns its real path. A link in its last component is not followed.
pub fn create_parents(root: &Path, inside: &Path) -> Result<PathBuf> {
    let Some(name) = inside.file_name() else { return resolve(root, inside) };
    let folder = resolve(root, atomic::parent(inside))?;
    fs_err::create_dir_all(&folder)?;
    Ok(folder.join(name))
}
