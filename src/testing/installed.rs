//! The files that a test sees: the packages that it needs, as a package manager would install them.

use std::sync::Arc;

use crate::model::{FileList, Result, system_path};
use crate::plan::{Plan, PlannedTest};
use crate::split::{ModuleEnvironment, Split};

pub struct Installed {
    pub files: Arc<FileList>,
    /// Those outside the prefix, relative to `/`.
    pub system_files: FileList,
    pub environment: ModuleEnvironment,
    /// Whether what the root has in the prefix shows between our files.
    pub shares_prefix: bool,
}

/// `None` if one of the packages was not built.
pub fn installed(plan: &Plan<'_>, split: &Split<'_>, test: &PlannedTest) -> Result<Option<Installed>> {
    let (name, columns) = (test.tested_package(), plan.all_columns().filter(|column| column.distro.id == test.distro));
    let mut planned = columns.flat_map(|column| column.packages.iter().map(move |planned| (column, planned)));
    let Some((column, tested)) = planned.find(|(_, planned)| planned.name == name) else { return Ok(None) };
    let Some(packages) = split.installed(column, &test.packages) else { return Ok(None) };
    let files = split.installed_files(plan, column, &packages)?;
    let system_files = FileList::new(split.system_files(&packages).cloned())?;
    // An earlier release that is installed on this machine must not stand in for a missing dependency.
    let shares_prefix = !test.root.is_this_machine()
        || system_path::is_system_prefix(&plan.prefix)
        || packages.iter().any(|planned| !planned.external.is_empty());
    let environment = ModuleEnvironment::of(plan, column, &[tested], &files);
    Ok(Some(Installed { files: files.into(), system_files, environment, shares_prefix }))
}
