//! What an rpm requires and provides of libraries, by soname and symbol version.

use std::collections::BTreeSet;

use crate::model::{Dependency, Entry, FileList, Target, path};
use crate::pack::native::NativePackage;
use crate::pack::package::Package;
use crate::split::alternatives;

pub fn add(native: &NativePackage<'_>, package: &mut Package) {
    for (soname, library) in &native.payload.external {
        let versions = library.versions.iter().filter(|version| *version != "GLIBC_PRIVATE");
        package.depends.extend(capabilities(soname, versions).into_iter().map(Dependency::on));
    }
    if package.scripts.after_install.is_some() {
        package.depends.insert(Dependency::on("/usr/sbin/update-alternatives"));
    }
    package.provides.extend(public_libraries(&native.payload.files, native.planned.name.part.target()));
}

fn capabilities<'a>(soname: &str, versions: impl Iterator<Item = &'a String>) -> Vec<String> {
    versions.map(String::as_str).chain([""]).map(|version| format!("{soname}({version})(64bit)")).collect()
}

/// Private copies in deeper folders are left out, or dnf would take them for the distro's own.
fn public_libraries(files: &FileList, target: Option<Target>) -> BTreeSet<String> {
    let is_public = |entry: &&Entry| {
        let folder = path::folder(&entry.path);
        let is_it = |usual: &&str| {
            folder == *usual || target.is_some_and(|target| folder == alternatives::own_path(target, usual))
        };
        ["lib", "lib64"].iter().any(is_it)
    };
    let libraries = files.iter().filter(is_public).filter_map(Entry::elf);
    libraries
        .flat_map(|elf| elf.soname.iter().flat_map(|soname| capabilities(soname, elf.defined_versions.iter())))
        .collect()
}
