//! Sets one build up to compile through ccache.
//!
//! Each recipe has a store of its own for each root, so that a build in a sandbox can spoil no other recipe's results.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use minijinja::context;
use minijinja::value::Serde;
use walkdir::WalkDir;

use super::programs::{Ccache, MOUNT_POINT, Programs};
use super::shared;
use crate::build::cache::TaskState;
use crate::build::cache::record::StagedTree;
use crate::build::log::Log;
use crate::build::root::{Sandbox, toolchain};
use crate::model::{Digest, Entry, Progress, Result, path, template};
use crate::plan::Task;
use crate::store::cache::Cache;
use crate::sys::atomic;
use crate::workspace::System;

/// In the work folder.
const FOLDER: &str = "ccache";
const USUAL_COMPILERS: [&str; 7] = ["cc", "c++", "gcc", "g++", "clang", "clang++", "hipcc"];
const LAUNCHER_VARIABLES: [&str; 4] =
    ["CMAKE_C_COMPILER_LAUNCHER", "CMAKE_CXX_COMPILER_LAUNCHER", "CMAKE_HIP_COMPILER_LAUNCHER", "HIP_CLANG_LAUNCHER"];

pub struct LauncherInputs<'a> {
    pub task: &'a Task,
    pub state: &'a TaskState,
    pub needs: &'a [StagedTree],
    pub sandbox: Sandbox<'a>,
    /// It has its source and what it needs.
    pub work: &'a Path,
    pub cache: &'a Cache,
}

pub struct Launcher<'a> {
    inputs: LauncherInputs<'a>,
    programs: &'a Programs,
    store: PathBuf,
    /// Its folder, as the build sees that.
    seen: String,
    started: SystemTime,
    /// The names that its entries get in a bucket.
    archives: BTreeSet<String>,
}

impl<'a> Launcher<'a> {
    /// `None` if this machine has no ccache.
    pub fn new(
        ccache: &'a Ccache,
        inputs: LauncherInputs<'a>,
        environment: &BTreeMap<String, String>,
        progress: &dyn Progress,
    ) -> Result<Option<Self>> {
        let Some(programs) = ccache.programs(progress) else { return Ok(None) };
        let (task, cache, folder) = (inputs.task, inputs.cache, inputs.work.join(FOLDER));
        let name = format!("{}@{}", task.recipe, task.root.name);
        let (store, mut archives) = (cache.path("compiled").join(&name), BTreeSet::from([task.id.clone()]));
        fs_err::create_dir_all(store.join("locks"))?;
        Cache::mark_used(&store);
        if !shared::download(cache, &task.id, &store) && archives.insert(name.clone()) {
            shared::download(cache, &name, &store);
        }
        atomic::remove_tree(&folder)?;
        ["bin", "tmp"].iter().try_for_each(|inner| fs_err::create_dir_all(folder.join(inner)))?;
        // By the file system's clock, which may not be this machine's.
        let started = fs_err::metadata(&folder)?.modified()?;
        let seen = format!("{}/{FOLDER}", inputs.sandbox.work_path(inputs.work).display());
        let launcher = Self { inputs, programs, store, seen, started, archives };
        launcher.write_scripts(&folder, environment).map(|()| Some(launcher))
    }

    fn write_scripts(&self, folder: &Path, environment: &BTreeMap<String, String>) -> Result<()> {
        let (LauncherInputs { sandbox, state, .. }, Programs { ccache, flock }) = (&self.inputs, self.programs);
        let is_host = sandbox.is_host();
        let store = if is_host { self.store.display().to_string() } else { format!("{MOUNT_POINT}/store") };
        let values = context!(
            store, folder => &self.seen, work => path::folder(&self.seen), recompiles => state.is_forced(),
            ccache => Serde(ccache.command(is_host)), flock => Serde(flock.as_ref().map(|flock| flock.command(is_host))),
            toolchain => self.toolchain().to_string(), file_names => self.file_names().to_string(),
        );
        let named = ["CC", "CXX"].iter().filter_map(|name| environment.get(*name)?.split_whitespace().next());
        let compilers =
            USUAL_COMPILERS.into_iter().chain(named.filter(|name| !name.contains('/') && toolchain::is_compiler(name)));
        let folders = Vec::from_iter(environment["PATH"].split(':').map(Path::new));
        let is_there = |name: &&str| folders.iter().any(|folder| sandbox.real_path(&folder.join(name)).is_some());
        let stand_ins = compilers.filter(is_there).map(|name| (format!("bin/{name}"), "compiler"));
        for (file, script) in stand_ins.chain(["launch", "preprocess"].map(|name| (name.into(), name))) {
            fs_err::write(folder.join(&file), template::render(&format!("build/ccache/{script}.sh"), &values)?)?;
            fs_err::set_permissions(folder.join(file), Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    /// What a compiler reads that neither its command line nor the preprocessor shows.
    fn toolchain(&self) -> Digest {
        let LauncherInputs { task, state, needs, .. } = self.inputs;
        let is_of_a_compiler = |entry: &Entry| {
            let is_program =
                entry.mode & 0o100 != 0 && !entry.is_folder() && path::name(path::folder(&entry.path)) == "bin";
            entry.path.ends_with(".bc") || is_program && toolchain::is_compiler(&entry.path)
        };
        let built = needs.iter().filter(|tree| tree.files.iter().any(is_of_a_compiler)).map(|tree| tree.files.digest());
        let variables = Some(&task.build.options).filter(|_| task.build.system == System::Script);
        Digest::of_value(&(&state.inputs.toolchain, Vec::from_iter(built), &task.build.env, variables))
    }

    fn file_names(&self) -> Digest {
        let walks = ["src", "needs"].map(|folder| WalkDir::new(self.inputs.work.join(folder)).sort_by_file_name());
        let names = walks
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| (entry.depth(), entry.file_name().to_string_lossy().into_owned()));
        Digest::of_value(&Vec::from_iter(names))
    }

    /// A launcher that the recipe names goes first.
    pub fn add_to_environment(&self, environment: &mut BTreeMap<String, String>) {
        let launch = format!("{}/launch", self.seen);
        for name in LAUNCHER_VARIABLES {
            environment.entry(name.into()).or_insert_with(|| launch.clone());
        }
        environment.insert("COMPILER_LAUNCHER".into(), launch);
    }

    /// The arguments for bubblewrap.
    pub fn mounts(&self) -> Vec<OsString> {
        let programs = self.programs.flock.iter().chain([&self.programs.ccache]).flat_map(|program| program.mounts());
        programs.chain(["--bind".into(), self.store.clone().into(), format!("{MOUNT_POINT}/store").into()]).collect()
    }

    /// An installed file that names the launcher, and so would differ without it.
    pub fn file_that_names_it(&self) -> Result<Option<PathBuf>> {
        let (stage, finder) = (self.inputs.work.join("stage"), memchr::memmem::Finder::new(&self.seen));
        for entry in WalkDir::new(&stage).follow_root_links(false).into_iter().flatten() {
            let names_it = match entry.path().read_link() {
                Ok(to) => to.starts_with(&self.seen),
                Err(_) if entry.file_type().is_file() => {
                    let Ok(file) = fs_err::File::open(entry.path()) else { continue };
                    // SAFETY: the build has ended, and nothing else writes to its work folder.
                    finder.find(&unsafe { memmap2::Mmap::map(file.file()) }?).is_some()
                }
                Err(_) => false,
            };
            if names_it {
                return Ok(Some(Path::new("/").join(entry.path().strip_prefix(&stage).unwrap_or(entry.path()))));
            }
        }
        Ok(None)
    }

    /// Logs what ccache did, and shares its entries. A build that failed has some worth keeping too.
    pub fn finish(&self, log: &Log) -> Result<()> {
        let stats = fs_err::read_to_string(self.inputs.work.join(FOLDER).join("stats")).unwrap_or_default();
        let count = |words: &[&str]| stats.lines().filter(|line| words.contains(line)).count();
        let (hits, all) = (
            count(&["direct_cache_hit", "preprocessed_cache_hit"]),
            stats.lines().filter(|line| line.starts_with('#')).count(),
        );
        if all == 0 {
            return Ok(());
        }
        self.archives.iter().for_each(|name| shared::upload(self.inputs.cache, name, &self.store, self.started));
        log.write_line(&format!("ccache had {hits} of {all} objects"))
    }
}
