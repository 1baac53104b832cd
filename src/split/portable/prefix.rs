//! The prefix as the packages would install it, for a tarball.

use std::collections::BTreeSet;

use crate::model::{FileList, Result, Target};
use crate::plan::{Column, Plan};
use crate::split::environment;
use crate::split::payloads::Split;

impl Split<'_> {
    pub fn prefix_for(&self, plan: &Plan<'_>, column: &Column, targets: &BTreeSet<Target>) -> Result<FileList> {
        let wanted = column
            .packages
            .iter()
            .filter(|planned| planned.name.part.target().is_none_or(|target| targets.contains(&target)));
        let wanted = Vec::from_iter(wanted);
        let mut entries = self.installed_files(plan, column, &wanted)?.to_vec();
        for planned in wanted {
            entries.extend(environment::lua_modulefile(plan, column, planned)?);
        }
        // A recipe's own file of that name wins.
        let script = environment::script(plan, column, targets, &entries)?;
        entries.extend(script.filter(|script| entries.iter().all(|entry| entry.path != script.path)));
        FileList::new(entries)
    }
}
