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
    let (name, files) = (&native.planned.name, &native.payload.files);
    let recipe = name
        .part
        .target()
        .map_or(native.plan.any_recipe(&name.recipe), |target| native.plan.recipe(&name.recipe, Some(target)));
    package.provides.extend(public_libraries(files, name.part.target(), &recipe.relations.sonames));
}

fn capabilities<'a>(soname: &str, versions: impl Iterator<Item = &'a String>) -> Vec<String> {
    versions.map(String::as_str).chain([""]).map(|version| format!("{soname}({version})(64bit)")).collect()
}

/// Libraries in deeper folders are left out unless they are `declared`, or dnf would take private copies for the distro's.
fn public_libraries(files: &FileList, target: Option<Target>, declared: &BTreeSet<String>) -> BTreeSet<String> {
    let is_public = |entry: &&Entry| {
        let folder = path::folder(&entry.path);
        let is_it = |usual: &&str| {
            folder == *usual || target.is_some_and(|target| folder == alternatives::own_path(target, usual))
        };
        ["lib", "lib64"].iter().any(is_it)
            || entry.elf().and_then(|elf| elf.soname.as_ref()).is_some_and(|soname| declared.contains(soname))
    };
    let libraries = files.iter().filter(is_public).filter_map(Entry::elf);
    libraries
        .flat_map(|elf| elf.soname.iter().flat_map(|soname| capabilities(soname, elf.defined_versions.iter())))
        .collect()
}
