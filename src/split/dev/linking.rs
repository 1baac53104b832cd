//! The files beside a library that only a linker reads.

use crate::model::{Entry, FileList, path};

/// A libtool archive, or a `libx.so` link to a library that programs load by another name. Those in deeper folders are
/// plugins', which are opened by just these names.
pub fn is_for_linking(entry: &Entry, files: &FileList) -> bool {
    let (folder, name) = (path::folder(&entry.path), path::name(&entry.path));
    if !["lib", "lib64"].contains(&folder) || !name.starts_with("lib") {
        return false;
    }
    name.ends_with(".la") || name.ends_with(".so") && entry.link_target().is_some() && is_spare_name(entry, files)
}

fn is_spare_name(link: &Entry, files: &FileList) -> bool {
    let (folder, name) = (path::folder(&link.path), path::name(&link.path));
    let library = files.resolve(&link.path).and_then(|end| files.get(&end)?.elf());
    let Some(soname) = library.and_then(|elf| elf.soname.as_ref()).filter(|soname| *soname != name) else {
        return false;
    };
    let uses_it = |other: &Entry| match other.link_target() {
        Some(to) => path::name(to) == name && !(other.path.ends_with(".so") && path::folder(&other.path) == folder),
        None => other.elf().is_some_and(|elf| elf.needed.iter().any(|needed| needed == name)),
    };
    files.get(&path::join(folder, soname)).is_some() && !files.iter().any(uses_it)
}
