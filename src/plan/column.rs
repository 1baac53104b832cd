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
    /// Sorted by name.
    pub packages: Vec<PlannedPackage>,
}

impl Column {
    fn position(&self, name: &PackageName) -> Option<usize> {
        self.packages.binary_search_by(|planned| planned.name.cmp(name)).ok()
    }

    pub fn package(&self, name: &PackageName) -> Option<&PlannedPackage> {
        self.position(name).map(|position| &self.packages[position])
    }

    /// A package and its declared dependencies in this column, direct or indirect, breadth first.
    pub fn closure<'a>(&'a self, start: &'a PlannedPackage) -> Vec<&'a PlannedPackage> {
        let (mut found, mut next, mut seen) = (vec![start], 0, vec![false; self.packages.len()]);
        self.position(&start.name).into_iter().for_each(|position| seen[position] = true);
        while let Some(&user) = found.get(next) {
            for position in user.depends.iter().filter_map(|name| self.position(name)) {
                found.extend((!std::mem::replace(&mut seen[position], true)).then(|| &self.packages[position]));
            }
            next += 1;
        }
        found
    }
}
