//! Shows packages' files at their real paths in a root, with no change to the root and no overlay file system.
//!
//! A mount point cannot be made in the root. So a folder that gains an entry is covered by our own copy of it, which is
//! filled in with what the root has there: its folders are mounted again, its links are copied, and its files become links.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::symlink;

use crate::model::{Entry, FileList, Result, path};
use crate::sys::chroot;

/// Where the root can still be reached as it is.
const UNCOVERED: &str = "/rockpkg-root";
/// Each mount makes the next slower, and bubblewrap takes only so many. Further folders become links.
const MOST_MOUNTS: usize = 500;

pub struct Overlay<'a> {
    pub root: &'a Path,
    /// Has our files, and stands for `/`.
    pub folder: &'a Path,
    pub prefix: &'a str,
    /// Whether what the root has in the prefix shows between our files.
    pub shares_prefix: bool,
}

/// Each is a flag of bubblewrap, its source, and a path below the top of the sandbox.
type Mounts = Vec<(&'static str, PathBuf, PathBuf)>;

fn is_real_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// A folder that cannot be read counts as empty.
fn names_in(folder: &Path) -> BTreeSet<OsString> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

impl Overlay<'_> {
    /// Relative to the top, with the root's links followed.
    fn real_path(&self, path: &str) -> Result<String> {
        let real = chroot::resolve(self.root, Path::new(path))?;
        Ok(real.strip_prefix(self.root).unwrap_or(&real).to_string_lossy().into_owned())
    }

    /// The files to write to `folder`. `system_files` are relative to `/`.
    pub fn placed(&self, in_prefix: &FileList, system_files: &FileList) -> Result<FileList> {
        let prefix = self.real_path(self.prefix)?;
        let mut entries: Vec<Entry> =
            in_prefix.iter().map(|entry| entry.moved_to(path::join(&prefix, &entry.path))).collect();
        for entry in system_files.iter() {
            entries.push(entry.moved_to(match entry.is_folder() {
                true => self.real_path(&entry.path)?,
                false => path::join(&self.real_path(path::folder(&entry.path))?, path::name(&entry.path)),
            }));
        }
        FileList::new(entries.into_iter().chain([Entry::folder(&prefix)]))
    }

    /// Fills in `folder`. Returns arguments for bubblewrap, to follow the mounts of the root's top folders.
    pub fn mounts(&self) -> Result<Vec<OsString>> {
        let hidden = (!self.shares_prefix).then(|| self.real_path(self.prefix)).transpose()?.map(PathBuf::from);
        let mut mounts = vec![(self.bind(), self.root.into(), UNCOVERED.into())];
        self.cover(Path::new(""), hidden.as_deref(), &mut mounts)?;
        let words = |(flag, from, to): (&str, PathBuf, PathBuf)| -> [OsString; 3] {
            [flag.into(), from.into(), Path::new("/").join(to).into()]
        };
        Ok(mounts.into_iter().flat_map(words).collect())
    }

    fn bind(&self) -> &'static str {
        if self.root == Path::new("/") { "--bind-try" } else { "--ro-bind" }
    }

    /// Our entries in a folder: the folders that the root has too and that stay in sight, and the others.
    fn entries(&self, folder: &Path, hidden: Option<&Path>) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let is_shared = |path: &PathBuf| {
            hidden != Some(path.as_path()) && [self.root, self.folder].iter().all(|top| is_real_folder(&top.join(path)))
        };
        names_in(&self.folder.join(folder)).into_iter().map(|name| folder.join(name)).partition(is_shared)
    }

    /// For a folder that so far shows as the root has it.
    fn cover(&self, folder: &Path, hidden: Option<&Path>, mounts: &mut Mounts) -> Result<()> {
        let (shared, added) = self.entries(folder, hidden);
        // The sandbox's top folder is in memory, so it can take new entries.
        let has_mount_point = |path: &PathBuf| folder == Path::new("") || is_real_folder(&self.root.join(path));
        if !added.iter().all(has_mount_point) {
            let flag = if folder == Path::new("tmp") { "--bind" } else { "--ro-bind" };
            mounts.push((flag, self.folder.join(folder), folder.into()));
            return self.fill_in(folder, hidden, mounts);
        }
        for path in added {
            let ours = self.folder.join(&path);
            mounts.push(match ours.read_link() {
                Ok(to) => ("--symlink", to, path),
                Err(_) => ("--ro-bind", ours, path),
            });
        }
        shared.iter().try_for_each(|path| self.cover(path, hidden, mounts))
    }

    /// For a folder that shows as we have it.
    fn fill_in(&self, folder: &Path, hidden: Option<&Path>, mounts: &mut Mounts) -> Result<()> {
        let (shared, _) = self.entries(folder, hidden);
        for name in names_in(&self.root.join(folder)).difference(&names_in(&self.folder.join(folder))) {
            let path = folder.join(name);
            let (theirs, ours) = (self.root.join(&path), self.folder.join(&path));
            if is_real_folder(&theirs) && mounts.len() < MOST_MOUNTS {
                fs_err::create_dir(ours)?;
                mounts.push((self.bind(), theirs, path));
            } else {
                symlink(theirs.read_link().unwrap_or_else(|_| Path::new(UNCOVERED).join(&path)), ours)?;
            }
        }
        shared.iter().try_for_each(|path| self.fill_in(path, hidden, mounts))
    }
}
