//! Which libraries a distro has. The matrix decides first, then the table of known releases, then the root.

use super::payloads::Split;
use crate::model::{Availability, Distro, Format};
use crate::plan::Plan;

impl Split<'_> {
    pub(super) fn distro_has(&self, plan: &Plan<'_>, distro: &Distro, soname: &str) -> bool {
        match (plan.matrix.libraries[&distro.id].get(soname), distro.platform.library(soname)) {
            (Some(package), _) => package.is_some(),
            (None, Availability::Present(_)) => true,
            (None, Availability::Absent) => false,
            (None, Availability::Unknown) => {
                // An rpm requires the soname itself, so it needs no package's name.
                let is_enough = |deb: &Option<String>| deb.is_some() || distro.manager.format() == Format::Rpm;
                distro.platform.is_of_family(&self.libraries.system.family)
                    && self.libraries.system.sonames.get(soname).is_some_and(is_enough)
            }
        }
    }

    /// The deb that holds a library on a distro. Any root's name for it is better than none.
    pub fn deb_of(&self, plan: &Plan<'_>, distro: &Distro, soname: &str) -> Option<String> {
        let of_root = self.libraries.system.sonames.get(soname).cloned().flatten();
        // A `t64` deb provides its old name, so the root's old name works too. The reverse does not hold.
        let serves_as = |name: &str, known: &str| {
            name == known.trim_end_matches("t64")
                || !distro.platform.is_known() && distro.platform.is_of_family(&self.libraries.system.family)
        };
        match (plan.matrix.libraries[&distro.id].get(soname), distro.platform.library(soname)) {
            (Some(package), _) => package.clone(),
            (None, Availability::Present(known)) => {
                of_root.filter(|name| serves_as(name, known)).or(Some(known.into()))
            }
            (None, Availability::Absent | Availability::Unknown) => of_root,
        }
    }
}
