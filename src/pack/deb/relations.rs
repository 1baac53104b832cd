//! A deb's dependencies on libraries, which name packages, and what it replaces.

use std::collections::BTreeSet;

use crate::model::{Dependency, DevSuffix, Glibc, PackageName, Part, Relation};
use crate::pack::native::NativePackage;
use crate::pack::package::Package;
use crate::split::{gcc_release, runtime_package};

pub fn add(native: &NativePackage<'_>, package: &mut Package) {
    let (name, plan) = (&native.planned.name, native.plan);
    package.depends.extend(on_libraries(native));
    // A file may move between a recipe's shared packages from one version to the next.
    let shared = [Part::Whole, Part::Host, Part::Dev].map(|part| PackageName::new(&name.recipe, part));
    let siblings = shared.iter().filter(|other| *other != name && native.split.payloads.contains_key(other));
    let siblings = siblings.filter(|_| !native.planned.is_meta);
    package.takes_over.extend(siblings.map(|other| plan.package_name(other, DevSuffix::Dev)));
}

fn on_libraries(native: &NativePackage<'_>) -> BTreeSet<Dependency> {
    let NativePackage { plan, split, distro, payload, .. } = native;
    let versions = || payload.external.values().flat_map(|library| &library.versions);
    let deb_of = |soname: &String| split.deb_of(plan, distro, soname).or(runtime_package(soname).map(String::from));
    // An older glibc may have a backported version through an update, which no release number identifies.
    let glibc_of = |version: &String| {
        Glibc::of_symbol_version(version).filter(|glibc| *glibc <= distro.glibc || !Glibc::is_backported(version))
    };
    let with_version = |deb: String| {
        let oldest = match deb.as_str() {
            "libc6" => versions().filter_map(glibc_of).max().map(|glibc| glibc.to_string()),
            "libstdc++6" => {
                versions().filter_map(|version| gcc_release(version)).max().map(|release| release.to_string())
            }
            _ => None,
        };
        oldest.map_or_else(|| Dependency::on(&deb), |version| Dependency::versioned(&deb, Relation::AtLeast, version))
    };
    payload.external.keys().filter_map(deb_of).map(with_version).collect()
}
