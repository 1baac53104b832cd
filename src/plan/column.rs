//! One distro's column of the matrix.

use std::collections::BTreeSet;

use super::packages::PlannedPackage;
use crate::model::{Distro, PackageName, Target};

/// The selected cells of one distro.
pub struct Column {
    pub distro: Distro,
    pub targets: BTreeSet<Target>,
    /// Every target that the matrix has for this distro, selected or not.
    pub all_targets: BTreeSet<Target>,
    pub packages: Vec<PlannedPackage>,
}

impl Column {
    pub fn package(&self, name: &PackageName) -> Option<&PlannedPackage> {
        self.packages.iter().find(|planned| planned.name == *name)
    }

    /// A package and its declared dependencies in this column, direct or indirect.
    pub fn closure<'a>(&'a self, start: &'a PlannedPackage) -> Vec<&'a PlannedPackage> {
        let (mut found, mut next) = (vec![start], 0);
        while let Some(&user) = found.get(next) {
            let is_new = |other: &&PlannedPackage| {
                user.depends.contains(&other.name) && found.iter().all(|known| known.name != other.name)
            };
            found.extend(self.packages.iter().filter(is_new).collect::<Vec<_>>());
            next += 1;
        }
        found
    }
}
