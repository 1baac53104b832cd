//! The files that a test sees: the packages that it needs, as a package manager would install them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Entry, FileList, PackageName, Result, path, system_path};
use crate::plan::{Column, Plan, PlannedPackage, PlannedTest};
use crate::split::{ModuleEnvironment, Split, alternatives};

pub struct Installed {
    pub files: Arc<FileList>,
    /// Those outside the prefix, relative to `/`.
    pub system_files: FileList,
    pub environment: ModuleEnvironment,
    /// Whether what the root has in the prefix shows between our files.
    pub shares_prefix: bool,
}

/// The test's packages and all that they depend on, by declaration or for a library.
fn packages<'a>(column: &'a Column, split: &'a Split<'_>, test: &'a PlannedTest) -> Vec<&'a PlannedPackage> {
    let mut found = BTreeMap::<&PackageName, &PlannedPackage>::new();
    let mut left: Vec<&PackageName> = test.packages.iter().collect();
    while let Some(name) = left.pop() {
        if !found.contains_key(name)
            && let Some(planned) = column.packages.iter().find(|planned| planned.name == *name)
        {
            found.insert(name, planned);
            left.extend(split.exact_depends_of(planned));
        }
    }
    found.into_values().collect()
}

/// `None` if one of the packages was not built.
pub fn installed(plan: &Plan<'_>, split: &Split<'_>, test: &PlannedTest) -> Result<Option<Installed>> {
    let (name, columns) = (test.tested_package(), plan.all_columns().filter(|column| column.distro.id == test.distro));
    let mut planned = columns.flat_map(|column| column.packages.iter().map(move |planned| (column, planned)));
    let Some((column, tested)) = planned.find(|(_, planned)| planned.name == name) else { return Ok(None) };
    let (packages, mut entries) = (packages(column, split, test), Vec::new());
    for planned in &packages {
        let payload = split.payloads.get(&planned.name);
        if payload.is_none() && !planned.is_meta {
            return Ok(None);
        }
        entries.extend(split.files_of(plan, column, planned)?.iter().cloned());
        if let Some((payload, target)) = payload.zip(planned.name.part.target()) {
            let link =
                |usual: &String| Entry::link(usual, path::relative(usual, &alternatives::own_path(target, usual)));
            entries.extend(payload.alternatives.iter().map(link));
        }
    }
    let files = FileList::new(entries)?;
    let payloads = packages.iter().filter_map(|planned| split.payloads.get(&planned.name));
    let system_files = FileList::new(payloads.flat_map(|payload| payload.system.files.iter().cloned()))?;
    // An earlier release that is installed on this machine must not stand in for a missing dependency.
    let shares_prefix = !test.root.is_this_machine()
        || system_path::is_system_prefix(&plan.prefix)
        || packages.iter().any(|planned| !planned.external.is_empty());
    let environment = ModuleEnvironment::of(plan, column, tested, &files);
    Ok(Some(Installed { files: files.into(), system_files, environment, shares_prefix }))
}
