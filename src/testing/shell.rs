//! Opens the folder that a failed test left, or a fresh one, with the packages as they are now.

use std::ffi::OsString;

use super::gpu;
use super::inputs::{Prepared, TestInputs};
use super::installed::installed;
use super::run::{EnteredRoot, ReadyTest};
use crate::build::{Attempt, KeyCalculator, OpenedFolder, Shell, WorkFolder};
use crate::model::{Error, Result};
use crate::plan::Plan;
use crate::split::Splits;

/// For the plan's first test. `program` runs in place of the shell, unless it is empty.
pub fn open_test(
    keys: &KeyCalculator<'_>,
    plan: &Plan<'_>,
    splits: &Splits<'_>,
    fresh: bool,
    program: &[OsString],
    jobs: usize,
) -> Result<OpenedFolder> {
    let (all, roots) = (Prepared::all(keys)?, keys.roots);
    let (prepared, planned) = (&all[0], all[0].planned);
    let installed = installed(plan, &splits[planned.root.name.as_str()], planned)?
        .ok_or_else(|| Error::job(format!("a package that {} needs was not built", planned.id)))?;
    let (inputs, root) =
        (&TestInputs { prepared, installed, prefix: keys.prefix }, &EnteredRoot::new(roots, &planned.root)?);
    let gpu = planned.test.needs_gpu.then(|| gpu::devices(planned.target).inspect_err(|why| roots.progress.note(why)));
    let gpu_devices = &gpu.and_then(Result::ok).unwrap_or_default();
    let (ready, key) = (ReadyTest { inputs, root, gpu_devices, jobs, mark: String::new() }, inputs.key());

    let left = if fresh { None } else { WorkFolder::reopen(roots.cache, &planned.id, key, roots.progress)? };
    let (work, is_failure) = match left {
        Some(left) => left,
        None => {
            let work = ready.new_folder(roots, None)?;
            Attempt { id: planned.id.clone(), key, is_fresh: true }.write(&work.path)?;
            (work, false)
        }
    };
    let (mounts, seen) = (ready.install(&work.path, roots.cache)?, ready.work_path(&work.path).to_owned());
    let shell = Shell { id: &planned.id, root: &root.top, folder: &seen.join("test"), program };
    let command = shell.command(|program| ready.command(program, &work.path, &mounts))?;
    Ok(OpenedFolder { work, is_failure, command, rerun: format!("sh -e {}/test.sh", seen.display()) })
}
