//! Fits files onto a base, as a package manager would.
//!
//! A folder in a layer replaces whatever the base has at its path, and sets the mode and owner. So paths go through the
//! base's links, and the base's folders keep their own.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use super::layer::Layer;
use crate::build::{Access, Base};
use crate::model::{Entry, Error, FileList, Result, path};
use crate::sys::chroot;

/// Clients take such a name as the order to delete a file of the layers below.
const WHITEOUT: &str = ".wh.";

/// `files` are relative to `/`.
pub fn layer_on(base: Option<&Base>, purpose: String, files: FileList) -> Result<Layer> {
    if let Some(entry) = files.iter().find(|entry| path::name(&entry.path).starts_with(WHITEOUT)) {
        return Err(Error::job(format!("an image cannot hold /{}: `{WHITEOUT}` marks a deleted file", entry.path))
            .help("rename it, or drop it with `exclude` under [package]"));
    }
    let Some(base) = base else { return Ok(Layer::new(purpose, files, BTreeMap::new())) };
    let mut placer = Placer { top: &base.folder, folders: HashMap::from([(String::new(), (String::new(), true))]) };
    let placed = files.iter().filter_map(|entry| placer.place(entry).transpose()).collect::<Result<Vec<_>>>()?;

    let mut owners = BTreeMap::new();
    let mut keep_access = |entry: &Entry| {
        if !entry.is_folder() || !base.folder.join(entry.path.as_str()).is_dir() {
            return entry.clone();
        }
        let Access { mode, owner } = base.unusual_folders.get(entry.path.as_str()).copied().unwrap_or(Access::USUAL);
        owners.extend((owner != Access::USUAL.owner).then(|| (entry.path.to_string(), owner)));
        Entry { mode, ..entry.clone() }
    };
    let files = FileList::new(FileList::new(placed)?.iter().map(&mut keep_access))?;
    Ok(Layer::new(purpose, files, owners))
}

struct Placer<'a> {
    top: &'a Path,
    /// Where each of our folders really lies, and whether the base has it.
    folders: HashMap<String, (String, bool)>,
}

impl Placer<'_> {
    /// A folder must come before what is in it. `None` for one that is a link to the top.
    fn place(&mut self, entry: &Entry) -> Result<Option<Entry>> {
        let (folder, is_in_base) = &self.folders[path::folder(&entry.path)];
        let (mut real, mut is_in_base) = (path::join(folder, path::name(&entry.path)), *is_in_base);
        let clash = |ours: &str, theirs: &str| {
            Error::job(format!("/{} is {ours} in the packages, and {theirs} in the base", entry.path))
                .help("choose another base, or another path")
        };
        if is_in_base && entry.is_folder() {
            let found = chroot::resolve(self.top, Path::new(&real))?;
            real = found.strip_prefix(self.top).unwrap_or(&found).to_string_lossy().into();
            is_in_base = found.exists();
            if is_in_base && !found.is_dir() {
                return Err(clash("a folder", "a file"));
            }
        } else if is_in_base && self.top.join(&real).symlink_metadata().is_ok_and(|found| found.is_dir()) {
            return Err(clash("a file or link", "a folder"));
        }
        if entry.is_folder() {
            self.folders.insert(entry.path.to_string(), (real.clone(), is_in_base));
        }
        Ok((!real.is_empty()).then(|| entry.moved_to(real)))
    }
}
