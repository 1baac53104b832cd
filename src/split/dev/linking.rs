//! The files beside a library that only a linker reads.

use crate::model::{Entry, path};
use crate::split::tree::Tree;

/// A libtool archive, or a `libx.so` link to a library that programs load by another name. Those in deeper folders are
/// plugins', which are opened by just these names.
pub fn is_for_linking(entry: &Entry, tree: &Tree<'_>) -> bool {
    let (folder, name) = (path::folder(&entry.path), path::name(&entry.path));
    if !["lib", "lib64"].contains(&folder) || !name.starts_with("lib") {
        return false;
    }
    name.ends_with(".la") || name.ends_with(".so") && entry.link_target().is_some() && is_spare_name(entry, tree)
}

fn is_spare_name(link: &Entry, tree: &Tree<'_>) -> bool {
    let (folder, name, files) = (path::folder(&link.path), path::name(&link.path), &tree.files);
    let library = files.resolve(&link.path).and_then(|end| files.get(&end)?.elf());
    let Some(soname) = library.and_then(|elf| elf.soname.as_ref()).filter(|soname| *soname != name) else {
        return false;
    };
    let is_also_for_linking =
        |user: &Entry| user.link_target().is_some() && user.path.ends_with(".so") && path::folder(&user.path) == folder;
    files.get(&path::join(folder, soname)).is_some() && tree.users_of(name).all(is_also_for_linking)
}
