//! Checks that this machine can run a plan's tasks. It compiles and fetches nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::cache::KeyCalculator;
use super::root::{RootState, Roots, Sandbox, toolchain};
use super::source::{HostProgram, fetch_programs, source_provider};
use crate::model::{Error, Result, Target, wording};
use crate::plan::{PlannedTest, Task};
use crate::sys::process;
use crate::workspace::{Root, RootKind, System, Workspace};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct DoctorCheck {
    pub subject: String,
    pub ok: bool,
    pub detail: String,
    #[serde(rename = "mend")]
    pub remedy: Option<String>,
}

impl DoctorCheck {
    pub fn of(subject: impl Into<String>, result: Result<String>) -> Self {
        match result {
            Ok(detail) => Self { subject: subject.into(), ok: true, detail, remedy: None },
            Err(error) => {
                Self { subject: subject.into(), ok: false, detail: error.message.clone(), remedy: error.help.clone() }
            }
        }
    }
}

/// Checks the sources, the programs that fetch them, and each root.
pub fn check_tasks(workspace: &Workspace, keys: &KeyCalculator<'_>) -> Vec<DoctorCheck> {
    let mut checks = vec![DoctorCheck::of("workspace", check_sources(workspace, keys))];
    checks.extend(check_fetch_programs(keys.tasks));
    let compiled = || keys.tasks.iter().filter(|task| task.build.system != System::Prebuilt);
    let mut entered = compiled().map(|task| &task.root).chain(keys.tests.iter().map(|test| &test.root));
    if entered.any(|root| !matches!(root.kind, RootKind::Host)) {
        checks.push(DoctorCheck::of("bwrap", Sandbox::try_bubblewrap().map(|path| path.display().to_string())));
    }
    for root in workspace.matrix.roots.values() {
        let tasks: Vec<&Task> = compiled().filter(|task| task.root.name == root.name).collect();
        // A test that needs a GPU may run on another machine.
        let is_here = |test: &&PlannedTest| test.root.name == root.name && !test.test.needs_gpu;
        let tests: Vec<&PlannedTest> = keys.tests.iter().filter(is_here).collect();
        if !tasks.is_empty() || !tests.is_empty() {
            checks.extend(check_root(keys.roots, root, &tasks, &tests));
        }
    }
    checks
}

/// Sources and several roots may need the same program.
pub fn without_repeats(mut checks: Vec<DoctorCheck>) -> Vec<DoctorCheck> {
    let mut seen = BTreeSet::new();
    checks.retain(|check| seen.insert((check.subject.clone(), check.remedy.clone(), check.ok)));
    checks
}

fn check_sources(workspace: &Workspace, keys: &KeyCalculator<'_>) -> Result<String> {
    let size =
        format!("{}, {}", wording::count(workspace.recipes.len(), "recipe"), wording::count(keys.tasks.len(), "task"));
    let is_of_a_root = |error: &Error| {
        let mut failures = workspace.matrix.roots.values().filter_map(|root| keys.roots.state(root).err());
        failures.any(|failure| failure.message == error.message)
    };
    match keys.task_states() {
        // `check_root` reports this error.
        Err(error) if is_of_a_root(&error) => Ok(format!("{size}; sources are checked once the roots are in order")),
        other => other.map(|_| size),
    }
}

fn check_fetch_programs(tasks: &[Task]) -> Vec<DoctorCheck> {
    let mut wanted = BTreeMap::<HostProgram, BTreeSet<&str>>::new();
    for task in tasks {
        fetch_programs(task).for_each(|program| _ = wanted.entry(program).or_default().insert(&task.recipe));
    }
    let check = |(HostProgram { name, package }, recipes): (HostProgram, BTreeSet<&str>)| {
        let missing = || missing(&recipes).help(format!("install the package `{package}`"));
        DoctorCheck::of(name, process::find(name).map(|path| path.display().to_string()).ok_or_else(missing))
    };
    wanted.into_iter().map(check).collect()
}

fn missing(recipes: &BTreeSet<&str>) -> Error {
    Error::job(format!("missing; needed by {}", wording::some_of(recipes, 6)))
}

fn check_root(roots: Roots<'_>, root: &Root, tasks: &[&Task], tests: &[&PlannedTest]) -> Vec<DoctorCheck> {
    let subject = format!("root {}", root.name);
    let state = roots.state(root);
    if let Ok(RootState::Ready(folder)) = &state {
        return match Sandbox(folder).try_shell() {
            Ok(()) => check_toolchain(root, folder, tasks, tests),
            Err(error) => vec![DoctorCheck::of(subject, Err(error))],
        };
    }
    check_unmade(roots, root, subject, state.map(drop))
}

/// Nothing runs in a base, so it needs no shell and no tools.
pub fn check_base(roots: Roots<'_>, root: &Root) -> Vec<DoctorCheck> {
    let subject = format!("base {}", root.base_of.as_ref().map_or(root.name.clone(), |image| format!("of {image}")));
    match roots.state(root) {
        Ok(RootState::Ready(folder)) => vec![DoctorCheck::of(subject, Ok(folder.display().to_string()))],
        state => check_unmade(roots, root, subject, state.map(drop)),
    }
}

fn check_unmade(roots: Roots<'_>, root: &Root, subject: String, state: Result<()>) -> Vec<DoctorCheck> {
    let needs = roots.machine_needs(root);
    let is_among_needs = |error: &Error| {
        needs.iter().any(|(name, found)| found.is_err() && error.message.starts_with(&format!("{name}: ")))
    };
    let state = match state {
        Err(error) if is_among_needs(&error) => None,
        other => Some(DoctorCheck::of(subject, other.map(|()| "not made yet; the first build makes it".into()))),
    };
    needs.into_iter().map(|(name, found)| DoctorCheck::of(name, found)).chain(state).collect()
}

fn check_toolchain(root: &Root, folder: &Path, tasks: &[&Task], tests: &[&PlannedTest]) -> Vec<DoctorCheck> {
    let mut wanted = BTreeMap::<&str, (BTreeSet<&str>, BTreeSet<Target>)>::new();
    for task in tasks {
        for (name, _) in toolchain::required_by(&task.build) {
            let (recipes, targets) = wanted.entry(name).or_default();
            recipes.insert(&task.recipe);
            let is_gpu_compiler = task.build.compiler.as_ref().is_some_and(|(compiler, _)| compiler == name);
            targets.extend(task.target.filter(|_| is_gpu_compiler));
        }
    }
    for planned in tests {
        planned.test.tools.iter().for_each(|(name, _)| _ = wanted.entry(name).or_default().0.insert(&planned.recipe));
    }
    let check = |(name, (recipes, targets)): (&str, (BTreeSet<&str>, BTreeSet<Target>))| {
        let (subject, remedy) = match root.kind {
            RootKind::Host => (name.into(), "install it"),
            _ => (format!("{name} in root {}", root.name), "add its package to the root"),
        };
        let found = toolchain::find(folder, name).ok_or_else(|| missing(&recipes).help(remedy));
        DoctorCheck::of(subject, found.and_then(|path| knows_targets(folder, &path, &targets)))
    };
    wanted.into_iter().map(check).chain(check_autoreconf(root, folder, tasks)).collect()
}

/// Whether a source that is not a local folder has `configure` is known only once it is fetched.
fn check_autoreconf(root: &Root, folder: &Path, tasks: &[&Task]) -> Vec<DoctorCheck> {
    let mut wanted = BTreeMap::<&str, (BTreeSet<&str>, bool)>::new();
    for task in tasks {
        let source = &task.build.source;
        let local = source_provider(task).local_folder(task).ok().flatten().filter(|_| source.unpack.is_none());
        let local = local.map(|top| source.subdir.iter().fold(top, |top, (subdir, _)| top.join(subdir)));
        if local.as_ref().is_some_and(|local| local.join("configure").exists()) {
            continue;
        }
        for &name in toolchain::for_autoreconf(&task.build) {
            let (recipes, is_certain) = wanted.entry(name).or_default();
            recipes.insert(&task.recipe);
            let mentions = |local: &PathBuf, word| {
                fs_err::read(local.join("configure.ac")).is_ok_and(|text| String::from_utf8_lossy(&text).contains(word))
            };
            *is_certain |= local.as_ref().is_some_and(|local| match name {
                "automake" => mentions(local, "AM_INIT_AUTOMAKE"),
                "libtoolize" => mentions(local, "LT_INIT") || mentions(local, "PROG_LIBTOOL"),
                _ => true,
            });
        }
    }
    let check = |(name, (recipes, is_certain)): (&str, (BTreeSet<&str>, bool))| {
        let subject =
            if matches!(root.kind, RootKind::Host) { name.into() } else { format!("{name} in root {}", root.name) };
        let found = match toolchain::find(folder, name) {
            Some(path) => Ok(path.display().to_string()),
            None if is_certain => {
                Err(missing(&recipes).help("install the packages `autoconf`, `automake` and `libtool`"))
            }
            None => {
                Ok(format!("missing; {} may need it, for a source with no `configure`", wording::some_of(recipes, 6)))
            }
        };
        DoctorCheck::of(subject, found)
    };
    wanted.into_iter().map(check).collect()
}

fn knows_targets(root: &Path, program: &Path, targets: &BTreeSet<Target>) -> Result<String> {
    let unknown = |&target: &Target| {
        toolchain::knows_target(root, program, target).map(|knows| (!knows).then_some(target)).transpose()
    };
    let unknown: Vec<Target> = targets.par_iter().filter_map(unknown).collect::<Result<_>>()?;
    match (targets.len(), unknown.is_empty()) {
        (0, _) => Ok(program.display().to_string()),
        (_, true) => Ok(format!("{}, which knows {}", program.display(), wording::some_of(targets, 3))),
        (_, false) => Err(Error::job(format!("{} is too old for {}", program.display(), wording::list(unknown, ", ")))
            .help("install a newer one, or leave those targets out with `--gfx`")),
    }
}

/// Fails if the folder cannot be written.
pub fn free_space(folder: &Path) -> Result<String> {
    let folder = std::path::absolute(folder)?;
    let existing = folder.ancestors().find(|above| above.exists()).unwrap_or(&folder);
    if rustix::fs::access(existing, rustix::fs::Access::WRITE_OK).is_err() {
        return Err(Error::job(format!("{} cannot be written", existing.display()))
            .help("name another folder, or change its owner"));
    }
    let disk = rustix::fs::statvfs(existing).map_err(std::io::Error::from)?;
    Ok(format!("{}, with {} free", folder.display(), wording::size(disk.f_bavail * disk.f_frsize)))
}
