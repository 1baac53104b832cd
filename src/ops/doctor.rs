//! What this machine lacks for a build. It compiles and fetches nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use serde::Serialize;

use super::context::{BuildRequest, GlobalContext};
use super::lock::{Unpinned, pinned_workspace};
use crate::build::{Builder, MachineNeed, RootState, Sandbox, needs_of, toolchain};
use crate::model::{Error, Result, Target, wording};
use crate::plan::{Plan, Task};
use crate::store::cache::Cache;
use crate::sys::process;
use crate::workspace::{Root, RootKind, SourceKind, System};

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Finding {
    pub subject: String,
    pub ok: bool,
    pub detail: String,
    pub mend: Option<String>,
}

/// `--json` prints these field names.
#[derive(Serialize)]
pub struct Diagnosis {
    pub checks: Vec<Finding>,
}

impl Finding {
    fn of(subject: impl Into<String>, result: Result<String>) -> Self {
        match result {
            Ok(detail) => Self { subject: subject.into(), ok: true, detail, mend: None },
            Err(error) => {
                Self { subject: subject.into(), ok: false, detail: error.message.clone(), mend: error.help.clone() }
            }
        }
    }
}

pub fn doctor(context: &GlobalContext<'_>, request: &BuildRequest) -> Result<Diagnosis> {
    let workspace = pinned_workspace(context, request, Unpinned::Recall)?;
    let plan = Plan::new(&workspace, &request.request)?;
    let cache = Cache::peek(&context.cache_folder())?;
    let builder = context.builder(&plan, &cache);
    let size =
        format!("{}, {}", wording::count(workspace.recipes.len(), "recipe"), wording::count(plan.tasks.len(), "task"));
    let is_of_a_root = |error: &Error| {
        let mut failures = workspace.matrix.roots.values().filter_map(|root| builder.roots().state(root).err());
        failures.any(|failure| failure.message == error.message)
    };
    let surveyed = match builder.task_states() {
        // The root's own checks name it.
        Err(error) if is_of_a_root(&error) => Ok(format!("{size}; sources are checked once the roots are in order")),
        other => other.map(|_| size),
    };
    let mut checks = vec![Finding::of("workspace", surveyed)];
    checks.extend(host_programs(&plan.tasks));
    let sandboxed = |task: &Task| task.build.system != System::Prebuilt && !matches!(task.root.kind, RootKind::Host);
    if plan.tasks.iter().any(sandboxed) {
        checks.push(Finding::of("bwrap", Sandbox::try_bubblewrap().map(|path| path.display().to_string())));
    }
    for root in workspace.matrix.roots.values() {
        let runs_here = |task: &&Task| task.root.name == root.name && task.build.system != System::Prebuilt;
        checks.extend(root_checks(&builder, root, &plan.tasks.iter().filter(runs_here).collect::<Vec<_>>()));
    }
    checks.push(Finding::of("key", key(context)));
    checks.push(Finding::of("cache", free_space(&context.cache_folder())));
    if !context.out().contains("://") {
        checks.push(Finding::of("repository", free_space(Path::new(&context.out()))));
    }
    // Sources and several roots may need one program.
    let mut seen = BTreeSet::new();
    checks.retain(|check| seen.insert((check.subject.clone(), check.mend.clone(), check.ok)));
    Ok(Diagnosis { checks })
}

/// The programs that fetch sources.
fn host_programs(tasks: &[Task]) -> Vec<Finding> {
    let mut wanted = BTreeMap::<(&str, &str), BTreeSet<&str>>::new();
    for task in tasks {
        let source = &task.build.source;
        let programs = [
            ("git", "git", matches!(source.kind, SourceKind::Git { .. })),
            ("apt-get", "apt", matches!(source.kind, SourceKind::Debian { .. })),
            ("python3", "python3-pip", matches!(source.kind, SourceKind::Pypi { .. })),
            ("patch", "patch", !source.patches.is_empty()),
        ];
        for (program, package, _) in programs.into_iter().filter(|(_, _, is_needed)| *is_needed) {
            wanted.entry((program, package)).or_default().insert(&task.recipe);
        }
    }
    let check = |((program, package), recipes): ((&str, &str), BTreeSet<&str>)| {
        let missing = || missing(&recipes).help(format!("install the package `{package}`"));
        Finding::of(program, process::find(program).map(|path| path.display().to_string()).ok_or_else(missing))
    };
    wanted.into_iter().map(check).collect()
}

fn missing(recipes: &BTreeSet<&str>) -> Error {
    Error::job(format!("missing; needed by {}", wording::some_of(recipes, 6)))
}

fn root_checks(builder: &Builder<'_>, root: &Root, tasks: &[&Task]) -> Vec<Finding> {
    let (subject, is_host) = (format!("root {}", root.name), matches!(root.kind, RootKind::Host));
    if tasks.is_empty() {
        return Vec::new();
    }
    let folder = match builder.roots().state(root) {
        Ok(RootState::Ready(folder)) => Sandbox(&folder).try_shell().map(|()| folder),
        unmade => {
            let needs = needs_of(root, builder.roots());
            let is_named = |error: &Error| {
                needs.iter().any(|(name, found)| found.is_err() && error.message.starts_with(&format!("{name}: ")))
            };
            let state = match unmade {
                Err(error) if is_named(&error) => None,
                other => Some(Finding::of(subject, other.map(|_| "not made yet; the first build makes it".into()))),
            };
            return needs.into_iter().map(|(name, found): MachineNeed| Finding::of(name, found)).chain(state).collect();
        }
    };
    let folder = match folder {
        Ok(folder) => folder,
        Err(error) => return vec![Finding::of(subject, Err(error))],
    };
    let mut wanted = BTreeMap::<&str, (BTreeSet<&str>, BTreeSet<Target>)>::new();
    for task in tasks {
        for (name, _) in toolchain::required_by(&task.build) {
            let (recipes, targets) = wanted.entry(name).or_default();
            recipes.insert(&task.recipe);
            targets.extend(
                task.target.filter(|_| task.build.compiler.as_ref().is_some_and(|(compiler, _)| compiler == name)),
            );
        }
    }
    let check = |(name, (recipes, targets)): (&str, (BTreeSet<&str>, BTreeSet<Target>))| {
        let mend = if is_host { "install it" } else { "add its package to the root" };
        let found = toolchain::find(&folder, name).ok_or_else(|| missing(&recipes).help(mend));
        let subject = if is_host { name.into() } else { format!("{name} in {subject}") };
        Finding::of(subject, found.and_then(|path| knows_targets(&folder, &path, &targets)))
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

fn key(context: &GlobalContext<'_>) -> Result<String> {
    let Some(key) = context.keys().chosen(&*context.storage()?)? else {
        return Ok("none yet; the first build makes a development key".into());
    };
    let certificate = context.keys().unlocked(key, &[])?.certificate;
    Ok(format!("{} {}", certificate.fingerprint(), certificate.user()))
}

fn free_space(folder: &Path) -> Result<String> {
    let folder = std::path::absolute(folder)?;
    let existing = folder.ancestors().find(|above| above.exists()).unwrap_or(&folder);
    if rustix::fs::access(existing, rustix::fs::Access::WRITE_OK).is_err() {
        return Err(Error::job(format!("{} cannot be written", existing.display()))
            .help("name another folder, or change its owner"));
    }
    let disk = rustix::fs::statvfs(existing).map_err(std::io::Error::from)?;
    Ok(format!("{}, with {} free", folder.display(), wording::size(disk.f_bavail * disk.f_frsize)))
}
