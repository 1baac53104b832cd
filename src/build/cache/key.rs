//! Calculates the key that a task's staged tree is stored under.
//!
//! A key covers the recipe's `[build]` with its variables filled in, the prefix, the source, the
//! patches, the toolchain or root, the target, and the keys of the builds that it needs. It leaves
//! out the package version, the channel, all descriptions, `[package]`, and every path of this machine.
//!
//! What CMake or Meson installs before `run` has a key of its own, which leaves out every recipe's `run`.

use std::collections::{BTreeMap, btree_map};
use std::path::PathBuf;
use std::sync::Arc;

use rayon::prelude::*;

use super::inputs::Inputs;
use super::lookup::task_status;
use super::task_state::TaskState;
use crate::build::debug::DebugFlags;
use crate::build::precompress::Precompressor;
use crate::build::root::toolchain::Toolchain;
use crate::build::root::{Roots, toolchain};
use crate::build::scan::{file_digest, file_stat_cache};
use crate::build::source::{LocalFolders, is_packed_in_place, local_folder_id, source_provider};
use crate::build::systems::template_digest;
use crate::model::{Digest, Error, FileList, Result};
use crate::plan::{PlannedTest, Task};
use crate::store::cache::StatCache;
use crate::workspace::{Build, Python, PythonPackage, Source, System};

pub struct KeyCalculator<'a> {
    pub tasks: &'a [Task],
    pub prefix: &'a str,
    pub local_folders: LocalFolders,
    /// Its cache is also where results are looked up.
    pub roots: Roots<'a>,
    /// Each task's inputs in a saved plan. Its toolchains replace this machine's; all else must be equal.
    pub planned: Option<&'a BTreeMap<String, Inputs>>,
    pub precompressor: Option<Precompressor<'a>>,
    pub tests: &'a [PlannedTest],
    /// Each test's toolchain in a saved plan, which replaces this machine's.
    pub planned_tests: Option<&'a BTreeMap<String, Toolchain>>,
}

/// The file list of a source that is a local folder.
type LocalFiles = Option<Arc<FileList>>;

impl KeyCalculator<'_> {
    /// Calculates each task's key and looks it up. Fetches no source and runs no compiler.
    pub fn task_states(&self) -> Result<Vec<TaskState>> {
        let state = |((task, (inputs, local_files)), install): ((&Task, (Inputs, LocalFiles)), Option<Inputs>)| {
            let status = task_status(self.roots.cache, task, &inputs, install.as_ref(), local_files.as_ref())?;
            Ok(TaskState { key: inputs.key(), status, inputs, install, local_files })
        };
        let inputs = self.inputs()?;
        let installs = self.install_inputs(&inputs)?;
        self.tasks.par_iter().zip(inputs).zip(installs).map(state).collect()
    }

    /// For each task whose install is cached by itself, the inputs of that.
    fn install_inputs(&self, all: &[(Inputs, LocalFiles)]) -> Result<Vec<Option<Inputs>>> {
        let mut found = Vec::<Option<Inputs>>::new();
        for (task, (inputs, _)) in self.tasks.iter().zip(all) {
            if !task.build.has_cached_install() {
                found.push(None);
                continue;
            }
            let without_run = Task { build: Build { run: None, ..task.build.clone() }, ..task.clone() };
            let (mut install, programs) = (inputs.clone(), toolchain::programs_of(&without_run));
            let recipe = recipe_digest(&without_run.build, self.prefix)?;
            install.recipe = format!("install:{}", DebugFlags::extend_digest(recipe, task, self.prefix));
            install.toolchain.retain(|name, _| !task.root.is_this_machine() || programs.contains(name));
            let installed = |&need: &usize| Some((self.tasks[need].recipe.clone(), found[need].as_ref()?.key()));
            install.needs.extend(task.needs.iter().filter_map(installed));
            found.push(Some(install));
        }
        Ok(found)
    }

    fn inputs(&self) -> Result<Vec<(Inputs, LocalFiles)>> {
        let stat_cache = file_stat_cache(self.roots.cache);
        let (mut scanned, mut toolchains) = (BTreeMap::new(), BTreeMap::new());
        let mut found = Vec::<(Inputs, LocalFiles)>::new();
        for task in self.tasks {
            let local_files = self.local_files(task, &mut scanned)?;
            let runs = task.build.system != System::Prebuilt;
            let toolchain = match self.planned.and_then(|planned| planned.get(&task.id)) {
                _ if !runs => BTreeMap::new(),
                Some(planned) => planned.toolchain.clone(),
                None => match toolchains.entry((&task.root.name, toolchain::programs_of(task))) {
                    btree_map::Entry::Occupied(known) => BTreeMap::clone(known.get()),
                    btree_map::Entry::Vacant(new) => new.insert(self.toolchain(task, &stat_cache)?).clone(),
                },
            };
            let patch = |(path, span): &(PathBuf, _)| {
                file_digest(path, &stat_cache)
                    .map_err(|error| error.blame_input().at(span).help("paths are relative to the recipe"))
            };
            let inputs = Inputs {
                recipe: DebugFlags::extend_digest(recipe_digest(&task.build, self.prefix)?, task, self.prefix)
                    .to_string(),
                source: match &local_files {
                    Some(files) => local_folder_id(task, files),
                    None => source_provider(task).id(task, self.roots.cache, &stat_cache)?,
                },
                patches: task.build.source.patches.iter().map(patch).collect::<Result<_>>()?,
                toolchain,
                target: task.target.filter(|_| runs),
                needs: task.needs.iter().map(|&need| (self.tasks[need].recipe.clone(), found[need].0.key())).collect(),
            };
            self.check_as_planned(task, &inputs)?;
            found.push((inputs, local_files));
        }
        stat_cache.save()?;
        Ok(found)
    }

    fn local_files(&self, task: &Task, scanned: &mut BTreeMap<PathBuf, Arc<FileList>>) -> Result<LocalFiles> {
        let Some(folder) = source_provider(task).local_folder(task)? else { return Ok(None) };
        if !scanned.contains_key(&folder) {
            let large_files = self
                .precompressor
                .filter(|_| is_packed_in_place(task))
                .map(|all| all.for_task(task, self.roots.progress));
            let files = self.local_folders.scan(&folder, self.roots.cache, large_files.as_deref())?;
            scanned.insert(folder.clone(), files.into());
        }
        Ok(scanned.get(&folder).cloned())
    }

    fn toolchain(&self, task: &Task, stat_cache: &StatCache<Digest>) -> Result<BTreeMap<String, Digest>> {
        let programs = toolchain::programs_of(task);
        toolchain::digests(self.roots, &task.root, &programs, &self.local_folders.excluded, stat_cache)
    }

    /// The toolchain in each test's key, by the test's id.
    pub fn test_toolchains(&self) -> Result<BTreeMap<String, Toolchain>> {
        let mut known = BTreeMap::new();
        let of_test = |test: &PlannedTest| {
            let planned = self.planned_tests.and_then(|planned| planned.get(&test.id));
            let toolchain = match (planned, known.entry((test.root.name.clone(), toolchain::programs_of_test(test)))) {
                (Some(planned), _) => planned.clone(),
                (None, btree_map::Entry::Occupied(known)) => Toolchain::clone(known.get()),
                (None, btree_map::Entry::Vacant(new)) => new.insert(self.toolchain_of_test(test)?).clone(),
            };
            Ok((test.id.clone(), toolchain))
        };
        self.tests.iter().map(of_test).collect()
    }

    /// As it is on this machine.
    pub fn toolchain_of_test(&self, test: &PlannedTest) -> Result<Toolchain> {
        let (programs, stat_cache) = (toolchain::programs_of_test(test), file_stat_cache(self.roots.cache));
        let toolchain =
            toolchain::digests(self.roots, &test.root, &programs, &self.local_folders.excluded, &stat_cache)?;
        stat_cache.save().map(|()| toolchain)
    }

    fn check_as_planned(&self, task: &Task, inputs: &Inputs) -> Result<()> {
        let changes = match self.planned.map(|planned| planned.get(&task.id)) {
            Some(None) => "the plan has no such task".into(),
            Some(Some(planned)) if planned != inputs => inputs.changes_since(planned).join("; "),
            _ => return Ok(()),
        };
        Err(Error::input(format!("{} is not as it was planned: {changes}", task.id))
            .help("give every step the same commit of the workspace, and change nothing in it while they run"))
    }

    /// Refuses a machine whose toolchain is not the one in the task's key.
    pub fn check_toolchain(&self, task: &Task, planned: &Inputs) -> Result<()> {
        if task.build.system == System::Prebuilt {
            return Ok(());
        }
        let toolchain = self.toolchain(task, &file_stat_cache(self.roots.cache))?;
        let changes = Inputs { toolchain, ..planned.clone() }.changes_since(planned);
        changes.first().map_or(Ok(()), |change| {
            Err(Error::job(format!("{} cannot run on this machine: since the plan, {change}", task.id))
                .help("make the plan on a machine that has the workers' compilers, or give the distros a `root`"))
        })
    }
}

/// The patterns have no `..`, so that a new field does not compile until it is hashed or left out here.
fn recipe_digest(build: &Build, prefix: &str) -> Result<Digest> {
    // The tools, the kind of source and the patches are in other fields of `Inputs`. `DebugFlags` adds `debug`.
    let Build {
        source,
        system,
        options,
        env,
        run,
        compiler,
        tools: _,
        reuses_folder,
        uses_ccache: _,
        debug: _,
        python,
        span: _,
    } = build;
    let Source { kind: _, span: _, pin_span: _, unpack, subdir, patches: _ } = source;
    let script = (*system != System::Prebuilt).then(|| (prefix, template_digest(*system)));
    let [compiler, unpack, subdir] = [compiler, unpack, subdir].map(|named| named.as_ref().map(|(name, _)| name));
    let digest = Digest::of_value(&((system, options, env, run, compiler, reuses_folder, script), [unpack, subdir]));
    if *system != System::Python {
        return Ok(digest);
    }
    // `is_strict` decides only whether the build fails.
    let Python { interpreter, dependencies, build_dependencies, provided, is_strict: _ } = python;
    let pin = |PythonPackage { name, sha256, span: _ }: &PythonPackage| {
        Ok((name.clone(), sha256.clone().map_err(|error| error.help(Digest::HOW_TO_FIND))?))
    };
    let pins = |packages: &[PythonPackage]| packages.iter().map(pin).collect::<Result<Vec<_>>>();
    Ok(Digest::of_value(&(digest, interpreter, pins(dependencies)?, pins(build_dependencies)?, provided)))
}
