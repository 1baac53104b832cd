//! The prefix as the packages would install it, for a tarball.

use std::collections::BTreeSet;

use crate::model::{Entry, FileList, Result, Target, path};
use crate::plan::{Column, Plan};
use crate::split::payloads::Split;
use crate::split::{alternatives, environment};

impl Split<'_> {
    /// Each alternative becomes a plain link to the first target that has the file.
    pub fn prefix_for(&self, plan: &Plan<'_>, column: &Column, targets: &BTreeSet<Target>) -> Result<FileList> {
        let wanted = column
            .packages
            .iter()
            .filter(|planned| planned.name.part.target().is_none_or(|target| targets.contains(&target)));
        let (mut entries, mut linked) = (Vec::new(), BTreeSet::new());
        for planned in wanted {
            entries.extend(self.files_of(plan, column, planned)?.iter().cloned());
            entries.extend(environment::lua_modulefile(plan, column, planned)?);
            if let (Some(payload), Some(target)) = (self.payloads.get(&planned.name), planned.name.part.target()) {
                let link =
                    |usual: &String| Entry::link(usual, path::relative(usual, &alternatives::own_path(target, usual)));
                entries.extend(payload.alternatives.iter().filter(|usual| linked.insert(*usual)).map(link));
            }
        }
        // A recipe's own file of that name wins.
        let script = environment::script(plan, column, targets, &entries)?;
        entries.extend(script.filter(|script| entries.iter().all(|entry| entry.path != script.path)));
        FileList::new(entries)
    }
}
